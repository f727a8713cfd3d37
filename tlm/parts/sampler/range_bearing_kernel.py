"""Bit-accurate kernel of the range-bearing likelihood unit."""

from typing import NamedTuple

from ....algorithms.blueprints.sampler.range_bearing import CORDIC_ANGLES, CORDIC_BITS
from ....support.arrays import Ints
from ....support.jit import jit_inline
from .kernel_steps import (
    EventCounts,
    MemoryState,
    ScalerState,
    accept_packet,
    compute_gaussian_code,
    fetch_operands,
    lookup_row,
    read_word,
    register_step,
    update_value,
)

EVENTS = ("input_register", "fixed_coordinate", "stages")
STAGE_COUNT = len(CORDIC_ANGLES)
MASK, HALF_TURN = (1 << CORDIC_BITS) - 1, 1 << (CORDIC_BITS - 1)
VARIABLE, FIXED_COORDINATE = range(2)


class RangeBearingState(NamedTuple):
    """The range-bearing unit's constants and registers."""

    fraction_bits: int
    origins: Ints
    slopes: Ints
    readings: Ints
    registers: Ints
    stages: Ints  # (beacons, stages): x, y and the angle, packed into one word
    scalers: ScalerState


@register_step(accept_packet, RangeBearingState)
def _store_readings(unit: RangeBearingState, beats: Ints, events: EventCounts) -> None:
    """Load the range and bearing readings in `beats` into the input register of `unit`."""
    for beat in range(len(beats)):
        for column in range(len(unit.readings)):
            events["input_register"] += update_value(unit.readings, column, beats[beat, column])


@register_step(fetch_operands, RangeBearingState)
def _read_fixed_coordinate(
    unit: RangeBearingState, variable: int, memory: MemoryState, events: EventCounts
) -> None:
    """Load `unit` with the coordinate in `memory` that is constant while `variable` is drawn."""
    unit.registers[VARIABLE] = variable
    events["fixed_coordinate"] += update_value(
        unit.registers, FIXED_COORDINATE, read_word(memory, 1 - variable, events)
    )


@register_step(lookup_row, RangeBearingState)
def _compute_row(
    unit: RangeBearingState, line: int, level: int, row: Ints, events: EventCounts
) -> None:
    """Fill `row` with the range and bearing codes of `unit` for the coordinate value `line`.

    The sigmas are scaled by 2 ** `level`.
    """
    fixed_coordinate, beacon_count = unit.registers[FIXED_COORDINATE], len(unit.origins)
    x, y = (fixed_coordinate, line) if unit.registers[VARIABLE] else (line, fixed_coordinate)
    for beacon in range(beacon_count):
        east = (x << unit.fraction_bits) + unit.origins[beacon, 0]
        north = (y << unit.fraction_bits) + unit.origins[beacon, 1]
        distance, bearing = _convert_to_polar(east, north, unit.stages[beacon], events)
        for column, mean in ((beacon, distance), (beacon + beacon_count, bearing)):
            error = mean - unit.readings[column]
            compute_gaussian_code(
                unit.scalers, column, error, unit.slopes[column], level, row, events
            )


@jit_inline
def _convert_to_polar(x: int, y: int, stages: Ints, events: EventCounts) -> tuple[int, int]:
    """Return the magnitude and angle of (`x`, `y`), computed by CORDIC.

    The toggle counts of the CORDIC `stages` are added to `events`.
    """
    angle = toggles = 0
    if x < 0:
        x, y, angle = -x, -y, HALF_TURN
    for stage in range(STAGE_COUNT):
        sign = y >> 63 | 1  # branchless, because the sign is unpredictable
        x, y = x + sign * (y >> stage), y - sign * (x >> stage)
        angle += sign * CORDIC_ANGLES[stage]
        toggles += update_value(
            stages, stage, (x << CORDIC_BITS | y & MASK) << CORDIC_BITS | angle & MASK
        )
    events["stages"] += toggles
    return x, angle
