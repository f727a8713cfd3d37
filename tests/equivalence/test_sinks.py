"""Equivalence of the levels for the argmax sink, and its answers against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from levels import HDL_LEVELS

from bitbayes import flows, tlm
from bitbayes.algorithms import blueprints
from bitbayes.algorithms.ports import Handshake, Status
from bitbayes.testing import BACKPRESSURE, assert_levels_agree, build_small_job
from bitbayes.testing.strategies import handshakes, jobs


@settings(max_examples=60)
@given(jobs(max_line_count=70))
def test_argmax_is_first_maximum_and_its_floored_share_of_counts(job):
    counted = assert_levels_agree(job, "tlm")
    argmax_job = job.replace_part(sink=blueprints.Argmax)
    outcome = assert_levels_agree(argmax_job, "tlm")
    answers = argmax_job.blueprint.decode_results(outcome.values)
    resolution = Fraction(1, 2**argmax_job.blueprint.sink.fraction_bits)
    assert outcome.status.tolist() == counted.status.tolist()
    for case, counts in enumerate(counted.values.tolist()):
        if outcome.status[case] == Status.OK:
            assert answers.winners[case] == counts.index(max(counts))
            error = Fraction(max(counts), sum(counts)) - Fraction(answers.confidence[case])
            assert 0 <= error < resolution
        else:
            assert outcome.values[case].tolist() == [0]


@settings(max_examples=12)
@given(jobs(sink="argmax"), handshakes())
def test_argmax_rtl_matches_on_random_machines(job, handshake):
    assert_levels_agree(job, "rtl", handshake)


@pytest.mark.parametrize("level", HDL_LEVELS)
def test_argmax_reports_dead_tie_timeout_and_certainty(level):
    likelihoods = np.ones((4, 7, 3))
    likelihoods[0, :2] = [[1, 0, 0], [0, 1, 1]]
    likelihoods[1, 0] = [0, 1, 1]
    likelihoods[2, 3:5] = [[1, 0.01, 0.01], [0.01, 1, 1]]
    likelihoods[3, 0] = [0, 0, 1]
    keys = {"preset": "thesis", "columns_per_slice": 3, "threshold": 16, "timeout": 50}
    _, job = flows.prepare({"machine": keys | {"sink": "argmax"}}, likelihoods=likelihoods)
    outcome = assert_levels_agree(job, level, BACKPRESSURE)
    answers = job.blueprint.decode_results(outcome.values)
    assert outcome.status.tolist() == [Status.DEAD, Status.OK, Status.TIMEOUT, Status.OK]
    assert answers.winners.tolist() == [0, 1, 0, 2]
    assert answers.confidence.tolist() == [0, 0.5, 0, 1]


@pytest.mark.parametrize("level", HDL_LEVELS)
def test_division_stalls_fast_core_at_maximum_width(level):
    job = build_small_job("log", column_count=1, zero_share=0, count_bits=30, sink="argmax")
    outcome = assert_levels_agree(job, level)
    # 5 counts, 31 quotient bits and 1 beat; the core alone needs 14 cycles per inference.
    assert np.diff(outcome.finished).tolist() == [37, 37]


def test_slow_host_stalls_core_through_argmax():
    job = build_small_job("tuned", "table", line_count=1, case_count=4, sink="argmax")
    assert_levels_agree(job, "rtl", Handshake(waits=(40, 0, 25)))


def test_argmax_matches_across_batches(monkeypatch):
    job = build_small_job(case_count=9, sink="argmax")
    expected = tlm.simulate(job.blueprint, job.evidence).outcome.toggles
    monkeypatch.setattr("bitbayes.tlm.host.CELLS_PER_BATCH", 30)
    assert_levels_agree(job, "tlm")
    assert tlm.simulate(job.blueprint, job.evidence).outcome.toggles == expected


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("ipd", {"front_end": True, "window": 16, "bins": [1, 3], "pairs": [[0, 1]]}),
        ("tdoa", {"samples": 4}),
        ("multi", {"samples": 2, "frames": 2, "ties": 4}),
        ("sign", {"taps": 1, "block": 64, "samples": 256}),
    ],
)
def test_argmax_follows_every_source_and_vote_accumulator(name, model):
    keys = {f"model.{key}": value for key, value in (model | {"cells": [2, 2]}).items()}
    keys |= {"workload.count": 2, "workload.rt60_s": 0, "workload.source": "noise"}
    counted = flows.run(name, keys)
    result = flows.run(name, keys | {"machine.sink": "argmax"})
    assert result.outcome.values.shape == (len(counted.outcome), 1)
    assert result.winners.tolist() == counted.winners.tolist()
    np.testing.assert_allclose(result.confidence, counted.confidence, atol=2**-8)
    assert_levels_agree(result.job, "tlm" if name == "sign" else "rtl")
