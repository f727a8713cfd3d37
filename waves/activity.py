"""Switching activity: toggles and duty, by signal, by scope and by bit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.errors import InputError
from ..support.files import PathLike
from ..support.jit import jit_inline, jit_kernel, popcount
from .dump import Dump
from .formats.changes import Changes
from .formats.saif_writer import NetActivity, write_saif
from .signals import Part, Signal
from .simd import count_trailing_zeros
from .times import UNITS

__all__ = ["ActivityResult", "SignalActivity", "measure_activity", "measure_bit_activity"]

T0, T1, TC = range(3)  # the columns of `Accumulator.bit_counters`


class SignalActivity(NamedTuple):
    width: int
    toggles: int  # bit changes from 0 to 1 and from 1 to 0
    duty: float | None  # the fraction of time at 1, over all bits; None for a real or a string


@dataclass(frozen=True)
class ActivityResult:
    signals: dict[str, SignalActivity]
    scopes: dict[str, int]  # toggles, including nested scopes; aliases count once
    toggles: int
    duration_s: float
    truncated: bool
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `bitbayes waves activity --json`."""
        return vars(self) | {
            "signals": {name: signal._asdict() for name, signal in self.signals.items()},
            "scopes": {name: {"toggles": toggles} for name, toggles in self.scopes.items()},
        }

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row per signal."""
        import pandas

        return pandas.DataFrame(list(self.signals.values()), index=list(self.signals))


class Accumulator(NamedTuple):
    """The current value and the running counts of every code."""

    word_offsets: Ints  # by code, with a final entry for the end
    ones: Ints
    unknown: Ints
    last_times: Ints
    toggles: Ints
    high_ticks: Floats  # the integral over time of the number of bits at 1
    bit_offsets: Ints  # each code's first row in `bit_counters`
    bit_counters: Ints  # a row per bit; empty unless per-bit counts are needed


def measure_activity(
    dump: Dump, signals: Sequence[Signal], saif: PathLike | None = None
) -> ActivityResult:
    """Count the toggles and duty of `signals` in one pass, and write them per bit to `saif`.

    Memory use depends only on the declarations.
    """
    widths = dump.widths.tolist()
    parts = {part for signal in signals for part in signal.parts}
    per_bit = saif is not None or any(part.width < widths[part.code] for part in parts)
    accumulator = _accumulate_dump(dump, per_bit)
    duration = dump.end - dump.start
    toggles, high_ticks = accumulator.toggles.tolist(), accumulator.high_ticks.tolist()

    def sum_part(part: Part) -> tuple[int, float]:
        if part.width == widths[part.code]:
            return toggles[part.code], high_ticks[part.code]
        rows = _get_bit_counters(accumulator, part)
        return int(rows[:, TC].sum()), float(rows[:, T1].sum(dtype=float))

    part_totals = {part: sum_part(part) for part in parts}
    activity = {}
    scope_parts: dict[tuple[str, ...], set[Part]] = defaultdict(set)
    for signal in signals:
        toggle_count, ticks_high = map(
            sum, zip(*(part_totals[part] for part in signal.parts), strict=True)
        )
        duty = ticks_high / (duration * signal.width) if signal.indices and duration else None
        activity[signal.name] = SignalActivity(signal.width, toggle_count, duty)
        for depth in range(1, len(signal.scope) + 1):
            scope_parts[signal.scope[:depth]].update(signal.parts)
    if saif is not None:
        _export_saif(dump, signals, accumulator, saif)
    return ActivityResult(
        signals=activity,
        scopes={
            ".".join(path): sum(part_totals[part][0] for part in parts_in_scope)
            for path, parts_in_scope in scope_parts.items()
        },
        toggles=sum(toggle_count for toggle_count, _ in part_totals.values()),
        duration_s=float(duration * dump.tick),
        truncated=dump.truncated,
        notes=dump.notes,
    )


def measure_bit_activity(dump: Dump, bits: Sequence[Signal], ends: Ints) -> tuple[Ints, Ints]:
    """Return the toggles of the one-bit signals `bits` by interval, and their total ticks at 1.

    Interval i ends before tick `ends[i]`. One more interval lasts to the end of the dump.
    """
    accumulator = _create_accumulator(dump, per_bit=True)
    rows = [accumulator.bit_offsets[bit.parts[0].code] + bit.parts[0].low for bit in bits]
    cumulative_toggles: list[Ints] = []
    for block in dump.iter_blocks():
        times, codes, offsets, *planes = block.changes
        splits, start = times.searchsorted(ends[len(cumulative_toggles) :]), 0
        for end in (*splits[splits < len(times)], len(times)):
            part = Changes(times[start:end], codes[start:end], offsets[start:end], *planes)
            _accumulate_changes(part, accumulator)
            if (start := end) < len(times):
                cumulative_toggles.append(accumulator.bit_counters[rows, TC])
    _close_intervals(dump, accumulator)
    totals = accumulator.bit_counters[rows]
    cumulative_toggles += [totals[:, TC]] * (len(ends) + 1 - len(cumulative_toggles))
    return np.diff(cumulative_toggles, axis=0, prepend=0), totals[:, T1]


def _accumulate_dump(dump: Dump, per_bit: bool) -> Accumulator:
    accumulator = _create_accumulator(dump, per_bit)
    for block in dump.iter_blocks():
        _accumulate_changes(block.changes, accumulator)
    _close_intervals(dump, accumulator)
    return accumulator


def _create_accumulator(dump: Dump, per_bit: bool) -> Accumulator:
    code_count = len(dump.widths)
    word_offsets = np.cumsum([0, *(dump.widths + 63) // 64])
    bit_offsets = np.cumsum([0, *dump.widths])
    all_x = _create_unknown_plane(dump, word_offsets)
    return Accumulator(
        word_offsets=word_offsets,
        ones=np.zeros_like(all_x),
        unknown=all_x,
        last_times=np.zeros(code_count, np.int64),
        toggles=np.zeros(code_count, np.int64),
        high_ticks=np.zeros(code_count),
        bit_offsets=bit_offsets,
        bit_counters=np.zeros((bit_offsets[-1] if per_bit else 0, 3), np.int64),
    )


def _create_unknown_plane(dump: Dump, word_offsets: Ints) -> Ints:
    """Return the `unknown` plane with every code at x."""
    # Padding bits must be 0, as in every value: `bit_counters` has no rows for them.
    valid_bit_counts = np.minimum(
        dump.widths.repeat(np.diff(word_offsets)) - 64 * _compute_word_indices(word_offsets), 64
    )
    return np.where(valid_bit_counts == 64, -1, ~(-1 << valid_bit_counts % 64))


def _close_intervals(dump: Dump, accumulator: Accumulator) -> None:
    """Change every code to x at the end of `dump`, which closes each interval at 0 or 1."""
    code_count, word_offsets = len(dump.widths), accumulator.word_offsets
    all_x = _create_unknown_plane(dump, word_offsets)
    times, codes = np.full(code_count, dump.end), np.arange(code_count)
    _accumulate_changes(
        Changes(times, codes, word_offsets, np.zeros_like(all_x), all_x), accumulator
    )


def _compute_word_indices(word_offsets: Ints) -> Ints:
    """Return each word's index within its code's value."""
    return np.asarray(np.arange(word_offsets[-1]) - word_offsets[:-1].repeat(np.diff(word_offsets)))


@jit_kernel
def _accumulate_changes(changes: Changes, accumulator: Accumulator) -> None:
    times, codes, offsets, new_ones, new_unknown = changes
    word_offsets, ones, unknown, last_times, toggles, high_ticks, bit_offsets, bit_counters = (
        accumulator
    )
    for row in range(len(codes)):
        time, code = times[row], codes[row]
        toggle_count = high_count = 0
        for word in range(word_offsets[code + 1] - word_offsets[code]):
            old, new = word_offsets[code] + word, offsets[row] + word
            was_one, is_one = ones[old] & ~unknown[old], new_ones[new] & ~new_unknown[new]
            was_zero, is_zero = ~(ones[old] | unknown[old]), ~(new_ones[new] | new_unknown[new])
            toggled = was_one & is_zero | was_zero & is_one
            toggle_count += popcount(toggled)
            high_count += popcount(was_one)
            ones[old], unknown[old] = new_ones[new], new_unknown[new]
            if len(bit_counters):
                # Subtract the time at the start of an interval, and add it at the end.
                first_row = bit_offsets[code] + 64 * word
                _update_counters(bit_counters, first_row, T0, was_zero ^ is_zero, was_zero, time)
                _update_counters(bit_counters, first_row, T1, was_one ^ is_one, was_one, time)
                _update_counters(bit_counters, first_row, TC, toggled, toggled, 1)
        toggles[code] += toggle_count
        high_ticks[code] += high_count * float(time - last_times[code])
        last_times[code] = time


@jit_inline
def _update_counters(
    bit_counters: Ints, first_row: int, column: int, mask: int, positive: int, amount: int
) -> None:
    """For each bit of `mask`, add `amount` if it is set in `positive`, otherwise subtract it."""
    while mask:
        bit_index = count_trailing_zeros(mask)
        bit_counters[first_row + bit_index, column] += (
            2 * (positive >> bit_index & 1) - 1
        ) * amount
        mask &= mask - 1


def _get_bit_counters(accumulator: Accumulator, part: Part) -> Ints:
    first_row = accumulator.bit_offsets[part.code] + part.low
    return accumulator.bit_counters[first_row : first_row + part.width]


def _export_saif(
    dump: Dump, signals: Sequence[Signal], accumulator: Accumulator, path: PathLike
) -> None:
    """Write the SAIF. Its time scale is 1, 10 or 100 of a unit, so times may need rescaling."""
    scales = ((count, name) for name in list(UNITS)[:6] for count in (100, 10, 1))
    for count, name in scales:
        if (factor := dump.tick / (count * UNITS[name])).denominator == 1:
            break
    else:
        raise InputError(
            f"SAIF needs a tick that is a multiple of 1 fs; got {dump.format_ticks(1)}"
        )
    scale, duration = int(factor), dump.end - dump.start

    def iter_nets() -> Iterator[NetActivity]:
        # Verilator declares signals in one order in a VCD and in another in an FST.
        for signal in sorted(signals, key=attrgetter("leaf")):
            scope = tuple(name.removeprefix("\\") for name in signal.scope)  # Verilog's escape
            leaf = signal.leaf.removeprefix("\\")
            rows = (
                row
                for part in signal.parts
                for row in _get_bit_counters(accumulator, part).tolist()
            )
            for index, (t0, t1, tc) in zip(signal.indices or (), rows, strict=True):
                net = (
                    f"{leaf}[{index}]"
                    if signal.width > 1 or signal.has_range or signal.is_slice
                    else leaf
                )
                yield NetActivity(
                    scope, net, t0 * scale, t1 * scale, (duration - t0 - t1) * scale, tc
                )

    write_saif(path, iter_nets(), duration=duration * scale, timescale=f"{count} {name}")
