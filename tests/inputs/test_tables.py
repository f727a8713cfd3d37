"""Parsing delimited text: dialects, locales, quoting and rows that are not data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitbayes.inputs.tables import read_table
from bitbayes.support.errors import InputError

EXPECTED_ROWS = [[0.5, -1.25, 3], [10, 0.125, 4.5]]
DIALECTS = {
    "plain": "x,y,z\n0.5,-1.25,3\n10,0.125,4.5\n",
    "no header": "0.5,-1.25,3\n10,0.125,4.5",
    "windows": "\ufeffX,Y,Z\r\n0.5,-1.25,3\r\n10,0.125,4.5\r\n\r\n",
    "decimal commas": "x;y;z\n0,5;-1,25;3\n10;0,125;4,5\n",
    "decimal commas and tabs": "x\ty\tz\n0,5\t-1,25\t3\n10\t0,125\t4,5\n",
    "decimal commas and spaces": "0,5 -1,25 3\n10 0,125 4,5\n",
    "aligned": "  x     y     z\n 0.5 -1.25   3\n10.0  0.125  4.5  \n",
    "padded": "x, y, z\n0.5, -1.25, 3\n10, 0.125, 4.5\n",
    "quoted": '"x","y","z"\n"0.5","-1.25","3"\n"10","0.125","4.5"\n',
    "title": "Bench 2, March\n\nx,y,z\n0.5,-1.25,3\n10,0.125,4.5\n",
    "title alone": "Run 7 of 2024\n0.5,-1.25,3\n10,0.125,4.5\n",
    "sheet": ",Positions,,\n,Rate,48000,\n,,,\n,x,y,z\n,0.5,-1.25,3\n,,,\n,10,0.125,4.5\n,,,\n",
    "separator line": "sep=;\nx;y;z\n0.5;-1.25;3\n10;0.125;4.5\n",
    "trailing separators": "x,y,z\n0.5,-1.25,3,\n10,0.125,4.5,\n",
    "numpy": "# x y z\n5e-01 -1.25e+00 3e+00\n# moved\n1e+01 1.25e-01 4.5e+00\n",
    "units": "x,y,z\n[m],°C,-\n0.5,-1.25,3\n10,0.125,4.5\n",
    "pandas default header": "0,1,2\n0.5,-1.25,3.0\n10.0,0.125,4.5\n",
    "comment below header": "x y z\n# moved left\n0.5 -1.25 3\n10 0.125 4.5\n",
    "percentages": "x,y,z\n50%,-1.25,3\n1000 %,0.125,4.5\n",
    "units in cells": "x,y,z\n0.5 °C,-1.25m,$3\n10 °C,0.125m,$4.5\n",
    "typeset minus": "x,y,z\n0.5,\N{MINUS SIGN}1.25,3\n10,0.125,4.5\n",
}


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, headings=(), **options):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_table(tmp_path / "t.csv", headings, **options)

    return read_text


def get_rows(table):
    return np.column_stack([table.get_numbers(i) for i in range(table.column_count)]).tolist()


def get_columns(table):
    return [table.get_cells(column) for column in range(table.column_count)]


@pytest.mark.parametrize("form", DIALECTS)
def test_dialects_give_equal_numbers(read_text, form):
    table = read_text(DIALECTS[form])
    assert get_rows(table) == EXPECTED_ROWS
    assert table.find_column("y") == (1 if "y" in DIALECTS[form].lower() else None)


@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 3), min_size=1, max_size=5),
    st.sampled_from(",;\t "),
    st.booleans(),
)
def test_floats_round_trip(tmp_path_factory, rows, delimiter, has_header):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    lines = [("a", "b", "c")] * has_header + [map(repr, row) for row in rows]
    path.write_text("\n".join(delimiter.join(line) for line in lines))
    assert get_rows(read_table(path)) == [list(row) for row in rows]


def test_r_row_names_do_not_shift_columns(read_text):
    table = read_text('"date","lux"\n"1",2015-02-11 14:48:00,437.5\n"2",2015-02-11 14:49:00,0\n')
    assert table.get_numbers(table.get_column("lux")).tolist() == [437.5, 0]


def test_numeric_header_is_detected_by_headings(read_text):
    table = read_text("10,20\n0.5,0.25\n0.5,0.75\n", headings=["20", "10"])
    assert table.get_numbers(table.get_column("20")).tolist() == [0.25, 0.75]


def test_text_table_is_detected_by_headings(read_text):
    table = read_text("Play\n\nsky,play\nsunny,yes\nwet,no\n", headings=["play"])
    assert get_columns(table) == [["sunny", "wet"], ["yes", "no"]]


def test_empty_cells_and_rows_are_missing_readings(read_text):
    table = read_text("a,b\n,1\n,\n2,NA\n", keep_empty_rows=True)
    actual = [table.get_numbers(column, allow_missing=True) for column in (0, 1)]
    np.testing.assert_equal(actual, [[np.nan, np.nan, 2], [1, np.nan, np.nan]])


def test_trailing_run_of_empty_rows_is_ignored(read_text):
    tables = [read_text("a,b\n1,2\n" + ",\n" * count, keep_empty_rows=True) for count in (1, 2)]
    assert [table.line_numbers.tolist() for table in tables] == [[2, 3], [2]]


def test_totals_row_is_excluded(read_text):
    assert read_text("when,a\nMonday,1\nTuesday,2\nTotal,3\n").get_cells(1) == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no rows of numbers"),
        ("x,y,z\ninf,1,2\n3,4,5\n6,7,8\n", "line 2, column 'x': 'inf' is not a number"),
        ("#DIV/0!,1,2\n3,4,5\n6,7,8\n", "line 1, column 1: '#DIV/0!' is not a number"),
        ("x,y\n1,2\n3\n4,5\n", "line 3: 1 cells, not 2"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: 3 cells, not 2"),
        ("x,y\n1,2\nx,y\n3,4\n", "line 3 repeats the header"),
        ("x;y\n1,5;2\n1.5;3\n", "'1.5' differs from the cells above it in its decimal mark"),
        ("x;y\n1,500;2\n12;3\n", "'1,500' could be thousands or decimals"),
        ("x;y\n1.500;2,5\n12;3\n", "'1.500' could be thousands or decimals"),
        ("x,y\n1,5,2\n1,7,3\n", "with decimal commas, separate the cells by semicolons"),
        ("x,y\n1,5,2\n2,7,3\n8,1,4\n", "the header has 2 names, but the rows have 3 cells"),
        ("x;y\n950;2\n1.100;3\n", "line 3, column 'x': '1.100' could be thousands"),
        ("x;y\n2.000;2\n1.100;3\n", "line 2, column 'x': '2.000' could be thousands"),
        ("x\ty\n950\t2\n1.100\t3\n", "'1.100' could be thousands"),
        ('x,y\n950,2\n"1,100",3\n', "'1,100' could be thousands"),
        ("x,y\n30%,2\n31,3\n", "'31' differs from the cells above it"),
        ("x,y\n3 cm,2\n31 mm,3\n", "'31 mm' differs from the cells above it"),
        ("x,y\n1,2\n1_000,3\n4,5\n", "'1_000' is not a number"),
        ("x,y\n1,2\n10²,3\n4,5\n", "'10²' is not a number"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1: 2 cells, not 3"),
        ('x,note\n1,ok\n2,"approx\n3,ok\n', "line 3: a quote"),
        ('x,note\n1,"approx\n2,ok\n3,5"\n4,ok\n', "line 2: a quote"),
        ('x,note\n1,ok\n2,"\n3,"\n', "line 3: a quote"),
        ('x,note\n1,"approx\n2,ok\n3,"fine"\n', "line 2: a quote"),
        ('x,note\n1,"two\nlines"\n2o,ok\n3,ok\n', "line 4, column 'x'"),
        ("x,y\n1,a\0\0\n", "contains control characters"),
        ("x,y\n1e999,2\n", "'1e999' is too large"),
    ],
)
def test_invalid_or_ambiguous_input_is_located(read_text, text, message):
    with pytest.raises(InputError, match=message):
        get_rows(read_text(text))


@pytest.mark.parametrize(
    "rows",
    [
        [["1", "shut"], ["#N/A", "open"], ["2", "shut"]],
        [["#1", "open"], ["#2", "shut"]],
        [["total", "1"], ["partial", "2"], ["total", "3"]],
        [["low", "1"], ["high", "3"], ["average", "2"]],
        [["in", ""], ["out", "2"], ["in", "3"]],
    ],
)
def test_data_resembling_comment_total_or_units_is_retained(read_text, rows):
    table = read_text("a,b\n" + "\n".join(map(",".join, rows)), headings=["a", "b"])
    assert get_columns(table) == [list(cells) for cells in zip(*rows, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        "x;y\n1.200,5;1\n950;2\n1.000.000;3\n",
        'x,y\n"1,200.5",1\n950,2\n"1,000,000",3\n',
        'x,y\n"1,200.5",1\n950,2\n"10,00,000",3\n',
        "x;y\n1\N{NARROW NO-BREAK SPACE}200,5;1\n950;2\n1 000 000;3\n",
        "x;y\n1'200.5;1\n950;2\n1'000'000;3\n",
    ],
)
def test_unambiguous_digit_grouping_is_parsed(read_text, text):
    assert get_rows(read_text(text)) == [[1200.5, 1], [950, 2], [1e6, 3]]


@pytest.mark.parametrize(
    "text", ["x;y\n1,100;0,5\n2,250;1\n", "x;y\n1.100;0.5\n2.250;1\n", "x\ty\n1.100\t5\n2.250\t1\n"]
)
def test_three_decimals_follow_table_locale(read_text, text):
    assert read_text(text).get_numbers(0).tolist() == [1.1, 2.25]


def test_quoted_cells_keep_delimiters_quotes_and_line_breaks(read_text):
    table = read_text('x,note\n1,"a, b"\n2,"say ""c""\n\nthen, d"\n3,5" disk\n4,ok\n')
    assert table.get_cells(1) == ["a, b", 'say "c"\n\nthen, d', '5" disk', "ok"]
    assert table.line_numbers.tolist() == [2, 3, 6, 7]


def test_quoted_empty_cell_in_single_column_counts_as_row(read_text):
    table = read_text('x\n1\n""\n\n2\n', keep_empty_rows=True)
    np.testing.assert_equal(table.get_numbers(0, allow_missing=True), [1, np.nan, 2])


def test_leading_row_of_missing_values_is_data(read_text):
    assert read_text("NA,NA\n1,2\n3,4\n").row_count == 3


@pytest.mark.parametrize(("cell", "expected"), [("NA", np.nan), ("NaN", np.nan), ("\uff17", 7)])
def test_unsampled_cell_changes_no_other_value(read_text, cell, expected):
    values = np.random.default_rng(0).normal(size=(1000, 2))
    cells = values.astype(str)
    cells[501, 0], values[501, 0] = cell, expected
    table = read_text("\n".join(map(",".join, cells)))
    np.testing.assert_equal([table.get_numbers(i, allow_missing=True) for i in (0, 1)], values.T)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Bench 2\nx,y\n1,2\n3,4\n", "line 1 ('Bench 2'): read as a title"),
        ("x,y\nm,m\n1,2\n3,4\n", "line 2 ('m m'): read as units"),
        ("x,y\n1,2\n# 5,6\n3,4\n", "line 3 ('# 5 6'): read as a comment"),
        ("x,y\n1,2\n3,4\nSum,6\nMean,3\n", "line 4 ('Sum 6') and 1 more: read as totals"),
    ],
)
def test_each_excluded_row_is_reported(read_text, caplog, text, message):
    assert get_rows(read_text(text)) == [[1, 2], [3, 4]]
    assert message in caplog.text
