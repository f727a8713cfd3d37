"""Microphone positions, from a table or an Acoular XML file."""

import re
from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from ...support.files import PathLike, wrap_read_errors
from .cell_parser import split_words
from .coordinates import find_axis_columns, parse_header_unit_scale, read_coordinates
from .table import Table, read_table

__all__ = ["read_microphones"]

MAX_UNITLESS_SPAN_M = 30.0  # a 4-microphone array in millimetres is wider than this
NUMBER_WORD = r"(no|nr|num|number|index|idx|id|name|label|#)"
CHANNEL_HEADING = re.compile(rf"(\w+ )?(ch|chan|channels?|track|input) ?{NUMBER_WORD}?")
MICROPHONE_HEADING = re.compile(rf"(mic|microphone|sensor|element) ?{NUMBER_WORD}?|{NUMBER_WORD}")
NUMBERED_NAME = re.compile(r"([^\d.,+]*?)[-_ ]?(?<!^-)(\d{1,9})(?:[.,]0*)?")


def read_microphones(source: PathLike | Floats, *, by_channel: bool = True) -> Floats:
    """Return the microphone positions in `source` as rows of (x, y, z) in metres.

    A missing z is 0. If `by_channel` is true, the rows of a table are sorted by its column of
    channel numbers, if it has one.
    """
    has_unit = False
    positions: Floats
    if isinstance(source, np.ndarray | list | tuple):
        name, positions = "mics", np.asarray(source, np.float64)
    elif Path(source).suffix.lower() == ".xml":
        name, positions = str(source), _read_xml(source)
    else:
        name, (positions, has_unit) = str(source), _read_position_table(source, by_channel)
    if positions.ndim != 2 or positions.shape[1] not in (2, 3) or not np.isfinite(positions).all():
        raise InputError(f"{name} must give x, y and optionally z, a row for each microphone")
    if not has_unit and (span := np.ptp(positions, axis=0).max()) > MAX_UNITLESS_SPAN_M:
        raise InputError(
            f"{name}: the microphones would span {span:g} m. Are these millimetres? Give metres, "
            "or state the unit in a table's header, as in x_mm or x_m"
        )
    return np.pad(positions, [(0, 0), (0, 3 - positions.shape[1])])


def _read_xml(path: PathLike) -> Floats:
    with wrap_read_errors(path):
        try:
            elements = list(ElementTree.parse(path).iter("pos"))
            return np.array([[float(item.attrib[axis]) for axis in "xyz"] for item in elements])
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"{path} is not an Acoular geometry of <pos x y z>: {error}") from None


def _read_position_table(path: PathLike, by_channel: bool) -> tuple[Floats, bool]:
    """Return the positions in the table at `path`, and whether their unit is explicit.

    If `by_channel` is true, the rows are sorted by channel number.
    """
    table = read_table(path, headings=["x", "y"])
    columns = _select_position_columns(table)
    positions, has_unit = read_coordinates(table, columns)
    other_columns = [column for column in range(table.column_count) if column not in columns]
    for column in other_columns if len(columns) == 2 else ():
        if parse_header_unit_scale(table.get_heading(column)):
            raise InputError(
                f"{path}: {table.format_column(column)} is a length; name it z if it is the "
                "height, or else add a column z"
            )
    if by_channel and (channels := _find_channel_numbers(table, other_columns)):
        columns.append(channels[0])
        positions = positions[np.argsort(channels[1])]
    table.report_unused_columns(columns)
    return positions, has_unit


def _select_position_columns(table: Table) -> list[int]:
    if table.has_named_columns:
        axes = find_axis_columns(table)
        if "".join(axes) not in ("xy", "xyz"):
            raise InputError(
                f"{table.path} needs one column each named x and y, not {table.header}"
            )
        return list(axes.values())
    if table.column_count not in (2, 3):
        raise InputError(
            f"{table.path} has {table.column_count} columns; name the position columns x, y and z"
        )
    if table.column_count == 3 and table.row_count > 2 and _is_numbering(_parse_indices(table, 0)):
        raise InputError(
            f"{table.path}: is the first column x, or the channel's number? Add a header row"
        )
    return list(range(table.column_count))


def _find_channel_numbers(table: Table, columns: Collection[int]) -> tuple[int, Ints] | None:
    """Return the index and values of the channel-number column among `columns` of `table`.

    Return None if there is no such column. Raise `InputError` if a column contradicts the row order
    but cannot be identified as the channel-number column.
    """
    headings = {column: " ".join(split_words(table.get_heading(column))) for column in columns}
    indices = {column: _parse_indices(table, column) for column in columns}
    for column, heading in headings.items():
        if CHANNEL_HEADING.fullmatch(heading) and any(
            map(str.isdigit, "".join(table.get_cells(column)))
        ):
            if (numbers := indices[column]) is None:
                raise InputError(
                    f"{table.path}: {table.format_column(column)} must give each microphone a "
                    "different number, as in 1 or CH1"
                )
            return column, numbers

    candidates = [
        (column, numbers)
        for column, numbers in indices.items()
        if numbers is not None
        and (_is_numbering(numbers) or MICROPHONE_HEADING.fullmatch(headings[column]))
    ]
    orders = {tuple(np.argsort(numbers)) for _, numbers in candidates}
    for column, numbers in candidates:
        if (
            len(orders) == 1
            and _is_numbering(numbers)
            and MICROPHONE_HEADING.fullmatch(headings[column])
        ):
            return column, numbers
    for column, numbers in candidates:
        if (np.diff(numbers) < 0).any():
            raise InputError(
                f"{table.path}: {table.format_column(column)} numbers the microphones out of row "
                "order; name it channel to sort by it, or remove it"
            )
    return None


def _parse_indices(table: Table, column: int) -> Ints | None:
    """Return the integers in `column` of `table`, parsed from cells such as `2` or `CH2`.

    Return None unless the integers are distinct and the cells have a common prefix.
    """
    matches = [match for match in map(NUMBERED_NAME.fullmatch, table.get_cells(column)) if match]
    numbers = [int(match[2]) for match in matches]
    is_valid = len(set(numbers)) == table.row_count and len({m[1].lower() for m in matches}) == 1
    return np.array(numbers) if is_valid else None


def _is_numbering(numbers: Ints | None) -> bool:
    """Return whether distinct `numbers` are consecutive from 0 or 1, in any order."""
    return numbers is not None and bool(numbers.min() <= 1 and np.ptp(numbers) == len(numbers) - 1)
