"""Tests of the random sources against bit-level models and SciPy."""

import numpy as np
import pytest
from scipy.stats import qmc

from bitbayes.algorithms import randomness
from bitbayes.algorithms.randomness import WordBuffer
from bitbayes.support.errors import InputError


def simulate_galois_lfsr(state, bit_width, shifts_per_cycle, cycle_count):
    """Yield `cycle_count` words of a Galois LFSR that shifts `shifts_per_cycle` times per word."""
    for _ in range(cycle_count):
        yield state % 2**bit_width
        for _ in range(shifts_per_cycle):
            state = state >> 1 ^ (0x80200003 if state & 1 else 0)


@pytest.mark.parametrize(("bit_width", "leap"), [(8, False), (8, True), (6, True), (13, True)])
def test_lfsr_matches_galois_model_over_long_sequence(bit_width, leap):
    source = randomness.lfsr_leap if leap else randomness.lfsr
    cycle_count = 20_000 if leap else 300_000
    words = WordBuffer(source, 40, bit_width, 5).peek_words(cycle_count)
    seed = int(randomness.lfsr_seeds(40, 5)[39])
    assert words[39].tolist() == list(
        simulate_galois_lfsr(seed, bit_width, bit_width if leap else 1, cycle_count)
    )


def test_leap_lfsr_removes_lag_one_correlation():
    def compute_lag_one_correlation(source):
        (words,) = WordBuffer(source, 1, 8, 0).peek_words(50_000).astype(float)
        return np.corrcoef(words[1:], words[:-1])[0, 1]

    assert compute_lag_one_correlation(randomness.lfsr) == pytest.approx(0.5, abs=0.02)
    assert compute_lag_one_correlation(randomness.lfsr_leap) == pytest.approx(0, abs=0.02)


def test_lfsr_streams_are_uncorrelated():
    correlations = np.corrcoef(WordBuffer(randomness.lfsr, 11, 8, 0).peek_words(20_000))
    assert np.abs(correlations - np.eye(11)).max() < 0.06


def test_sobol_words_are_shifted_sobol_points_and_wrap_around():
    words = WordBuffer(randomness.sobol, 4, 8, 3).peek_words(2**16 + 512)
    points = (qmc.Sobol(4, scramble=False).random(512).T * 256).astype(np.uint8)
    np.testing.assert_array_equal(words[:, :512] ^ words[:, :1], points)
    np.testing.assert_array_equal(words[:, 2**16 :], words[:, :512])


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (np.zeros((3, 9), int), r"shape \(2, clocks\) for ever, not \(3, 9\)"),
        (np.full((2, 9), 256), "integers of 8 bits"),
        (np.zeros((2, 9)), "integers of 8 bits"),
        (np.zeros((2, 1), int), "for ever"),
    ],
)
def test_invalid_custom_source_raises_input_error(block, message):
    with pytest.raises(InputError, match=message):
        WordBuffer(lambda streams, bit_width, seed: iter([block]), 2, 8, 0).peek_words(5)
