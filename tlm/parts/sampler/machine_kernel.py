"""The Gibbs loop. Each draw depends on the previous one, so one kernel covers all stages."""

from typing import Any, NamedTuple

import numpy as np

from ....algorithms.blueprints.sampler.gaussian_lut import CODE
from ....algorithms.blueprints.sampler.machine import RANDOM_LINE_BITS
from ....support.arrays import Ints
from ....support.jit import jit_inline, jit_kernel_no_alloc
from .kernel_steps import (
    DrawState,
    EventCounts,
    MemoryState,
    accept_packet,
    apply_random_words,
    fetch_operands,
    read_word,
    search_line,
    update_value,
)

EVENTS = (
    "draws",
    "timeouts",
    "rounds",
    "tests",
    "initializations",
    "samples",
    "random_inits",
    "issues",
    "words",
    "reads",
    "writes",
    "data",
    "addresses",
    "inputs",
    "errors",
    "distances",
    "rows",
)
WORD_BITS = CODE.bit_width
MAX_ROWS_PER_CALL = 1 << 21  # returning to Python lets it handle SIGINT

# Indices into `Control.registers`. `SWEEPS` is −1 between packets.
PACKET, SWEEPS, INITIALIZING, VARIABLE, SWEEP_INDEX, SAMPLE = range(6)


class Control(NamedTuple):
    """The Gibbs controller's settings and its mutable `registers`."""

    cardinalities: Ints
    random_start: bool
    random_on_timeout: bool
    timeout: int
    widening_timeout: int
    max_level: int
    burn_in: int
    max_tests: int
    registers: Ints


def create_registers() -> Ints:
    """Return the controller's registers after reset."""
    registers = np.zeros(6, np.int64)
    registers[SWEEPS], registers[INITIALIZING] = -1, 1
    return registers


# Reference counting of the parts' arrays would take 90% of the run time.
@jit_kernel_no_alloc
def run_packets(
    control: Control,
    unit: Any,
    core: Any,
    memory: MemoryState,
    packets: Ints,
    words: Ints,
    word_index: int,
    samples: Ints,
    log: Ints,
) -> int:
    """Run the Gibbs sampler on `packets`, and write the results to `samples` and `log`.

    The call returns early if `words` is exhausted or `MAX_ROWS_PER_CALL` is exceeded.

    Args:
        control: The controller's state. A call resumes from `control.registers`.
        unit: The likelihood unit's state.
        core: The core's state.
        memory: The sample memory.
        packets: The evidence, of shape (packets, beats, fields).
        words: The random words, of shape (columns, cycles).
        word_index: The index of the first unused random word.
        samples: Receives the variables after each packet; of shape (packets, variables).
        log: Receives one record of event counts per packet.

    Returns:
        The index of the first random word that is still unused.
    """
    registers, row_count = control.registers, 0
    while registers[PACKET] < len(packets):
        packet = registers[PACKET]
        events = log[packet]
        if registers[SWEEPS] < 0:
            accept_packet(unit, packets[packet], events)
            registers[SWEEPS] = packets[packet, -1, -2]
            registers[INITIALIZING] |= packets[packet, -1, -1]
        while registers[INITIALIZING] or registers[SWEEPS]:
            for variable in range(registers[VARIABLE], len(memory.words)):
                if (
                    word_index + control.max_tests >= words.shape[1]
                    or row_count > MAX_ROWS_PER_CALL
                ):
                    registers[VARIABLE] = variable
                    return word_index
                previous_issues = events["issues"]
                if registers[INITIALIZING]:
                    word_index = _initialize_variable(
                        control, core, memory, variable, words, word_index, events
                    )
                else:
                    word_index = _draw_variable(
                        control, unit, core, memory, variable, words, word_index, events
                    )
                row_count += events["issues"] - previous_issues
            registers[VARIABLE] = 0
            registers[SWEEP_INDEX] = 0 if registers[INITIALIZING] else registers[SWEEP_INDEX] + 1
            registers[SWEEPS] -= 1 - registers[INITIALIZING]
            registers[INITIALIZING] = 0
        for variable in range(len(memory.words)):
            samples[packet, variable] = read_word(memory, variable, events)
        registers[PACKET], registers[SWEEPS] = packet + 1, -1
    return word_index


@jit_inline
def _initialize_variable(
    control: Control,
    core: Any,
    memory: MemoryState,
    variable: int,
    words: Ints,
    word_index: int,
    events: EventCounts,
) -> int:
    """Write the initial value of `variable` to `memory`, and return the next `word_index`.

    `control` selects either the middle line or a random line drawn from `words`.
    """
    line_count = control.cardinalities[variable]
    events["initializations"] += 1
    if control.random_start:
        _write_sample(
            memory, variable, _draw_random_line(core, line_count, words, word_index, events), events
        )
        return word_index + 1
    _write_sample(memory, variable, line_count >> 1, events)
    return word_index


@jit_inline
def _draw_variable(
    control: Control,
    unit: Any,
    core: Any,
    memory: MemoryState,
    variable: int,
    words: Ints,
    word_index: int,
    events: EventCounts,
) -> int:
    """Draw a new value of `variable` into `memory`, and return the next `word_index`.

    The value follows the conditional distribution that `unit` and `core` compute. During burn-in,
    each failed attempt doubles the sigmas, up to `control.max_level` times.
    """
    registers, line_count = control.registers, control.cardinalities[variable]
    fetch_operands(unit, variable, memory, events)
    current_value: Any = np.int64(read_word(memory, variable, events))
    max_level = control.max_level if registers[SWEEP_INDEX] < control.burn_in else 0
    events["draws"] += 1
    for level in range(max_level + 1):
        max_passes = control.widening_timeout if level < max_level else control.timeout
        draw = DrawState(
            line_count, current_value, registers[SAMPLE], level, max_passes, word_index
        )
        line, test_count = search_line(core, unit, words, draw, events)
        word_index += test_count
        events["rounds"] += 1
        events["tests"] += test_count
        if line >= 0:
            events["samples"] += update_value(registers, SAMPLE, line)
            _write_sample(memory, variable, line, events)
            return word_index
    events["timeouts"] += 1
    if control.random_on_timeout:
        _write_sample(
            memory, variable, _draw_random_line(core, line_count, words, word_index, events), events
        )
        return word_index + 1
    return word_index


@jit_inline
def _draw_random_line(
    core: Any, line_count: int, words: Ints, word_index: int, events: EventCounts
) -> int:
    """Return a random line index below `line_count`, from the `words` at `word_index`."""
    events["random_inits"] += 1
    apply_random_words(core, words, word_index + 1, events)
    line: int = (
        np.int64(words[1, word_index]) << WORD_BITS | words[0, word_index]
    ) * line_count >> RANDOM_LINE_BITS
    return line


@jit_inline
def _write_sample(memory: MemoryState, variable: int, line: int, events: EventCounts) -> None:
    """Store `line` in `memory` as the value of `variable`, and count the write in `events`."""
    memory.words[variable] = line
    events["writes"] += 1
    events["inputs"] += update_value(memory.port_values, 2, line)
