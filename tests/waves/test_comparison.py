from unittest import mock

import pytest
from dumps import write_dump
from hypothesis import given
from hypothesis import strategies as st

from bitbayes.flows import waves
from bitbayes.support.errors import InputError
from bitbayes.waves.formats import changes as changes_module


def write_counter_dump(path, *, period=10, delay=0, faulty_cycle=None, cycle_count=8, **header):
    """Write a dump of a clock and a counter to `path`, for `cycle_count` cycles of `period`.

    The counter increments on each rising edge, and is 9 in `faulty_cycle`. All edges are offset by
    `delay`.
    """
    body = "#0 0! b0 %\n"
    for clock in range(1, cycle_count + 1):
        count, edge = 9 if clock == faulty_cycle else clock, delay + clock * period
        body += f"#{edge} 1! b{count:b} %\n#{edge + period // 2} 0!\n"
    return write_dump(path, body, "1 ! clk", "4 % count", **header)


def get_difference(result):
    mismatch = result.first_difference
    return mismatch and (mismatch.time, mismatch.signal, mismatch.a, mismatch.b)


def test_different_time_scales_are_aligned(cli, tmp_path):
    a = write_counter_dump(tmp_path / "a.vcd")
    same = write_counter_dump(tmp_path / "b.vcd", period=40, timescale="250 ps")
    other = write_counter_dump(tmp_path / "c.vcd", period=10_000, timescale="1ps", faulty_cycle=3)
    cli_result = cli("waves", "diff", a, same, "--json")
    assert (cli_result.code, cli_result.json["equal"]) == (0, True)
    cli_result = cli("waves", "diff", a, other, "--json")
    assert (cli_result.code, cli_result.json["equal"]) == (1, False)
    expected = {"time_s": 30e-9, "signal": "top.count", "a": 3, "b": 9}
    assert expected.items() <= cli_result.json["first_difference"].items()
    assert "first at 30 ns on top.count" in cli("waves", "diff", a, other).out


def test_time_window_limits_comparison(tmp_path):
    a, b = (
        write_counter_dump(tmp_path / "a.vcd"),
        write_counter_dump(tmp_path / "b.vcd", faulty_cycle=3),
    )
    assert waves.diff(a, b, end="29ns").equal
    assert waves.diff(a, b, start=40).equal
    assert get_difference(waves.diff(a, b, start=35e-9)) == ("35 ns", "top.count", 3, 9)
    with pytest.raises(InputError, match="nothing to compare"):
        waves.diff(a, b, start="1 us")


def test_shorter_dump_differs_at_next_change(tmp_path):
    a, b = (
        write_counter_dump(tmp_path / "a.vcd"),
        write_counter_dump(tmp_path / "b.vcd", cycle_count=4),
    )
    assert get_difference(waves.diff(a, b)) == ("50 ns", "top.clk", 1, None)
    assert get_difference(waves.diff(b, a, clock="clk")) == ("40 ns", "top.count", None, 5)


def test_missing_signal_differs_unless_shared(tmp_path):
    a = write_dump(tmp_path / "a.vcd", "#0 1!\n", "1 ! kept")
    b = write_dump(tmp_path / "b.vcd", "#0 1! 0%\n", "1 ! kept", "1 % added")
    assert get_difference(waves.diff(a, b)) == ("0 s", "top.added", None, 0)
    assert waves.diff(a, b, shared=True).equal


def test_disjoint_signal_names_raise(tmp_path):
    a, b = (
        write_counter_dump(tmp_path / "a.vcd"),
        write_counter_dump(tmp_path / "b.vcd", scope="TOP"),
    )
    with pytest.raises(InputError, match="no signal in common"):
        waves.diff(a, b, shared=True)
    result = waves.diff(a, b, names={"top": "TOP"})
    assert (result.equal, result.compared) == (True, 2)


def test_reals_strings_and_unknowns_compare_by_value(tmp_path):
    declarations = "real 64 ! r", "string 0 % s", "2 & v"
    a = write_dump(
        tmp_path / "a.vcd", "#0 r1 ! sA % bx &\n#2 r-1 !\n#3 sB %\n#4 bz &\n", *declarations
    )
    b = write_dump(tmp_path / "b.vcd", "#0 r1.0 ! sA % bUU &\n#2 r-2 !\n#4\n", *declarations)
    assert get_difference(waves.diff(a, b)) == ("2 ns", "top.r", -1.0, -2.0)
    assert get_difference(waves.diff(a, b, signals="s")) == ("3 ns", "top.s", "B", "A")
    assert get_difference(waves.diff(a, b, signals="v")) == ("4 ns", "top.v", "zz", "xx")


@pytest.mark.parametrize(("faulty_cycle", "cycle"), [(None, None), (5, 3)])
def test_logic_analyser_capture_matches_simulation(cli, tmp_path, faulty_cycle, cycle):
    """Check that `diff` compares a logic analyser capture with a simulation, cycle by cycle.

    The capture has single-bit channels, a slower clock with jitter, and a later start. A fault in
    `faulty_cycle` must be reported at `cycle`.
    """
    body = "#0 0c 10 01\n"
    for clock in range(2, 7):
        count, edge = clock ^ (clock == faulty_cycle), 100 * clock + clock % 3
        body += f"#{edge} 1c\n#{edge + 2} {count & 1}0 {count >> 1 & 1}1\n#{edge + 50} 0c\n"
    capture = write_dump(tmp_path / "b.vcd", body, "1 c D7", "1 0 D0", "1 1 D1", timescale="125ns")
    cli_result = cli(
        *("waves", "diff", write_counter_dump(tmp_path / "a.vcd"), capture, "--json"),
        *("--map", "clk=D7", "--map", "count[0]=D0", "--map", "count[1]=D1"),
        *("--clock", "clk", "--trigger", "count[1]"),
    )
    assert cli_result.json["compared"] == 3
    assert cli_result.json.get("first_difference", {}).get("cycle") == cycle


