"""Reader of backward SAIF (IEEE 1801, annex I): the switching activity of nets and ports."""

import gzip
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...support.errors import InputError
from ...support.files import PathLike, read_decompressed
from ..times import parse_time
from .saif_writer import NetActivity

__all__ = ["Saif", "is_saif", "read_saif"]

type Node = list[str | Node]

TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|("[^"\n]*"|[()]|(?:\\.|[^\s()\\])+)', re.DOTALL)
SIGNATURE = re.compile(rb"\(\s*SAIFILE\b")
SIGNATURE_BYTES = 4096
MAX_DEPTH = 200
MAX_COUNT = 2.0**63


class Saif(NamedTuple):
    """The content of a SAIF file. Times are in ticks."""

    nets: list[NetActivity]
    duration: int
    tick_s: float


def is_saif(path: PathLike) -> bool:
    """Return whether the file `path`, plain or gzipped, starts like SAIF."""
    for open_file in (gzip.open, open):
        with suppress(OSError, EOFError, zlib.error), open_file(Path(path), "rb") as file:
            return bool(SIGNATURE.search(file.read(SIGNATURE_BYTES)))
    return False


def read_saif(path: PathLike) -> Saif:
    """Read the SAIF file `path`; raise `InputError` if it is truncated or malformed."""
    text = read_decompressed(path).decode("utf-8-sig", errors="replace")
    try:
        root = _parse_tree(text)
        header = _index_fields(root)
        if not (tick_s := parse_time(" ".join(header.get("TIMESCALE", ["1 ns"])))):
            raise InputError(f"its TIMESCALE {' '.join(header['TIMESCALE'])[:40]!r} is not a time")
        if not (duration := _parse_count(header, "DURATION", "its header")):
            raise InputError("its DURATION is 0")
        divider = "".join(header.get("DIVIDER", [])) or "/"
        nets = list(_iter_nets(root, (), re.compile(rf"(?<!\\){re.escape(divider)}")))
        if not nets:
            raise InputError("it has no NET or PORT with a toggle count")
        if overlong := next((net for net in nets if net.t1 > duration + 1), None):
            raise InputError(f"{overlong.name} has T1 {overlong.t1}, above DURATION {duration}")
    except InputError as error:
        raise InputError(f"cannot read {path} as SAIF: {error}") from None
    return Saif(nets, duration, float(tick_s))


def _parse_tree(text: str) -> Node:
    """Return the parenthesised list that starts with SAIFILE."""
    stack: list[Node] = [[]]
    for token in filter(None, TOKEN.findall(text)):
        if token == "(":
            node: Node = []
            stack[-1].append(node)
            stack.append(node)
            if len(stack) > MAX_DEPTH:
                raise InputError(f"its parentheses are nested more than {MAX_DEPTH} deep")
        elif token != ")":
            stack[-1].append(token)
        elif len(stack) > 1:
            stack.pop()
        else:
            raise InputError("it has an unmatched closing parenthesis")
    if len(stack) > 1:
        raise InputError(f"it is truncated: {len(stack) - 1} parentheses are not closed")
    match stack[0]:
        case [["SAIFILE", *root]]:
            return root
    raise InputError("it must be one list that starts with SAIFILE")


def _index_fields(node: Node) -> dict[str, list[str]]:
    """Return the words of each list in `node`, by its first word."""
    return {
        item[0]: [word for word in item[1:] if isinstance(word, str)]
        for item in node
        if isinstance(item, list) and item and isinstance(item[0], str)
    }


def _parse_count(fields: dict[str, list[str]], key: str, owner: str) -> int:
    if key not in fields:
        raise InputError(f"{owner} has no {key}")
    text, value = " ".join(fields[key]), math.nan
    with suppress(ValueError):
        value = float(text)
    if not 0 <= value < MAX_COUNT:
        raise InputError(f"{key} of {owner} must be a number of at least 0; got {text[:40]!r}")
    return round(value)


def _iter_nets(
    node: Node, scope: tuple[str, ...], divider: re.Pattern[str]
) -> Iterator[NetActivity]:
    """Yield the activity of each net and port in `node`, which is the instance `scope`."""

    def split_path(name: str) -> list[str]:
        return [re.sub(r"\\(.)", r"\1", part) for part in divider.split(name.strip('"')) if part]

    for item in node:
        match item:
            case ["INSTANCE", *body]:
                names = [word for word in body if isinstance(word, str)]  # any type, then the path
                if not names:
                    raise InputError(f"an INSTANCE in {'.'.join(scope) or 'its root'} has no name")
                yield from _iter_nets(body, (*scope, *split_path(names[-1])), divider)
            case ["NET" | "PORT", *entries]:
                for entry in entries:
                    if isinstance(entry, str) or not entry or not isinstance(entry[0], str):
                        raise InputError(f"a net in {'.'.join(scope)} is not a name with counts")
                    fields = {"T0": ["0"], "TX": ["0"]} | _index_fields(entry)
                    *path, name = split_path(entry[0]) or [""]
                    if "TC" in fields or fields.keys().isdisjoint(("COND", "IOPATH")):
                        counts = (
                            _parse_count(fields, key, name) for key in ("T0", "T1", "TX", "TC")
                        )
                        yield NetActivity((*scope, *path), name, *counts)
