"""Buffer tree insertion for nets with a high fan-out."""

from dataclasses import replace

import numpy as np

from .cell_selection import BUFFER_FANOUT, MAX_INPUTS
from .netlist import ONE, Netlist

__all__ = ["insert_buffers"]

GATE_FANOUT = 10
ROOT_FANOUT = 3  # the maximum number of buffers that the root of a tree drives


def insert_buffers(netlist: Netlist) -> Netlist:
    """Return `netlist` with a buffer tree on every net whose fan-out exceeds its limit.

    A gate drives at most `GATE_FANOUT` pins, and a buffer at most `BUFFER_FANOUT`. A buffer belongs
    to the instance that it drives, since that instance causes the load. Clock nets are ideal and
    are not buffered.
    """
    gates = [*netlist.gates, netlist.cell_selection.buffer]
    netlist, roots = replace(netlist, gates=gates), np.zeros(0, int)
    while True:
        readers, input_indices = netlist.pins
        nets = netlist.inputs[readers, input_indices]
        fanouts = np.bincount(nets, minlength=len(netlist))
        limits = np.full(len(netlist), GATE_FANOUT)
        limits[roots] = ROOT_FANOUT
        limits[netlist.kinds == len(gates) - 1] = BUFFER_FANOUT
        is_overloaded = (fanouts > limits) & ~netlist.is_clock
        is_overloaded[: ONE + 1] = False
        if not is_overloaded.any():
            return netlist

        # Distribute the pins of each overloaded net evenly, in order, over new buffers.
        pins = np.flatnonzero(is_overloaded[nets])
        pins = pins[np.argsort(nets[pins], kind="stable")]
        readers, input_indices, nets = readers[pins], input_indices[pins], nets[pins]
        buffer_counts = np.where(is_overloaded, -(-fanouts // BUFFER_FANOUT), 0)
        ranks = np.arange(len(nets)) - np.searchsorted(nets, nets)
        buffers = (np.cumsum(buffer_counts) - buffer_counts)[nets] + ranks * buffer_counts[
            nets
        ] // fanouts[nets]

        _, first_pins, counts = np.unique(buffers, return_index=True, return_counts=True)
        middle_pins = first_pins + counts // 2
        drivers = roots = nets[middle_pins]
        inputs = np.concatenate([netlist.inputs, np.full((len(drivers), MAX_INPUTS), ONE)])
        inputs[readers, input_indices] = len(netlist) + buffers
        inputs[len(netlist) :, 0] = drivers
        netlist = replace(
            netlist,
            kinds=np.concatenate([netlist.kinds, np.full(len(drivers), len(gates) - 1)]),
            inputs=inputs,
            owners=np.concatenate([netlist.owners, netlist.owners[readers[middle_pins]]]),
        )
