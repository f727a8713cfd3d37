"""Mapping of ROMs and RAMs to the SRAM macros of a library."""

from collections.abc import Sequence

from ..support.mapping_rules import RamShape, Tiling, tile_memory, tile_ram
from .liberty import Library, Sram
from .netlist import Ram, Rom

__all__ = ["map_ram", "map_rom"]


def map_rom(contents: Sequence[int], word_count: int, bit_width: int, library: Library) -> Rom:
    """Return a ROM of `word_count` x `bit_width` bits with `contents`, in macros of `library`."""
    tiling = tile_memory(word_count, bit_width, library.macros)
    sram = _find_sram(tiling, library)
    return Rom(contents, sram, tiling.macro_count, tiling.read_pj, tiling.idle_pj)


def map_ram(shape: RamShape, library: Library) -> Ram | None:
    """Return a RAM of `shape` in macros of `library`, or None if flip-flops take less area."""
    tiling = tile_ram(shape, library.macros)
    return Ram(tiling, _find_sram(tiling, library)) if tiling else None


def _find_sram(tiling: Tiling, library: Library) -> Sram:
    return library.srams[library.macros.index(tiling.macro)]
