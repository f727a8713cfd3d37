"""Tests of the machines' results against independently derived values."""

import numpy as np
import pytest
from ipd_likelihoods import generate_noise_likelihoods

from bitbayes import flows
from bitbayes.algorithms.codes import ProbabilityCode
from bitbayes.algorithms.exact import compute_kl_divergence, safe_log

LOG_DOMAIN_PRESETS = ["tuned", "log"]


def run_stream_machine(likelihoods, prior=None, **machine):
    model = {"kind": "stream", "lines": np.shape(likelihoods)[-1], "prior": prior}
    return flows.run({"model": model, "machine": machine}, likelihoods=np.array(likelihoods))


def test_max_code_always_fires_and_zero_code_never_fires():
    codes = ProbabilityCode(8).encode(safe_log(np.array([0, 0.001, 0.002, 0.5, 0.997, 1])))
    assert codes.tolist() == [0, 0, 1, 128, 255, 255]
    result = run_stream_machine([[1, 0]] * 100, preset="standard", clocks=500)
    assert result.inferences[0].counters.tolist() == [500, 0]


def test_slice_load_takes_line_count_plus_two_cycles():
    overrides = {"machine.preset": "thesis", "model.sigma": 1e3, "workload.count": 1}
    load_cycles, run_cycles, detect_cycles, send_cycles = 64 + 2, 255, 1, 64 + 1
    expected = 10 * (load_cycles + run_cycles + detect_cycles) + send_cycles
    assert flows.run("ipd", overrides).cycles == expected


@pytest.mark.parametrize(
    "machine",
    [
        {"preset": "standard", "clocks": 100_000},
        {"preset": "thesis", "columns_per_slice": 1, "threshold": 2**14},
        {"preset": "thesis", "columns_per_slice": 1, "threshold": 128, "rng": "sobol"},
        {"preset": "tuned"},
        {"preset": "log"},
    ],
)
def test_posterior_matches_bayes_rule(machine):
    (inference,) = run_stream_machine(
        [[0.9, 0.3, 0.6], [0.1, 0.2, 0.4]], [0.5, 0.25, 0.25], **machine
    ).inferences
    assert inference.exact == pytest.approx([0.375, 0.125, 0.5])
    assert inference.posterior == pytest.approx([0.375, 0.125, 0.5], abs=0.015)


def test_kl_divergence_is_finite_for_zero_counter():
    expected = 0.5 * np.log(0.5 / (9.5 / 10)) + 0.5 * np.log(0.5 / (0.5 / 10))
    assert compute_kl_divergence(np.array([0.5, 0.5]), np.array([9, 0])) == pytest.approx(expected)


@pytest.mark.parametrize("preset", ["thesis", *LOG_DOMAIN_PRESETS])
def test_status_is_dead_when_all_lines_have_zero_likelihood(preset):
    for likelihoods in ([[1, 0], [0, 1]], [[0, 0], [1, 1]], [[1, 0]] + [[1, 1]] * 20 + [[0, 1]]):
        (inference,) = run_stream_machine(likelihoods, preset=preset).inferences
        assert (inference.status, inference.posterior) == ("dead", None)


@pytest.mark.parametrize("preset", LOG_DOMAIN_PRESETS)
def test_evidence_outweighs_small_prior(preset):
    (inference,) = run_stream_machine(
        [[1, 0.05]] * 4, [1e-4, 1], preset=preset, max_error=0.01
    ).inferences
    assert inference.posterior == pytest.approx([16 / 17, 1 / 17], abs=0.01)


@pytest.mark.parametrize("preset", LOG_DOMAIN_PRESETS)
@pytest.mark.parametrize("order", [1, -1])
def test_totals_do_not_saturate_on_extreme_likelihoods(preset, order):
    likelihoods = [[1e-300, 1]] * 50 + [[1, 1e-300]] * 50 + [[1, 0.01]]
    (inference,) = run_stream_machine(
        likelihoods[::order], preset=preset, max_error=0.005
    ).inferences
    assert inference.posterior[0] == pytest.approx(0.99, abs=0.01)


@pytest.mark.parametrize(("preset", "max_median_tv"), [("tuned", 0.06), ("log", 0.02)])
def test_accuracy_is_invariant_to_column_scaling(preset, max_median_tv):
    likelihoods = generate_noise_likelihoods(100, seed=0)
    scales = 10 ** np.random.default_rng(1).uniform(-30, 30, (100, 100, 1))
    for values in (likelihoods, likelihoods * scales):
        result = run_stream_machine(values, preset=preset)
        assert not result.stalled
        assert np.median(result.tv) < max_median_tv


def test_unsliced_tuned_preset_meets_max_error():
    likelihoods = np.random.default_rng(0).uniform(0.7, 1, (20, 100, 16))
    assert (
        run_stream_machine(
            likelihoods, preset="tuned", columns_per_slice=0, max_error=0.06
        ).tv.max()
        < 0.06
    )


@pytest.mark.parametrize("preset", ["thesis", *LOG_DOMAIN_PRESETS])
def test_filter_propagates_posterior_with_floor(preset):
    frames = [[[1, 0.25]]] * 6 + [[[0.25, 1]]] * 5
    result = run_stream_machine(frames, preset=preset, filter=True, rng="sobol")
    odds = np.array(
        [4, 16, 64, 256, 256, 256, 16, 4, 1, 1 / 4, 1 / 16]
    )  # prior odds are capped at 64
    assert result.job.exact[:, 0] == pytest.approx(odds / (1 + odds))
    assert result.tv.max() < 0.07
