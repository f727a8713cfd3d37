"""SRAM macros: the cells that have a `memory` group."""

from dataclasses import dataclass

from ...support.errors import InputError
from ...support.mapping_rules import Macro
from .cells import Cell, Pin
from .logic import enumerate_states
from .syntax import Group

__all__ = ["Sram", "read_sram"]

MAX_ADDRESS_BITS = 32


@dataclass(frozen=True, eq=False)
class Sram:
    """A macro, and the pins of its first read port."""

    cell: Cell
    word_count: int
    bit_width: int
    clock: Pin
    address: Pin
    data: Pin
    read_pj: float  # of the clock pin, over a period
    idle_pj: float
    write_pj: float

    @property
    def macro(self) -> Macro:
        """The size, area, energies and leakage, without the pins."""
        return Macro(
            words=self.word_count,
            bits=self.bit_width,
            area_um2=self.cell.area_um2,
            read_pj=self.read_pj,
            idle_pj=self.idle_pj,
            leakage_nw=self.cell.leakage_nw,
            write_pj=self.write_pj,
        )


def read_sram(group: Group, cell: Cell) -> Sram:
    """Return the macro of the cell group `group`, which `read_cell` has parsed as `cell`."""
    memory = group.find_groups("memory")[0]
    address_bits, bit_width = (
        int(memory.get_number("address_width")),
        int(memory.get_number("word_width")),
    )
    if not 0 < address_bits <= MAX_ADDRESS_BITS or bit_width < 1:
        raise InputError(
            f"a memory cannot have {address_bits} address bits and {bit_width}-bit words"
        )
    ports = [
        (bus, read) for bus in group.find_groups("bus") for read in bus.find_groups("memory_read")
    ]
    if not ports:
        raise InputError("the memory has no bus with a memory_read group")
    bus, read = ports[0]
    data, address = cell.pins.get(bus.name), cell.pins.get(read.simple.get("address", ""))
    clocks = [arc.related for arc in data.arcs if arc.kind.endswith("_edge")] if data else []
    if data is None or address is None or not clocks or clocks[0] not in cell.pins:
        raise InputError(f"the memory's {bus.name} lacks an address bus or a delay from a clock")
    clock = cell.pins[clocks[0]]
    return Sram(
        cell, 1 << address_bits, bit_width, clock, address, data, *_classify_energies(clock)
    )


def _classify_energies(clock: Pin) -> tuple[float, float, float]:
    """Return the read, idle and write energies in pJ, from the `when` states of `clock`.

    Liberty does not label the states. A state is an access if its energy is at least one third of
    the way from the minimum to the maximum, and the read is the access with the lowest energy. The
    write is the access whose control pins differ most from the read's, which excludes a
    write-through.
    """
    names = sorted({name for power in clock.powers if power.when for name in power.when.names})
    states = enumerate_states(names[:8])
    energies_pj = []
    for row in range(1 << len(states)):
        known_levels = {name: bool(column[row]) for name, column in states.items()}
        energies_pj.append(
            sum(
                float(clock.compute_energy(edge, 0.0, known_levels=known_levels)[0])
                for edge in (0, 1)
            )
        )
    min_pj, max_pj = min(energies_pj), max(energies_pj)
    if max_pj <= 0:
        raise InputError(f"the memory's clock pin {clock.name} has no internal_power")
    read_pj = min(energy for energy in energies_pj if energy >= min_pj + (max_pj - min_pj) / 3)
    read_row = energies_pj.index(read_pj)
    write_row = max(
        (row for row, energy in enumerate(energies_pj) if energy > read_pj),
        key=lambda row: ((row ^ read_row).bit_count(), -energies_pj[row]),
        default=read_row,
    )
    return read_pj, (min_pj if min_pj < read_pj else 0.0), energies_pj[write_row]
