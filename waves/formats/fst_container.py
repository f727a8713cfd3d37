"""The outer structure of GTKWave's FST format: blocks, compression and the hierarchy."""

import gzip
import shutil
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import IO

import numpy as np

from ...support.errors import InputError
from ...support.tools import import_extra
from .declarations import EXTENDED_VCD_ERROR, Declarations
from .fst_kernels import decompress_fastlz

__all__ = [
    "BlockType",
    "decompress_block",
    "iter_sections",
    "open_fst",
    "parse_hierarchy",
    "read_varint",
]

BLOCK_PREFIX = struct.Struct(">BQ")  # the type, and a length that counts itself but not the type
ATTRIBUTE_BEGIN, ATTRIBUTE_END, SCOPE, UPSCOPE = range(252, 256)
PORT_TYPE, REAL_TYPES = 18, {3, 4, 20, 29}
MAX_COMPRESSION_RATIO = 1100  # of deflate; LZ4 and FastLZ stay below 256


class BlockType(IntEnum):
    HEADER = 0
    CHANGES = 1
    HIERARCHY_GZIP = 4
    CHANGES_ALIASED = 5
    HIERARCHY_LZ4 = 6
    HIERARCHY_LZ4_TWICE = 7
    CHANGES_SIGNED_ALIASES = 8
    GZIP_WRAPPER = 254
    INCOMPLETE = 255


@contextmanager
def open_fst(path: Path) -> Iterator[IO[bytes]]:
    """Open the FST file `path`, decompressing any gzip wrapper, and yield the binary stream.

    Parsing errors within the context are converted to `InputError`.
    """
    try:
        with path.open("rb") as file:
            if file.read(1)[0] != BlockType.GZIP_WRAPPER:
                yield file
                return
            file.seek(BLOCK_PREFIX.size + 8)
            with tempfile.TemporaryFile() as unwrapped, gzip.open(file) as compressed:
                shutil.copyfileobj(compressed, unwrapped)
                yield unwrapped
    except InputError:
        raise
    except (ValueError, IndexError, EOFError, struct.error, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"this FST is damaged or unfinished ({error})") from None


def iter_sections(file: IO[bytes], block_types: set[BlockType]) -> Iterator[tuple[int, bytes]]:
    """Yield the type and the payload of each block of `file` that has one of `block_types`."""
    offset, file_size = 0, file.seek(0, 2)
    while offset < file_size:
        file.seek(offset)
        block_type, length = BLOCK_PREFIX.unpack(file.read(BLOCK_PREFIX.size))
        if block_type == BlockType.INCOMPLETE and length < 8:
            return
        offset += 1 + length
        if length < 8 or offset > file_size:
            raise ValueError(f"a block of {length:,} bytes does not fit the file")
        if block_type in block_types:
            yield block_type, file.read(length - 8)


def read_varint(data: bytes, offset: int) -> tuple[int, int]:
    """Return the unsigned LEB128 number at `offset` in `data`, and the offset after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte, offset = data[offset], offset + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, offset
    raise ValueError("a number is not terminated")


def decompress_block(data: bytes, size: int, method: bytes = b"Z") -> bytes:
    """Decompress `data`, and return the `size` resulting bytes.

    `method` is `4` for LZ4, `F` for FastLZ, and any other value for deflate.
    """
    if size > min(MAX_COMPRESSION_RATIO * len(data), 2**31 - 1):
        raise ValueError(f"{len(data):,} compressed bytes cannot hold {size:,}")
    result: bytes
    if method == b"4":
        lz4 = import_extra("lz4.block", "waves")
        try:
            result = lz4.decompress(data, uncompressed_size=size)
        except lz4.LZ4BlockError as error:
            raise ValueError(error) from None
    elif method == b"F":
        result = decompress_fastlz(np.frombuffer(data, np.uint8), size).tobytes()
    else:
        result = zlib.decompress(data, zlib.MAX_WBITS | 32, size)  # a zlib or a gzip header
    if len(result) != size:
        raise ValueError(f"expected {size:,} decompressed bytes, got {len(result):,}")
    return result


def parse_hierarchy(block_type: int, payload: bytes) -> tuple[Declarations, list[bool]]:
    """Parse the hierarchy block `payload` of type `block_type`.

    Return its declarations, and for each identifier code whether its value is a real.
    """
    size, data = int.from_bytes(payload[:8]), payload[8:]
    if block_type == BlockType.HIERARCHY_LZ4_TWICE:
        inner_size, offset = read_varint(data, 0)
        data = decompress_block(data[offset:], inner_size, b"4")
    data = decompress_block(data, size, b"Z" if block_type == BlockType.HIERARCHY_GZIP else b"4")

    declarations, offset = Declarations(), 0
    is_real: list[bool] = []
    while offset < size:
        tag = data[offset]
        if tag in (UPSCOPE, ATTRIBUTE_END):
            offset += 1
            if tag == UPSCOPE:
                declarations.exit_scope()
        elif tag == ATTRIBUTE_BEGIN:  # a type, a subtype, a name and an argument
            _, offset = read_varint(data, data.index(0, offset + 3) + 1)
        elif tag == SCOPE:  # a type, a name and a component name
            name_end = data.index(0, offset + 2)
            declarations.enter_scope(data[offset + 2 : name_end].split())
            offset = data.index(0, name_end + 1) + 1
        elif tag == PORT_TYPE:
            raise InputError(EXTENDED_VCD_ERROR)
        else:  # a variable: a direction, a name, a width and an alias
            name_end = data.index(0, offset + 2)
            name_tokens = data[offset + 2 : name_end].split()
            width, offset = read_varint(data, name_end + 1)
            alias, offset = read_varint(data, offset)
            if alias > len(is_real):
                raise ValueError(f"a variable aliases the undeclared handle {alias}")
            if not alias:
                is_real.append(tag in REAL_TYPES)
            variable_type = b"real" if tag in REAL_TYPES else b"wire" if width else b"string"
            declarations.add_variable(
                variable_type, width, (alias or len(is_real)) - 1, name_tokens
            )
    return declarations, is_real
