"""Selection of the time-frequency bins to send to the machine (thesis 6.7.5)."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...support.arrays import Complexes, Floats

__all__ = ["compute_threshold", "iter_salience"]

POWER_DECAY = 0.85  # the per-frame decay factor of a bin's smoothed power
ONSET_WEIGHT = 0.85  # 0 ranks bins by power, and 1 by power relative to the smoothed power
POWER_FLOOR = 1e-16  # relative to the recording's peak power; anything lower is rounding noise
HISTOGRAM_EDGES = np.arange(-40, 40, 0.01)  # the bin edges of the salience histogram


def iter_salience(blocks: Iterable[Complexes]) -> Iterator[tuple[Complexes, Floats]]:
    """Yield each of the cross-spectra `blocks` with its salience.

    Each block has the shape (frames, bins, pairs).

    The salience has shape (frames, bins). It is high where the power is both high and rising,
    because direct sound precedes its echoes, and speech has onsets that stationary noise lacks.
    """
    state = None
    for cross_spectra in blocks:
        power = np.abs(cross_spectra).mean(axis=2)
        state = power[0] if state is None else state
        smoothed = np.empty_like(power)
        for frame, frame_power in enumerate(power):
            state = smoothed[frame] = POWER_DECAY * state + (1 - POWER_DECAY) * frame_power
        salience = np.log(power + POWER_FLOOR) - ONSET_WEIGHT * np.log(smoothed + POWER_FLOOR)
        yield cross_spectra, np.where(power > POWER_FLOOR, salience, -np.inf)


def compute_threshold(saliences: Iterable[Floats], fraction: float) -> float:
    """Return the salience that `fraction` of the non-silent bins in `saliences` reach."""
    cumulative_counts = np.cumsum(
        sum(np.histogram(salience, HISTOGRAM_EDGES)[0] for salience in saliences)
    )
    return float(
        HISTOGRAM_EDGES[
            np.searchsorted(cumulative_counts, (1 - fraction) * cumulative_counts[-1], "right")
        ]
    )
