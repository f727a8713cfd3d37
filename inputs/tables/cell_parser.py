"""The grammar of cells: numbers in each locale, missing values, units and names."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats

__all__ = [
    "CellError",
    "ParsedNumbers",
    "find_decimal_marks",
    "is_missing",
    "is_number",
    "is_plain_number",
    "is_unit",
    "normalize_name",
    "parse_numbers",
    "split_words",
]

# Matching is case-sensitive in text columns, where `Na` and `Nan` are names, but not in numeric.
MISSING_VALUES = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "NaN", "nan", "NAN", "null", "Null", "NULL"]
)
UNIT = (
    r"%|°\s?[CF]?|[kcmµμu]?(?:[msgV]|Hz)(?:/\w+)?|"
    r"in|ft|deg|rad|dB|lu?x|pp[mb]|[br]pm|[hk]?Pa|[$€£¥]"
)
UNIT_CELL = re.compile(rf"-|[(\[].*[)\]]|{UNIT}|(?i:(milli|centi)?met(re|er)s|inches|feet|degrees)")
EXPONENT = r"(?:[eE][-+]?\d+)?"
PLAIN_NUMBER = re.compile(rf"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+){EXPONENT}")
GROUP_SEPARATORS = " '\N{RIGHT SINGLE QUOTATION MARK}"
OTHER_MARK = {".": ",", ",": "."}
TERMINATOR = "\x01"  # ends each cell of a joined column; it never occurs within a cell
ANY_AFFIXES = re.compile(rf"(?P<prefix>[$€£¥] ?)?[^a-df-zA-DF-Z]*?[\d.,](?P<suffix> ?(?:{UNIT}))?")


def _build_number_pattern(decimal_mark: str) -> str:
    """Return a regular expression for numbers with `decimal_mark` and optional digit grouping.

    Indian grouping, as in 1,20,000, also matches.
    """
    separator = f"[{OTHER_MARK[decimal_mark]}{GROUP_SEPARATORS}]"
    indian_groups = r"|(?:,\d\d)+,\d{3}" if decimal_mark == "." else ""
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{separator}\d{{3}})+{indian_groups})"
    mark = f"[{decimal_mark}]"
    return rf"[-+]?(?:(?:\d++(?:{mark}\d*+)?|{mark}\d++){EXPONENT}|{grouped}(?:{mark}\d*+)?)"


NUMBER_PATTERNS = {
    mark: re.compile(rf"(?:[$€£¥] ?)?{_build_number_pattern(mark)}(?: ?(?:{UNIT}))?")
    for mark in ".,"
}


class CellError(ValueError):
    """An error for the unparsable cell at `row`. `reason` is the end of the error message."""

    def __init__(self, row: int, reason: str) -> None:
        super().__init__(reason)
        self.row, self.reason = row, reason


class ParsedNumbers(NamedTuple):
    values: Floats  # NaN where missing
    unit: str  # the prefix or suffix that every cell has


def is_missing(cell: str) -> bool:
    """Return whether `cell` is one of `MISSING_VALUES`."""
    return cell in MISSING_VALUES


def is_unit(cell: str) -> bool:
    """Return whether `cell` holds only a unit."""
    return UNIT_CELL.fullmatch(cell) is not None


def is_plain_number(cell: str) -> bool:
    """Return whether `cell` is a number without digit grouping or a unit."""
    return PLAIN_NUMBER.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number in any locale, with or without a unit."""
    return is_plain_number(cell) or bool(find_decimal_marks(cell))


def find_decimal_marks(cell: str) -> str:
    """Return the decimal marks under which `cell` parses as a number.

    For example, both marks are returned for `1,500` and for `7`.
    """
    text = _normalize_digits(cell)
    return "".join(mark for mark, pattern in NUMBER_PATTERNS.items() if pattern.fullmatch(text))


