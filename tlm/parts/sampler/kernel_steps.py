"""Steps that the Gibbs kernel delegates to a likelihood unit or a core, and their helpers.

A part's state is a named tuple, whose class selects the implementation of each step at compile
time. Every step adds its activity to `events`, a record with one field per event.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from ....algorithms.blueprints.sampler.gaussian_lut import DISTANCE_BITS
from ....support.arrays import Ints
from ....support.jit import jit_inline, popcount
from ....support.kernel_cache import register_dependency

type EventCounts = Any

MAX_DISTANCE = (1 << DISTANCE_BITS) - 1


def accept_packet(unit: Any, beats: Ints, events: EventCounts) -> None:
    """Load the `beats` of one evidence packet into `unit`, and count the activity in `events`."""


def fetch_operands(unit: Any, variable: int, memory: MemoryState, events: EventCounts) -> None:
    """Load `unit` with the values in `memory` that `variable` is conditioned on."""


def lookup_row(unit: Any, line: int, level: int, row: Ints, events: EventCounts) -> None:
    """Write the codes of `line` from `unit` to `row`, with the sigmas scaled by 2 ** `level`."""


def search_line(
    core: Any, unit: Any, words: Ints, draw: DrawState, events: EventCounts
) -> tuple[int, int]:
    """Test the lines of `unit` in `core` against the random `words` for the attempt `draw`.

    Return the index of the selected line, or −1 if no line is active, and the number of tests.
    """
    raise NotImplementedError


def apply_random_words(core: Any, words: Ints, word_index: int, events: EventCounts) -> None:
    """Propagate the random `words` at `word_index` through the combinational logic of `core`."""


def register_step[Step: Callable[..., Any]](
    step: Callable[..., Any], state_type: type
) -> Callable[[Step], Step]:
    """Return a decorator that registers an implementation of `step` for `state_type`."""

    def register_function(function: Step) -> Step:
        def select_implementation(*types: Any) -> Step | None:
            return function if types[0].instance_class is state_type else None

        options = {"forceinline": True, "error_model": "numpy"}
        overload(step, jit_options=options, strict=False)(select_implementation)
        register_dependency(state_type, function)
        return function

    return register_function


class DrawState(NamedTuple):
    """The parameters of one attempt to draw a variable, at one widening `level` of the sigmas."""

    line_count: int
    current_value: int
    previous_sample: int  # the gate's last output
    level: int
    max_passes: int
    word_index: int  # index of the next random words


class MemoryState(NamedTuple):
    """The contents of a RAM and the last values on its ports."""

    words: Ints
    port_values: Ints  # read data, address and write data

    @classmethod
    def create_zeroed(cls, depth: int) -> MemoryState:
        """Return a RAM of `depth` words with all words and ports at zero."""
        return cls(np.zeros(depth, np.int32), np.zeros(3, np.int64))


class ScalerState(NamedTuple):
    """The constants and the last bus values of a unit's Gaussian columns."""

    bit_width: int
    shift: int
    gaussian_lut: Ints
    errors: Ints
    distances: Ints


@jit_inline
def update_value(previous: Ints, index: int, value: int) -> int:
    """Store `value` in `previous[index]`, and return the number of toggled bits."""
    toggles: int = popcount(np.int64(previous[index]) ^ np.int64(value))
    previous[index] = value
    return toggles


@jit_inline
def compute_gaussian_code(
    scalers: ScalerState,
    column: int,
    error: int,
    slope: int,
    level: int,
    row: Ints,
    events: EventCounts,
) -> None:
    """Set `row[column]` to the Gaussian code of `error`, the mean minus the reading.

    `slope` is the reciprocal of sigma, and `level` is the number of times that sigma is doubled.
    """
    mask = (1 << scalers.bit_width) - 1
    magnitude = min(error & mask, -error & mask)
    distance = min(magnitude * slope >> (scalers.shift + level), MAX_DISTANCE)
    events["errors"] += update_value(scalers.errors, column, magnitude)
    events["distances"] += update_value(scalers.distances, column, distance)
    events["rows"] += update_value(row, column, scalers.gaussian_lut[distance])


@jit_inline
def set_address(memory: MemoryState, address: int) -> int:
    """Apply `address` to `memory`, and return the multiplexer switching activity.

    The unit of activity is one quarter of the multiplexer tree. Address bit 0 selects half of the
    multiplexers, and bit 1 selects a quarter of them.
    """
    changed = memory.port_values[1] ^ address
    memory.port_values[1] = address
    quarters: int = 2 * (changed & 1) + (changed & 3 != 0) + (changed & 15 != 0)
    return quarters


@jit_inline
def read_word(memory: MemoryState, address: int, events: EventCounts) -> int:
    """Return the word at `address` of the sample `memory`, and count the access in `events`."""
    word: int = memory.words[address]
    events["reads"] += 1
    events["data"] += update_value(memory.port_values, 0, word)
    events["addresses"] += set_address(memory, address)
    return word
