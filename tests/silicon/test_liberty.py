import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_library import (
    CELLS,
    HEADER,
    format_flip_flop,
    format_logic_cell,
    format_toy_library,
    write_toy_library,
)

from bitbayes.silicon.cell_selection import CellSelection
from bitbayes.silicon.liberty import load_library
from bitbayes.silicon.liberty.logic import enumerate_states, parse_expression
from bitbayes.silicon.mapping import format_genlib
from bitbayes.support.errors import InputError

TOY = format_toy_library()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A directory for library files, with a separate cache for the corrupted ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BITBAYES_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield tmp_path_factory.mktemp("libraries")


def write_library(directory, content, name="cells.lib"):
    (path := directory / name).write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return path


def select_cells(path, *excluded):
    selection = CellSelection(load_library(path, excluded))
    return format_genlib(selection), selection.buffer, selection.flip_flop, selection.clock_gate


@pytest.mark.parametrize(
    ("text", "python"),
    [
        ("A B + C", "a and b or c"),
        ("A + B C'", "a or b and not c"),
        ("A & B ^ C", "a and (b != c)"),
        ("!A ^ B | 0", "(not a) != b"),
        ("(A+B)(!C) * 1", "(a or b) and not c"),
        ("!(A B)'", "a and b"),
    ],
)
def test_expressions_follow_liberty_precedence(text, python):
    states = enumerate_states("ABC")
    rows = zip(*states.values(), strict=True)
    expected = [bool(eval(python, dict(zip("abc", row, strict=True)))) for row in rows]
    assert parse_expression(text)(states).tolist() == expected


@pytest.mark.parametrize("text", ["A +", "(A", "A)", "A ? B", "(" * 5000])
def test_malformed_expression_is_rejected(text):
    with pytest.raises(InputError, match="is not a Boolean expression"):
        parse_expression(text)


def test_tables_follow_templates_and_units(directory):
    template = """power_lut_template (two) {
        variable_1 : total_output_net_capacitance; variable_2 : input_transition_time;
        index_1 ("10, 20"); index_2 ("1, 2"); }"""
    header = HEADER.replace("1ns", "100ps").replace("1, pf", "1, ff").replace("1nW", "10uW")
    inverter = CELLS["INV"].replace(
        "(scalar) { values (0.25)", '(two) { values ("1, 2", \\\n"3, 4")'
    )
    cell = load_library(write_library(directory, f"{header}{template}{inverter}}}")).cells["INV"]

    assert cell.leakage_nw == pytest.approx(10_000)
    assert cell.pins["A"].capacitance == pytest.approx(1e-5)
    slews, loads = np.array([0.1, 0.2, 0.15, 0.3]), np.array([0.02, 0.01, 0.015, 0.03])
    assert cell.pins["Y"].compute_energy(0, slews, loads) == pytest.approx(
        [0.003, 0.002, 0.0025, 0.007]
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cells.lib.gz", gzip.compress(TOY.encode(), mtime=0)),
        ("windows é.lib", b"\xef\xbb\xbf" + TOY.replace("\n", "\r\n").encode()),
        ("latin.lib", b"/* \xa9 a foundry; { */\n" + TOY.replace("\n", " // }\n").encode()),
        ("bare.lib", TOY.replace(";\n", "\n").encode()),
        ("remarks.lib", TOY.replace('values ("', 'values ( /* (1 "x) */ \\\n"').encode()),
        ("wrapped.lib", TOY.replace("A & B", "A & \\ \n B").encode()),
        ("quoted.lib", TOY.replace("A & B", r"\"A\" & \"B\"").encode()),
    ],
)
def test_encoding_and_syntax_variants_parse_identically(directory, name, content):
    assert (
        select_cells(write_library(directory, content, name))[0]
        == select_cells(write_library(directory, TOY))[0]
    )


def test_multiple_files_merge_under_standard_cell_library_name(directory):
    macros = HEADER.replace("(toy)", "(macros)") + CELLS["SRAM"] + "}"
    library = load_library(
        [write_library(directory, macros, "a.lib"), write_toy_library(directory, SRAM="")]
    )
    assert (library.name, library.corner) == ("toy", "2 V, 25 C")
    assert library.macros == [(16, 4, 1000, 10, 0.5, 1, 12)]


