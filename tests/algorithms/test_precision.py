"""Tests of the derived bit widths against independently computed posteriors."""

import re

import numpy as np
import pytest
from precision_cases import compute_tv, count_excess_bits, draw_problem
from scipy.special import expit, softmax

from bitbayes import flows
from bitbayes.algorithms.models.fusion import build_fusion_job
from bitbayes.applications.ipd.model import PhaseModel
from bitbayes.design import load_design
from bitbayes.support.errors import InputError, log_warning
from bitbayes.tlm import simulate

ERROR_BOUNDS = [("log", 0.02), ("tuned", 0.1)]
CORNER_SHAPES = [(2, 1), (2, 2000), (10_000, 1), (10_000, 3), (30, 2000)]


def build_design(tables, **machine_keys):
    sensors = [{"name": f"s{index}", "table": table} for index, table in enumerate(tables)]
    return {
        "model": {"kind": "table", "states": ["a", "b"], "sensors": sensors},
        "machine": machine_keys,
    }


def write_readings(path, readings, labels=None):
    header = [f"s{index}" for index in range(readings.shape[1])]
    if labels is not None:
        header, readings = [*header, "label"], np.column_stack([readings, labels])
    np.savetxt(path, readings, "%s", ",", header=",".join(header), comments="")
    return path


def get_widths(design):
    return design.machine.fraction_bits, design.machine.count_bits, design.machine.stream_bits


@pytest.mark.parametrize(("preset", "max_error"), ERROR_BOUNDS)
def test_derived_widths_meet_max_error_for_all_shapes(preset, max_error):
    tvs, hit_differences = [], []
    for seed, shape in enumerate([*CORNER_SHAPES, *CORNER_SHAPES, *[None] * 20]):
        problem = draw_problem(seed, 500_000, shape=shape)
        expected, (_, actual) = (
            problem.compute_exact_posteriors(),
            problem.run_machine(preset=preset),
        )
        tvs.extend(compute_tv(expected, actual))
        exact_hits, hits = (
            posteriors.argmax(axis=1) == problem.truth for posteriors in (expected, actual)
        )
        hit_differences.extend(100.0 * exact_hits - 100.0 * hits)
    assert np.mean(np.array(tvs) <= max_error) >= 0.999
    assert max(tvs) <= 2 * max_error
    assert abs(np.mean(hit_differences)) <= {"log": 0.5, "tuned": 2}[preset]


@pytest.mark.parametrize(("preset", "max_error"), ERROR_BOUNDS)
@pytest.mark.parametrize(
    ("seed", "shape"), list(enumerate([(2, 400), (40, 12), (6, 60), (300, 3)]))
)
def test_derived_widths_are_within_two_bits_of_minimum(preset, max_error, seed, shape):
    problem = draw_problem(seed, 500_000, shape=shape)
    core, _ = problem.run_machine(preset=preset)
    assert max(count_excess_bits(problem, core, preset, max_error)) <= 2


@pytest.mark.parametrize(("preset", "max_error"), ERROR_BOUNDS)
def test_identical_sensors_meet_max_error(tmp_path, preset, max_error):
    alarm_counts = np.arange(12)
    data = write_readings(tmp_path / "r.csv", 1 * (np.arange(300) < alarm_counts[:, np.newaxis]))
    result = flows.run(
        build_design([[[0.985, 0.972], [0.015, 0.028]]] * 300, preset=preset), data=data
    )
    log_odds = alarm_counts * np.log(28 / 15) + (300 - alarm_counts) * np.log(972 / 985)
    assert result.posteriors[:, 1] == pytest.approx(expit(log_odds), abs=max_error)


@pytest.mark.parametrize(("preset", "max_gap"), [("log", 0.005), ("tuned", 0.02)])
def test_fitted_sparse_model_matches_exact_accuracy(tmp_path, preset, max_gap):
    generator = np.random.default_rng(5)
    labels = generator.integers(2, size=4000)
    readings = 1 * (generator.random((4000, 300)) < np.where(labels, 0.018, 0.01)[:, np.newaxis])
    names = np.array(["a", "b"])[labels]
    fitted = flows.fit(
        write_readings(tmp_path / "fit.csv", readings[:2000], names[:2000]), label="label"
    )
    data = write_readings(tmp_path / "test.csv", readings[2000:], names[2000:])
    result = flows.run(fitted.design, {"machine.preset": preset}, data=data)
    exact_accuracy = np.mean(result.job.exact.argmax(axis=1) == result.job.truth)
    assert exact_accuracy > 0.6
    assert result.accuracy == pytest.approx(exact_accuracy, abs=max_gap)
    assert result.tv.max() <= result.design.machine.max_error


@pytest.mark.parametrize(("preset", "max_error"), ERROR_BOUNDS)
def test_small_probabilities_do_not_underflow_counts(preset, max_error):
    likelihoods = np.full((1, 10_000), 1.5 / 9999)
    likelihoods[0, 7] = 1
    result = flows.run({"machine": {"preset": preset}}, likelihoods=likelihoods)
    assert result.posteriors[0, 7] == pytest.approx(0.4, abs=max_error)


@pytest.mark.parametrize(("preset", "max_error"), ERROR_BOUNDS)
@pytest.mark.parametrize("is_streamed", [False, True])
def test_filter_accumulates_weak_evidence(tmp_path, preset, max_error, is_streamed):
    design = build_design([[[0.502, 0.5], [0.498, 0.5]]], preset=preset, filter=True)
    inputs = {"data": write_readings(tmp_path / "r.csv", np.zeros((600, 1), int))}
    if is_streamed:
        inputs = {"likelihoods": np.tile([0.502, 0.5], (600, 1, 1))}
    expected = expit(np.arange(1, 601) * np.log(1.004))
    assert flows.run(design, **inputs).posteriors[:, 0] == pytest.approx(expected, abs=max_error)


