"""Lockstep replay of two dumps up to their first difference, in constant memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Ints
from ..support.jit import jit_inline, jit_kernel
from .alignment import Axis
from .formats.changes import Changes
from .signals import Fanout, Signal
from .times import MAX_TICK

__all__ = ["find_first_mismatch"]

LEVEL_X = 2  # a bit is 0, 1, 2 for x or 3 for z
HASH_BITS = 64  # a real or a string is compared by its hash
MAX_BITS_PER_CALL = 1 << 26  # bounds the latency of Ctrl-C
VCD_REAL_FORMAT = ".16g"  # the precision that IEEE 1364 prescribes, which is below a double's


class ReplayState(NamedTuple):
    fanout: Fanout
    bits: Ints  # the levels of all compared signals, in the same layout for both dumps


def find_first_mismatch(
    axes: Sequence[Axis], pairs: Sequence[tuple[Signal, Signal]], first: int, last: int
) -> tuple[int, tuple[Signal, Signal]] | None:
    """Return the first step from `first` to `last` at which one of `pairs` differs.

    The result is (step, pair), or None if all pairs match. `axes` holds the axis of each dump.
    Values persist after the end of a dump, and the narrower signal of a pair is zero-extended.
    """
    bit_offsets = np.cumsum([0, *(max(map(_count_bits, pair)) for pair in pairs)])
    states = [
        _create_state(axis, signals, bit_offsets)
        for axis, signals in zip(axes, zip(*pairs, strict=True), strict=True)
    ]
    is_mixed = len({axis.dump.format.startswith("vcd") for axis in axes}) > 1
    sources = [
        _iter_changes(axis, state, first, VCD_REAL_FORMAT if is_mixed else "")
        for axis, state in zip(axes, states, strict=True)
    ]
    blocks, rows = [next(source) for source in sources], np.zeros(2, np.int64)
    step, mismatch_count = -1, int((states[0].bits != states[1].bits).sum())
    while True:
        is_done, step, mismatch_count = _replay_blocks(
            blocks[0], blocks[1], states[0], states[1], rows, step, mismatch_count, last
        )
        if is_done:
            break
        for side, source in enumerate(sources):
            if rows[side] == len(blocks[side].codes):
                blocks[side], rows[side] = next(source), 0
    if not mismatch_count or step < 0:
        return None
    bit_index = np.flatnonzero(states[0].bits != states[1].bits)[0]
    return step, pairs[int(bit_offsets.searchsorted(bit_index, side="right")) - 1]


def _count_bits(signal: Signal) -> int:
    return signal.width if signal.indices else HASH_BITS


def _create_state(axis: Axis, signals: Sequence[Signal], bit_offsets: Ints) -> ReplayState:
    fanout = Fanout.from_signals(signals, len(axis.dump.widths))
    fanout.targets[:, 1] += bit_offsets[fanout.targets[:, 0]]
    fanout.targets[fanout.targets[:, 3] == 0, 3] = HASH_BITS
    bits = np.zeros(bit_offsets[-1], np.uint8)
    for signal, offset in zip(signals, bit_offsets.tolist(), strict=False):
        bits[offset : offset + _count_bits(signal)] = LEVEL_X
    return ReplayState(fanout, bits)


def _iter_changes(
    axis: Axis, state: ReplayState, first: int, real_format: str
) -> Iterator[Changes]:
    """Yield the change blocks of the dump of `axis`, with times converted to steps.

    Steps before `first` are clamped to `first`. The strings and reals that `state` tracks are
    replaced by hashes, reals after formatting with `real_format`. The last block is a sentinel that
    is later than any step.
    """
    is_hashed = (axis.dump.widths == 0) & (np.diff(state.fanout.offsets) > 0)
    for block in axis.dump.iter_blocks():
        changes = block.changes
        rows = is_hashed[changes.codes]
        codes, offsets = changes.codes[rows].tolist(), changes.offsets[rows].tolist()
        for code, offset in zip(codes, offsets, strict=True):
            value = block.decode_value(code, offset)
            text = f"s{value}" if isinstance(value, str) else format(value + 0.0, real_format)
            changes.ones[offset], changes.unknown[offset] = hash(text), 0
        yield changes._replace(times=np.maximum(axis.to_steps(changes.times), first))
    yield Changes(np.array([MAX_TICK + 1]), *np.zeros((4, 1), np.int64))


@jit_kernel
def _replay_blocks(
    a: Changes,
    b: Changes,
    state_a: ReplayState,
    state_b: ReplayState,
    rows: Ints,
    step: int,
    mismatch_count: int,
    last: int,
) -> tuple[bool, int, int]:
    """Apply the change blocks `a` and `b` to `state_a` and `state_b` in step order.

    `rows` holds the next row index of each block, and is updated in place. Return whether a
    mismatch was found or step `last` was passed, and the updated `step` and `mismatch_count`.
    """
    total_bits = 0
    while rows[0] < len(a.codes) and rows[1] < len(b.codes) and total_bits < MAX_BITS_PER_CALL:
        next_step = min(a.times[rows[0]], b.times[rows[1]])
        if next_step > last or (mismatch_count and next_step > step >= 0):
            return True, step, mismatch_count
        step = next_step
        if a.times[rows[0]] == step:
            rows[0], delta, bit_count = _apply_step(a, rows[0], state_a, state_b.bits)
        else:
            rows[1], delta, bit_count = _apply_step(b, rows[1], state_b, state_a.bits)
        mismatch_count, total_bits = mismatch_count + delta, total_bits + bit_count
    return False, step, mismatch_count


@jit_inline
def _apply_step(
    changes: Changes, row: int, state: ReplayState, other_bits: Ints
) -> tuple[int, int, int]:
    """Apply to `state` all `changes` that belong to the same step as index `row`.

    Return the next row index, the change in the number of bits that differ from `other_bits`, and
    the number of bits written.
    """
    (target_offsets, targets), bits = state
    step, delta, bit_count = changes.times[row], 0, 0
    while row < len(changes.codes) and changes.times[row] == step:
        code, word_offset = changes.codes[row], changes.offsets[row]
        for target in range(target_offsets[code], target_offsets[code + 1]):
            offset, low, width = targets[target, 1], targets[target, 2], targets[target, 3]
            for bit in range(width):
                word, shift = word_offset + ((low + bit) >> 6), (low + bit) & 63
                level = changes.ones[word] >> shift & 1 | (changes.unknown[word] >> shift & 1) << 1
                other_level = other_bits[offset + bit]
                delta += int(level != other_level) - int(bits[offset + bit] != other_level)
                bits[offset + bit] = level
            bit_count += width
        row += 1
    return row, delta, bit_count