def test_trigger_aligns_dumps(tmp_path):
    a, b = (
        write_counter_dump(tmp_path / "a.vcd"),
        write_counter_dump(tmp_path / "b.vcd", delay=33, faulty_cycle=6, cycle_count=7),
    )
    assert get_difference(waves.diff(a, b, trigger="count=0b10")) == ("60 ns", "top.count", 6, 9)
    assert waves.diff(a, b, trigger="count=7").equal
    with pytest.raises(InputError, match=r"never fires in .*b\.vcd"):
        waves.diff(a, b, trigger="count=8")


CHANGES = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), max_size=10)


@given(CHANGES, CHANGES, st.sampled_from([1, 2, 100]))
def test_first_difference_matches_naive_replay(tmp_path, common, extra, block_changes):
    """Check the first difference between a vector dump and a per-bit dump against a replay.

    Glitches within one tick are ignored.
    """
    sides = [
        sorted([(0, 0), *changes], key=lambda change: change[0])
        for changes in (common, common + extra)
    ]
    vector = "".join(f"#{time} b{value:b} !\n" for time, value in sides[0])
    bits = "".join(f"#{time}000 {value & 1}! {value >> 1}%\n" for time, value in sides[1])
    a = write_dump(tmp_path / "a.vcd", vector + "#20\n", "2 ! v [1:0]")
    b = write_dump(tmp_path / "b.vcd", bits + "#20000\n", "1 ! v [0]", "1 % v [1]", timescale="1ps")
    replay = (
        (tick * 1e-9, *([value for time, value in side if time <= tick][-1] for side in sides))
        for tick in range(13)
    )
    expected = next((step for step in replay if step[1] != step[2]), None)
    with mock.patch.object(changes_module, "BLOCK_CHANGES", block_changes):
        mismatch = waves.diff(a, b).first_difference
    assert (
        mismatch and (pytest.approx(mismatch.time_s, abs=1e-15), mismatch.a, mismatch.b)
    ) == expected


@pytest.mark.parametrize("declared_order", [1, -1])
@pytest.mark.parametrize("indices", [(0, 1, 2), (2, 1, 0), (4, 5, 6), (-1, 0, 1)])
def test_vector_matches_bit_blasted_bus_by_index(tmp_path, indices, declared_order):
    declaration = f"3 ! v [{indices[0]}:{indices[-1]}]"
    vector = write_dump(tmp_path / "vector.vcd", "#0 b100 !\n#5 b110 !\n", declaration)
    bits = [f"1 {code} v [{index}]" for code, index in zip("abc", indices, strict=True)]
    same = write_dump(tmp_path / "same.vcd", "#0 1a 0b 0c\n#5 1b\n", *bits[::declared_order])
    mirrored = write_dump(tmp_path / "mirrored.vcd", "#0 0a 0b 1c\n#5 1b\n", *bits)
    for signals in (None, f"v[{indices[0]}:{indices[1]}]"):
        assert waves.diff(vector, same, signals=signals).equal
        assert waves.diff(same, vector, signals=signals).equal
    assert get_difference(waves.diff(vector, mirrored)) == ("0 s", "top.v", 0b100, 0b001)
    assert get_difference(waves.diff(mirrored, vector)) == ("0 s", "top.v", 0b001, 0b100)


def test_whole_vectors_of_opposite_direction_compare_by_value(tmp_path):
    a = write_dump(tmp_path / "a.vcd", "#0 b100 !\n", "3 ! v [0:2]")
    assert waves.diff(a, write_dump(tmp_path / "b.vcd", "#0 b100 !\n", "3 ! v [2:0]")).equal


def test_tolerance_applies_only_to_reals(cli, tmp_path):
    declarations = "real 64 ! r", "8 % v"
    a = write_dump(tmp_path / "a.vcd", "#0 r100 ! b1 %\n#2 r0 !\n#3 rnan !\n#4\n", *declarations)
    body = "#0 r101 ! b1 %\n#2 r0.001 !\n#3 rnan !\n#4 b0 %\n"
    b = write_dump(tmp_path / "b.vcd", body, *declarations)
    assert get_difference(waves.diff(a, b, rel_tol=0.005)) == ("0 s", "top.r", 100, 101)
    assert get_difference(waves.diff(a, b, rel_tol=0.02)) == ("2 ns", "top.r", 0, 0.001)
    assert get_difference(waves.diff(a, b, abs_tol=2)) == ("4 ns", "top.v", 1, 0)
    options = "--signals", "r", "--rel-tol", "0.02", "--abs-tol", "0.01"
    assert cli("waves", "diff", a, b, *options).code == 0
    assert "--abs-tol must be" in cli("waves", "diff", a, b, "--abs-tol=-1").err
