"""Localisation on the thesis's time-domain machine without attenuation (7.2), by votes."""

import numpy as np

from ...algorithms.localization.pairing import select_pairs
from ..localization.search import Localization, SearchRequest
from ..tdoa.localizer import COMPACT_FRAMING, locate_by_votes

__all__ = ["locate_sources"]

MAX_PAIRS = 4
MAX_BASELINE_M = 0.3  # both microphones of a pair must receive nearly equal amplitudes


def locate_sources(search: SearchRequest) -> Localization:
    """Return the sources for `search`, located by per-frame voting.

    At most `MAX_PAIRS` pairs of closely spaced microphones are used.
    """
    selected = select_pairs(search.recording.microphones, MAX_BASELINE_M)[:MAX_PAIRS]
    microphone_indices, pairs = np.unique(selected, return_inverse=True)
    renumbered = pairs.reshape(-1, 2).tolist()
    return locate_by_votes(
        search, microphone_indices, kind="tdoa-pairs", pairs=renumbered, **COMPACT_FRAMING
    )
