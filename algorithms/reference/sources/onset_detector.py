"""Reference model of the sign correlator's whitening filters and onset detectors."""

from typing import NamedTuple

import numpy as np

from ....support.arrays import Ints
from ...blueprints.sources.sign_correlator import (
    DECAY_BITS,
    WEIGHT_BITS,
    WEIGHT_FRACTION_BITS,
    SignCorrelatorSource,
)

__all__ = ["OnsetDetector", "Onsets"]

MAX_WEIGHT = (1 << (WEIGHT_BITS - 1)) - 1


class Onsets(NamedTuple):
    """The detector's outputs, each of shape (samples, microphones)."""

    residuals: Ints
    envelopes: Ints
    signs: Ints  # 0 where there is no onset


class OnsetDetector:
    """A sign-sign LMS whitener and an envelope threshold for each microphone."""

    def __init__(self, blueprint: SignCorrelatorSource) -> None:
        self.previous_sample, self.envelope = np.zeros((2, blueprint.microphone_count), np.int64)
        self.history, self.weights = np.zeros(
            (2, blueprint.tap_count, blueprint.microphone_count), np.int64
        )

    def process_batch(self, samples: Ints) -> Onsets:
        """Return the onsets in `samples` of shape (samples, microphones), and update the state."""
        onsets = Onsets(*np.zeros((3, *samples.shape), np.int64))
        for index, sample in enumerate(samples):
            difference, self.previous_sample = sample - self.previous_sample, sample
            residual = difference - (
                (self.weights * self.history).sum(axis=0) >> WEIGHT_FRACTION_BITS
            )
            updated_weights = self.weights + np.sign(residual * self.history)
            self.weights = np.minimum(np.maximum(updated_weights, -MAX_WEIGHT), MAX_WEIGHT)
            self.history = np.concatenate([difference[np.newaxis], self.history[:-1]])

            magnitude, level = np.abs(residual), self.envelope >> DECAY_BITS
            self.envelope = np.maximum(magnitude << DECAY_BITS, self.envelope - level)
            onsets.residuals[index], onsets.envelopes[index] = residual, self.envelope
            onsets.signs[index] = np.sign(residual) * (4 * magnitude > 3 * level)
        return onsets
