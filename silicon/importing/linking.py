"""Linking of a flattened design against a library, to a netlist that can be simulated."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...support.arrays import Ints
from ...support.errors import InputError, suggest_choice
from ..buffering import insert_buffers
from ..cell_selection import INVERTER, MAX_INPUTS, SOURCE, CellSelection, Role
from ..graphs import find_cycles
from ..liberty import Cell
from ..mapping import MappedBlock, add_mapped_cell
from ..netlist import CLOCK, ONE, ZERO, Block, Instance, Netlist
from .cell_models import add_library_cell, describe_reset, find_constant_outputs
from .clocks import Clock, trace_clock
from .elaboration import FlatCell, FlatDesign

__all__ = ["INPUTS", "LinkedDesign", "link_design"]

INPUTS = "inputs"  # the netlist's port that has all input bits, then any second clock net
SUPPLY_PIN = re.compile(r"[AD]?(V(DD|SS|CC|PWR|GND|PB|NB|NW|PW|BN|BP)|GND)\w*", re.IGNORECASE)
SYNTHESISED_CELLS = {
    "$_DLATCH": "is a latch with a reset, or the library has no latch",
    "$_TBUF": "has a three-state driver",
    "$_DFFSR": "has both an asynchronous set and an asynchronous reset",
    "$_ALDFF": "is reset asynchronously to a value that is not a constant",
    "$_DFF_": "has an asynchronous reset, and no flip-flop in the library has one",
}


@dataclass(frozen=True, eq=False)
class LinkedDesign:
    """A user's design as a netlist, whose input ports are `INPUTS` and `CLOCK`."""

    netlist: Netlist
    inputs: Mapping[str, Ints]  # the nets of the design's own input ports
    clock: Clock | None  # with the nets of `netlist`
    nets_by_name: Mapping[str, int]  # such as `core/sum[3]`
    nets_by_pin: Mapping[str, int]  # for the outputs of instantiated cells, such as `core/g1/Y`
    is_mapped: bool  # whether every cell was instantiated, and none synthesised
    fillers: Mapping[str, Sequence[Cell]]  # by module: cells without signals, not in `netlist`
    ignored_cells: Mapping[str, int]  # the count of each such cell that the library lacks

    @cached_property
    def used_inputs(self) -> list[str]:
        """The input ports that reach a gate or an output."""
        used = np.concatenate([self.netlist.inputs.ravel(), *self.netlist.output_ports.values()])
        used = np.append(used, self.netlist.input_ports[CLOCK])
        return [name for name, nets in self.inputs.items() if np.isin(nets, used).any()]


def link_design(design: FlatDesign, selection: CellSelection, clock: str | None) -> LinkedDesign:
    """Return the netlist of `design`, with buffer trees unless it was already mapped.

    Args:
        design: The result of `elaborate_design` with `selection`.
        selection: The library and its cells for synthesis.
        clock: The name of the clock port; by default, the one that drives the registers.

    Raises:
        InputError: If the design has a part that cannot be simulated, which the message names.
    """
    linker = _Linker(design, selection)
    for cell in design.cells:
        linker.add_cell(cell)
    linker.resolve_wires()
    linker.validate_drivers()
    return linker.build_design(trace_clock(linker.block, clock, linker.name_net))


