"""Kernels that decode the value change blocks of an FST.

A block stores one chain of changes per signal. The kernels check every offset, and raise
`ValueError` for a corrupt file.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Bools, Ints
from ...support.jit import jit_inline_no_alloc, jit_kernel, jit_kernel_no_alloc
from .changes import LOGIC_LEVELS, Changes, count_words, pack_digits

__all__ = [
    "REAL_BYTES",
    "Chains",
    "decode_chain_table",
    "decode_times",
    "decompress_fastlz",
    "merge_chains",
    "schedule_chains",
]

REAL_BYTES = 8
SCALAR_LEVELS = LOGIC_LEVELS[list(b"xzhuwl-x")]  # by the 3-bit code of a non-binary scalar


class Chains(NamedTuple):
    """The decompressed chains of one block, and the state of their merge into time order."""

    data: Ints  # padded bytes
    positions: Ints  # by code: the offset of its next change in `data`
    ends: Ints  # by code
    widths: Ints  # by code; 0 for a real or a string
    is_real: Bools  # by code
    times: Ints
    heads: Ints  # by time index: the first code of a linked list of pending changes, or −1
    links: Ints  # by code: the next code in that list, or −1


@jit_inline_no_alloc
def _read_varint(data: Ints, offset: int, end: int) -> tuple[int, int]:
    """Return the unsigned LEB128 number at `offset` in `data`, and the offset after it.

    The number must terminate before the offset `end`.
    """
    value = shift = 0
    while offset < end and shift < 63:
        byte = int(data[offset])
        value |= (byte & 0x7F) << shift
        offset, shift = offset + 1, shift + 7
        if byte < 0x80:
            return value, offset
    raise ValueError("a number is not terminated")


@jit_kernel
def decode_times(data: Ints, times: Ints) -> None:
    """Fill `times` from the delta-encoded time table `data`."""
    offset = time = 0
    for index in range(len(times)):
        delta, offset = _read_varint(data, offset, len(data))
        time += delta
        if time < 0:
            raise ValueError("a time exceeds 63 bits")
        times[index] = time


@jit_kernel
def decode_chain_table(data: Ints, has_signed_aliases: bool, entries: Ints) -> None:
    """Decode the chain table `data` into the zero-initialized array `entries`.

    `entries[code]` becomes the offset of the code's chain or, for an alias, −1 minus the aliased
    code. `has_signed_aliases` selects the encoding in which aliases are signed numbers.
    """
    offset = code = chain_offset = alias = 0
    while offset < len(data):
        start = offset
        value, offset = _read_varint(data, offset, len(data))
        if value and not value & 1:  # a run of signals without changes
            code += min(value >> 1, len(entries))
            continue
        if code >= len(entries):
            raise ValueError("a block has more signals than are declared")
        if has_signed_aliases and data[offset - 1] & 0x40:
            alias = (value - (1 << 7 * (offset - start))) >> 1
            entries[code] = alias
        elif value > 1:
            chain_offset += value >> 1
            entries[code] = chain_offset
        elif has_signed_aliases:
            entries[code] = alias
        else:
            value, offset = _read_varint(data, offset, len(data))
            entries[code] = -value
        code += 1


@jit_inline_no_alloc
def _schedule_change(chains: Chains, code: int, time_index: int) -> None:
    """Insert the next change of `code` in `chains`, if any, into the linked list for its time.

    The change's time delta is relative to `time_index`.
    """
    if chains.positions[code] < chains.ends[code]:
        tag, _ = _read_varint(chains.data, chains.positions[code], chains.ends[code])
        time_index += tag >> (2 + 2 * (tag & 1) if chains.widths[code] == 1 else 1)
        if time_index >= len(chains.heads):
            raise ValueError("a change is outside its block's time table")
        chains.links[code] = chains.heads[time_index]
        chains.heads[time_index] = code


@jit_kernel
def schedule_chains(chains: Chains) -> None:
    """Schedule the first change of each of `chains`. Call this once, before `merge_chains`."""
    for code in range(len(chains.positions)):
        _schedule_change(chains, code, 0)


@jit_inline_no_alloc
def _unpack_bytes(data: Ints, start: int, width: int, output: Changes, offset: int) -> None:
    """Copy `width` bits from byte `start` of `data` to word `offset` of `output`.

    The bits in `data` are packed most significant first.
    """
    last, shift = start + ((width - 1) >> 3), -width & 7
    for word_index in range(count_words(width)):
        lowest = last - 8 * word_index
        word = int(data[lowest]) >> shift
        for byte_index in range(1, min(8 + (shift > 0), lowest - start + 1)):
            word |= int(data[lowest - byte_index]) << (8 * byte_index - shift)
        output.ones[offset + word_index], output.unknown[offset + word_index] = word, 0


@jit_kernel_no_alloc
def merge_chains(chains: Chains, time_index: int, output: Changes) -> tuple[int, int]:
    """Merge the changes in `chains` into `output` in time order, starting at `time_index`.

    Return the time index reached and the number of changes written.
    """
    data, positions, ends, widths, is_real, times, heads, links = chains
    ones, unknown = output.ones, output.unknown
    change_count = word_count = 0
    while time_index < len(times):
        code = heads[time_index]
        if code < 0:
            time_index += 1
            continue
        width = widths[code]
        if change_count == len(output.times) or word_count + count_words(width) > len(ones):
            break
        tag, start = _read_varint(data, positions[code], ends[code])
        if width == 1:
            size = 0
        elif width:
            size = width if tag & 1 else (width + 7) >> 3
        elif is_real[code]:
            size = REAL_BYTES if tag & 1 else 1
        else:
            size, start = _read_varint(data, start, ends[code])
        if size > ends[code] - start:
            raise ValueError("a value exceeds its chain")

        if width == 0:
            ones[word_count], unknown[word_count] = start, start + size
        elif width == 1:
            level = SCALAR_LEVELS[tag >> 1 & 7] if tag & 1 else tag >> 1 & 1
            ones[word_count], unknown[word_count] = level & 1, level >> 1
        elif not tag & 1:
            _unpack_bytes(data, start, width, output, word_count)
        elif not pack_digits(data, start, start + size, width, ones, unknown, word_count):
            raise ValueError("a vector has a digit that is not a logic value")
        output.times[change_count], output.codes[change_count] = times[time_index], code
        output.offsets[change_count] = word_count
        change_count, word_count = change_count + 1, word_count + count_words(width)
        heads[time_index], positions[code] = links[code], start + size
        _schedule_change(chains, code, time_index)
    return time_index, change_count


@jit_inline_no_alloc
def _read_byte(data: Ints, offset: int) -> tuple[int, int]:
    if offset >= len(data):
        raise ValueError("FastLZ data is truncated")
    return int(data[offset]), offset + 1


@jit_kernel
def decompress_fastlz(data: Ints, size: int) -> Ints:
    """Return at most `size` bytes decompressed from FastLZ `data` of level 1 or 2."""
    output = np.empty(size, np.uint8)
    control, offset = _read_byte(data, 0)
    is_level_2, control, written = control >= 32, control & 31, 0
    while True:
        length, distance = control + 1, 0  # a literal run, unless the top 3 bits are set
        if control >= 32:
            length, has_more = (control >> 5) + 2, control >> 5 == 7
            while has_more:
                byte, offset = _read_byte(data, offset)
                length, has_more = length + byte, is_level_2 and byte == 255
            byte, offset = _read_byte(data, offset)
            distance = ((control & 31) << 8) + byte + 1
            if is_level_2 and distance == 1 << 13:
                high, offset = _read_byte(data, offset)
                low, offset = _read_byte(data, offset)
                distance += (high << 8) + low
        if distance > written or written + length > size:
            raise ValueError("a FastLZ match is out of range")
        for index in range(written, written + length):
            if distance:
                output[index] = output[index - distance]
            else:
                output[index], offset = _read_byte(data, offset)
        written += length
        if offset == len(data):
            return output[:written]
        control, offset = _read_byte(data, offset)
