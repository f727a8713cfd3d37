"""The `[model]` section for comparing samples within close microphone pairs (thesis 7.2)."""

from ...design.acoustics import Point
from ...design.section import NonEmptyTuple
from ..tdoa import config

WALL_PAIRS = ((0.0, 3.1), (0.0, 3.3), (3.1, 0.0), (3.3, 0.0))


class TdoaPairsConfig(config.TdoaConfig):
    """A `tdoa` model without multipliers, as close microphones receive equal amplitudes."""

    microphones: NonEmptyTuple[Point] = WALL_PAIRS
    attenuation: bool = False

    def get_default_pairs(self) -> tuple[tuple[int, int], ...]:
        """Return the pairs of consecutive microphones, starting with (0, 1) and (2, 3)."""
        return tuple((first, first + 1) for first in range(0, len(self.microphones), 2))
