"""The primitives of GHDL's GHW format, and the VHDL types that such a file describes."""

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice

__all__ = ["Array", "ByteReader", "Kind", "Record", "Scalar", "Type", "TypeTable", "count_scalars"]

DOWNTO = 0x80


class Kind(IntEnum):
    BOOLEAN = 22
    ENUM = 23
    INT32 = 25
    INT64 = 26
    REAL = 27
    PHYSICAL32 = 28
    PHYSICAL64 = 29
    ARRAY = 31
    RECORD = 32
    SCALAR_SUBTYPE = 34
    ARRAY_SUBTYPE = 35
    UNBOUNDED_ARRAY_SUBTYPE = 37
    RECORD_SUBTYPE = 38
    UNBOUNDED_RECORD_SUBTYPE = 39


@dataclass(frozen=True)
class Scalar:
    kind: Kind
    literals: tuple[str, ...] = ()  # of an enumeration


@dataclass(frozen=True)
class Array:
    element: Type
    ranges: tuple[range | None, ...]  # per dimension, from left to right; None until constrained


@dataclass(frozen=True)
class Record:
    fields: tuple[tuple[str, Type], ...]


type Type = Scalar | Array | Record


def count_scalars(vhdl_type: Type) -> int | None:
    """Return the number of scalars in `vhdl_type`, or None if an array in it is unbounded."""
    if isinstance(vhdl_type, Scalar):
        return 1
    if isinstance(vhdl_type, Record):
        sizes = [count_scalars(field) for _, field in vhdl_type.fields]
        return None if None in sizes else sum(filter(None, sizes))
    element_count, lengths = (
        count_scalars(vhdl_type.element),
        [len(bounds) for bounds in vhdl_type.ranges if bounds is not None],
    )
    return (
        None
        if element_count is None or len(lengths) < len(vhdl_type.ranges)
        else element_count * math.prod(lengths)
    )


class ByteReader:
    """A reader of numbers from a byte stream, which raises `EOFError` at the end of the stream."""

    def __init__(self, byte_stream: Iterator[int]) -> None:
        self.byte_stream, self.byte_order = byte_stream, "<"

    def read_byte(self) -> int:
        for byte in self.byte_stream:
            return byte
        raise EOFError

    def read_bytes(self, count: int) -> bytes:
        if len(data := bytes(islice(self.byte_stream, count))) < count:
            raise EOFError
        return data

    def read_struct(self, layout: str) -> tuple[int, ...]:
        """Read the fields of the `struct` format `layout`, in the file's byte order."""
        return struct.unpack(
            self.byte_order + layout, self.read_bytes(struct.calcsize(self.byte_order + layout))
        )

    def read_varint(self, *, signed: bool = False) -> int:
        """Read and return a LEB128 number, which is sign-extended if `signed` is true."""
        value = 0
        for shift in range(0, 70, 7):
            byte = self.read_byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value - (1 << shift + 7) if signed and byte & 0x40 else value
        raise ValueError("a number is not terminated")

    def read_signed(self) -> int:
        return self.read_varint(signed=True)

    def get_value_reader(self, kind: int) -> Callable[[], float]:
        """Return the method that reads a value of the scalar `kind`."""
        if kind in (Kind.BOOLEAN, Kind.ENUM):
            return self.read_byte
        return (lambda: self.read_struct("d")[0]) if kind == Kind.REAL else self.read_signed

    def expect_tag(self, tag: bytes) -> None:
        if self.read_bytes(len(tag)) != tag:
            raise ValueError(f"{tag[:3].decode()} is missing")


class TypeTable:
    """The name and type tables of a GHW file, which its other sections reference by index."""

    def __init__(self, byte_reader: ByteReader) -> None:
        self.byte_reader = byte_reader
        self.names = [""]
        self.types: dict[int, Type] = {}

    def read_name(self) -> str:
        return self.names[self.byte_reader.read_varint()]

    def read_type(self) -> Type:
        return self.types[self.byte_reader.read_varint()]

    def read_names(self) -> None:
        """Read the string table, which is prefix-compressed.

        Each terminator encodes the length of the prefix shared with the next string.
        """
        byte_reader, text = self.byte_reader, bytearray()
        for _ in range(byte_reader.read_struct("4xi4x")[0]):
            while (byte := byte_reader.read_byte()) & 0x60:
                text.append(byte)
            self.names.append(text.decode("latin-1"))
            prefix_length, shift = byte & 0x1F, 5
            while byte & 0x80:
                byte = byte_reader.read_byte()
                prefix_length, shift = prefix_length | (byte & 0x1F) << shift, min(shift + 5, 30)
            del text[prefix_length:]
        byte_reader.expect_tag(b"EOS\0")

    def read_types(self) -> None:
        for type_index in range(1, self.byte_reader.read_struct("4xi")[0] + 1):
            self.types[type_index] = self._read_definition(Kind(self.byte_reader.read_byte()))
        self.byte_reader.expect_tag(b"\0")

    def _read_definition(self, kind: Kind) -> Type:
        self.read_name()
        read_count = self.byte_reader.read_varint
        match kind:
            case Kind.BOOLEAN | Kind.ENUM:
                return Scalar(kind, tuple(self.read_name() for _ in range(read_count())))
            case Kind.PHYSICAL32 | Kind.PHYSICAL64:
                for _ in range(read_count()):  # its units
                    self.read_name(), self.byte_reader.read_signed()
                return Scalar(kind)
            case Kind.INT32 | Kind.INT64 | Kind.REAL:
                return Scalar(kind)
            case Kind.ARRAY:
                element, indices = self.read_type(), [self.read_type() for _ in range(read_count())]
                return Array(element, (None,) * len(indices))
            case Kind.RECORD:
                return Record(
                    tuple((self.read_name(), self.read_type()) for _ in range(read_count()))
                )
            case Kind.SCALAR_SUBTYPE:
                base = self.read_type()
                self._read_range()
                return base
            case Kind.ARRAY_SUBTYPE | Kind.RECORD_SUBTYPE:
                return self._read_constraints(self.read_type())
        return self.read_type()

    def _read_constraints(self, base: Type) -> Type:
        """Return `base` constrained by the bounds that follow in the file."""

        def constrain_if_unbounded(inner: Type) -> Type:
            return self._read_constraints(inner) if count_scalars(inner) is None else inner

        if isinstance(base, Record):
            return Record(
                tuple((name, constrain_if_unbounded(field)) for name, field in base.fields)
            )
        if isinstance(base, Array):
            ranges = tuple(self._read_range() for _ in base.ranges)
            return replace(base, ranges=ranges, element=constrain_if_unbounded(base.element))
        raise ValueError("a scalar has bounds")

    def _read_range(self) -> range | None:
        kind = self.byte_reader.read_byte()
        read_bound, step = (
            self.byte_reader.get_value_reader(kind & ~DOWNTO),
            -1 if kind & DOWNTO else 1,
        )
        left, right = read_bound(), read_bound()
        return None if isinstance(left, float) else range(int(left), int(right) + step, step)
