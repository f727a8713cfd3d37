"""Base class of the reference likelihood units that have Gaussian columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ....support.arrays import Ints
from ...blueprints.sampler.gaussian_lut import CODE, DISTANCE_BITS, GAUSSIAN_LUT, GaussianLut
from ...trace import Trace

__all__ = ["GaussianUnit", "Read"]

type Read = Callable[[int, int], int]
"""A function of (address, cycle) that returns a word of the sample memory."""


class GaussianUnit(ABC):
    """A likelihood unit that maps each column's error to a code through `gaussian_lut`."""

    def __init__(self, gaussian_lut: GaussianLut, trace: Trace) -> None:
        self.gaussian_lut, self.slopes, self.trace = gaussian_lut, gaussian_lut.slopes, trace

    @abstractmethod
    def compute_errors(self, lines: Ints) -> Ints:
        """Return each column's mean minus its reading for `lines`, of shape (lines, columns)."""

    def compute_distances(self, lines: Ints, level: int) -> Ints:
        """Return the table addresses for `lines`, with the sigmas doubled `level` times."""
        half_range = 1 << (self.gaussian_lut.bit_width - 1)
        errors = (self.compute_errors(lines) + half_range) % (2 * half_range) - half_range
        distances = np.abs(errors) * self.slopes >> (self.gaussian_lut.shift + level)
        return np.asarray(distances).clip(max=len(GAUSSIAN_LUT) - 1)

    def compute_rows(self, lines: Ints, level: int) -> Ints:
        """Return the probability codes of `lines`, with the sigmas doubled `level` times."""
        return np.asarray(GAUSSIAN_LUT[self.compute_distances(lines, level)])

    def record_rows(self, lines: Ints, level: int, clock: int) -> None:
        """Trace the pipeline for `lines`, issued one per cycle from cycle `clock`.

        The sigmas are doubled `level` times.
        """
        distances = self.compute_distances(lines, level)
        self.trace.record("source.scalers.distance", clock + 1, distances, DISTANCE_BITS)
        self.trace.record(
            "source.gaussian_luts.data", clock + 2, GAUSSIAN_LUT[distances], CODE.bit_width
        )
