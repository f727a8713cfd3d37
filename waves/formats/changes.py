"""The representation of value changes that every reader produces.

A bit vector is stored as 64-bit words, least significant first, in two planes: `unknown` marks x
and z, and `ones` marks 1 and z. Of VHDL's nine values, L and H map to 0 and 1, and U, W and - to x.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Ints
from ...support.jit import jit_inline
from ..simd import LANE_COUNT, count_trailing_zeros, match_bytes_before

__all__ = ["LOGIC_LEVELS", "PADDING", "Block", "Changes", "count_words", "make_mask", "pack_digits"]

PADDING = b" " * LANE_COUNT  # required at both ends of a buffer that `pack_digits` reads
BLOCK_CHANGES = 1 << 15  # small enough for a block to stay in the CPU cache
ZERO, ONE = b"01"

LOGIC_LEVELS = np.full(256, -1, np.int8)  # by character: `ones` in bit 0 and `unknown` in bit 1
for _level, _characters in enumerate((b"0lL", b"1hH", b"xXuUwW-", b"zZ")):
    LOGIC_LEVELS[list(_characters)] = _level


class Changes(NamedTuple):
    """Value changes in time order. For a real or a string, the planes hold a byte span."""

    times: Ints
    codes: Ints
    offsets: Ints  # the first word of each value in the planes
    ones: Ints
    unknown: Ints

    @classmethod
    def allocate_buffers(cls, max_width: int) -> Self:
        """Return buffers for one block, with room for a value of `max_width` bits."""
        word_count = 2 * BLOCK_CHANGES + max_width // 64
        return cls(*np.empty((3, BLOCK_CHANGES), np.int64), *np.empty((2, word_count), np.int64))

    def take_first(self, count: int) -> Self:
        """Return a view of the first `count` changes."""
        return self._replace(
            times=self.times[:count], codes=self.codes[:count], offsets=self.offsets[:count]
        )


class Block(NamedTuple):
    """Consecutive changes. The next block reuses the arrays."""

    changes: Changes
    decode_span: Callable[[int, int, int], float | str]  # takes a code, a start and an end

    def decode_value(self, code: int, offset: int) -> float | str:
        """Return the real or string value of identifier `code`, stored at word `offset`."""
        return self.decode_span(code, self.changes.ones[offset], self.changes.unknown[offset])


@jit_inline
def count_words(width: int) -> int:
    """Return the number of words per plane for a value of `width` bits."""
    return max((width + 63) >> 6, 1)


@jit_inline
def make_mask(bit_count: int) -> int:
    """Return a word with the `bit_count` least significant bits set."""
    return -1 if bit_count >= 64 else (1 << max(bit_count, 0)) - 1


@jit_inline
def pack_digits(
    text: Ints, start: int, end: int, width: int, ones: Ints, unknown: Ints, offset: int
) -> bool:
    """Pack the digits `text[start:end]` as a `width`-bit value; return whether they are valid.

    The value is stored at word `offset` of the bit planes `ones` and `unknown`.
    """
    while end - start > width and text[start] == ZERO:
        start += 1
    is_valid = 0 < end - start <= width
    leftmost_level = LOGIC_LEVELS[text[start]]
    for word_index in range(count_words(width)):
        word_end = max(end - 64 * word_index, start)
        digit_mask = make_mask(word_end - start)
        ones_word, unknown_word = match_bytes_before(text, word_end, ONE) & digit_mask, 0
        non_binary = digit_mask & ~ones_word & ~match_bytes_before(text, word_end, ZERO)
        while non_binary:
            bit_index = count_trailing_zeros(non_binary)
            level = LOGIC_LEVELS[text[word_end - 1 - bit_index]]
            is_valid &= level >= 0
            ones_word |= (level & 1) << bit_index
            unknown_word |= (level >> 1 & 1) << bit_index
            non_binary &= non_binary - 1
        if leftmost_level > 1:  # a short value is left-extended with its x or z, otherwise with 0
            extension = make_mask(width - 64 * word_index) & ~digit_mask
            ones_word |= extension * (leftmost_level & 1)
            unknown_word |= extension
        ones[offset + word_index], unknown[offset + word_index] = ones_word, unknown_word
    return is_valid
