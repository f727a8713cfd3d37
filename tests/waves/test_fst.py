"""A VCD and an FST of the same signals give the same result in every tool."""

import contextlib
import random
import re
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from dumps import read_values, write_dump

from bitbayes.flows import waves
from bitbayes.support.errors import InputError
from bitbayes.waves.dump import Dump
from bitbayes.waves.formats import changes as changes_module
from bitbayes.waves.wave import read_waves

SOURCES = Path(__file__).parent
COMPRESSIONS = ("--fourpack", "--fastpack", "--zlibpack", "--compress")


def run_tool(directory, *command):
    subprocess.run(command, cwd=directory, check=True, capture_output=True)


def convert_to_fst(vcd, directory, *options):
    run_tool(directory, "vcd2fst", *options, vcd, "converted.fst")
    return directory / "converted.fst"


def collect_results(path, directory, signals=None):
    """Return the declarations of `path`, and each waveform tool's result for `signals`.

    The tools are info, activity, SAIF export and show. Output files are written to `directory`.
    """
    dump, saif = Dump(path), directory / "activity.saif"
    selected = [dump.signals[name] for name in signals or dump.signals]
    activity = waves.activity(path, signals=signals, saif=saif)
    return {
        "indices": {signal.name: signal.indices for signal in selected},
        "info": waves.info(path, signals=signals).signals,
        "activity": (activity.signals, activity.scopes, activity.toggles, activity.duration_s),
        "saif": saif.read_text(encoding="utf-8"),
        "values": {wave.name: repr(wave) for wave in read_waves(dump, selected)[0]},  # NaN-safe
    }


def assert_equivalent(vcd, fst, directory, signals=None):
    expected, actual = (collect_results(path, directory, signals) for path in (vcd, fst))
    for key in expected:
        assert actual[key] == expected[key], key
    assert waves.diff(vcd, fst, signals=signals).equal


def generate_variables(rng, name):
    """Return the (type, width, reference) of each variable of signal `name`, drawn from `rng`."""
    width, low = rng.choice([1, 2, 7, 8, 9, 63, 64, 65, 130]), rng.choice([0, 0, 3, -2, -200])
    left, right = rng.sample([low, low + width - 1], 2)
    bounds = rng.choice(["", " "]) + f"[{left}:{right}]"
    bits = [("wire", 1, f"{name} [{low + index}]") for index in range(4)]
    return rng.choice(
        [
            [("wire", width, name)],
            [("reg", width, name + bounds)],
            [("wire", width, f"{name} [{left}:{right}]")],
            [("wire", 1, f"{name} [{low}:{low}]")],
            bits,
            bits[::-1],
            bits[::2],
            [("reg", width, f"{name}[{index}]{bounds}") for index in range(2)],
            [("reg", width, f"\\{name}[3].q$ [{left}:{right}]")],
            [("wire", 1, f"\\{name}[3]")],
            [("integer", 32, name)],
            [("real", rng.choice([1, 64]), name)],
            [("string", rng.choice([0, 1]), name)],
            [("event", 1, name)],
        ]
    )


def generate_change(rng, variable_type, width, code):
    if variable_type == "real":
        return f"r{rng.choice([0, -1.5, 1e300, rng.random()])!r} {code}"
    if variable_type == "string":
        return "s" + rng.choice(["idle", "a\\040b", "1", "x" * 300]) + f" {code}"
    alphabet = "1" if variable_type == "event" else rng.choice(["01", "01", "01xz", "0"])
    digits = "".join(rng.choices(alphabet, k=rng.choice([width, rng.randint(1, width)])))
    return f"{digits}{code}" if width == 1 else f"b{digits} {code}"


