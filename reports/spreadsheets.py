"""CSV files that are safe from formula injection in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

__all__ = ["write_csv"]

FORMULA_PREFIXES = tuple("=+-@\t\r")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write `header` and `rows` to `path`.

    Text that a spreadsheet would evaluate is prefixed with an apostrophe. NaN is left empty.
    """
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_format_cell, header))
        writer.writerows(map(_format_cell, row) for row in rows)


def _format_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.10g}" if value == value else ""  # the last bits vary between processors
    if isinstance(value, str):
        is_number = value[1:].replace(".", "", 1).isdecimal() and value[0] in "+-"
        return f"'{value}" if value.startswith(FORMULA_PREFIXES) and not is_number else value
    return str(value).lower() if isinstance(value, bool) else value
