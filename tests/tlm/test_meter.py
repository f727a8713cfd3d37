"""Declared events and inventory: a name that does not match is an error, never a zero cost."""

import re

import pytest

from bitbayes import flows, tlm
from bitbayes.support.errors import InputError, log_warning
from bitbayes.tlm.energy.kinds import BUILTIN_KINDS

FILTER = tlm.ModuleKind("fir", probes=["out"], events=["products"], inventory=["adder_bits"])
FILTER_ENTRY = """
[kinds.fir]
clock_pj = {free_edges = 1, edges_on_ones = 0}
switching_pj = {out = 2, products = 3, bit_writes = 0}
area_um2 = {flip_flops = 10, adder_bits = 5}
"""


def compute_filter_energy(entry, tmp_path):
    """Return the energy of a `FILTER` module under the shipped technology plus `entry`."""
    (path := tmp_path / "fir.toml").write_text(tlm.load_coefficients("sg13g2").to_toml() + entry)
    system = tlm.System()
    meter = tlm.Module("filter", system).metered(FILTER, flip_flops=4, adder_bits=8)
    meter.count(out=10, products=100)
    system.run(clocks=50)
    return tlm.account(system, tlm.Costing(tlm.load_coefficients(str(path)))).modules["filter"]


def test_declared_kind_uses_its_technology_entry(tmp_path):
    energy = compute_filter_energy(FILTER_ENTRY, tmp_path)
    assert (energy.clock_pj, energy.switching_pj, energy.area_um2) == (200, 320, 80)
    assert energy.toggles == 10


def test_declared_kind_without_entry_uses_generic_coefficients_with_warning(tmp_path, caplog):
    log_warning.cache_clear()
    toggle_pj = tlm.load_coefficients("sg13g2").generic.switching_pj["toggles"]
    assert compute_filter_energy("", tmp_path).switching_pj == pytest.approx(10 * toggle_pj)
    assert "no coefficients for filter, so" in caplog.text


def test_toggles_coefficient_applies_to_probes_without_their_own(tmp_path):
    entry = FILTER_ENTRY.replace("out = 2", "toggles = 7")
    assert compute_filter_energy(entry, tmp_path).switching_pj == 370


@pytest.mark.parametrize(
    "key",
    [
        "clock_pj.free_edges",
        "switching_pj.out",
        "switching_pj.products",
        "switching_pj.bit_writes",
        "area_um2.flip_flops",
        "area_um2.adder_bits",
    ],
)
def test_missing_coefficient_error_names_key(key, tmp_path):
    entry = FILTER_ENTRY.replace(f"{key.partition('.')[2]} =", "renamed =")
    with pytest.raises(InputError, match=re.escape(f"no coefficient kinds.fir.{key};")):
        compute_filter_energy(entry, tmp_path)


def test_renamed_coefficient_of_builtin_kind_fails_run(tmp_path):
    text = tlm.load_coefficients("sg13g2").to_toml().replace("bus_loads =", "bus_toggles =")
    (path := tmp_path / "renamed.toml").write_text(text)
    with pytest.raises(InputError, match=r"kinds\.ram(_gated)?\.switching_pj\.bus_loads"):
        flows.run("table", {"technology.library": path})


@pytest.mark.parametrize("event", ["product", "ram_reads", "reads"])
def test_undeclared_event_error_names_kind_and_event(event):
    meter = tlm.Meter(FILTER, adder_bits=8)
    meter.count(out=1, products=1)
    with pytest.raises(InputError, match=f"'fir' does not declare the event '{event}'"):
        meter.count(**{event: 1})


def test_kind_given_by_name_declares_only_probes_and_register_events():
    meter = tlm.Meter("debouncer", probes=["held"], registers=[(8, 1)], gate_bits=3)
    meter.count(held=5, bit_writes=8)
    assert meter.totals == {"held": 5, "bit_writes": 8}
    with pytest.raises(InputError, match=r"the event 'hold', in `metered.*did you mean 'held'"):
        meter.count(hold=5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"adder_bits": 8, "mux_bits": 1}, "does not declare the inventory item 'mux_bits'"),
        ({"adder_bits": 8, "probes": ["in"]}, "does not declare the probe 'in'"),
        ({}, "needs the inventory item 'adder_bits'"),
        ({"adder_bits": 8, "roms": [(64, 8, 1)]}, "needs the event 'reads'"),
    ],
)
def test_meter_rejects_arguments_that_differ_from_declaration(arguments, message):
    with pytest.raises(InputError, match=message):
        tlm.Meter(FILTER, **arguments)


@pytest.mark.parametrize("kind", ["ram", "wires", tlm.ModuleKind("ram", probes=["data"])])
def test_custom_kind_with_builtin_name_is_rejected(kind):
    with pytest.raises(InputError, match=r"kind '(ram|wires)' collides with a built-in kind"):
        tlm.Module("custom", tlm.System()).metered(kind)


def test_kind_rejects_gated_suffix_and_string_of_names():
    with pytest.raises(InputError, match="'ram_gated' must not end in '_gated'"):
        tlm.Meter("ram_gated")
    with pytest.raises(InputError, match="`probes` of module kind 'fir' must be a list"):
        tlm.Meter("fir", probes="out")


def test_shipped_technology_lists_exactly_declared_names():
    entries = tlm.load_coefficients("sg13g2").kinds
    assert {key.removesuffix("_gated") for key in entries} == BUILTIN_KINDS.keys()
    for key, entry in entries.items():
        kind = BUILTIN_KINDS[key.removesuffix("_gated")]
        gating_items = {"gated_flip_flops", "clock_gates"} if key != kind.name else set()
        assert entry.switching_pj.keys() == {*kind.probes, *kind.events, "bit_writes"}, key
        assert entry.area_um2.keys() == {*kind.inventory, "flip_flops", *gating_items}, key
        assert not entry.sparse
