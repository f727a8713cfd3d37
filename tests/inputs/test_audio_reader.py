"""Truncated sound files, and HDF5 files that cannot be read."""

import numpy as np
import pytest
import soundfile

from bitbayes.inputs.audio.recordings import open_recording
from bitbayes.support.errors import InputError

MICROPHONES = np.array([(0.0, 0.0, 0.0), (0.05, 0.0, 0.0), (0.0, 0.1, 0.0)])
SAMPLES = np.random.default_rng(0).uniform(-0.5, 0.5, (4001, 3))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU"])
def test_only_truncated_file_produces_warning(tmp_path, container, subtype):
    soundfile.write(path := tmp_path / "sound", SAMPLES, 8000, subtype, format=container)
    content = path.read_bytes()
    for complete in (content, content + bytes(64)):
        path.write_bytes(complete)
        assert open_recording(path, MICROPHONES).warnings == ()
    for length in (len(content) // 2, len(content) - 40):
        path.write_bytes(content[:length])
        (warning,) = open_recording(path, MICROPHONES).warnings
        assert warning == f"{path} is truncated; the remaining samples were used"


@pytest.mark.parametrize(
    ("container", "marker", "offset", "placeholder"),
    [("AIFF", b"SSND", 4, b"\x7f\0\0\x08"), ("W64", b"riff", 16, b"\xff" * 7 + b"\x7f")],
)
def test_piped_file_is_not_reported_as_truncated(tmp_path, container, marker, offset, placeholder):
    soundfile.write(path := tmp_path / "sound", SAMPLES, 8000, format=container)
    content = path.read_bytes()
    start = content.index(marker) + offset
    path.write_bytes(content[:start] + placeholder + content[start + len(placeholder) :])
    recording = open_recording(path, MICROPHONES)
    assert (len(recording), recording.warnings) == (len(SAMPLES), ())


@pytest.mark.parametrize(
    ("options", "rate", "cause"),
    [
        ({"name": "other", "data": SAMPLES}, 8000, "no dataset /time_data"),
        ({"name": "time_data/inner", "data": SAMPLES}, 8000, "no dataset /time_data"),
        ({"data": SAMPLES[:, 0]}, 8000, r"not float64 of shape \(4001,\)"),
        ({"data": SAMPLES * 1j}, 8000, "not complex128"),
        ({"data": SAMPLES}, None, "no sample_freq"),
        ({"data": SAMPLES}, "fast", "'fast'"),
        ({"data": SAMPLES}, [1, 2], ""),
    ],
)
def test_hdf5_file_with_invalid_layout_is_rejected(tmp_path, options, rate, cause):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset(**{"name": "time_data"} | options)
        if rate is not None:
            dataset.attrs["sample_freq"] = rate
    with pytest.raises(InputError, match=rf"a\.h5.*{cause}"):
        open_recording(tmp_path / "a.h5", MICROPHONES)


@pytest.mark.parametrize(("compression", "cause"), [(300, "filter 300"), ("gzip", "read data")])
def test_undecodable_hdf5_chunk_is_rejected(tmp_path, compression, cause):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        options = {"chunks": (8, 3), "compression": compression, "allow_unknown_filter": True}
        dataset = file.create_dataset("time_data", (8, 3), "f4", **options)
        dataset.attrs["sample_freq"] = 8000
        dataset.id.write_direct_chunk((0, 0), b"corrupt")
    with pytest.raises(InputError, match=rf"a\.h5.*{cause}"):
        open_recording(tmp_path / "a.h5", MICROPHONES)
