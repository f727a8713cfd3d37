"""The circuits of the random sources. All of a bank's words change in the cycle after `step`."""

from dataclasses import replace

import numpy as np
from myhdl import always, always_comb, downrange, intbv, modbv

from ...algorithms import randomness
from ...algorithms.blueprints.generators import Generators
from ...algorithms.ports import get_index_width, pack_rows
from ...algorithms.randomness import LFSR_BITS, LFSR_MASK, SOBOL_INDEX_BITS
from ...support.errors import InputError
from ..circuit import Circuit, Each, In, Leaf, Out, Processes, Structure, Wire, leaf, wire
from . import build_part, register_part
from .memories import build_lookup_table

TAPS = tuple(bit for bit in range(LFSR_BITS - 1) if LFSR_MASK >> bit & 1)


def build(blueprint: Generators) -> Circuit:
    """Build the circuit that is registered for `blueprint.source`, with `word` as its probe.

    Ports:
        step: Advances every generator.
        word: Each stream's word, stream 0 in the lowest bits.

    Raises:
        InputError: The source has no hardware, or its circuit has other ports.
    """
    if not isinstance(blueprint.source, randomness.HardwareRandomSource):
        raise InputError(
            "this random source has no hardware; for the rtl, ghdl and verilator levels and for "
            "HDL, set machine.rng to lfsr, lfsr-leap or sobol, or subclass HardwareRandomSource"
        )
    circuit: Circuit = build_part(blueprint)
    word_bits = blueprint.stream_count * blueprint.bit_width
    if circuit.ports != {"clk": In(), "rst": In(), "step": In(), "word": Out(word_bits)}:
        raise InputError(
            f"the circuit of {blueprint.part_type.__name__} must have exactly the ports clk, rst "
            f"and step as In(), and word as Out({word_bits}); got {', '.join(circuit.ports)}"
        )
    return replace(circuit, probes=("word",))


def _create_bank() -> Structure:
    return Structure("random", "A random word per stream.", ("step", "word"))


@register_part(randomness.Lfsr)
def build_lfsr_bank(blueprint: Generators) -> Structure:
    """Build a bank with one LFSR for each stream of `blueprint`."""
    assert isinstance(blueprint.source, randomness.Lfsr)
    bank, bit_width = _create_bank(), blueprint.bit_width
    seeds = randomness.lfsr_seeds(blueprint.stream_count, blueprint.seed)
    bank.add_constant("seeds", pack_rows(seeds[np.newaxis], LFSR_BITS)[0])
    generator = lfsr(bit_width, shift_count=blueprint.source.get_shift_count(bit_width))
    bank.add("lfsrs", [generator] * blueprint.stream_count, seed=Each("seeds"), word=Each("word"))
    return bank


@register_part(randomness.Sobol)
def build_sobol_bank(blueprint: Generators) -> Structure:
    """Build a Sobol generator for each stream of `blueprint`.

    The streams share one step counter, and each has a direction table and a register.
    """
    bank, stream_count, bit_width = _create_bank(), blueprint.stream_count, blueprint.bit_width
    shifts = randomness.derive_sobol_shifts(stream_count, bit_width, blueprint.seed)
    directions = randomness.load_sobol_directions(stream_count, bit_width)
    bank.add_constant("seeds", pack_rows(shifts[np.newaxis], bit_width)[0])
    bank.add("counter", sobol_counter())
    bank.add(
        "directions",
        [build_lookup_table("sobol_directions", row, bit_width) for row in directions],
        address="flipped_bit",
        data=Each("toggle_masks"),
    )
    bank.add(
        "dimensions",
        [sobol_dimension(bit_width)] * stream_count,
        seed=Each("seeds"),
        toggle_mask=Each("toggle_masks"),
        word=Each("word"),
    )
    return bank


def lfsr(bit_width: int, *, shift_count: int) -> Leaf:
    """Build an LFSR that outputs `bit_width` bits and shifts `shift_count` times per step."""
    first_tap, second_tap, third_tap = TAPS

    @leaf(name="lfsr")
    def galois_lfsr(
        clk: Wire = In(),
        rst: Wire = In(),
        step: Wire = In(doc="advances the state"),
        seed: Wire = In(LFSR_BITS, "the state after reset; must not be 0"),
        word: Wire = Out(bit_width, "the low bits of the state"),
    ) -> Processes:
        """Advance a Galois LFSR on each `step`, and output its low bits as `word`.

        The polynomial is x^32 + x^22 + x^2 + x + 1.
        """
        state = wire(LFSR_BITS)

        @always(clk.posedge)
        def shift_state() -> None:
            shifted = intbv(0)[LFSR_BITS:]
            if rst:
                state.next = seed
            elif step:
                shifted[:] = state
                for shift_index in range(shift_count):  # noqa: B007 (VHDL forbids a leading _)
                    feedback = bool(shifted[0])
                    shifted[:] = shifted >> 1
                    shifted[LFSR_BITS - 1] = feedback
                    shifted[first_tap] = shifted[first_tap] != feedback
                    shifted[second_tap] = shifted[second_tap] != feedback
                    shifted[third_tap] = shifted[third_tap] != feedback
                state.next = shifted

        @always_comb
        def drive_word() -> None:
            word.next = state[bit_width:]

        return shift_state, drive_word

    return galois_lfsr


def sobol_counter() -> Leaf:
    """Build the step counter that all the dimensions of a Sobol sequence share."""
    top_bit = SOBOL_INDEX_BITS - 1

    @leaf(name="sobol_counter")
    def sobol_step_counter(
        clk: Wire = In(),
        rst: Wire = In(),
        step: Wire = In(doc="advances the state"),
        flipped_bit: Wire = Out(get_index_width(SOBOL_INDEX_BITS)),
    ) -> Processes:
        """Count `step` pulses, and output the next Gray code bit to toggle as `flipped_bit`."""
        steps = wire(SOBOL_INDEX_BITS)

        @always(clk.posedge)
        def increment_count() -> None:
            next_count = modbv(0)[SOBOL_INDEX_BITS:]
            next_count[:] = steps + 1
            if rst:
                steps.next = 0
            elif step:
                steps.next = next_count

        @always_comb
        def find_lowest_zero() -> None:
            flipped_bit.next = top_bit
            for bit_index in downrange(top_bit):
                if not steps[bit_index]:
                    flipped_bit.next = bit_index

        return increment_count, find_lowest_zero

    return sobol_step_counter


def sobol_dimension(bit_width: int) -> Leaf:
    """Build the register of one Sobol dimension, whose words have `bit_width` bits."""

    @leaf(name="sobol_dimension")
    def sobol_register(
        clk: Wire = In(),
        rst: Wire = In(),
        step: Wire = In(doc="advances the state"),
        seed: Wire = In(bit_width, "the word after reset"),
        toggle_mask: Wire = In(bit_width, "the direction number of the next step"),
        word: Wire = Out(bit_width),
    ) -> Processes:
        """XOR `toggle_mask` into `word` on each `step`, starting from `seed`.

        `word` follows one dimension of a Sobol sequence, digitally shifted by `seed`.
        """

        @always(clk.posedge)
        def update_word() -> None:
            if rst:
                word.next = seed
            elif step:
                word.next = word ^ toggle_mask

        return update_word

    return sobol_register
