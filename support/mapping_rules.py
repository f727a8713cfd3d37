"""Rules for mapping memories to SRAM macros and enables to clock gates.

Synthesis and the TLM both use them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from .errors import InputError, log_warning

__all__ = ["MIN_GATED_WIDTH", "Macro", "RamPorts", "RamShape", "Tiling", "tile_memory", "tile_ram"]

MIN_GATED_WIDTH = 3  # flip-flops; for fewer, a clock gate uses more energy than it saves
# The area of a flip-flop with its share of the read multiplexer, in bits of the densest macro.
FLIP_FLOP_AREA_RATIO = 16


class Macro(NamedTuple):
    """The size, area and energy of an SRAM macro. The field names are technology file keys."""

    words: int
    bits: int
    area_um2: float
    read_pj: float  # per cycle in which it is read
    idle_pj: float  # per cycle without an access
    leakage_nw: float
    write_pj: float  # per cycle in which it is written


class RamPorts(IntEnum):
    """The access pattern of a RAM.

    A macro has one synchronous port, so for all patterns except `SINGLE` it is double-pumped:
    accessed at both edges of the system clock.
    """

    SINGLE = 0  # a read or a write at the rising edge
    SYNCHRONOUS_READ = 1  # a read at the rising edge; a write is deferred to the falling edge
    # A write at the rising edge. A read at the falling edge, if the address has changed or the
    # addressed word has just been written.
    ASYNCHRONOUS_READ = 2


class RamShape(NamedTuple):
    """A RAM of `word_count` words of `bit_width` bits each."""

    word_count: int
    bit_width: int
    ports: RamPorts


@dataclass(frozen=True)
class Tiling:
    """A memory made of `bank_count` banks, each with `macros_per_bank` macros across the word."""

    macro: Macro
    bank_count: int
    macros_per_bank: int
    ports: RamPorts = RamPorts.SINGLE

    @property
    def macro_count(self) -> int:
        return self.bank_count * self.macros_per_bank

    @property
    def is_double_pumped(self) -> bool:
        return self.ports != RamPorts.SINGLE

    @property
    def area_um2(self) -> float:
        return self.macro_count * self.macro.area_um2

    @property
    def leakage_nw(self) -> float:
        return self.macro_count * self.macro.leakage_nw

    @property
    def idle_pj(self) -> float:
        """The energy of a system clock cycle without an access."""
        return self.macro_count * self.macro.idle_pj * (2 if self.is_double_pumped else 1)

    @property
    def read_pj(self) -> float:
        """The energy of a cycle in which one bank is read and the others are idle."""
        return self.idle_pj + self.macros_per_bank * (self.macro.read_pj - self.macro.idle_pj)

    @property
    def write_pj(self) -> float:
        """The energy of a cycle in which one bank is written and the others are idle."""
        return self.idle_pj + self.macros_per_bank * (self.macro.write_pj - self.macro.idle_pj)


def tile_memory(
    word_count: int, bit_width: int, macros: Iterable[Macro], ports: RamPorts = RamPorts.SINGLE
) -> Tiling:
    """Return the minimum-area tiling of `word_count` x `bit_width` bits with one of `macros`.

    `ports` is the RAM's access pattern. Ties are broken by read energy. Raise `InputError` if
    `macros` is empty.
    """
    tilings = [
        Tiling(
            macro,
            bank_count=-(-word_count // macro.words),
            macros_per_bank=-(-bit_width // macro.bits),
            ports=ports,
        )
        for macro in macros
    ]
    if not tilings:
        raise InputError(
            'technology.memory = "sram" needs SRAM macros, and the library has none; '
            "add their Liberty files to --liberty of `calibrate` or `power`"
        )
    return min(tilings, key=lambda tiling: (tiling.area_um2, tiling.read_pj))


def tile_ram(shape: RamShape, macros: Sequence[Macro]) -> Tiling | None:
    """Return the tiling of the RAM `shape` with one of `macros`.

    If flip-flops have a smaller area, log a warning and return None. The decision depends only on
    `shape` and `macros`, so the TLM and synthesis always agree.
    """
    word_count, bit_width, ports = shape
    tiling = tile_memory(word_count, bit_width, macros, ports)
    bit_area_um2 = min(macro.area_um2 / (macro.words * macro.bits) for macro in macros)
    if (
        word_count > 1
        and word_count * bit_width * FLIP_FLOP_AREA_RATIO * bit_area_um2 >= tiling.area_um2
    ):
        return tiling
    log_warning(
        f"a RAM of {word_count:,} x {bit_width} bits stays in flip-flops: it is too small for "
        f"SRAM macros, which would take {tiling.area_um2:,.0f} um2"
    )
    return None
