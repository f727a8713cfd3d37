"""Statistics for comparing designs: confidence intervals and the Pareto front."""

import numpy as np
from scipy.special import stdtrit

from ..support.arrays import Bools, Floats

__all__ = ["compute_mean_and_margin", "find_pareto_front"]

ROUNDING_TOLERANCE = 1e-12  # a smaller margin, relative to the mean, is rounding error


def compute_mean_and_margin(values: Floats) -> tuple[Floats, Floats]:
    """Return the mean of `values` over axis 1, and the half-width of Student's 95% interval.

    NaNs are ignored. The margin is NaN where fewer than two values remain.
    """
    counts = (~np.isnan(values)).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(values, axis=1) / counts
        variance = np.nansum((values - mean[:, np.newaxis]) ** 2, axis=1) / (counts - 1)
        margin = stdtrit(counts - 1, 0.975) * np.sqrt(variance / counts)
    return mean, np.where(margin < ROUNDING_TOLERANCE * np.abs(mean), 0.0, margin)


def find_pareto_front(first_costs: Floats, second_costs: Floats) -> Bools:
    """Return a mask of the points that are Pareto-optimal in `first_costs` and `second_costs`.

    Both costs are minimised.
    """
    front, best = np.zeros(len(first_costs), bool), (np.inf, np.inf)
    for index in np.lexsort((second_costs, first_costs)):
        costs = first_costs[index], second_costs[index]
        if costs[1] < best[1] or costs == best:
            front[index], best = True, costs
    return front
