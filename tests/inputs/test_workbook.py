"""Workbooks give the same tables as the CSV files that they would be saved as."""

from datetime import datetime

import numpy as np
import pytest
from openpyxl import Workbook

from bitbayes import flows
from bitbayes.inputs.tables import read_table
from bitbayes.inputs.tables.microphone_positions import read_microphones
from bitbayes.support.errors import InputError


def write_workbook(path, **sheets):
    workbook = Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_fit_from_workbook_matches_fit_from_csv(tmp_path, caplog):
    header = ["when", "load", "door", "count", "label"]
    rows = [[datetime(2024, 3, n + 1, 9), (7 + n) / 100, n > 3, n % 3, n // 4] for n in range(8)]
    lines = [f"{r[0]},{r[1]:.0%},{str(r[2]).upper()},{r[3]},{r[4]}" for r in rows]
    (tmp_path / "log.csv").write_text("\n".join([",".join(header), *lines]))
    log = [[], [], *([None, *row] for row in (header, *rows))]
    write_workbook(tmp_path / "log.xlsx", About=[["Bench", 2], ["Rate", 5]], Log=log)

    expected, actual = (flows.fit(tmp_path / f"log.{s}", label="label") for s in ("csv", "xlsx"))
    assert (actual.model, actual.skipped) == (expected.model, {"when": "holds dates or free text"})
    assert flows.run(expected.design, data=tmp_path / "log.xlsx").accuracy == 1
    assert "sheet 'Log' is read; not read: 'About'" in caplog.text


def test_geometry_is_read_from_workbook(tmp_path):
    path = write_workbook(tmp_path / "m.xlsx", Mics=[["y_cm", "x_cm"], [1.125, 0], [0, 2.375]])
    np.testing.assert_allclose(read_microphones(path), [[0, 0.01125, 0], [0.02375, 0, 0]])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#DIV/0!", "line 3, column 'x': '#DIV/0!' is not a number"),
        ("=A2*2", "the formula in cell A3 of sheet2 has no stored value"),
    ],
)
def test_cell_without_value_is_not_read_as_missing(tmp_path, cell, message):
    path = write_workbook(tmp_path / "t.xlsx", Log=[["x", "y"], [1, 2], [cell, 3], [4, 5]])
    with pytest.raises(InputError, match=message):
        read_table(path).get_numbers(0, allow_missing=True)


def test_corrupt_workbook_is_rejected(tmp_path):
    (tmp_path / "t.xlsx").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="is not a readable workbook"):
        read_table(tmp_path / "t.xlsx")
