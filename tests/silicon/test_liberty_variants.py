"""Valid notations for a library's units, corner and storage cells, and the library cache."""

import bz2
import gzip
import json
import lzma

import pytest
from toy_library import CELLS, format_flip_flop, format_toy_library

from bitbayes.cli.main import main
from bitbayes.silicon.cell_selection import INVERTER, CellSelection
from bitbayes.silicon.liberty import load_library
from bitbayes.silicon.liberty.serialization import load_records
from bitbayes.support.errors import InputError

TOY = format_toy_library()
NOMINAL = "nom_voltage : 2; nom_temperature : 25; nom_process : 1;"
HOT = "operating_conditions (hot) { voltage : 0.9; temperature : 125; }"
COLD = "operating_conditions (cold) { voltage : 1.1; temperature : -40; }"
RAILS = "nom_temperature : 0; voltage_map (VDD, 0.7); voltage_map (VSS, 0);"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("BITBAYES_CACHE", str(tmp_path / "cache"))

    def load_content(content, name="cells.lib"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_library(tmp_path / name)

    return load_content


@pytest.mark.parametrize("unit", ["0.001, pf", ".001,pF", "1e-3, pf", '1.000, "ff"', "1000, af"])
def test_capacitance_unit_accepts_any_multiplier(load, unit):
    pin = load(TOY.replace("1, pf", unit)).cells["INV"].pins["A"]
    assert pin.capacitance == pytest.approx(1e-5)


def test_units_accept_fractional_multipliers(load):
    library = load(TOY.replace("1ns", "0.1 ns").replace("1V", "0.5V").replace("1nW", "0.01uW"))
    figures = library.time_unit_ns, library.volts, library.cells["INV"].leakage_nw
    assert figures == pytest.approx((0.1, 1, 10))


@pytest.mark.parametrize("unit", ["0, pf", "-1, pf", "1e999, pf"])
def test_unit_must_be_positive_and_finite(load, unit):
    with pytest.raises(InputError, match="capacitive_load_unit is not a unit"):
        load(TOY.replace("1, pf", unit))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (HOT, "0.9 V, 125 C"),
        (NOMINAL + HOT + COLD, "2 V, 25 C"),
        (f"{NOMINAL}{HOT}{COLD} default_operating_conditions : cold;", "1.1 V, -40 C"),
        (RAILS, "0.7 V, 0 C"),
    ],
)
def test_corner_is_read_from_any_supported_attribute(load, header, expected):
    assert load(TOY.replace(NOMINAL, header)).corner == expected


def test_primary_power_pin_selects_supply(load):
    text = TOY.replace(NOMINAL, f"{RAILS} voltage_map (VIO, 3.3);")
    with pytest.raises(InputError, match=r"several supplies in voltage_map: \[0.7, 3.3\]"):
        load(text)
    pin = "pg_pin (P) { pg_type : primary_power; voltage_name : VDD; }"
    assert load(text.replace("area : 1;", f"area : 1; {pin}")).volts == 0.7


def test_ambiguous_operating_conditions_are_rejected(load):
    with pytest.raises(InputError, match="hot, cold differ in voltage"):
        load(TOY.replace(NOMINAL, HOT + COLD))


def test_compression_is_detected_from_content(load):
    assert load(gzip.compress(TOY.encode())).name == load(TOY, "cells.lib.gz").name == "toy"
    for module, name in ((bz2, "bzip2"), (lzma, "xz")):
        with pytest.raises(InputError, match=f"compressed with {name}"):
            load(module.compress(TOY.encode()))


def test_inverting_scan_flip_flop_is_recognised(load):
    scan = format_flip_flop("DFF", next_state="(!D * !SE) + (!SI * SE)", extra_pins=("SE", "SI"))
    gate = CellSelection(load(format_toy_library(DFF=scan))).flip_flop
    assert (gate.inputs, gate.truth_table) == (("C", "D"), INVERTER)
    assert gate.ties == {"SE": False, "SI": False}


@pytest.mark.parametrize("clock_gating", ["false", "true"])
@pytest.mark.parametrize(("next_state", "function"), [("D", "SN"), ("!D", "S"), ("D'", "!S")])
def test_inverting_storage_cells_match_reference(
    tmp_path, capsys, clock_gating, next_state, function
):
    pytest.importorskip("pyosys")
    latch = CELLS["LATCH"].replace('function : "S"', 'function : "SN"')
    text = format_toy_library(
        DFF=format_flip_flop("DFF", next_state, function), LATCH=latch, GATE="", SRAM=""
    )
    (path := tmp_path / "cells.lib").write_text(text)
    settings = [f"--set=machine.clock_gating={clock_gating}", "--set=workload.count=3"]
    # The command fails unless the netlist matches the reference model in every clock.
    assert main(["power", "table", *settings, "--liberty", str(path)]) == 0, capsys.readouterr().err


def test_corrupt_cache_entry_is_rebuilt(load, tmp_path):
    load(TOY)
    (path,) = tmp_path.rglob("values.f64")
    path.write_bytes(bytes(path.stat().st_size))
    arc = load(TOY).cells["INV"].pins["Y"].arcs[0]
    assert arc.time(0.0, 0.05) == pytest.approx([0.15])


def test_cached_records_reject_unlisted_types(tmp_path):
    (tmp_path / "values.f64").touch()
    (tmp_path / "records.json").write_text(json.dumps(["1 + 1", ["eval", 0]]))
    with pytest.raises(KeyError, match="eval"):
        load_records(tmp_path, [])
