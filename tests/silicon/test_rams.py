"""RAMs in the toy library's macros, against a sequential model and hand-computed values."""

import numpy as np
import pytest
from toy_library import write_toy_library

from bitbayes.silicon.energy import DynamicEnergyModel, EnergyComponent, compute_leakage_nw
from bitbayes.silicon.liberty import load_library
from bitbayes.silicon.netlist import Block, Instance, Ram
from bitbayes.silicon.simulation import Simulator, Stimulus
from bitbayes.silicon.synthesis import synthesise_netlist
from bitbayes.silicon.timing import analyse_timing
from bitbayes.support.mapping_rules import RamPorts, tile_memory

WORDS, BITS = 20, 6  # 2 banks of 2 macros, each of 16 x 4 bits
COMMON_INPUTS = {"write": 1, "write_data": BITS, "address": 5}
INPUT_WIDTHS = {
    RamPorts.SINGLE: COMMON_INPUTS | {"rst": 1, "read": 1},
    RamPorts.SYNCHRONOUS_READ: COMMON_INPUTS
    | {"rst": 1, "read": 1, "blank": 1, "write_address": 5},
    RamPorts.ASYNCHRONOUS_READ: COMMON_INPUTS | {"write_address": 5},
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return load_library(write_toy_library(tmp_path_factory.mktemp("toy")))


def build_netlist(library, ports):
    inputs = [f"input [{width - 1}:0] {name}" for name, width in INPUT_WIDTHS[ports].items()]
    declarations = ", ".join(["input clk", *inputs, f"output [{BITS - 1}:0] data"])
    wiring = ", ".join(f".{name}({name})" for name in ("clk", *INPUT_WIDTHS[ports], "data"))
    inner = {"inner.v": f"module inner ({declarations}); endmodule"}
    top = {"top.v": f"module top ({declarations}); inner u ({wiring}); endmodule"}
    ram = Ram(tile_memory(WORDS, BITS, library.macros, ports), library.srams[0])
    return synthesise_netlist(
        inner | top, "top", [Instance("u", Block("inner", inner, ram=ram), "all")], library
    )


def simulate_netlist(netlist, inputs, run_lengths):
    """Return the `data` output in every cycle, and the activity."""
    simulator = Simulator(netlist, analyse_timing(netlist), Stimulus(inputs))
    nets = netlist.output_ports["data"]
    levels = [chunk for length in run_lengths for chunk in simulator.run_cycles(length, nets)]
    return (np.vstack(levels) @ (1 << np.arange(BITS))).tolist(), simulator.activity


def compute_expected_data(ports, inputs):
    contents, register, outputs = [0] * WORDS, 0, []
    for values in zip(*inputs.values(), strict=True):
        pins = dict(zip(inputs, values, strict=True))
        word = contents[pins["address"]]
        outputs.append(word if ports == RamPorts.ASYNCHRONOUS_READ else register)
        if pins.get("read"):
            register = 0 if pins.get("blank") else word
        if pins.get("rst"):
            register = 0
        if pins["write"]:
            contents[pins.get("write_address", pins["address"])] = pins["write_data"]
    return outputs


@pytest.mark.parametrize("hold_cycles", [1, 3, 70])
@pytest.mark.parametrize("ports", RamPorts)
def test_random_accesses_match_sequential_model(library, ports, hold_cycles):
    generator, row_count = np.random.default_rng(hold_cycles), 300
    limits = {"address": WORDS, "write_address": WORDS, "write_data": 1 << BITS}
    inputs = {
        name: generator.integers(limits.get(name, 2), size=row_count)
        for name in INPUT_WIDTHS[ports]
    }
    for name in inputs.keys() & {"rst", "blank"}:
        inputs[name] &= generator.random(row_count) < 0.2
    if ports == RamPorts.SINGLE:
        inputs["read"] &= 1 - inputs["write"]
    inputs = {name: np.repeat(values, hold_cycles).tolist() for name, values in inputs.items()}
    run_lengths = [1, 64, 7, 1, row_count * hold_cycles - 73]

    outputs, _ = simulate_netlist(build_netlist(library, ports), inputs, run_lengths)
    assert outputs == compute_expected_data(ports, inputs)
    assert len(set(outputs)) > 10


@pytest.mark.parametrize(
    ("ports", "read_count", "macro_clocks_per_period", "period_ns"),
    [
        (RamPorts.SINGLE, 1, 1, 0.3),  # the setup time
        (RamPorts.SYNCHRONOUS_READ, 1, 2, 0.3),
        # Reads at two address changes and after one write to the addressed word.
        (RamPorts.ASYNCHRONOUS_READ, 3, 2, 2 * 0.3),
    ],
)
def test_energy_area_and_period_match_hand_computed_values(
    library, ports, read_count, macro_clocks_per_period, period_ns
):
    inputs = {
        "write": [1, 0, 0, 1, 0, 0, 0, 0],
        "write_address": [9, 0, 0, 17, 0, 0, 0, 0],
        "write_data": [5] * 8,
        "read": [0, 0, 0, 0, 0, 1, 0, 0],
        "address": [0, 0, 17, 17, 17, 17, 2, 2],
        "rst": [0] * 8,
        "blank": [0] * 8,
    }
    netlist = build_netlist(library, ports)
    _, activity = simulate_netlist(netlist, inputs, [8])

    idle_count = 4 * 8 * macro_clocks_per_period - 2 * (read_count + 2)
    expected_pj = 2 * (read_count * 10 + 2 * 12) + idle_count * 0.5
    timing = analyse_timing(netlist)
    energies_pj = DynamicEnergyModel(netlist, timing).compute_energy_pj(activity)
    assert energies_pj[EnergyComponent.INTERNAL].sum() == pytest.approx(expected_pj)
    assert (netlist.areas.sum(), compute_leakage_nw(activity).sum()) == (4000, 4)
    assert timing.period_ns == pytest.approx(period_ns)
