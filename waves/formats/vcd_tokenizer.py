"""Kernels that convert the value changes of a VCD from text to arrays."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...support.arrays import Ints
from ...support.jit import jit_inline, jit_kernel
from ..simd import LANE_COUNT, count_trailing_zeros, load_word, match_whitespace
from ..times import MAX_TICK
from .changes import LOGIC_LEVELS, PADDING, Changes, count_words, make_mask, pack_digits

__all__ = ["CodeTable", "ScanStatus", "build_code_table", "scan_changes"]

SPACE, HASH, DOLLAR, POINT, ZERO = b" #$.0"
LOWER_CASE_BIT, VECTOR, REAL, STRING = b" brs"
END_KEY, DUMP_KEY = (int.from_bytes(keyword, "little") for keyword in (b"$end", b"$dump"))
HASH_MULTIPLIER = 0x1E3779B97F4A7C15


class ScanStatus(IntEnum):
    """The reason that `scan_changes` returned."""

    NEEDS_INPUT = 0
    OUTPUT_FULL = 1
    INVALID_TIME = 2
    DECREASING_TIME = 3
    INVALID_VALUE = 4
    UNDECLARED_CODE = 5


class CodeTable(NamedTuple):
    """The declared identifiers, as a hash table with open addressing."""

    slots: Ints  # a row is a key and its code, or −1 if empty
    widths: Ints  # by code; 0 for a real or a string


def build_code_table(identifiers: Sequence[bytes], widths: Ints) -> CodeTable:
    """Return the hash table that maps each of `identifiers` to its index.

    `widths` gives the bit width of each identifier.
    """
    slots = np.full((_count_slots(len(identifiers)), 2), -1, np.int64)
    offsets = np.cumsum([0, *map(len, identifiers)])
    _insert_identifiers(np.frombuffer(b"".join(identifiers) + PADDING, np.uint8), offsets, slots)
    return CodeTable(slots, widths)


def _count_slots(key_count: int) -> int:
    """Return the hash table size for `key_count` keys, which is a power of two.

    The load factor is below 1/4, or below 1/2 for a large table.
    """
    return (4 if key_count < 1 << 16 else 2) << key_count.bit_length()


@jit_inline
def _find_token_end(text: Ints, offset: int) -> int:
    length = LANE_COUNT
    while length == LANE_COUNT:
        length = count_trailing_zeros(match_whitespace(text, offset))
        offset += length
    return offset


@jit_inline
def _compute_key(text: Ints, start: int, end: int) -> int:
    """Return the hash table key of `text[start:end]`.

    The key is the bytes themselves if there are at most eight, and otherwise their hash.
    """
    key = 0
    while end - start > 8:
        key = (key + load_word(text, start)) * HASH_MULTIPLIER
        key ^= key >> 29
        start += 8
    return int(key + (load_word(text, start) & make_mask(8 * (end - start))))


@jit_inline
def _find_slot(slots: Ints, key: int) -> int:
    """Return the index of the row of `slots` that holds `key`, or of the empty row for it."""
    slot = (key * HASH_MULTIPLIER >> 36) & (len(slots) - 1)
    while slots[slot, 0] != key and slots[slot, 1] >= 0:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@jit_kernel
def _insert_identifiers(text: Ints, offsets: Ints, slots: Ints) -> None:
    for code in range(len(offsets) - 1):
        key = _compute_key(text, offsets[code], offsets[code + 1])
        slot = _find_slot(slots, key)
        slots[slot, 0], slots[slot, 1] = key, code


@jit_inline
def _parse_ticks(text: Ints, start: int, end: int, ticks_per_unit: int) -> int:
    """Return the decimal number `text[start:end]` times `ticks_per_unit`, or −1 if invalid."""
    ticks, offset, limit = 0, start, MAX_TICK // 10 // ticks_per_unit
    while offset < end and 0 <= text[offset] - ZERO <= 9 and ticks < limit:
        ticks = 10 * ticks + text[offset] - ZERO
        offset += 1
    ticks *= ticks_per_unit
    if start < offset < end and text[offset] == POINT:
        offset, weight, micro_ticks = offset + 1, ticks_per_unit * 100_000, 0
        while offset < end and 0 <= text[offset] - ZERO <= 9:
            micro_ticks += weight * (text[offset] - ZERO)
            offset, weight = offset + 1, weight // 10
        fraction = (micro_ticks + 500_000) // 1_000_000
        if 2 * abs(micro_ticks - 1_000_000 * fraction) > ticks_per_unit + 1:
            return -1  # more decimal places than `ticks_per_unit` resolves
        ticks += fraction
    return ticks if start < offset == end else -1


@jit_kernel
def scan_changes(
    text: Ints,
    offset: int,
    time: int,
    in_comment: bool,
    ticks_per_unit: int,
    code_table: CodeTable,
    output: Changes,
) -> tuple[ScanStatus, int, int, bool, int]:
    """Parse the value changes in the padded `text` into `output`, starting at `offset`.

    `time` and `in_comment` are the scanner state from the previous call. `code_table` resolves
    identifiers, and `ticks_per_unit` scales time stamps. An unterminated record is not consumed.

    Returns:
        The status, the new `offset`, `time` and `in_comment`, and the number of changes.
    """
    slots, widths = code_table
    times, codes, offsets, ones, unknown = output
    size, change_count, word_count = len(text) - LANE_COUNT, 0, 0
    status = ScanStatus.NEEDS_INPUT
    while True:
        while offset < size and text[offset] <= SPACE:
            offset += 1
        end = _find_token_end(text, offset)
        if end >= size:
            break
        first = text[offset]
        if in_comment or first == DOLLAR:
            if end - offset == 4 and _compute_key(text, offset, end) == END_KEY:
                in_comment = False
            elif _compute_key(text, offset, offset + 5) != DUMP_KEY:  # $dump* contain changes
                in_comment = True
        elif first == HASH:
            new_time = _parse_ticks(text, offset + 1, end, ticks_per_unit)
            if new_time < time:
                status = ScanStatus.INVALID_TIME if new_time < 0 else ScanStatus.DECREASING_TIME
                break
            time = new_time
        else:
            prefix = first | LOWER_CASE_BIT
            is_scalar = (prefix != VECTOR) & (prefix != REAL) & (prefix != STRING)
            if is_scalar and LOGIC_LEVELS[first] < 0:
                status = ScanStatus.INVALID_VALUE
                break
            value_end = code_start = offset + 1 if is_scalar else end
            if code_start == end:
                while code_start < size and text[code_start] <= SPACE:
                    code_start += 1
                end = _find_token_end(text, code_start)
                if end >= size:
                    break
            code = slots[_find_slot(slots, _compute_key(text, code_start, end)), 1]
            if code < 0:
                status = ScanStatus.UNDECLARED_CODE
                break
            width = widths[code]
            if change_count == len(times) or word_count + count_words(width) > len(ones):
                status = ScanStatus.OUTPUT_FULL
                break
            if width == 0:
                ones[word_count], unknown[word_count] = offset, value_end
            elif is_scalar and width == 1:
                level = LOGIC_LEVELS[first]
                ones[word_count], unknown[word_count] = level & 1, level >> 1
            else:
                value_start = offset + (not is_scalar)
                if text[offset + 2] == VECTOR and text[offset + 1] == ZERO and not is_scalar:
                    value_start += 2  # PyMTL3 writes Python literals: `b0b101`
                if not (
                    (is_scalar or prefix == VECTOR)
                    and pack_digits(text, value_start, value_end, width, ones, unknown, word_count)
                ):
                    status = ScanStatus.INVALID_VALUE
                    break
            times[change_count], codes[change_count] = time, code
            offsets[change_count] = word_count
            change_count, word_count = change_count + 1, word_count + count_words(width)
        offset = end + 1
    return status, offset, time, in_comment, change_count
