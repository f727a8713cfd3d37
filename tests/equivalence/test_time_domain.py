"""Equivalence of the levels for the time-domain machines."""

from dataclasses import replace

import numpy as np
import pytest
from levels import HDL_LEVELS

from bitbayes.algorithms.ports import Evidence, Handshake, Status
from bitbayes.algorithms.reference.sources.onset_detector import OnsetDetector
from bitbayes.flows import prepare
from bitbayes.testing import assert_levels_agree

PRESETS = ["tuned", "log", "thesis", "standard"]
BACKPRESSURE = Handshake(gaps=(0, 2, 0, 0, 7), waits=(0, 3, 0, 90, 1))
COMMON_SETTINGS = {
    "model.cells": [3, 2],
    "model.area": [0, 0, 0.9, 0.6],
    "model.microphones": [[0, 0], [0.9, 0.1], [0.2, 0.6], [0.8, 0.6]],
    "model.sample_rate_hz": 4000,
    "model.apart_m": 0.2,
    "machine.threshold": 7,
    "machine.timeout": 60,
    "workload.source": "noise",
    "workload.rt60_s": 0,
    "workload.on_centres": True,
    "workload.count": 2,
}
DESIGN_SETTINGS = {
    "tdoa": {"model.samples": 3},
    "tdoa-pairs": {"model.samples": 3, "model.sample_bits": 6, "model.sigma": 8},
    "multi": {"model.samples": 2, "model.frames": 3, "model.hop": 5, "model.ties": 2},
    "sign": {
        "model.microphones": [[0, 0], [0.9, 0.1], [0.2, 0.6]],
        "model.samples": 48,
        "model.block": 16,
        "model.taps": 3,
        "model.fewest_lags": 5,
        "model.contrast": 1.2,
    },
}


def make_small_job(name, preset="tuned", **model):
    settings = COMMON_SETTINGS | DESIGN_SETTINGS[name] | {"machine.preset": preset}
    if preset == "standard":
        settings["machine.clocks"] = 30
    return prepare(name, settings | {f"model.{key}": value for key, value in model.items()})[1]


def insert_extreme_samples(job, field_count, bit_width):
    """Return `job` with its first `field_count` fields set to extreme `bit_width`-bit values."""
    values = job.evidence.values.copy()
    extremes = [0, 1, (1 << bit_width - 1) - 1, 1 << bit_width - 1, (1 << bit_width) - 1]
    values[..., :field_count] = np.random.default_rng(1).choice(
        extremes, values[..., :field_count].shape
    )
    return replace(job, evidence=Evidence(values, job.evidence.last))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", DESIGN_SETTINGS)
def test_probes_and_toggles_match_reference(name, preset):
    outcome = assert_levels_agree(make_small_job(name, preset), "rtl")
    assert (outcome.status == Status.OK).any()


@pytest.mark.parametrize("level", HDL_LEVELS[:2])
@pytest.mark.parametrize("name", DESIGN_SETTINGS)
def test_backpressure_changes_only_timing(name, level):
    assert_levels_agree(
        make_small_job(name, "thesis" if name == "tdoa" else "tuned"), level, BACKPRESSURE
    )


@pytest.mark.parametrize("level", HDL_LEVELS)
@pytest.mark.parametrize(("name", "field_count", "bit_width"), [("multi", 6, 8), ("sign", 3, 16)])
def test_extreme_samples_do_not_overflow(name, field_count, bit_width, level):
    assert_levels_agree(insert_extreme_samples(make_small_job(name), field_count, bit_width), level)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("multi", {"cells": [1, 1]}),
        ("multi", {"cells": [2, 2], "ties": 4, "sigma": 5000, "frames": 4}),
        ("multi", {"ties": 1, "gain_bits": 5, "hop": 40}),
        ("sign", {"cells": [1, 1], "block": 2, "samples": 8, "taps": 1}),
        ("sign", {"azimuths": 24, "block": 64, "samples": 64, "sample_bits": 5}),
    ],
)
def test_edge_case_sizes_match_reference(name, model):
    assert_levels_agree(make_small_job(name, **model), "rtl")


@pytest.mark.parametrize(
    ("name", "model"), [("multi", {"sigma": 5000}), ("sign", {"contrast": 40})]
)
def test_uninformative_evidence_yields_dead_status(name, model):
    outcome = assert_levels_agree(make_small_job(name, **model), "rtl")
    assert (outcome.status == Status.DEAD).all()


@pytest.mark.needs("ghdl")
def test_vhdl_predictor_saturates_like_reference():
    job = make_small_job("sign", taps=1, block=64, samples=4096)
    samples = np.tile([0, 1, -6, 36, -216, 1296, -7776, 0], 256)[:, np.newaxis] * [1, -1, 1]
    detector = OnsetDetector(job.blueprint.source)
    detector.process_batch(samples)
    assert detector.weights.min() < -505  # the optimum is -6; the weight saturates at -4
    evidence = job.blueprint.source.encode_blocks(samples, last=True)
    assert_levels_agree(replace(job, evidence=evidence), "ghdl")