def generate_vcd(rng):
    lines = [f"$timescale {rng.choice(['1ns', '10 ps', '100us'])} $end", "$scope module top $end"]
    variables = [("wire", 1, "!"), ("wire", 3, '"')]
    lines += ["$var wire 1 ! clk $end", '$var wire 3 " stream [2:4] $end']
    for scope_index in range(3):
        lines.append(f"$scope {rng.choice(['module', 'begin'])} unit[{scope_index}] $end")
        for signal_index in range(6):
            for variable_type, width, reference in generate_variables(rng, f"s{signal_index}"):
                aliases = [code for *shape, code in variables if shape == [variable_type, width]]
                if aliases and rng.random() < 0.3:
                    code = rng.choice(aliases)
                else:
                    variables.append((variable_type, width, code := f"c{len(variables)}"))
                lines.append(f"$var {variable_type} {width} {code} {reference} $end")
        lines.append("$upscope $end")
    lines += ["$upscope $end", "$enddefinitions $end"]
    time = rng.choice([0, 0, 7])
    if rng.random() < 0.3:  # initial values before the first time, as Treadle and PyMTL3 write
        initial = [v for v in variables if v[0] != "string"]  # vcd2fst drops these strings
        lines += ["$dumpvars", *(generate_change(rng, *variable) for variable in initial), "$end"]
    for step in range(40):
        lines += [f"#{time}", f"{step % 2}!", f'b{rng.getrandbits(3):b} "']
        changed = rng.choices(variables[2:], k=rng.choice([0, 3, 30]))  # with repeats
        lines += [generate_change(rng, *variable) for variable in changed]
        if step == 20:
            vectors = [variable for variable in variables if variable[0] in ("wire", "reg")]
            lines += ["$dumpoff", *(f"bx {code}" for *_, code in vectors), "$end"]
            time += 5
            lines += [f"#{time}", "$dumpon", *(generate_change(rng, *v) for v in vectors), "$end"]
        time += rng.choice([1, 1, 300, 10**6])
    return "\n".join([*lines, f"#{time}", ""])


@pytest.mark.needs("vcd2fst")
@pytest.mark.parametrize("seed", range(24))
def test_generated_vcd_matches_its_fst(tmp_path, seed):
    rng = random.Random(seed)
    (vcd := tmp_path / "a.vcd").write_text(generate_vcd(rng))
    fst = convert_to_fst(vcd, tmp_path, COMPRESSIONS[seed % 4])
    with mock.patch.object(changes_module, "BLOCK_CHANGES", rng.choice([7, 1000])):
        assert_equivalent(vcd, fst, tmp_path)
    expected, actual = (waves.streams(path, "stream", clock="top.clk") for path in (vcd, fst))
    assert actual.to_dict() == expected.to_dict()


@pytest.mark.needs("vcd2fst")
def test_fst_keeps_declared_ranges_and_aliases(tmp_path):
    declarations = "3 ! up [1:3]", "3 % low [0:-2]", "1 a bus [1]", "1 b bus [0]", "1 a alias"
    body = "#0\nb0 !\nb0 %\n0a\n0b\n#4\nb100 !\nb001 %\n1a\n#6\n"
    fst = convert_to_fst(write_dump(tmp_path / "a.vcd", body, *declarations), tmp_path)
    rising = [(0, 0), (4, 1)]
    assert list(read_values(fst, ["up[1]", "low[-2]", "bus[1]"]).values()) == [rising] * 3
    assert waves.activity(fst).toggles == 3


@pytest.mark.needs("vcd2fst")
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_long_chains_are_decompressed(tmp_path, compression):
    """Check that a long value chain is read correctly under `compression`.

    FastLZ switches to level 2 above 64 kB, where a match offset can exceed 8 kB.
    """
    rng = random.Random(0)
    values = ([rng.getrandbits(256) for _ in range(400)] + [0] * 100) * 6
    body = "".join(f"#{time}\nb{value:b} !\nb{value:b} %\n" for time, value in enumerate(values))
    vcd = write_dump(tmp_path / "a.vcd", body, "256 ! a", "256 % copy")
    assert_equivalent(vcd, convert_to_fst(vcd, tmp_path, compression), tmp_path)


