"""Simulation of the front end at its sample rate."""

import pytest

from bitbayes import flows, tlm
from bitbayes.tlm.real_time import simulate_real_time

# 8 bins at 16 kHz take 0.128 MHz, and each frame's phases another 8 × 16 cycles, approximately.
SYSTEM = {"model.front_end": True, "model.window": 128, "model.bins": [2, 9], "model.cells": [2, 2]}


def run_real_time(clock_mhz, buffer_samples=32):
    """Simulate the front end at `clock_mhz`, with a buffer of `buffer_samples` samples.

    Return the real-time report, and the energy of the same run without idle cycles.
    """
    settings = {"technology.clock_mhz": clock_mhz, "model.buffer_samples": buffer_samples}
    design, job = flows.prepare(
        "ipd", SYSTEM | settings | {"workload.count": 3, "workload.rt60_s": 0}
    )
    costing = tlm.Costing.of(design)
    unpaced_pj = tlm.simulate(job.blueprint, job.evidence).energy(costing).total_pj
    return simulate_real_time(job.blueprint, job.evidence, costing), unpaced_pj


@pytest.mark.parametrize(
    ("clock_mhz", "buffer_samples", "keeps_up"),
    [(0.16, 32, True), (0.1, 32, False), (0.16, 1, False), (2.5, 1, True)],
)
def test_real_time_requires_sufficient_clock_frequency_and_buffer_depth(
    clock_mhz, buffer_samples, keeps_up
):
    report, _ = run_real_time(clock_mhz, buffer_samples)
    assert (report.keeps_up, report.late_samples == 0) == (keeps_up, keeps_up)


def test_average_power_is_energy_over_duration_and_includes_idle_cycles():
    (slow, unpaced_pj), (fast, _) = run_real_time(0.16), run_real_time(100)
    assert slow.average_power_mw == pytest.approx(unpaced_pj * 1e-9 / (3 * 128 / 16_000), rel=0.2)
    assert fast.average_power_mw > 2 * slow.average_power_mw
    assert fast.latency_s < slow.latency_s / 100
