"""The values of selected signals over time, as Python objects."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..support.arrays import Ints
from ..support.errors import InputError
from .dump import Dump
from .formats.changes import Block
from .signals import Fanout, Signal, select_signal
from .times import MAX_TICK

__all__ = [
    "UNKNOWN",
    "Value",
    "Wave",
    "find_clock_edges",
    "iter_settled_values",
    "parse_condition",
    "read_waves",
    "to_json_value",
]

type Value = int | float | str
"""A real, a string, or a bit vector: an integer, or its digits if any is x or z."""

UNKNOWN = "x"  # before a signal's first value


@dataclass
class Wave:
    """A signal's values. `values[i]` holds from `times[i]` until the next change."""

    name: str
    width: int  # 0 for a real or a string
    times: list[int] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)

    def get_value(self, time: int) -> Value:
        """Return the value at `time`, which is x before the first change."""
        index = bisect_right(self.times, time)
        return self.values[index - 1] if index else UNKNOWN * max(self.width, 1)


def to_json_value(value: Value | None) -> Value | None:
    """Convert `value` to a JSON-compatible value.

    Integers wider than 64 bits become hexadecimal strings, and NaN and infinity become strings.
    """
    if isinstance(value, int) and value.bit_length() > 64:
        return hex(value)
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def read_waves(
    dump: Dump,
    signals: Sequence[Signal],
    start: int = 0,
    end: int = MAX_TICK,
    *,
    max_changes: int | None = None,
) -> tuple[list[Wave], int]:
    """Read the values of `signals` in `dump` from tick `start` to `end`.

    Returns:
        The waves and the last tick that they cover. That is before `end` if the dump ends first
        or has more than `max_changes` changes.
    """
    waves = [Wave(signal.name, len(signal.indices or ())) for signal in signals]
    events = iter_settled_values(dump, signals, lambda times: np.maximum(times, start), end)
    for change_count, (time, signal_index, value) in enumerate(events):
        if max_changes is not None and change_count >= max_changes and time > start:
            return waves, time - 1
        waves[signal_index].times.append(time)
        waves[signal_index].values.append(value)
    return waves, min(end, dump.end)


def iter_settled_values(
    dump: Dump,
    signals: Sequence[Signal],
    to_steps: Callable[[Ints], Ints] = np.asarray,
    end: int = MAX_TICK,
) -> Iterator[tuple[int, int, Value]]:
    """Yield (step, signal index, final value) for each step that changes one of `signals`.

    Args:
        dump: The file to read.
        signals: The signals to follow.
        to_steps: A monotonic map from ticks to steps, such as clock cycles.
        end: The last step.
    """
    fanout = Fanout.from_signals(signals, len(dump.widths))
    targets: dict[int, list[tuple[int, int, int, int]]] = {}
    codes = np.arange(len(dump.widths)).repeat(np.diff(fanout.offsets)).tolist()
    for code, (signal_index, offset, low, width) in zip(
        codes, fanout.targets.tolist(), strict=True
    ):
        targets.setdefault(code, []).append((signal_index, offset, low, (1 << width) - 1))

    ones, unknown = [0] * len(signals), [(1 << signal.width) - 1 for signal in signals]
    previous_values: list[Value | None] = [None] * len(signals)
    pending_values: dict[int, Value | None] = {}  # a real's or a string's value; None for bits

    def flush_step(step: int) -> Iterator[tuple[int, int, Value]]:
        for signal_index, value in pending_values.items():
            if value is None:
                value = _combine_planes(
                    ones[signal_index], unknown[signal_index], signals[signal_index].width
                )
            if value != previous_values[signal_index]:
                previous_values[signal_index] = value
                yield step, signal_index, value
        pending_values.clear()

    current_step = 0
    for step, code, new_ones, new_unknown, decoded in _iter_final_changes(
        dump, fanout, to_steps, end
    ):
        if step != current_step:
            yield from flush_step(current_step)
            current_step = step
        for signal_index, offset, low, mask in targets[code]:
            ones[signal_index] ^= (
                (ones[signal_index] >> offset ^ new_ones >> low) & mask
            ) << offset
            if new_unknown or unknown[signal_index]:
                unknown[signal_index] ^= (
                    (unknown[signal_index] >> offset ^ new_unknown >> low) & mask
                ) << offset
            pending_values[signal_index] = decoded
    yield from flush_step(current_step)


