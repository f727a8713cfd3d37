"""Size limits, checked before synthesis so that oversized hardware is rejected quickly."""

from ..support.errors import InputError

__all__ = ["validate_flip_flop_count", "validate_logic_rom_size"]

MAX_FLIP_FLOPS = 200_000
MAX_LOGIC_ROM_BITS = 1 << 23


def validate_flip_flop_count(flip_flop_count: float) -> None:
    """Raise `InputError` if `flip_flop_count` exceeds `MAX_FLIP_FLOPS`."""
    if flip_flop_count > MAX_FLIP_FLOPS:
        raise InputError(
            f"synthesis supports at most {MAX_FLIP_FLOPS:,} flip-flops; got "
            f"{flip_flop_count:,.0f}. Use fewer lines, SRAM macros for the RAMs, or "
            "`bitbayes run` for the TLM's estimate"
        )


def validate_logic_rom_size(bit_count: int) -> None:
    """Raise `InputError` if ROMs of `bit_count` bits are too large to synthesise as logic."""
    if bit_count > MAX_LOGIC_ROM_BITS:
        raise InputError(
            f"synthesis supports at most {MAX_LOGIC_ROM_BITS:,} ROM bits as logic; got "
            f'{bit_count:,}. Set technology.memory = "sram", or machine.source = "stream"'
        )
