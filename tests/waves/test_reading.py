import contextlib
import gzip
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from dumps import count_toggles, read_values, read_with_vcdvcd, settle_changes, write_dump
from hypothesis import given, settings
from hypothesis import strategies as st

from bitbayes.flows import waves
from bitbayes.support.errors import InputError
from bitbayes.waves.dump import Dump
from bitbayes.waves.formats import changes as changes_module
from bitbayes.waves.formats import vcd_reader
from bitbayes.waves.formats.vcd_strings import unescape_string
from bitbayes.waves.signals import select_signal
from bitbayes.waves.wave import read_waves

SIMULATORS = (
    "amaranth ghdl icarus migen model-sim my-hdl__Simple my-hdl__sigmoid nvc questa riviera sigrok "
    "treadle vcs verilator vivado"
)


def assert_matches_vcdvcd(path):
    dump, expected = Dump(path), read_with_vcdvcd(path)
    signals = [select_signal(dump.signals, name) for name in expected]
    actual_waves, _ = read_waves(dump, signals)
    activity = waves.activity(path, signals=list(expected)).signals
    for (name, changes), wave in zip(expected.items(), actual_waves, strict=True):
        assert list(zip(wave.times, wave.values, strict=True)) == settle_changes(changes), name
        assert activity[wave.name].toggles == count_toggles(changes), name
    assert not dump.truncated
    return dump, signals


@pytest.mark.parametrize("simulator", SIMULATORS.split())
def test_simulator_dump_matches_vcdvcd(data, simulator):
    [path] = (data / "vcd").glob(f"{simulator}*.vcd")
    dump, declared = assert_matches_vcdvcd(path)
    bit_count = sum(signal.width for signal in dump.signals.values() if signal.indices)
    assert bit_count == sum(signal.width for signal in declared) > 0


@st.composite
def generate_dump(draw):
    """Generate the declarations and the body of a VCD with the Hypothesis function `draw`.

    The dump includes long or ambiguous codes, aliases, x and z digits, and short values.
    """
    characters = st.sampled_from("!#$01bBrsxz\\~")
    codes = draw(st.lists(st.text(characters, min_size=1, max_size=19), min_size=1, unique=True))
    widths = {code: draw(st.sampled_from([1, 1, 2, 8, 63, 64, 65, 128, 200])) for code in codes}
    declared_codes = codes + draw(st.lists(st.sampled_from(codes), max_size=2))
    lines, time = [], 0
    for code in draw(st.lists(st.sampled_from(codes), min_size=5, max_size=40)):
        time += draw(st.sampled_from([0, 0, 1, 10**12]))
        random_digits = f"{draw(st.integers(0, (1 << widths[code]) - 1)):b}"
        digits = (
            draw(st.text("01xzXZ", max_size=3)) + random_digits + draw(st.text("xz", max_size=1))
        )[-widths[code] :]
        scalar = widths[code] == 1 and draw(st.booleans())
        lines += [f"#{time}", f"{digits}{code}" if scalar else f"b{digits} {code}"]
    declarations = [f"{widths[code]} {code} n{index}" for index, code in enumerate(declared_codes)]
    return "\n".join(lines) + "\n", declarations


@settings(max_examples=80)
@given(generate_dump(), st.sampled_from([1, 7, 64, 1 << 16]), st.sampled_from([1, 3, 1000]))
def test_generated_dump_matches_vcdvcd(tmp_path, dump, chunk_bytes, block_changes):
    with (
        mock.patch.object(vcd_reader, "CHUNK_BYTES", chunk_bytes),
        mock.patch.object(changes_module, "BLOCK_CHANGES", block_changes),
    ):
        assert_matches_vcdvcd(write_dump(tmp_path / "a.vcd", dump[0], *dump[1]))


def apply_edits(content, edits):
    for position, removed, inserted in edits:
        offset = position % len(content)
        content = content[:offset] + inserted + content[offset + removed :] or b"?"
    return content


def run_all_tools(path, valid_path):
    """Run each waveform tool on `path`, and fail on any exception other than `InputError`.

    `valid_path` is the second dump for `diff`.
    """
    for tool in (waves.info, waves.activity, lambda path: waves.show(path).format_text()):
        with contextlib.suppress(InputError):
            tool(path)
    with contextlib.suppress(InputError):
        waves.diff(path, valid_path)


