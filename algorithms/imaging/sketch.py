"""The sketch: a fixed-size summary computed in one pass over the audio (equations 8 and 9)."""

from copy import copy

import numpy as np

from ...support.arrays import Complexes, Floats
from ...support.errors import InputError
from .spectra import Framer, Stft
from .stable import validate_alpha
from .steering import Steering

__all__ = ["Sketch"]

TILE_VALUES = 1 << 16  # so that a tile of projections stays in the processor's cache
MIN_CHARACTERISTIC = 1e-12


class Sketch:
    """The empirical characteristic function of each bin, at each cell's steering vector.

    Args:
        steering: The steering vectors of the grid.
        stft: The transform, and the bins to sketch.
        magnitudes: The typical norm of each bin's microphone vector, such as `Survey.magnitudes`.
            It may be wrong by a small factor. Each bin is divided by it, because the characteristic
            function of a loud signal is smaller than its estimation error.
        alpha: The characteristic exponent α of the sources.
    """

    def __init__(
        self, steering: Steering, stft: Stft, magnitudes: Floats | float, alpha: float = 1.0
    ) -> None:
        self.steering, self.stft, self.alpha = steering, stft, validate_alpha(alpha)
        bin_magnitudes = np.broadcast_to(magnitudes, len(stft.bins))
        if not (np.isfinite(bin_magnitudes) & (bin_magnitudes > 0)).all():
            raise InputError(f"magnitudes must be finite and more than 0; got {magnitudes}")
        # With heavier tails, the exponents saturate at a higher gain.
        self.gains: Floats = 6 ** min(2 - self.alpha, 1) / bin_magnitudes
        self._framer = Framer(stft, steering.shape[1])
        self._frame_count = 0
        self._sines, self._versines, self._half_cosines = np.zeros(
            (3, len(stft.bins), steering.shape[0])
        )

    def add(self, block: Floats) -> None:
        """Add the next `block` of audio, of shape (samples, microphones) and any length."""
        for spectra in self._framer.push_block(block):
            self.add_spectra(spectra)

    def add_spectra(self, spectra: Complexes) -> None:
        """Accumulate `spectra`, of shape (bins, frames, microphones), into the sketch."""
        tile_rows = max(TILE_VALUES // spectra.shape[1], 1)
        half_gains = self.gains / 2 ** (1 / self.alpha) / 2
        ones = np.ones(spectra.shape[1], np.float32)
        for index, frequency_hz in enumerate(self.stft.frequencies):
            # With real and imaginary parts side by side, Re<θ, x> is a real dot product.
            vectors = self.steering.compute_vectors(frequency_hz).view(np.float32)
            scaled = (spectra[index] * half_gains[index]).astype(np.complex64, order="C")
            frames = scaled.view(np.float32).T.copy()
            for offset in range(0, len(vectors), tile_rows):
                half_angles = vectors[offset : offset + tile_rows] @ frames
                sines, cosines = np.sin(half_angles), np.cos(half_angles)
                # 1 − cos is summed as 2 sin² of half the angle: a sum of cosines would cancel.
                self._sines[index, offset : offset + tile_rows] += 2 * np.vecdot(sines, cosines)
                self._versines[index, offset : offset + tile_rows] += 2 * np.vecdot(sines, sines)
                self._half_cosines[index, offset : offset + tile_rows] += cosines @ ones
        self._frame_count += spectra.shape[1]

    @property
    def frame_count(self) -> int:
        """The number of non-silent frames added so far."""
        self._flush_framer()
        return self._frame_count

    def exponents(self) -> Floats:
        """Return the Levy exponents of the scaled bins, of shape (bins, cells).

        Divide them by `gains` to the power α to get the exponents of the unscaled audio.
        """
        if not self.frame_count:
            raise InputError("the sketch is empty: add at least one non-silent frame")
        sine, versine = self._sines / self._frame_count, self._versines / self._frame_count
        complement = versine * (2 - versine) - sine**2  # 1 minus equation 8
        return np.asarray(-np.log1p(-np.clip(complement, 0, 1 - MIN_CHARACTERISTIC)))

    def estimate_growth_exponent(self) -> float:
        """Return the exponent p with which the strongest cell's Levy exponent grows as gain^p.

        The Levy exponent is measured relative to the median. p equals α for α-stable sound, and
        falls to 0 as the sketch saturates.
        """
        full = self.exponents().mean(axis=0)
        half_characteristic = np.maximum(
            (self._half_cosines / self._frame_count) ** 2, MIN_CHARACTERISTIC
        )
        half = -np.log(half_characteristic).mean(axis=0)
        contrast, half_contrast = (
            values[half.argmax()] - np.median(values) for values in (full, half)
        )
        return float(np.log2(contrast / half_contrast)) if min(contrast, half_contrast) > 0 else 0.0

    def merge(self, other: Sketch) -> Sketch:
        """Return a new sketch that combines the frames of this sketch and of `other`."""
        settings = (self.steering, self.stft, self.alpha)
        is_compatible = settings == (other.steering, other.stft, other.alpha)
        if not (is_compatible and np.array_equal(self.gains, other.gains)):
            raise InputError(
                "sketches merge only with the same steering, stft, magnitudes and alpha"
            )
        merged = copy(self)
        merged._framer = Framer(self.stft, self.steering.shape[1])
        merged._frame_count = self.frame_count + other.frame_count
        merged._sines = self._sines + other._sines
        merged._versines = self._versines + other._versines
        merged._half_cosines = self._half_cosines + other._half_cosines
        return merged

    def _flush_framer(self) -> None:
        for spectra in self._framer.flush_frames():
            self.add_spectra(spectra)
