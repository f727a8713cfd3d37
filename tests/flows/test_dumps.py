"""The VCD and GTKWave save files that `run --vcd` writes."""

import os
import subprocess

import numpy as np
import pytest
import vcdvcd
from dumps import count_toggles, read_with_vcdvcd

from bitbayes import flows, tlm
from bitbayes.flows import running, waves
from bitbayes.rtl.parts import build_part
from bitbayes.support.errors import InputError
from bitbayes.tlm.tracing import compute_power_waves

SMALL_SETTINGS = ["machine.preset=thesis", "machine.threshold=16", "workload.count=3"]
PERIOD_PS = 10_000
STREAM_PORTS = "ports.evidence_", "ports.result_"


def run_with_dump(directory, level, settings=SMALL_SETTINGS):
    path = directory / f"{level}.vcd"
    return flows.run("table", settings, level=level, vcd=path), path


@pytest.fixture(scope="module")
def rtl_dump(tmp_path_factory):
    return run_with_dump(tmp_path_factory.mktemp("with space"), "rtl")


def assert_all_changes_are_read(path):
    body = path.read_text().partition("$enddefinitions")[2].splitlines()
    change_count = sum(line[0] not in "#$ " for line in body)
    assert sum(len(signal.tv) for signal in vcdvcd.VCDVCD(str(path)).data.values()) == change_count
    assert sum(signal.changes for signal in waves.info(path).signals.values()) == change_count


def test_rtl_dump_has_every_probe_and_matches_tlm_toggle_counts(rtl_dump):
    result, path = rtl_dump
    assert_all_changes_are_read(path)
    signals, job = read_with_vcdvcd(path), result.job
    expected_toggles = tlm.simulate(job.blueprint, job.evidence).outcome.toggles
    assert {
        name: count_toggles(signals[name]) for name in build_part(job.blueprint).list_probe_names()
    } == expected_toggles
    assert count_toggles(signals["ports.clk"]) == 2 * result.cycles


@pytest.mark.parametrize(
    "level",
    [
        "reference",
        pytest.param("ghdl", marks=pytest.mark.needs("ghdl")),
        pytest.param("verilator", marks=pytest.mark.needs("verilator")),
    ],
)
def test_every_level_dumps_same_names_and_values(rtl_dump, tmp_path, level):
    _, path = run_with_dump(tmp_path, level)
    assert_all_changes_are_read(path)
    actual, expected = read_with_vcdvcd(path), read_with_vcdvcd(rtl_dump[1])
    if level == "reference":  # the reference has no ports
        expected = {
            name: changes for name, changes in expected.items() if not name.startswith(STREAM_PORTS)
        }
    assert actual == expected


def test_tlm_dump_matches_rtl_states_and_final_counts(rtl_dump, tmp_path):
    result, path = run_with_dump(tmp_path, "tlm")
    assert_all_changes_are_read(path)
    assert waves.diff(path, rtl_dump[1], signals="core.control.state").equal
    for end in (result.outcome.finished * PERIOD_PS).tolist():
        assert waves.diff(
            path, rtl_dump[1], signals="counters.count", start=end - 1, end=end - 1
        ).equal


@pytest.mark.parametrize("preset", ["tuned", "thesis", "log"])
def test_module_power_integrates_to_module_energy(tmp_path, preset):
    result, path = run_with_dump(tmp_path, "tlm", [f"machine.preset={preset}"])
    dump = vcdvcd.VCDVCD(str(path))
    energies = {name: module.energy_pj for name, module in result.modules.items()}
    for name, energy_pj in (energies | {"total": result.energy_pj}).items():
        times, milliwatts = np.array(dump[f"{name}.power_mw"].tv, float).T
        assert milliwatts @ np.diff(times, append=dump.endtime) / 1e3 == pytest.approx(energy_pj)
    assert len(dump["total.power_mw"].tv) > len(result.inferences)


def test_module_without_spans_has_constant_power():
    root = tlm.Module("root", system := tlm.System(tracing=True))
    root.metered("novel", child="part", probes=["bus"], flip_flops=3).count(
        np.zeros(2, int), bus=np.array([5, 9])
    )
    system.run(50)
    costing = tlm.Costing(tlm.load_coefficients("sg13g2"))
    _, wave = compute_power_waves(root, costing, 50)
    assert (wave.name, wave.times) == ("part.power_mw", [0])
    assert wave.values[0] * 500 == pytest.approx(tlm.account(root, costing).total_pj)


def test_long_dump_is_truncated_with_warning(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(running, "MAX_TRACED_CYCLES", 20)
    _, path = run_with_dump(tmp_path, "reference")
    assert waves.info(path).end_time_s == 200e-9
    assert "holds only the first 20 of" in caplog.text


def test_existing_user_save_file_is_preserved(tmp_path):
    (save_file := tmp_path / "tlm.gtkw").write_text("[*] GTKWave Analyzer\n")
    run_with_dump(tmp_path, "tlm")
    assert save_file.read_text() == "[*] GTKWave Analyzer\n"
    with pytest.raises(InputError, match="plain VCD"):
        flows.run("table", vcd=save_file)


@pytest.mark.needs("gtkwave")
@pytest.mark.needs("xvfb-run", package="xvfb xauth")
def test_gtkwave_loads_all_signals_and_state_names(rtl_dump, tmp_path):
    result, path = rtl_dump
    (script := tmp_path / "list.tcl").write_text(
        f"gtkwave::setMarker {(result.outcome.finished[0] - 2) * PERIOD_PS}\n"
        "for {set i 0} {$i < [gtkwave::getTotalNumTraces]} {incr i} {\n"
        '  puts "trace [gtkwave::getTraceNameFromIndex $i] '
        '[gtkwave::getTraceValueAtMarkerFromIndex $i]"\n'
        "}\ngtkwave::/File/Quit\n"
    )
    command = ["xvfb-run", "-a", "gtkwave", "-S", script, path.with_suffix(".gtkw")]
    environment = os.environ | {"HOME": str(tmp_path)}
    stdout = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=60
    ).stdout
    traces = [line.split()[1:] for line in stdout.splitlines() if line.startswith("trace ")]
    displayed = dict(trace for trace in traces if len(trace) == 2)
    assert len(displayed) == len(waves.info(path).signals)
    assert displayed["control/state[1:0]"] == "SEND"