INSERTIONS = st.binary(max_size=4) | st.sampled_from(
    [b" $end ", b"\n#", b"9" * 30, b"$comment ", b"["]
)
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 9), INSERTIONS), min_size=1, max_size=3
)


@settings(max_examples=150)
@given(generate_dump(), EDITS)
def test_corrupt_vcd_raises_only_input_error(tmp_path, dump, edits):
    valid_path = write_dump(tmp_path / "sound.vcd", dump[0], *dump[1])
    (path := tmp_path / "damaged.vcd").write_bytes(apply_edits(valid_path.read_bytes(), edits))
    run_all_tools(path, valid_path)


def test_truncated_vcd_is_read_and_flagged_at_every_length(tmp_path):
    body = "#0\n0!\n0!!\nb0 %\n#100\n1!!\nb101 %\n#250\n1!\n$comment hm $end\n#300\n0!!\n"
    complete_path = write_dump(tmp_path / "whole.vcd", body, "1 ! a", "1 !! b", "3 % c")
    text, expected, path = (
        complete_path.read_text(),
        read_values(complete_path),
        tmp_path / "cut.vcd",
    )
    for length in range(len(text) - len(body) + 1, len(text)):
        prefix = text[:length]
        path.write_text(prefix)
        result = waves.info(path)
        last = prefix.rpartition("\n")[2]  # `#100` truncated to `#10` is a complete dump too
        is_complete = last in ("", "0!!", "1!!", "b0 %", "b101 %", "$comment hm $end")
        assert result.truncated != (
            is_complete or last in ("#0", "#1", "#10", "#100", "#250", "#300")
        )
        complete_lines = prefix[len(text) - len(body) :].split("\n")[:-1]
        expected_count = sum(line[0] in "01b" for line in complete_lines)
        assert (
            expected_count
            <= sum(signal.changes for signal in result.signals.values())
            <= expected_count + 1
        )
        for name, changes in read_values(path).items():
            assert changes == expected[name][: len(changes)], prefix


def test_unterminated_last_change_is_dropped_only_if_ambiguous(tmp_path):
    def read_info(last):
        return waves.info(write_dump(tmp_path / "a.vcd", f"#0\n0!\n{last}", "1 ! a", "1 !! b"))

    assert read_info("1!!") == read_info("1!!\n")
    assert read_info("1!").signals["top.a"].changes == 1
    assert "its last change, '1!', has no line end" in read_info("1!").notes[0]


def test_cli_reports_truncation(cli, tmp_path):
    path = write_dump(tmp_path / "a.vcd", "#0\nb0 !\n#5\nb11 !\n#7\nb1", "4 ! count")
    assert "is cut off (truncated) at 7 ns" in cli("waves", "activity", path).out
    cli_result = cli("waves", "info", path, "--json")
    assert cli_result.code == 0
    assert cli_result.json["truncated"]
    assert cli_result.json["signals"] == {"top.count": {"width": 4, "changes": 2}}
    assert cli_result.json["end_time_s"] == 7e-9


def test_truncated_header_keeps_complete_declarations(tmp_path):
    (path := tmp_path / "a.vcd").write_text("$var wire 1 ! a $end\n$var wire 8 # b")
    result = waves.info(path)
    assert (result.signals, result.truncated) == ({"a": (1, 0)}, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"time,volts\n0,1\n", "not VCD"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not VCD"),
        (b"echo $date now\n", "declares no signals"),
        (b"$var wire wide ! a $end\n", "is not a type, a width, a code and a name"),
        (b"$var wire 99999999 ! a $end\n", "the limit is 4,194,304"),
        (b"$var port [3:0] <0 a $end\n", "extended VCD"),
        (b"$timescale 1 fortnight $end\n", "is not a time"),
        (b"\x1f\x8bnonsense, and more of it", "compression is damaged"),
        (b"\0" * 7 + b"\x01\x49 and no more", "FST is damaged"),
    ],
)
def test_invalid_file_exits_with_clear_error(cli, tmp_path, content, message):
    (path := tmp_path / "a.vcd").write_bytes(content)
    cli_result = cli("waves", "info", path)
    assert (cli_result.code, cli_result.out) == (2, "")
    assert message in cli_result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1?", "was not declared"),
        ("#3", "goes back in time"),
        ("#7.5.1", "not a time in ticks"),
        ("#-7", "not a time in ticks"),
        ("b111 !", "not a value that fits"),
        ("b12 !", "not a value that fits"),
        ("r1.5 !", "not a value that fits"),
    ],
)
def test_invalid_record_is_named_in_error(tmp_path, line, message):
    with pytest.raises(InputError, match=f"after #5, .*{message}"):
        waves.info(write_dump(tmp_path / "a.vcd", f"#5\n{line}\n#9\n", "2 ! a"))


