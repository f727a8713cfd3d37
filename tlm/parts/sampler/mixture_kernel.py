"""Bit-accurate kernel of the mixture likelihood unit, which source separation uses."""

from typing import NamedTuple

from ....algorithms.blueprints.sampler.machine import LINE_FRACTION_BITS
from ....support.arrays import Ints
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
    set_address,
    update_value,
)

EVENTS = ("recording_data", "recording_addresses", "recording_inputs", "products", "centres")


class MixtureState(NamedTuple):
    """The mixture unit's constants, recording RAM and registers."""

    block_bits: int
    product_shift: int
    centre_mask: int
    taps: Ints  # (sources, microphones, terms, 3): first address, lag and weight
    constants: Ints  # (sources, 3, microphones): base, spread and slope
    recording: MemoryState
    product: Ints
    centres: Ints
    sigmas: Ints
    slopes: Ints
    scalers: ScalerState


@register_step(accept_packet, MixtureState)
def _store_recording(unit: MixtureState, beats: Ints, events: EventCounts) -> None:
    """Write the samples in `beats` to the recording RAM of `unit`."""
    for beat in range(len(beats)):
        unit.recording.words[beat] = beats[beat, 0]
        events["recording_inputs"] += update_value(unit.recording.port_values, 2, beats[beat, 0])


@register_step(fetch_operands, MixtureState)
def _accumulate_centres(
    unit: MixtureState, variable: int, memory: MemoryState, events: EventCounts
) -> None:
    """Compute the centre of each column of `unit` for `variable`.

    A centre is the recorded term minus the other sources' terms, which are read from `memory`.
    """
    source, time_mask = variable >> unit.block_bits, (1 << unit.block_bits) - 1
    taps, constants, recording = unit.taps, unit.constants, unit.recording
    for column in range(len(unit.centres)):
        centre = constants[source, 0, column]
        for term in range(taps.shape[2]):
            time_index = (variable + taps[source, column, term, 1]) & time_mask
            address = taps[source, column, term, 0] + time_index
            sample = read_word(memory, address, events) if term else recording.words[address]
            product = sample * taps[source, column, term, 2] >> unit.product_shift
            if not term:
                events["recording_data"] += update_value(recording.port_values, 0, sample)
                events["addresses"] += set_address(memory, variable)
            events["recording_addresses"] += set_address(recording, address)
            centre = (centre - product if term else centre + product) & unit.centre_mask
            events["products"] += update_value(unit.product, 0, product)
            events["centres"] += update_value(unit.centres, column, centre)
        unit.sigmas[column] = constants[source, 1, column]
        unit.slopes[column] = constants[source, 2, column]
    events["recording_addresses"] += set_address(recording, 0)


@register_step(lookup_row, MixtureState)
def _compute_row(unit: MixtureState, line: int, level: int, row: Ints, events: EventCounts) -> None:
    """Fill `row` with the Gaussian codes of the distances from `line` to the centres of `unit`.

    The sigmas are scaled by 2 ** `level`.
    """
    mean = (unit.centre_mask >> 1) + 1 + (line << LINE_FRACTION_BITS)
    for column in range(len(row)):
        error = mean - unit.centres[column]
        compute_gaussian_code(unit.scalers, column, error, unit.slopes[column], level, row, events)
