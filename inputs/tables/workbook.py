"""Reader of spreadsheet workbooks, which yields the same records as a CSV export."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

from ...support.errors import InputError, log_warning
from ...support.files import MAX_TEXT_MB, PathLike, wrap_read_errors
from .cell_parser import is_number
from .tokenizer import Document, contains_headings, join_cells, split_cells

__all__ = ["is_workbook", "read_workbook"]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SAMPLE_ROWS = 50
# A formula cell without a cached value, which calamine reads as empty. Type "str" holds "".
UNCALCULATED_FORMULA = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def is_workbook(path: PathLike) -> bool:
    """Return whether `path` has the suffix of a spreadsheet workbook."""
    return Path(path).suffix.lower() in WORKBOOK_SUFFIXES


def read_workbook(path: PathLike, headings: Collection[str]) -> Document:
    """Return the first sheet of the workbook at `path` that contains all `headings`.

    If there is no such sheet, return the first sheet that contains numbers.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with wrap_read_errors(path), Path(path).open("rb") as file:
        try:
            _validate_archive(path)
            workbook = CalamineWorkbook.from_filelike(file)
            metadata = workbook.sheets_metadata
            sheets = {
                sheet.name: [
                    join_cells(map(_format_cell, row))
                    for row in workbook.get_sheet_by_name(
                        sheet.name, load_merged_cells=False
                    ).to_python(skip_empty_area=False, preserve_errors=True)
                ]
                for sheet in sorted(metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible)
            }
        except (CalamineError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a readable workbook: {error}") from error

    def score_sheet(name: str) -> tuple[bool, bool, bool]:
        rows = [split_cells(record) for record in sheets[name][:SAMPLE_ROWS]]
        numeric_row_count = sum(any(map(is_number, cells)) for cells in rows)
        has_header = any(contains_headings(cells, headings) for cells in rows)
        return has_header, numeric_row_count > 1, bool(rows)

    selected = max(sheets, key=score_sheet)
    if ignored := [name for name, records in sheets.items() if records and name != selected]:
        log_warning(
            f"{path}: sheet {selected!r} is read; not read: {', '.join(map(repr, ignored))}"
        )
    return Document(sheets[selected], delimiter=None)


def _validate_archive(path: PathLike) -> None:
    """Raise `InputError` if the workbook at `path` is too large or has unevaluated formulas."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_MB * 10**6:
            raise InputError(f"{path} is too large; a table may unpack to {MAX_TEXT_MB} MB")
        for name in archive.namelist():
            is_sheet = name.startswith("xl/worksheets/")
            if is_sheet and (match := UNCALCULATED_FORMULA.search(archive.read(name))):
                raise InputError(
                    f"{path}: the formula in cell {match[1].decode()} of {Path(name).stem} has no "
                    "stored value; open the file in a spreadsheet program and save it"
                )


def _format_cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(getattr(value, "value", value))  # an error cell's value is its text, as in #N/A
