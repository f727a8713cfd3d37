import pytest

from bitbayes.support.errors import InputError
from bitbayes.support.mapping_rules import Macro, RamPorts, RamShape, tile_memory, tile_ram

MACROS = [Macro(256, 8, 100.0, 5.0, 0.5, 1.0, 7.0), Macro(1024, 16, 500.0, 12.0, 1.0, 4.0, 15.0)]


def test_small_memory_uses_smallest_macro():
    assert tile_memory(10, 3, MACROS).area_um2 == 100


def test_read_activates_one_bank():
    tiling = tile_memory(300, 9, MACROS)
    assert (tiling.bank_count, tiling.macros_per_bank, tiling.area_um2, tiling.leakage_nw) == (
        2,
        2,
        400,
        4,
    )
    assert (tiling.read_pj, tiling.idle_pj) == (2 * 5 + 2 * 0.5, 4 * 0.5)


def test_large_memory_uses_densest_macro():
    assert tile_memory(2048, 16, MACROS).macro.words == 1024


def test_library_without_macros_raises_input_error():
    with pytest.raises(InputError, match="needs SRAM macros, and the library has none"):
        tile_memory(16, 8, [])


def test_double_pumped_ram_has_two_macro_clocks_per_period():
    tiling = tile_ram(RamShape(300, 9, RamPorts.SYNCHRONOUS_READ), MACROS)
    assert (tiling.macro_count, tiling.idle_pj) == (4, 8 * 0.5)
    assert (tiling.read_pj, tiling.write_pj) == (2 * 5 + 6 * 0.5, 2 * 7 + 6 * 0.5)


@pytest.mark.parametrize(
    ("words", "bits", "is_tiled"), [(25, 8, False), (26, 8, True), (8, 400, False), (1, 9, False)]
)
def test_ram_is_tiled_only_if_macros_are_smaller(words, bits, is_tiled):
    """Check that a RAM of `words` × `bits` is tiled with macros exactly when `is_tiled`.

    One bit in flip-flops takes 16 × 500 / 16384 = 0.488 um2, so 205 bits equal the area of the
    smallest macro.
    """
    assert bool(tile_ram(RamShape(words, bits, RamPorts.SINGLE), MACROS)) == is_tiled
