"""Peak picking: from a map to a list of sources."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...support.arrays import Complexes, Floats
from .beamforming import compute_beam_powers
from .grid import Grid
from .spectra import subsample_indices
from .steering import Steering

__all__ = [
    "Peak",
    "find_local_maxima",
    "is_significant",
    "merge_spikes",
    "select_above_clutter",
    "select_above_floor",
]

BEAM_FREQUENCIES = 8
MIN_BEAM_OVERLAP = 0.7  # the fraction of one cell's power in a beam steered at another
NEIGHBOUR_CELLS = 1.7
MIN_RELATIVE_VALUE = 1e-4  # of the map's peak
MAX_PEAKS = 200
THRESHOLD_SIGMAS = 6
CLUTTER_RANK, CLUTTER_MARGIN = 20, 4


@dataclass(frozen=True)
class Peak:
    """A peak of a map: the index of its highest cell, and its position in metres."""

    cell: int
    x: float
    y: float
    strength: float  # in the map's unit


def find_local_maxima(values: Floats, grid: Grid) -> list[Peak]:
    """Return the local maxima of the smooth map `values` on `grid`, highest first."""
    plane = values.reshape(grid.shape)
    plateaus, _ = ndimage.label(plane == ndimage.maximum_filter(plane, 3), np.ones((3, 3)))
    labels, first_cells = np.unique(plateaus, return_index=True)
    cells = first_cells[labels > 0]  # one cell per plateau
    maxima = zip(cells.tolist(), grid.points[cells].tolist(), values[cells].tolist(), strict=True)
    peaks = [Peak(cell, x, y, value) for cell, (x, y, _), value in maxima]
    return sorted((peak for peak in peaks if peak.strength > 0), key=lambda peak: -peak.strength)


def merge_spikes(values: Floats, grid: Grid, steering: Steering, frequencies: Floats) -> list[Peak]:
    """Merge the spikes of the sparse map `values` on `grid` into sources, strongest first.

    A source between cells splits into several spikes. The highest spike is therefore grouped with
    its neighbours, and with the cells that the array cannot resolve from it at `frequencies`. Each
    group becomes one source: the sum of its values, at their centroid.
    """
    cells = np.flatnonzero(values > MIN_RELATIVE_VALUE * values.max())
    beam_frequencies = frequencies[subsample_indices(len(frequencies), BEAM_FREQUENCIES)]
    vectors = np.array(
        [steering.compute_vectors(frequency_hz)[cells] for frequency_hz in beam_frequencies]
    )
    indices = np.column_stack(np.unravel_index(cells, grid.shape))
    points, remaining = grid.points[cells, :2], values[cells]
    peaks: list[Peak] = []
    while remaining.any() and len(peaks) < MAX_PEAKS:
        highest = remaining.argmax()
        overlaps = np.mean(np.abs(np.vecdot(vectors[:, [highest]], vectors)) ** 2, axis=0)
        members, centre = overlaps > MIN_BEAM_OVERLAP, indices[highest]
        for _ in range(2):  # the highest spike may be at the edge of its group
            members |= np.linalg.norm(indices - centre, axis=1) < NEIGHBOUR_CELLS
            group_values = remaining * members
            centre = np.average(indices, axis=0, weights=group_values)
        x, y = np.average(points, axis=0, weights=group_values).tolist()
        peaks.append(Peak(int(cells[highest]), x, y, float(group_values.sum())))
        remaining = remaining - group_values
    return sorted(peaks, key=lambda peak: -peak.strength)


def select_above_clutter(peaks: list[Peak]) -> list[Peak]:
    """Return the strongest of a sparse map's `peaks`, and all that far exceed the clutter level.

    Reverberation causes many small peaks. The clutter level is the value of the peak of rank
    `CLUTTER_RANK`.
    """
    clutter = peaks[CLUTTER_RANK].strength if len(peaks) > CLUTTER_RANK else 0
    return peaks[:1] + [peak for peak in peaks[1:] if peak.strength > CLUTTER_MARGIN * clutter]


def select_above_floor(peaks: list[Peak], values: Floats) -> list[Peak]:
    """Return the `peaks` that reach 20% of the range from the median to the maximum of `values`."""
    threshold = (4 * np.median(values) + values.max()) / 5
    return [peak for peak in peaks if peak.strength >= threshold]


def is_significant(
    peaks: list[Peak],
    steering: Steering,
    frequencies: Floats,
    cross_spectra: Complexes,
    frame_count: int,
) -> bool:
    """Return whether the beam at any of `peaks` has more gain than uncorrelated channels give.

    `cross_spectra` is a sum over `frame_count` frames, with one matrix for each of `frequencies`.
    """
    cells = [peak.cell for peak in peaks]
    gains = np.zeros(len(cells))
    for frequency_hz, matrix in zip(frequencies, cross_spectra, strict=True):
        vectors = steering.compute_vectors(frequency_hz)[cells]
        incoherent_power = np.abs(vectors) ** 2 @ matrix.diagonal().real
        gains += compute_beam_powers(vectors, matrix) / np.maximum(
            incoherent_power, np.finfo(np.float32).tiny
        )
    # Frames overlap and adjacent bins correlate, which about halves the degrees of freedom.
    margin = THRESHOLD_SIGMAS / np.sqrt(frame_count * len(frequencies) / 2)
    return bool((gains / len(frequencies) > 1 + margin).any())
