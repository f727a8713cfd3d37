"""The likelihood unit and exact posterior of a `boat-gibbs` design (thesis 4.3.2)."""

import numpy as np

from ...algorithms.blueprints.sampler.range_bearing import RangeBearingUnit
from ...algorithms.exact import compute_posterior
from ...support.arrays import Floats
from ..boat.model import compute_lighthouse_positions, compute_ranges_and_bearings
from .config import BoatGibbsConfig

__all__ = ["build_range_bearing_unit", "compute_exact_posterior"]


def build_range_bearing_unit(model: BoatGibbsConfig) -> RangeBearingUnit:
    """Return the blueprint of the likelihood unit for the grid and sigmas of `model`."""
    positions = compute_lighthouse_positions(model.cells)
    sigmas = np.repeat([model.distance_sigma, model.bearing_sigma_deg], len(positions))
    return RangeBearingUnit(model.cells, positions, sigmas)


def compute_exact_posterior(model: BoatGibbsConfig, readings: Floats) -> Floats:
    """Return the posterior of `model` given `readings`, indexed [x][y].

    `readings` holds three distances in cells, then three bearings in degrees.
    """
    centres = np.indices(model.cells).reshape(2, -1).T + 0.5
    errors = readings - compute_ranges_and_bearings(centres, model.cells)
    errors[:, 3:] = (errors[:, 3:] + 180) % 360 - 180
    log_joint = -0.5 * errors**2 @ build_range_bearing_unit(model).sigmas ** -2.0
    return compute_posterior(log_joint).reshape(model.cells)
