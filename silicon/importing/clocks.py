"""Tracing of a design's clock from its port, through buffers, inverters and clock gates."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...support.errors import InputError, suggest_choice
from ..cell_selection import INVERTER, Gate, Role
from ..mapping import MappedBlock
from ..netlist import ONE, ZERO
from .cell_models import AUXILIARY_INVERTER

__all__ = ["Clock", "trace_clock"]

LATCH_ERROR = "cannot simulate {}: it is a latch, and not that of a clock gate"
STORAGE_ROLES = (Role.FLIP_FLOP, Role.LATCH)


class Clock(NamedTuple):
    """The clock port, and the net that pulses at each of its edges that a register uses."""

    port: str
    bit: int
    rising_net: int | None
    falling_net: int | None


def trace_clock(
    block: MappedBlock, port: str | None, name_net: Callable[[int], str]
) -> Clock | None:
    """Give the gates on the clock path of `block` the role `CLOCK`, and return its clock, if any.

    If registers use both edges, those on the falling edge are moved to a new, undriven net.

    Args:
        block: The design, whose `ports` are its inputs.
        port: The name of the clock port; by default, the one that drives the registers.
        name_net: Returns the name of a net, for messages.

    Raises:
        InputError: If the design has several clocks, a derived clock, or a latch that is not part
            of a clock gate, or uses its clock as data.
    """
    registers = [
        index
        for index, gate in enumerate(block.gates)
        if gate.role in STORAGE_ROLES and block.inputs[index][0] > ONE
    ]
    for gate, inputs in zip(block.gates, block.inputs, strict=True):
        if gate.role in STORAGE_ROLES and inputs[0] == ONE:
            inputs[0] = ZERO  # a constant never pulses
    if not registers and port is None:
        return None
    sources = _find_clock_sources(block, registers)
    flip_flop_sources = {
        net for index, net in sources.items() if block.gates[index].role == Role.FLIP_FLOP
    }
    if sources and not flip_flop_sources:
        raise InputError(LATCH_ERROR.format(name_net(block.outputs[registers[0]])))
    root = _select_root(block.ports, port, flip_flop_sources, name_net)
    inverted, gated, parents = _mark_clock_gates(block, root, name_net)

    falling = set()
    for index in registers:
        gate, net = block.gates[index], block.inputs[index][0]
        name = name_net(block.outputs[index])
        if net not in inverted and gate.role == Role.LATCH:
            raise InputError(LATCH_ERROR.format(name))
        if net not in inverted:
            raise InputError(
                f"only one clock is supported, {name_net(root)}; the register {name} is clocked "
                f"by {name_net(sources[index])}"
            )
        assert gate.cell.storage is not None
        is_active_while_low = bool(gate.cell.storage.clock({gate.inputs[0]: inverted[net]}))
        if gate.role == Role.LATCH and not is_active_while_low:
            raise InputError(LATCH_ERROR.format(name))
        if gate.role == Role.FLIP_FLOP and is_active_while_low:
            if net in gated:
                raise InputError(f"the register {name} uses the falling edge of a gated clock")
            falling.add(index)

    port, bit = next((name, nets.index(root)) for name, nets in block.ports.items() if root in nets)
    if len(falling) in (0, len(registers)):
        return Clock(port, bit, *((None, root) if falling else (root, None)))
    return Clock(port, bit, root, _split_falling_domain(block, registers, falling, parents))


def _find_clock_sources(block: MappedBlock, registers: Sequence[int]) -> dict[int, int]:
    """Return the clock of each of `registers`, before buffers, inverters and gating cells."""
    previous = {
        output: inputs[0]
        for gate, output, inputs in zip(block.gates, block.outputs, block.inputs, strict=True)
        if gate.role == Role.CLOCK or (gate.role == Role.LOGIC and len(gate.inputs) == 1)
    }
    sources = {}
    for index in registers:
        net, visited = block.inputs[index][0], set()
        while net in previous and net not in visited:
            visited.add(net)
            net = previous[net]
        sources[index] = net
    return sources


def _select_root(
    ports: Mapping[str, list[int]],
    port: str | None,
    source_nets: set[int],
    name_net: Callable[[int], str],
) -> int:
    """Return the net of the clock port: `port`, or else the only input among `source_nets`."""
    if port is None:
        roots = [net for nets in ports.values() for net in nets if net in source_nets]
        if len(roots) > 1:
            names = ", ".join(map(name_net, roots))
            raise InputError(f"only one clock is supported; the registers use {names}")
        if not roots:
            raise InputError(
                f"the clock {name_net(min(source_nets))} is not an input; name the clock port with "
                "--clock"
            )
        return roots[0]
    bits = {name_net(net): net for nets in ports.values() for net in nets}
    matches = [net for name, net in bits.items() if name.lower() == port.lower()]
    if not matches:
        raise InputError(f"--clock must name an input; got {port!r}; {suggest_choice(port, bits)}")
    return bits.get(port, matches[0])


def _mark_clock_gates(
    block: MappedBlock, root: int, name_net: Callable[[int], str]
) -> tuple[dict[int, bool], set[int], dict[int, int]]:
    """Convert the gates that `root` reaches to clock gates.

    Return whether each clock net is inverted, the gated ones, and the index of each one's driver.
    """
    readers = defaultdict(list)
    for index, inputs in enumerate(block.inputs):
        for position, net in enumerate(inputs):
            if net > ONE:
                readers[net].append((index, position))
    inverted, gated, drivers = {root: False}, set(), {}
    pending = [root]
    while pending:
        net = pending.pop()
        for index, position in readers[net]:
            gate, inputs, output = block.gates[index], block.inputs[index], block.outputs[index]
            if gate.role in STORAGE_ROLES and position == 0:
                continue
            conversion = _convert_gate(gate, position, inverted[net])
            if conversion is None or output in inverted:
                raise InputError(
                    f"the clock {name_net(root)} is used as data, or in a clock multiplexer, by "
                    f"the cell that drives {name_net(output)}"
                )
            block.gates[index], inverted[output], is_enable_inverted = conversion
            if len(gate.inputs) == 2:
                enable = inputs[1 - position]
                if is_enable_inverted:
                    enable = block.add_gate(AUXILIARY_INVERTER, [enable])
                inputs[:2] = net, enable
            if len(gate.inputs) == 2 or net in gated:
                gated.add(output)
            drivers[output] = index
            pending.append(output)
    return inverted, gated, drivers


@cache
def _convert_gate(gate: Gate, position: int, idle_level: bool) -> tuple[Gate, bool, bool] | None:
    """Return `gate` as a clock gate, its output's idle level, and whether it is enabled by a 0.

    The clock is at input `position`, and has `idle_level` while the clock port is low. Return None
    if `gate` does not pass or suppress whole pulses.
    """
    if gate.role in STORAGE_ROLES or len(gate.inputs) > 2:
        return None
    if len(gate.inputs) == 1:
        return replace(gate, role=Role.CLOCK), idle_level ^ (gate.truth_table == INVERTER), False
    table = np.reshape(gate.truth_table, (2, 2))  # by the second input, then by the first
    by_clock = table if position else table.T
    idle, active = by_clock[int(idle_level)], by_clock[int(not idle_level)]
    if idle[0] != idle[1] or active[0] == active[1]:
        return None
    inputs = gate.inputs[position], gate.inputs[1 - position]
    return replace(gate, role=Role.CLOCK, inputs=inputs), bool(idle[0]), bool(active[0] != idle[0])


def _split_falling_domain(
    block: MappedBlock, registers: Sequence[int], falling: set[int], drivers: Mapping[int, int]
) -> int:
    """Move the branches of the clock tree that reach only `falling` to a new net, and return it."""
    falling_net, block.net_count = block.net_count, block.net_count + 1
    rising = set()
    for index in set(registers) - falling:
        while index not in rising:
            rising.add(index)
            index = drivers.get(block.inputs[index][0], index)
    for index in falling:
        while (parent := drivers.get(block.inputs[index][0])) is not None and parent not in rising:
            index = parent
        block.inputs[index][0] = falling_net
    return falling_net
