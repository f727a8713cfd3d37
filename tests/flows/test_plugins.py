"""Models, random sources, parts and applications from other packages."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from distributions import install_distribution
from levels import HDL_LEVELS
from outside_parts import InvertingSource, SummingCore
from toy_library import write_toy_library

from bitbayes import flows, rtl, tlm
from bitbayes.algorithms import blueprints, reference
from bitbayes.support.errors import InputError
from bitbayes.testing import BACKPRESSURE, assert_levels_agree, build_small_job

PACKAGE = """
import numpy as np
from outside_parts import CoinModel

def create_coin(count, generator):
    return CoinModel(0.9), np.ones((count, 2), bool)

def generate_zeros(streams, bits, seed):
    while True:
        yield np.zeros((streams, 100), int)
"""
ENTRY_POINTS = """
[bitbayes.models]
coin = coin_plugin:create_coin
[bitbayes.random_sources]
zeros = coin_plugin:generate_zeros
[bitbayes.applications]
coin = outside_parts:CoinApplication
[bitbayes.parts]
coin = coin_plugin:create_coin
"""
COIN = {"model": {"kind": "stream", "plugin": "coin"}}
STREAM = {
    "model": {"kind": "stream", "lines": 3, "columns": 4},
    "machine": {"columns_per_slice": 2, "fraction_bits": 3},
    "workload": {"count": 3},
}


@pytest.fixture
def coin_plugin(tmp_path, monkeypatch):
    (tmp_path / "coin_plugin.py").write_text(PACKAGE)
    install_distribution(monkeypatch, tmp_path, "coin_plugin", ENTRY_POINTS)


def build_outside_job(design):
    """Return the job of `design` with another package's source and core."""
    _, job = flows.prepare(design)
    source = job.blueprint.source
    sizes = source.line_count, source.column_count
    core = SummingCore(*sizes, source.code.bit_width)
    return job.replace_part(source=InvertingSource(*sizes, source.code), core=core)


def test_design_names_registered_model(coin_plugin):
    result = flows.run(COIN, {"machine.max_error": 0.01})
    assert result.posteriors == pytest.approx(np.tile([25 / 106, 81 / 106], (10, 1)), abs=0.01)
    assert (result.design.model.lines, result.design.model.columns) == (2, 2)


def test_design_names_registered_random_source(coin_plugin):
    result = flows.run(COIN, {"machine.preset": "thesis", "machine.rng": "zeros"})
    assert result.inferences[0].counters.tolist() == [255, 255]  # 0 is below every code


def test_design_names_registered_application(coin_plugin):
    result = flows.run({"model": {"kind": "coin", "bias": 1 - 1e-9}, "machine": {"sink": "argmax"}})
    assert result.winners.tolist() == [1] * 10
    assert result.confidence == pytest.approx(0.8, abs=0.02)


def test_unknown_model_error_suggests_nearest(coin_plugin):
    with pytest.raises(InputError, match="did you mean 'coin'"):
        flows.run(COIN, {"model.plugin": "con"})


def test_part_entry_point_must_be_sink_class(coin_plugin):
    with pytest.raises(InputError, match="'coin' must be a subclass of"):
        flows.run("table", {"machine.sink": "coin"})


@pytest.mark.parametrize("level", HDL_LEVELS)
def test_outside_source_and_core_match_with_stalling_sink(level):
    job = build_outside_job(STREAM).replace_part(sink=blueprints.Argmax)
    assert_levels_agree(job, level, BACKPRESSURE if level == "ghdl" else None)


def test_job_goes_through_run_verify_and_hdl(tmp_path):
    job = build_outside_job(STREAM)
    inverted = job.blueprint.source.code.max_code - job.evidence.values[:, :, 0].astype(int)
    expected = inverted.reshape(3, 2, 3).sum(axis=1)
    assert flows.run(job=job).outcome.values.tolist() == expected.tolist()
    assert flows.verify(job=job, levels=["tlm", "rtl"]).agree
    assert "bitbayes_summing_core.vhd" in flows.hdl(job=job, output=tmp_path).files