def test_include_files_are_expanded_on_every_load(directory):
    includes = '/* include_file (gone.lib); */ include_file ("cells é.inc");\n'
    path = write_library(directory, f"{HEADER}{includes}}}")
    for names in (["INV"], ["BUF", "INV"]):
        write_library(directory, "".join(CELLS[name] for name in names), "cells é.inc")
        assert list(load_library(path).cells) == names
    write_library(directory, "include_file (cells.lib);", "cells é.inc")
    with pytest.raises(InputError, match="includes another"):
        load_library(path)
    with pytest.raises(InputError, match=r"cannot use .*cannot read .*gone\.lib"):
        load_library(write_library(directory, f"{HEADER}include_file (gone.lib);}}"))


def test_boolean_attributes_are_case_insensitive(directory):
    small = format_logic_cell("TINY", 0.5, "!A", A=1).replace("area", "dont_use : TRUE; area")
    assert (
        CellSelection(load_library(write_toy_library(directory, TINY=small))).inverter.cell.name
        == "INV"
    )


def test_dont_use_excludes_unreadable_cell(directory):
    path = write_toy_library(directory, PAD=format_logic_cell("PAD", 9, "A ? 1", A=1))
    with pytest.raises(InputError, match="not a Boolean expression; --dont-use PAD excludes it"):
        load_library(path)
    assert select_cells(path, "PAD")[0] == select_cells(write_toy_library(directory))[0]


@pytest.mark.parametrize(
    ("standby_pj", "read_pj", "write_pj"), [(0, 5, 11), (2.1, 4.5, 4.6), (0.5, 10, 12)]
)
def test_macro_energies_are_classified_as_idle_read_and_write(
    directory, standby_pj, read_pj, write_pj
):
    macro = CELLS["SRAM"]
    for old, new in ((0.5, standby_pj), (10, read_pj), (12, write_pj)):
        macro = macro.replace(f"values ({old})", f"values ({new} )")
    [sram] = load_library(write_toy_library(directory, SRAM=macro)).srams
    energies = sram.idle_pj, sram.read_pj, sram.write_pj
    assert energies == pytest.approx((standby_pj, read_pj, write_pj))


def test_inverting_flip_flop_is_recognised(directory):
    gate = CellSelection(
        load_library(write_toy_library(directory, DFF=format_flip_flop("DFF", next_state="!D")))
    ).flip_flop
    assert (gate.inputs, gate.truth_table) == (("C", "D"), (True, False))


def test_mixed_corners_are_rejected(directory):
    hot = write_library(
        directory, TOY.replace("nom_temperature : 25", "nom_temperature : 125"), "hot.lib"
    )
    with pytest.raises(InputError, match=r"mix corners: .* at 2 V, 25 C, and .*hot.* 2 V, 125 C"):
        load_library([write_toy_library(directory), hot])
    slow = write_library(directory, TOY.replace("(toy)", "(toy_slow)"), "slow.lib")
    with pytest.raises(InputError, match="toy and toy_slow both define INV"):
        load_library([write_toy_library(directory), slow])


def test_dont_use_matches_globs_and_rejects_unmatched_pattern(directory):
    path = write_toy_library(directory, BIG=format_logic_cell("INV_BIG", 5, "!A", A=1))
    assert CellSelection(load_library(path, ["IN?"])).inverter.cell.name == "INV_BIG"
    assert load_library(path, ["*AND"]).dont_use == ("AND", "NAND")
    with pytest.raises(InputError, match="--dont-use LACH matches no cell; did you mean 'LATCH'"):
        load_library(path, ["LACH"])


@pytest.mark.parametrize(
    ("excluded", "missing_cell"),
    [
        (["INV"], "an inverter"),
        (["BUF"], "a buffer"),
        (["*AND"], "a two-input NAND"),
        (["DFF"], "a rising-edge D flip-flop"),
        (["GATE", "LATCH"], "a clock-gating cell or a latch"),
        (["GATE", "AND"], "a clock-gating cell or a two-input AND gate"),
    ],
)
def test_missing_cell_error_names_function(directory, excluded, missing_cell):
    with pytest.raises(InputError, match=f"toy lacks {missing_cell}"):
        select_cells(write_toy_library(directory), *excluded)


