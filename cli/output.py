"""The output of a command, and its formatting for a terminal."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

__all__ = ["CommandOutput", "format_energy", "format_notes", "format_table", "join_paragraphs"]


class CommandOutput(NamedTuple):
    """A command's JSON and text forms, as callables so that only the requested one is built."""

    data: Callable[[], Mapping[str, Any]]
    text: Callable[[], str]
    negative: bool = False  # exit 1: the levels disagree, no source is detected, etc.


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> str:
    """Format `header` and `rows` as a text table, with the first `left` columns left-aligned."""
    cells = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in (header, *cells)
    )


def format_notes(texts: Iterable[str]) -> str:
    """Return a `Note:` line for each of `texts`."""
    return "\n".join(f"Note: {text}" for text in texts)


def join_paragraphs(*parts: str) -> str:
    """Join the non-empty `parts` with blank lines."""
    return "\n\n".join(filter(None, parts))


def format_energy(picojoules: float) -> str:
    """Format `picojoules` with three significant digits and an SI prefix."""
    for unit in ("pJ", "nJ", "uJ", "mJ"):
        if picojoules < 999.5:
            return f"{picojoules:.3g} {unit}"
        picojoules /= 1000
    return f"{picojoules:.3g} J"
