"""A reader of each net's total capacitance and connectivity in a SPEF file (IEEE 1481)."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...support.errors import InputError
from ...support.files import PathLike, read_decompressed

__all__ = ["Parasitics", "SpefNet", "SpefPin", "read_spef"]

UNITS_PF = {"PF": 1.0, "FF": 1e-3}
COMMENT = re.compile(r'(\\.|"[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
NET_START = re.compile(r"\*[DR]_NET(?=\s)")
CONNECTION = re.compile(r"\*([IP])\s+(\S+)\s+([IOB])\b\s*(?:\*[CLS]\s[^*]*)*(?:\*D\s+(\S+))?")
ESCAPE = re.compile(r"\\(.)")


class SpefPin(NamedTuple):
    """A connection of a net. For a port, `instance` is empty and `name` is the port's."""

    instance: str
    name: str
    direction: str  # I, O or B
    cell: str  # empty if the file omits it


class SpefNet(NamedTuple):
    """A net. Its capacitance includes the coupling to other nets."""

    capacitance_pf: float
    pins: list[SpefPin]


@dataclass(frozen=True, eq=False)
class Parasitics:
    """The content of a SPEF file. Names are unescaped, with `/` in paths and `[]` around bits."""

    path: Path
    design: str
    nets: dict[str, SpefNet]
    includes_pins: bool  # whether the capacitances include those of the input pins


def read_spef(path: PathLike) -> Parasitics:
    """Read the SPEF file `path`, which may be gzipped.

    Raise `InputError` if the file is not SPEF, or is truncated or malformed.
    """
    content = read_decompressed(path)
    try:
        return _parse_spef(Path(path), content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"cannot use {path}: {error}") from None


def _parse_spef(path: Path, text: str) -> Parasitics:
    if "//" in text or "/*" in text:
        text = COMMENT.sub(lambda match: match[1] or " ", text)
    if not text.lstrip().startswith("*SPEF"):
        raise ValueError("it is not a SPEF file: it does not start with *SPEF")
    header_text, *sections = NET_START.split(text)
    if not sections:
        raise ValueError("it is truncated or empty: it has no *D_NET")
    header = _Header(header_text)
    nets: dict[str, SpefNet] = {}
    for section in sections:
        body, end, rest = section.partition("*END")
        fields = body.split(maxsplit=2)
        if not end and section is sections[-1]:
            raise ValueError(f"it is truncated: net {len(nets) + 1}, its last, has no *END")
        if len(fields) < 2:
            raise ValueError(f"net {len(nets) + 1} has no name or no total capacitance")
        name = header.resolve_name(fields[0])
        if not end:
            raise ValueError(f"net {name} has no *END")
        if rest.strip() and not rest.lstrip().startswith(("*D_PNET", "*R_PNET")):
            raise ValueError(
                f"it is truncated or malformed: {rest.split()[0][:40]!r} follows net {name}"
            )
        if name in nets:
            raise ValueError(f"net {name} is defined twice")
        capacitance = _parse_value(fields[1], f"the capacitance of net {name}")
        nets[name] = SpefNet(capacitance * header.unit_pf, list(header.iter_pins(name, body)))
    return Parasitics(path, header.design, nets, header.includes_pins)


def _parse_value(text: str, description: str) -> float:
    """Return the number `text`, or the typical value of the triplet `min:typical:max`."""
    values = text.split(":")
    try:
        value = float(values[len(values) // 2])
    except ValueError:
        value = math.nan
    if len(values) not in (1, 3) or not 0 <= value < math.inf:
        raise ValueError(f"{description} must be a number of at least 0; got {text[:40]!r}")
    return value


class _Header:
    """The units, separators and name map that precede the nets."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.design = self._find_fields("DESIGN", r'"([^"\n]*)"')[0]
        scale, unit = self._find_fields("C_UNIT", r"(\S+)\s+((?i:[PF]F))\b")
        self.unit_pf = _parse_value(scale, "*C_UNIT") * UNITS_PF[unit.upper()]
        if not self.unit_pf:
            raise ValueError(f"*C_UNIT must be greater than 0; got {scale}")
        self.includes_pins = bool(re.search(r'"PIN_CAP\s+INPUT_(OUTPUT|ONLY)"', text))
        (self._delimiter,) = self._find_fields("DELIMITER", r"([./:|])")
        (divider,) = self._find_fields("DIVIDER", r"([./:|])")
        prefix, suffix = self._find_fields("BUS_DELIMITER", r"([\[{(<:.]) *([\]})>]?)")
        self._bit = re.compile(rf"(?<!\\){re.escape(prefix)}(\d+){re.escape(suffix)}$")
        self._divider = re.compile(rf"(?<!\\){re.escape(divider)}")
        name_map = re.split(r"\*[A-Z]", text.partition("*NAME_MAP")[2], maxsplit=1)[0].split()
        if len(name_map) % 2 or not all(re.fullmatch(r"\*\d+", key) for key in name_map[::2]):
            raise ValueError("its *NAME_MAP is malformed: expected pairs of *index and name")
        self._names = dict(zip(name_map[::2], map(self._unescape, name_map[1::2]), strict=True))

    def _find_fields(self, keyword: str, pattern: str) -> tuple[str, ...]:
        if match := re.search(rf"\*{keyword}\s+{pattern}", self._text):
            return match.groups()
        raise ValueError(f"its header has no valid *{keyword}")

    def _unescape(self, name: str) -> str:
        name = self._divider.sub("/", self._bit.sub(r"[\1]", name))
        return ESCAPE.sub(r"\1", name)

    def resolve_name(self, token: str) -> str:
        """Return the name that `token` spells, or that it indexes in the name map."""
        if not token.startswith("*"):
            return self._unescape(token)
        if token not in self._names:
            raise ValueError(f"{token[:40]} is not in its *NAME_MAP")
        return self._names[token]

    def iter_pins(self, net: str, body: str) -> Iterator[SpefPin]:
        """Yield the connections in `body`, which is the text of `net`."""
        text = body.partition("*CAP")[0]
        connections = CONNECTION.findall(text)
        if len(connections) != len(re.findall(r"\*[IP]\s", text)):
            raise ValueError(f"net {net} has a connection without a name or a direction")
        for kind, token, direction, cell in connections:
            instance, _, pin = token.rpartition(self._delimiter) if kind == "I" else ("", "", token)
            if kind == "I" and not (instance and pin):
                raise ValueError(f"net {net} has the pin {token[:40]!r}; expected instance and pin")
            instance = instance and self.resolve_name(instance)
            yield SpefPin(
                instance, self.resolve_name(pin), direction, cell and self.resolve_name(cell)
            )
