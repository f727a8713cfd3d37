"""Compilation of a netlist to a simulator program: groups of gates in topological order.

A group is a feedback loop within an instance, or the gates between two such loops. The order
affects only the number of iterations to convergence, not the result.
"""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Bools, Ints
from .cell_selection import MAX_INPUTS, Gate, Role
from .graphs import compute_depths, find_cycles
from .netlist import Netlist
from .timing import Timing, compute_logic_levels

__all__ = ["KIND", "OUTPUT", "RAM_FLAG", "Program", "compile_netlist"]

KIND, OUTPUT = MAX_INPUTS, MAX_INPUTS + 1  # a step's columns, after its inputs
RAM_FLAG = 3  # for a memory's data pin, the column that is 1 in a RAM and 0 in a ROM


class Program(NamedTuple):
    """A compiled netlist. A step evaluates one gate; a kind is an index of `Netlist.gates`."""

    steps: Ints  # a row per gate
    roles: Ints  # by kind
    widths: Ints  # by kind: the number of inputs
    terms: Ints  # by kind: its function as an XOR of ANDs, with a word of 0s or 1s per product
    planes: Ints  # the ROM contents, as concatenated bit planes
    starts: Ints  # by group: its first step; group 0 is the constants and inputs
    looped: Bools  # by group
    export_starts: Ints  # by group: its first entry in `exports`
    exports: Ints  # the nets that other groups read
    reader_starts: Ints  # by export: its first entry in `readers`
    readers: Ints  # groups
    clocked: Ints  # (step, group) for each step that depends on the previous cycle
    ram_groups: Ints  # by RAM: its group
    latest_first: Ints  # by step: its input indices, by descending arrival time


def compile_netlist(netlist: Netlist, timing: Timing) -> Program:
    """Return the program for `netlist`. `timing` orders each gate's inputs by arrival time."""
    tails, heads = _list_edges(netlist)
    order, starts, looped = _partition_groups(netlist, tails, heads)
    groups = np.empty(len(netlist), np.int64)
    groups[order] = np.repeat(np.arange(len(looped)), np.diff(starts))

    # Sort by the driver's step index, so that the exports of a group are contiguous.
    crossing = groups[tails] != groups[heads]
    links = np.unique(np.argsort(order)[tails[crossing]] * len(looped) + groups[heads[crossing]])
    exported, reader_starts = np.unique(links // len(looped), return_index=True)

    steps = np.column_stack([netlist.inputs, netlist.kinds, np.arange(len(netlist))])
    planes = [np.zeros(0, np.uint8)]
    for rom_instance in netlist.roms:
        contents = np.array(rom_instance.rom.contents, object)
        for bit, net in enumerate(rom_instance.data):
            steps[net, :4] = (
                rom_instance.enable,
                rom_instance.address_bits,
                sum(map(len, planes)),
                0,
            )
            planes.append((contents >> bit & 1).astype(np.uint8))
    for index, (_, pins) in enumerate(netlist.rams):
        for bit, net in enumerate(pins["data"]):
            steps[net, :4] = index, bit, 0, 1

    clocked_roles = (Role.FLIP_FLOP, Role.CLOCK, Role.MEMORY_INPUT)
    clocked = np.flatnonzero(np.isin(netlist.roles[order], clocked_roles))
    widths = np.array([len(gate.inputs) for gate in netlist.gates])
    arrivals = timing.arrivals.max(axis=0)[netlist.inputs]  # an absent input never arrives
    return Program(
        steps=steps[order].astype(np.uint32),
        roles=np.array([gate.role for gate in netlist.gates], np.uint8),
        widths=widths.astype(np.uint8),
        terms=np.array([_compute_anf_terms(gate) for gate in netlist.gates]),
        planes=np.concatenate(planes),
        starts=starts.astype(np.uint32),
        looped=looped,
        export_starts=np.searchsorted(exported, starts).astype(np.uint32),
        exports=order[exported].astype(np.uint32),
        reader_starts=np.append(reader_starts, len(links)).astype(np.uint32),
        readers=(links % len(looped)).astype(np.uint32),
        clocked=np.column_stack([clocked, groups[order[clocked]]]).astype(np.uint32),
        ram_groups=groups[[instance.write_net for instance in netlist.rams]].astype(np.uint32),
        latest_first=np.argsort(-arrivals, axis=1, kind="stable")[order].astype(np.uint8),
    )


def _list_edges(netlist: Netlist) -> tuple[Ints, Ints]:
    """Return the dependency graph as (tails, heads): an edge from each net to each reader."""
    readers, input_indices = netlist.pins
    memory_edges = [
        (pin, net)
        for rom_instance in netlist.roms
        for pin in (rom_instance.enable, *rom_instance.address)
        for net in rom_instance.data
    ]
    for _, pins in netlist.rams:  # the step of the first data pin evaluates all of them
        first, *others = pins["data"]
        memory_edges += [(pin, first) for nets in pins.values() for pin in nets if pin < first]
        memory_edges += [(first, net) for net in others]
    tails, heads = np.array(memory_edges, np.int64).reshape(-1, 2).T
    return np.append(netlist.inputs[readers, input_indices], tails), np.append(readers, heads)


def _partition_groups(netlist: Netlist, tails: Ints, heads: Ints) -> tuple[Ints, Ints, Bools]:
    """Return the nets in evaluation order, each group's start offset, and a mask of the loops."""
    net_count = len(netlist)
    owners = _assign_instances(netlist)
    local = owners[tails] == owners[heads]
    tails, heads = tails[local], heads[local]
    components, looped = find_cycles(net_count, tails, heads)

    between = components[tails] != components[heads]
    edges = components[tails[between]], components[heads[between]]
    stages = compute_depths(
        net_count, *edges, lengths=looped[heads[between]] | looped[tails[between]]
    )
    levels = np.where(
        looped, compute_logic_levels(netlist), compute_depths(net_count, *edges)[components]
    )

    keys = np.array([np.where(looped, components, -1), stages[components], owners])
    order = np.lexsort([netlist.kinds, levels, *keys])
    starts = np.flatnonzero(np.diff(keys[:, order], prepend=-2).any(axis=0))
    return order, np.append(starts, net_count), looped[order[starts]]


def _assign_instances(netlist: Netlist) -> Ints:
    """Return the index of the instance with which each gate is evaluated, or -1 for a source.

    A buffer is evaluated with the root of its tree, whose feedback loop may pass through the
    buffer.
    """
    buffers = np.array([gate is netlist.cell_selection.buffer for gate in netlist.gates])[
        netlist.kinds
    ]
    roots = np.arange(len(netlist))
    while (is_buffer := buffers[roots]).any():
        roots[is_buffer] = netlist.inputs[roots[is_buffer], 0]
    sources = netlist.roles == Role.SOURCE
    return np.where(sources, -1, np.where(sources[roots], netlist.owners, netlist.owners[roots]))


def _compute_anf_terms(gate: Gate) -> Ints:
    """Return the algebraic normal form of `gate`, with one word per term.

    Word i is all ones if the XOR includes the AND of the inputs in bit mask i, and otherwise zero.
    """
    terms = np.resize(gate.truth_table, 1 << MAX_INPUTS)
    for index in range(MAX_INPUTS):
        halves = terms.reshape(-1, 2, 1 << index)
        halves[:, 1] ^= halves[:, 0]
    return np.where(terms, ~np.uint64(0), np.uint64(0))
