"""Default window length, frequency band and search height for an array and a grid."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from ..geometry import compute_distances, compute_spacing, find_line_normal
from .grid import Grid
from .steering import NearField

__all__ = [
    "compute_grid_limit_hz",
    "estimate_max_bin_count",
    "find_excluded_band",
    "select_default_band",
    "select_default_height",
    "select_window_length",
]

SHORT_WINDOW_S, LONG_WINDOW_S = 0.032, 0.064
PHASE_PER_STEP = 1.8  # radians; the paper's grid has this near 2 kHz
MAX_FREQUENCY_HZ = 8000.0  # above this, small geometry errors corrupt the phases
BAND_RATIO = 4
MIN_POWER_FRACTION = 0.01  # of the total power
RUMBLE_HZ = 300.0  # lower frequencies are hum and rumble, and are never reported as excluded
EXCLUDED_POWER_DB = 15  # relative to the power inside the band
MAX_PLANAR_DEPTH = 0.01  # an array's depth divided by its width
MAX_CAMERA_WIDTH_M, MAX_CAMERA_SPACING_M = 3.5, 1.0  # a wider or sparser array surrounds a room


def select_window_length(field: NearField, rate: float) -> int:
    """Return an even window length in samples for the array of `field`, sampled at `rate` Hz.

    The window is much longer than the propagation time across the array.
    """
    crossing_s = float(np.ptp(field.delays_s, axis=1).max())
    window_s = SHORT_WINDOW_S if 8 * crossing_s < SHORT_WINDOW_S else LONG_WINDOW_S
    return 2 * int(fft.next_fast_len(max(round(max(window_s, 2 * crossing_s) * rate / 2), 8), True))


def estimate_max_bin_count(band_hz: Sequence[float] | None) -> int:
    """Return an upper bound on the number of bins in `band_hz` for a typical array.

    The bound does not depend on a recording. If `band_hz` is None, the widest default band is used.
    """
    low, high = (0, MAX_FREQUENCY_HZ) if band_hz is None else band_hz
    return int((high - low) * LONG_WINDOW_S) + 2


def compute_grid_limit_hz(field: NearField, grid: Grid) -> float:
    """Return the frequency above which the beams of `field` miss sources between `grid` cells."""
    delays = field.delays_s.reshape(*grid.shape, -1)
    step_s = max(float(np.median(np.diff(delays, axis=axis).std(axis=2))) for axis in (0, 1))
    return PHASE_PER_STEP / (2 * np.pi * step_s) if step_s else np.inf


def select_default_band(frequencies: Floats, powers: Floats, grid_limit_hz: float) -> Ints:
    """Return the indices of the two highest octaves of `frequencies` up to `grid_limit_hz`.

    `frequencies` is ascending, and `powers` has one value for each. If nearly all the power is
    above the limit, the band is shifted up to include the first octave that has power.
    """
    lowest_hz = frequencies[np.searchsorted(powers.cumsum(), MIN_POWER_FRACTION * powers.sum())]
    highest_hz = frequencies[
        frequencies <= max(min(grid_limit_hz, MAX_FREQUENCY_HZ), 2 * lowest_hz)
    ][-1]
    return np.flatnonzero((frequencies >= highest_hz / BAND_RATIO) & (frequencies <= highest_hz))


def find_excluded_band(
    frequencies: Floats, powers: Floats, band: Ints
) -> tuple[float, float, float] | None:
    """Return the extent of `powers` outside the indices `band`, if it far exceeds that inside.

    `frequencies` holds the frequency of each of `powers`, in Hz.

    Returns:
        The lower and upper edges in Hz of 90% of the excluded power, and its level in dB relative
        to the band. None if that level is below `EXCLUDED_POWER_DB`.
    """
    excluded = np.where(frequencies >= RUMBLE_HZ, powers, 0)
    excluded[band] = 0
    ratio = excluded.sum() / powers[band].sum()
    if ratio < 10 ** (EXCLUDED_POWER_DB / 10):
        return None
    low, high = frequencies[np.searchsorted(excluded.cumsum() / excluded.sum(), (0.05, 0.95))]
    return 50 * np.ceil(low / 50 - 1), 50 * np.floor(high / 50 + 1), 10 * np.log10(ratio)


def select_default_height(microphones: Floats) -> tuple[float, tuple[str, ...]]:
    """Return the mean height of `microphones`, and a warning if they are all at that height.

    Raises:
        InputError: The microphones form a horizontal acoustic camera, whose sources are normally
            in front of it and not in its plane.
    """
    *widths, depth = np.ptp(microphones, axis=0)
    height = float(microphones[:, 2].mean())
    if depth > MAX_PLANAR_DEPTH * max(widths):
        return height, ()
    description = f"the microphones all lie in the plane z = {height:.3g}"
    if (
        find_line_normal(microphones) is None
        and compute_distances(microphones, microphones).max() < MAX_CAMERA_WIDTH_M
        and compute_spacing(microphones) < MAX_CAMERA_SPACING_M
    ):
        raise InputError(
            f"{description}, which would also be the search plane. Specify the sources' plane: "
            f"--height {height + 1:.3g} if they are 1 m in front of the array, --height "
            f"{height:.3g} if they are in its plane"
        )
    return height, (f"{description}, so that plane was searched; --height selects another",)
