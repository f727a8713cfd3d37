"""The sketching paper's accuracy measure for an acoustic map."""

import numpy as np
from scipy import ndimage

from ...support.arrays import Floats

__all__ = ["correlate_with_truth"]

SMOOTHING_M = 0.1


def correlate_with_truth(
    x: Floats, y: Floats, values: Floats, positions: Floats
) -> tuple[float, float]:
    """Return the correlations of the map `values` with a ground-truth map of `positions`.

    The ground truth has a Gaussian of 10 cm at each source's nearest cell.

    Args:
        x: The grid's x coordinates, in metres.
        y: The grid's y coordinates, in metres.
        values: The map, of shape (len(x), len(y)).
        positions: The true source positions, of shape (sources, 3).

    Returns:
        The correlation of the unmodified map, for which exact spikes score only 0.56 on a 10 cm
        grid, and the correlation of the map after the same smoothing as the ground truth.
    """
    truth = np.zeros_like(values)
    for source_x, source_y, _ in positions:
        truth[np.abs(x - source_x).argmin(), np.abs(y - source_y).argmin()] += 1
    sigmas = [SMOOTHING_M / (axis[1] - axis[0]) for axis in (x, y)]
    truth, smoothed = (ndimage.gaussian_filter(plane, sigmas) for plane in (truth, values))
    matrix = np.corrcoef([plane.ravel() for plane in (truth, values, smoothed)])
    return float(matrix[0, 1]), float(matrix[0, 2])
