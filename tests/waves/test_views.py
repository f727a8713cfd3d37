from xml.etree import ElementTree

import numpy as np
import pytest
from dumps import write_dump

from bitbayes.flows import waves
from bitbayes.support.errors import InputError

BODY = "#0 0! bx %\n#5 1! b1010 %\n#10 0!\n#15 1! b11111111 %\n#20\n"


def read_svg_texts(path):
    root = ElementTree.parse(path).getroot()
    assert not [element for element in root.iter() if element.tag.endswith("script")]
    return {element.text for element in root.iter() if element.tag.endswith("}text")}


def test_text_diagram_shows_levels_and_values(tmp_path):
    path = write_dump(tmp_path / "a.vcd", BODY, "1 ! clk", "8 % bus")
    assert waves.show(path).format_text(29).splitlines() == [
        "         0 s            20 ns",
        "top.clk  ▁▁▁▁▁▔▔▔▔▔▁▁▁▁▁▔▔▔▔▔",
        "top.bus  │x   │a        │ff",
    ]
    zoomed = waves.show(path, signals="b*", start="10ns", end=20).format_text(29)
    assert zoomed.splitlines()[1:] == ["top.bus  │a        │ff"]


def test_text_diagram_marks_subcharacter_pulse(tmp_path):
    path = write_dump(tmp_path / "a.vcd", "#0 0!\n#5010 1!\n#5011 0!\n#10000\n", "1 ! glitch")
    assert "▁▒▁" in waves.show(path).format_text(60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--signals", "top.clock"], "did you mean 'top.clk'"),
        (["--from", "soon"], "is not a time"),
        (["--from", "9ns", "--to", "3ns"], "is before"),
        (["--from", "1s"], "ends at 20 ns"),
        (["-o", "a.gif"], "the suffix must be one of"),
    ],
)
def test_invalid_option_is_named_in_error(cli, tmp_path, options, message):
    cli_result = cli(
        "waves", "show", write_dump(tmp_path / "a", BODY, "1 ! clk", "8 % bus"), *options
    )
    assert cli_result.code == 2
    assert message in cli_result.err


def test_svg_escapes_signal_names(cli, tmp_path):
    name = "<script>&$\\bad$]]>"
    path = write_dump(tmp_path / "a.vcd", BODY, "1 ! clk", f"8 % {name}", "1 & bell\a")
    assert cli("waves", "show", path, "-o", tmp_path / "a.svg").code == 0
    assert {f"top.{name}", "top.bell\ufffd", "ff"} <= read_svg_texts(tmp_path / "a.svg")
    waves.streams(path, f"{name}[1:0]", output=tmp_path / "b.svg")
    assert f"top.{name}[1]" in read_svg_texts(tmp_path / "b.svg")


def write_streams_dump(path, bits, enable=None):
    """Write a dump of `bits`, which has a row per cycle, and of the signal `enable` to `path`."""
    enable = np.ones(len(bits), int) if enable is None else enable
    body = "".join(
        f"#{2 * clock} 1! b{''.join(map(str, row[::-1]))} % {is_enabled}&\n#{2 * clock + 1} 0!\n"
        for clock, (row, is_enabled) in enumerate(zip(bits.astype(int), enable, strict=True))
    )
    body += f"#{2 * len(bits)} 1!\n"
    return write_dump(path, body, "1 ! clk", f"{bits.shape[1]} % s", "1 & enable")


def test_shared_and_shifted_seeds_are_suspect(cli, tmp_path):
    noise = np.random.default_rng(1).random((2000, 3))
    shared, shifted = noise[:, 0], np.roll(noise[:, 1], 7)
    bits = np.column_stack([noise, shared, shifted]) < [0.5, 0.3, 0.002, 0.2, 0.6]
    path = write_streams_dump(tmp_path / "a.vcd", bits)
    result = cli("waves", "streams", path, "--signals", "s", "--json").json

    assert [stream["probability"] for stream in result["streams"].values()] == list(
        bits.mean(axis=0)
    )
    halfway = len(result["running_samples"]) // 2
    probability = bits[: result["running_samples"][halfway], 1].mean()
    assert result["streams"]["top.s[1]"]["running"][halfway] == probability
    suspects = {(pair["a"], pair["b"]): pair for pair in result["pairs"] if pair["suspect"]}
    lags = {names: pair["lag"] for names, pair in suspects.items()}
    assert lags == {("top.s[0]", "top.s[3]"): 0, ("top.s[1]", "top.s[4]"): 7}
    same_seed = suspects["top.s[0]", "top.s[3]"]
    assert same_seed["scc"] == pytest.approx(1, abs=1e-4)
    assert same_seed["correlation"] == pytest.approx(np.corrcoef(bits.T)[0, 3], abs=1e-4)
    assert "2 of 10 pairs are suspect" in cli("waves", "streams", path, "--signals", "s").out


def test_common_drift_or_pause_is_not_suspect(tmp_path):
    rng = np.random.default_rng(2)
    bits = rng.random((3000, 4)) < rng.random((10, 1)).repeat(300, axis=0)
    paused = bits.repeat(np.where(np.arange(3000) % 300, 1, 60), axis=0)
    for samples in (bits, paused):
        pairs = waves.streams(write_streams_dump(tmp_path / "a.vcd", samples), "s").pairs
        assert all(pair.correlation > 0.1 and not pair.suspect for pair in pairs)


def test_when_gates_samples_and_words_form_streams(tmp_path):
    bits = np.array([[1, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 1]])
    path = write_streams_dump(tmp_path / "a.vcd", bits, enable=[1, 0, 1])
    assert waves.streams(path, "s", when="enable").probabilities.tolist() == [1, 0.5, 0, 1]
    halves = waves.streams(path, ["s[1:0]", "s[3:2]"], when="enable=1", words=True)
    assert halves.bits.T.tolist() == [[1, 1, 1, 0], [0, 1, 0, 1]]
    with pytest.raises(InputError, match="the condition is false at every clock edge"):
        waves.streams(path, "s", when="s=7")
