"""Fast simulation of an unsliced stochastic array, which skips cycles in which no line fires."""

from collections.abc import Iterator

import numpy as np

from ..support.arrays import Ints
from .codes import ProbabilityCode

__all__ = ["simulate_counters"]

BATCH_SIZE = 64


def simulate_counters(
    codes: Ints, code: ProbabilityCode, generator: np.random.Generator
) -> Iterator[tuple[float, Ints]]:
    """Yield (elapsed cycles, counters) for an array of `codes`, indefinitely.

    Nothing is yielded if no line can fire.

    The random sources are ideal and shared by all lines. Each trial selects a line in proportion to
    its firing probability, and draws words that make it fire. Words that fire n lines can be drawn
    through any of those n, so they are accepted with probability 1 / n (the Karp-Luby estimator).
    The accepted words have the distribution of the cycles in which at least one line fires.

    Args:
        codes: Probability codes of shape (lines, columns).
        code: The format of `codes`.
        generator: The source of randomness.
    """
    limits = np.where(codes == code.max_code, code.max_code + 1, codes.astype(np.int64))
    probabilities = (limits / (code.max_code + 1)).prod(axis=1)
    possible_lines = np.flatnonzero(probabilities)
    max_firing_words = np.ascontiguousarray((limits[possible_lines] - 1).T, codes.dtype)
    counters, cycle_count = np.zeros(len(codes), np.int64), 0.0
    while len(possible_lines):
        selected = generator.choice(len(codes), BATCH_SIZE, p=probabilities / probabilities.sum())
        words = generator.integers(limits[selected]).astype(codes.dtype)
        fired = np.ones((BATCH_SIZE, len(possible_lines)), bool)
        for column, word in zip(max_firing_words, words.T, strict=True):
            fired &= word[:, np.newaxis] <= column
        accepted = generator.random(BATCH_SIZE) * fired.sum(axis=1) < 1
        counters[possible_lines] += fired[accepted].sum(axis=0)
        cycle_count += BATCH_SIZE / probabilities.sum()
        yield cycle_count, counters
