"""A hardware random source: Marsaglia's 32-bit xorshift generator (2003), one per stream."""

import numpy as np
from myhdl import always, always_comb, modbv

from bitbayes import rtl, tlm
from bitbayes.algorithms import blueprints

STATE_BITS = 32
BLOCK_STEPS = 256


def derive_seeds(stream_count, seed):
    """Return each stream's state after reset, which must not be 0."""
    return np.random.default_rng(seed).integers(1, 1 << STATE_BITS, stream_count, np.uint32)


class Xorshift(blueprints.HardwareRandomSource):
    """A word is the low bits of its stream's state."""

    def __call__(self, stream_count, bit_width, seed):
        states = derive_seeds(stream_count, seed)
        while True:
            block = np.empty((stream_count, BLOCK_STEPS), np.uint32)
            for step in range(BLOCK_STEPS):
                block[:, step] = states
                states ^= states << 13
                states ^= states >> 17
                states ^= states << 5
            yield block % (1 << bit_width)


@tlm.register_part(Xorshift)
def build_xorshift_tlm(name, parent, bank):
    """Build the TLM module of the generators in `bank`, as the child `name` of `parent`."""
    module = tlm.Module(name, parent)
    module.metered("xorshift", probes=["word"], registers=[(STATE_BITS, bank.stream_count)])
    return module


@rtl.register_part(Xorshift)
def build_xorshift_rtl(bank):
    """Build the circuit of the generators in `bank`."""
    bit_width = bank.bit_width

    @rtl.leaf()
    def xorshift(
        clk=rtl.In(),
        rst=rtl.In(),
        step=rtl.In(),
        seed=rtl.In(STATE_BITS, "the state after reset"),
        word=rtl.Out(bit_width, "the low bits of the state"),
    ):
        """One xorshift generator, which advances in each cycle in which `step` is high."""
        state = rtl.wire(STATE_BITS)

        @always(clk.posedge)
        def advance_state():
            mixed = modbv(0)[STATE_BITS:]
            if rst:
                state.next = seed
            elif step:
                mixed[:] = state
                mixed[:] = mixed ^ (mixed << 13)
                mixed[:] = mixed ^ (mixed >> 17)
                mixed[:] = mixed ^ (mixed << 5)
                state.next = mixed

        @always_comb
        def drive_word():
            word.next = state[bit_width:]

        return advance_state, drive_word

    seeds = derive_seeds(bank.stream_count, bank.seed).tolist()
    circuit = rtl.Structure("random", "A xorshift generator per stream.", ["step", "word"])
    circuit.add_constant(
        "seeds", sum(seed << STATE_BITS * index for index, seed in enumerate(seeds))
    )
    circuit.add(
        "generators", [xorshift] * len(seeds), seed=rtl.Each("seeds"), word=rtl.Each("word")
    )
    return circuit
