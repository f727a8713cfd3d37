"""Bit-accurate kernel of the stochastic array. It simulates 63 cycles per iteration.

One vector comparison gives a cell's stream over 64 consecutive random words as a 64-bit mask.
The AND chain is then an AND of masks, a counter is a popcount, and a probe's toggle count is the
popcount of a mask XOR itself shifted by one. Blocks overlap by one word, so that the toggles
between blocks are counted.
"""

from typing import NamedTuple

import numpy as np

from ....algorithms.blueprints.cores.stochastic_array import StochasticArrayCore
from ....algorithms.ports import Status
from ....support.arrays import Bools, Ints
from ....support.jit import jit_inline_no_alloc, jit_kernel, popcount
from ..simd import LANES, compare_lanes
from ..toggles import count_bus_toggles, count_sequence_toggles

__all__ = ["BLOCK_WORDS", "ActivityLog", "allocate_log", "create_reset_state", "run_slices"]

BLOCK_WORDS = LANES
MAX_CELL_BLOCKS_PER_CALL = 1 << 27  # about a tenth of a second
OK, DEAD, TIMEOUT = int(Status.OK), int(Status.DEAD), int(Status.TIMEOUT)
ONE = np.uint64(1)

# Indices into `Registers.control`. ELAPSED is −1 between slices.
ELAPSED, STATUS, FIRST_SLICE, CARRY_OVER = range(4)


class Settings(NamedTuple):
    """The blueprint's constants, in a form that numba accepts."""

    prior: Ints
    code_bits: int
    threshold: int
    threshold_bits: int
    final_cycles: int
    timeout: int
    filter_floor: int  # 0: no filtering


class Registers(NamedTuple):
    """State that persists between kernel calls. Cell 0 of each line holds the prior."""

    codes: Ints  # (2, cells, lines): the current codes and the previous codes
    counts: Ints
    bus: Ints
    control: Ints


class ActivityLog(NamedTuple):
    """The kernel's output per slice: counts, status, run cycles (`steps`) and activity counts."""

    counts: Ints
    status: Ints
    steps: Ints
    increments: Ints
    words: Ints
    bus: Ints
    codes: Ints
    streams: Ints
    chain: Ints
    counter_toggles: Ints
    code_ones: Ints
    count_ones: Ints


def create_reset_state(blueprint: StochasticArrayCore) -> tuple[Settings, Registers]:
    """Return the kernel's settings and its registers after reset for `blueprint`."""
    settings = Settings(
        blueprint.prior.astype(np.int64),
        blueprint.code.bit_width,
        blueprint.threshold,
        blueprint.threshold_bits,
        blueprint.final_cycles,
        blueprint.timeout_cycles,
        blueprint.filter_floor or 0,
    )
    registers = Registers(
        codes=np.zeros(
            (2, blueprint.column_count + 1, blueprint.line_count),
            np.min_scalar_type(blueprint.code.max_code),
        ),
        counts=np.zeros(blueprint.line_count, np.int64),
        bus=np.zeros(blueprint.column_count + 1, np.int64),
        control=np.array([-1, OK, 1, 0], np.int64),
    )
    return settings, registers


def allocate_log(slice_count: int, line_count: int) -> ActivityLog:
    """Return a new activity log for `slice_count` slices of `line_count` lines."""
    slice_fields = np.zeros((len(ActivityLog._fields) - 1, slice_count), np.int64)
    return ActivityLog(np.empty((slice_count, line_count), np.int64), *slice_fields)


