"""Static timing from the library's delay tables, with an ideal clock and lumped wire loads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.errors import ToolError
from ..support.mapping_rules import RamPorts
from .cell_selection import Gate, Role
from .graphs import compute_depths, find_cycles
from .netlist import ONE, Netlist

__all__ = ["Timing", "analyse_timing", "compute_logic_levels"]

LAUNCHING_ROLES = (Role.FLIP_FLOP, Role.LATCH, Role.MEMORY_OUTPUT)


@dataclass(frozen=True, eq=False)
class Timing:
    """Timing results in ns. The arrays have shape (2, nets): rising edges, then falling."""

    arrivals: Floats
    slews: Floats  # the maximum over all arcs
    period_ns: float  # the minimum clock period that meets every setup time

    @property
    def fmax_mhz(self) -> float:
        """The maximum clock frequency."""
        return 1000 / self.period_ns


def compute_logic_levels(netlist: Netlist) -> Ints:
    """Return the number of logic gates on the longest path from a register or input to each net.

    Raise `ToolError` if `netlist` has a combinational loop.
    """
    readers, input_indices = netlist.pins
    logic = netlist.roles[readers] == Role.LOGIC
    tails, heads = netlist.inputs[readers, input_indices][logic], readers[logic]
    _, looped = find_cycles(len(netlist), tails, heads)
    if looped.any():
        path = netlist.instances[netlist.owners[looped.argmax()]].path
        raise ToolError(f"the netlist has a combinational loop through {path}")
    return compute_depths(len(netlist), tails, heads)


def analyse_timing(netlist: Netlist) -> Timing:
    """Return the arrival times, slews and minimum clock period of `netlist`.

    Inputs arrive at the clock edge, and outputs are required by the next edge.
    """
    ideal = np.isin(netlist.roles, (Role.SOURCE, Role.CLOCK, Role.MEMORY_INPUT))
    arrivals = np.zeros((2, len(netlist)))
    slews = np.tile(np.where(ideal, netlist.cell_selection.slew, 0.0), (2, 1))
    arrivals[:, : ONE + 1] = -np.inf

    keys = compute_logic_levels(netlist) * len(netlist.gates) + netlist.kinds
    order = np.argsort(keys, kind="stable")
    batches = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    for nets in batches:
        gate = netlist.gates[netlist.kinds[nets[0]]]
        if gate.role == Role.LOGIC or gate.role in LAUNCHING_ROLES:
            _propagate_arrivals(netlist, gate, nets, arrivals, slews)

    required = _compute_required_times(netlist, arrivals, slews)
    half_period_ns = _compute_half_period(netlist, batches, arrivals, slews, required)
    return Timing(arrivals, slews, max(float(required.max()), 2 * half_period_ns))


def _compute_required_times(netlist: Netlist, arrivals: Floats, slews: Floats) -> Floats:
    """Return, by net, the earliest clock edge that meets its gate's setup times.

    An output port is constrained by its arrival time. An unconstrained net gets -inf.
    """
    required = np.full(len(netlist), -np.inf)
    for nets in netlist.output_ports.values():
        required[nets] = arrivals[:, nets].max(axis=0)
    for gate, nets in netlist.group_by_gate():
        for index, name in enumerate(gate.inputs):
            input_nets = netlist.inputs[nets, index]
            for arc in gate.cell.pins[name].arcs:
                if arc.kind.startswith("setup"):
                    setup = arc.time(netlist.cell_selection.slew, slews[arc.edge, input_nets])
                    required[nets] = np.maximum(
                        required[nets], arrivals[arc.edge, input_nets] + setup
                    )
    return required


def _compute_half_period(
    netlist: Netlist, batches: Sequence[Ints], arrivals: Floats, slews: Floats, required: Floats
) -> float:
    """Return the minimum half period that the double-pumped RAMs allow, in ns.

    Each access takes half a period. An asynchronous read starts at the falling edge, so the paths
    to its address and from its data have half a period each. Each of `batches` has the nets of
    identical gates, in topological order.
    """
    limits: list[float | np.floating] = [0.0]
    read_arrivals = np.full_like(arrivals, -np.inf)
    for ram, pins in netlist.rams:
        if ram.tiling.is_double_pumped:
            limits.append(arrivals[:, pins["data"]].max())
        if ram.tiling.ports == RamPorts.ASYNCHRONOUS_READ:
            limits.append(required[pins["address"]].max())
            read_arrivals[:, pins["data"]] = arrivals[:, pins["data"]]
    if np.isfinite(read_arrivals).any():
        for nets in batches:
            if (gate := netlist.gates[netlist.kinds[nets[0]]]).role == Role.LOGIC:
                _propagate_arrivals(netlist, gate, nets, read_arrivals, slews)
        limits.append(_compute_required_times(netlist, read_arrivals, slews).max())
    return float(max(limits))


def _propagate_arrivals(
    netlist: Netlist, gate: Gate, nets: Ints, arrivals: Floats, slews: Floats
) -> None:
    """Update `arrivals` and `slews` in place for `nets`, which instances of `gate` drive."""
    loads = netlist.loads[nets]
    for arc in gate.cell.pins[gate.output].arcs:
        if gate.role == Role.LOGIC and arc.related in gate.inputs:
            input_nets = netlist.inputs[nets, gate.inputs.index(arc.related)]
            causes = [(arrivals[e, input_nets], slews[e, input_nets]) for e in arc.input_edges]
        elif gate.role in LAUNCHING_ROLES and arc.kind.endswith("_edge"):
            causes = [(np.zeros(1), np.array([netlist.cell_selection.slew]))]
        else:
            continue
        arrival, slew = arrivals[arc.edge], slews[arc.edge]
        for start, input_slew in causes:
            arrival[nets] = np.maximum(arrival[nets], start + arc.time(input_slew, loads))
            if arc.slew:
                slew[nets] = np.maximum(slew[nets], arc.slew(input_slew, loads))
