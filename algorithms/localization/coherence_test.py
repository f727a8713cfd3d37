"""A test of whether microphones share a signal, or have only uncorrelated noise."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from ...support.arrays import Complexes, Floats, Ints

__all__ = ["has_coherent_signal"]

THRESHOLD_SIGMAS = 5.5  # uncorrelated noise exceeds this at one lag in fifty million
MIN_WINDOW = 1024


def has_coherent_signal(blocks: Iterable[Floats], pairs: Ints, max_lag: int) -> bool:
    """Return whether any of `pairs` has a significant whitened correlation peak in `blocks`.

    Args:
        blocks: Samples of shape (samples, microphones).
        pairs: Rows of two microphone indices.
        max_lag: The largest lag to consider, in samples.
    """
    window = fft.next_fast_len(max(4 * max_lag, MIN_WINDOW), real=True)
    cross_spectra: Complexes = np.zeros((len(pairs), window // 2 + 1), complex)
    for block in blocks:
        # Only whole frames: truncating one would add the same discontinuity to all channels.
        frame_length = min(window, len(block))
        frames = block[: len(block) // frame_length * frame_length].T.reshape(
            block.shape[1], -1, frame_length
        )
        spectra = fft.rfft(frames * np.hanning(frame_length), window)
        # Bins that resampling left empty hold only the window's leakage, which all channels share.
        phases = spectra / (np.abs(spectra) + 1e-3 * np.abs(spectra).mean() + np.finfo(float).tiny)
        cross_spectra += (phases[pairs[:, 0]].conj() * phases[pairs[:, 1]]).sum(axis=1)
    correlations = fft.irfft(cross_spectra, window)
    within_range = np.roll(correlations, max_lag, axis=1)[:, : 2 * max_lag + 1]
    # The taper makes chance correlations near lag 0 twice as strong, in power, as the average.
    return bool(
        (within_range.max(axis=1) > THRESHOLD_SIGMAS * np.sqrt(2) * correlations.std(axis=1)).any()
    )
