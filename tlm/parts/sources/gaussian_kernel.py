"""Bit-accurate kernel of the Gaussian source's datapath."""

import numpy as np

from ....support.arrays import Ints
from ....support.jit import jit_inline_no_alloc, jit_kernel
from ..toggles import count_bus_toggles

__all__ = ["compute_gaussian_rows"]


@jit_kernel
def compute_gaussian_rows(
    beats: Ints, means: Ints, gaussian_lut: Ints, high_fanout_mask: int, previous: Ints
) -> tuple[Ints, Ints]:
    """Return the Gaussian codes and the toggle counts of the slice for each of `beats`.

    Args:
        beats: Per slice, the readings, then the bypass flags, then the page.
        means: The mean ROM's contents, of shape (pages, columns, lines).
        gaussian_lut: The code for each distance.
        high_fanout_mask: The distance bits whose toggles are also counted separately.
        previous: The last value of each counted bus, of shape (4, columns); updated in place.

    Returns:
        The codes, of shape (slices, columns, lines), and the toggles, of shape (4, slices), of the
        means, the distances, the high-fanout distance bits and the codes.
    """
    _, column_count, line_count = means.shape
    codes = np.empty((len(beats), column_count, line_count), gaussian_lut.dtype)
    distances = np.empty((1, column_count, line_count), np.uint16)
    toggles = np.empty((4, len(beats)), np.int64)
    previous_means = previous[0]
    previous_distances = previous[1]
    previous_high_fanout = previous[2]
    previous_codes = previous[3]
    flat_codes, flat_distances = codes.reshape(len(beats), -1), distances.ravel()

    for index in range(len(beats)):
        page = beats[index, 2 * column_count]
        _compute_distances(beats, index, means, page, len(gaussian_lut), distances)
        _lookup_codes(gaussian_lut, flat_distances, flat_codes, index)
        toggles[0, index] = count_bus_toggles(means, page, previous_means)
        toggles[1, index] = count_bus_toggles(distances, 0, previous_distances)
        toggles[2, index] = count_bus_toggles(distances, 0, previous_high_fanout, high_fanout_mask)
        toggles[3, index] = count_bus_toggles(codes, index, previous_codes)
    return codes, toggles


@jit_inline_no_alloc
def _compute_distances(
    beats: Ints, index: int, means: Ints, page: int, half_period: int, distances: Ints
) -> None:
    """Write the circular distances of `means[page]` from `beats[index]` to `distances`.

    The period is 2 × `half_period`. A bypassed column has distance 0.
    """
    _, column_count, line_count = means.shape
    period_mask = np.uint16(2 * half_period - 1)
    for column in range(column_count):
        reading = np.uint16(beats[index, column])
        limit = np.uint16(0 if beats[index, column_count + column] else half_period - 1)
        for line in range(line_count):
            mean = means[np.uint64(page), column, line]
            forward = np.uint16((reading - mean) & period_mask)
            backward = np.uint16((mean - reading) & period_mask)
            distances[0, column, line] = min(forward, backward, limit)


@jit_inline_no_alloc
def _lookup_codes(table: Ints, addresses: Ints, codes: Ints, index: int) -> None:
    """Write `table[addresses]` to `codes[index]`."""
    for cell in range(len(addresses)):
        codes[index, cell] = table[addresses[cell]]