def test_table_widths_are_independent_of_workload(tmp_path):
    design = build_design([[[0.9, 0.88], [0.1, 0.12]]] * 40)
    data = write_readings(tmp_path / "r.csv", np.ones((1, 40), int))
    assert get_widths(flows.prepare(design, data=data)[0]) == get_widths(
        flows.prepare(design, {"workload.seed": 3, "workload.count": 200})[0]
    )


def test_derived_widths_follow_max_error_and_are_reported_but_not_saved():
    loose = flows.run("boat", {"machine.max_error": 0.1})
    tight = flows.run(loose.design, {"machine.max_error": 0.001})
    assert tight.tv.max() < 0.001 < loose.tv.max()
    reported = tight.to_dict()["design"]["machine"]
    assert reported["fraction_bits"] == tight.job.blueprint.core.code.fraction_bits
    assert "fraction_bits" not in tight.design.to_toml()
    assert get_widths(load_design(tight.design)) == (None, None, None)


@pytest.mark.parametrize("key", ["fraction_bits", "count_bits"])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_explicit_width_is_retained_and_warns_if_insufficient(caplog, key, is_streamed):
    inputs = {"likelihoods": np.random.default_rng(0).random((20, 30, 50))} if is_streamed else {}
    log_warning.cache_clear()
    flows.prepare("boat", {f"machine.{key}": 16}, **inputs)
    assert not caplog.messages
    design, _ = flows.prepare("boat", {f"machine.{key}": 4}, **inputs)
    assert getattr(design.machine, key) == 4
    (message,) = caplog.messages
    assert f"machine.{key} = 4 can miss machine.max_error = 0.02" in message


@pytest.mark.parametrize("sigma", [0.2, 0.4, 0.7])
def test_derived_sensor_bits_meet_max_error_on_noisy_phases(sigma):
    design, _ = flows.prepare("ipd", {"model.sigma": sigma, "workload.count": 1})
    assert "sensor_bits" not in design.to_toml()
    model, generator = PhaseModel(design.model), np.random.default_rng(7)
    positions = np.column_stack([generator.uniform(0, 6.4, (300, 2)), np.zeros(300)])
    phases = generator.normal(model.compute_free_field_phases(positions).T, 0.7)[:, np.newaxis]
    job = build_fusion_job(model, phases, design.machine)
    counts = simulate(job.blueprint, job.evidence).outcome.values
    residuals = np.angle(np.exp(1j * (phases[:, 0, :, np.newaxis] - model.means)))
    expected = softmax(-0.5 * ((residuals / sigma) ** 2).sum(axis=1), axis=1)
    assert compute_tv(expected, counts / counts.sum(axis=1, keepdims=True)).max() <= 0.02


@pytest.mark.parametrize(
    ("settings", "expected_bits", "remedy"),
    [
        ({"model.sigma": 0.2, "model.sensor_bits": 10}, 10, "15 meets it"),
        ({"model.sigma": 0.05}, 16, "no width up to the limit of 16 meets it"),
    ],
)
def test_insufficient_sensor_bits_warn(caplog, settings, expected_bits, remedy):
    log_warning.cache_clear()
    design, job = flows.prepare("ipd", settings | {"workload.count": 1})
    assert design.model.sensor_bits == job.blueprint.source.reading_bits == expected_bits
    (message,) = caplog.messages
    assert f"model.sensor_bits = {expected_bits} can miss" in message
    assert remedy in message


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("sign", {"workload.source": "noise"}),
        ("tdoa", {"model.sample_bits": 4, "model.sigma": 12, "model.attenuation": False}),
    ],
)
def test_exact_posterior_uses_same_samples_as_machine(kind, settings):
    result = flows.run(kind, settings | {"workload.count": 3, "workload.rt60_s": 0})
    assert result.tv.max() <= 0.02


def test_single_streamed_case_resolves_one_percent():
    result = flows.run(likelihoods=np.array([[0.99, 0.01]]))
    assert result.posteriors[0] == pytest.approx([0.99, 0.01], abs=0.005)


@pytest.mark.parametrize(("preset", "max_error"), ERROR_BOUNDS)
def test_exported_stream_hardware_meets_max_error_on_other_cases(
    tmp_path, caplog, preset, max_error
):
    log_warning.cache_clear()
    settings, shape = {"machine.preset": preset}, (30, 12)
    flows.hdl(None, settings, output=tmp_path, likelihoods=np.tile(np.eye(1, 12) + 0.01, (30, 1)))
    (message,) = caplog.messages
    settings |= {
        f"machine.{key}": int(bits) for key, bits in re.findall(r"(\w+_bits) = (\d+)", message)
    }
    log_likelihoods = np.random.default_rng(1).normal(0, 0.05, (300, 1, shape[1]))
    likelihoods = np.exp(log_likelihoods).repeat(shape[0], axis=1)
    posteriors = flows.run(None, settings, likelihoods=likelihoods).posteriors
    assert len(settings) >= 3
    expected = softmax(shape[0] * log_likelihoods[:, 0], axis=1)
    assert compute_tv(expected, posteriors).max() <= max_error


def test_unreachable_max_error_raises_and_suggests_reachable_value():
    design = build_design([[[0.99, 0.98], [0.01, 0.02]]] * 3000, preset="tuned", max_error=1e-4)
    with pytest.raises(InputError, match=r"set machine\.max_error to (\S+) or more") as raised:
        flows.prepare(design)
    suggested = float(str(raised.value).split("max_error to ")[1].split()[0])
    assert flows.run(design, {"machine.max_error": suggested}).tv.max() <= suggested
