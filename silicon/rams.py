"""Bit-parallel simulation of the RAMs that are mapped to SRAM macros.

Each net is a word of 64 cycles, as in `kernels`. A window is evaluated repeatedly until it
converges, so `evaluate_ram` does not modify the contents; `commit_ram` applies the writes
afterwards.
"""

from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Ints
from ..support.jit import jit_inline_no_alloc, jit_kernel_no_alloc
from ..support.mapping_rules import RamPorts
from .netlist import ZERO, Netlist

__all__ = ["RamState", "commit_ram", "create_ram_state", "evaluate_ram"]

type Word = Any  # a uint64

NONE, BIT = np.uint64(0), np.uint64(1)
SINGLE, ASYNCHRONOUS = int(RamPorts.SINGLE), int(RamPorts.ASYNCHRONOUS_READ)
CYCLES_PER_WORD = 64

# The columns of `RamState.layout`: the first net of each port, ZERO if absent, and then sizes.
PORT_NAMES = ("rst", "read", "blank", "write", "address", "write_address", "write_data", "data")
RESET, READ, BLANK, WRITE, ADDRESS, WRITE_ADDRESS, WRITE_DATA, DATA = range(8)
PORTS, ADDRESS_BITS, DATA_BITS, CONTENTS_OFFSET, DRIVERS_OFFSET = range(8, 13)


class RamState(NamedTuple):
    """All the RAMs of a netlist, in the order of `Netlist.rams`."""

    layout: Ints  # a row per RAM
    address_drivers: Ints  # the nets that drive the `address` pins, before the pins sample them
    contents: Ints  # a byte per bit, word after word, as of the start of the window
    read_strobes: Ints  # by RAM: the cycles of the window in which a macro is read
    write_addresses: Ints  # work buffer, by cycle of the window; -1 where there is no write


def create_ram_state(netlist: Netlist) -> RamState:
    """Return the initial state of the RAMs of `netlist`: all zeros, like its flip-flops."""
    rows, drivers, bit_count = [], list[int](), 0
    for ram, pins in netlist.rams:
        first_nets = {name: nets.start for name, nets in pins.items()}
        first_nets.setdefault("write_address", first_nets["address"])
        address_bits, data_bits = len(pins["address"]), len(pins["data"])
        sizes = ram.tiling.ports, address_bits, data_bits, bit_count, len(drivers)
        rows.append([*(first_nets.get(name, ZERO) for name in PORT_NAMES), *sizes])
        drivers += netlist.inputs[pins["address"], 0].tolist()
        bit_count += data_bits << address_bits
    return RamState(
        layout=np.array(rows, np.int64).reshape(-1, DRIVERS_OFFSET + 1),
        address_drivers=np.array(drivers, np.int64),
        contents=np.zeros(bit_count, np.uint8),
        read_strobes=np.zeros(len(rows), np.uint64),
        write_addresses=np.zeros(CYCLES_PER_WORD, np.int64),
    )


@jit_inline_no_alloc
def _get_bit(word: Word, cycle: int) -> int:
    return np.int64(word >> np.uint64(cycle) & BIT)  # type: ignore[return-value]


@jit_inline_no_alloc
def _get_address(words: Ints, first_net: int, address_bits: int, cycle: int) -> int:
    address = 0
    for bit in range(address_bits):
        address |= _get_bit(words[first_net + bit], cycle) << bit
    return address


@jit_kernel_no_alloc
def evaluate_ram(
    rams: RamState, index: int, words: Ints, previous_levels: Ints, length: int
) -> None:
    """Set the `data` words and `read_strobes` of RAM `index` for `length` cycles.

    The output changes only when a macro is read, so a missing read corrupts the results.
    """
    layout, write_addresses = rams.layout[index], rams.write_addresses
    address_bits, data_bits, data = layout[ADDRESS_BITS], layout[DATA_BITS], layout[DATA]
    for bit in range(data_bits):
        words[data + bit] = -previous_levels[data + bit]
    strobes = NONE
    for cycle in range(length):
        writes = _get_bit(words[layout[WRITE]], cycle)
        written = _get_address(words, layout[WRITE_ADDRESS], address_bits, cycle) if writes else -1
        write_addresses[cycle] = written
        address = _get_address(words, layout[ADDRESS], address_bits, cycle)
        if layout[PORTS] == ASYNCHRONOUS:  # the read follows this cycle's write
            previous_address, address, last_write = address, 0, cycle
            for bit in range(address_bits):
                driver = rams.address_drivers[layout[DRIVERS_OFFSET] + bit]
                address |= _get_bit(words[driver], cycle) << bit
            reads = address != previous_address or address == written
        else:  # the read precedes it; a single port cannot do both
            last_write = cycle - 1
            reads = _get_bit(words[layout[READ]], cycle) == 1
            reads = reads and not (writes and layout[PORTS] == SINGLE)
        clears = _get_bit(words[layout[RESET]] | words[layout[READ]] & words[layout[BLANK]], cycle)
        if not reads and not clears:
            continue
        strobes |= np.uint64(reads) << np.uint64(cycle)
        while last_write >= 0 and write_addresses[last_write] != address:
            last_write -= 1
        remaining = ~NONE << np.uint64(cycle)
        for bit in range(data_bits):
            if clears:
                level = 0
            elif last_write >= 0:
                level = _get_bit(words[layout[WRITE_DATA] + bit], last_write)
            else:
                level = rams.contents[layout[CONTENTS_OFFSET] + address * data_bits + bit]
            words[data + bit] = words[data + bit] & ~remaining | (remaining if level else NONE)
    rams.read_strobes[index] = strobes


@jit_kernel_no_alloc
def commit_ram(rams: RamState, index: int, words: Ints) -> None:
    """Apply the writes of a converged window to the contents of RAM `index`."""
    layout = rams.layout[index]
    for cycle in range(CYCLES_PER_WORD):
        if _get_bit(words[layout[WRITE]], cycle):
            address = _get_address(words, layout[WRITE_ADDRESS], layout[ADDRESS_BITS], cycle)
            offset = layout[CONTENTS_OFFSET] + address * layout[DATA_BITS]
            for bit in range(layout[DATA_BITS]):
                rams.contents[offset + bit] = _get_bit(words[layout[WRITE_DATA] + bit], cycle)
