import re

import h5py
import numpy as np
import pytest
import soundfile

from bitbayes.inputs.scenes import Room
from bitbayes.inputs.tables.microphone_positions import read_microphones

SOURCES = np.array([[-0.11, -0.093, 0.68], [0.152, 0.01, 0.68], [0.007, 0.129, 0.68]])
LEVELS_DB = np.array([0, -3, -6])
AREA = ("--area", "-0.3,-0.3,0.3,0.3", "--step", 0.02)
PLANE = (*AREA, "--height", 0.68)
CHANNELS = np.arange(32)
SPIRAL = (
    np.sqrt(CHANNELS + 1)[:, np.newaxis]
    / 10
    * np.c_[np.cos(2.4 * CHANNELS), np.sin(2.4 * CHANNELS)]
)


def simulate_recording(mics, rate, band=(0, np.inf)):
    """Return 0.5 s of three noise sources in `band`, as 16-bit samples at `mics` and `rate`."""
    spectra = np.fft.rfft(np.random.default_rng(rate).standard_normal((3, rate // 2)))
    frequencies_hz = np.fft.rfftfreq(rate // 2, 1 / rate)
    signals = np.fft.irfft(spectra * ((band[0] <= frequencies_hz) & (frequencies_hz <= band[1])))
    signals *= 10 ** (LEVELS_DB[:, np.newaxis] / 20)
    room = Room(np.zeros(3), np.ones(3))
    samples = room.record(signals, SOURCES, read_microphones(mics), rate, snr_db=20).samples
    return np.rint(samples / np.abs(samples).max() * 30_000) / 32_768


@pytest.fixture
def make_command(tmp_path):
    """Return a function that writes a recording to `tmp_path` and returns its `image` command."""
    np.savetxt(tmp_path / "mics.csv", SPIRAL, delimiter=",", header="x,y", comments="")

    def write_recording(samples=None, rate=16_000):
        samples = simulate_recording(SPIRAL, rate) if samples is None else samples
        soundfile.write(tmp_path / "recording.wav", samples, rate, "FLOAT")
        return "image", tmp_path / "recording.wav", "--mics", tmp_path / "mics.csv"

    return write_recording


def assert_sources_match(cli_result):
    assert cli_result.code == 0, cli_result.err
    actual = np.array([(s["x"], s["y"], s["level_db"]) for s in cli_result.json["sources"]])
    assert actual[:, :2] == pytest.approx(SOURCES[:, :2], abs=0.01)
    assert actual[:, 2] == pytest.approx(LEVELS_DB, abs=1)


def test_array_56_lists_each_source_once(cli, data, tmp_path):
    mics = data / "geometry" / "array_56.xml"
    soundfile.write(tmp_path / "recording.wav", simulate_recording(mics, 51_200), 51_200)
    arguments = (
        "image",
        tmp_path / "recording.wav",
        "--mics",
        mics,
        "--band",
        "3564,4490",
        "--json",
    )
    assert_sources_match(cli(*arguments, *PLANE))


@pytest.mark.parametrize(
    ("rate", "band"), [(8000, (0, 4000)), (44_100, (3564, 4490)), (96_000, (9000, 11_000))]
)
def test_default_band_lies_within_signal_band(cli, make_command, rate, band):
    cli_result = cli(*make_command(simulate_recording(SPIRAL, rate, band), rate), *PLANE, "--json")
    assert_sources_match(cli_result)
    assert (
        band[0] - 100
        < cli_result.json["band_hz"][0]
        < cli_result.json["band_hz"][1]
        < band[1] + 100
    )


def test_map_is_indexed_by_x_then_y_and_includes_edges(cli, make_command):
    document = cli(
        *make_command(), "--area", "-0.31,-0.21,0.29,0.19", "--height", 0.68, "--json"
    ).json
    x, y, values = (np.array(document[key]) for key in ("x", "y", "map"))
    assert (x[0], x[-1], y[0], y[-1], values.shape) == (-0.31, 0.29, -0.21, 0.19, (len(x), len(y)))
    (column,), (row,) = np.nonzero(values == 1)
    assert (x[column], y[row]) == pytest.approx(SOURCES[0, :2], abs=0.015)


@pytest.mark.parametrize(("option", "count"), [(("--sources", 1), 1), (("--within", 4.5), 2)])
def test_sources_and_within_options_limit_source_list(cli, make_command, option, count):
    assert len(cli(*make_command(), *PLANE, *option, "--json").json["sources"]) == count


def test_acoular_hdf5_matches_wav(cli, make_command, tmp_path):
    command, wav, *mics = make_command()
    with h5py.File(tmp_path / "recording.h5", "w") as file:
        file["time_data"] = soundfile.read(wav, dtype="float32")[0]
        file["time_data"].attrs["sample_freq"] = 16_000.0
    options = (*mics, *PLANE, "--from", 0.1, "--exclude", 3, "--json")
    assert (
        cli(command, tmp_path / "recording.h5", *options).json == cli(command, wav, *options).json
    )


def test_dc_offset_and_dead_channel_are_tolerated(cli, make_command, tmp_path):
    samples = simulate_recording(SPIRAL, 16_000) * (CHANNELS != 5) / 2 + 0.4
    cli_result = cli(*make_command(samples), *PLANE, "--plot", tmp_path / "map.png")
    assert re.search(r"^3 +0\.0\d\d +0\.1\d\d +-[56]\.\d$", cli_result.out, re.MULTILINE)
    assert "channel 5" in cli_result.out
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_coarse_grid_warning_suggests_sufficient_step(cli, make_command):
    arguments = (*make_command(), *PLANE, "--band", "6000,7000", "--json")
    (warning,) = cli(*arguments, "--step", 0.1).json["warnings"]
    cli_result = cli(*arguments, "--step", warning.split()[-1])
    assert_sources_match(cli_result)
    assert cli_result.json["warnings"] == []


def test_silence_has_no_source(cli, make_command, tmp_path):
    cli_result = cli(
        *make_command(np.zeros((8000, 32))), *PLANE, "--plot", tmp_path / "map.svg", "--json"
    )
    assert (cli_result.code, cli_result.json["sources"], np.max(cli_result.json["map"])) == (
        1,
        [],
        0,
    )


def test_planar_array_requires_height(cli, make_command):
    cli_result = cli(*make_command(), *AREA)
    assert cli_result.code == 2
    assert "--height 1 if they are 1 m in front" in cli_result.err


@pytest.mark.parametrize("method", ["dsm", "dsm-paper", "srp", "relax"])
def test_oversized_grid_is_rejected_before_reading_with_suggested_step(cli, make_command, method):
    command, wav, *mics = make_command()
    options = (*mics, *PLANE, "--method", method, "--memory", 0.005)
    rejected = cli(command, "unread.wav", *options, "--step", 1e-7)
    assert rejected.code == 2
    step = re.search(r"cells would fit: use --step (\S+)", rejected.err)[1]
    assert cli(command, wav, *options, "--step", step).code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--method", "srp-fat"), "did you mean 'srp-phat'"),
        (("--area", "1,0,0,1"), "X0 < X1"),
        (("--step", 0), "step must be more than 0"),
        (("--step", 1e-300), "too large"),
        (("--band", "3000,1000"), "LO < HI"),
        (("--band", "9000,12000"), "outside the recording's"),
        (("--sources", 0), "--sources must be from 1"),
        (("--alpha", 2.5), "at most 2"),
        (("--beta", 1), "--beta is for dsm-paper"),
        (("--method", "dsm-paper", "--sparsity", -1, "--bins", 1), "sparsity 0 or more"),
        (("--speed-of-sound", 0.34), "--speed-of-sound is in m/s"),
        (("--iterations", 0), "--iterations must be more than 0"),
        (("--height", 1e200), "must lie within"),
        (("--to", 0.01), "one frame takes"),
        (("--plot", "map.gif"), "cannot draw"),
    ],
)
def test_invalid_option_error_names_cause(cli, make_command, options, message):
    cli_result = cli(*make_command(), *PLANE, *options)
    assert (cli_result.code, cli_result.out) == (2, "")
    assert message in cli_result.err
