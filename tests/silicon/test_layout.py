"""Placement, wires and clock trees, against known optima, routed layouts and OpenSTA."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import routed_layouts as layouts
from gate_tools import measure_opensta_fmax_mhz
from toy_library import write_toy_library

from bitbayes.silicon.cell_selection import CellSelection, Role
from bitbayes.silicon.export import export_netlist
from bitbayes.silicon.layout import annotate_netlist, compute_sink_pulse_pj, lay_out_netlist
from bitbayes.silicon.layout.clock_tree import CLOCK_FANOUT, compute_buffer_pulse_pj
from bitbayes.silicon.layout.spef import Parasitics, SpefNet, read_spef
from bitbayes.silicon.layout.wires import Connectivity, compute_net_lengths, estimate_wiring
from bitbayes.silicon.liberty import load_library
from bitbayes.silicon.netlist import ONE, Block, Instance, Rom
from bitbayes.silicon.simulation import Simulator, Stimulus
from bitbayes.silicon.synthesis import synthesise_netlist
from bitbayes.silicon.timing import analyse_timing
from bitbayes.support.errors import InputError

ACCUMULATOR = "always @(posedge clk) if (a) y <= y + b;"


def build_netlist(library, body=ACCUMULATOR, *, width=48, gating=False):
    ports = f"input clk, input a, input [{width - 1}:0] b, output {{}} [{width - 1}:0] y"
    inner = {"inner.v": f"module inner ({ports.format('reg')});\n{body}\nendmodule"}
    top = f"module top ({ports.format('')}); inner u (.clk(clk), .a(a), .b(b), .y(y)); endmodule"
    instances = [Instance("u", Block("inner", inner), "all")]
    sources = inner | {"top.v": top}
    return synthesise_netlist(sources, "top", instances, library, clock_gating=gating)


def simulate_netlist(netlist):
    """Return the levels of `y` under a fixed random stimulus, and the activity."""
    a, b = np.random.default_rng(1).integers([2, 1 << 48], size=(50, 2)).T.tolist()
    simulator = Simulator(netlist, analyse_timing(netlist), Stimulus({"a": a, "b": b}))
    return np.vstack(list(simulator.run_cycles(50, netlist.output_ports["y"]))), simulator.activity


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return load_library(write_toy_library(tmp_path_factory.mktemp("toy")))


@pytest.fixture(scope="module")
def sg13g2(data):
    return CellSelection(load_library(list(data.glob("ihp_sg13g2/*.lib"))))


def test_net_lengths_match_hand_computed_values():
    triangle, square = [(0, 0), (4, 1), (2, 3)], [(0, 0), (0, 10), (10, 0), (10, 10)]
    positions = np.array([(5, 5), *triangle, *square], float)
    lengths = compute_net_lengths(positions, np.array([0, 0, 1, 4, 8]))
    assert lengths == pytest.approx([0, 0, 7, 0.88 * 30])


def test_shuffled_mesh_is_placed_near_its_optimum():
    """The optimum is a grid, in which each net has the length of one cell pitch: 1 um."""
    grid = np.random.default_rng(2).permutation(400).reshape(20, 20)
    pins = np.concatenate([np.stack([g[1:], g[:-1]], axis=-1).ravel() for g in (grid, grid.T)])
    is_false = np.zeros(len(pins), bool)
    mesh = Connectivity(
        np.full(400, 0.72), pins, np.arange(len(pins)) // 2, is_false, is_false[::2]
    )
    lengths = estimate_wiring(mesh).lengths
    assert 0.9 < lengths.mean() < 1.3
    assert np.array_equal(estimate_wiring(mesh).lengths, lengths)


@pytest.mark.parametrize("gating", [False, True])
def test_clock_tree_limits_fanout_and_preserves_behaviour(toy, gating):
    netlist = build_netlist(toy, gating=gating)
    laid_out = lay_out_netlist(netlist)
    fanouts = np.bincount(laid_out.inputs.ravel(), minlength=len(laid_out))
    assert fanouts[laid_out.is_clock].max() <= CLOCK_FANOUT
    assert laid_out.is_clock_buffer.sum() == 8 + 2  # for 48 flip-flops
    assert laid_out.is_clock_gate.sum() == gating
    levels, activity = simulate_netlist(laid_out)
    expected_levels, expected_activity = simulate_netlist(netlist)
    assert np.array_equal(levels, expected_levels)
    assert np.array_equal(activity.toggles[: len(netlist)], expected_activity.toggles)
    assert len(lay_out_netlist(laid_out)) == len(laid_out)


def test_single_clock_buffer_is_not_taken_for_a_tree(toy):
    netlist = lay_out_netlist(build_netlist(toy, width=72))
    buffers, inputs = np.flatnonzero(netlist.is_clock_buffer), netlist.inputs.copy()
    inputs[netlist.roles == Role.FLIP_FLOP, 0] = buffers[0]
    assert len(lay_out_netlist(replace(netlist, inputs=inputs))) == len(netlist) + 12 + 2


@pytest.mark.parametrize("gating", [False, True])
def test_sink_shares_sum_to_the_energy_of_the_tree(toy, gating):
    netlist = lay_out_netlist(build_netlist(toy, gating=gating))
    selection, shares = netlist.cell_selection, compute_sink_pulse_pj(netlist)
    loads = netlist.loads[netlist.is_clock_buffer]
    buffer_pj = compute_buffer_pulse_pj(selection.buffer.cell, loads, selection.slew, toy.volts)
    wire_pj = netlist.wire_capacitances[netlist.is_clock] * toy.volts**2
    assert shares.sum() == pytest.approx(buffer_pj.sum() + wire_pj.sum())
    assert shares[netlist.roles == Role.FLIP_FLOP].all()
    assert not shares[netlist.is_clock_buffer | (netlist.roles == Role.LOGIC)].any()


def test_wires_scale_with_the_option_and_lower_fmax(toy):
    netlist = build_netlist(toy)
    light, heavy = (lay_out_netlist(netlist, ff_per_um) for ff_per_um in (0.1, 0.3))
    assert not netlist.wire_capacitances.any()
    assert heavy.layout.wire_ff_per_um == 0.3
    assert heavy.loads - heavy.pin_loads == pytest.approx(3 * light.wire_capacitances)
    assert analyse_timing(heavy).fmax_mhz < analyse_timing(light).fmax_mhz
    for invalid in (-1.0, np.nan, np.inf):
        with pytest.raises(InputError, match="wire_ff_per_um"):
            lay_out_netlist(netlist, invalid)


@pytest.mark.parametrize("body", ["always @* y = b;", "always @* y = ~b;"])
def test_design_with_at_most_one_cell_is_laid_out(toy, body):
    netlist = lay_out_netlist(build_netlist(toy, body, width=1))
    assert np.isfinite(netlist.loads).all()
    assert netlist.wire_capacitances.min() == 0


def test_macro_pins_have_wires_of_half_the_memory_side(toy, tmp_path):
    ports = "input clk, input enable, input [2:0] address, output [3:0] data"
    inner = {"inner.v": f"module inner ({ports}); endmodule"}
    top = """module top (input clk, input a, input [2:0] b, output [3:0] y);
        inner u (.clk(clk), .enable(a), .address(b), .data(y)); endmodule"""
    rom = Rom(range(8), toy.srams[0], macro_count=10, read_pj=1.0, idle_pj=0.0)
    instances = [Instance("u", Block("inner", inner, rom), "all")]
    netlist = synthesise_netlist(inner | {"top.v": top}, "top", instances, toy)
    netlist = lay_out_netlist(netlist, wire_ff_per_um=1000)
    nets = [*netlist.input_ports["b"], *netlist.output_ports["y"]]
    assert netlist.areas.sum() == 100**2
    assert netlist.wire_capacitances[nets] == pytest.approx(50, abs=3)  # plus the wire to the port

    simulator = Simulator(netlist, analyse_timing(netlist), Stimulus({"a": [1], "b": [2]}))
    list(simulator.run_cycles(2, netlist.output_ports["y"]))
    export_netlist(simulator.activity, 100, tmp_path)
    spef_nets = read_spef(tmp_path / "wires.spef").nets.values()
    total_pf = sum(net.capacitance_pf for net in spef_nets)
    assert total_pf == pytest.approx(netlist.wire_capacitances.sum(), rel=1e-5)


def test_annotation_adds_aliases_and_reports_missing_nets(toy):
    netlist = build_netlist(toy, "always @* y = ~b;", width=1)
    (b,), (y,) = netlist.input_ports["b"], netlist.output_ports["y"]
    names = {"b": b, "y": y, "alias": y, "tie": ONE}
    nets = {name: SpefNet(0.25, []) for name in names}
    parasitics = Parasitics(Path("top.spef"), "other", nets, includes_pins=False)
    annotated = annotate_netlist(netlist, parasitics, names)
    assert annotated.wire_capacitances[[b, y, ONE]].tolist() == [0.25, 0.5, 0]
    inclusive = annotate_netlist(netlist, replace(parasitics, includes_pins=True), names)
    assert inclusive.loads[b] == pytest.approx(0.25)
    del nets["b"]
    with pytest.raises(InputError, match=r"such as b; it is truncated.*DESIGN is other"):
        annotate_netlist(netlist, parasitics, names)


@pytest.mark.needs("sta")
def test_exported_spef_gives_opensta_the_same_fmax(sg13g2, tmp_path):
    netlist = build_netlist(sg13g2.library)
    laid_out = lay_out_netlist(netlist)
    export_netlist(simulate_netlist(laid_out)[1], 100, tmp_path)
    nets = read_spef(tmp_path / "wires.spef").nets.values()
    total_pf = sum(net.capacitance_pf for net in nets)
    assert total_pf == pytest.approx(laid_out.wire_capacitances.sum(), rel=1e-5)
    expected = measure_opensta_fmax_mhz(laid_out, sg13g2.library.files[0], tmp_path)
    assert analyse_timing(laid_out).fmax_mhz == pytest.approx(expected, rel=0.01)
    assert analyse_timing(netlist).fmax_mhz > 1.05 * expected


def test_estimates_match_routed_layouts_outside_the_training_set(data, sg13g2):
    designs = [layouts.RoutedDesign(data, name, sg13g2) for name in layouts.TEST_DESIGNS[:4]]
    wire_error, tree_error = layouts.compute_rms_errors(map(layouts.compare_layout, designs))
    assert wire_error < 0.10
    assert tree_error < 0.15


@pytest.mark.needs("sta")
def test_loads_from_spef_equal_those_of_opensta(data, sg13g2, tmp_path):
    design = layouts.RoutedDesign(data, layouts.TEST_DESIGNS[0], sg13g2)
    expected = design.measure_opensta_loads(tmp_path)
    loads = design.compute_netlist_loads()
    assert loads == pytest.approx({name: expected[name] for name in loads}, rel=1e-4)
