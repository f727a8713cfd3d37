"""Conversion between a recording and the machine's integer delays and circular blocks.

A fractional shift per microphone and per source brings the delays close to integers, and
oversampling brings them closer. Blocks overlap, and only the centre of each is retained.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from ...support.arrays import Complexes, Floats, Ints
from ..mixing import Paths
from .path_fitting import Bands

__all__ = ["Framing", "predict_sweep_errors"]

MAX_MACHINE_RATE_HZ = 64_000  # the limit of oversampling
TARGET_ERROR_DB = -32.0  # acceptable error from rounding the delays
MIN_MARGIN_S = 0.016  # otherwise the margin is three times the range of the delays
MARGINS_PER_BLOCK = 8


@dataclass(frozen=True, eq=False)
class Framing:
    """The block layout and the shifts for one recording.

    `delays` and the shifts are in machine samples; one recording sample is `oversampling` of them.
    """

    rate: float  # the sample rate of the recording, in Hz
    oversampling: int
    delays: Ints  # (sources, microphones)
    microphone_shifts: Floats
    source_shifts: Floats

    @classmethod
    def from_paths(cls, paths: Paths, rate: float, bands: Bands) -> Self:
        """Return the framing with the minimum oversampling that meets `TARGET_ERROR_DB`.

        The error is that of `paths` over `bands`, for a recording sampled at `rate` Hz.
        """
        framing = cls.from_oversampling(paths, rate, 1)
        while (
            2 * framing.machine_rate <= MAX_MACHINE_RATE_HZ
            and framing.compute_error_db(paths, bands) > TARGET_ERROR_DB
        ):
            framing = cls.from_oversampling(paths, rate, 2 * framing.oversampling)
        return framing

    @classmethod
    def from_oversampling(cls, paths: Paths, rate: float, oversampling: int) -> Self:
        """Return the framing whose shifts best align `paths` with integer delays."""
        # As phasors of the fractional delays, one shift per row and column is a rank-one matrix.
        exact = paths.delays_s * rate * oversampling
        phasors = paths.relative_gains * np.exp(2j * np.pi * exact)
        singular_vector = np.linalg.svd(phasors)[2][0]
        microphone_shifts = np.angle(singular_vector * singular_vector.sum().conj()) / (2 * np.pi)
        fractions = np.angle(phasors @ np.exp(-2j * np.pi * microphone_shifts)) / (2 * np.pi)
        integer_delays = np.rint(exact - microphone_shifts - fractions[:, np.newaxis]).astype(
            np.int64
        )
        min_delays = integer_delays.min(axis=1)
        return cls(
            rate,
            oversampling,
            integer_delays - min_delays[:, None],
            microphone_shifts,
            fractions + min_delays,
        )

    @property
    def machine_rate(self) -> float:
        return self.rate * self.oversampling

    @property
    def first_arrivals(self) -> Floats:
        """The delay from each source to its nearest microphone, in recording samples."""
        return self.source_shifts / self.oversampling

    @cached_property
    def min_arrival(self) -> int:
        """The smallest of `first_arrivals`, rounded down."""
        return int(np.floor(self.first_arrivals.min()))

    @cached_property
    def block_size(self) -> int:
        """The length of a block in machine samples: a power of two."""
        arrivals = self.delays + self.source_shifts[:, np.newaxis]
        margin = max(3 * np.ptp(arrivals), MIN_MARGIN_S * self.machine_rate)
        return 1 << int(MARGINS_PER_BLOCK * margin).bit_length()

    @property
    def window(self) -> int:
        """The length of a block in recording samples."""
        return self.block_size // self.oversampling

    @property
    def margin(self) -> int:
        return self.window // MARGINS_PER_BLOCK

    @property
    def hop(self) -> int:
        return self.window - 2 * self.margin

    def compute_error_db(self, paths: Paths, bands: Bands) -> float:
        """Return the error from rounding the delays of `paths`, for the spectrum `bands`."""
        samples = self.delays + self.source_shifts[:, np.newaxis] + self.microphone_shifts
        exact, rounded = (
            Paths(delays_s, paths.relative_gains).compute_steering(bands.frequencies_hz).T
            for delays_s in (paths.delays_s, samples / self.machine_rate)
        )
        return _compute_level_db(np.linalg.pinv(rounded, 1e-3) @ (exact - rounded), bands)

    def to_machine_block(self, sound: Floats) -> Floats:
        """Taper, shift and oversample `sound` into a block of shape (microphones, `block_size`).

        `sound` has the shape (`window`, microphones), and starts `min_arrival` − `margin` samples
        after the first source sample to estimate.
        """
        ramp = np.sin(np.linspace(0, np.pi / 2, self.margin // 4)) ** 2
        taper = np.concatenate([ramp, np.ones(self.window - 2 * len(ramp)), ramp[::-1]])
        spectra = fft.rfft(sound.T * taper) * self._compute_phase_advance(self.microphone_shifts)
        return np.asarray(fft.irfft(spectra, self.block_size) * self.oversampling)

    def from_machine_block(self, signals: Floats) -> Floats:
        """Return the central `hop` samples of `signals`, downsampled and at emission time."""
        advance = self._compute_phase_advance(
            self.source_shifts - self.min_arrival * self.oversampling
        )
        spectra = fft.rfft(signals)[..., : advance.shape[1]] * advance / self.oversampling
        return np.asarray(fft.irfft(spectra, self.window)[..., self.margin : -self.margin])

    def _compute_phase_advance(self, shifts: Floats) -> Complexes:
        cycles = np.arange(self.window // 2 + 1) / self.block_size
        return np.asarray(np.exp(2j * np.pi * shifts[:, np.newaxis] * cycles))


def predict_sweep_errors(paths: Paths, bands: Bands, sweep_count: int) -> Floats:
    """Return the error in dB of an exact sampler after each of `sweep_count` sweeps.

    The sampler starts from zero signals. The error is computed for `paths`, over the spectrum
    `bands`.
    """
    steering = Paths(paths.delays_s, paths.relative_gains).compute_steering(bands.frequencies_hz).T
    gram = steering.conj().swapaxes(1, 2) @ steering
    iteration_matrix = -np.linalg.solve(np.tril(gram), np.triu(gram, 1))  # Gauss-Seidel, per band
    error_matrix, errors = iteration_matrix, []
    for _ in range(sweep_count):
        errors.append(_compute_level_db(error_matrix, bands))
        error_matrix = iteration_matrix @ error_matrix
    return np.array(errors)


def _compute_level_db(transfers: Complexes, bands: Bands) -> float:
    """Return the gain in dB of `transfers` over the spectrum `bands`, for independent sources.

    `transfers` has one matrix per band.
    """
    gains = (np.abs(transfers) ** 2).sum(axis=(1, 2)) / transfers.shape[1]
    return float(10 * np.log10(gains @ bands.power_fractions + 1e-30))
