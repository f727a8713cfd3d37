"""Reader of VCD text, in chunks so that memory use is independent of the file's length."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import numpy as np

from ...support.errors import InputError
from ...support.progress import track_progress
from .changes import PADDING, Block, Changes
from .declarations import MAX_WIDTH
from .reader import Reader
from .vcd_header import parse_header
from .vcd_strings import unescape_string
from .vcd_tokenizer import ScanStatus, build_code_table, scan_changes

__all__ = ["VcdReader", "open_gzip", "open_plain"]

type Opener = Callable[[Path], AbstractContextManager[BufferedIOBase]]

CHUNK_BYTES = 1 << 19  # small enough to stay in the CPU cache
PROBE_BYTES = 1 << 19  # the part of the body that is searched for a first fractional time
MAX_TIME_DECIMALS = 6  # further digits are floating-point error, and are rounded
FRACTIONAL_TIME = re.compile(rb"#(?<!\S#)\d+\.(\d+)(?!\S)")
SCAN_ERRORS = {
    ScanStatus.INVALID_TIME: "is not a time in ticks",
    ScanStatus.DECREASING_TIME: "goes back in time",
    ScanStatus.INVALID_VALUE: "is not a value that fits its signal",
    ScanStatus.UNDECLARED_CODE: "changes a signal that was not declared",
    ScanStatus.NEEDS_INPUT: "is not terminated",
}


def open_plain(path: Path) -> BufferedIOBase:
    """Open the uncompressed file `path` for binary reading."""
    return path.open("rb")


@contextmanager
def open_gzip(path: Path) -> Iterator[BufferedIOBase]:
    """Open the gzip file `path` for binary reading; raise `InputError` if it is corrupt."""
    try:
        with gzip.open(path) as file:
            yield file
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"its compression is damaged ({error})") from None


class VcdReader(Reader):
    """A reader of the VCD text that `open_text(path)` returns."""

    def __init__(self, path: Path, open_text: Opener = open_plain) -> None:
        self._path, self._open_text = path, open_text
        with open_text(path) as file:
            header = parse_header(file)
        super().__init__(header.declarations, header.timescale)
        self._identifiers, self._body_offset = list(header.codes), header.body_offset
        self.truncated = self.header_truncated = header.body_offset is None
        if open_text in (open_plain, open_gzip):
            self.ticks_per_unit = 10 ** self._count_time_decimals()

    def iter_blocks(self) -> Iterator[Block]:
        if self.header_truncated:
            return
        code_table = build_code_table(self._identifiers, self.widths)
        buffers = Changes.allocate_buffers(int(self.widths.max()))
        remainder, time, in_comment = b"", 0, False
        for chunk in chain(self._iter_chunks(), [None]):
            if chunk is None and self._is_ambiguous(remainder):
                self.dropped_record = " ".join(remainder.decode(errors="replace").split())[-60:]
                break
            text = b"".join((PADDING, remainder, chunk or b"\n", PADDING))
            array, offset = np.frombuffer(text, np.uint8), len(PADDING)
            status = ScanStatus.OUTPUT_FULL
            while status == ScanStatus.OUTPUT_FULL:
                status, offset, time, in_comment, change_count = scan_changes(
                    array, offset, time, in_comment, self.ticks_per_unit, code_table, buffers
                )
                self.end = max(self.end, time)
                if change_count:
                    yield Block(buffers.take_first(change_count), partial(_decode_span, text))
            remainder = text[offset : -len(PADDING)]
            if chunk and (status != ScanStatus.NEEDS_INPUT or len(remainder) > 2 * MAX_WIDTH):
                record = remainder[:60].splitlines()[0].decode(errors="replace")
                raise InputError(
                    f"after #{time // self.ticks_per_unit}, {record!r} {SCAN_ERRORS[status]}"
                )
        self.truncated |= in_comment or bool(remainder.strip())

    @contextmanager
    def _open_body(self) -> Iterator[BufferedIOBase]:
        with self._open_text(self._path) as file:
            file.read(self._body_offset)
            yield file

    def _iter_chunks(self) -> Iterator[bytes]:
        is_plain = self._open_text is open_plain
        total = self._path.stat().st_size // CHUNK_BYTES + 1 if is_plain else None
        with self._open_body() as file:
            try:
                chunks = iter(partial(file.read1, CHUNK_BYTES), b"")
                yield from track_progress(chunks, self._path.name, total)
            except EOFError:  # raised by the decompressor
                self.truncated = True

    def _count_time_decimals(self) -> int:
        """Return the number of decimal places that is required to represent the time stamps.

        Migen writes fractional times such as `#2.5`. The entire body is searched only if its first
        `PROBE_BYTES` contain a fractional time.
        """
        decimal_count, has_fractions = 0, False
        with self._open_body() as file, suppress(EOFError):
            while text := file.read(PROBE_BYTES) + file.readline():
                fractions = set(FRACTIONAL_TIME.findall(text))
                if not (has_fractions := has_fractions or bool(fractions)):
                    break
                for digits in fractions:
                    rounded = f"{float(b'.' + digits):.{MAX_TIME_DECIMALS}f}"
                    decimal_count = max(decimal_count, len(rounded[2:].rstrip("0")))
        return decimal_count

    def _is_ambiguous(self, last_record: bytes) -> bool:
        """Return whether the unterminated `last_record` has a possibly truncated identifier.

        That is the case if its identifier is a prefix of another. A truncated time stamp is not
        ambiguous, because the simulation reached at least that time.
        """
        match last_record.split():
            case [scalar] if scalar[:1] not in b"#$bBrRsS":
                identifier = scalar[1:]
            case [_, identifier]:
                pass
            case _:
                return False
        matches = [other for other in self._identifiers if other.startswith(identifier)]
        return identifier in matches and len(matches) > 1


def _decode_span(text: bytes, _code: int, start: int, end: int) -> float | str:
    token = text[start:end]
    if token[:1] in b"rR":
        with suppress(ValueError):
            return float(token[1:])
    return unescape_string(token[1:] if token[:1] in b"rRsSbB" else token)
