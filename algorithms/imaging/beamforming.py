"""Beamforming baselines: steered response power (SRP) and SRP-PHAT."""

from collections.abc import Iterable

import numpy as np

from ...support.arrays import Complexes, Floats
from .steering import Steering

__all__ = ["compute_beam_powers", "compute_cross_spectra", "compute_srp", "compute_srp_phat"]

TILE_SIZE = 512


def compute_cross_spectra(spectra: Complexes) -> Complexes:
    """Return the sum of x xᴴ over the frames x of `spectra`.

    The result has the shape (bins, microphones, microphones).
    """
    return np.asarray(spectra.swapaxes(1, 2) @ spectra.conj())


def compute_beam_powers(vectors: Complexes, cross_spectra: Complexes) -> Floats:
    """Return aᴴ C a for each row a of `vectors`, where C is one bin's `cross_spectra`."""
    return np.asarray(np.vecdot(vectors, vectors @ cross_spectra.T).real)


def compute_srp(steering: Steering, frequencies: Floats, spectra: Iterable[Complexes]) -> Floats:
    """Return the steered response power of `spectra` for each cell of `steering`.

    It is the delay-and-sum magnitude, summed over bins and frames as in the paper.

    Args:
        steering: The steering vectors of the grid.
        frequencies: The frequency of each bin, in Hz.
        spectra: Batches of shape (bins, frames, microphones).
    """
    total = np.zeros(steering.shape[0])
    for batch in spectra:
        for frequency_hz, frames in zip(frequencies, batch.conj(), strict=True):
            vectors = steering.compute_vectors(frequency_hz)
            for offset in range(0, len(total), TILE_SIZE):
                total[offset : offset + TILE_SIZE] += np.abs(
                    vectors[offset : offset + TILE_SIZE] @ frames.T
                ).sum(axis=1)
    return total


def compute_srp_phat(
    steering: Steering, frequencies: Floats, spectra: Iterable[Complexes]
) -> Floats:
    """Return the phase-only cross-correlation of `spectra` for each cell of `steering`.

    The correlation is summed over pairs and clipped at 0. `frequencies` holds the frequency of each
    bin in Hz, and `spectra` yields batches of shape (bins, frames, microphones).
    """
    microphone_count = steering.shape[1]
    cross_spectra = np.zeros((len(frequencies), microphone_count, microphone_count), np.complex64)
    for batch in spectra:
        cross_spectra += compute_cross_spectra(_normalize_magnitudes(batch))
    cross_spectra *= 1 - np.eye(microphone_count, dtype=np.float32)
    total = np.zeros(steering.shape[0])
    for frequency_hz, matrix in zip(frequencies, cross_spectra, strict=True):
        total += compute_beam_powers(
            _normalize_magnitudes(steering.compute_vectors(frequency_hz)), matrix
        )
    return np.maximum(total, 0)


def _normalize_magnitudes(values: Complexes) -> Complexes:
    return np.asarray(values * (1 / np.maximum(np.abs(values), np.finfo(np.float32).tiny)))
