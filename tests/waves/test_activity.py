import re

import pytest
from dumps import write_dump

from bitbayes.flows import waves
from bitbayes.waves.formats.saif_writer import NetActivity, write_saif

NESTED = """\
$timescale 10 ns $end
$scope module top $end
$var wire 1 ! clk $end
$var wire 2 " bus [5:4] $end
$var real 64 r volts $end
$scope module inner $end
$var wire 1 ! clock $end
$var wire 1 # own $end
$upscope $end
$upscope $end
$enddefinitions $end
#10 0! bx1 " 0# r0.5 r
#12 1! b01 "
#15 0! b10 " z#
#16 1#
#20
"""


def parse_saif(text):
    """Parse the SAIF `text` into nested lists of unescaped tokens."""
    stack = [[]]
    for token in re.findall(r'"[^"]*"|[()]|(?:\\.|[^\s()\\])+', text):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(re.sub(r"\\(.)", r"\1", token))
    [[root]] = stack
    return root


def collect_nets(group, scope=()):
    nets = {}
    for item in (item for item in group if isinstance(item, list)):
        if item[0] == "INSTANCE":
            nets |= collect_nets(item, (*scope, item[1]))
        elif item[0] == "NET":
            nets |= {(*scope, net[0]): [int(n) for _, n in net[1:5]] for net in item[1:]}
    return nets


@pytest.fixture
def nested(tmp_path):
    (path := tmp_path / "a.vcd").write_text(NESTED)
    return path


def test_toggles_exclude_unknowns_and_count_aliases_once(cli, nested):
    result = cli("waves", "activity", nested, "--json").json
    assert {
        name: (signal["toggles"], signal["duty"]) for name, signal in result["signals"].items()
    } == {
        "top.clk": (2, 0.3),
        "top.bus": (2, 0.5),
        "top.volts": (0, None),
        "top.inner.clock": (2, 0.3),
        "top.inner.own": (0, 0.4),
    }
    assert result["scopes"] == {"top": {"toggles": 4}, "top.inner": {"toggles": 2}}


def test_saif_has_times_and_toggles_per_bit(nested, tmp_path):
    waves.activity(nested, saif=tmp_path / "a.saif")
    saif = parse_saif((tmp_path / "a.saif").read_text())
    assert ["TIMESCALE", "10", "ns"] in saif
    assert ["DURATION", "10"] in saif
    assert collect_nets(saif) == {
        ("top", "clk"): [7, 3, 0, 2],
        ("top", "bus[4]"): [5, 5, 0, 1],
        ("top", "bus[5]"): [3, 5, 2, 1],
        ("top", "inner", "clock"): [7, 3, 0, 2],
        ("top", "inner", "own"): [5, 4, 1, 0],
    }


def test_saif_rescales_nonstandard_tick(tmp_path):
    path = write_dump(tmp_path / "a.vcd", "#0 0!\n#1 1!\n#3\n", "1 ! a", timescale="125 ns")
    waves.activity(path, saif=tmp_path / "a.saif")
    saif = parse_saif((tmp_path / "a.saif").read_text())
    assert ["TIMESCALE", "1", "ns"] in saif
    assert collect_nets(saif) == {("top", "a"): [125, 250, 0, 1]}


def test_saif_escapes_names(tmp_path):
    names = ["a) (TC 9", 'b"/c', "//d", "9", "e\\"]
    written_nets = [NetActivity((name, "x"), name, 1, 2, 3, 4) for name in names]
    write_saif(tmp_path / "a.saif", written_nets, duration=6)
    parsed_nets = collect_nets(parse_saif((tmp_path / "a.saif").read_text()))
    assert parsed_nets == {(name, "x", name): [1, 2, 3, 4] for name in names}


def test_saif_output_cannot_overwrite_input(cli, nested):
    assert cli("waves", "activity", nested, "--saif", nested).code == 2
    assert nested.read_text() == NESTED


def test_saif_keeps_index_of_one_bit_vector(tmp_path):
    declarations = "1 a scalar", "1 b zero [0:0]", "1 c bit[0]", "1 d five [5:5]", "1 e low [-1]"
    waves.activity(write_dump(tmp_path / "a.vcd", "#0\n", *declarations), saif=tmp_path / "a.saif")
    names = [name for _, name in collect_nets(parse_saif((tmp_path / "a.saif").read_text()))]
    assert names == ["bit[0]", "five[5]", "low[-1]", "scalar", "zero[0]"]