def _iter_final_changes(
    dump: Dump, fanout: Fanout, to_steps: Callable[[Ints], Ints], end: int
) -> Iterator[tuple[int, int, int, int, float | str | None]]:
    """Yield the last change in each step of `dump` for each identifier code in `fanout`.

    `to_steps` maps ticks to steps, and `end` is the last step. Each item holds the step, the code,
    the two bit planes, and the real or string value, if any.
    """
    is_used, widths = np.diff(fanout.offsets) > 0, dump.widths.tolist()
    for block in dump.iter_blocks():
        changes = block.changes
        steps = to_steps(changes.times)
        rows = np.flatnonzero(is_used[changes.codes] & (steps <= end))
        rows = rows[np.argsort(changes.codes[rows], kind="stable")]
        is_final = np.ones(len(rows), bool)
        is_final[:-1] = (np.diff(changes.codes[rows]) != 0) | (np.diff(steps[rows]) != 0)
        rows = np.sort(rows[is_final])
        ones, unknown = changes.ones.tobytes(), changes.unknown.tobytes()
        columns = (column[rows].tolist() for column in (steps, changes.codes, changes.offsets))
        for step, code, start in zip(*columns, strict=True):
            if widths[code]:
                span = slice(8 * start, 8 * start + (widths[code] + 7) // 8)
                new_ones, new_unknown = ones[span], unknown[span]
                yield (
                    step,
                    code,
                    int.from_bytes(new_ones, "little"),
                    int.from_bytes(new_unknown, "little"),
                    None,
                )
            else:
                yield step, code, 0, 0, block.decode_value(code, start)
        if steps[-1] > end:
            return


def _combine_planes(ones: int, unknown: int, width: int) -> Value:
    if not unknown:
        return ones
    pairs = zip(f"{ones:0{width}b}", f"{unknown:0{width}b}", strict=True)
    return "".join(digit if flag == "0" else "xz"[digit == "1"] for digit, flag in pairs)


def find_clock_edges(dump: Dump, clock: Signal, *, falling: bool = False) -> Ints:
    """Return the ticks at which `clock` has an edge in `dump`.

    An edge is a transition from 0 to 1 or, if `falling` is true, from 1 to 0.
    """
    if clock.indices is None or clock.width != 1:
        raise InputError(f"{clock.name} is not a single bit, so it has no edges")
    edges, level = [np.zeros(0, np.int64)], -1
    for block in dump.iter_blocks():
        times, levels = _extract_bit_levels(block, clock)
        levels = np.concatenate([[level], levels])
        edges.append(times[(levels[:-1] == falling) & (levels[1:] != falling) & (levels[1:] < 2)])
        level = levels[-1]
    return np.unique(np.concatenate(edges))


def _extract_bit_levels(block: Block, bit: Signal) -> tuple[Ints, Ints]:
    """Return the times at which `block` assigns `bit`, and the assigned levels.

    A level is 0, 1, 2 for x, or 3 for z.
    """
    changes, (code, low, _) = block.changes, bit.parts[0]
    rows = changes.codes == code
    word_offsets, bit_index = changes.offsets[rows] + low // 64, low % 64
    levels = (changes.ones[word_offsets] >> bit_index & 1) + 2 * (
        changes.unknown[word_offsets] >> bit_index & 1
    )
    return changes.times[rows], levels


def parse_condition(text: str, signals: Mapping[str, Signal]) -> tuple[Signal, Value | None]:
    """Parse `text`, of the form `NAME=VALUE`, into one of `signals` and a value.

    The value is None if `text` is only `NAME`.
    """
    name, equals, value_text = (part.strip() for part in text.partition("="))
    signal = select_signal(signals, name)
    if not equals:
        return signal, None
    try:
        return signal, float(value_text) if signal.indices is None else int(value_text, 0)
    except ValueError:
        if signal.indices is None:
            return signal, value_text
        raise InputError(f"in {text!r}, write the value as 12, 0xc or 0b1100") from None
