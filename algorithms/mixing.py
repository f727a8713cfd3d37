"""The free-field mixture (thesis 9.1): a delay and a gain from each source to each microphone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..support.arrays import Complexes, Floats, Ints
from .geometry import compute_distances

__all__ = ["Paths", "gibbs_sweeps", "si_sdr"]

MIN_DISTANCE_M = 0.05  # the gain is clamped below this distance
MIN_RELATIVE_GAIN = 1 / 64  # relative to a source's strongest path; bounds the machine's weights


@dataclass(frozen=True, eq=False)
class Paths:
    """The delay and gain of each propagation path, both of shape (sources, microphones)."""

    delays_s: Floats
    gains: Floats

    @classmethod
    def from_free_field(cls, sources: Floats, microphones: Floats, speed_of_sound: float) -> Self:
        """Return the direct paths from the positions `sources` to `microphones`, in metres."""
        distances = compute_distances(sources, microphones)
        return cls(distances / speed_of_sound, 1 / np.maximum(distances, MIN_DISTANCE_M))

    @property
    def relative_gains(self) -> Floats:
        """The gains, scaled so that each source's largest is 1."""
        return np.asarray(
            np.maximum(self.gains / self.gains.max(axis=1, keepdims=True), MIN_RELATIVE_GAIN)
        )

    def compute_steering(self, frequencies_hz: Floats) -> Complexes:
        """Return the transfer function of each path at `frequencies_hz`.

        The result has the shape (sources, microphones, frequencies).
        """
        phases = -2 * np.pi * self.delays_s[..., np.newaxis] * frequencies_hz
        return np.asarray(self.gains[..., np.newaxis] * np.exp(1j * phases))


def gibbs_sweeps(
    sound: Floats, delays: Ints, gains: Floats, sigma: float, generator: np.random.Generator
) -> Iterator[Floats]:
    """Separate `sound` with the floating-point Gibbs sampler of thesis 9.2, from zero signals.

    Given the other sources, the samples of one source are independent Gaussians (equation 9.11), so
    they are drawn together.

    Args:
        sound: The recording, of shape (microphones, samples), treated as periodic.
        delays: The path delays in samples, of shape (sources, microphones).
        gains: The path gains, of the same shape.
        sigma: The standard deviation of the noise, in the unit of `sound`.
        generator: The source of random numbers.

    Yields:
        The source signals after each sweep, of shape (sources, samples), indefinitely.
    """
    sources, residual = np.zeros((len(delays), sound.shape[1])), sound.astype(np.float64)
    while True:
        for signal, lags, weights in zip(sources, delays, gains, strict=True):
            aligned = np.array(
                [np.roll(row, -lag) for row, lag in zip(residual, lags, strict=True)]
            )
            precision = weights @ weights
            step = generator.normal(weights @ aligned / precision, sigma / np.sqrt(precision))
            signal += step
            residual -= weights[:, np.newaxis] * np.array([np.roll(step, lag) for lag in lags])
        yield sources.copy()


def si_sdr(estimates: Floats, truths: Floats) -> Floats:
    """Return the scale-invariant signal-to-distortion ratio of `estimates` against `truths`.

    The ratio is in dB, and is computed along the last axis.
    """
    scale = (estimates * truths).sum(axis=-1) / (truths**2).sum(axis=-1)
    targets = scale[..., np.newaxis] * truths
    ratios = (targets**2).sum(axis=-1) / ((estimates - targets) ** 2).sum(axis=-1)
    return np.asarray(10 * np.log10(ratios))
