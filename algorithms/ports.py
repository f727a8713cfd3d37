"""The formats of the evidence and result ports, which all three levels share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Bools, Ints
from ..support.errors import InputError

__all__ = [
    "Evidence",
    "Field",
    "Handshake",
    "Outcome",
    "Packing",
    "ResultPacking",
    "Status",
    "get_index_width",
    "pack_rows",
]

STATUS_BITS = 2
MAX_PAYLOAD_BITS = 63 - STATUS_BITS  # so that a beat fits an int64


class Status(IntEnum):
    """The completion status of an inference, which is sent with every result beat."""

    OK = 0
    DEAD = 1
    TIMEOUT = 2


def get_index_width(count: int) -> int:
    """Return the bit width, at least 1, of an index from 0 to `count` − 1."""
    return max((count - 1).bit_length(), 1)


def pack_rows(values: Ints, widths: int | Sequence[int]) -> list[int]:
    """Pack each row of `values` into one integer, with the first field in the lowest bits.

    Args:
        values: Field values of shape (rows, fields). Negative values become two's complement.
        widths: The bit width of each field, or one width for all fields.
    """
    field_widths = np.broadcast_to(widths, values.shape[1:])
    bit_indices = np.arange(field_widths.max(), dtype=np.uint64)
    chunk_size = max((1 << 20) // int(field_widths.sum()), 1)
    packed: list[int] = []
    for start in range(0, len(values), chunk_size):
        fields = values[start : start + chunk_size, :, np.newaxis].astype(np.uint64)
        bits = (fields >> bit_indices & 1).astype(np.uint8)[
            :, bit_indices < field_widths[:, np.newaxis]
        ]
        octets = np.packbits(bits, axis=1, bitorder="little")
        packed += [int.from_bytes(row.tobytes(), "little") for row in octets]
    return packed


@dataclass(frozen=True)
class Field:
    """A port field: `count` adjacent values of `bit_width` bits each."""

    name: str
    bit_width: int
    description: str
    count: int = 1


@dataclass(frozen=True)
class Packing:
    """The layout of a port's data word. `fields` are in order from bit 0 upwards."""

    fields: tuple[Field, ...]

    @property
    def widths(self) -> list[int]:
        return [item.bit_width for item in self.fields for _ in range(item.count)]

    @property
    def bits(self) -> int:
        """The port's width, rounded up to whole bytes as AXI4-Stream requires."""
        return -(-sum(self.widths) // 8) * 8

    def get_bit_range(self, name: str) -> tuple[int, int]:
        """Return the MyHDL slice bounds of field `name`: (highest bit + 1, lowest bit)."""
        low = 0
        for item in self.fields:
            if item.name == name:
                return low + item.bit_width * item.count, low
            low += item.bit_width * item.count
        raise KeyError(name)


class ResultPacking(Packing):
    """The layout of a result beat: the payload fields, then the status.

    In arrays, all payload fields of a beat are packed into one integer.
    """

    @classmethod
    def from_payload(cls, *fields: Field) -> Self:
        """Return the layout of `fields` followed by the status field.

        Raises:
            InputError: A name is repeated, a `count` is not 1, or the total width is not between 1
                and `MAX_PAYLOAD_BITS`.
        """
        codes = ", ".join(f"{status.value} {status.name.lower()}" for status in Status)
        packing = cls((*fields, Field("status", STATUS_BITS, codes)))
        names = [item.name for item in packing.fields]
        if len(set(names)) < len(names) or any(item.count != 1 for item in fields):
            raise InputError(f"result fields need distinct names and a count of 1; got {names}")
        if not 0 < packing.payload_bits <= MAX_PAYLOAD_BITS:
            raise InputError(
                f"a result beat's fields must total 1 to {MAX_PAYLOAD_BITS} bits; got "
                f"{packing.payload_bits}; send more beats instead"
            )
        return packing

    @property
    def payload_bits(self) -> int:
        return sum(item.bit_width for item in self.fields[:-1])

    @property
    def widths(self) -> list[int]:
        return [self.payload_bits, STATUS_BITS]

    def pack_payloads(self, fields: Mapping[str, ArrayLike]) -> Ints:
        """Pack `fields`, which maps names to broadcastable unsigned values, into payloads."""
        payloads = np.zeros((), np.int64)
        names = [item.name for item in self.fields[:-1]]
        if fields.keys() != set(names):
            raise InputError(f"a result has the fields {names}; got {list(fields)}")
        for item in self.fields[:-1]:
            values = np.asarray(fields[item.name], np.int64)
            if (overflows := values >> item.bit_width != 0).any():
                raise InputError(
                    f"the result field {item.name!r} has {item.bit_width} unsigned bits; "
                    f"got {values[overflows].flat[0]}"
                )
            payloads = payloads | values << self.get_bit_range(item.name)[1]
        return payloads

    def unpack_payloads(self, payloads: Ints) -> dict[str, Ints]:
        """Unpack `payloads` into a mapping from each field name to an array of the same shape."""
        if len(self.fields) == 2:  # avoids a copy of every count
            return {self.fields[0].name: payloads}
        ranges = {item.name: self.get_bit_range(item.name) for item in self.fields[:-1]}
        return {name: payloads % (1 << high) >> low for name, (high, low) in ranges.items()}


@dataclass(frozen=True, eq=False)
class Evidence:
    """A sequence of transactions for the evidence port.

    For a Bayesian machine, each transaction is one slice.

    Attributes:
        values: Field values of shape (transactions, beats, fields).
        last: For each transaction, whether its last beat ends a packet (an inference).
    """

    values: Ints
    last: Bools

    def __len__(self) -> int:
        return len(self.last)

    def __getitem__(self, index: slice | Ints) -> Self:
        return replace(self, values=self.values[index], last=self.last[index])

    @classmethod
    def concatenate(cls, parts: Sequence[Evidence]) -> Self:
        values = np.concatenate([part.values for part in parts])
        return cls(values, np.concatenate([part.last for part in parts]))

    @property
    def packet_count(self) -> int:
        return int(self.last.sum())

    def take_packets(self, packet_count: int) -> Self:
        """Return the transactions of the first `packet_count` packets."""
        return self[: np.flatnonzero(self.last)[packet_count - 1] + 1]

    def iter_blocks(self, block_size: int) -> Iterator[Self]:
        """Yield consecutive blocks of at most `block_size` transactions."""
        return (self[start : start + block_size] for start in range(0, len(self), block_size))

    def repeat_packets(self, times: int, packets: int = 1) -> Self:
        """Return a copy in which each group of `packets` packets is repeated `times` times."""
        if times == 1:
            return self
        ends = np.flatnonzero(self.last)[packets - 1 :: packets] + 1
        groups = np.split(np.arange(len(self)), ends[:-1])
        return self[np.concatenate([np.tile(group, times) for group in groups])]


@dataclass(frozen=True)
class Handshake:
    """The host's stall pattern. Each sequence has a cycle count per beat and repeats cyclically.

    Attributes:
        gaps: The idle cycles before each evidence beat becomes valid.
        waits: The cycles of backpressure on each valid result beat.
    """

    gaps: Sequence[int] = (0,)
    waits: Sequence[int] = (0,)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The results that one level produced at the result port, with their timing.

    Attributes:
        values: The payloads (counters or samples), of shape (results, beats).
        status: The `Status` of each result.
        started: The cycle in which each result's first evidence beat was accepted.
        finished: The cycle after the one in which each result's last beat was delivered.
        toggles: The toggle count of each probe, if the level counts toggles.
        seconds: The simulation time excluding compilation, if the level compiles.
    """

    values: Ints
    status: Ints
    started: Ints
    finished: Ints
    toggles: dict[str, int] = field(default_factory=dict)
    seconds: float | None = None

    def __len__(self) -> int:
        return len(self.status)

    @property
    def cycles(self) -> Ints:
        return self.finished - self.started

    @property
    def total_cycles(self) -> int:
        return int(self.finished[-1]) if len(self) else 0

    @classmethod
    def create_zeros(cls, result_count: int, beat_count: int) -> Self:
        """Return an all-zero outcome with `result_count` results of `beat_count` beats."""
        zeros = np.zeros(result_count, np.int64)
        return cls(np.zeros((result_count, beat_count), np.int64), zeros, zeros, zeros)
