"""The steps before a recording is separated: validate the inputs, and fit the model."""

from collections.abc import Sequence

import numpy as np

from ...algorithms.geometry import compute_distances
from ...algorithms.separation.model_fit import (
    ModelFit,
    find_loudest_segments,
    fit_model,
    select_segment_length,
)
from ...design.mixture import MAX_SOURCES
from ...inputs.audio.recordings import Recording
from ...support.arrays import Floats
from ...support.errors import InputError

__all__ = ["check_positions", "check_recording", "count_sources", "fit_recording"]

MIN_SOURCE_SPACING_M, MAX_SOURCE_DISTANCE_M = 0.01, 1000.0
MIN_DURATION_S, MIN_RATE_HZ = 0.05, 1000


def count_sources(
    positions: Sequence[Sequence[float]] | Floats | None,
    source_count: int | None,
    area: Sequence[float] | None,
) -> int:
    """Return the number of `positions`, or `source_count` if an `area` is searched instead.

    Raises:
        InputError: Neither `positions` alone nor `source_count` with `area` is given, or a
            value is out of range.
    """
    if (positions is None) == (area is None) or (positions is None) == (source_count is None):
        raise InputError("give either --at X,Y for each source, or --sources N and --area")
    for position in () if positions is None else positions:
        if np.shape(position) not in ((2,), (3,)):
            raise InputError(f"each --at must be X,Y or X,Y,Z; got {position}")
    count = (source_count or 0) if positions is None else len(positions)
    if not 1 <= count <= MAX_SOURCES:
        raise InputError(f"1 to {MAX_SOURCES} sources can be separated, not {count}")
    return count


def check_recording(recording: Recording, source_count: int) -> None:
    """Raise `InputError` if `recording` is insufficient to separate `source_count` sources.

    The recording must have enough microphones and enough samples.
    """
    if source_count > len(recording.microphones):
        raise InputError(
            f"{source_count} sources need at least as many microphones, but "
            f"{len(recording.microphones)} have a signal"
        )
    if recording.duration_s < MIN_DURATION_S or recording.rate < MIN_RATE_HZ:
        raise InputError(
            f"separation needs at least {MIN_DURATION_S:g} s at {MIN_RATE_HZ} Hz or more, not "
            f"{recording.duration_s:.3g} s at {recording.rate:g} Hz"
        )


def check_positions(positions: Floats, microphones: Floats) -> None:
    """Raise `InputError` if two `positions` coincide, or one is too far from `microphones`."""
    if not (compute_distances(positions, microphones) < MAX_SOURCE_DISTANCE_M).all():
        raise InputError(
            f"a source is over {MAX_SOURCE_DISTANCE_M:g} m from a microphone; are the positions "
            "in metres?"
        )
    is_close = compute_distances(positions, positions) < MIN_SOURCE_SPACING_M
    if len(pairs := np.argwhere(np.triu(is_close, 1))):
        first, second = pairs[0] + 1
        raise InputError(
            f"sources {first} and {second} are less than {MIN_SOURCE_SPACING_M:g} m apart"
        )


def fit_recording(
    recording: Recording, positions: Floats, speed_of_sound: float, *, refine: bool
) -> ModelFit:
    """Call `fit_model` on the highest-energy segments from all intervals of `recording`.

    `positions`, `speed_of_sound` and `refine` are passed to `fit_model`.
    """
    microphones, rate = recording.microphones, recording.rate
    length = select_segment_length(positions, microphones, rate, speed_of_sound)
    block_size = max(length // 2, 1)
    starts = find_loudest_segments(recording.iter_blocks(block_size), block_size, len(recording))
    length = min(length, len(recording))
    segments = np.array([recording.read(start, start + length) for start in starts])
    return fit_model(segments, rate, positions, microphones, speed_of_sound, refine=refine)
