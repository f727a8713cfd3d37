"""Clock trees: their topology, by recursive bisection of the sinks, and their energy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints
from ..liberty import Cell
from ..liberty.cells import FALL, RISE
from ..netlist import Netlist

__all__ = ["ClockTrees", "build_clock_trees", "compute_buffer_pulse_pj", "compute_sink_pulse_pj"]

# The maximum number of sinks on a clock net, fitted to the layouts that `wires.py` credits.
CLOCK_FANOUT = 6


class ClockTrees(NamedTuple):
    """The buffers of all clock domains. Buffer i drives net `net_count + i`."""

    sink_nets: Ints  # by sink: the net that now drives it
    buffer_inputs: Ints  # by buffer: its input net
    buffer_positions: Floats
    buffer_sinks: Ints  # by buffer: the index of one of the sinks under it


def build_clock_trees(positions: Floats, nets: Ints, net_count: int) -> ClockTrees:
    """Return a buffer tree for each clock net with more than `CLOCK_FANOUT` sinks.

    Args:
        positions: The position of each sink, with shape (sinks, 2).
        nets: The clock net of each sink.
        net_count: The number of nets in the design, and so the first new net.
    """
    sink_count = len(nets)
    # A node is a sink or, from `sink_count` on, a buffer. There are fewer buffers than sinks.
    positions, inputs = np.tile(positions, (2, 1)), np.tile(nets, 2)
    sinks, node_count = np.arange(2 * sink_count), sink_count
    order = np.argsort(nets, kind="stable")
    for nodes in np.split(order, np.flatnonzero(np.diff(nets[order])) + 1):
        while len(nodes) > CLOCK_FANOUT:
            level_start, root = node_count, inputs[nodes[0]]
            for cluster in _split_nodes(positions, nodes, -(-len(nodes) // CLOCK_FANOUT)):
                positions[node_count] = positions[cluster].mean(axis=0)
                inputs[node_count], sinks[node_count] = root, sinks[cluster[len(cluster) // 2]]
                inputs[cluster] = net_count + node_count - sink_count
                node_count += 1
            nodes = np.arange(level_start, node_count)
    buffers = slice(sink_count, node_count)
    return ClockTrees(inputs[:sink_count], inputs[buffers], positions[buffers], sinks[buffers])


def _split_nodes(positions: Floats, nodes: Ints, cluster_count: int) -> Iterator[Ints]:
    """Yield `cluster_count` clusters of equal size, by bisecting the longer side of `nodes`."""
    if cluster_count == 1:
        yield nodes
        return
    axis = np.ptp(positions[nodes], axis=0).argmax()
    nodes = nodes[np.argsort(positions[nodes, axis], kind="stable")]
    lower_count = cluster_count // 2
    middle = len(nodes) * lower_count // cluster_count
    yield from _split_nodes(positions, nodes[:middle], lower_count)
    yield from _split_nodes(positions, nodes[middle:], cluster_count - lower_count)


def compute_buffer_pulse_pj(buffer: Cell, loads: Floats, slew: float, volts: float) -> Floats:
    """Return the energy of a pulse through `buffer` at each of `loads` (pF) and at `slew` (ns).

    It is the internal energy and the charge of the input pin, without the charge of the load.
    """
    pin = buffer.pins[buffer.list_pins("input")[0]]
    output = buffer.pins[buffer.list_pins("output")[0]]
    return pin.capacitance * volts**2 + np.sum(
        [
            pin.compute_energy(edge, slew)
            + output.compute_energy(edge, slew, loads, related=pin.name)
            for edge in (RISE, FALL)
        ],
        axis=0,
    )


def compute_sink_pulse_pj(netlist: Netlist) -> Floats:
    """Return each gate's share of its clock tree's energy, in pJ per pulse of its first input.

    The energy is that of the tree's buffers and of the wires of all clock nets. It excludes the
    sinks' own pins. Each net's energy is divided equally among the gates that read it, down to the
    flip-flops, latches and clock gates. A buffer without a load keeps its share.
    """
    selection, clocks = netlist.cell_selection, netlist.inputs[:, 0]
    volts = selection.library.volts
    net_pj = netlist.wire_capacitances * netlist.is_clock * volts**2
    shares = np.zeros(len(netlist))
    for gate, nets in netlist.group_by_gate():
        if netlist.is_clock_buffer[nets[0]]:
            loads = netlist.loads[nets]
            shares[nets] = compute_buffer_pulse_pj(gate.cell, loads, selection.slew, volts)

    readers = np.flatnonzero(netlist.is_clock[clocks])
    fanouts = np.bincount(clocks[readers], minlength=len(netlist))
    is_branch = netlist.is_clock_buffer & (fanouts > 0)
    while True:
        net_pj[is_branch] += shares[is_branch]
        shares[is_branch] = 0.0
        if not net_pj.any():
            return shares
        shares[readers] += net_pj[clocks[readers]] / fanouts[clocks[readers]]
        net_pj[:] = 0.0
