"""Kernels of the sampler's line, array and interval cores, each with its draw gates."""

from typing import Any, NamedTuple

import numpy as np

from ....algorithms.blueprints.sampler.gaussian_lut import CODE, DISTANCE_FRACTION_BITS
from ....algorithms.blueprints.sampler.machine import LINE_FRACTION_BITS
from ....support.arrays import Ints
from ....support.jit import jit_inline, popcount
from .kernel_steps import (
    DrawState,
    EventCounts,
    apply_random_words,
    lookup_row,
    register_step,
    search_line,
    update_value,
)

EVENTS = ("codes", "code_ones", "streams", "chain", "half_widths")
MAX_CODE = CODE.max_code
BYTE_LSBS, BYTE_MSBS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)
IN_FLIGHT_LINES = 2  # lines still in the unit's pipeline when a scan stops


class LineCore(NamedTuple):
    """State of the core that tests one line per cycle."""

    row: Ints
    streams: Ints


class ArrayCore(NamedTuple):
    """State of the core that tests all lines in parallel, with one byte per cell.

    `packed_codes`, `streams` and `chain` pack eight lines into each 64-bit word.
    """

    cyclic: bool
    line_count: int
    row: Ints
    codes: Ints  # (columns, lines)
    packed_codes: Ints  # a view of the same memory as `codes`
    streams: Ints
    chain: Ints  # row 0 is all ones; row i + 1 is the AND of columns 0 to i
    line_outputs: Ints  # a view of the last row of `chain`, with one byte per line

    @classmethod
    def create_reset_state(cls, line_count: int, column_count: int, cyclic: bool) -> ArrayCore:
        """Return the reset state of an array of `line_count` × `column_count` cells.

        `cyclic` selects the cyclic draw gate instead of the midpoint gate.
        """
        packed_codes, streams = np.zeros((2, column_count, -(-line_count // 8)), np.uint64)
        chain = np.vstack([streams[:1] + BYTE_MSBS, streams])
        row = np.zeros(column_count, np.int64)
        codes = packed_codes.view("u1")
        line_outputs = chain[-1].view("u1")
        return cls(cyclic, line_count, row, codes, packed_codes, streams, chain, line_outputs)


class IntervalCore(NamedTuple):
    """State of the core that intersects each column's interval of active lines."""

    radius_lut: Ints
    origin: int  # the centre value that corresponds to line 0
    half_widths: Ints


@jit_inline
def _count_word_toggles(words: Ints, word_index: int) -> int:
    """Return the toggle count of all random `words` from `word_index - 1` to `word_index`."""
    toggles = 0
    for column in range(len(words)):
        toggles += popcount(words[column, word_index] ^ words[column, word_index - 1])
    return toggles


@jit_inline
def _compute_midpoint(low: int, high: int) -> int:
    """Return the midpoint of `low` and `high`, rounded half to even to avoid a DC offset."""
    total = low + high
    return (total + (total >> 1 & 1)) >> 1


@register_step(apply_random_words, LineCore)
@register_step(apply_random_words, IntervalCore)
def _record_word_toggles(core: Any, words: Ints, word_index: int, events: EventCounts) -> None:
    """Add the toggles of the random words at `word_index` to `events`."""
    events["words"] += _count_word_toggles(words, word_index)


@register_step(search_line, LineCore)
def _scan_lines(
    core: LineCore, unit: Any, words: Ints, draw: DrawState, events: EventCounts
) -> tuple[int, int]:
    """Test the lines of `unit` against `words` in cyclic order until one is active.

    The scan starts after `draw.current_value`. The return value is that of `search_line`.
    """
    line, active_line, test_count = draw.current_value, -1, 0
    while active_line < 0 and test_count < draw.max_passes * draw.line_count:
        line = line + 1 if line + 1 < draw.line_count else 0
        lookup_row(unit, line, draw.level, core.row, events)
        streams = 0
        for column in range(len(core.row)):
            code = core.row[column]
            streams |= (
                (words[column, draw.word_index + test_count] < code) | (code == MAX_CODE)
            ) << column
        events["streams"] += update_value(core.streams, 0, streams)
        test_count += 1
        apply_random_words(core, words, draw.word_index + test_count, events)
        if streams + 1 == 1 << len(core.row):
            active_line = line
    for _ in range(IN_FLIGHT_LINES):
        line = line + 1 if line + 1 < draw.line_count else 0
        lookup_row(unit, line, draw.level, core.row, events)
    events["issues"] += test_count + IN_FLIGHT_LINES
    return active_line, test_count


@register_step(search_line, IntervalCore)
def _intersect_intervals(
    core: IntervalCore, unit: Any, words: Ints, draw: DrawState, events: EventCounts
) -> tuple[int, int]:
    """Draw one interval per column of `unit` from `words` until the intervals intersect.

    The midpoint of the intersection is selected. The return value is that of `search_line`.
    """
    for test in range(draw.max_passes):
        low, high = core.origin, core.origin + ((draw.line_count - 1) << LINE_FRACTION_BITS)
        toggles = 0
        for column in range(len(core.half_widths)):
            radius = core.radius_lut[words[column, draw.word_index + test]]
            half_width = (radius * unit.sigmas[column] << draw.level) >> DISTANCE_FRACTION_BITS
            toggles += update_value(core.half_widths, column, half_width)
            low = max(low, unit.centres[column] - half_width)
            high = min(high, unit.centres[column] + half_width)
        events["half_widths"] += toggles
        apply_random_words(core, words, draw.word_index + test + 1, events)
        first, last = (
            -((core.origin - low) >> LINE_FRACTION_BITS),
            (high - core.origin) >> LINE_FRACTION_BITS,
        )
        if first <= last:
            return _compute_midpoint(first, last), test + 1
    return -1, draw.max_passes


@register_step(apply_random_words, ArrayCore)
def _update_array(core: ArrayCore, words: Ints, word_index: int, events: EventCounts) -> None:
    """Re-evaluate the array `core` for the random `words` at `word_index`.

    The toggle counts are added to `events`.
    """
    events["words"] += _count_word_toggles(words, word_index)
    _evaluate_comparators(core, words, word_index, events)


@jit_inline
def _evaluate_comparators(
    core: ArrayCore, words: Ints, word_index: int, events: EventCounts
) -> None:
    """Evaluate the comparators and AND gates of `core` for the `words` at `word_index`.

    Each operation processes eight lines. The toggle counts are added to `events`.
    """
    stream_toggles = chain_toggles = 0
    for column in range(len(core.packed_codes)):
        # The limit makes MAX_CODE always output 1.
        min_codes = np.uint64(min(words[column, word_index] + 1, MAX_CODE)) * BYTE_LSBS
        for group in range(core.packed_codes.shape[1]):
            codes = core.packed_codes[column, group]
            low_bits_pass = (codes | BYTE_MSBS) - (min_codes & ~BYTE_MSBS)
            streams = (codes & ~min_codes | ~(codes ^ min_codes) & low_bits_pass) & BYTE_MSBS
            products = streams & core.chain[column, group]
            stream_toggles += popcount(streams ^ core.streams[column, group])
            chain_toggles += popcount(products ^ core.chain[column + 1, group])
            core.streams[column, group], core.chain[column + 1, group] = streams, products
    events["streams"] += stream_toggles
    events["chain"] += chain_toggles


@register_step(search_line, ArrayCore)
def _search_array(
    core: ArrayCore, unit: Any, words: Ints, draw: DrawState, events: EventCounts
) -> tuple[int, int]:
    """Load the codes of `unit` into `core`, and test them against `words` until a line is active.

    All lines are tested in each cycle. The return value is that of `search_line`.
    """
    for line in range(core.line_count):
        lookup_row(unit, line, draw.level, core.row, events)
        for column in range(len(core.row)):
            code = core.row[column] if line < draw.line_count else 0
            events["code_ones"] += popcount(code)
            events["codes"] += update_value(core.codes[column], line, code)
    events["issues"] += core.line_count
    # Each line changes once during loading, so one evaluation counts all the toggles.
    _evaluate_comparators(core, words, draw.word_index, events)

    for test in range(draw.max_passes):
        active_line = _select_line(core, draw.previous_sample) if core.chain[-1].any() else -1
        apply_random_words(core, words, draw.word_index + test + 1, events)
        if active_line >= 0:
            return active_line, test + 1
    return -1, draw.max_passes


@jit_inline
def _select_line(core: ArrayCore, previous_sample: int) -> int:
    """Return the index of the active line that the draw gate of `core` selects.

    The cyclic gate selects the first active line after `previous_sample`, and the midpoint gate
    selects the midpoint of the active lines.
    """
    first, last = 0, core.line_count - 1
    while not core.line_outputs[first]:
        first += 1
    while not core.line_outputs[last]:
        last -= 1
    if not core.cyclic:
        return _compute_midpoint(first, last)
    for line in range(max(first, previous_sample + 1), last + 1):
        if core.line_outputs[line]:
            return line
    return first
