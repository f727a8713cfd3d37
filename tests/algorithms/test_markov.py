"""The reference samplers, and the exact stationary distributions of the draw gates."""

from itertools import product

import numpy as np
import pytest

from bitbayes.algorithms import markov
from bitbayes.algorithms.exact import compute_total_variation
from bitbayes.algorithms.reference.sampler.cores import select_midpoint, select_next_active
from bitbayes.support.errors import InputError

WEIGHTS = np.array([0.1, 0.5, 0.9, 0.0, 0.3])
DISTRIBUTION = WEIGHTS / WEIGHTS.sum()


def test_two_state_stationary_distribution_matches_closed_form():
    distribution = markov.stationary(np.array([[0.9, 0.1], [0.3, 0.7]]))
    assert distribution == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("transitions", "message"), [(np.eye(2), "more than one"), (np.ones((2, 2)), "sums to 1")]
)
def test_stationary_rejects_reducible_or_nonstochastic_matrix(transitions, message):
    with pytest.raises(InputError, match=message):
        markov.stationary(transitions)


def test_metropolis_converges_to_target():
    states = markov.metropolis(WEIGHTS, 20_000, np.random.default_rng(0))
    assert (
        compute_total_variation(
            DISTRIBUTION, markov.estimate_distribution(states, DISTRIBUTION.shape)
        )
        < 0.02
    )


def test_hastings_corrects_asymmetric_proposal():
    proposal = np.tile([0.5, 0.2, 0.1, 0.1, 0.1], (5, 1))
    states = markov.metropolis_hastings(WEIGHTS, proposal, 30_000, np.random.default_rng(0))
    assert (
        compute_total_variation(
            DISTRIBUTION, markov.estimate_distribution(states, DISTRIBUTION.shape)
        )
        < 0.03
    )


def test_gibbs_converges_to_three_variable_target():
    generator = np.random.default_rng(0)
    target = generator.random((2, 3, 2)) ** 2
    actual = markov.estimate_distribution(markov.gibbs(target, 10_000, generator), target.shape)
    assert compute_total_variation(target.ravel() / target.sum(), actual.ravel()) < 0.03


def test_cyclic_gate_reproduces_table_4_1():
    table = {"001": "333", "010": "222", "011": "232", "100": "111"}
    table |= {"101": "331", "110": "211", "111": "231"}
    for lines, outputs in table.items():
        active = np.array([bit == "1" for bit in lines])
        assert (
            "".join(str(select_next_active(active, previous) + 1) for previous in range(3))
            == outputs
        )


def compute_cyclic_distribution(patterns, probabilities):
    """Return the gate's stationary distribution for active-line `patterns` with `probabilities`."""
    transitions = np.zeros((len(DISTRIBUTION), len(DISTRIBUTION)))
    for (active, probability), previous in product(
        zip(patterns, probabilities, strict=True), range(len(DISTRIBUTION))
    ):
        if active.any():
            transitions[previous, select_next_active(active, previous)] += probability
    return markov.stationary(transitions / transitions.sum(axis=1, keepdims=True))


def test_cyclic_gate_is_exact_with_independent_lines():
    patterns = np.array(list(product([False, True], repeat=len(DISTRIBUTION))))
    probabilities = np.where(patterns, WEIGHTS, 1 - WEIGHTS).prod(axis=1)
    assert compute_cyclic_distribution(patterns, probabilities) == pytest.approx(DISTRIBUTION)


def test_cyclic_gate_is_biased_with_shared_random_word():
    words = (np.arange(10)[:, np.newaxis] + 0.5) / 10
    assert (
        compute_total_variation(
            DISTRIBUTION, compute_cyclic_distribution(words < WEIGHTS, np.ones(10))
        )
        > 0.03
    )


@pytest.mark.parametrize("pass_count", [1, 3])
def test_scan_that_retains_value_after_complete_passes_is_exact(pass_count):
    transitions = np.zeros((len(DISTRIBUTION), len(DISTRIBUTION)))
    for previous, row in enumerate(transitions):
        survival = 1.0
        for line in (previous + 1 + np.arange(pass_count * len(DISTRIBUTION))) % len(DISTRIBUTION):
            row[line] += survival * WEIGHTS[line]
            survival *= 1 - WEIGHTS[line]
        row[previous] += survival
    assert markov.stationary(transitions) == pytest.approx(DISTRIBUTION)


def test_midpoint_gate_is_unbiased():
    assert select_midpoint(109, 147) == 128  # the thesis's interval from −19 to 19
    assert sum(select_midpoint(line, line + 1) - (line + 0.5) for line in range(8)) == 0