def test_scan_flip_flop_is_used_with_scan_pins_tied(directory):
    scan = format_flip_flop("DFF", next_state="D !SE + SI SE", extra_pins=("SE", "SI"))
    gate = CellSelection(load_library(write_toy_library(directory, DFF=scan))).flip_flop
    assert (gate.inputs, gate.ties) == (("C", "D"), {"SE": False, "SI": False})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("area : 1;", "area : big;", "in cell INV, area must be a number, not 'big'"),
        ("area : 1;", "area 1;", "line 9 is not Liberty: 'area 1;'"),
        ('"0.1, 0.2"', '"0.1"', r"in cell INV, cell_rise has 1 values for a table of shape \[2\]"),
        ("rise (by_load)", "rise (other)", "uses the template 'other', which is not defined"),
        ('"0, 0.1"', '"0, 0"', "index_1 of cell_rise must be strictly increasing"),
        ('"1nW"', '"1nJ"', "leakage_power_unit is not a unit: '1nJ'"),
        ("nom_voltage : 2;", "", "library toy has no nom_voltage"),
        ("library (toy)", "module (toy)", "not a Liberty file"),
    ],
)
def test_invalid_library_error_names_cause(directory, old, new, cause):
    with pytest.raises(InputError, match=rf"cannot use .*cells\.lib: .*{cause}"):
        load_library(write_library(directory, TOY.replace(old, new)))


@given(length=st.integers(len("library (toy) {"), len(TOY) - 2))
def test_truncation_is_detected_at_any_offset(directory, length):
    with pytest.raises(InputError, match="truncated: it ends inside library toy"):
        load_library(write_library(directory, TOY[:length]))


def test_truncated_or_corrupt_gzip_is_rejected(directory):
    with pytest.raises(InputError, match="truncated"):
        load_library(
            write_library(directory, gzip.compress(TOY.encode(), mtime=0)[:-30], "cut.lib.gz")
        )
    with pytest.raises(InputError, match="gzip data is corrupt"):
        load_library(write_library(directory, b"\x1f\x8b" + TOY.encode(), "false.lib.gz"))


TOKENS = re.findall(r"\w+|\W", TOY)
REPLACEMENT_TOKENS = st.sampled_from(
    ["", "0", "-1", "nan", "1e999", "\0", "/*", *sorted(set(TOKENS))]
)


@settings(max_examples=300)
@given(
    edits=st.dictionaries(
        st.integers(0, len(TOKENS) - 1), REPLACEMENT_TOKENS, min_size=1, max_size=3
    )
)
def test_mutated_file_loads_or_raises_input_error(directory, edits):
    path = write_library(
        directory, "".join(edits.get(index, token) for index, token in enumerate(TOKENS))
    )
    try:
        gates, *_ = select_cells(path)
    except InputError as error:
        assert str(path) in str(error) or "lacks" in str(error)
    else:
        assert "nan" not in gates


def test_sg13g2_values_match_liberty_files(data):
    library = load_library(sorted((data / "ihp_sg13g2").rglob("*.lib")))
    assert (library.name, library.corner) == ("sg13g2_stdcell_typ_1p20V_25C", "1.2 V, 25 C")
    assert (1024, 8, 49419.2448, 15.5961, 0.0, pytest.approx(99.0077), 19.9179) in library.macros
    selection = CellSelection(library)
    assert selection.flip_flop.cell.leakage_nw == pytest.approx(0.510517)
    assert selection.flip_flop.ties == {"RESET_B": True}
    assert [gate.cell.name for gate in selection.clock_gate] == ["sg13g2_lgcp_1"]


@pytest.mark.parametrize("attribute", ["internal_power", "area"])
def test_timing_only_library_is_rejected(directory, attribute):
    with pytest.raises(InputError, match=f"no cell has (an )?{attribute}"):
        load_library(write_library(directory, TOY.replace(attribute, "other").encode()), "SRAM")
