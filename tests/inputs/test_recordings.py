"""Recordings and geometries as users save them."""

import numpy as np
import pytest
import soundfile

from bitbayes.inputs.audio import recordings
from bitbayes.inputs.audio.recordings import open_recording
from bitbayes.inputs.tables.microphone_positions import read_microphones
from bitbayes.support.errors import InputError

RATE = 8000
MICS = np.array([(0.0, 0.0, 0.0), (0.05, 0.0, 0.0), (0.0, -0.125, 0.0)])
SAMPLES = 0.1 * np.sin(np.outer(np.arange(RATE), 2 * np.pi * np.array([100, 250, 400]) / RATE))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", {"subtype": "PCM_16"}),
        ("a.wav", {"subtype": "PCM_24"}),
        ("a.wav", {"subtype": "PCM_32"}),
        ("a.wav", {"subtype": "FLOAT"}),
        ("é b.WAV", {"subtype": "PCM_24", "format": "WAVEX"}),
        ("a.flac", {"subtype": "PCM_24"}),
    ],
)
def test_formats_yield_same_samples_without_dc_offset(tmp_path, name, options):
    soundfile.write(tmp_path / name, SAMPLES + np.array([0.3, 0, -0.1]), RATE, **options)
    recording = open_recording(tmp_path / name, MICS)
    assert (recording.rate, recording.duration_s) == (RATE, 1)
    np.testing.assert_allclose(recording.read(), SAMPLES, atol=1e-4)


def test_acoular_hdf5_file_is_read(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("time_data", data=SAMPLES).attrs["sample_freq"] = 51_200.0
    recording = open_recording(tmp_path / "a.h5", MICS)
    assert recording.rate == 51_200
    np.testing.assert_allclose(recording.read(), SAMPLES, atol=1e-9)


def test_truncated_wav_warns_but_piped_wav_does_not(tmp_path):
    soundfile.write(tmp_path / "whole.wav", SAMPLES, RATE)
    content = (tmp_path / "whole.wav").read_bytes()
    (tmp_path / "cut.wav").write_bytes(content[: 44 + 6 * 1000 + 1])
    (tmp_path / "piped.wav").write_bytes(content[:40] + b"\xff" * 4 + content[44:])
    truncated, piped = (open_recording(tmp_path / name, MICS) for name in ("cut.wav", "piped.wav"))
    assert (len(truncated), len(piped), piped.warnings) == (1000, RATE, ())
    assert "is truncated" in truncated.warnings[0]


def test_flac_of_unknown_length_is_rejected(tmp_path):
    soundfile.write(tmp_path / "a.flac", SAMPLES, RATE)
    content = (tmp_path / "a.flac").read_bytes()
    (tmp_path / "a.flac").write_bytes(content[:22] + bytes(4) + content[26:])
    with pytest.raises(InputError, match="does not state its length"):
        open_recording(tmp_path / "a.flac", MICS)


def test_frames_are_independent_of_block_size(monkeypatch):
    monkeypatch.setattr(recordings, "BLOCK_VALUES", 1000)
    recording = open_recording((SAMPLES, RATE), MICS, from_s=0.25, to_s=0.75)
    expected = [SAMPLES[start : start + 100] for start in range(2000, 5901, 30)]
    np.testing.assert_allclose(np.vstack(list(recording.iter_frames(100, 30))), expected, atol=1e-9)


@pytest.mark.parametrize("options", [{"channels": np.arange(1, 4)}, {"exclude": [0, 4]}])
def test_unused_channels_are_skipped(options):
    recording = open_recording((np.pad(SAMPLES, [(0, 0), (1, 1)], "edge"), RATE), MICS, **options)
    np.testing.assert_allclose(recording.read(), SAMPLES, atol=1e-9)


def test_samples_without_rate_are_rejected():
    with pytest.raises(InputError, match="and its rate"):
        open_recording(SAMPLES, MICS)


def test_dead_channel_is_excluded_with_its_microphone():
    recording = open_recording((SAMPLES * [1, 1e-3, 1] + 0.2, RATE), MICS)
    assert recording.microphones.tolist() == MICS[[0, 2]].tolist()
    assert recording.warnings == ("channel 1 is silent, and was excluded",)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (SAMPLES[:, :2], {}, "has 2 channels, but there are 3 microphones"),
        (SAMPLES, {"channels": [0, 0, 1]}, "3 different channels"),
        (SAMPLES, {"exclude": [3]}, "channels 0 to 2, not 3"),
        (SAMPLES, {"exclude": [0, 1]}, "at least two microphones"),
        (SAMPLES, {"from_s": 2}, "lasts 1 s; no samples lie from 2 s"),
        (SAMPLES.T, {}, "transpose"),
        (SAMPLES[:0], {}, "has no samples"),
        (SAMPLES * [1, 0, 0], {}, "only channel 0"),
        (SAMPLES * [1, np.nan, 1], {}, "NaN or infinite"),
    ],
)
def test_invalid_recording_is_rejected_with_cause(samples, options, message):
    with pytest.raises(InputError, match=message):
        open_recording((samples, RATE), MICS, **options)


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n0.05,0\n0,-0.125\n",
        "\ufeffMy array\r\n\r\nX;Y;Z\r\n0;0;0\r\n0,05;0;0\r\n;;\r\n0;-0,125;0\r\n",
        "name\ty\tx\nA\t0\t0\nB\t0\t0.05\nC\t-0.125\t0\n",
        "  0  0  0\n 5e-2  0  0\n  0 -.125 0\n",
        "channel,x (mm),y (mm)\n0,0,0\n1,50,0\n2,0,-125\n",
        "Mic Y position [cm],Mic X position [cm]\n0,0\n0,5\n-12.5,0\n",
        "x_mm,y_mm,z\n0,0,0\n50,0,0\n0,-125,0\n",
        "Channel,x,y\n3,0,-0.125\n1,0,0\n2,0.05,0\n",
        "x,y\ncm,cm\n0,0\n5,0\n0,-12.5\n",
        "east in millimetres,north in millimetres\n0,0\n50,0\n0,-125\n",
        "x (in),y (in)\n0,0\n1.96850394,0\n0,-4.92125984\n",
    ],
)
def test_geometry_formats_yield_same_positions(tmp_path, text):
    (tmp_path / "mics.csv").write_bytes(text.encode())
    np.testing.assert_allclose(read_microphones(tmp_path / "mics.csv"), MICS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n0,0\n50,0\n0,-125\n", "Are these millimetres"),
        ("1,0,0\n2,0.05,0\n3,0,0.1\n", "is the first column x, or the channel's number"),
        ("x_mm,y_mm,z\n0,0,0\n50,0,12\n", "'z' has no unit, but another axis is not in metres"),
        ("x_m,y\n0,0\n0.05,0\n0,-125\n", "Are these millimetres"),
        ("x,z\n0,0\n1,1\n", "one column each named x and y"),
    ],
)
def test_ambiguous_geometry_is_rejected(tmp_path, text, message):
    (tmp_path / "mics.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_microphones(tmp_path / "mics.csv")


def test_published_geometries_yield_one_row_per_microphone(data):
    for path in sorted((data / "geometry").glob("*.xml")):
        positions = read_microphones(path)
        assert positions.shape == (path.read_bytes().count(b"<pos "), 3), path
        assert 0.1 < np.ptp(positions) < 3, path
