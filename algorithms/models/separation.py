"""Source separation on the sampling machine (thesis 9.3)."""

import numpy as np

from ...design.mixture import MixtureSection
from ...support.arrays import Floats, Ints
from ..geometry import to_xyz
from ..mixing import Paths

__all__ = ["get_positions", "whole_paths"]


def get_positions(model: MixtureSection) -> tuple[Floats, Floats]:
    """Return the (x, y, z) positions of the sources and of the microphones of `model`.

    A source without a z coordinate is at the microphones' mean height.
    """
    microphones = to_xyz(model.microphones)
    return to_xyz(model.sources, float(microphones[:, 2].mean())), microphones


def whole_paths(model: MixtureSection) -> tuple[Ints, Floats]:
    """Return the integer delays, in samples, and the relative gains of the paths of `model`.

    Both have the shape (sources, microphones). Each source's largest gain is 1.
    """
    paths = Paths.from_free_field(*get_positions(model), model.speed_of_sound)
    if model.gains:
        paths = Paths(paths.delays_s, np.array(model.gains))
    delays = np.array(model.delays or np.rint(paths.delays_s * model.sample_rate_hz), np.int64)
    return delays, paths.relative_gains