def test_bus_slices_merge_only_if_contiguous(tmp_path):
    declarations = ("1 a bus [0]", "2 b bus[2:1]", "1 c gap [0]", "1 d gap [2]", "4 e word[1]")
    body = "#0\n1a\nb10 b\n0c\n1d\nb11 e\n#1\n0a\n"
    path = write_dump(tmp_path / "a.vcd", body, *declarations)
    assert read_values(path) == {
        "top.bus": [(0, 0b101), (1, 0b100)],
        "top.gap[0]": [(0, 0)],
        "top.gap[2]": [(0, 1)],
        "top.word[1]": [(0, 3)],
    }
    assert waves.info(path).signals["top.bus"] == (3, 2)


def test_bit_select_uses_declared_indices(tmp_path):
    path = write_dump(
        tmp_path / "a.vcd", "#0\nb1000 !\nb1000 #\n", "4 ! up [0:3]", "4 # down [7:4]"
    )
    assert read_values(path, ["up[0]", "up[3]", "down[7:6]"]) == {
        "top.up[0]": [(0, 1)],
        "top.up[3]": [(0, 0)],
        "top.down[7:6]": [(0, 2)],
    }
    with pytest.raises(InputError, match="has bits 7 to 4, not 0"):
        read_values(path, "down[0]")


def test_nine_valued_logic_reals_and_strings_are_read(tmp_path):
    body = "#0 bUWLH- ! r1e-3 % sa\\040b & sIDLE '\n#1 bz1 !\n"
    path = write_dump(
        tmp_path / "a.vcd", body, "5 ! v", "real 64 % r", "string 0 & s", "real 1 ' e"
    )
    assert read_values(path) == {
        "top.v": [(0, "xx01x"), (1, "zzzz1")],
        "top.r": [(0, 0.001)],
        "top.s": [(0, "a b")],
        "top.e": [(0, "IDLE")],
    }


@pytest.mark.parametrize(
    "encode",
    [gzip.compress, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), bytes.rstrip],
)
def test_file_encoding_does_not_change_values(tmp_path, encode):
    clean = write_dump(tmp_path / "a.vcd", "#0\n0!\n#5\n1!\n", "1 ! a", timescale="10ps")
    (path := tmp_path / "b.vcd").write_bytes(encode(clean.read_bytes()))
    assert waves.diff(clean, path).equal


