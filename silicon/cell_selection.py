"""Selection of the library cells that synthesis uses, and their roles in a netlist."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ..support.arrays import Bools
from ..support.errors import InputError
from .liberty import Cell, Library
from .liberty.logic import enumerate_states

__all__ = [
    "BUFFER",
    "BUFFER_FANOUT",
    "INVERTER",
    "MAX_INPUTS",
    "SOURCE",
    "CellSelection",
    "Gate",
    "Role",
    "create_clock_gate",
    "create_storage_gate",
]

MAX_INPUTS = 6
BUFFER_FANOUT = 24
BUFFER, INVERTER = (False, True), (True, False)
AND, NAND = (False, False, False, True), (True, True, True, False)
OR, NOR = (False, True, True, True), (True, False, False, False)


class Role(IntEnum):
    """The function of a gate in a netlist."""

    LOGIC = 0
    FLIP_FLOP = 1  # inputs: clock, data, and optionally one that forces a load while it is low
    LATCH = 2  # inputs: clock, data; holds the enable of a clock gate while the clock is high
    CLOCK = 3  # inputs: clock and an optional enable; its output is a clock net
    MEMORY_INPUT = 4  # an input pin of a macro, sampled in every cycle
    MEMORY_OUTPUT = 5  # inputs: none; see `RomInstance` and `RamInstance`
    SOURCE = 6  # a constant, or an input of the design


@dataclass(frozen=True, eq=False)
class Gate:
    """A library cell configured with one output, and with its unused inputs tied to constants."""

    cell: Cell
    role: Role
    inputs: tuple[str, ...]
    output: str
    truth_table: tuple[bool, ...] = (
        BUFFER  # by input state; a storage cell's depends on its data only
    )
    ties: Mapping[str, bool] = field(default_factory=dict)

    def compute_levels(
        self, inputs: Sequence[Bools | bool], output: Bools | bool
    ) -> dict[str, Any]:
        """Return the level of every pin and state variable that a `when` condition can name.

        `inputs` has a level per entry of `self.inputs`, and `output` is the level of the output
        pin.
        """
        levels = {**self.ties, **dict(zip(self.inputs, inputs, strict=True)), self.output: output}
        if storage := self.cell.storage:
            stored = np.asarray(output) ^ (self.truth_table == INVERTER)
            levels |= zip(storage.variables, (stored, ~stored), strict=False)
            for name, pin in self.cell.pins.items():
                if pin.function and pin.function.names <= levels.keys():
                    levels[name] = pin.function(levels)
        return levels

    def compute_delay(self, pin: str, slew: float, load: float) -> float:
        """Return the worst delay from input `pin`, in ns, for `slew` in ns and `load` in pF."""
        arcs = [arc for arc in self.cell.pins[self.output].arcs if arc.related == pin]
        return max(float(arc.time(slew, load)[0]) for arc in arcs)


SOURCE = Gate(Cell("", 0.0, {}, 0.0, (), None, "", special=True), Role.SOURCE, (), "")


class CellSelection:
    """The smallest cell of `library` for each function.

    Requesting a function for which the library has no cell raises `InputError`.
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self._cells = sorted(library.cells.values(), key=lambda cell: cell.area_um2)
        self._logic = [gate for cell in self._cells if (gate := _create_logic_gate(cell))]
        self.inverter = self._find_smallest_gate("an inverter", INVERTER)
        self._find_smallest_gate("a two-input NAND, NOR, AND or OR gate", NAND, NOR, AND, OR)
        self._find_smallest_gate("a buffer", BUFFER)
        self.unit_load = self.inverter.cell.pins[self.inverter.inputs[0]].capacitance

    @cached_property
    def slew(self) -> float:
        """The slew of clocks and inputs, in ns: that of an inverter with a fan-out of four."""
        arcs = self.inverter.cell.pins[self.inverter.output].arcs
        return max(float(arc.slew(0.0, 4 * self.unit_load)[0]) for arc in arcs if arc.slew)

    @cached_property
    def logic(self) -> list[Gate]:
        """The smallest gate for each distinct truth table."""
        return list({gate.truth_table: gate for gate in reversed(self._logic)}.values())

    @cached_property
    def buffer(self) -> Gate:
        """The buffer with the minimum area-delay product at a fan-out of `BUFFER_FANOUT`."""

        def compute_cost(gate: Gate) -> float:
            load = BUFFER_FANOUT * self.unit_load
            return gate.cell.area_um2 * gate.compute_delay(gate.inputs[0], self.slew, load)

        return min((gate for gate in self._logic if gate.truth_table == BUFFER), key=compute_cost)

    @cached_property
    def flip_flop(self) -> Gate:
        """The smallest rising-edge D flip-flop."""
        candidates = [
            gate for gate, rising in self._iter_storage_gates("ff", Role.FLIP_FLOP) if rising
        ]
        return (
            candidates[0] if candidates else self._raise_missing_cell("a rising-edge D flip-flop")
        )

    @cached_property
    def resettable_flip_flop(self) -> Gate | None:
        """The smallest rising-edge D flip-flop with an asynchronous clear or preset pin, if any."""
        for gate, rising in self._iter_storage_gates("ff", Role.FLIP_FLOP):
            overrides = gate.cell.storage.overrides if gate.cell.storage else ()
            if rising and overrides and len(overrides[0].names) == 1:
                return gate
        return None

    @cached_property
    def latch(self) -> tuple[Gate, bool] | None:
        """The latch for a clock gate, if any, and whether it is transparent on a high level."""
        latches = self._iter_storage_gates("latch", Role.LATCH)
        return min(latches, key=lambda item: (item[0].truth_table != BUFFER, item[1]), default=None)

    @cached_property
    def clock_gate(self) -> list[Gate]:
        """The gates that implement one clock gate.

        This is an integrated clock-gating cell if the library has one. Otherwise it is a latch and
        an AND gate, preceded by a clock inverter if the latch is transparent on a high level.
        """
        for cell in self._cells:
            if gate := create_clock_gate(cell):
                return [gate]
        if self.latch is None:
            self._raise_missing_cell(
                "a clock-gating cell or a latch, which machine.clock_gating needs"
            )
        latch, is_active_high = self.latch
        and_gate = self._find_smallest_gate(
            "a clock-gating cell or a two-input AND gate to make one", AND
        )
        inverters = [replace(self.inverter, role=Role.CLOCK)] * is_active_high
        return [*inverters, latch, replace(and_gate, role=Role.CLOCK)]

    def _find_smallest_gate(self, description: str, *truth_tables: tuple[bool, ...]) -> Gate:
        matches = (gate for gate in self._logic if gate.truth_table in truth_tables)
        return next(matches, None) or self._raise_missing_cell(description)

    def _iter_storage_gates(self, kind: str, role: Role) -> Iterator[tuple[Gate, bool]]:
        """Yield the result of `create_storage_gate` for each usable cell of `kind`, smallest
        first.
        """
        for cell in self._cells:
            if (
                cell.storage
                and cell.storage.kind == kind
                and (candidate := create_storage_gate(cell, role))
            ):
                yield candidate

    def _raise_missing_cell(self, description: str) -> NoReturn:
        library = self.library
        suffix = f"; --dont-use excludes {len(library.dont_use)} cells" if library.dont_use else ""
        raise InputError(
            f"the library {library.name} lacks {description} among its usable cells with "
            f"timing{suffix}"
        )


