"""The candidate positions of a time-domain localiser, and each pair's lag for them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...design.time_domain import TimeDomainSection
from ...support.arrays import Bools, Floats, Ints
from ...support.errors import InputError
from ..geometry import (
    compute_azimuth_ring,
    compute_azimuths_deg,
    compute_cell_centres,
    compute_centre,
    compute_distances,
    to_xyz,
)

__all__ = ["SearchGrid"]

MAX_LAG = 1 << 14


@dataclass(frozen=True, eq=False)
class SearchGrid:
    """A grid with one line per cell or azimuth."""

    config: TimeDomainSection

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def microphones(self) -> Floats:
        return to_xyz(self.config.microphones)

    @cached_property
    def centre(self) -> Floats:
        """The mean position of the microphones, at the height of the search."""
        return compute_centre(self.microphones, self.config.height)

    @cached_property
    def points(self) -> Floats:
        """The source position of each line, as rows of (x, y, z)."""
        config = self.config
        if config.azimuths:
            return compute_azimuth_ring(self.centre, config.azimuths)
        return compute_cell_centres(config.area, config.cells, self.centre[2])

    @cached_property
    def pairs(self) -> Ints:
        return np.array(self.config.resolved_pairs)

    @cached_property
    def ranges(self) -> Floats:
        """The distances to each pair's two microphones, of shape (2, columns, lines)."""
        return compute_distances(self.points, self.microphones).T[self.pairs.T]

    @cached_property
    def lags(self) -> Ints:
        """The delay in samples of each pair's second microphone, of shape (columns, lines)."""
        config = self.config
        lags = (self.ranges[1] - self.ranges[0]) * (config.sample_rate_hz / config.speed_of_sound)
        if not (max_lag := np.abs(lags).max()) <= MAX_LAG:
            raise InputError(
                f"the delay between these microphones is up to {max_lag:,.0f} samples, and the "
                f"limit is {MAX_LAG:,}; check their units, speed_of_sound and sample_rate_hz"
            )
        return np.asarray(np.rint(lags), np.int64)

    @property
    def step_m(self) -> float:
        """The largest change of a pair's path difference between adjacent lines."""
        config = self.config
        if config.azimuths:
            aperture = compute_distances(self.microphones, self.microphones).max()
            return float(aperture * 2 * np.pi / config.azimuths)
        return float(2 * (np.subtract(config.area[2:], config.area[:2]) / config.cells).max())

    def compute_grid_distances(self, line: int) -> Ints:
        """Return the Chebyshev distance of every line from `line`, in grid steps."""
        if azimuths := self.config.azimuths:
            offsets = (np.arange(azimuths) - line) % azimuths
            return np.asarray(np.minimum(offsets, azimuths - offsets))
        cells = np.indices(self.config.cells).reshape(2, -1)
        return np.asarray(np.abs(cells - cells[:, [line]]).max(axis=0))

    def get_neighbour_mask(self, line: int) -> Bools:
        """Return a mask of the lines that are too close to `line` to be another source."""
        if azimuths := self.config.azimuths:
            return self.compute_grid_distances(line) * (360 / azimuths) < self.config.apart_deg
        return compute_distances(self.points, self.points[[line]])[:, 0] < self.config.apart_m

    def find_peaks(
        self, weights: Floats | Ints, max_count: int, threshold: float = 0.0
    ) -> list[int]:
        """Return up to `max_count` separate peaks of `weights` above `threshold`, best first."""
        remaining, peaks = np.array(weights, float), list[int]()
        while len(peaks) < max_count and remaining.max() > threshold:
            peaks.append(int(remaining.argmax()))
            remaining[self.get_neighbour_mask(peaks[-1])] = 0
        return peaks

    def to_coordinates(self, points: Floats) -> Floats:
        """Convert the (x, y, z) `points` to rows of (x, y), or of (azimuth_deg,)."""
        if not self.config.azimuths:
            return points[:, :2].round(9)
        return np.asarray(compute_azimuths_deg(points - self.centre).round(6)[:, np.newaxis] % 360)
