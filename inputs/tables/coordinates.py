"""Detection of the axis and the length unit of coordinate columns."""

import re
from collections.abc import Sequence

import numpy as np

from ...support.arrays import Floats
from ...support.errors import InputError, log_warning
from .cell_parser import split_words
from .table import Table

__all__ = ["find_axis_columns", "parse_header_unit_scale", "read_coordinates"]

METRES_PER_UNIT = {
    r"m|met(?:re|er)s?": 1.0,
    r"dm|decimet(?:re|er)s?": 0.1,
    r"cm|centimet(?:re|er)s?": 0.01,
    r"mm|millimet(?:re|er)s?": 0.001,
    r"[uμ]m|micromet(?:re|er)s?|microns?": 1e-6,
    r"in|inch(?:es)?": 0.0254,
    r"ft|foot|feet": 0.3048,
}
ANY_UNIT = "|".join(METRES_PER_UNIT)
QUALIFIER = r"(?:pos|position|coord|coordinate|mic|offset)?"
AXIS_SYNONYMS = {
    "east": "x",
    "north": "y",
    "height": "z",
    "h": "z",
    "altitude": "z",
    "elevation": "z",
    "up": "z",
}
AXIS_WORD = re.compile(
    rf"{QUALIFIER}(?P<axis>[xyz]|{'|'.join(AXIS_SYNONYMS)}){QUALIFIER}(?P<unit>{ANY_UNIT})?"
)
ANGLE_WORDS = {"angle", "deg", "degrees", "°", "rad"}
PREAMBLE_UNIT = re.compile(rf"(?:\bin |\bunits?\W+|[(\[])({ANY_UNIT})\b", re.IGNORECASE)


def find_axis_columns(table: Table) -> dict[str, int]:
    """Map each axis name (`x`, `y`, `z`) in the header of `table` to its column index.

    The keys are in axis order.
    """
    candidates: dict[str, list[tuple[int, int]]] = {}
    for column, heading in enumerate(table.header or ()):
        words = split_words(heading)
        names = [match["axis"] for match in map(AXIS_WORD.fullmatch, words) if match]
        names = [name for name in names if name not in AXIS_SYNONYMS] or names
        is_angle = not ANGLE_WORDS.isdisjoint(words)
        if len(names) == 1 and not is_angle:
            # Precedence: a single letter, then a longer heading, then a synonym.
            rank = 2 if names[0] in AXIS_SYNONYMS else int(words != names)
            candidates.setdefault(AXIS_SYNONYMS.get(names[0], names[0]), []).append((rank, column))
    columns = {}
    for axis in sorted(candidates):
        (rank, columns[axis]), *others = sorted(candidates[axis])
        if others and others[0][0] == rank:
            raise InputError(
                f"{table.path}: {table.format_column(columns[axis])} and "
                f"{table.format_column(others[0][1])} could both be {axis}; rename one"
            )
    return columns


def read_coordinates(table: Table, columns: Sequence[int]) -> tuple[Floats, bool]:
    """Return the values of `columns` of `table` in metres, and whether the unit is explicit."""
    values = np.column_stack([table.get_numbers(column) for column in columns])
    scales = [_find_column_scale(table, column) for column in columns]
    if not any(scales) and (match := PREAMBLE_UNIT.search(table.preamble)):
        log_warning(f"{table.path}: the coordinates are read in {match[1]}, as the title says")
        scales = [_get_unit_scale(match[1].lower())] * len(columns)
    unitless = [
        c for c, scale, v in zip(columns, scales, values.T, strict=True) if not scale and v.any()
    ]
    if unitless and set(scales) - {None, 1.0}:
        raise InputError(
            f"{table.path}: {table.format_column(unitless[0])} has no unit, but another axis is "
            "not in metres; state the unit of each"
        )
    return values * [scale or 1.0 for scale in scales], not unitless


def parse_header_unit_scale(heading: str) -> float | None:
    """Return the metres per unit for the length unit in `heading`, or None if it has none.

    Examples of headings with a unit are `x_mm`, `Y (cm)` and `xcm`.
    """
    words = split_words(heading)
    for index, word in reversed(list(enumerate(words))):
        match = AXIS_WORD.fullmatch(word)
        is_preposition = word == "in" and index < len(words) - 1 and "(in)" not in heading.lower()
        if not is_preposition and (
            scale := _get_unit_scale(match["unit"] or "" if match else word)
        ):
            return scale
    return None


def _get_unit_scale(unit: str) -> float | None:
    return next((v for pattern, v in METRES_PER_UNIT.items() if re.fullmatch(pattern, unit)), None)


def _find_column_scale(table: Table, column: int) -> float | None:
    heading, unit = table.get_heading(column), table.get_unit(column).strip("-")
    scale = parse_header_unit_scale(unit) or parse_header_unit_scale(heading)
    bracketed = re.search(r"[(\[](\w+|°)[)\]]", heading)
    is_unknown = bracketed and not scale and not AXIS_WORD.fullmatch(bracketed[1].lower())
    if is_unknown or (unit and not parse_header_unit_scale(unit)):
        raise InputError(
            f"{table.path}: {table.format_column(column)} has an unknown unit of length; "
            "use m, cm, mm, in or ft"
        )
    return scale
