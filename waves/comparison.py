"""The search for the first difference between two dumps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter, not_
from typing import Any

from ..support.errors import InputError
from .alignment import Axis, ClockAxis, TimeAxis, compute_common_tick, find_trigger_time
from .dump import Dump
from .lockstep import find_first_mismatch
from .reals import Tolerance, find_real_mismatch
from .signals import Signal, select_signal, select_signals
from .times import MAX_TICK, Time, format_time, parse_window
from .wave import Value, parse_condition, read_waves, to_json_value

__all__ = ["DiffResult", "Mismatch", "compare_dumps"]


@dataclass(frozen=True)
class Mismatch:
    """A difference between two dumps, with its time on the first dump's axis.

    A value is None if its dump has ended or does not contain the signal.
    """

    time_s: float
    time: str
    signal: str
    a: Value | None
    b: Value | None
    cycle: int | None = None  # the edge's index, when sampling on a clock


@dataclass(frozen=True)
class DiffResult:
    first_difference: Mismatch | None
    compared: int  # signals
    only_in_a: list[str]
    only_in_b: list[str]
    truncated: bool
    notes: list[str]

    @property
    def equal(self) -> bool:
        return self.first_difference is None

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary that `bitbayes waves diff --json` prints."""
        output = {"equal": self.equal, **vars(self)}
        if mismatch := output.pop("first_difference"):
            output["first_difference"] = vars(mismatch) | {
                "a": to_json_value(mismatch.a),
                "b": to_json_value(mismatch.b),
            }
        return output


class SignalMatcher:
    """A matcher of the signals of dumps `a` and `b` by name, after the renamings in `names`."""

    def __init__(self, a: Dump, b: Dump, names: Mapping[str, str]) -> None:
        self.b = b
        self.pairs: dict[str, tuple[Signal, Signal]] = {}
        self.scopes: dict[str, str] = {}
        for name_in_a, name_in_b in sorted(names.items(), key=lambda item: -len(item[0])):
            prefix = f"{name_in_a}." if name_in_a else ""
            if name_in_a not in a.signals and any(name.startswith(prefix) for name in a.signals):
                self.scopes[prefix] = f"{name_in_b}." if name_in_b else ""
                if not any(name.startswith(self.scopes[prefix]) for name in b.signals):
                    raise InputError(f"{b.path} has no scope {name_in_b!r}")
            else:
                signal = select_signal(a.signals, name_in_a)
                self.pairs[signal.name] = signal, select_signal(b.signals, name_in_b)

    def find_match(self, signal: Signal) -> Signal | None:
        if signal.name in self.pairs:
            return self.pairs[signal.name][1]
        bus = ".".join((*signal.scope, signal.leaf))
        if match := self.b.signals.get(self._map_scope(signal.name)):
            return match
        bus_match = (
            self.pairs[bus][1] if bus in self.pairs else self.b.signals.get(self._map_scope(bus))
        )
        if bus_match and signal.is_slice and signal.indices:
            return bus_match.select_bits(signal.indices[-1], signal.indices[0])
        return None

    def require_match(self, signal: Signal) -> Signal:
        if (match := self.find_match(signal)) is None:
            raise InputError(f"{self.b.path} has no {signal.name}; name it with --map")
        return match

    def _map_scope(self, name: str) -> str:
        for name_in_a, name_in_b in self.scopes.items():
            if name.startswith(name_in_a):
                return name_in_b + name.removeprefix(name_in_a)
        return name


def compare_dumps(
    a: Dump,
    b: Dump,
    *,
    signals: str | Sequence[str] | None = None,
    names: Mapping[str, str] | None = None,
    shared: bool = False,
    clock: str | None = None,
    falling: bool = False,
    trigger: str | None = None,
    start: Time | None = None,
    end: Time | None = None,
    tolerance: Tolerance | None = None,
) -> DiffResult:
    """Compare the dumps `a` and `b`, and return a result with their first difference.

    `bitbayes.flows.waves.diff` documents the other parameters.
    """
    matcher = SignalMatcher(a, b, names or {})
    selected = {signal.name: signal for signal in select_signals(a.signals, signals)}
    if not signals:
        selected |= {name: pair[0] for name, pair in matcher.pairs.items()}
    matches = {name: matcher.find_match(signal) for name, signal in selected.items()}
    matched = [_align_bit_order(selected[name], other) for name, other in matches.items() if other]
    if not matched:
        raise InputError(
            f"{a.path} and {b.path} have no signal in common (the first has "
            f"{next(iter(selected))}, the second {next(iter(b.signals))}); "
            "pair signals or scopes with --map A=B"
        )
    only_in_a = [name for name, other in matches.items() if other is None]
    matched_names = {other.name for other in matches.values() if other}
    only_in_b = [] if signals else [name for name in b.signals if name not in matched_names]

    axes = _build_axes(a, matcher, clock, falling, trigger)
    pairs: dict[object, tuple[Signal, Signal]] = {}
    for pair in matched:  # aliases are compared once
        pairs.setdefault((pair[0].parts, pair[1].parts), pair)
    ticks = parse_window(start, end, a.tick)
    mismatch = _find_mismatch(
        axes, list(pairs.values()), *ticks, tolerance, overlap=trigger is not None
    )
    if mismatch is None and (only_in_a or only_in_b) and not (shared or names):
        mismatch = _report_missing_signal(a, b, only_in_a, only_in_b)
    notes = list(dict.fromkeys(a.notes + b.notes))
    return DiffResult(
        mismatch, len(matched), only_in_a, only_in_b, a.truncated or b.truncated, notes
    )


