"""A multichannel recording with its microphones, read block by block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from ...support.files import PathLike
from ...support.progress import track_progress
from ..tables.microphone_positions import read_microphones
from .audio_reader import AudioLike, AudioReader, open_audio

__all__ = ["AudioLike", "Recording", "open_recording"]

BLOCK_VALUES = 1 << 19
DEAD_CHANNEL_RATIO = 0.005  # of the median channel's RMS; an unplugged input still has noise


@dataclass(frozen=True, eq=False)
class Recording:
    """A time range of selected channels, with each channel's DC offset removed.

    Channels with a far lower level than the others are excluded, and listed in `dead_channels`.
    """

    reader: AudioReader
    microphones: Floats
    channels: Ints
    start: int
    stop: int
    offsets: Floats
    levels: Floats  # each channel's RMS
    peak: float
    dead_channels: tuple[int, ...] = ()

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def rate(self) -> float:
        return self.reader.rate

    @property
    def duration_s(self) -> float:
        return len(self) / self.rate

    @property
    def is_silent(self) -> bool:
        return self.peak == 0

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warning messages about a truncated file and dead channels."""
        truncation = [
            f"{self.reader.name} is truncated; the remaining samples were used"
        ] * self.reader.is_truncated
        return (
            *truncation,
            *(f"channel {channel} is silent, and was excluded" for channel in self.dead_channels),
        )

    def select_microphones(self, indices: Ints) -> Self:
        """Return this recording with only the microphones at `indices`."""
        names = ("microphones", "channels", "offsets", "levels")
        return replace(self, **{name: getattr(self, name)[indices] for name in names})

    def read(self, start: int = 0, stop: int | None = None) -> Floats:
        """Return samples `start` to `stop` of the time range, as (samples, microphones)."""
        end = self.stop if stop is None else min(self.start + stop, self.stop)
        return self.reader.read(self.start + start, end)[:, self.channels] - self.offsets

    def iter_blocks(self, block_length: int | None = None) -> Iterator[Floats]:
        """Yield the samples of the time range in blocks of `block_length` samples.

        The default `block_length` bounds the memory used.
        """
        size = block_length or max(BLOCK_VALUES // self.reader.channel_count, 1)
        return (self.read(start, start + size) for start in range(0, len(self), size))

    def iter_frames(self, window: int, hop: int) -> Iterator[Floats]:
        """Yield all complete frames of `window` samples, at intervals of `hop` samples.

        Frames are yielded in blocks of shape (frames, `window`, microphones).
        """
        frames_per_block = max(BLOCK_VALUES // (window * self.reader.channel_count), 1)
        for start in range(0, len(self) - window + 1, frames_per_block * hop):
            block = self.read(start, start + (frames_per_block - 1) * hop + window)
            yield np.lib.stride_tricks.sliding_window_view(block, window, 0)[::hop].swapaxes(1, 2)


def open_recording(
    source: AudioLike,
    mics: PathLike | Floats,
    *,
    channels: Sequence[int] | None = None,
    exclude: Sequence[int] = (),
    from_s: float = 0.0,
    to_s: float | None = None,
) -> Recording:
    """Open the audio `source`, with microphone positions `mics`, and return a `Recording`.

    The DC offset and the level of each selected channel are measured.

    Args:
        source: A WAV, FLAC or Acoular HDF5 file, or (samples, rate).
        mics: The microphone positions in metres, as a file or an array.
        channels: The channel of each row of `mics`; by default, all channels in order.
        exclude: Channels to ignore.
        from_s: The start of the time range, in seconds.
        to_s: The end of the time range; by default, the end of the recording.

    Raises:
        InputError: The audio is unreadable, the channels do not match `mics`, the range is empty,
            or fewer than two channels are usable.
    """
    reader, microphones = open_audio(source), read_microphones(mics, by_channel=channels is None)
    channels = None if channels is None else list(channels)
    selected = _select_channels(reader, len(microphones), channels, exclude)
    is_retained = ~np.isin(selected, exclude)
    end_s = reader.sample_count / reader.rate
    if not 0 <= from_s < min(end_s, np.inf if to_s is None else to_s) or to_s != to_s:
        span = f"from {from_s:g} s to {end_s if to_s is None else to_s:g} s"
        raise InputError(f"--from, --to: {reader.name} lasts {end_s:g} s; no samples lie {span}")
    start = min(round(from_s * reader.rate), reader.sample_count - 1)
    stop = max(round(min(end_s if to_s is None else to_s, end_s) * reader.rate), start + 1)
    zeros = np.zeros(is_retained.sum())
    return _measure_levels(
        Recording(
            reader, microphones[is_retained], selected[is_retained], start, stop, zeros, zeros, 0
        )
    )


def _select_channels(
    reader: AudioReader,
    microphone_count: int,
    channels: Sequence[int] | None,
    exclude: Sequence[int],
) -> Ints:
    """Return the channel index in `reader` for each of `microphone_count` microphones.

    Raise `InputError` if `channels` or `exclude` is inconsistent with either.
    """
    for channel in (*(channels or ()), *exclude):
        if not 0 <= channel < reader.channel_count:
            raise InputError(
                f"{reader.name} has channels 0 to {reader.channel_count - 1}, not {channel}"
            )
    if channels is None:
        channels = range(reader.channel_count)
        if microphone_count != reader.channel_count:  # excluded channels need no row in `mics`
            channels = [channel for channel in channels if channel not in exclude]
        if microphone_count != len(channels):
            raise InputError(
                f"{reader.name} has {reader.channel_count} channels, but there are "
                f"{microphone_count} microphones; select their channels with --channels"
            )
    elif len(channels) != microphone_count or len(set(channels)) < microphone_count:
        raise InputError(
            f"--channels must name {microphone_count} different channels, one for each microphone, "
            f"not {list(channels)}"
        )
    if len(set(channels) - set(exclude)) < 2:
        raise InputError(
            f"at least two microphones are needed; got channels {list(channels)}, "
            f"with {list(exclude)} excluded"
        )
    return np.array(channels)


def _measure_levels(raw: Recording) -> Recording:
    """Return a copy of `raw` with measured offsets, levels and peak, and no dead channels."""
    origin = raw.read(0, 1)[0]  # this reference keeps a constant channel's level exactly 0
    sums, squares, minima, maxima = np.zeros((4, len(origin)))
    for block in track_progress(raw.iter_blocks(), "reading"):
        if not np.isfinite(block).all():
            raise InputError(f"{raw.reader.name} holds samples that are NaN or infinite")
        shifted = np.ascontiguousarray((block - origin).T)
        sums, squares = (
            sums + shifted.sum(axis=1),
            squares + np.einsum("ct,ct->c", shifted, shifted),
        )
        minima, maxima = np.minimum(minima, shifted.min(1)), np.maximum(maxima, shifted.max(1))
    means = sums / len(raw)
    levels = np.sqrt(np.maximum(squares / len(raw) - means**2, 0))
    is_live = (levels > DEAD_CHANNEL_RATIO * np.median(levels)) | (not levels.any())
    if is_live.sum() < 2:
        raise InputError(
            f"only channel {raw.channels[is_live][0]} of {raw.reader.name} has a signal"
        )
    return replace(
        raw,
        offsets=origin + means,
        levels=levels,
        peak=float(np.maximum(maxima - means, means - minima)[is_live].max()),
        dead_channels=tuple(raw.channels[~is_live].tolist()),
    ).select_microphones(np.flatnonzero(is_live))
