"""Conversion of variable declarations to signals. All readers share it, so their names agree."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ...support.errors import InputError
from ..signals import Part, Signal, split_select

__all__ = ["EXTENDED_VCD_ERROR", "MAX_WIDTH", "Declarations", "decode_name"]

MAX_WIDTH, MAX_TOTAL_BITS = 1 << 22, 1 << 27
REAL_TYPES = {b"real", b"realtime", b"real_parameter", b"shortreal"}
REAL_WIDTH = 64  # simulators declare 1, 8, 32 or 64 for the same double
EXTENDED_VCD_ERROR = "it is an extended VCD, from $dumpports; dump with $dumpvars instead"


def decode_name(tokens: Sequence[bytes]) -> str:
    """Join `tokens` into a name, and replace its control characters.

    Terminals interpret control characters, and SVG does not allow them.
    """
    text = b" ".join(tokens).decode(errors="replace")
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)


class Declarations:
    """A collector of a dump's scopes and variables, in file order.

    Attributes:
        widths: The bit width of each identifier code; 0 for a real or a string.
    """

    def __init__(self) -> None:
        self.widths: list[int] = []
        self._scope_stack: list[tuple[tuple[str, ...], str]] = [((), "")]  # with name prefixes
        self._signals: dict[str, Signal] = {}  # the first variable of each name
        self._groups: dict[str, list[Signal]] = {}  # the variables that may be slices of a bus

    def enter_scope(self, name_tokens: Sequence[bytes]) -> None:
        """Open the scope named by `name_tokens`; an unnamed scope adds no hierarchy level."""
        scope, prefix = self._scope_stack[-1]
        if name := decode_name(name_tokens):
            scope, prefix = (*scope, name), f"{prefix}{name}."
        self._scope_stack.append((scope, prefix))

    def exit_scope(self) -> None:
        if len(self._scope_stack) > 1:
            self._scope_stack.pop()

    def add_variable(
        self, variable_type: bytes, width: int, code: int, name_tokens: Sequence[bytes]
    ) -> None:
        """Declare the variable `name_tokens`, with identifier `code`, in the current scope.

        Args:
            variable_type: The VCD keyword, such as `wire` or `real`.
            width: The declared width in bits.
            code: The index of its identifier: a previous one for an alias, otherwise the next.
            name_tokens: The name and any bit range, split at whitespace.

        Raises:
            InputError: If `width` exceeds `MAX_WIDTH` or differs from that of an alias.
        """
        leaf, width, bit_count, indices, has_range = _parse_reference(
            variable_type, width, *name_tokens
        )
        if code == len(self.widths):
            self.widths.append(bit_count)
        elif self.widths[code] != bit_count:
            raise InputError(
                f"{leaf} has {bit_count} bits, but its identifier code has {self.widths[code]}"
            )
        scope, prefix = self._scope_stack[-1]
        signal = Signal(scope, leaf, width, (Part(code, 0, bit_count),), indices, False, has_range)
        first = self._signals.setdefault(name := prefix + leaf, signal)
        if first is not signal or (has_range and width == 1):
            self._groups.setdefault(name, [first]).append(signal)

    def build_signals(self) -> dict[str, Signal]:
        """Return the signals by name, with adjacent slices merged and name clashes numbered.

        Raises:
            InputError: If the total width exceeds `MAX_TOTAL_BITS`.
        """
        if (total := sum(self.widths)) > MAX_TOTAL_BITS:
            raise InputError(f"it declares {total:,} bits; the limit is {MAX_TOTAL_BITS:,}")
        if not self._groups:
            return self._signals
        signals: dict[str, Signal] = {}
        for name, first in self._signals.items():
            if name not in self._groups and name not in signals:
                signals[name] = first
                continue
            for signal in _merge_slices(list(dict.fromkeys(self._groups.get(name, [first])))):
                unique, copy_number = signal, 1
                while signals.setdefault(unique.name, unique) is not unique:
                    copy_number += 1
                    unique = signal._replace(leaf=f"{signal.leaf}#{copy_number}")
        return signals


@lru_cache(maxsize=1 << 14)  # every instance of a module repeats its declarations
def _parse_reference(
    variable_type: bytes, width: int, *name_tokens: bytes
) -> tuple[str, int, int, range | None, bool]:
    """Parse the variable reference `name_tokens`, declared with `variable_type` and `width`.

    Return its leaf name, width, bit count and bit indices, and whether it declares a range.
    """
    leaf = decode_name(name_tokens).replace(" [", "[")
    base, select = split_select(leaf)
    if variable_type in REAL_TYPES or variable_type == b"string" or not width:
        leaf = base if select and select[0] != select[1] else leaf  # drop a character range
        return leaf, REAL_WIDTH if variable_type in REAL_TYPES else 0, 0, None, False
    if width > MAX_WIDTH:
        raise InputError(f"{leaf} is {width:,} bits wide; the limit is {MAX_WIDTH:,}")
    is_escaped = len(name_tokens) == 1 and leaf[0] == "\\"
    if not select or is_escaped or abs(select[0] - select[1]) + 1 != width:
        return leaf, width, width, range(width), False  # any brackets are part of the name
    left, right = select
    step = 1 if left >= right else -1
    return base, width, width, range(right, left + step, step), True


def _merge_slices(variables: list[Signal]) -> list[Signal]:
    """Return the same-named `variables` as one bus if their ranges adjoin, otherwise as slices."""
    ranges = [(item.indices, item) for item in variables if item.has_range and item.indices]
    steps = {indices.step for indices, _ in ranges if len(indices) > 1}
    step = -1 if steps == {-1} else 1
    ranges.sort(key=lambda entry: step * entry[0][0])
    width = sum(item.width for item in variables)
    is_contiguous = all(low[-1] + step == high[0] for (low, _), (high, _) in pairwise(ranges))
    if len(ranges) == len(variables) and is_contiguous and len(steps) < 2:
        (lowest, first), (highest, _) = ranges[0], ranges[-1]
        if width > 1 or lowest[0] == 0:  # otherwise it is a single bit of a wider bus
            parts = tuple(item.parts[0] for _, item in ranges)
            indices = range(lowest[0], highest[-1] + step, step)
            return [first._replace(width=width, parts=parts, indices=indices)]
    return [item._replace(is_slice=item.has_range) for item in variables]
