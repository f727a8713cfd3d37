"""Loading of a cell library from the Liberty files of one corner, plain or gzipped."""

import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...support.cache import compute_digest, get_cache_directory
from ...support.errors import InputError
from ...support.files import PathLike, read_decompressed
from ...support.mapping_rules import Macro
from .cells import Arc, Cell, Leakage, Pin, Power, Storage, read_cell
from .corners import Corner, read_corner
from .logic import Expression
from .macros import Sram, read_sram
from .serialization import load_records, save_records
from .syntax import INCLUDE, Group, parse_liberty
from .tables import Context, Table

__all__ = ["Library", "load_library"]


class LibraryGroup(NamedTuple):
    """One `library` group."""

    name: str
    corner: Corner
    time_unit_ns: float
    cells: list[Cell]
    srams: list[Sram]
    errors: dict[str, str]  # the error message of each unreadable cell, by name


RECORD_TYPES = (
    LibraryGroup,
    Corner,
    Sram,
    Cell,
    Pin,
    Arc,
    Power,
    Leakage,
    Storage,
    Expression,
    Table,
)


@dataclass(frozen=True, eq=False)
class Library:
    """The cells and macros that synthesis may use. `name` is that of the standard cells."""

    name: str
    corner: str
    volts: float
    time_unit_ns: float  # of the first file
    cells: Mapping[str, Cell]
    srams: tuple[Sram, ...]
    files: tuple[Path, ...]
    dont_use: tuple[str, ...]  # the names of the cells that `dont_use` patterns excluded

    @property
    def macros(self) -> list[Macro]:
        """The size, area, energies and leakage of each SRAM macro."""
        return [sram.macro for sram in self.srams]


def load_library(files: PathLike | Sequence[PathLike], dont_use: Iterable[str] = ()) -> Library:
    """Load the cells and macros of one corner.

    Args:
        files: One or more Liberty files, plain or gzipped.
        dont_use: Glob patterns of the cells to exclude, such as `*_16`.

    Raises:
        InputError: If a file is invalid, the files mix corners, or a pattern matches no cell.
    """
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))
    parts = [(path, part) for path in paths for part in _load_file(path)]
    if not parts:
        raise InputError("at least one Liberty file is required; got none")
    first_path, first = parts[0]
    for path, part in parts:
        if str(part.corner) != str(first.corner):
            raise InputError(
                f"the Liberty files mix corners: {first_path} is at {first.corner}, and {path} "
                f"at {part.corner}; use the files of one corner"
            )

    owners: dict[str, LibraryGroup] = {}
    for _, part in parts:
        readable = [*part.cells, *(sram.cell for sram in part.srams)]
        for name in [*(cell.name for cell in readable), *part.errors]:
            if (owner := owners.setdefault(name, part)).name != part.name:
                raise InputError(
                    f"the libraries {owner.name} and {part.name} both define {name}, as "
                    "different corners do; use the files of one corner"
                )
    excluded = _match_patterns([dont_use] if isinstance(dont_use, str) else dont_use, list(owners))
    for path, part in parts:
        for name, message in part.errors.items():
            if name not in excluded:
                raise InputError(
                    f"cannot use {path}: in cell {name}, {message}; --dont-use {name} excludes it"
                )
    cells = {cell.name: cell for _, part in parts for cell in part.cells}
    _validate_power_and_area(list(cells.values()), first_path)
    srams = {sram.cell.name: sram for _, part in parts for sram in part.srams}
    return Library(
        name=" + ".join(sorted({part.name for _, part in parts if part.cells})) or first.name,
        corner=str(first.corner),
        volts=first.corner.volts,
        time_unit_ns=first.time_unit_ns,
        cells={name: cells[name] for name in sorted(cells.keys() - excluded)},
        srams=tuple(srams[name] for name in sorted(srams.keys() - excluded)),
        files=tuple(paths),
        dont_use=tuple(sorted(excluded)),
    )


def _validate_power_and_area(cells: list[Cell], path: Path) -> None:
    """Raise `InputError` if `cells` have no power tables or no areas.

    A timing-only library would give a plausible but far too low energy.
    """
    if cells and not any(pin.powers for cell in cells for pin in cell.pins.values()):
        raise InputError(f"cannot use {path}: no cell has internal_power tables")
    if cells and not any(cell.area_um2 for cell in cells):
        raise InputError(f"cannot use {path}: no cell has an area")


def _match_patterns(patterns: Iterable[str], names: list[str]) -> set[str]:
    """Return the `names` that match `patterns`; raise `InputError` if a pattern matches none."""
    matched: set[str] = set()
    for pattern in patterns:
        if not (matches := {name for name in names if fnmatchcase(name, pattern)}):
            lowered = {name.lower(): name for name in names}
            nearest = get_close_matches(pattern.lower(), lowered, n=1)
            hint = f"; did you mean {lowered[nearest[0]]!r}?" if nearest else ""
            raise InputError(f"--dont-use {pattern} matches no cell{hint}")
        matched |= matches
    return matched


def _load_file(path: Path) -> list[LibraryGroup]:
    """Return the `library` groups of the file `path`, from the cache if possible."""

    def build_records(directory: Path) -> None:
        save_records(_parse_library_groups(text), directory)

    def read_include(match: re.Match[str]) -> str:
        return _read_text(path.parent / match["name"]) if match["name"] else match[0]

    text = _read_text(path)
    try:
        if "include_file" in text:
            text = INCLUDE.sub(read_include, text)
        directory = get_cache_directory("liberty", [_compute_parser_digest(), text], build_records)
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from None
    parts: list[LibraryGroup] = load_records(directory, RECORD_TYPES)
    return parts


def _read_text(path: Path) -> str:
    content = read_decompressed(path)
    # Only comments contain non-ASCII characters.
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()


@cache
def _compute_parser_digest() -> str:
    """Return a digest of the parser's source, which invalidates the cache when it changes."""
    return compute_digest(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def _parse_library_groups(text: str) -> list[LibraryGroup]:
    groups = parse_liberty(text)
    if not groups or any(group.kind != "library" for group in groups):
        raise InputError("it is not a Liberty file: expected only `library (NAME) { ... }` groups")
    return [_read_library_group(group) for group in groups]


def _read_library_group(library: Group) -> LibraryGroup:
    if "include_file" in library.lists:
        raise InputError("an included file includes another, which Liberty forbids")
    context = Context.from_library(library)
    part = LibraryGroup(library.name, read_corner(library, context.volts), context.ns, [], [], {})
    for group in library.find_groups("cell"):
        try:
            cell = read_cell(group, context)
            if group.find_groups("memory"):
                part.srams.append(read_sram(group, cell))
            else:
                part.cells.append(cell)
        except InputError as error:
            part.errors[group.name] = str(error)
    return part