@jit_kernel
def run_slices(
    rows: Ints,
    last: Bools,
    first_slice: int,
    words: Ints,
    position: int,
    settings: Settings,
    registers: Registers,
    log: ActivityLog,
) -> tuple[int, int]:
    """Run the array on the slices of `rows`, starting at `first_slice`.

    The call returns early, possibly within a slice, when the random words are exhausted or after
    `MAX_CELL_BLOCKS_PER_CALL` cell blocks.

    Args:
        rows: The codes, of shape (slices, columns, lines).
        last: Whether each slice ends an inference.
        first_slice: The index of the slice to start or resume.
        words: The random words, of shape (cells, cycles).
        position: The index of the first unused random word.
        settings: The core's constants.
        registers: The core's state; updated in place.
        log: The output, from `allocate_log`.

    Returns:
        The index of the first unfinished slice, and the index of the first unused random word.
    """
    codes, counts, control = registers.codes, registers.counts, registers.control
    _, cell_count, line_count = codes.shape
    masks = np.empty((cell_count, line_count), np.uint64)
    line_outputs = np.empty(line_count, np.uint64)
    max_word = (1 << settings.code_bits) - 2  # so that the maximum code always outputs 1
    max_position = min(
        words.shape[1] - BLOCK_WORDS,
        position + BLOCK_WORDS * (MAX_CELL_BLOCKS_PER_CALL // masks.size),
    )

    for index in range(first_slice, len(rows)):
        if position > max_position:
            return index, position
        if control[ELAPSED] < 0:
            _load_slice(rows, index, settings, registers, log)
            _count_load_toggles(codes, words, position, max_word, line_outputs, index, log)
        fixed_duration = last[index] and settings.final_cycles > 0
        max_cycles = settings.final_cycles if fixed_duration else settings.timeout

        start, reached = position, False
        while (
            control[STATUS] == OK
            and not reached
            and control[ELAPSED] < max_cycles
            and position <= max_position
        ):
            for cell in range(cell_count):
                offset = cell * words.shape[1] + position
                compare_lanes(words, offset, max_word, codes, masks, cell * line_count, line_count)
            steps = min(BLOCK_WORDS - 1, max_cycles - control[ELAPSED])
            if not fixed_duration and counts.max() + steps >= settings.threshold:
                steps, reached = _count_steps_to_threshold(
                    masks, counts, settings.threshold, steps, line_outputs
                )
            _run_block(masks, steps, counts, line_outputs, index, log)
            control[ELAPSED] += steps
            position += steps
        for cell in range(cell_count):
            log.words[index] += count_sequence_toggles(
                words, cell * words.shape[1] + start, position - start
            )

        if control[STATUS] == OK and not reached:
            if control[ELAPSED] < max_cycles:
                return index, position
            if not (fixed_duration and counts.any()):
                control[STATUS] = TIMEOUT
        _finish_slice(last[index], settings, registers, index, log)
    return len(rows), position


@jit_inline_no_alloc
def _load_slice(
    rows: Ints, index: int, settings: Settings, registers: Registers, log: ActivityLog
) -> None:
    """Load the codes `rows[index]` into `registers`, and clear the line counters.

    The scaled counts become the priors. The activity is written to `log`.
    """
    codes, counts, control = registers.codes, registers.counts, registers.control
    _, cell_count, line_count = codes.shape
    max_code = (1 << settings.code_bits) - 1
    half = (1 << settings.threshold_bits) >> 1
    floor = settings.filter_floor if control[FIRST_SLICE] else 0
    use_model_prior = control[FIRST_SLICE] and not control[CARRY_OVER]

    for cell in range(cell_count):
        for line in range(line_count):
            codes[1, cell, line] = codes[0, cell, line]
    clear_toggles = 0
    for line in range(line_count):
        scaled = min(
            ((counts[line] << settings.code_bits) + half) >> settings.threshold_bits, max_code
        )
        scaled = max_code if counts[line] == settings.threshold else max(scaled, floor)
        codes[0, 0, line] = settings.prior[line] if use_model_prior else scaled
        clear_toggles += popcount(counts[line])
        counts[line] = 0
    for cell in range(1, cell_count):
        for line in range(line_count):
            codes[0, cell, line] = rows[index, cell - 1, line]

    log.counter_toggles[index] = clear_toggles
    log.bus[index] = count_bus_toggles(codes, 0, registers.bus)
    control[ELAPSED] = 0
    if control[STATUS] == OK and not _has_possible_line(codes):
        control[STATUS] = DEAD


@jit_inline_no_alloc
def _has_possible_line(codes: Ints) -> bool:
    """Return whether any line of `codes` has a nonzero code in every cell."""
    _, cell_count, line_count = codes.shape
    for line in range(line_count):
        cell = 0
        while cell < cell_count and codes[0, cell, line]:
            cell += 1
        if cell == cell_count:
            return True
    return False


@jit_inline_no_alloc
def _count_load_toggles(
    codes: Ints,
    words: Ints,
    position: int,
    max_word: int,
    chains: Ints,
    index: int,
    log: ActivityLog,
) -> None:
    """Add the toggles caused by loading `codes` to entry `index` of `log`.

    The random words are held at index `position` of `words` during the load.
    """
    _, cell_count, line_count = codes.shape
    code_toggles = code_ones = stream_toggles = chain_toggles = 0
    chains.fill(3)  # bit 0 is the new chain, bit 1 the old
    for cell in range(cell_count):
        word = min(words[cell, position], max_word)
        for line in range(line_count):
            new, old = codes[0, cell, line], codes[1, cell, line]
            streams = (word < new) + 2 * (word < old)
            chain = int(np.int64(chains[line])) & streams
            chains[line] = chain
            code_toggles += popcount(new ^ old)
            code_ones += popcount(new)
            stream_toggles += (streams ^ streams >> 1) & 1
            chain_toggles += (chain ^ chain >> 1) & 1
    log.codes[index], log.code_ones[index] = code_toggles, code_ones
    log.streams[index] = stream_toggles
    log.chain[index] = chain_toggles


@jit_inline_no_alloc
def _count_steps_to_threshold(
    masks: Ints, counts: Ints, threshold: int, steps: int, line_outputs: Ints
) -> tuple[int, bool]:
    """Return the number of cycles to run, and whether one of `counts` reaches `threshold`.

    At most `steps` cycles run. `line_outputs` receives the AND of each line's stream `masks`.
    """
    cell_count, line_count = masks.shape
    line_outputs.fill((ONE << np.uint64(steps)) - ONE)
    for cell in range(cell_count):
        for line in range(line_count):
            line_outputs[line] &= masks[cell, line]
    reached = False
    for line in range(line_count):
        ones, missing = line_outputs[line], threshold - counts[line]
        if popcount(ones) >= missing:
            for _ in range(missing - 1):
                ones &= ones - ONE
            steps, reached = min(steps, popcount(ones ^ (ones - ONE))), True
    return steps, reached


@jit_inline_no_alloc
def _run_block(
    masks: Ints, steps: int, counts: Ints, chains: Ints, index: int, log: ActivityLog
) -> None:
    """Add the first `steps` cycles of the stream `masks` to `counts`.

    The toggle counts are added to entry `index` of `log`.
    """
    cell_count, line_count = masks.shape
    step_mask = (ONE << np.uint64(steps)) - ONE
    stream_toggles = chain_toggles = 0
    chains.fill(~np.uint64(0))
    for cell in range(cell_count):
        for line in range(line_count):
            stream = masks[cell, line]
            chain = chains[line] & stream
            chains[line] = chain
            stream_toggles += popcount((stream ^ stream >> ONE) & step_mask)
            chain_toggles += popcount((chain ^ chain >> ONE) & step_mask)
    for line in range(line_count):
        counts[line] += popcount(chains[line] & step_mask)
    log.streams[index] += stream_toggles
    log.chain[index] += chain_toggles


@jit_inline_no_alloc
def _finish_slice(
    last: bool, settings: Settings, registers: Registers, index: int, log: ActivityLog
) -> None:
    """Write the counts and status of slice `index` to `log`, and update `registers`.

    `last` is true if the slice ends an inference.
    """
    counts, control = registers.counts, registers.control
    increments = ones = 0
    for line in range(len(counts)):
        log.counts[index, line] = counts[line]
        increments += counts[line]
        ones += popcount(counts[line])
    log.increments[index], log.count_ones[index] = increments, ones
    log.counter_toggles[index] += 2 * increments - ones  # counting from 0 to c toggles 2c − ones(c)
    log.steps[index] = control[ELAPSED]
    log.status[index] = control[STATUS]
    control[ELAPSED], control[FIRST_SLICE] = -1, last
    if last:
        control[CARRY_OVER] = settings.filter_floor > 0 and control[STATUS] == OK
        control[STATUS] = OK