@pytest.fixture(scope="module")
def ghw(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ghw")
    source = Path(__file__).with_name("types.vhd")
    subprocess.run(["ghdl", "-a", "--std=08", source], cwd=directory, check=True)
    subprocess.run(["ghdl", "-r", "--std=08", "types", "--wave=a.ghw"], cwd=directory, check=True)
    return directory / "a.ghw"


@pytest.mark.needs("ghdl")
def test_ghw_supports_every_vhdl_type(ghw):
    ns = 10**6
    assert {name.removeprefix("types."): changes for name, changes in read_values(ghw).items()} == {
        "wide": [(0, 0xABC), (10 * ns, 0x123)],
        "rising": [(0, "110z")],
        "state": [(0, "idle"), (20 * ns, "busy")],
        "both.valid": [(0, 0), (20 * ns, 1)],
        "both.count": [(0, 2**32 - 2), (20 * ns, 300)],
        "loose.data": [(0, 2)],
        "words[2]": [(0, 2)],
        "words[1]": [(0, 1)],
        "flags[0]": [(0, 0b10)],
        "flags[1]": [(0, 0b01)],
        "level": [(0, 1.5), (30 * ns, -0.25)],
        "delay": [(0, 3)],
        "text": [(0, "a b")],
        "parts(0).u.part": [(0, 0xC), (10 * ns, 3)],
        "parts(1).u.part": [(0, 0xB), (10 * ns, 2)],
        "parts(2).u.part": [(0, 0xA), (10 * ns, 1)],
    }


@pytest.mark.needs("ghdl")
def test_truncated_ghw_is_read_and_flagged(ghw, tmp_path):
    content = ghw.read_bytes()
    (path := tmp_path / "cut.ghw").write_bytes(content[: content.rindex(b"ECY") - 5])
    assert waves.info(path).truncated
    assert read_values(path, "wide") == read_values(ghw, "wide")


@pytest.mark.needs("ghdl")
@settings(max_examples=60)
@given(EDITS)
def test_corrupt_ghw_raises_only_input_error(ghw, tmp_path, edits):
    (path := tmp_path / "damaged.ghw").write_bytes(apply_edits(ghw.read_bytes(), edits))
    run_all_tools(path, ghw)


def test_string_escapes_follow_c():
    assert unescape_string(rb"a\040b\n\x41\\\"") == 'a b\nA\\"'


@pytest.mark.parametrize("width", [1, 2, 64, 70])
def test_pymtl3_binary_literals_are_read(tmp_path, width):
    body = f"b0b{0:0{width}b} !\n#0\n#5\nb0b{'1' * width} !\n#9\n"
    path = write_dump(tmp_path / "a.vcd", body, f"reg {width} ! v")
    assert read_values(path) == {"top.v": [(0, 0), (5, 2**width - 1)]}
    assert waves.activity(path).toggles == width


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("times", "expected_ns"),
    [
        (["3.0", "6.0"], [3, 6]),
        (["2.5", "5.0", "6.25", "9"], [2.5, 5, 6.25, 9]),
        (["0.1", "0.30000000000000004", "0.7999999999999999", "0.99999999999"], [0.1, 0.3, 0.8, 1]),
    ],
)
def test_fractional_times_are_exact(tmp_path, times, expected_ns, encode):
    body = "".join(f"#{time}\n{index % 2}!\n" for index, time in enumerate(times))
    path = write_dump(tmp_path / "a.vcd", body, "1 ! clk")
    path.write_bytes(encode(path.read_bytes()))
    with mock.patch.object(vcd_reader, "PROBE_BYTES", 8):
        actual = waves.show(path).to_dict()["signals"]["top.clk"]["times_s"]
    assert [time * 1e9 for time in actual] == pytest.approx(expected_ns, rel=1e-12)


def test_fractional_time_after_integer_prefix_is_never_rounded(tmp_path):
    path = write_dump(tmp_path / "a.vcd", "#0\n0!\n#1\n1!\n#2\n0!\n#2.5\n1!\n", "1 ! clk")
    with mock.patch.object(vcd_reader, "PROBE_BYTES", 4), pytest.raises(InputError, match=r"#2\.5"):
        waves.info(path)


@pytest.mark.parametrize("separator", ["\n", " "])
@pytest.mark.parametrize("start", ["$dumpvars b0 ! $end #0", "#0 b0 !", "b0 ! #0", "0! #0"])
def test_enddefinitions_is_optional(tmp_path, start, separator):
    lines = ["$var wire 2 ! v $end", start, "#4", "b11 !", "#6\n"]
    (path := tmp_path / "a.vcd").write_text(separator.join(lines))
    assert read_values(path) == {"v": [(0, 0), (4, 3)]}
    assert not waves.info(path).truncated


def test_ascending_slices_merge_in_declared_order(tmp_path):
    path = write_dump(tmp_path / "a.vcd", "#0 b10 ! b01 %\n", "2 ! v [0:1]", "2 % v [2:3]")
    assert read_values(path, ["v", "v[0]", "v[2]"]) == {
        "top.v": [(0, 0b1001)],
        "top.v[0]": [(0, 1)],
        "top.v[2]": [(0, 0)],
    }