def _has_timing_arcs(cell: Cell, output: str, inputs: list[str]) -> bool:
    """Return whether `output` has a timing arc with a slew table from each of `inputs`."""
    return set(inputs) <= {arc.related for arc in cell.pins[output].arcs if arc.slew}


def _create_logic_gate(cell: Cell) -> Gate | None:
    """Return `cell` as a single-output combinational gate, or None if it is not one."""
    inputs, outputs = cell.list_pins("input"), cell.list_pins("output")
    if cell.special or cell.storage or cell.gating or len(outputs) != 1:
        return None
    function = cell.pins[outputs[0]].function
    if function is None or function.names != set(inputs) or not 0 < len(inputs) <= MAX_INPUTS:
        return None
    truth_table = tuple(function(enumerate_states(inputs)).tolist())
    gate = Gate(cell, Role.LOGIC, tuple(inputs), outputs[0], truth_table)
    return gate if _has_timing_arcs(cell, outputs[0], inputs) else None


def create_storage_gate(cell: Cell, role: Role) -> tuple[Gate, bool] | None:
    """Return `cell` as a D flip-flop or latch, and whether its clock is active high.

    Return None if no assignment of constants to its other inputs gives that behaviour.
    """
    storage = cell.storage
    if cell.special or storage is None or len(storage.clock.names) != 1:
        return None
    (clock,) = storage.clock.names
    other_inputs = [name for name in cell.list_pins("input") if name != clock]
    referenced_pins = set().union(*(item.names for item in (storage.data, *storage.overrides)))
    if (
        clock not in cell.pins
        or referenced_pins != set(other_inputs)
        or len(other_inputs) > MAX_INPUTS
    ):
        return None

    # Tie the asynchronous and scan inputs, preferably low, so that the state follows one pin.
    states = enumerate_states(other_inputs)
    is_released = ~np.any(
        [np.zeros(1 << len(other_inputs), bool), *(o(states) for o in storage.overrides)], 0
    )
    stored = storage.data(states)
    data_candidates = [
        (row, index)
        for row in range(len(is_released))
        for index in range(len(other_inputs))
        if is_released[row]
        and is_released[high := row | 1 << index]
        and stored[high]
        and not stored[row]
    ]
    outputs = [
        (pin.function(dict(zip(storage.variables, (False, True), strict=False))).item(), pin.name)
        for pin in map(cell.pins.__getitem__, cell.list_pins("output"))
        if pin.function and pin.function.names <= set(storage.variables[:2])
        if _has_timing_arcs(cell, pin.name, [clock])
    ]
    if not data_candidates or not outputs:
        return None
    (row, index), (inverted, output) = data_candidates[0], min(outputs)
    ties = {name: bool(states[name][row]) for name in other_inputs if name != other_inputs[index]}
    gate = Gate(
        cell, role, (clock, other_inputs[index]), output, INVERTER if inverted else BUFFER, ties
    )
    return gate, bool(storage.clock({clock: True}))


def create_clock_gate(cell: Cell) -> Gate | None:
    """Return `cell` as an integrated clock gate, or None if it is not one.

    `dont_use` is ignored: foundries set it on these cells to exclude them from general logic.
    """
    pins = {flag: name for name, pin in cell.pins.items() for flag in pin.flags}
    clock, enable, output = (
        pins.get(f"clock_gate_{pin_type}_pin") for pin_type in ("clock", "enable", "out")
    )
    if not (cell.gating.startswith("latch_posedge") and clock and enable and output):
        return None
    ties = {name: False for name in cell.list_pins("input") if name not in (clock, enable)}
    return Gate(cell, Role.CLOCK, (clock, enable), output, AND, ties)
