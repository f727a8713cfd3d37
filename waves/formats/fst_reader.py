"""Reader of GTKWave's FST format, one value change block at a time.

pywellen reads FST too, but drops declared bit ranges and merges aliased bits into new signals.
"""

import math
import struct
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from ...support.arrays import Ints
from ..times import MAX_TICK
from .changes import PADDING, Block, Changes
from .fst_container import (
    BlockType,
    decompress_block,
    iter_sections,
    open_fst,
    parse_hierarchy,
    read_varint,
)
from .fst_kernels import (
    REAL_BYTES,
    Chains,
    decode_chain_table,
    decode_times,
    merge_chains,
    schedule_chains,
)
from .reader import Reader

__all__ = ["FstReader"]

HEADER = struct.Struct(">8xQ8s40xb")  # the end time, e as a native double, the time exponent
TIME_TABLE_TRAILER = struct.Struct(">QQQ")  # the size, the compressed size, the entry count
FRAME_OFFSET = 24  # in a value change block, after two times and a memory size
# Chain entries at a time delta of 0: the prefix of an unpacked value, and each scalar level.
UNPACKED_TAG = b"\x01"
SCALAR_ENTRIES = {
    bytes([digit]): bytes([tag])
    for digit, tag in zip(b"01xzhuwl-", (0, 2, *range(1, 15, 2)), strict=True)
}
HIERARCHY_TYPES = {BlockType.HIERARCHY_GZIP, BlockType.HIERARCHY_LZ4, BlockType.HIERARCHY_LZ4_TWICE}
CHANGE_TYPES = {BlockType.CHANGES, BlockType.CHANGES_ALIASED, BlockType.CHANGES_SIGNED_ALIASES}


