"""The layout of a netlist, estimated from a placement."""

import math
from dataclasses import replace

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from ..cell_selection import MAX_INPUTS, Role
from ..netlist import ONE, Layout, Netlist
from .wires import Connectivity, estimate_ff_per_um, estimate_wiring

__all__ = ["lay_out_netlist"]

MAX_TREE_FANOUT = 64  # a clock net with more pins is not part of an existing clock tree


def lay_out_netlist(netlist: Netlist, wire_ff_per_um: float | None = None) -> Netlist:
    """Return `netlist` with clock trees and with the wire capacitances of a placement.

    The nets of `netlist` keep their indices. If it already has clock buffers, only a clock net with
    more than `MAX_TREE_FANOUT` pins gets a tree.

    Args:
        netlist: The mapped design.
        wire_ff_per_um: The capacitance of a wire, in fF per um of estimated length. The default is
            that of `estimate_ff_per_um`.

    Raises:
        InputError: If `wire_ff_per_um` is negative or not finite.
    """
    if wire_ff_per_um is not None and not 0 <= wire_ff_per_um < math.inf:
        raise InputError(f"wire_ff_per_um must be finite and at least 0; got {wire_ff_per_um}")

    readers, input_indices = netlist.pins
    is_wired = netlist.inputs[readers, input_indices] > ONE
    readers, input_indices = readers[is_wired], input_indices[is_wired]
    cells, areas, macro_lengths = _assign_cells(netlist)
    drivers = np.flatnonzero(~np.isin(netlist.roles, (Role.SOURCE, Role.MEMORY_INPUT)))
    gates = np.concatenate([readers, drivers])
    nets = np.concatenate([netlist.inputs[readers, input_indices], drivers])
    is_buffered = netlist.is_clock_buffer.any() & (np.bincount(nets)[nets] <= MAX_TREE_FANOUT)
    is_clock_sink = netlist.is_clock[nets] & ~is_buffered
    is_clock_sink[len(readers) :] = False
    is_port = np.zeros(len(netlist), bool)
    for port_nets in (*netlist.input_ports.values(), *netlist.output_ports.values()):
        is_port[port_nets] = True
    wiring = estimate_wiring(Connectivity(areas, cells[gates], nets, is_clock_sink, is_port))
    if wire_ff_per_um is None:
        inverter_um2 = netlist.cell_selection.inverter.cell.area_um2
        length_um, area_um2 = float(wiring.lengths.sum()), float(areas.sum())
        wire_ff_per_um = estimate_ff_per_um(length_um, area_um2, inverter_um2)

    buffer_count = len(wiring.buffer_inputs)
    inputs = np.vstack([netlist.inputs, np.full((buffer_count, MAX_INPUTS), ONE)])
    inputs[readers, input_indices] = wiring.pin_nets[: len(readers)]
    inputs[len(netlist) :, 0] = wiring.buffer_inputs
    lengths = wiring.lengths + np.bincount(nets, macro_lengths[gates], len(inputs))
    return replace(
        netlist,
        gates=[*netlist.gates, replace(netlist.cell_selection.buffer, role=Role.CLOCK)],
        kinds=np.append(netlist.kinds, np.full(buffer_count, len(netlist.gates))),
        inputs=inputs,
        owners=np.append(netlist.owners, netlist.owners[gates[wiring.buffer_pins]]),
        layout=Layout(lengths * wire_ff_per_um / 1000, wire_ff_per_um),
    )


def _assign_cells(netlist: Netlist) -> tuple[Ints, Floats, Floats]:
    """Return each gate's placed cell, each cell's area, and each gate's extra wire length per pin.

    The macros of a memory are outside the core, since no wire crosses them. All pins of a memory
    are one cell, with an inverter's area per pin, and each has a wire of half the memory's side.
    """
    representatives, areas = np.arange(len(netlist)), netlist.areas.copy()
    macro_lengths = np.zeros(len(netlist))
    memories = [[rom.enable, *rom.address, *rom.data] for rom in netlist.roms]
    memories += [[net for nets in ram.pins.values() for net in nets] for ram in netlist.rams]
    for pins in memories:
        representatives[pins] = pins[0]
        macro_lengths[pins] = math.sqrt(areas[pins].sum()) / 2
        areas[pins] = netlist.cell_selection.inverter.cell.area_um2
    _, cells = np.unique(representatives, return_inverse=True)
    return cells, np.bincount(cells, areas), macro_lengths
