"""Estimation of inter-channel phases from calibration recordings (thesis 6.7.6)."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...support.arrays import Complexes, Floats
from ..geometry import FAR_FIELD_M

__all__ = ["estimate_mean_phases", "infer_cell_count", "to_source_positions"]

MIN_COHERENCE = 5.0  # a column's squared coherence times its frame count; noise gives about 1
MIN_AZIMUTH_COUNT = 8  # fewer distinct azimuths do not define a grid


def estimate_mean_phases(blocks: Iterable[Complexes]) -> Complexes:
    """Return each column's mean phase in `blocks` as a unit phasor, or 0 if it is incoherent.

    `blocks` are cross-spectra of shape (frames, bins, pairs). A column is one bin of one pair.
    """
    total, power = np.zeros(1, complex), np.zeros(1)
    for block in blocks:
        total, power = total + block.sum(axis=0), power + (np.abs(block) ** 2).sum(axis=0)
    is_coherent = np.abs(total) ** 2 > MIN_COHERENCE * power
    return np.asarray((is_coherent * np.exp(1j * np.angle(total))).ravel())


def infer_cell_count(coordinates: Floats, area: Sequence[float] | None) -> int | None:
    """Return the size of the grid that the distinct `coordinates` would fill.

    The size is the cell count along the longer side of `area`. Without an area it is the number of
    azimuths, or None below `MIN_AZIMUTH_COUNT`.
    """
    count = len(np.unique(coordinates, axis=0))
    if not area:
        return count if count >= MIN_AZIMUTH_COUNT else None
    sides = np.subtract(area[2:], area[:2])
    return max(round(np.sqrt(count * sides.max() / sides.min())), 2)


def to_source_positions(coordinates: Floats, centre: Floats, height: float) -> Floats:
    """Convert `coordinates` to (x, y, z) source positions.

    Rows of (x, y) become points at `height`. Rows of (azimuth_deg,) become far-field points around
    `centre`.
    """
    if coordinates.shape[1] == 2:
        return np.column_stack([coordinates, np.full(len(coordinates), height)])
    angles = np.radians(coordinates)
    directions = np.hstack([np.cos(angles), np.sin(angles), 0 * angles])
    return np.asarray(centre + FAR_FIELD_M * directions)