class FstReader(Reader):
    """A reader of the FST file at `path`. Each identifier code is the file's handle minus 1."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with open_fst(path) as file:
            sections = dict(iter_sections(file, {BlockType.HEADER, *HIERARCHY_TYPES}))
            end, euler_number, exponent = HEADER.unpack_from(sections.pop(BlockType.HEADER, b""))
            if not sections:
                raise ValueError("it has no hierarchy block")
            declarations, is_real = parse_hierarchy(*sections.popitem())
        super().__init__(declarations, Fraction(10) ** exponent)
        self.end = min(end, MAX_TICK)
        self._is_real = np.array(is_real, bool)
        self._real_format = ">d" if euler_number == struct.pack(">d", math.e) else "<d"

    def iter_blocks(self) -> Iterator[Block]:
        buffers = Changes.allocate_buffers(int(self.widths.max()))
        with open_fst(self._path) as file:
            for chains in self._iter_chains(file):
                schedule_chains(chains)
                time_index = 0
                while time_index < len(chains.times):
                    time_index, change_count = merge_chains(chains, time_index, buffers)
                    if change_count:
                        decode_span = partial(self._decode_span, chains.data)
                        yield Block(buffers.take_first(change_count), decode_span)

    def _iter_chains(self, file: IO[bytes]) -> Iterator[Chains]:
        for index, (block_type, payload) in enumerate(iter_sections(file, CHANGE_TYPES)):
            chains = self._parse_changes(block_type, payload)
            if index == 0:  # later frames repeat the preceding block's final values
                yield self._parse_frame(payload, chains.times)
            yield chains

    def _decode_span(self, data: Ints, code: int, start: int, end: int) -> float | str:
        value = data[start:end]
        if not self._is_real[code]:
            return value.tobytes().decode(errors="replace")
        if len(value) == 1:  # eight bytes that are all `0` or `1` are packed like a vector
            value = np.unpackbits(value.view(np.uint8)) + ord("0")
        return float(struct.unpack(self._real_format, value.tobytes())[0])

    def _parse_frame(self, payload: bytes, block_times: Ints) -> Chains:
        """Return the initial values in the frame of the block `payload`, as chains.

        `block_times` is the block's time table. The frame holds x for a vector, and NaN for a real,
        that has no value yet. An x is treated as recorded if any value preceded the first time
        stamp, as in an initial `$dumpvars`.
        """
        size, offset = read_varint(payload, FRAME_OFFSET)
        compressed_size, offset = read_varint(payload, offset)
        code_count, offset = read_varint(payload, offset)
        frame = _inflate_table(payload[offset : offset + compressed_size], size)
        sizes = np.where(self._is_real, REAL_BYTES, self.widths)[:code_count]
        if sizes.sum() != size:
            raise ValueError(f"expected {sizes.sum():,} bytes of initial values, got {size:,}")
        start_time = min(int.from_bytes(payload[:8]), MAX_TICK)
        offsets, chains = np.concatenate([[0], sizes.cumsum()]), {}
        for code in np.flatnonzero(self._is_real[:code_count]).tolist():
            value = frame[offsets[code] : offsets[code + 1]]
            if value.strip(b"x") and not math.isnan(*struct.unpack(self._real_format, value)):
                chains[code] = UNPACKED_TAG + value
        digits = np.frombuffer(frame, np.uint8)[~self._is_real[:code_count].repeat(sizes)]
        if chains or start_time not in block_times[:1] or (digits != ord("x")).any():
            for code in np.flatnonzero(self.widths[:code_count]).tolist():
                value = frame[offsets[code] : offsets[code + 1]]
                chains[code] = SCALAR_ENTRIES.get(value.lower(), UNPACKED_TAG + value)
        return self._build_chains(chains, {}, np.array([start_time]))

    def _parse_changes(self, block_type: int, payload: bytes) -> Chains:
        """Decompress the value change block `payload` of type `block_type` into chains.

        The block's tables are stored at its end, in reverse order.
        """
        _, offset = read_varint(payload, FRAME_OFFSET)
        frame_size, offset = read_varint(payload, offset)
        _, offset = read_varint(payload, offset)
        _, base = read_varint(payload, offset + frame_size)
        method = payload[base : base + 1]

        times_end = len(payload) - TIME_TABLE_TRAILER.size
        size, compressed_size, time_count = TIME_TABLE_TRAILER.unpack_from(payload, times_end)
        table_end = times_end - compressed_size - 8
        if table_end < base or time_count > size:
            raise ValueError("a time table does not fit its block")
        time_table = _inflate_table(payload[table_end + 8 : times_end], size)
        decode_times(np.frombuffer(time_table, np.uint8), times := np.empty(time_count, np.int64))

        table_start = table_end - int.from_bytes(payload[table_end : table_end + 8])
        if table_start < base:
            raise ValueError("a chain table does not fit its block")
        entries = np.zeros(len(self.widths), np.int64)
        table = np.frombuffer(payload[table_start:table_end], np.uint8)
        decode_chain_table(table, block_type == BlockType.CHANGES_SIGNED_ALIASES, entries)

        codes, alias_codes = np.flatnonzero(entries > 0), np.flatnonzero(entries < 0)
        bounds = [*(base + entries[codes]).tolist(), table_start]
        chains = {}
        for code, start, end in zip(codes.tolist(), bounds, bounds[1:], strict=False):
            size, offset = read_varint(payload, start)
            stored = payload[offset:end]
            chains[code] = decompress_block(stored, size, method) if size else stored
        aliases = zip(alias_codes.tolist(), (-1 - entries[alias_codes]).tolist(), strict=True)
        return self._build_chains(chains, dict(aliases), times)

    def _build_chains(
        self, chains: dict[int, bytes], aliases: dict[int, int], times: Ints
    ) -> Chains:
        """Concatenate `chains` into a `Chains` object with the time table `times`.

        `aliases` maps a code to the code whose chain it shares.
        """
        bounds = np.cumsum([len(PADDING), *map(len, chains.values())])
        positions, ends, links = np.zeros((3, len(self.widths)), np.int64)
        positions[list(chains)], ends[list(chains)] = bounds[:-1], bounds[1:]
        for code, original in aliases.items():
            positions[code], ends[code] = positions[original], ends[original]
        data = np.frombuffer(b"".join([PADDING, *chains.values(), PADDING]), np.uint8)
        heads = np.full(len(times), -1)
        return Chains(data, positions, ends, self.widths, self._is_real, times, heads, links)


def _inflate_table(data: bytes, size: int) -> bytes:
    """Return the `size` bytes of the table `data`, decompressing it if it is compressed."""
    return data if len(data) == size else decompress_block(data, size)
