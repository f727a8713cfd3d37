"""Selection of microphone pairs for phase differences."""

import numpy as np

from ...support.arrays import Floats, Ints
from ..geometry import MIN_SEPARATION_M, compute_distances, compute_spacing

__all__ = ["select_pairs"]

MAX_PAIRS = 12
DIAGONAL_FACTOR = 1.5  # times the spacing: admits the diagonals of a square


def select_pairs(microphones: Floats, max_baseline_m: float) -> Ints:
    """Return up to `MAX_PAIRS` rows of two indices into `microphones`.

    No baseline exceeds `max_baseline_m`, unless the array is too sparse for that. Long baselines
    resolve small angles, and pairs that differ in position and orientation are complementary. So
    each step selects the pair least similar to those already selected, weighted by its length.
    """
    order = np.lexsort(microphones.T)  # so that ties do not depend on the order of the channels
    pairs = order[np.column_stack(np.triu_indices(len(microphones), 1))]
    baselines = microphones[pairs[:, 1]] - microphones[pairs[:, 0]]
    lengths = np.linalg.norm(baselines, axis=1)
    is_usable = (lengths >= MIN_SEPARATION_M) & (
        lengths <= max(max_baseline_m, DIAGONAL_FACTOR * compute_spacing(microphones))
    )
    pairs, baselines, lengths = pairs[is_usable], baselines[is_usable], lengths[is_usable]

    aperture = compute_distances(microphones, microphones).max()
    midpoints = microphones[pairs].mean(axis=1) / aperture
    # An outer product is the same for a baseline and its reverse.
    orientations = np.einsum("pi,pj,p->pij", baselines, baselines, 1 / (lengths * lengths.max()))
    features = np.hstack([2 * midpoints, orientations.reshape(len(pairs), -1)])
    novelty, selected = np.full(len(pairs), 4.0), []
    for _ in range(min(MAX_PAIRS, len(pairs))):
        selected.append(best := int(np.round(novelty * lengths / lengths.max(), 4).argmax()))
        novelty = np.minimum(novelty, np.linalg.norm(features - features[best], axis=1))
        novelty[best] = -1
    return np.asarray(pairs[selected])
