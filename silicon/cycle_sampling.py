"""Stratified importance sampling of the cycles of a simulation."""

import numpy as np

from ..support.arrays import Floats, Ints

__all__ = ["CycleSampler", "compute_standard_error"]

MIN_MODULE_SHARE = 0.01  # a module with a smaller share of all toggles gets a smaller sample


class CycleSampler:
    """Selects cycles, with weights that make a weighted sum over them an unbiased total.

    A cycle's probability is its largest share of any module's toggles, times `sample_size`, so a
    module that is rarely active is sampled as accurately as one that always is. It is at least
    `sample_size / cycle_count`. One cycle is drawn per unit of cumulative probability, at a seeded
    random offset, so the sample covers the whole run and cannot alias with a periodic workload.

    Args:
        module_toggles: The toggle count of each module over all cycles.
        cycle_count: The number of cycles.
        sample_size: The number of cycles to select for each module.
    """

    def __init__(self, module_toggles: Floats | Ints, cycle_count: int, sample_size: int) -> None:
        min_toggles = max(MIN_MODULE_SHARE * module_toggles.sum(), 1)
        self._toggle_probabilities = sample_size / np.maximum(module_toggles, min_toggles)
        self._min_probability = sample_size / cycle_count
        self._remaining_cycles = cycle_count
        self._random = np.random.default_rng(0)
        self._points = np.zeros(0)  # drawn but not reached, relative to the next cycle
        self._next_stratum = 0.0  # likewise: the start of the first stratum without a point

    def compute_weights(self, toggles: Ints) -> Floats:
        """Return the weights of the next cycles, with shape (windows, cycles); 0 if not selected.

        `toggles` has shape (windows, modules, cycles).
        """
        by_window = (toggles * self._toggle_probabilities[:, np.newaxis]).max(axis=1)
        probabilities = np.maximum(by_window.ravel(), self._min_probability)
        probabilities[self._remaining_cycles :] = 0
        self._remaining_cycles -= len(probabilities)

        is_certain = probabilities >= 1
        ends = np.cumsum(np.where(is_certain, 0, probabilities))
        strata = np.arange(self._next_stratum, ends[-1])
        points = np.append(self._points, strata + self._random.random(len(strata)))
        self._points = points[points >= ends[-1]] - ends[-1]
        self._next_stratum += len(strata) - ends[-1]

        selected = np.searchsorted(ends, points[points < ends[-1]], side="right")
        weights = np.bincount(selected, 1 / probabilities[selected], len(ends)) + is_certain
        return np.asarray(weights, float).reshape(by_window.shape)


def compute_standard_error(values: Floats, weights: Floats) -> float:
    """Return the standard error of `values @ weights`, for the sample of a `CycleSampler`.

    With one draw per stratum, the variance is estimated from the differences between neighbours.
    """
    terms, weights = (values * weights)[weights > 1], weights[weights > 1]
    return float(np.sqrt(np.diff(terms) ** 2 @ (1 - 1 / weights[1:]) / 2))