def normalize_name(name: str) -> str:
    """Return `name` with its case, Unicode form, spaces and underscores normalized."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def split_words(heading: str) -> list[str]:
    """Split `heading` into normalized words, at punctuation and at camel-case boundaries."""
    return re.findall(r"\w+|[#°]", normalize_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)))


def parse_numbers(
    cells: Sequence[str], table_marks: Collection[str], default_mark: str | None
) -> ParsedNumbers:
    """Parse `cells` as numbers with one locale and one unit; convert percentages to fractions.

    `table_marks` are the decimal marks of the table's unambiguous cells, and `default_mark` is the
    mark that the file format implies. They disambiguate cells such as `1.100` and `1.250`, which
    are valid with either mark. Raise `CellError` for an invalid or ambiguous cell.
    """
    missing_values = {value.lower() for value in MISSING_VALUES}
    rows = [row for row, cell in enumerate(cells) if cell.lower() not in missing_values]
    values = np.full(len(cells), np.nan)
    if not rows:
        return ParsedNumbers(values, "")
    text = _normalize_digits(TERMINATOR.join([cells[row] for row in rows]) + TERMINATOR)
    affixes = ANY_AFFIXES.fullmatch(text[: text.index(TERMINATOR)])
    prefix, suffix = (part.strip() for part in affixes.groups("")) if affixes else ("", "")

    valid_counts = {mark: _count_valid_cells(text, mark, prefix, suffix) for mark in ".,"}
    marks = [mark for mark, count in valid_counts.items() if count == len(rows)]
    if not marks:
        row = rows[max(valid_counts.values())]
        if not is_number(cells[row]):
            raise CellError(row, "is not a number")
        raise CellError(row, "differs from the cells above it in its decimal mark or its unit")
    mark = marks[0]
    if len(marks) == 2 and (match := re.search("[.,]", text)):
        mark = match[0]
        has_hundreds = re.search(rf"(?<![\d.,])\d{{3}} ?{re.escape(suffix)}{TERMINATOR}", text)
        is_default = not table_marks and mark == default_mark and not has_hundreds
        if set(table_marks) != {mark} and not is_default:
            raise CellError(
                rows[text.count(TERMINATOR, 0, match.start())],
                "could be thousands or decimals; save the file without thousands separators, "
                "with decimal points and commas between the cells",
            )

    for removed in filter(None, (prefix, suffix, OTHER_MARK[mark], *GROUP_SEPARATORS)):
        text = text.replace(removed, "")
    literals = text.replace(",", ".").split(TERMINATOR)[:-1]
    values[rows] = list(map(_parse_percentage if suffix == "%" else float, literals))
    if np.isinf(values).any():
        raise CellError(int(np.isinf(values).argmax()), "is too large")
    return ParsedNumbers(values, prefix + suffix)


def _normalize_digits(text: str) -> str:
    """Return `text` with full-width digits, no-break spaces and minus signs mapped to ASCII."""
    if text.isascii():
        return text
    text = re.sub("[²³¹⁰-₉]", "\N{REPLACEMENT CHARACTER}", text)  # NFKC would turn 10² into 102
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")


def _count_valid_cells(text: str, decimal_mark: str, prefix: str, suffix: str) -> int:
    """Return how many leading cells of the joined column `text` are valid numbers.

    A valid number uses `decimal_mark`, and has the given `prefix` and `suffix`.
    """
    before = f"{re.escape(prefix)} ?" if prefix else ""
    after = f" ?{re.escape(suffix)}" if suffix else ""
    pattern = f"(?:{before}{_build_number_pattern(decimal_mark)}{after}{TERMINATOR})*+"
    match = re.match(pattern, text)
    return text.count(TERMINATOR, 0, match.end() if match else 0)


def _parse_percentage(literal: str) -> float:
    """Return `literal` / 100 by shifting its exponent, which rounds as spreadsheets do."""
    mantissa, _, exponent = literal.lower().partition("e")
    return float(f"{mantissa}e{int(exponent or 0) - 2}")
