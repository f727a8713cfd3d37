"""Cells and their pins, in picofarads, nanoseconds, picojoules and nanowatts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import Bools, Floats
from ...support.errors import InputError
from .logic import Expression, enumerate_states, parse_expression
from .syntax import Group
from .tables import Context, Table

__all__ = ["FALL", "RISE", "Arc", "Cell", "Pin", "Storage", "read_cell"]

RISE, FALL = 0, 1
EDGES = ("rise", "fall")
MAX_CONDITION_PINS = 16
SPECIAL = ("dont_use", "pad_cell", "is_level_shifter", "is_isolation_cell", "always_on")


class Arc(NamedTuple):
    """One edge of a `timing` group: a delay with its output slew, or a setup time."""

    related: str
    kind: str  # Liberty's timing_type
    sense: str
    edge: int
    time: Table
    slew: Table | None

    @property
    def input_edges(self) -> list[int]:
        """The edges of the related pin that can cause `edge`."""
        senses = {"positive_unate": [self.edge], "negative_unate": [1 - self.edge]}
        return senses.get(self.sense, [RISE, FALL])


class Power(NamedTuple):
    """One edge of an `internal_power` group."""

    related: str | None
    when: Expression | None
    supply: str
    edge: int
    energy: Table


class Leakage(NamedTuple):
    """A `leakage_power` group."""

    when: Expression | None
    nanowatts: float


@dataclass(frozen=True, eq=False)
class Pin:
    """A pin, or a representative pin of a bus."""

    name: str
    direction: str
    capacitance: float
    function: Expression | None
    flags: frozenset[str]  # the attributes that are true, such as `clock`
    arcs: tuple[Arc, ...]
    powers: tuple[Power, ...]

    def compute_energy(
        self,
        edge: int,
        slew: Floats | float,
        load: Floats | float = 0.0,
        *,
        related: str | None = None,
        known_levels: Mapping[str, bool] = {},
    ) -> Floats:
        """Return the internal energy of one edge, in pJ, summed over all supplies.

        The energy is the mean over the states of the `when` groups that are consistent with
        `known_levels`. The unconditional group applies only if there is no such state.

        Args:
            edge: `RISE` or `FALL`.
            slew: The input slew, in ns.
            load: The output load, in pF.
            related: For an output pin, the input pin that causes the edge.
            known_levels: The levels of other pins, by name.
        """
        groups = [
            power
            for power in self.powers
            if power.edge == edge and (related is None or power.related in (related, None))
        ]
        total = np.zeros(max(np.size(slew), np.size(load)))
        for supply in sorted({power.supply for power in groups}):
            supply_groups = [power for power in groups if power.supply == supply]
            for power, weight in zip(
                supply_groups, _compute_weights(supply_groups, known_levels), strict=True
            ):
                if weight:
                    total += weight * power.energy(slew, load)
        return total


def _compute_weights(groups: list[Power], known_levels: Mapping[str, bool]) -> Floats:
    """Return the normalised weight of each of `groups`, given `known_levels`."""
    free_pins = sorted(
        {name for power in groups if power.when for name in power.when.names} - {*known_levels}
    )
    if len(free_pins) > MAX_CONDITION_PINS:
        weights = np.array([power.when is not None for power in groups])
    else:
        states: dict[str, Bools | bool] = {**enumerate_states(free_pins), **known_levels}
        weights = np.array([power.when(states).mean() if power.when else 0.0 for power in groups])
    if not weights.any():
        weights = np.array([power.when is None for power in groups])
    return np.asarray(weights / (weights.sum() or 1))


class Storage(NamedTuple):
    """An `ff` or `latch` group."""

    kind: str
    variables: tuple[str, ...]  # the names of the state and of its inverse
    clock: Expression
    data: Expression
    clear: Expression | None  # asynchronous
    preset: Expression | None

    @property
    def overrides(self) -> list[Expression]:
        """The asynchronous clear and preset, of those that the cell has."""
        return [item for item in (self.clear, self.preset) if item]


@dataclass(frozen=True, eq=False)
class Cell:
    """A `cell` group."""

    name: str
    area_um2: float
    pins: Mapping[str, Pin]
    leakage_nw: float  # in a state that no condition covers
    leakages: tuple[Leakage, ...]
    storage: Storage | None
    gating: str  # Liberty's clock_gating_integrated_cell
    special: bool  # not for general logic: marked dont_use, a pad, three-state and so on

    def list_pins(self, direction: str) -> list[str]:
        """Return the names of the pins with `direction`, such as "input"."""
        return [name for name, pin in self.pins.items() if pin.direction == direction]

    def compute_leakage(self, levels: Mapping[str, Bools | bool]) -> Floats:
        """Return the leakage in each state of `levels`, in nW, summed over all supplies."""
        shape = np.broadcast_shapes(*map(np.shape, levels.values()))
        total, covered = np.zeros(shape), np.zeros(shape, bool)
        for when, nanowatts in self.leakages:
            if when and when.names <= levels.keys():
                total += nanowatts * when(levels)
                covered |= when(levels)
        return np.where(covered, total, self.leakage_nw)


def read_cell(group: Group, context: Context) -> Cell:
    """Return the cell of `group`, converted to standard units by `context`."""
    pin_groups = group.find_groups("pin", "bus")
    leakages = [
        Leakage(_read_expression(item, "when"), item.get_number("value") * context.nw)
        for item in group.find_groups("leakage_power")
    ]
    unconditional = [item.nanowatts for item in leakages if not item.when]
    default = context.library.get_number("default_cell_leakage_power", 0.0)
    stated_nw = group.get_number("cell_leakage_power", default) * context.nw
    return Cell(
        name=group.name,
        area_um2=group.get_number("area", 0.0),
        pins={name: _read_pin(name, item, context) for item in pin_groups for name in item.names},
        leakage_nw=sum(unconditional) if unconditional else stated_nw,
        leakages=tuple(item for item in leakages if item.when),
        storage=_read_storage(group),
        gating=group.simple.get("clock_gating_integrated_cell", ""),
        special=not group.flags.isdisjoint(SPECIAL)
        or any("three_state" in item.simple for item in pin_groups)
        or bool(group.find_groups("bus", "bundle")),
    )


def _read_expression(group: Group, attribute: str) -> Expression | None:
    return parse_expression(text) if (text := group.simple.get(attribute)) else None


def _read_storage(cell: Group) -> Storage | None:
    groups = cell.find_groups("ff", "latch")
    if len(groups) != 1:
        return None
    group = groups[0]
    attributes = ("clocked_on", "next_state") if group.kind == "ff" else ("enable", "data_in")
    clock, data = (_read_expression(group, attribute) for attribute in attributes)
    if clock is None or data is None:
        return None
    clear, preset = (_read_expression(group, name) for name in ("clear", "preset"))
    variables = tuple(group.names)
    if len(variables) == 2 and _is_inverting(data):  # as in ASAP7: the inverse state follows D
        variables, clear, preset = variables[::-1], preset, clear
        data = data.operands[0] if data.symbol == "!" else Expression("!", (data,))
    return Storage(group.kind, variables, clock, data, clear, preset)


def _is_inverting(data: Expression) -> bool:
    """Return whether the next state `data` is positive unate in none of its inputs."""
    if len(data.names) > MAX_CONDITION_PINS:
        return False
    states = enumerate_states(sorted(data.names))
    return all(
        (data({**states, name: False}) & ~data({**states, name: True})).any() for name in states
    )


def _read_pin(name: str, group: Group, context: Context) -> Pin:
    direction = group.simple.get("direction", "")
    if direction not in ("input", "output", "inout", "internal") and group.kind == "pin":
        raise InputError(f"pin {name} has no direction")
    default = (
        context.library.get_number("default_input_pin_cap", 0.0) if direction == "input" else 0.0
    )
    edges = [
        group.get_number(key) for edge in EDGES if (key := f"{edge}_capacitance") in group.simple
    ]
    capacitance = group.get_number("capacitance", sum(edges) / len(edges) if edges else default)
    parts = [group, *group.find_groups("pin")]  # the tables of a bus may be in its pin groups
    timings = [item for part in parts for item in part.find_groups("timing")]
    powers = [item for part in parts for item in part.find_groups("internal_power")]
    return Pin(
        name=name,
        direction=direction,
        capacitance=capacitance * context.pf,
        function=_read_expression(group, "function"),
        flags=group.flags,
        arcs=tuple(arc for item in timings for arc in _read_arcs(item, context)),
        powers=tuple(power for item in powers for power in _read_powers(item, context)),
    )


def _read_arcs(timing: Group, context: Context) -> Iterator[Arc]:
    kind = timing.simple.get("timing_type", "combinational")
    sense = timing.simple.get("timing_sense", "non_unate")
    for edge, edge_name in enumerate(EDGES):
        times = timing.find_groups(
            f"{edge_name}_constraint" if kind.startswith("setup") else f"cell_{edge_name}"
        )
        slews = timing.find_groups(f"{edge_name}_transition")
        if times:
            time, slew = (
                context.read_table(times[0]),
                context.read_table(slews[0]) if slews else None,
            )
            for related in timing.simple.get("related_pin", "").split():
                yield Arc(related, kind, sense, edge, time, slew)


def _read_powers(power: Group, context: Context) -> Iterator[Power]:
    when, supply = _read_expression(power, "when"), power.simple.get("related_pg_pin", "")
    related_pins: list[str | None] = [*power.simple.get("related_pin", "").split()]
    for edge, edge_name in enumerate(EDGES):
        for table in power.find_groups(f"{edge_name}_power", "power")[:1]:
            for related in related_pins or [None]:
                yield Power(related, when, supply, edge, context.read_table(table))