def test_job_function_goes_through_power_and_fpga(tmp_path):
    power = flows.power(STREAM, job=build_outside_job, liberty=write_toy_library(tmp_path))
    assert power.modules["core"]["flip_flops"] == 3 * 16 + 2 + 3
    assert flows.fpga(STREAM, job=build_outside_job).to_dict()["modules"].keys() == {
        "source",
        "core",
        "sink",
    }


def test_sweep_worker_receives_builder_of_locally_defined_part():
    class Argmin(blueprints.Argmax):
        pass

    @tlm.register_part(Argmin)
    class ArgminTlm(tlm.SequentialSink):
        def create_meter(self, datapath):
            return datapath.metered("argmin")

        def compute_batch(self, counts):
            return {"winner": counts.argmin(axis=1), "confidence": counts[:, 0] * 0}

    def build_job(design):
        return flows.prepare(design)[1].replace_part(sink=Argmin)

    frame = flows.sweep(STREAM, vary={"model.lines": [3, 5]}, job=build_job, jobs=1).to_frame()
    assert frame.agreement.tolist() == [0, 0]


def test_fixed_job_is_swept_over_technology_but_not_over_its_own_keys():
    design, job = flows.prepare("table")
    frame = flows.sweep(design, vary={"technology.clock_mhz": [1, 100]}, job=job, jobs=1).to_frame()
    assert frame.energy_pj[0] > frame.energy_pj[1]  # leakage
    with pytest.raises(InputError, match=r"job was prepared with machine\.preset = 'log'"):
        flows.run(settings={"machine.preset": "thesis"}, job=job)


def test_job_without_exact_posteriors_has_winners_but_no_tv():
    result = flows.run(job=replace(flows.prepare("table")[1], exact=None))
    assert len(result.to_dict()["inferences"]) == 10
    assert list(result.to_frame()) == ["status", "cycles", "energy_pj", "winner", "truth"]


def test_part_of_wrong_size_or_without_builder_is_named():
    class Unregistered(blueprints.SequentialSink):
        fields = (blueprints.Field("flag", 1, ""),)
        decode_fields = None

    job = build_small_job()
    with pytest.raises(InputError, match=r"sink\.line_count must equal core\.line_count, 5; got 4"):
        job.replace_part(sink=blueprints.Argmax(4, 12))
    with pytest.raises(InputError, match="Unregistered has no tlm builder"):
        flows.run(job=job.replace_part(sink=Unregistered))
    with pytest.raises(InputError, match="Argmax is a built-in part"):
        rtl.register_part(blueprints.Argmax)(build_outside_job)


def test_agreement_failure_names_levels_result_and_fields():
    class Faulty(blueprints.Argmax):
        pass

    @reference.register_part(Faulty)
    class FaultyReference(reference.SequentialSink):
        def compute_fields(self, counts):
            return {"winner": 1, "confidence": 7}

    message = r"result 0, beat 0: tlm has winner=\d confidence=\d+, reference has winner=1 confi"
    with pytest.raises(AssertionError, match=message):
        assert_levels_agree(build_small_job(zero_share=0).replace_part(sink=Faulty), "tlm")


def test_agreement_failure_names_first_differing_probe_and_cycle():
    class Unprobed(blueprints.Argmax):
        pass

    @reference.register_part(Unprobed)
    class UnprobedReference(reference.SequentialSink):
        def compute_fields(self, counts):
            share = (counts.max() << self.blueprint.fraction_bits) // counts.sum()
            return {"winner": counts.argmax(), "confidence": share}

    with pytest.raises(AssertionError, match=r"probe sink\.datapath\.total, cycle \d+: rtl has"):
        assert_levels_agree(build_small_job(zero_share=0).replace_part(sink=Unprobed), "rtl")


def test_testing_package_imports_neither_hypothesis_nor_pytest():
    code = "import sys, bitbayes.testing; assert not {'hypothesis', 'pytest'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
