"""Equivalence of the levels for the complete localiser, from samples to counters."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from levels import HDL_LEVELS

from bitbayes import flows
from bitbayes.algorithms.ports import Handshake
from bitbayes.algorithms.reference.front_end import system as reference
from bitbayes.applications.ipd.job import build_front_end_job
from bitbayes.applications.ipd.model import PhaseModel
from bitbayes.design import load_design
from bitbayes.testing import assert_levels_agree

SMALL_SETTINGS = {
    "model.front_end": True,
    "model.cells": [3, 1],
    "model.window": 12,
    "model.bins": [2, 5],
    "model.pairs": [[0, 1], [3, 1]],
    "model.sensor_bits": 5,
    "model.sigma": 2.0,
    "model.bypass_dbfs": -12,
    "model.buffer_samples": 3,
    "machine.columns_per_slice": 3,
    "machine.threshold": 7,
}
BACKPRESSURE = Handshake(gaps=(0, 0, 9, 0, 1, 0, 30), waits=(0, 170, 2, 0, 1))


def make_small_job(seed=0, case_count=2, **overrides):
    """Return a job of `case_count` cases of clipped noise, generated from `seed`.

    Clipping produces the largest sums and every combination of signs.
    """
    design = load_design("ipd", SMALL_SETTINGS | overrides)
    shape = (case_count, design.model.frames, design.model.window, 4)
    samples = np.random.default_rng(seed).normal(0, 0.7, shape)
    return build_front_end_job(PhaseModel(design.model), samples, design.machine)


@st.composite
def draw_small_job(draw):
    window = draw(st.sampled_from([8, 11, 16]))
    first_bin = draw(st.integers(1, 3))
    overrides = {
        "model.window": window,
        "model.bins": [first_bin, draw(st.integers(first_bin + 1, window // 2))],
        "model.pairs": draw(
            st.sampled_from([[[2, 0]], [[0, 1], [2, 3]], [[0, 1], [1, 2], [2, 0]]])
        ),
        "model.cells": [draw(st.sampled_from([1, 3, 25])), 1],
        "model.frames": draw(st.integers(1, 2)),
        "model.sample_bits": draw(st.sampled_from([8, 11, 16])),
        "model.sensor_bits": draw(st.sampled_from([2, 6])),
        "model.buffer_samples": draw(st.sampled_from([1, 2, 5, 40])),
        "machine.columns_per_slice": draw(st.sampled_from([0, 1, 2, 5])),
        "machine.preset": draw(st.sampled_from(["tuned", "log", "thesis"])),
        "machine.source": draw(st.sampled_from(["auto", "table"])),
        "machine.filter": draw(st.booleans()),
    }
    return make_small_job(draw(st.integers(0, 1000)), **overrides)


@settings(max_examples=40)
@given(draw_small_job())
def test_tlm_matches_reference(job):
    assert_levels_agree(job, "tlm")


@settings(max_examples=8)
@given(draw_small_job(), st.sampled_from([None, BACKPRESSURE]))
def test_myhdl_matches_reference_and_tlm_under_any_handshake(job, handshake):
    assert_levels_agree(job, "rtl", handshake)


@pytest.mark.parametrize("level", HDL_LEVELS)
@pytest.mark.parametrize("handshake", [None, BACKPRESSURE])
def test_hdl_matches_reference_and_tlm(level, handshake):
    expected = assert_levels_agree(make_small_job(case_count=3), level, handshake)
    assert np.ptp(expected.values) > 0


def test_full_scale_square_waves_do_not_overflow():
    design = load_design("ipd", SMALL_SETTINGS | {"model.window": 16, "model.bins": [1, 8]})
    waveforms = [np.full(16, -1.0), (-1.0) ** np.arange(16), np.tile([1, 1, -1, -1.0], 4)]
    samples = np.array(waveforms)[:, np.newaxis, :, np.newaxis] * [1, -1, 1, 1]
    assert_levels_agree(
        build_front_end_job(PhaseModel(design.model), samples, design.machine), "rtl"
    )


def test_tone_yields_phase_difference_and_other_bins_are_bypassed():
    design = load_design("ipd", {"model.front_end": True, "model.bypass_dbfs": -40})
    phases = np.array([0.3, 1.3, 2.0, -0.5])
    tone = 0.1 * np.cos(2 * np.pi * 20 / 1024 * np.arange(1024)[:, np.newaxis] + phases)
    job = build_front_end_job(PhaseModel(design.model), tone.reshape(1, 1, 1024, 4), design.machine)
    blueprint = job.blueprint

    spectrum = reference.compute_running_sums(
        blueprint, reference.apply_taper(blueprint, job.evidence)
    )[-1]
    x, _, angles = reference.run_cordic(blueprint, spectrum)[:, -1]
    readings, is_bypassed = reference.compute_phase_differences(blueprint, x, angles)

    assert (np.flatnonzero(~is_bypassed.any(axis=1)) + 13).tolist() == [19, 20, 21]
    assert readings[20 - 13] == pytest.approx(np.array([1.0, 2 * np.pi - 2.5]) * 512 / np.pi, abs=1)


def test_full_size_system_matches_floating_point_posterior():
    result = flows.run("ipd", {"model.front_end": True, "workload.count": 3, "workload.rt60_s": 0})
    assert result.tv.max() < 0.1
    assert result.winners.tolist() == result.job.exact.argmax(axis=1).tolist()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.keep=0.5", "bypasses by level"),
        ("model.bins=[3, 3]", "2 bins or more"),
        ("machine.source=stream", "likelihoods on chip"),
    ],
)
def test_unsupported_front_end_settings_are_rejected(cli, setting, message):
    cli_result = cli("run", "--set", "model.front_end=true", "--set", setting)
    assert (cli_result.code, message in cli_result.err) == (2, True)
