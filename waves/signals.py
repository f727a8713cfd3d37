"""A dump's signals, and their selection by name."""

import fnmatch
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ..support.arrays import Ints
from ..support.errors import InputError, suggest_choice

__all__ = ["Fanout", "Part", "Signal", "select_signal", "select_signals", "split_select"]

SELECT_PATTERN = re.compile(r"(.+?)\s*\[\s*(-?\d{1,9})\s*(?::\s*(-?\d{1,9})\s*)?\]")
MAX_SUGGESTED_NAMES = 12


def split_select(name: str) -> tuple[str, tuple[int, int] | None]:
    """Split `name` into its base name and its bit range, which is None if absent.

    For example, `data[7:4]` gives `data` and (7, 4), and `data[3]` gives `data` and (3, 3).
    """
    if name.endswith("]") and (match := SELECT_PATTERN.fullmatch(name)):
        return match[1], (int(match[2]), int(match[3] or match[2]))
    return name, None


class Part(NamedTuple):
    """A slice of `width` bits, starting at bit `low`, of the value with identifier `code`."""

    code: int
    low: int
    width: int


class Signal(NamedTuple):
    """A named value. Aliases share their parts; a bit-blasted bus has one part per bit."""

    scope: tuple[str, ...]
    leaf: str
    width: int
    parts: tuple[Part, ...]  # least significant first
    indices: range | None  # as declared, least significant first; None for a real or a string
    is_slice: bool = False  # whether it is part of a bus, so that its name includes the range
    has_range: bool = False  # whether its declaration has a bit range

    @property
    def name(self) -> str:
        name = ".".join((*self.scope, self.leaf))
        if self.is_slice and self.indices:
            left, right = self.indices[-1], self.indices[0]
            return f"{name}[{left}]" if left == right else f"{name}[{left}:{right}]"
        return name

    def select_bits(self, left: int, right: int) -> Self:
        """Return the slice between the declared indices `left` and `right`, in declared order."""
        if not self.indices:
            raise InputError(f"{self.name} is a real or a string, and has no bits")
        if left not in self.indices or right not in self.indices:
            raise InputError(
                f"{self.name} has bits {self.indices[-1]} to {self.indices[0]}, "
                f"not {right if left in self.indices else left}"
            )
        low, high = sorted((self.indices.index(left), self.indices.index(right)))
        parts, offset = [], 0
        for part in self.parts:
            first, end = max(low, offset), min(high + 1, offset + part.width)
            if first < end:
                parts.append(Part(part.code, part.low + first - offset, end - first))
            offset += part.width
        indices = self.indices[low : high + 1]
        return self._replace(width=len(indices), parts=tuple(parts), indices=indices, is_slice=True)

    def reverse_bits(self) -> Self:
        """Return a copy of this signal with reversed bit order; each bit keeps its index."""
        parts = tuple(bit.parts[0] for bit in reversed(self.split_bits()))
        return self._replace(parts=parts, indices=self.indices and self.indices[::-1])

    def split_bits(self) -> list[Self]:
        """Return one signal per bit, least significant first."""
        if self.indices is None or self.width == 1:
            return [self]
        bits = (Part(code, low + bit, 1) for code, low, width in self.parts for bit in range(width))
        return [
            self._replace(width=1, parts=(bit,), indices=range(index, index + 1), is_slice=True)
            for index, bit in zip(self.indices, bits, strict=True)
        ]


def select_signals(
    signals: Mapping[str, Signal], patterns: str | Iterable[str] | None
) -> list[Signal]:
    """Return the `signals` that match `patterns`, in pattern order, or all if there are none.

    `*` and `?` are wildcards, leading scopes are optional, and `[3]` or `[7:4]` selects bits.

    Raises:
        InputError: If a pattern matches nothing.
    """
    pattern_list = [patterns] if isinstance(patterns, str) else list(patterns or ())
    if not pattern_list:
        return list(signals.values())
    selected = {}
    for pattern in pattern_list:
        base, select = split_select(pattern)
        matches = _match_pattern(signals, pattern)
        if not matches and select:
            matches = [signal.select_bits(*select) for signal in _match_pattern(signals, base)]
        if not matches:
            hint = suggest_choice(base, signals)
            if hint.startswith("choose") and len(signals) > MAX_SUGGESTED_NAMES:
                hint = "`bitbayes waves info` lists them"
            raise InputError(f"no signal matches {pattern!r}; {hint}")
        selected.update({signal.name: signal for signal in matches})
    return list(selected.values())


def select_signal(signals: Mapping[str, Signal], pattern: str) -> Signal:
    """Return the single element of `signals` that matches `pattern`; aliases count as one."""
    first, *others = select_signals(signals, pattern)
    for other in others:
        if other.parts != first.parts:
            raise InputError(f"{pattern!r} must name one signal, not {first.name} and {other.name}")
    return first


def _match_pattern(signals: Mapping[str, Signal], pattern: str) -> list[Signal]:
    if pattern in signals:
        return [signals[pattern]]
    glob = pattern.replace("[", "[[]")  # brackets in a name are literal
    for candidate in (glob, f"*.{glob}"):
        if names := list(filter(re.compile(fnmatch.translate(candidate)).match, signals)):
            return [signals[name] for name in names]
    return []


class Fanout(NamedTuple):
    """A map from codes to signal bits: `code` drives `targets[offsets[code]:offsets[code + 1]]`."""

    offsets: Ints
    targets: Ints  # a row is a signal's index, a bit offset in it, and the part's `low` and `width`

    @classmethod
    def from_signals(cls, signals: Sequence[Signal], code_count: int) -> Self:
        rows = []
        for signal_index, signal in enumerate(signals):
            offset = 0
            for code, low, width in signal.parts:
                rows.append((code, signal_index, offset, low, width))
                offset += width
        table = np.array(sorted(rows), np.int64).reshape(-1, 5)
        return cls(table[:, 0].searchsorted(np.arange(code_count + 1)), table[:, 1:].copy())
