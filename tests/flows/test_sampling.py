"""The built-in samplers, against exact answers."""

from itertools import islice

import numpy as np
import pytest

from bitbayes import flows
from bitbayes.algorithms.exact import compute_total_variation
from bitbayes.algorithms.markov import estimate_distribution
from bitbayes.algorithms.mixing import gibbs_sweeps, si_sdr
from bitbayes.algorithms.models.separation import whole_paths
from bitbayes.applications.boat.model import compute_ranges_and_bearings
from bitbayes.applications.boat_gibbs.job import simulate_readings
from bitbayes.applications.boat_gibbs.model import compute_exact_posterior
from bitbayes.design import load_design
from bitbayes.inputs.workloads.separation import block
from bitbayes.support.errors import InputError

INTEGER_DELAYS = {"workload.whole_samples": True}


def compute_sampling_error(gate, sweeps):
    settings = {"model.cells": [7, 5], "model.distance_sigma": 1.5, "model.bearing_sigma_deg": 30}
    settings |= {"workload.position": [4, 2], "workload.sweeps": sweeps, "machine.gate": gate}
    result = flows.run("boat-gibbs", settings)
    exact = compute_exact_posterior(result.design.model, simulate_readings(result.design)[0])
    return compute_total_variation(
        exact.ravel(), estimate_distribution(result.samples, exact.shape).ravel()
    )


def test_scan_gate_samples_exact_posterior():
    assert compute_sampling_error("scan", 60_000) < 0.01


def test_cyclic_gate_is_biased():
    assert compute_sampling_error("cyclic", 5000) > 0.1


def test_large_grid_chains_converge_from_random_starts():
    result = flows.run("boat-gibbs", {"workload.count": 10})
    chains = result.samples.reshape(10, 20, 2)
    assert len(np.unique(chains[:, 0], axis=0)) == 10
    assert np.abs(chains[:, -1] - 512).max() < 40


def test_csv_readings_locate_boat(cli, tmp_path):
    names = [f"{kind}{number}" for kind in ("Distance", "Bearing") for number in (1, 2, 3)]
    measurements = compute_ranges_and_bearings(np.array([[200.0, 800.0]]), (1024, 1024))
    np.savetxt(
        tmp_path / "boat.csv", measurements, "%.2f", ",", header=",".join(names), comments=""
    )
    cli_result = cli("run", "boat-gibbs", "--data", tmp_path / "boat.csv", "--json").json
    assert "inferences" not in cli_result
    assert np.mean(cli_result["samples"][10:], axis=0) == pytest.approx([200, 800], abs=10)


def run_separation(settings):
    result = flows.run("separation", INTEGER_DELAYS | settings)
    signals = result.job.blueprint.source.signals(result.samples)
    return si_sdr(signals, block(result.design).truth).mean(axis=1), result.cycles


def test_tuned_preset_exceeds_thesis_si_sdr_in_tenth_of_cycles():
    tuned, tuned_cycles = run_separation({})
    thesis, thesis_cycles = run_separation({"machine.preset": "thesis"})
    assert tuned[-1] > 26 > tuned[0]
    assert tuned[-1] > thesis[-1] > 12
    assert thesis_cycles > 10 * tuned_cycles


def test_intervals_match_array_si_sdr():
    intervals, _ = run_separation({"model.block": 256})
    array, _ = run_separation({"model.block": 256, "machine.intervals": False})
    assert intervals[-5:].mean() == pytest.approx(array[-5:].mean(), abs=1)


def test_floating_point_sampler_converges_in_seven_sweeps():
    design = load_design("separation", INTEGER_DELAYS | {"model.block": 4096})
    sound, truth = block(design)
    sweeps = gibbs_sweeps(sound * 128, *whole_paths(design.model), 0.1, np.random.default_rng(0))
    seventh = list(islice(sweeps, 7))[-1] / 128
    assert np.sum((seventh - truth) ** 2) < 1e-3 * np.sum(truth**2)


@pytest.mark.parametrize(
    ("design", "settings", "message"),
    [
        ("boat-gibbs", {"machine.intervals": True}, "the scan gate needs intervals = false"),
        ("boat-gibbs", {"machine.intervals": True, "machine.gate": "midpoint"}, "Gaussian in the"),
        ("boat-gibbs", {"machine.timeout": 60_000}, "lower machine.timeout"),
        ("boat-gibbs", {"model.cells": [100, 100]}, r"\[512.0, 512.0\] is off the"),
        ("separation", {"model.block": 500}, "a power of two, such as 512"),
        ("separation", {"model.delays": [[1, 2]]}, "delays needs 2 rows"),
        ("separation", {"model.sample_bits": 14, "machine.preset": "thesis"}, "at most 4,096"),
    ],
)
def test_invalid_design_is_rejected(design, settings, message):
    with pytest.raises(InputError, match=message):
        flows.prepare(design, settings)
