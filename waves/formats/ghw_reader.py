"""Reader of GHDL's GHW format, which translates it to VCD text.

pywellen 0.25 reads GHW too, but gives wrong values for a port connected to a slice of a vector.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from functools import partial
from io import BufferedIOBase, BufferedReader, RawIOBase
from pathlib import Path
from typing import Any, BinaryIO

from ...support.errors import InputError
from .ghw_types import Array, ByteReader, Kind, Record, Scalar, Type, TypeTable, count_scalars
from .vcd_strings import format_string

__all__ = ["open_ghw_as_vcd"]

BIG_ENDIAN = 2
TRUNCATED_RECORD = "#"  # makes the VCD reader report truncation
DIGITS = {
    ("false", "true"): "01",
    ("'0'", "'1'"): "01",
    tuple(f"'{digit}'" for digit in "ux01zwlh-"): "ux01zwlh-",
}


class Entry(IntEnum):
    """A hierarchy tag. Values below `PROCESS` are scopes; values from `SIGNAL` up are signals."""

    END = 0
    FOR_GENERATE = 5
    PROCESS = 13
    END_OF_SCOPE = 15
    SIGNAL = 16


@contextmanager
def open_ghw_as_vcd(path: Path) -> Iterator[BufferedIOBase]:
    """Open the GHW at `path` as a binary stream of VCD text."""
    with path.open("rb") as file:
        yield BufferedReader(_EncodedStream(_translate_file(file)))


class _EncodedStream(RawIOBase):
    """A readable stream of the UTF-8 encoding of `chunks`."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self.chunks, self.pending = chunks, bytearray()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while len(self.pending) < len(buffer) and (chunk := next(self.chunks, "")):
            self.pending += chunk.encode()
        byte_count = min(len(buffer), len(self.pending))
        buffer[:byte_count] = self.pending[:byte_count]
        del self.pending[:byte_count]
        return byte_count


def _translate_file(file: BinaryIO) -> Iterator[str]:
    byte_stream = itertools.chain.from_iterable(iter(partial(file.read, 1 << 16), b""))
    try:
        yield from VcdTranslator(ByteReader(byte_stream)).iter_text()
    except EOFError:
        yield TRUNCATED_RECORD
    except (ValueError, LookupError, OverflowError, RecursionError) as error:
        raise InputError(f"this GHW is damaged ({error})") from None


