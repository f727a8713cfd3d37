"""The short-term Fourier transform of audio that arrives in blocks of any size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from ...support.arrays import Complexes, Floats, Ints
from ...support.errors import InputError

__all__ = ["Framer", "Stft", "randomize_phases", "subsample_indices"]

LOWEST_BIN = 2  # a DC offset leaks into the bins below
BATCH_FRAMES = 256
BATCH_VALUES = 1 << 20
TRANSFORM_VALUES = 1 << 18


def subsample_indices(total: int, max_count: int) -> Ints:
    """Return at most `max_count` indices: the centres of equal partitions of `range(total)`."""
    count = min(total, max_count)
    return (2 * np.arange(count) + 1) * total // (2 * count)


def randomize_phases(spectra: Iterable[Complexes]) -> Iterator[Complexes]:
    """Multiply each frame of `spectra` by a random phase; isotropic sources are invariant to it.

    A tone with an integer number of periods per hop is identical in every frame, and a sketch does
    not detect a constant.
    """
    generator = np.random.default_rng(0)
    for batch in spectra:
        yield batch * np.exp(2j * np.pi * generator.random((batch.shape[1], 1))).astype(batch.dtype)


@dataclass(frozen=True)
class Stft:
    """A transform with Hann frames of `window` samples and 50% overlap, restricted to `bins`."""

    rate: float
    window: int
    bins: tuple[int, ...]

    @classmethod
    def of_band(cls, rate: float, window: int, band_hz: tuple[float, float]) -> Stft:
        """Return the transform with frames of `window` samples and all bins that overlap `band_hz`.

        Args:
            rate: The sample rate, in Hz.
            window: The frame length, in samples.
            band_hz: The lower and upper edges of the band.

        Raises:
            InputError: No bin overlaps the band.
        """
        low, high = band_hz
        bins = np.arange(LOWEST_BIN, window // 2)
        spacing = rate / window
        in_band = ((bins + 0.5) * spacing > low) & ((bins - 0.5) * spacing < high)
        if not in_band.any():
            raise InputError(
                f"the band from {low:g} to {high:g} Hz is outside the recording's range, "
                f"{LOWEST_BIN * spacing:.0f} to {rate / 2:g} Hz"
            )
        return cls(rate, window, tuple(bins[in_band].tolist()))

    @property
    def frequencies(self) -> Floats:
        return np.array(self.bins, np.float64) * (self.rate / self.window)

    def select_bins(self, indices: Ints) -> Stft:
        """Return a copy with only the entries of `bins` at `indices`."""
        return replace(self, bins=tuple(self.bins[index] for index in indices))

    def spectra(self, blocks: Iterable[Floats], microphones: int) -> Iterator[Complexes]:
        """Yield the spectra of the recording `blocks`, in batches of frames.

        Each of `blocks` has the shape (samples, `microphones`).
        """
        framer = Framer(self, microphones)
        for block in blocks:
            yield from framer.push_block(block)
        yield from framer.flush_frames()


class Framer:
    """Converts blocks of shape (samples, microphones) into batches of spectra.

    The batches do not depend on the block sizes. The first frame starts at the first non-silent
    sample and constant frames are skipped, so silence does not affect the result.
    """

    def __init__(self, stft: Stft, microphone_count: int) -> None:
        self.stft, self.microphone_count = stft, microphone_count
        self._taper = np.hanning(stft.window + 1)[:-1].astype(np.float32)
        self._samples = np.empty((microphone_count, 0), np.float32)
        self._started = False
        frame_count = int(
            np.clip(BATCH_VALUES // (len(stft.bins) * microphone_count), 16, BATCH_FRAMES)
        )
        self._batch = np.empty((len(stft.bins), frame_count, microphone_count), np.complex64)
        self._buffered_count = 0

    def push_block(self, block: Floats) -> Iterator[Complexes]:
        """Buffer `block`, and yield each batch that it completes."""
        if np.ndim(block) != 2 or block.shape[1] != self.microphone_count:
            raise InputError(
                f"block must have the shape (samples, {self.microphone_count}); "
                f"got {np.shape(block)}"
            )
        chunk_size = max(TRANSFORM_VALUES // self.microphone_count, self.stft.window)
        for offset in range(0, len(block), chunk_size):
            chunk = block[offset : offset + chunk_size].T
            self._samples = np.concatenate([self._samples, chunk], axis=1, dtype=np.float32)
            for spectrum in self._transform_frames():
                self._batch[:, self._buffered_count] = spectrum.T
                self._buffered_count += 1
                if self._buffered_count == self._batch.shape[1]:
                    yield from self.flush_frames()

    def flush_frames(self) -> Iterator[Complexes]:
        """Yield the buffered frames as a partial batch, if there are any."""
        if self._buffered_count:
            batch = self._batch[:, : self._buffered_count]
            self._batch, self._buffered_count = np.empty_like(self._batch), 0
            yield batch

    def _transform_frames(self) -> Iterable[Complexes]:
        """Consume every complete frame, and return their spectra, each (microphones, bins)."""
        if not self._started:
            self._skip_leading_silence()
        window, hop = self.stft.window, self.stft.window // 2
        if self._samples.shape[1] < window:
            return []
        samples = np.ascontiguousarray(self._samples)
        frames = np.lib.stride_tricks.sliding_window_view(samples, window, axis=1)[:, ::hop]
        self._samples = samples[:, frames.shape[1] * hop :]
        if not np.isfinite(samples).all():
            raise InputError("the audio contains samples that are NaN or infinite")
        is_nonsilent = (frames != frames[..., :1]).any(axis=(0, 2))
        spectra = fft.rfft(frames * self._taper, overwrite_x=True).take(self.stft.bins, axis=2)
        return [spectra[:, frame] for frame in np.flatnonzero(is_nonsilent)]

    def _skip_leading_silence(self) -> None:
        changed = (self._samples != self._samples[:, :1]).any(axis=0)
        self._started = bool(changed.any())
        if not self._started:
            self._samples = self._samples[:, :2]  # two equal samples mark a leading silence
        elif not changed[1]:
            self._samples = self._samples[:, changed.argmax() :]
