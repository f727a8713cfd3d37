"""Parser of a VCD's declaration section (IEEE 1364, clause 18), as simulators write it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice

from ...support.errors import InputError
from ..times import parse_time
from .declarations import EXTENDED_VCD_ERROR, Declarations, decode_name

__all__ = ["Header", "parse_header"]

BODY_KEYWORDS = {b"$enddefinitions", b"$dumpvars", b"$dumpall", b"$dumpon", b"$dumpoff"}
BODY_RECORD = re.compile(rb"#\d|[01xz]|b[01xzuwlh-]+$|b0b|r[-+.\d]", re.IGNORECASE)
TOKEN = re.compile(rb"\S+")


@dataclass
class Header:
    declarations: Declarations = field(default_factory=Declarations)
    codes: dict[bytes, int] = field(default_factory=dict)  # the index of each identifier
    timescale: Fraction | None = None  # seconds
    body_offset: int | None = None  # bytes; None if the file ends within the declarations


def parse_header(file: Iterable[bytes]) -> Header:
    """Parse the VCD declarations in `file`, and return them as a `Header`.

    Parsing stops at `$enddefinitions` or, if that is absent, at the first value change.

    Raises:
        InputError: If a declaration is malformed.
    """
    header = Header()
    for keyword, tokens in _iter_commands(file, header):
        if keyword == b"$var":
            _parse_variable(header, tokens)
        elif keyword == b"$scope":
            header.declarations.enter_scope(tokens[1:])
        elif keyword == b"$upscope":
            header.declarations.exit_scope()
        elif keyword == b"$timescale":
            header.timescale = parse_time(decode_name(tokens))
            if not header.timescale:
                raise InputError(f"its time scale {decode_name(tokens)[:40]!r} is not a time")
    return header


def _iter_commands(file: Iterable[bytes], header: Header) -> Iterator[tuple[bytes, list[bytes]]]:
    """Yield each keyword in `file` with its arguments, then set `header.body_offset`."""
    keyword, line_end = b"", 0
    arguments: list[bytes] = []
    for raw_line in file:
        line_end += len(raw_line)
        line = raw_line.removeprefix(codecs.BOM_UTF8)
        tokens = line.split()
        is_one_command = len(tokens) > 5 and tokens[-1] == b"$end" and line.count(b"$end") == 1
        if is_one_command and not keyword and tokens[0] == b"$var":  # the fast path
            yield b"$var", tokens[1:-1]
            continue
        for index, token in enumerate(tokens):
            if keyword:
                if token == b"$end" and (keyword, len(arguments)) != (b"$var", 2):  # a legal code
                    yield keyword, arguments
                    keyword = b""
                else:
                    arguments.append(token)
            elif token in BODY_KEYWORDS or (header.codes and BODY_RECORD.match(token)):
                match = next(islice(TOKEN.finditer(line), index, None))
                offset = match.end() if token == b"$enddefinitions" else match.start()
                header.body_offset = line_end - len(line) + offset
                return
            elif token.startswith(b"$"):
                keyword, arguments = b"" if token == b"$end" else token, []
            elif header.codes:
                raise InputError(
                    f"{decode_name([token])[:40]!r} is neither a declaration nor a value change"
                )


def _parse_variable(header: Header, tokens: list[bytes]) -> None:
    if tokens and tokens[0] == b"port" and re.search(rb" <\d+ ", b" ".join(tokens)):
        raise InputError(EXTENDED_VCD_ERROR)
    name_tokens = tokens[3:]
    if not name_tokens or not tokens[1].isdigit() or len(tokens[1]) > 18 or b"$var" in name_tokens:
        raise InputError(
            f"`$var {decode_name(tokens)[:60]}` is not a type, a width, a code and a name"
        )
    code = header.codes.setdefault(tokens[2], len(header.codes))
    header.declarations.add_variable(tokens[0], int(tokens[1]), code, name_tokens)