@pytest.mark.needs("vcd2fst")
@pytest.mark.parametrize("compression", COMPRESSIONS[:3])
def test_corrupt_fst_raises_only_input_error(tmp_path, compression):
    rng = random.Random(1)
    (vcd := tmp_path / "a.vcd").write_text(generate_vcd(rng))
    content, path = convert_to_fst(vcd, tmp_path, compression).read_bytes(), tmp_path / "b.fst"
    for _ in range(150):
        corrupt = bytearray(content)
        corrupt[rng.randrange(330, len(content))] = rng.choice([0, 255, rng.randrange(256)])
        path.write_bytes(corrupt)
        with contextlib.suppress(InputError):
            waves.activity(path)
            waves.show(path)
    for length in range(9, len(content), 97):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged or unfinished"):
            waves.info(path)


@pytest.mark.needs("vcd2fst")
def test_simulator_dumps_match_their_fsts(data, tmp_path):
    paths = sorted((data / "vcd").glob("*.vcd"))
    assert paths
    for vcd in paths:
        text = vcd.read_text(encoding="utf-8")
        if vcd.name.startswith("sigrok"):  # vcd2fst needs one record per line
            text = re.sub(r"(?m)^#.*", lambda match: match[0].replace(" ", "\n"), text)
        (source := tmp_path / vcd.name).write_text(text, encoding="utf-8")
        fst = convert_to_fst(source, tmp_path)
        signals = None
        if "sigmoid" in vcd.name:  # vcd2fst drops the strings that MyHDL declares as reals
            signals = [name for name, signal in Dump(vcd).signals.items() if signal.indices]
        assert_equivalent(vcd, fst, tmp_path, signals)


def assert_simulator_dumps_agree(directory):
    """Assert that the VCD and FST dumps in `directory` are equivalent.

    The VCD rounds reals to 16 digits, so only `diff` compares them.
    """
    vcd, fst = directory / "dump.vcd", directory / "dump.fst"
    signals = Dump(vcd).signals
    assert list(Dump(fst).signals) == list(signals)
    assert_equivalent(vcd, fst, directory, [name for name in signals if signals[name].indices])
    assert waves.diff(vcd, fst).equal
    assert [value for _, value in read_values(fst, "inner.up[3]").popitem()[1][:3]] == [0, 1, 0]


@pytest.mark.needs("iverilog")
@pytest.mark.parametrize("option", ["-fst", "-fst-speed", "-fst-space"])
def test_icarus_fst_matches_its_vcd(tmp_path, option):
    run_tool(tmp_path, "iverilog", "-o", "simulation", SOURCES / "ranges.v")
    for suffix, format_option in (("vcd", "-vcd"), ("fst", option)):
        run_tool(tmp_path, "vvp", "simulation", format_option)
        (tmp_path / "dump.out").rename(tmp_path / f"dump.{suffix}")
    assert_simulator_dumps_agree(tmp_path)


@pytest.mark.needs("ghdl")
def test_ghdl_fst_matches_its_vcd(tmp_path):
    """Check that the FST and the VCD that GHDL writes have the same values.

    GHDL omits the top scope and real values from an FST, and enumerations from a VCD.
    """
    run_tool(tmp_path, "ghdl", "-a", "--std=08", SOURCES / "types.vhd")
    run_tool(tmp_path, "ghdl", "-r", "--std=08", "types", "--vcd=a.vcd", "--fst=a.fst")
    expected, actual = read_values(tmp_path / "a.vcd"), read_values(tmp_path / "a.fst")
    assert actual.pop("state") == [(0, "idle"), (20 * 10**6, "busy")]
    del expected["types.level"], actual["level"]
    assert {f"types.{name}": changes for name, changes in actual.items()} == expected
    paths = tmp_path / "a.vcd", tmp_path / "a.fst"
    assert waves.diff(*paths, signals=list(expected), names={"types": ""}).equal
