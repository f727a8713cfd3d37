"""The choice of microphones and segments to fit, and the test of whether the model fits them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints
from ..geometry import compute_distances, select_farthest_points
from .path_fitting import Bands, PathFit, Spectra, fit_paths

__all__ = [
    "MISFIT_CAUSES",
    "FitStatus",
    "ModelFit",
    "find_loudest_segments",
    "fit_model",
    "select_microphones",
    "select_segment_length",
]

type FitStatus = Literal["good", "bad", "unknown"]

MAX_RESIDUAL_DB = -12.0
MAX_MICROPHONES = 8  # or two more than the sources, if that is larger
SEGMENT_RANGE_S, MAX_SEGMENTS = (0.5, 4.0), 12
# Segment lengths, in delay spreads. The ends of a segment differ between microphones: at the first
# length that is negligible, and below the second it can look like a misfit.
SPREADS_PER_SEGMENT, MIN_SPREADS_PER_SEGMENT = 80, 16
MISFIT_CAUSES = (
    "reverberation: the model is a free field, and an RT60 of 0.15 s is too long",
    "a source that was not specified, or loud noise",
    "a position error above about 0.4 m, or a wrong --height or --speed-of-sound",
    "wrong microphone positions, or microphones in a different order from the channels",
)


class ModelFit(NamedTuple):
    """The fitted paths, the recording's spectrum, and whether the model explains the recording."""

    path_fit: PathFit
    bands: Bands
    status: FitStatus
    warnings: tuple[str, ...]  # the reason, if `status` is "unknown"


def select_microphones(microphones: Floats, positions: Floats) -> Ints:
    """Return the indices of the `microphones` to use for the sources at `positions`.

    A large array is reduced to each source's nearest microphone, then those farthest apart.
    """
    nearest = compute_distances(positions, microphones).argmin(axis=1).tolist()
    return select_farthest_points(microphones, max(MAX_MICROPHONES, len(positions) + 2), nearest)


def select_segment_length(
    positions: Floats, microphones: Floats, rate: float, speed_of_sound: float
) -> int:
    """Return the length in samples of the segments to fit for `positions` and `microphones`.

    The length grows with the delay spread.

    Args:
        positions: The source positions, in metres.
        microphones: The microphone positions, in metres.
        rate: The sample rate, in Hz.
        speed_of_sound: The speed of sound, in m/s.
    """
    spread_s = _compute_delay_spread(positions, microphones, speed_of_sound)
    return round(float(np.clip(SPREADS_PER_SEGMENT * spread_s, *SEGMENT_RANGE_S)) * rate)


def find_loudest_segments(blocks: Iterable[Floats], block_size: int, length: int) -> list[int]:
    """Return the start indices of the loudest segments of the recording `blocks`.

    One segment is selected from each of up to `MAX_SEGMENTS` equal intervals.

    Args:
        blocks: The recording, in consecutive blocks.
        block_size: The number of samples in a block. A segment is two blocks long.
        length: The number of samples in the recording.
    """
    max_start = length - 2 * block_size - 1
    if max_start <= 0:
        return [0]
    block_energies = np.array([np.vdot(block, block) for block in blocks])
    energies = block_energies[:-1] + block_energies[1:]
    intervals = np.array_split(np.arange(len(energies)), min(MAX_SEGMENTS, len(energies)))
    loudest = [int(interval[energies[interval].argmax()]) for interval in intervals]
    return [min(index * block_size, max_start) for index in loudest]


def fit_model(
    segments: Floats,
    rate: float,
    positions: Floats,
    microphones: Floats,
    speed_of_sound: float,
    *,
    refine: bool,
) -> ModelFit:
    """Fit the free-field paths to `segments`, and classify the fit by its residual.

    `segments` has the shape (segments, samples, microphones), sampled at `rate` Hz. The other
    arguments are those of `fit_paths`.
    """
    spectra = Spectra.from_segments(segments, rate)
    fit = fit_paths(spectra, positions, microphones, speed_of_sound, refine=refine)
    bands = spectra.compute_bands()
    spread_s = _compute_delay_spread(positions, microphones, speed_of_sound)
    if fit.residual_db is None:
        reason = "with no more microphones than sources, any positions fit and none can be refined"
    elif fit.residual_db <= MAX_RESIDUAL_DB:
        return ModelFit(fit, bands, "good", ())
    elif segments.shape[1] < MIN_SPREADS_PER_SEGMENT * spread_s * rate:
        reason = "the recording is too short"
    else:
        return ModelFit(fit, bands, "bad", ())
    warning = f"cannot determine whether the model fits or the sources are separated: {reason}"
    return ModelFit(fit._replace(residual_db=None), bands, "unknown", (warning,))


def _compute_delay_spread(positions: Floats, microphones: Floats, speed_of_sound: float) -> float:
    """Return the largest delay difference, in seconds, between the paths of any one source.

    The paths lead from `positions` to `microphones`, at `speed_of_sound`.
    """
    return float(np.ptp(compute_distances(positions, microphones), axis=1).max() / speed_of_sound)
