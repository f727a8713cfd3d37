"""Estimated wires and clock trees beside those of routed designs, which are read from SPEF."""

import gzip
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from gate_tools import STA, adapt_library_for_opensta

from bitbayes.silicon.cell_selection import MAX_INPUTS, SOURCE, Gate, Role
from bitbayes.silicon.layout import annotate_netlist
from bitbayes.silicon.layout.clock_tree import compute_buffer_pulse_pj
from bitbayes.silicon.layout.spef import read_spef
from bitbayes.silicon.layout.wires import Connectivity, estimate_ff_per_um, estimate_wiring
from bitbayes.silicon.netlist import ONE, Netlist

# Alternate entries of SOURCE.txt, which is in order of die size.
TRAINING_DESIGNS = (
    "cfib_demo", "simon_cipher", "calonso88_rsa", "gray_sobel", "rtfb_collatz",
    "MichaelBell_mandelbrot", "kianv_bare_metal",
)  # fmt: skip
TEST_DESIGNS = (
    "vga_clock", "rajum_iterativeMAC", "dlmiles_muldiv8", "htfab_caterpillar", "rejunity_z80",
    "jamesrosssharp_1bitam", "algofoogle_raybox_zero",
)  # fmt: skip


class RoutedDesign:
    """The routed design `name` in the data `directory`, with the cells of `selection`."""

    def __init__(self, directory, name, selection):
        self.selection = selection
        self.parasitics = read_spef(directory / "layouts" / f"tt_um_{name}.spef.gz")
        self.nets = self.parasitics.nets
        self.cells, self.outputs = {}, defaultdict(list)
        for net_name, net in self.nets.items():
            for pin in net.pins:
                if pin.instance:
                    self.cells[pin.instance] = selection.library.cells[pin.cell]
                if pin.instance and pin.direction == "O":
                    self.outputs[pin.instance].append(net_name)
        self.clock_nets, self.tree_cells = ["clk"], set()
        for net_name in self.clock_nets:
            for pin in self.nets[net_name].pins:
                is_input = pin.instance and pin.direction == "I"
                if is_input and len(self.cells[pin.instance].list_pins("input")) == 1:
                    self.tree_cells.add(pin.instance)
                    self.clock_nets += self.outputs[pin.instance]

    def to_connectivity(self):
        """Return the design without its clock tree, which would reveal its placement."""
        names = [name for name in self.cells if name not in self.tree_cells]
        indices, clock_nets = {name: i for i, name in enumerate(names)}, set(self.clock_nets)
        pins, is_port = [], [True]
        for name, net in self.nets.items():
            if not (is_clock := name in clock_nets):
                is_port.append(any(not pin.instance for pin in net.pins))
            net_index = 0 if is_clock else len(is_port) - 1
            pins += [(indices[p.instance], net_index) for p in net.pins if p.instance in indices]
        pin_cells, pin_nets = np.array(pins).T
        areas = np.array([self.cells[name].area_um2 for name in names])
        return Connectivity(areas, pin_cells, pin_nets, pin_nets == 0, np.array(is_port))

    def compute_tree_pj(self):
        """Return the energy per pulse of the routed clock tree's wires and buffers."""
        volts, slew = self.selection.library.volts, self.selection.slew
        total_pj = sum(self.nets[name].capacitance_pf for name in self.clock_nets) * volts**2
        for instance in self.tree_cells:
            cell = self.cells[instance]
            if cell.list_pins("output"):  # an antenna diode has none
                load = sum(self.compute_load(name) for name in self.outputs[instance])
                total_pj += compute_buffer_pulse_pj(cell, np.array([load]), slew, volts)[0]
        return total_pj

    def compute_load(self, name):
        """Return the wire and pin capacitance of the net `name`, in pF."""
        net = self.nets[name]
        pins = [pin for pin in net.pins if pin.instance and pin.direction == "I"]
        return net.capacitance_pf + sum(
            self.cells[pin.instance].pins[pin.name].capacitance for pin in pins
        )

    def compute_netlist_loads(self):
        """Return `Netlist.loads` by net name, for a netlist that is annotated with the SPEF."""
        indices = {name: index for index, name in enumerate(self.nets, ONE + 1)}
        connections = defaultdict(dict)
        for name, net in self.nets.items():
            for pin in net.pins:
                if pin.instance and pin.direction == "I":
                    connections[pin.instance][pin.name] = indices[name]
        # Only loads are read, so a gate per instance follows the nets and drives none of them.
        gates, kinds = [SOURCE], [0] * (ONE + 1 + len(indices))
        inputs = np.full((len(kinds) + len(connections), MAX_INPUTS), ONE)
        for instance, pins in connections.items():
            inputs[len(kinds), : len(pins)] = list(pins.values())
            kinds.append(len(gates))
            gates.append(Gate(self.cells[instance], Role.LOGIC, tuple(pins), ""))
        netlist = Netlist(
            self.parasitics.design, self.selection, gates, np.array(kinds), inputs,
            np.zeros(len(kinds), int), [], {}, {}, [], [], {},
        )  # fmt: skip
        loads = annotate_netlist(netlist, self.parasitics, indices).loads
        return {name: loads[index] for name, index in indices.items()}

    def measure_opensta_loads(self, directory):
        """Return OpenSTA's load on each net, in pF, by name. Its files go to `directory`."""
        ports = {p.name: p.direction for n in self.nets.values() for p in n.pins if not p.instance}
        buses = {name.partition("[")[0]: direction for name, direction in ports.items()}
        lines = [f"module top ({', '.join(buses)});"]
        for bus, direction in buses.items():
            bits = "[7:0] " * (bus not in ports)
            lines.append(f"{'input' if direction == 'I' else 'output'} {bits}{bus};")
        wiring = defaultdict(list)
        for name, net in self.nets.items():
            identifier = name if name in ports else f"\\{name} "
            lines += [f"wire {identifier};"] * (name not in ports)
            for pin in net.pins:
                wiring[pin.instance].append(f".{pin.name}({identifier})")
        lines += [
            f"{c.name} \\{name} ({', '.join(wiring[name])});" for name, c in self.cells.items()
        ]
        (directory / "netlist.v").write_text("\n".join([*lines, "endmodule\n"]))
        (directory / "wires.spef").write_bytes(gzip.decompress(self.parasitics.path.read_bytes()))
        liberty = adapt_library_for_opensta(self.selection.library.files[0], set(), True)
        (directory / "cells.lib").write_text(liberty)
        (directory / "run.tcl").write_text(
            "read_liberty cells.lib; read_verilog netlist.v; link_design top\n"
            "read_spef wires.spef\n"
            "foreach net [get_nets *] {\n"
            '  puts "load [get_full_name $net] [$net capacitance rise [sta::cmd_corner] max]"\n'
            "}\nexit\n"
        )
        report = STA.run("-no_init", "-no_splash", "-exit", "run.tcl", directory=directory)
        loads = re.findall(r"^load (\S+) (\S+)", report.replace("\\", ""), re.MULTILINE)
        assert loads, report
        return {name: 1e12 * float(farads) for name, farads in loads}


