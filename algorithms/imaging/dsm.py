"""The discrete spatial measure: each cell's scale, fitted to a sketch's Levy exponents.

Both classes compute Ψ (equation 6) in their constructors, and then solve any number of sketches
that have the same steering, frequencies and α.
"""

from math import inf, isfinite

import numpy as np

from ...support.arrays import Complexes, Floats
from ...support.errors import InputError
from ...support.progress import track_progress
from .stable import validate_alpha
from .steering import Steering

__all__ = ["PooledDsm", "StackedDsm"]

TILE_SIZE = 256
# values of Ψ per tile: a tile is used three times, and should stay in the cache
CACHED_VALUES = 1 << 18
MIN_RELATIVE_SCALE = 1e-12  # a zero scale cannot grow again, and subnormal numbers are slow
MAX_POOLED_FREQUENCIES = 40  # enough to approximate the mean of Ψ over a band
STEP, MOMENTUM = 3.0, 0.95  # stable while STEP < 2 (1 + MOMENTUM)


class StackedDsm:
    """Algorithm 1 as published: the Ψ matrices of all bins, stacked vertically.

    Args:
        steering: The steering vectors of the grid.
        frequencies: The frequency of each bin, in Hz.
        alpha: The characteristic exponent α of the sketches to solve.
    """

    def __init__(self, steering: Steering, frequencies: Floats, alpha: float = 1.0) -> None:
        cell_count = steering.shape[0]
        self.psi = np.zeros((len(frequencies), cell_count, cell_count), np.float32)
        for psi, frequency_hz in zip(self.psi, track_progress(frequencies, "Psi"), strict=True):
            _add_upper_triangle(psi, steering.compute_vectors(frequency_hz), validate_alpha(alpha))
            _mirror_upper_triangle(psi)

    def solve(
        self, exponents: Floats, *, beta: float = 0.0, sparsity: float = 1.0, iterations: int = 200
    ) -> Floats:
        """Return the cell scales that fit `exponents` with the minimum penalised β-divergence.

        Args:
            exponents: The result of `Sketch.exponents`, of shape (bins, cells).
            beta: The β of the divergence; 0 is Itakura-Saito.
            sparsity: The weight λ of the penalty on the sum of the scales.
            iterations: The number of multiplicative updates.

        Raises:
            InputError: `beta` or `sparsity` is out of range, or the updates diverge.
        """
        if not (isfinite(beta) and 0 <= sparsity < inf):
            raise InputError(
                f"beta must be finite and sparsity 0 or more; got beta {beta}, sparsity {sparsity}"
            )
        # In units of the mean exponent, the powers below stay within float32 for any usual β.
        mean_exponent = float(exponents.mean())
        observed = (exponents / mean_exponent).astype(np.float32).ravel()
        stacked = self.psi.reshape(len(observed), -1)
        tile_rows = max(CACHED_VALUES // stacked.shape[1], 1)
        scales = np.full(self.psi.shape[2], 1 / self.psi[0].sum(axis=1).mean(), np.float32)
        with np.errstate(all="ignore"):
            penalty = sparsity * np.float64(mean_exponent) ** (1 - beta)
            for _ in track_progress(range(iterations), "fitting"):
                numerator, denominator = np.zeros((2, len(scales)))
                for offset in range(0, len(stacked), tile_rows):
                    rows = slice(offset, offset + tile_rows)
                    psi, observed_tile = stacked[rows], observed[rows]
                    fitted = psi @ scales
                    weights = fitted ** np.float32(beta - 1)
                    numerator += (weights * observed_tile / fitted) @ psi
                    denominator += weights @ psi
                scales *= numerator / (denominator + penalty)
                scales = np.maximum(scales, MIN_RELATIVE_SCALE * scales.max())
                if not 0 < scales.max() < inf:
                    raise InputError(f"the fit diverges with beta {beta:g}, sparsity {sparsity:g}")
        return scales.astype(np.float64) * mean_exponent


class PooledDsm:
    """Equation 7 averaged over the bins: one square system for any number of bins.

    Every octave has the same weight in the average. This favours the lower bins, whose wider beams
    lose less power from a source between two cells.

    Ψ is extended with background columns: one constant, and two per microphone. They absorb
    reverberation and microphone noise, which would otherwise appear as false sources.

    The arguments are those of `StackedDsm`.
    """

    def __init__(self, steering: Steering, frequencies: Floats, alpha: float = 1.0) -> None:
        self.cell_count, microphone_count = steering.shape
        # One row per unknown: the symmetric Ψ first, then the background.
        self._basis = np.zeros(
            (self.cell_count + 1 + 2 * microphone_count, self.cell_count), np.float32
        )
        psi, background = self._basis[: self.cell_count], self._basis[self.cell_count :]
        self.weights = 1 / frequencies / (1 / frequencies).sum()
        bin_groups = np.array_split(
            range(len(frequencies)), min(len(frequencies), MAX_POOLED_FREQUENCIES)
        )
        for bin_group in track_progress(bin_groups, "Psi"):
            vectors = steering.compute_vectors(float(np.median(frequencies[bin_group])))
            weight = self.weights[bin_group].sum()
            _add_upper_triangle(psi, vectors, validate_alpha(alpha), weight)
            gains = np.abs(vectors).T
            background[1:] += weight * np.concatenate([gains**alpha, gains**2])
        _mirror_upper_triangle(psi)
        background[0] = 1
        background += MIN_RELATIVE_SCALE  # a measured response may be zero
        background *= psi.mean() / background.mean(axis=1, keepdims=True)

    @property
    def psi(self) -> Floats:
        return self._basis[: self.cell_count]

    def solve(self, exponents: Floats, *, iterations: int = 200) -> Floats:
        """Return the cell scales that fit `exponents` with the minimum Itakura-Saito divergence.

        `exponents` is the result of `Sketch.exponents`. Each of the `iterations` applies Algorithm
        1's update to the logarithm of the scales, with a larger step size and momentum for faster
        convergence.
        """
        pooled = self.weights @ exponents
        mean_exponent = pooled.mean()
        observed = np.maximum(pooled / mean_exponent, MIN_RELATIVE_SCALE).astype(np.float32)
        scales = np.ones(len(self._basis), np.float32)
        # The background starts with half of the total scale.
        scales[self.cell_count :] = self.cell_count / (len(scales) - self.cell_count)
        velocity = np.zeros_like(scales)
        for _ in track_progress(range(iterations), "fitting"):
            fitted = scales @ self._basis
            # The optimal global scale has a closed form, and would otherwise overshoot first.
            global_scale = (observed / fitted).mean()
            weights = 1 / (global_scale * fitted)
            ratios = (self._basis @ (observed * weights**2)) / (self._basis @ weights)
            velocity = np.clip(MOMENTUM * velocity + STEP * np.log(ratios), -1, 1)
            scales *= global_scale * np.exp(velocity)
            scales = np.maximum(scales, MIN_RELATIVE_SCALE * scales.max())
        return np.asarray(scales[: self.cell_count] * mean_exponent, np.float64)


def _add_upper_triangle(psi: Floats, vectors: Complexes, alpha: float, weight: float = 1.0) -> None:
    """Add `weight` × |<a, a'>|^`alpha` to `psi` for every pair of rows a, a' of `vectors`.

    Only the upper-triangular tiles of `psi` are updated.
    """
    conjugates = vectors.conj()
    for offset in range(0, len(vectors), TILE_SIZE):
        overlaps = np.abs(conjugates[offset : offset + TILE_SIZE] @ vectors[offset:].T)
        overlaps **= alpha
        overlaps *= np.float32(weight)
        psi[offset : offset + TILE_SIZE, offset:] += overlaps


def _mirror_upper_triangle(psi: Floats) -> None:
    for offset in range(TILE_SIZE, len(psi), TILE_SIZE):
        psi[offset:, offset - TILE_SIZE : offset] = psi[offset - TILE_SIZE : offset, offset:].T
