"""A waveform file of any format. The format is detected from the content, never from the name."""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

from ..support.errors import InputError
from ..support.files import PathLike, wrap_read_errors
from .formats.changes import Block
from .formats.fst_reader import FstReader
from .formats.ghw_reader import open_ghw_as_vcd
from .formats.reader import Reader
from .formats.vcd_reader import VcdReader, open_gzip
from .times import format_time

__all__ = ["Dump"]

DEFAULT_TIMESCALE = Fraction(1, 10**9)
SIGNATURE_BYTES = 4096
FORMATS: dict[str, tuple[bytes, Callable[[Path], Reader]]] = {
    "ghw": (rb"GHDLwave", partial(VcdReader, open_text=open_ghw_as_vcd)),
    "fst": (rb"\x00{7}\x01\x49|\xfe.{16}\x1f\x8b", FstReader),  # a header block or a gzip wrapper
    "vcd.gz": (rb"\x1f\x8b", partial(VcdReader, open_text=open_gzip)),
    "vcd": (rb"[^\x00]*?\$(date|version|comment|timescale|scope|var|attrbegin)\s", VcdReader),
}


class Dump:
    """A VCD, FST or GHW file, whose changes are read in blocks.

    `start`, `end`, `truncated` and `notes` describe what has been read so far, and are final
    after a complete pass of `iter_blocks`.

    Attributes:
        signals: The signals by name.
        widths: The bit width of each identifier code; 0 for a real or a string.
        tick: The unit of all times, in seconds.

    Raises:
        InputError: If `path` is not a readable waveform.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.format = _detect_format(self.path)
        with self._add_error_context(), _pause_garbage_collection():
            self._reader = reader = FORMATS[self.format][1](self.path)
        if not reader.signals:
            raise InputError(f"{path} is not a waveform: it declares no signals")
        self.signals, self.widths = reader.signals, reader.widths
        self.tick = (reader.timescale or DEFAULT_TIMESCALE) / reader.ticks_per_unit
        self.start = 0

    @property
    def end(self) -> int:
        return self._reader.end

    @property
    def truncated(self) -> bool:
        return self._reader.truncated

    @property
    def notes(self) -> list[str]:
        """The informational messages about how the file was interpreted."""
        notes, reader = [], self._reader
        if reader.dropped_record:
            notes.append(
                f"{self.path} may be cut off (truncated): its last change, "
                f"{reader.dropped_record!r}, has no line end and its identifier is a prefix of "
                "another, so it was ignored"
            )
        elif reader.truncated:
            location = f"at {self.format_ticks(self.end)}"
            location = "in its declarations" if reader.header_truncated else location
            notes.append(f"{self.path} is cut off (truncated) {location}, and was read up to there")
        if reader.timescale is None:
            notes.append(
                f"{self.path} has no time scale; assuming {format_time(DEFAULT_TIMESCALE)}"
            )
        if reader.ticks_per_unit > 1:
            notes.append(f"{self.path} has fractional times, so a tick is {self.format_ticks(1)}")
        return notes

    def format_ticks(self, ticks: int) -> str:
        """Return `ticks` formatted as a time with a unit."""
        return format_time(ticks * self.tick)

    def iter_blocks(self) -> Iterator[Block]:
        """Yield every change in time order, in non-empty blocks."""
        with self._add_error_context():
            for index, block in enumerate(self._reader.iter_blocks()):
                if index == 0:
                    self.start = int(block.changes.times[0])
                yield block

    @contextmanager
    def _add_error_context(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"cannot read {self.path} as a waveform: {error}") from None


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Disable the garbage collector within the context.

    This avoids repeated traversals while millions of signals, which form no reference cycles, are
    allocated.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _detect_format(path: Path) -> str:
    if not path.is_file():
        reason = "it is not a regular file" if path.exists() else "there is no such file"
        raise InputError(f"cannot read {path}: {reason}")
    with wrap_read_errors(path), path.open("rb") as file:
        prefix = file.read(SIGNATURE_BYTES)
    for name, (signature, _) in FORMATS.items():
        if re.match(signature, prefix, re.DOTALL):
            return name
    reason = "it is not VCD (in ASCII or UTF-8), FST or GHW" if prefix else "it is empty"
    raise InputError(f"{path} is not a waveform: {reason}")