class Comparison(NamedTuple):
    """A routed design's figures, and their estimates."""

    cell_count: int
    sink_count: int
    length_um: float
    area_um2: float
    routed_pf: float
    estimated_pf: float
    routed_tree_pj: float
    estimated_tree_pj: float


def compare_layout(design):
    """Place the `RoutedDesign` `design` from its connectivity, and return its `Comparison`."""
    connectivity, selection = design.to_connectivity(), design.selection
    wiring, volts = estimate_wiring(connectivity), selection.library.volts
    length_um, area_um2 = wiring.lengths.sum(), connectivity.areas.sum()
    ff_per_um = estimate_ff_per_um(length_um, area_um2, selection.inverter.cell.area_um2)
    capacitances = wiring.lengths * ff_per_um / 1000
    buffer, first_buffer = selection.buffer.cell, len(connectivity.is_port)
    buffer_pf = buffer.pins[selection.buffer.inputs[0]].capacitance
    sink_pf = selection.flip_flop.cell.pins[selection.flip_flop.inputs[0]].capacitance
    loads = (
        capacitances
        + sink_pf * np.bincount(wiring.pin_nets, minlength=len(capacitances))
        + buffer_pf * np.bincount(wiring.buffer_inputs, minlength=len(capacitances))
    )[first_buffer:]
    tree_pj = (capacitances[0] + capacitances[first_buffer:].sum()) * volts**2
    tree_pj += compute_buffer_pulse_pj(buffer, loads, selection.slew, volts).sum()
    return Comparison(
        cell_count=len(design.cells),
        sink_count=int(connectivity.is_clock_sink.sum()),
        length_um=length_um,
        area_um2=area_um2,
        routed_pf=sum(net.capacitance_pf for net in design.nets.values()),
        estimated_pf=capacitances.sum(),
        routed_tree_pj=design.compute_tree_pj(),
        estimated_tree_pj=tree_pj,
    )


def compute_rms_errors(comparisons):
    """Return the RMS relative errors of the wire capacitance and of the clock tree's energy."""
    ratios = [
        (item.estimated_pf / item.routed_pf, item.estimated_tree_pj / item.routed_tree_pj)
        for item in comparisons
    ]
    return np.sqrt(np.mean(np.square(np.subtract(ratios, 1)), axis=0))
