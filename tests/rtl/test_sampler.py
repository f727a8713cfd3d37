"""The sampler's levels match the reference, for each core, gate and likelihood unit."""

from dataclasses import replace

import pytest

from bitbayes import flows
from bitbayes.algorithms.ports import Handshake, Status
from bitbayes.testing import assert_levels_agree

BOAT = {
    "model.cells": [11, 6],
    "model.distance_sigma": 0.6,
    "model.bearing_sigma_deg": 9,
    "machine.timeout": 3,
    "machine.burn_in": 2,
    "workload.position": [3.2, 4.1],
    "workload.count": 2,
    "workload.sweeps": 4,
}
MIXTURE = {
    "model.block": 4,
    "model.sample_bits": 4,
    "model.microphones": [[0, 0], [0, 3], [3.1, 0]],
    "workload.source": "noise",
    "workload.sweeps": 2,
}
THESIS = {"machine.preset": "thesis", "machine.timeout": 5}
MACHINES = {
    "boat-scan": ("boat-gibbs", BOAT),
    "boat-cyclic": ("boat-gibbs", BOAT | THESIS),
    "boat-midpoint": ("boat-gibbs", BOAT | {"machine.gate": "midpoint", "machine.rng": "sobol"}),
    "mixture-intervals": ("separation", MIXTURE | {"model.sample_bits": 12, "model.block": 8}),
    "mixture-array": ("separation", MIXTURE | THESIS | {"machine.sigma": 2}),
    "mixture-scan": ("separation", MIXTURE | {"machine.gate": "scan", "machine.patience": 1}),
    "one-source": ("separation", MIXTURE | {"model.sources": [[1, 1]]}),
    "three-sources": (
        "separation",
        MIXTURE
        | {"model.sources": [[0.1, 0], [2, 1], [1, 2.5]], "machine.on_timeout": "random"}
        | {"machine.sigma": 40}  # a source's packed sigmas then exceed VHDL's 32-bit integer
        | {"machine.widenings": 1, "machine.timeout": 2, "model.sample_bits": 12},
    ),
}


def prepare_job(name):
    return flows.prepare(*MACHINES[name])[1]


@pytest.mark.parametrize("name", MACHINES)
def test_probes_and_toggles_match_reference(name):
    assert_levels_agree(prepare_job(name), "rtl")


@pytest.mark.needs("ghdl")
@pytest.mark.parametrize("name", MACHINES)
def test_vhdl_matches_reference_under_backpressure(name):
    assert_levels_agree(prepare_job(name), "ghdl", Handshake(gaps=(0, 2, 0), waits=(0, 3, 0, 0, 1)))


@pytest.mark.needs("verilator")
def test_verilog_signed_cordic_matches_reference():
    assert_levels_agree(prepare_job("boat-scan"), "verilator")


@pytest.mark.parametrize("name", ["boat-cyclic", "three-sources"])
def test_machines_cover_timeout_status(name):
    assert Status.TIMEOUT in assert_levels_agree(prepare_job(name), "tlm").status


def test_packet_sets_sweep_count_and_first_packet_restarts_chain():
    one_sweep_job = prepare_job("boat-scan")
    beats = one_sweep_job.evidence.values[:4, :, :-2]
    mixed_job = replace(
        one_sweep_job,
        evidence=one_sweep_job.blueprint.encode_packets(beats, [0, 3, 0, 1], restart=0),
    )
    initial, third, repeated, fourth = assert_levels_agree(mixed_job, "rtl").values.tolist()
    assert [third, fourth] == assert_levels_agree(one_sweep_job, "tlm").values[2:4].tolist()
    assert repeated == third != initial
