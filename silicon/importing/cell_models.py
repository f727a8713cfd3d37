"""Any cell of a library as gates, which have one output each.

A cell with two outputs, an asynchronous reset or a scan input becomes several gates. One has the
cell's area and leakage. The others are *auxiliary*: each has the tables of the pins it stands for.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...support.errors import InputError
from ..cell_selection import (
    BUFFER,
    INVERTER,
    MAX_INPUTS,
    Gate,
    Role,
    create_clock_gate,
    create_storage_gate,
)
from ..liberty import Cell, Pin
from ..liberty.cells import FALL, RISE, Arc, Storage
from ..liberty.logic import enumerate_states
from ..liberty.tables import Table
from ..mapping import MappedBlock
from ..netlist import ONE, ZERO

__all__ = [
    "AUXILIARY_INVERTER",
    "INTERNAL_NETS",
    "STATE",
    "Reset",
    "add_library_cell",
    "describe_reset",
    "find_constant_outputs",
    "is_auxiliary",
]

type Function = Callable[[Mapping[str, Any]], Any]

# The internal nets of a flip-flop, named so that they cannot be pins.
STATE, NEXT_STATE = "<state>", "<next state>"
RELEASED, FORCED = "<released>", "<forced>"  # no reset is active; the state that a reset forces
INTERNAL_NETS = (STATE, NEXT_STATE, RELEASED, FORCED)
NO_DELAY = Table(np.zeros(1), np.zeros(1), np.zeros((1, 1)))
SAME_SLEW = Table(np.array([0.0, 1.0]), np.zeros(1), np.array([[0.0], [1.0]]))


class Reset(NamedTuple):
    """The asynchronous input of a flip-flop."""

    pin: str
    yosys_type: str  # the flip-flop with the same polarity and reset value


def describe_reset(gate: Gate | None) -> Reset:
    """Return the clear, or else the preset, of `gate`. Without a gate, the pin is empty."""
    if gate is None or (storage := gate.cell.storage) is None:
        return Reset("", "$_DFF_PN0_")
    (pin,) = storage.overrides[0].names
    value = (storage.clear is None) ^ (gate.truth_table == INVERTER)
    return Reset(pin, f"$_DFF_P{'N' if gate.ties[pin] else 'P'}{value:d}_")


def is_auxiliary(gate: Gate) -> bool:
    """Return whether `gate` is an additional part of a cell, or a source."""
    return not gate.cell.name


def find_constant_outputs(cell: Cell) -> dict[str, int]:
    """Return the constant net of each output of `cell` that is a constant, as in a tie cell."""
    return {
        name: ONE if pin.function({}) else ZERO
        for name, pin in cell.pins.items()
        if pin.direction == "output" and pin.function and not pin.function.names
    }


def add_library_cell(
    block: MappedBlock, cell: Cell, pins: Mapping[str, int], used_nets: Container[int]
) -> None:
    """Add the gates of an instance of `cell` to `block`.

    Args:
        block: The design.
        cell: The library cell.
        pins: The net of each connected pin. An unconnected input is 0.
        used_nets: The nets that a cell reads or that are ports.

    Raises:
        InputError: If `cell` cannot be simulated. The message continues a sentence about it.
    """
    nets = {name: pins.get(name, ZERO) for name in cell.list_pins("input")}
    outputs = tuple(name for name in cell.list_pins("output") if pins.get(name) in used_nets)
    constants = frozenset((name, net == ONE) for name, net in nets.items() if net <= ONE)
    gates = _decompose_cell(cell, outputs, constants)
    for gate in gates:
        if gate.output in pins:
            nets[gate.output] = pins[gate.output]
        else:
            nets[gate.output], block.net_count = block.net_count, block.net_count + 1
    for gate in gates:
        inputs = [nets[name] for name in gate.inputs]
        if gate.role == Role.FLIP_FLOP and gate.output == STATE:
            inputs[1] = nets[NEXT_STATE]
        block.add_gate(gate, inputs, nets[gate.output])


@cache
def _decompose_cell(
    cell: Cell, outputs: tuple[str, ...], constants: frozenset[tuple[str, bool]]
) -> list[Gate]:
    """Return the gates of `cell`, given its used `outputs` and the levels of its tied inputs."""
    if cell.gating:
        gate = create_clock_gate(cell)
        if gate is None or not gate.ties.items() <= constants:
            raise InputError("is a clock gate for the falling edge, or its test input is not 0")
        return [gate]
    if cell.storage is None:
        return _decompose_logic(cell)
    role = Role.FLIP_FLOP if cell.storage.kind == "ff" else Role.LATCH
    gate, _ = create_storage_gate(replace(cell, special=False), role) or (None, False)
    if gate and gate.ties.items() <= constants and set(outputs) <= {gate.output}:
        return [gate]
    if role == Role.LATCH:
        raise InputError("is a latch with a reset or two outputs")
    return _decompose_flip_flop(cell, cell.storage, outputs, gate)


@cache
def _decompose_logic(cell: Cell) -> list[Gate]:
    """Return a gate per output of `cell`, or one passive gate if it has no variable output."""
    inputs, constants = cell.list_pins("input"), find_constant_outputs(cell)
    if len(inputs) > MAX_INPUTS:
        raise InputError(f"has {len(inputs)} inputs, and at most {MAX_INPUTS} are supported")
    gates: list[Gate] = []
    for name in cell.list_pins("output"):
        pin = cell.pins[name]
        if any(arc.kind.startswith("three_state") for arc in pin.arcs):
            raise InputError("has a three-state output")
        if pin.function is None or not pin.function.names <= set(inputs):
            raise InputError(f"has no Boolean function for its output {name}")
        if name not in constants:
            gate = _create_auxiliary_gate(pin, list(map(_create_pin, inputs)), pin.function)
            gates.append(gate if gates else replace(gate, cell=cell))
    if gates:
        return gates
    passive = replace(cell, pins={**cell.pins, STATE: _create_pin(STATE, "output")})
    return [Gate(passive, Role.LOGIC, tuple(inputs[:1]), STATE, BUFFER if inputs else (False,))]


def _decompose_flip_flop(
    cell: Cell, storage: Storage, outputs: tuple[str, ...], plain: Gate | None
) -> list[Gate]:
    """Return a register, and auxiliary gates for its resets, its next state and `outputs`.

    `plain` is the cell as a D flip-flop, if constants on its other inputs can make it one.
    """
    inputs = set(cell.list_pins("input"))
    data_pins = sorted(storage.data.names & inputs)
    reset_pins = sorted(set().union(*(item.names for item in storage.overrides)))
    functions = {name: function for name in outputs if (function := cell.pins[name].function)}
    if (
        len(storage.clock.names & inputs) != 1
        or not 0 < len(data_pins) <= MAX_INPUTS - 3
        or not inputs.issuperset(reset_pins)
        or len(functions) < len(outputs)
        or any(not item.names <= set(storage.variables) for item in functions.values())
    ):
        raise InputError("is not a flip-flop with one clock and at most three data inputs")
    (clock,), data = storage.clock.names, plain.inputs[1] if plain else data_pins[0]

    def is_released(levels: Mapping[str, Any]) -> Any:
        return ~np.any([item(levels) for item in storage.overrides], axis=0)

    def is_preset(levels: Mapping[str, Any]) -> Any:
        return storage.preset(levels) if storage.preset else False

    def apply_reset(levels: Mapping[str, Any], value: Any) -> Any:
        return np.where(levels.get(RELEASED, True), value, levels.get(FORCED, not storage.clear))

    def name_state(state: Any) -> dict[str, Any]:
        return dict(zip(storage.variables, (state, ~state), strict=False))

    def compute_next_state(levels: Mapping[str, Any]) -> Any:
        state = name_state(levels.get(STATE, np.False_))
        return apply_reset(levels, storage.data({**levels, **state}))

    resets = []
    if storage.overrides:
        pins = [cell.pins[name] for name in reset_pins]
        resets.append(_create_auxiliary_gate(_create_pin(RELEASED, "output"), pins, is_released))
    if storage.clear and storage.preset:
        pins = list(map(_create_pin, reset_pins))
        resets.append(_create_auxiliary_gate(_create_pin(FORCED, "output"), pins, is_preset))
    controls = [_create_pin(gate.output) for gate in resets]

    pins = [cell.pins[name] for name in data_pins]
    pins = [replace(pin, arcs=(), powers=() if pin.name == data else pin.powers) for pin in pins]
    pins += [_create_pin(STATE)] * bool(storage.data.names - inputs)
    next_state = _create_auxiliary_gate(
        _create_pin(NEXT_STATE, "output", data_pins), [*pins, *controls], compute_next_state
    )
    register_pins = {
        **cell.pins,
        **{name: replace(cell.pins[name], powers=()) for name in outputs},
        data: replace(cell.pins[data], capacitance=0.0),
        RELEASED: _create_pin(RELEASED),
        STATE: _create_pin(STATE, "output", [clock], "rising_edge"),
    }
    register = Gate(
        replace(cell, pins=register_pins),
        Role.FLIP_FLOP,
        (clock, data, *[RELEASED] * bool(resets)),
        STATE,
        ties=plain.ties if plain else {},
    )

    def create_output_gate(name: str) -> Gate:
        pin = cell.pins[name]
        arcs = [arc for arc in pin.arcs if arc.related == clock]
        powers = [power for power in pin.powers if power.related in (clock, None)]
        return _create_auxiliary_gate(
            replace(
                pin,
                arcs=tuple(arc._replace(related=STATE, sense="non_unate") for arc in arcs),
                powers=tuple(power._replace(related=None) for power in powers),
            ),
            [_create_pin(STATE), *controls],
            lambda levels: functions[name](name_state(apply_reset(levels, levels[STATE]))),
        )

    return [register, next_state, *resets, *map(create_output_gate, outputs)]


def _create_pin(
    name: str, direction: str = "input", related: Sequence[str] = (), kind: str = "combinational"
) -> Pin:
    """Return a pin without capacitance or energy, and without delay from the pins `related`."""
    arcs = tuple(
        Arc(pin, kind, "positive_unate", edge, NO_DELAY, SAME_SLEW)
        for pin in related
        for edge in (RISE, FALL)
    )
    return Pin(name, direction, 0.0, None, frozenset(), arcs, ())


def _create_auxiliary_gate(output: Pin, inputs: Sequence[Pin], function: Function) -> Gate:
    names = tuple(pin.name for pin in inputs)
    cell = Cell("", 0.0, {pin.name: pin for pin in (*inputs, output)}, 0.0, (), None, "", True)
    truth_table = tuple(function(enumerate_states(names)).tolist())
    return Gate(cell, Role.LOGIC, names, output.name, truth_table)


AUXILIARY_INVERTER = _create_auxiliary_gate(
    _create_pin("Y", "output", ["A"]), [_create_pin("A")], lambda levels: ~levels["A"]
)