def _align_bit_order(a: Signal, b: Signal) -> tuple[Signal, Signal]:
    """Return `a` and `b` with the same bit order, if they declare their indices oppositely.

    This applies to slices and to bit-blasted buses, whose declarations give no direction. Two
    complete vectors are compared by value, as in a port connection.
    """
    if a.width > 1 and a.indices and a.indices[::-1] == b.indices:
        if len(a.parts) == a.width and not a.is_slice:
            return a.reverse_bits(), b
        if len(b.parts) == b.width or a.is_slice:
            return a, b.reverse_bits()
    return a, b


def _build_axes(
    a: Dump, matcher: SignalMatcher, clock: str | None, falling: bool, trigger: str | None
) -> list[Axis]:
    dumps, origins = (a, matcher.b), [-1, -1]
    if trigger is not None:
        signal, value = parse_condition(trigger, a.signals)
        triggers = zip(dumps, (signal, matcher.require_match(signal)), strict=True)
        origins = [find_trigger_time(dump, own_signal, value) for dump, own_signal in triggers]
    if clock is not None:
        signal = select_signal(a.signals, clock)
        clock_inputs = zip(dumps, (signal, matcher.require_match(signal)), origins, strict=True)
        return [
            ClockAxis.from_clock(dump, own_signal, after=origin, falling=falling)
            for dump, own_signal, origin in clock_inputs
        ]
    step = compute_common_tick(a.tick, matcher.b.tick)
    if max(a.tick, matcher.b.tick) / step > MAX_TICK:
        raise InputError(
            f"the time scales {a.format_ticks(1)} and {matcher.b.format_ticks(1)} "
            "are too far apart to compare"
        )
    return [
        TimeAxis(dump, max(origin, 0), int(dump.tick / step))
        for dump, origin in zip(dumps, origins, strict=True)
    ]


def _find_mismatch(
    axes: list[Axis],
    pairs: list[tuple[Signal, Signal]],
    start: int,
    end: int,
    tolerance: Tolerance | None,
    *,
    overlap: bool,
) -> Mismatch | None:
    first, last = max(axes[0].find_last_step(start), 0), axes[0].find_last_step(end)
    if isinstance(axes[0], ClockAxis):
        first = axes[0].find_last_step(start - 1) + 1
    if isinstance(axes[0], ClockAxis) and end == MAX_TICK:
        last = max(axis.find_last_step(MAX_TICK) for axis in axes)
    is_real = [bool(tolerance) and not (a.indices or b.indices) for a, b in pairs]
    real_pairs = list(compress(pairs, is_real))
    exact_pairs = list(compress(pairs, map(not_, is_real)))
    candidates = [find_first_mismatch(axes, exact_pairs, first, last)] if exact_pairs else []
    if tolerance and real_pairs:
        candidates.append(find_real_mismatch(axes, real_pairs, first, last, tolerance))
    match = min(filter(None, candidates), key=itemgetter(0), default=None)
    # Each dump has been read either past the mismatch or to its end.
    ends = [axis.find_last_step(axis.dump.end) for axis in axes]
    if first > min(last, min(ends) if overlap else max(ends)):
        raise InputError("there is nothing to compare between --from and --to")
    if match is None or (overlap and match[0] > min(ends)):
        return None
    step, pair = match
    a, b = (
        _read_value(axis.dump, signal, axis.to_tick(step)) if step <= last_step else None
        for axis, signal, last_step in zip(axes, pair, ends, strict=True)
    )
    is_clocked = isinstance(axes[0], ClockAxis)
    seconds = axes[0].to_seconds(min(step, ends[0]) if is_clocked else step)
    cycle = step if is_clocked else None
    return Mismatch(float(seconds), format_time(seconds), pair[0].name, a, b, cycle)


def _report_missing_signal(
    a: Dump, b: Dump, only_in_a: list[str], only_in_b: list[str]
) -> Mismatch:
    """Return a `Mismatch` for the first signal name in `only_in_a`, or else in `only_in_b`.

    Its time is the start of the dump, `a` or `b`, that contains the signal.
    """
    dump, name = (a, only_in_a[0]) if only_in_a else (b, only_in_b[0])
    value = _read_value(dump, select_signal(dump.signals, name), dump.start)
    values = (value, None) if only_in_a else (None, value)
    return Mismatch(float(dump.start * dump.tick), dump.format_ticks(dump.start), name, *values)


def _read_value(dump: Dump, signal: Signal, tick: int) -> Value:
    waves, _ = read_waves(dump, [signal], tick, tick)
    return waves[0].get_value(tick)