class _Linker:
    """The gates of a design, with Yosys's net numbers."""

    def __init__(self, design: FlatDesign, selection: CellSelection) -> None:
        self.design, self.selection, self.library = design, selection, selection.library
        self.modules: list[str] = []  # by gate
        self.fillers: dict[str, list[Cell]] = {}
        self.undefined: list[FlatCell] = []
        self.pins: dict[str, int] = {}
        self.aliases: dict[int, int] = {}
        self.used_nets = {net for nets in design.ports["output"].values() for net in nets}
        all_nets = [ONE, *design.nets.values()]
        for cell in design.cells:
            definition = self.library.cells.get(cell.kind) if cell.name else None
            outputs = definition.list_pins("output") if definition else []
            constants = find_constant_outputs(definition) if definition else {}
            for pin, nets in cell.connections.items():
                all_nets += nets
                if pin in constants:
                    self.aliases[nets[0]] = constants[pin]
                elif pin not in outputs:
                    self.used_nets.update(nets)
        self.block = MappedBlock(design.ports["input"], {}, max(all_nets) + 1)

    @cached_property
    def names(self) -> dict[int, str]:
        """The first name of each net that has one."""
        return {net: name for name, net in reversed(self.design.nets.items())}

    def name_net(self, net: int) -> str:
        """Return the name of `net`, or else that of the nearest named net that it drives."""
        block, nets, visited = self.block, {net}, set[int]()
        while nets and not (named := nets & self.names.keys()):
            visited |= nets
            pairs = zip(block.outputs, block.inputs, strict=True)
            nets = {output for output, inputs in pairs if not nets.isdisjoint(inputs)} - visited
        return self.names[min(named)] if nets else "an unnamed net"

    def add_cell(self, cell: FlatCell) -> None:
        """Add the gates of `cell`, or record it as a filler or as undefined."""
        # A flat netlist keeps its hierarchy in its instance names, such as `core.alu._12_`.
        path = [*cell.scope, *re.split(r"[./](?![^\[]*\])", cell.name)[:-1]]
        module = ".".join(path) or self.design.name
        pins = {pin: self.aliases.get(nets[0], nets[0]) for pin, nets in cell.connections.items()}
        if not cell.name:
            self._add_synthesised_cell(cell.kind, pins)
        elif (definition := self.library.cells.get(cell.kind)) is None:
            self.undefined.append(cell)
        elif not (definition.list_pins("input") or definition.list_pins("output")):
            self.fillers.setdefault(module, []).append(definition)
        else:
            self._add_instantiated_cell(cell, definition, pins)
        self.modules += [module] * (len(self.block.gates) - len(self.modules))

    def _add_synthesised_cell(self, kind: str, pins: dict[str, int]) -> None:
        if add_mapped_cell(self.block, self.selection, kind, pins):
            return
        if kind in ("$_DLATCH_N_", "$_DLATCH_P_") and self.selection.latch:
            latch, is_active_high = self.selection.latch
            enable = self._invert_if(is_active_high != (kind == "$_DLATCH_P_"), pins["E"])
            data = self._invert_if(latch.truth_table == INVERTER, pins["D"])
            self.block.add_gate(latch, [enable, data], pins["Q"])
            return
        gate = self.selection.resettable_flip_flop
        reset = describe_reset(gate)
        if gate is None or kind != reset.yosys_type:
            reasons = (
                text for prefix, text in SYNTHESISED_CELLS.items() if kind.startswith(prefix)
            )
            name = self.name_net(pins.get("Q", pins.get("Y", ZERO)))
            raise InputError(f"cannot simulate {name}: it {next(reasons, f'is a {kind} cell')}")
        data = self._invert_if(gate.truth_table == INVERTER, pins["D"])
        nets = {pin: ONE if level else ZERO for pin, level in gate.ties.items()}
        nets |= {gate.inputs[0]: pins["C"], gate.inputs[1]: data}
        nets |= {reset.pin: pins["R"], gate.output: pins["Q"]}
        add_library_cell(self.block, gate.cell, nets, self.used_nets)

    def _invert_if(self, condition: bool, net: int) -> int:
        return self.block.add_gate(self.selection.inverter, [net]) if condition else net

    def _add_instantiated_cell(
        self, cell: FlatCell, definition: Cell, pins: dict[str, int]
    ) -> None:
        path = "/".join((*cell.scope, cell.name))
        try:
            for pin, nets in cell.connections.items():
                if pin.startswith("$"):
                    raise InputError("is connected by position; connect its pins by name")
                if pin not in definition.pins and not SUPPLY_PIN.fullmatch(pin):
                    raise InputError(f"has no pin {pin}; {suggest_choice(pin, definition.pins)}")
                if len(nets) > 1 and max(nets[1:]) > ZERO:
                    raise InputError(f"has {len(nets)} bits on its pin {pin}")
            add_library_cell(self.block, definition, pins, self.used_nets)
        except InputError as error:
            raise InputError(f"cannot simulate {path}: the cell {cell.kind} {error}") from None
        outputs = definition.list_pins("output")
        self.pins |= {f"{path}/{pin}": pins[pin] for pin in outputs if pin in pins}

    def resolve_wires(self) -> None:
        """Replace each input net that is a copy of another net by the original."""
        self.aliases |= self.block.wires
        for inputs in self.block.inputs:
            inputs[:] = map(self._resolve_alias, inputs)

    def _resolve_alias(self, net: int) -> int:
        for _ in self.aliases:
            if net not in self.aliases:
                return net
            net = self.aliases[net]
        if net in self.aliases:
            raise InputError(f"the design has a combinational loop through {self.name_net(net)}")
        return net

    def validate_drivers(self) -> None:
        """Raise `InputError` for a net with two drivers, a used inout port or a black box.

        An undefined cell is harmless if it can only be a load, as a tap or an antenna diode is.
        """
        inputs = [net for nets in self.block.ports.values() for net in nets]
        drivers = Counter([ZERO, ONE, *inputs, *self.block.outputs])
        for cell in sorted(self.undefined, key=lambda cell: -len(cell.connections)):
            signals = [
                self._resolve_alias(net)
                for pin, nets in cell.connections.items()
                if not SUPPLY_PIN.fullmatch(pin)
                for net in nets
            ]
            if len(signals) > 1 or not drivers.keys() >= set(signals):
                raise InputError(self._describe_undefined_cell(cell))
        if conflicts := [net for net, count in drivers.items() if count > 1]:
            raise InputError(f"the net {self.name_net(conflicts[0])} has more than one driver")
        read_nets = {net for inputs in self.block.inputs for net in inputs}
        for name, nets in self.design.ports["inout"].items():
            if any(net > ONE and (net in read_nets or net in drivers) for net in nets):
                raise InputError(f"cannot simulate the inout port {name}; use an input or output")

    def _describe_undefined_cell(self, cell: FlatCell) -> str:
        subject = f"{cell.kind} (instance {'/'.join((*cell.scope, cell.name))})"
        if cell.kind in self.library.dont_use:
            return f"--dont-use excludes the cell {subject}, which the design instantiates"
        if any(sram.cell.name == cell.kind for sram in self.library.srams):
            return f"cannot simulate the macro {subject}; choose a --top that excludes it"
        return (
            f"unknown cell or black box {subject}: it is neither a module with a body in --hdl "
            f"nor a cell of the library {self.library.name}"
        )

    def build_design(self, clock: Clock | None) -> LinkedDesign:
        """Renumber the nets by their drivers, and return the design. An undriven net is 0."""
        block, design = self.block, self.design
        edges = (clock.rising_net, clock.falling_net) if clock else ()
        clock_nets = [net for net in edges if net is not None]
        ports = [*(net for nets in block.ports.values() for net in nets), *clock_nets[1:]]
        sources = [ZERO, ONE, *ports]
        numbers = np.full(block.net_count, ZERO)
        numbers[[*sources, *block.outputs]] = np.arange(len(sources) + len(block.gates))
        numbers[list(self.aliases)] = numbers[list(map(self._resolve_alias, self.aliases))]

        gates = [*[SOURCE] * len(sources), *block.gates]
        kinds = {gate: kind for kind, gate in enumerate(dict.fromkeys(gates))}
        modules = [*[design.name] * len(sources), *self.modules]
        modules += [design.name] * (len(gates) - len(modules))
        owners = {
            name: index for index, name in enumerate(dict.fromkeys([*modules, *self.fillers]))
        }
        netlist = Netlist(
            name=design.name,
            cell_selection=self.selection,
            gates=list(kinds),
            kinds=np.array([kinds[gate] for gate in gates]),
            inputs=numbers[np.array([*[[ONE] * MAX_INPUTS] * len(sources), *block.inputs])],
            owners=np.array([owners[name] for name in modules]),
            instances=[Instance(name, Block(name, {}), name) for name in owners],
            input_ports={INPUTS: numbers[ports], CLOCK: numbers[clock_nets]},
            output_ports={name: numbers[nets] for name, nets in design.ports["output"].items()},
            roms=[],
            rams=[],
            names={},
        )
        self._validate_acyclic(netlist, [*sources, *block.outputs])
        if clock:
            rising, falling = (None if net is None else int(numbers[net]) for net in edges)
            clock = clock._replace(rising_net=rising, falling_net=falling)
        is_mapped = all(cell.name for cell in design.cells)
        return LinkedDesign(
            netlist=netlist if is_mapped else insert_buffers(netlist),
            inputs={name: numbers[nets] for name, nets in block.ports.items()},
            clock=clock,
            nets_by_name={name: int(numbers[net]) for name, net in design.nets.items()},
            nets_by_pin={name: int(numbers[net]) for name, net in self.pins.items()},
            is_mapped=is_mapped,
            fillers=self.fillers,
            ignored_cells=Counter(cell.kind for cell in self.undefined),
        )

    def _validate_acyclic(self, netlist: Netlist, original_nets: Sequence[int]) -> None:
        readers, input_indices = netlist.pins
        is_logic = netlist.roles[readers] == Role.LOGIC
        tails = netlist.inputs[readers, input_indices][is_logic]
        _, is_looped = find_cycles(len(netlist), tails, readers[is_logic])
        if looped := [original_nets[net] for net in np.flatnonzero(is_looped).tolist()]:
            name = self.name_net(next((net for net in looped if net in self.names), looped[0]))
            raise InputError(f"the design has a combinational loop through {name}")
