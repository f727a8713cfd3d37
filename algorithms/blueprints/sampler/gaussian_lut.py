"""Blueprint of a sampler's Gaussian lookup, from a mean and a reading to a probability code."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ....support.arrays import Floats, Ints
from ...codes import ProbabilityCode

__all__ = [
    "CODE",
    "DISTANCE_BITS",
    "DISTANCE_FRACTION_BITS",
    "GAUSSIAN_LUT",
    "RADIUS_LUT",
    "GaussianLut",
]

CODE = ProbabilityCode(8)
DISTANCE_FRACTION_BITS = 6  # distances are in units of sigma / 64
DISTANCE_BITS = 8
MIN_SLOPE_BITS = 8  # significant bits of the smallest slope

GAUSSIAN_LUT = CODE.encode(
    -0.5 * ((np.arange(1 << DISTANCE_BITS) + 0.5) / (1 << DISTANCE_FRACTION_BITS)) ** 2
)
"""The probability code for each distance."""

RADIUS_LUT = (
    (np.arange(CODE.max_code + 1)[:, np.newaxis] < GAUSSIAN_LUT) | (CODE.max_code == GAUSSIAN_LUT)
).sum(axis=1)
"""For each random word, the number of distances whose comparator outputs 1."""


@dataclass(frozen=True, eq=False)
class GaussianLut:
    """A lookup of code = GAUSSIAN_LUT[|mean − reading| × slope / 2^(shift + level)].

    The latency is two cycles. Each widening level doubles the sigmas.

    Attributes:
        bit_width: The width at which the difference wraps around.
        slopes: Fixed-point factors from difference to distance, of shape (..., columns).
        shift: The number of fraction bits in `slopes`.
    """

    bit_width: int
    slopes: Ints
    shift: int

    @classmethod
    def from_sigmas(cls, sigmas: Floats, bit_width: int) -> Self:
        """Return the lookup for `sigmas`, which are in LSBs of a `bit_width`-bit reading."""
        slopes = (1 << DISTANCE_FRACTION_BITS) / sigmas
        shift = max(MIN_SLOPE_BITS - 1 - int(np.floor(np.log2(slopes.min()))), 0)
        return cls(bit_width, np.rint(slopes * 2.0**shift).astype(np.int64), shift)

    @property
    def column_count(self) -> int:
        return int(self.slopes.shape[-1])

    @property
    def slope_bits(self) -> int:
        return int(self.slopes.max()).bit_length()
