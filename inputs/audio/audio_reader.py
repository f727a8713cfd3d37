"""One interface for reading audio files, HDF5 files and arrays."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike
from ...support.tools import import_extra

__all__ = ["AudioLike", "AudioReader", "open_audio"]

type AudioLike = PathLike | tuple[Floats, float]
"""A WAV, FLAC or Acoular HDF5 file; or samples of shape (samples, channels), and their rate."""

MIN_RATE_HZ = 100
MAX_CHANNELS = 1024  # an array with more columns than this, and than rows, is transposed
UNKNOWN_LENGTH = (1 << 63) - 1  # libsndfile's length for a FLAC that was written to a pipe
# libsndfile logs a chunk that overruns the file as `NAME : DECLARED (should be ACTUAL)`.
CHUNK_SIZE_MISMATCH = re.compile(
    r"^ *(data|SSND|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)
CHUNKS_64_BIT = ("Riff size", "riff")  # RF64 and W64; the others are in WAV, AIFF and AU
# An encoder that writes to a pipe declares a size near the limit of the field, in a complete file.
PLACEHOLDER_SIZES = (range(0x7EFF_0000, 0x7F01_0000), range(2_147_000_000, 2_148_000_000))
MIN_PLACEHOLDER_32_BIT, MIN_PLACEHOLDER_64_BIT = 4_294_000_000, 1 << 62


class AudioReader(NamedTuple):
    """An open audio source, whose `read(start, stop)` returns shape (samples, channels)."""

    name: str
    rate: float
    sample_count: int
    channel_count: int
    read: Callable[[int, int], Floats]
    is_truncated: bool = False  # the file is shorter than its header declares


def open_audio(source: AudioLike) -> AudioReader:
    """Return a reader for `source`. Raise `InputError` if it is unreadable or empty."""
    if not isinstance(source, str | os.PathLike):
        reader = _open_array(source)
    elif not Path(source).is_file():
        raise InputError(f"cannot read {source}: no such file")
    elif Path(source).suffix.lower() in (".h5", ".hdf5"):
        reader = _open_hdf5(source)
    else:
        reader = _open_sound_file(source)
    if not MIN_RATE_HZ <= reader.rate < np.inf:
        raise InputError(
            f"{reader.name} has a rate of {reader.rate:g} Hz; the minimum is {MIN_RATE_HZ}"
        )
    if not reader.sample_count:
        raise InputError(f"{reader.name} has no samples, or an incomplete header")
    return reader


def _open_array(pair: tuple[Floats, float]) -> AudioReader:
    samples, rate = (np.asarray(pair[0]), pair[1]) if len(pair) == 2 else (np.array(0), 0)
    if samples.ndim != 2 or samples.dtype.kind not in "iuf":
        raise InputError("a recording is an array of shape (samples, channels), and its rate")
    sample_count, channel_count = samples.shape
    if sample_count < channel_count and channel_count > MAX_CHANNELS:
        raise InputError(f"a recording has shape (samples, channels); transpose {samples.shape}")
    return AudioReader(
        "the recording",
        float(rate),
        sample_count,
        channel_count,
        lambda start, stop: samples[start:stop].astype(float),
    )


def _open_sound_file(source: PathLike) -> AudioReader:
    def read_samples(start: int, stop: int) -> Floats:
        try:
            return np.asarray(soundfile.read(source, start=start, stop=stop, always_2d=True)[0])
        except soundfile.SoundFileError as error:
            raise InputError(f"{source} is damaged: {error}") from error

    try:
        info = soundfile.info(source)
    except (soundfile.SoundFileError, TypeError) as error:
        raise InputError(f"{source} is not a sound file such as WAV or FLAC: {error}") from error
    if info.frames == UNKNOWN_LENGTH:
        raise InputError(f"{source} does not state its length; encode it again, to a file")
    is_truncated = _is_truncated(info.extra_info)
    return AudioReader(
        str(source), info.samplerate, info.frames, info.channels, read_samples, is_truncated
    )


def _is_truncated(log: str) -> bool:
    """Return whether libsndfile's `log` shows that the header declares more data than exists."""
    return any(
        int(declared) > int(actual) and not _is_placeholder(chunk, int(declared))
        for chunk, declared, actual in CHUNK_SIZE_MISMATCH.findall(log)
    )


def _is_placeholder(chunk: str, size: int) -> bool:
    if chunk in CHUNKS_64_BIT:
        return size >= MIN_PLACEHOLDER_64_BIT
    return size >= MIN_PLACEHOLDER_32_BIT or any(size in sizes for sizes in PLACEHOLDER_SIZES)


def _open_hdf5(path: PathLike) -> AudioReader:
    def read_samples(start: int, stop: int) -> Floats:
        with _open_time_data(path) as dataset:
            return np.asarray(dataset[start:stop], np.float64)

    with _open_time_data(path) as dataset:
        if dataset.ndim != 2 or dataset.dtype.kind not in "iuf":
            raise InputError(
                "/time_data must be real numbers of shape (samples, channels), "
                f"not {dataset.dtype} of shape {dataset.shape}"
            )
        if "sample_freq" not in dataset.attrs:
            raise InputError("/time_data has no sample_freq attribute")
        rate = float(np.squeeze(dataset.attrs["sample_freq"]))
        sample_count, channel_count = dataset.shape
    return AudioReader(str(path), rate, sample_count, channel_count, read_samples)


@contextmanager
def _open_time_data(path: PathLike) -> Iterator[Any]:
    """Yield the dataset /time_data of the HDF5 file `path`; raise `InputError` on failure."""
    h5py = import_extra("h5py", "hdf5")
    try:
        with h5py.File(path, "r") as file:
            if not isinstance(dataset := file.get("time_data"), h5py.Dataset):
                raise InputError("it has no dataset /time_data")
            try:
                yield dataset
            except OSError as error:
                # HDF5 reports a missing filter as a failure to open its plugin directory.
                properties = dataset.id.get_create_plist()
                for index in range(properties.get_nfilters()):
                    if not h5py.h5z.filter_avail(code := properties.get_filter(index)[0]):
                        raise InputError(
                            f"/time_data is compressed with HDF5 filter {code}, which is not "
                            "installed; set HDF5_PLUGIN_PATH, or save it with gzip compression"
                        ) from error
                raise
    except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"cannot read {path} as an Acoular HDF5 recording: {error}") from error
