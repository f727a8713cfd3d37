"""A recording resampled to a machine's sample rate, read in blocks of any size."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import fft

from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from .recordings import BLOCK_VALUES, Recording

__all__ = ["ResampledRecording"]

EDGE_HZ = 200.0  # the width of the transition bands
MARGIN_S = 0.03  # the decay time of the impulse response of such transition bands
PASSBAND_FRACTION = 0.98  # of the lower Nyquist frequency
PEAK_QUANTILE, MAX_CREST_FACTOR = 0.995, 8.0  # speech peaks at two or three times that quantile


@dataclass(frozen=True, eq=False)
class ResampledRecording:
    """The channels `microphones` of `recording` at `rate` Hz, filtered to `band_hz` if set."""

    recording: Recording
    microphones: Ints
    rate: int
    band_hz: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.band_hz and self.band_hz[0] >= self.cutoff_hz - EDGE_HZ:
            raise InputError(
                f"--band must begin below {self.cutoff_hz - EDGE_HZ:g} Hz, for a recording at "
                f"{self.recording.rate:g} Hz and a machine at {self.rate} Hz"
            )

    def __len__(self) -> int:
        return int(len(self.recording) * self.ratio)

    @cached_property
    def ratio(self) -> Fraction:
        return (self.rate / Fraction(self.recording.rate)).limit_denominator(4096)

    @property
    def cutoff_hz(self) -> float:
        return PASSBAND_FRACTION * min(self.rate, self.recording.rate) / 2

    @property
    def block_length(self) -> int:
        """The number of samples per block, which bounds the memory used."""
        return max(
            int(BLOCK_VALUES / self.recording.reader.channel_count * min(float(self.ratio), 1)),
            4096,
        )

    @cached_property
    def peaks(self) -> Floats:
        """Each microphone's peak magnitude, excluding impulsive outliers; never zero."""
        levels = [
            np.quantile(np.abs(block), (PEAK_QUANTILE, 1), axis=0) for block in self.iter_blocks()
        ]
        typical, largest = np.max(levels, axis=0)
        largest = np.where(typical > 0, np.minimum(largest, MAX_CREST_FACTOR * typical), largest)
        return np.where(largest > 0, largest, 1.0)

    def iter_blocks(self) -> Iterator[Floats]:
        """Yield all samples, in blocks of `block_length`."""
        return (
            self.read(start, start + self.block_length)
            for start in range(0, len(self), self.block_length)
        )

    def read(self, start: int, stop: int) -> Floats:
        """Return the samples from `start` to `stop`, of shape (samples, microphones).

        Consecutive reads are continuous, because each is filtered with a margin.
        """
        stop = min(stop, len(self))
        if self.ratio == 1 and self.band_hz is None:
            return self.recording.read(start, stop)[:, self.microphones]
        up, down = self.ratio.as_integer_ratio()  # the two rates' samples in one common period
        margin = int(MARGIN_S * self.rate / up) + 1
        first = start // up - margin
        periods = fft.next_fast_len(stop // up + 1 + margin - first, real=True)
        original = self.recording.read(max(first * down, 0), (first + periods) * down)
        padded = np.pad(original.T[self.microphones], [(0, 0), (max(-first * down, 0), 0)])
        spectra = fft.rfft(padded, periods * down)[:, : periods * up // 2 + 1]
        frequencies_hz = np.arange(spectra.shape[1]) * (self.rate / (periods * up))
        samples = fft.irfft(
            spectra * (self._compute_response(frequencies_hz) * up / down), periods * up
        )
        return np.asarray(samples[:, start - first * up : stop - first * up].T)

    def _compute_response(self, frequencies_hz: Floats) -> Floats:
        low, high = self.band_hz or (0.0, np.inf)
        edge_distance_hz = min(high + EDGE_HZ / 2, self.cutoff_hz) - frequencies_hz
        if low:
            edge_distance_hz = np.minimum(edge_distance_hz, frequencies_hz - low + EDGE_HZ / 2)
        return np.asarray(np.sin(np.pi / 2 * np.clip(edge_distance_hz / EDGE_HZ, 0, 1)) ** 2)