class VcdTranslator:
    """A translator from GHW to VCD text.

    GHW records scalars by index. Each VCD variable is one scalar or a vector of scalars.
    """

    def __init__(self, byte_reader: ByteReader) -> None:
        self.byte_reader, self.tables = byte_reader, TypeTable(byte_reader)
        self.readers: dict[int, Callable[[], float]] = {}  # by scalar
        self.dependent_codes: dict[int, list[int]] = defaultdict(list)  # by scalar
        self.codes: dict[tuple[int, ...], int] = {}  # by a variable's scalars
        self.formatters: list[Callable[[], str]] = []  # by variable
        self.values: dict[int, Any] = {}  # by scalar

    def iter_text(self) -> Iterator[str]:
        byte_reader = self.byte_reader
        byte_reader.byte_order = ">" if byte_reader.read_bytes(16)[12] == BIG_ENDIAN else "<"
        yield "$timescale 1 fs $end\n"
        while (tag := byte_reader.read_bytes(4)) != b"DIR\0":
            match tag:
                case b"STR\0":
                    self.tables.read_names()
                case b"TYP\0":
                    self.tables.read_types()
                case b"WKT\0":  # well-known types, which their literals also identify
                    byte_reader.read_bytes(4)
                    while byte_reader.read_byte():
                        self.tables.read_type()
                case b"HIE\0":
                    yield from self._translate_hierarchy()
                case b"EOH\0":
                    yield "$enddefinitions $end\n"
                case b"SNP\0":
                    time = byte_reader.read_struct("4xq")[0]
                    yield self._translate_step(time, sorted(self.readers))
                    byte_reader.expect_tag(b"ESN\0")
                case b"CYC\0":
                    yield from self._translate_cycles()
                case _:
                    raise ValueError(f"unknown section {tag!r}")

    def _translate_cycles(self) -> Iterator[str]:
        byte_reader, scalars = self.byte_reader, [0, *sorted(self.readers)]
        time, delay = byte_reader.read_struct("q")[0], 0
        while delay != -1:
            time += delay
            scalar_indices = itertools.accumulate(iter(byte_reader.read_varint, 0))
            yield self._translate_step(time, map(scalars.__getitem__, scalar_indices))
            delay = byte_reader.read_signed()
        byte_reader.expect_tag(b"ECY\0")

    def _translate_step(self, time: int, scalars: Iterator[int] | Sequence[int]) -> str:
        """Read the new value of each of `scalars`, and return the VCD text for `time`.

        `scalars` may be a lazy iterator, because in the file each value follows its index.
        """
        changed: set[int] = set()
        for scalar in scalars:
            self.values[scalar] = self.readers[scalar]()
            changed.update(self.dependent_codes[scalar])
        return f"#{time}\n" + "".join(f"{self.formatters[code]()} {code}\n" for code in changed)

    def _translate_hierarchy(self) -> Iterator[str]:
        self.byte_reader.read_bytes(16)
        while (entry := self.byte_reader.read_byte()) != Entry.END:
            if entry == Entry.END_OF_SCOPE:
                yield "$upscope $end\n"
                continue
            name = self.tables.read_name()
            if entry >= Entry.SIGNAL:
                yield from self._declare_signal(name, self.tables.read_type())
            elif entry != Entry.PROCESS:
                if entry == Entry.FOR_GENERATE and isinstance(
                    index := self.tables.read_type(), Scalar
                ):
                    value = int(self.byte_reader.get_value_reader(index.kind)())
                    name += f"({index.literals[value] if index.literals else value})"
                yield f"$scope module {name} $end\n"

    def _declare_signal(self, name: str, vhdl_type: Type) -> Iterator[str]:
        if not count_scalars(vhdl_type):
            return
        if isinstance(vhdl_type, Scalar):
            yield self._declare_variable(name, vhdl_type, 1)
        elif isinstance(vhdl_type, Record):
            yield f"$scope module {name} $end\n"
            for field, inner in vhdl_type.fields:
                yield from self._declare_signal(field, inner)
            yield "$upscope $end\n"
        else:
            indices, *others = filter(None, vhdl_type.ranges)
            element = Array(vhdl_type.element, tuple(others)) if others else vhdl_type.element
            if isinstance(element, Scalar) and (
                _get_logic_digits(element) or _is_character(element)
            ):
                yield self._declare_variable(
                    f"{name} [{indices[0]}:{indices[-1]}]", element, len(indices)
                )
            else:
                for index in indices:
                    yield from self._declare_signal(f"{name}[{index}]", element)

    def _declare_variable(self, name: str, vhdl_type: Scalar, scalar_count: int) -> str:
        scalars = tuple(self.byte_reader.read_varint() for _ in range(scalar_count))
        declaration, format_value = _create_formatter(vhdl_type, scalar_count)
        if scalars not in self.codes:
            self.codes[scalars] = len(self.formatters)
            self.formatters.append(lambda: format_value(map(self.values.__getitem__, scalars)))
            for scalar in scalars:
                self.readers[scalar] = self.byte_reader.get_value_reader(vhdl_type.kind)
                self.dependent_codes[scalar].append(self.codes[scalars])
        return f"$var {declaration} {self.codes[scalars]} {name} $end\n"


def _get_logic_digits(vhdl_type: Scalar) -> str | None:
    """Return the VCD digits for the literals of `vhdl_type`, or None for a non-logic type."""
    return DIGITS.get(tuple(literal.lower() for literal in vhdl_type.literals))


def _is_character(vhdl_type: Scalar) -> bool:
    return len(vhdl_type.literals) == 256 and vhdl_type.literals[0] == "nul"


def _create_formatter(
    vhdl_type: Scalar, scalar_count: int
) -> tuple[str, Callable[[Iterator[Any]], str]]:
    """Return the VCD type and width for `scalar_count` scalars of `vhdl_type`, and a formatter.

    The formatter converts the scalars' values to VCD text.
    """
    if digits := _get_logic_digits(vhdl_type):
        table = digits.encode().ljust(256, b"?")
        return f"wire {scalar_count}", lambda values: "b" + bytes(values).translate(table).decode()
    if _is_character(vhdl_type):
        return "string 0", lambda values: format_string(bytes(values).decode("latin-1"))
    if vhdl_type.literals:
        return "string 0", lambda values: format_string(vhdl_type.literals[next(values)])
    if vhdl_type.kind == Kind.REAL:
        return "real 64", lambda values: f"r{next(values)!r}"
    width = 32 if vhdl_type.kind in (Kind.INT32, Kind.PHYSICAL32) else 64
    return f"integer {width}", lambda values: f"b{next(values) % (1 << width):b}"
