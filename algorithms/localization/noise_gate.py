"""A noise gate, for a recording that is mostly the microphones' own noise."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from ...support.arrays import Floats

__all__ = ["NoiseGate"]

SHORT_WINDOW, LONG_WINDOW = 32, 512  # samples
NOISE_QUANTILE, MIN_BURST_RATIO = 0.2, 6.0  # a burst's power over that quantile of the power
CLICK_POWER_FRACTION = 0.8  # a signal with this much common-mode power is an electrical click


@dataclass(frozen=True, eq=False)
class NoiseGate:
    """A noise gate that passes only bursts, in arrays of shape (samples, microphones)."""

    thresholds: Floats  # the power threshold of each microphone

    @classmethod
    def from_blocks(cls, blocks: Iterable[Floats]) -> Self:
        """Return a gate with thresholds estimated from the noise floor of `blocks`."""
        powers = np.concatenate(
            [_compute_power(block, LONG_WINDOW)[::LONG_WINDOW] for block in blocks]
        )
        return cls(MIN_BURST_RATIO * np.quantile(powers, NOISE_QUANTILE, axis=0))

    def gate_samples(self, samples: Floats) -> Floats:
        """Return `samples` with everything but bursts zeroed, and each burst scaled to about ±1."""
        power = _compute_power(samples, SHORT_WINDOW)
        common_power = _compute_power(samples.mean(axis=1, keepdims=True), SHORT_WINDOW)
        is_click = common_power >= CLICK_POWER_FRACTION * power.mean(axis=1, keepdims=True)
        bursts = samples * ((power > self.thresholds) & ~is_click)
        peaks = ndimage.maximum_filter1d(np.abs(bursts).max(axis=1), 4 * LONG_WINDOW)
        peaks = ndimage.uniform_filter1d(peaks, 2 * LONG_WINDOW)[:, np.newaxis]
        return np.asarray(np.divide(bursts, peaks, out=np.zeros_like(bursts), where=peaks > 0))


def _compute_power(samples: Floats, window: int) -> Floats:
    """Return the causal moving mean of the squared first difference of `samples`.

    `window` is the length of the mean, in samples.

    Differencing removes low-frequency noise. The filter is causal because noise passed before a
    burst would be detected as onsets.
    """
    differences = np.diff(samples, axis=0, prepend=samples[:1])
    return np.asarray(
        ndimage.uniform_filter1d(differences**2, window, axis=0, origin=window // 2 - 1)
    )
