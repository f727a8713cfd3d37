"""The list of calibration recordings for `learn`, each with its source's position."""

from collections.abc import Sequence
from pathlib import Path

from ...support.errors import InputError
from ...support.files import PathLike
from ..audio.recordings import AudioLike
from .cell_parser import split_words
from .coordinates import find_axis_columns, read_coordinates
from .table import read_table

__all__ = ["CalibrationRecording", "read_calibration_recordings"]

type CalibrationRecording = tuple[AudioLike, Sequence[float] | float]
"""A recording, and its source's (x, y) in metres or azimuth in degrees."""

DEGREE_UNITS = {"°", "deg", "degrees"}


def read_calibration_recordings(path: PathLike) -> list[CalibrationRecording]:
    """Return the calibration recordings that the table at `path` lists.

    The table has a `file` column, with paths relative to the table, and either `x` and `y` columns
    or an `azimuth_deg` column.
    """
    table = read_table(path, headings=["file"])
    file_column = table.get_column("file")
    files = [Path(path).parent / name.replace("\\", "/") for name in table.get_cells(file_column)]
    for row, file in enumerate(files):
        if not file.is_file():
            reason = "is no file; paths are relative to the table's directory"
            raise table.create_error(row, file_column, reason)

    axes = find_axis_columns(table)
    if "x" in axes and "y" in axes:
        columns = [axes["x"], axes["y"]]
        positions, _ = read_coordinates(table, columns)
    elif (column := table.find_column("azimuth_deg")) is not None:
        if not set(split_words(unit := table.get_unit(column))) <= DEGREE_UNITS:
            raise InputError(f"{path}: azimuth_deg must be in degrees, not {unit!r}")
        columns, positions = [column], table.get_numbers(column).reshape(-1, 1)
    else:
        raise InputError(f"{path} needs the columns x and y, or azimuth_deg, not {table.header}")
    table.report_unused_columns([file_column, *columns])
    return list(zip(files, positions.tolist(), strict=True))
