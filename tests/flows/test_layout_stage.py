"""`power` at the layout stage."""

import re

import numpy as np
import pytest
from gate_tools import count_icarus_timed_toggles
from matplotlib.figure import Figure
from toy_library import write_toy_library

from bitbayes import flows
from bitbayes.design import load_design
from bitbayes.flows.gate_level.measurement import create_host_stimulus, measure_gate_level
from bitbayes.silicon.cell_selection import Role
from bitbayes.silicon.liberty import load_library
from bitbayes.silicon.measurement import LAYOUT_KEYS
from bitbayes.testing import build_small_job

SMALL = ["machine.preset=thesis", "machine.threshold=15", "workload.count=3"]
ARGUMENTS = ["power", "table", *(f"--set={setting}" for setting in SMALL), "--liberty"]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return write_toy_library(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="module")
def sg13g2(data):
    return data / "ihp_sg13g2" / "sg13g2_stdcell_typ_1p20V_25C.lib"


@pytest.mark.needs("iverilog", "vvp")
@pytest.mark.parametrize(
    ("preset", "source", "is_gated"),
    [("tuned", "gaussian", True), ("log", "gaussian", False), ("thesis", "stream", True)],
)
def test_timed_toggles_match_icarus_with_sdf(sg13g2, tmp_path, preset, source, is_gated):
    job, library = build_small_job(preset, source), load_library(sg13g2)
    design = load_design("ipd", {"machine.clock_gating": is_gated})
    timed, untimed = (
        measure_gate_level(design, job, library, stage=stage).activity
        for stage in ("layout", "synthesis")
    )
    expected = count_icarus_timed_toggles(timed, create_host_stimulus(job), sg13g2, tmp_path)
    actual = timed.toggles[timed.netlist.roles == Role.LOGIC]

    assert actual.sum() == pytest.approx(expected.sum(), rel=0.01)
    assert np.abs(actual - expected).sum() < 0.02 * expected.sum()
    assert untimed.toggles[untimed.netlist.roles == Role.LOGIC].sum() < 0.98 * expected.sum()


def test_default_stage_adds_layout_parts(cli, sg13g2):
    layout = cli(*ARGUMENTS, sg13g2, "--json").json
    synthesis = cli(*ARGUMENTS, sg13g2, "--json", "--stage=synthesis").json

    assert (layout["stage"], synthesis["stage"]) == ("layout", "synthesis")
    for key in (*LAYOUT_KEYS, "wire_capacitance_pf"):
        assert layout[key] > synthesis[key] == 0
    parts_pj = sum(layout[key] for key in LAYOUT_KEYS)
    assert layout["energy_pj"] - parts_pj == pytest.approx(synthesis["energy_pj"], rel=0.02)
    assert layout["fmax_mhz"] < synthesis["fmax_mhz"]


@pytest.mark.parametrize(
    ("stage", "library"), [("layout", "sg13g2"), ("synthesis", "sg13g2-synthesis")]
)
def test_default_library_estimate_is_for_the_measured_stage(sg13g2, stage, library):
    expected = flows.run("table", [*SMALL, f"technology.library={library}"])
    result = flows.power("table", SMALL, liberty=sg13g2, stage=stage)
    assert (result.tlm_energy_pj, expected.to_dict()["stage"]) == (expected.energy_pj, stage)


def test_estimate_for_another_stage_is_omitted(sg13g2):
    result = flows.power("table", [*SMALL, "technology.library=sg13g2-synthesis"], liberty=sg13g2)
    assert result.tlm_energy_pj is None
    assert "--stage synthesis" in result.notes[0]


def test_power_trace_integrates_to_energy(toy):
    result = flows.power("table", SMALL, liberty=toy)
    (stairs,) = result.plot_power(Figure().add_subplot()).patches
    power_mw, edges_us, _ = stairs.get_data()
    assert 1e3 * power_mw @ np.diff(edges_us) == pytest.approx(result.energy_pj)
    assert result.peak_power_mw == power_mw.max() > result.power_mw


def test_report_has_layout_table_and_plot(cli, toy, tmp_path):
    text = cli(*ARGUMENTS, toy, "--wire-ff-per-um=0.5", "--plot", tmp_path / "power.svg").out
    assert re.search(r"of which +glitches +wires +clock tree", text)
    assert "from a placement, at 0.5 fF/um" in text
    assert "The peak is" in text
    assert "<svg" in (tmp_path / "power.svg").read_text()


def test_spef_of_exported_netlist_replaces_estimated_wires(toy, tmp_path):
    estimated = flows.power("table", SMALL, liberty=toy, keep=tmp_path)
    *modules, top = (tmp_path / "netlist.v").read_text().split("module bitbayes_machine")[1:]
    names = re.findall(r"wire (\w+);", top)
    for high, port in re.findall(r"(?:in|out)put (?:\[(\d+):0\] )?(\w+);", top):
        names += [f"{port}[{bit}]" for bit in range(int(high) + 1)] if high else [port]
    for module in modules:
        names += [f"u{module.split()[0]}/{name}" for name in re.findall(r"wire (\w+);", module)]
    (spef := tmp_path / "routed.spef").write_text(
        '*SPEF "IEEE 1481-1998"\n*DESIGN "bitbayes_machine"\n*DIVIDER /\n*DELIMITER :\n'
        "*BUS_DELIMITER [ ]\n*C_UNIT 1 FF\n" + "".join(f"*D_NET {name} 2\n*END\n" for name in names)
    )
    result = flows.power("table", SMALL, liberty=toy, spef=spef)
    assert result.wire_capacitance_pf == pytest.approx(0.002 * len(names), rel=0.01)
    assert result.wire_pj != estimated.wire_pj


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--stage=synthesis", "--wire-ff-per-um=0.2"], "need --stage layout"),
        (["--spef=a.spef", "--wire-ff-per-um=0.2"], "mutually exclusive"),
        (["--wire-ff-per-um=-1"], "at least 0"),
        (["--plot=power.txt"], "the suffix must be"),
    ],
)
def test_invalid_options_exit_2(cli, toy, options, cause):
    cli_result = cli(*ARGUMENTS, toy, *options)
    assert (cli_result.code, cli_result.out) == (2, "")
    assert cause in cli_result.err
