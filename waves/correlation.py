"""Correlation between bit streams.

An AND gate multiplies probabilities only if its streams are independent. Sources that share a seed
give a peak of correlation at lag 0, and taps of one shift register give it at another lag. Streams
whose probabilities merely rise and fall together are correlated at every lag alike, with no peak.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..support.arrays import Bools, Floats

__all__ = ["Pair", "correlate_streams"]

MAX_LAG = 32
SIGNIFICANCE_THRESHOLD = 5.0  # standard errors; a two-sided Gaussian tail of 6e-7
MAD_TO_SIGMA = 1.4826


class Pair(NamedTuple):
    """The correlation of streams `a` and `b`. The statistics are None if either is constant."""

    a: str
    b: str
    correlation: float | None = None  # Pearson's, at lag 0
    scc: float | None = None  # ±1 for the maximum or minimum overlap that the probabilities allow
    peak: float | None = None  # the largest deviation of a correlation from the median of all lags
    lag: int = 0  # samples by which `b` lags `a` at the peak
    suspect: bool = False  # whether the peak is statistically significant


def correlate_streams(names: Sequence[str], bits: Bools) -> Iterator[Pair]:
    """Yield the correlation of each pair of columns of `bits`, which `names` labels."""
    max_lag, probabilities = min(MAX_LAG, len(bits) // 4), bits.mean(axis=0)
    lags = sorted(range(-max_lag, max_lag + 1), key=abs)
    centred = bits.astype(np.float32) - probabilities.astype(np.float32)
    covariances, squared_products = (
        _compute_lagged_means(centred, lags),
        _compute_lagged_means(centred**2, lags),
    )
    for a, b in combinations(range(len(names)), 2):
        p, q = float(probabilities[a]), float(probabilities[b])
        if not (std_product := (p * (1 - p) * q * (1 - q)) ** 0.5):
            yield Pair(names[a], names[b])
            continue
        correlations = np.clip(covariances[:, a, b] / std_product, -1, 1)
        covariance = float(correlations[0]) * std_product
        max_covariance = min(p, q) - p * q if covariance > 0 else p * q - max(p + q - 1, 0)
        peaks = correlations - np.median(correlations)
        peak_index = int(np.abs(peaks).argmax())
        # The standard error is larger for rare values and for values held over many samples.
        standard_error = max(
            (max(squared_products[peak_index, a, b] / std_product**2, 1) / len(bits)) ** 0.5,
            MAD_TO_SIGMA * np.median(np.abs(peaks)),
        )
        yield Pair(
            a=names[a],
            b=names[b],
            correlation=float(correlations[0]),
            scc=min(max(covariance / max_covariance, -1.0), 1.0),
            peak=float(peaks[peak_index]),
            lag=lags[peak_index],
            suspect=bool(abs(peaks[peak_index]) > SIGNIFICANCE_THRESHOLD * standard_error),
        )


def _compute_lagged_means(columns: Floats, lags: Sequence[int]) -> Floats:
    """Return the means of `columns[t, a] * columns[t + lags[i], b]`, indexed by [i, a, b]."""
    row_count = len(columns)
    by_lag = [
        columns[: row_count - lag].T @ columns[lag:] / (row_count - lag)
        for lag in range(max(lags) + 1)
    ]
    return np.array([by_lag[lag] if lag >= 0 else by_lag[-lag].T for lag in lags], float)
