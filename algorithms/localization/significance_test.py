"""A significance test of whether a recording's phases come from a source or from noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ...support.arrays import Complexes, Floats, Ints

__all__ = ["SignificanceTest"]

THRESHOLD_SIGMAS = 7.0
MAX_BROADSIDE_SINE_POWER = 0.25  # below this mean squared sine, a source's sines are uninformative
MIN_OPPOSED_FRACTION = 0.2  # of the phases, which stationary sources on opposite sides must explain
LEAKAGE_BINS = 2  # a bin receives leakage from the more coherent bins this far below it
BAND_BINS = 4
# Reverberant speech is barely more coherent than diffuse noise, so bursts get a lower threshold.
STATIONARY_DEVIANCE, BURSTY_DEVIANCE = 40.0, 5.0
MIN_BURST_DISPERSION = 4.0  # variance over mean of valid bins per frame; stationary noise: under 2
SEGMENT_FRAMES, MAX_SEGMENTS = 32, 16


class Resultant(NamedTuple):
    """The sum of each column's phases as unit phasors, which is near zero for noise."""

    sums: Complexes
    counts: Floats  # the number of frames in which the column was not bypassed
    frame_count: int

    def matches_pattern(self, pattern: Complexes, min_fraction: float = 0.0) -> bool:
        """Return whether the projection on `pattern` is significant and exceeds `min_fraction`."""
        projection, weight = (self.sums @ pattern.conj()).real, self.counts @ np.abs(pattern) ** 2
        return bool(projection > max(THRESHOLD_SIGMAS * np.sqrt(weight / 2), min_fraction * weight))

    @property
    def asymmetry(self) -> float:
        """The power of the sums' imaginary parts, less its expected value for noise."""
        return float(np.sum(self.sums.imag**2 - self.counts / 2))

    def compute_deviance(self, coherence: Floats) -> float:
        """Return the deviance by which the phases are closer to 0 than noise of `coherence` is.

        `coherence` has the shape (bins, pairs). Given its magnitude, such noise has a von Mises
        phase. The host selects each bin's strongest frames, so a smaller selection has a higher
        power. The scatter of a band is approximately chi-squared.
        """
        counts = self.counts.reshape(coherence.shape)
        relative_power = 1 - np.log(counts.clip(min=1) / self.frame_count)
        concentration = 2 * relative_power * coherence / (1 - coherence**2)
        expected = 1 - special.i1e(concentration) / special.i0e(concentration)
        scatter = (counts - self.sums.real.reshape(counts.shape)) / expected
        bands = np.arange(0, len(counts), BAND_BINS)
        scatter, band_counts = (
            np.add.reduceat(values.sum(axis=1), bands) for values in (scatter, counts)
        )
        ratios = (scatter / band_counts.clip(min=1)).clip(1e-3, 1)
        # Pairs share microphones, so they count as fewer independent measurements.
        pair_count = coherence.shape[1]
        return float(band_counts @ (ratios - 1 - np.log(ratios)) / np.sqrt(pair_count))


class SignificanceTest:
    """Phase resultants of the whole recording, and of its most asymmetric segments.

    Args:
        bins: The DFT bin numbers.
        pair_wavelengths: Each pair's baseline, in wavelengths of bin 1.
    """

    def __init__(self, bins: Ints, pair_wavelengths: Floats) -> None:
        self.diffuse = _compute_diffuse_coherences(np.outer(bins, pair_wavelengths))
        leaked = _compute_diffuse_coherences(
            np.outer((bins - LEAKAGE_BINS).clip(min=0), pair_wavelengths)
        )
        self.max_coherence = np.maximum(self.diffuse, leaked).max(axis=-1).clip(0, 1 - 1e-6)
        column_count = len(bins) * len(pair_wavelengths)
        self.overall = Resultant(np.zeros(column_count, complex), np.zeros(column_count), 0)
        self.segments: list[Resultant] = []
        self.max_segment_deviance = 0.0
        self.squared_counts = 0.0  # the sum over frames of the squared number of valid columns

    def add_phases(self, phases: Floats) -> None:
        """Accumulate `phases`, of shape (frames, columns), with NaN for a bypassed bin."""
        is_valid, phasors = ~np.isnan(phases), np.zeros(phases.shape, complex)
        phasors[is_valid] = np.exp(1j * phases[is_valid])
        starts = np.arange(0, len(phases), SEGMENT_FRAMES)
        sums = np.add.reduceat(phasors, starts)
        counts = np.add.reduceat(is_valid.astype(float), starts)
        overall = self.overall
        self.overall = Resultant(
            overall.sums + sums.sum(0),
            overall.counts + counts.sum(0),
            overall.frame_count + len(phases),
        )
        segments = [
            Resultant(*segment, SEGMENT_FRAMES) for segment in zip(sums, counts, strict=True)
        ]
        deviance = (segment.compute_deviance(self.max_coherence) for segment in segments)
        self.max_segment_deviance = max(self.max_segment_deviance, *deviance)
        self.squared_counts += float((is_valid.sum(axis=1) ** 2).sum())
        self.segments = sorted(self.segments + segments, key=lambda s: -s.asymmetry)[:MAX_SEGMENTS]

    def test_sources(self, source_means: Sequence[Floats]) -> list[bool]:
        """Return, for each source's mean phases in `source_means`, whether they are significant."""
        has_direction = any(map(self._has_direction, source_means))
        return [
            has_direction and self.overall.matches_pattern(np.exp(1j * means))
            for means in source_means
        ]

    def _has_direction(self, means: Floats) -> bool:
        """Return whether the phases show a directional source with the mean phases `means`.

        Hum and diffuse noise have phases concentrated symmetrically around 0, so the sines
        distinguish them from a source. A source broadside to every pair has zero sines, but is more
        coherent than such noise. Sources on opposite sides cancel in the sines: talkers are then
        detected in single segments, and stationary sources in the part of the cosines that noise
        cannot explain.
        """
        sines, cosines = np.sin(means), np.cos(means).reshape(*self.max_coherence.shape, 1)
        if any(part.matches_pattern(1j * sines) for part in (self.overall, *self.segments)):
            return True
        if np.mean(sines**2) < MAX_BROADSIDE_SINE_POWER:
            deviance = max(
                self.max_segment_deviance, self.overall.compute_deviance(self.max_coherence)
            )
            return deviance > (BURSTY_DEVIANCE if self._has_bursts() else STATIONARY_DEVIANCE)
        noise_basis = np.concatenate([self.diffuse, np.ones_like(cosines)], axis=-1)
        residual = cosines - noise_basis @ np.linalg.pinv(noise_basis, rtol=1e-3) @ cosines
        return self.overall.matches_pattern(residual.ravel().round(6) + 0j, MIN_OPPOSED_FRACTION)

    def _has_bursts(self) -> bool:
        total, pair_count = self.overall.counts.sum(), self.max_coherence.shape[1]
        squared_deviations = self.squared_counts - total**2 / self.overall.frame_count
        return bool(squared_deviations > MIN_BURST_DISPERSION * pair_count * total)


def _compute_diffuse_coherences(wavelengths: Floats) -> Floats:
    """Return the coherence of diffuse noise at the baselines `wavelengths`.

    A new last axis holds the values for a spherical and for a cylindrical noise field.
    """
    return np.stack([np.sinc(2 * wavelengths), special.j0(2 * np.pi * wavelengths)], axis=-1)
