"""Bit-accurate kernel of the TDOA source's datapath."""

from typing import NamedTuple

import numpy as np

from ....support.arrays import Ints
from ....support.jit import jit_kernel
from ..toggles import count_bus_toggles

__all__ = ["Tables", "compute_tdoa_rows"]


class Tables(NamedTuple):
    """The source's ROM contents and fixed-point format."""

    delays: Ints  # (columns, lines)
    gains: Ints
    fraction_bits: int
    scaled_mask: int
    gaussian_lut: Ints


@jit_kernel
def compute_tdoa_rows(
    samples: Ints, references: Ints, times: Ints, tables: Tables, previous: Ints
) -> tuple[Ints, Ints]:
    """Return each slice's codes, computed by comparing `samples` with delayed `references`.

    Args:
        samples: The signed samples, of shape (slices, columns).
        references: The signed reference signals, of shape (columns, time steps).
        times: For each slice, the index in `references` that has zero delay.
        tables: The source's constants.
        previous: The last value of each counted bus, of shape (4, columns); updated in place.

    Returns:
        The codes, of shape (slices, columns, lines), and the toggles, of shape (4, slices), of the
        delayed references, the scaled samples, the distances and the codes.
    """
    delays, gains, gaussian_lut = tables.delays, tables.gains, tables.gaussian_lut
    column_count, line_count = delays.shape
    max_distance = np.int32(len(gaussian_lut) - 1)  # also a mask of a sample's bits
    fraction_bits, scaled_mask = np.int32(tables.fraction_bits), np.int32(tables.scaled_mask)
    codes = np.empty((len(times), column_count, line_count), gaussian_lut.dtype)
    delayed = np.empty((1, column_count, line_count), np.int16)
    distances = np.empty((1, column_count, line_count), np.uint16)
    scaled = np.empty((1, column_count, line_count), np.int32)
    toggles = np.empty((4, len(times)), np.int64)

    for index in range(len(times)):
        for column in range(column_count):
            sample, history = np.int32(samples[index, column]), references[column]
            for line in range(line_count):
                delayed[0, column, line] = history[np.uint32(times[index] - delays[column, line])]
            for line in range(line_count):
                product = np.int32(np.int32(gains[column, line] * sample) >> fraction_bits)
                reference = np.int32(delayed[0, column, line])
                distances[0, column, line] = min(abs(np.int32(product - reference)), max_distance)
                delayed[0, column, line] = reference & max_distance
                scaled[0, column, line] = product & scaled_mask
            for line in range(line_count):
                codes[index, column, line] = gaussian_lut[distances[0, column, line]]
        toggles[0, index] = count_bus_toggles(delayed, 0, previous[0])
        toggles[1, index] = count_bus_toggles(scaled, 0, previous[1])
        toggles[2, index] = count_bus_toggles(distances, 0, previous[2])
        toggles[3, index] = count_bus_toggles(codes, index, previous[3])
    return codes, toggles
