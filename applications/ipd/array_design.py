"""Selection of the `ipd` design for a user's array: its grid, pairs and band."""

from typing import Any

import numpy as np

from ...algorithms.geometry import (
    MIN_SEPARATION_M,
    compute_cell_centres,
    compute_distances,
    find_line_normal,
)
from ...algorithms.localization.pairing import select_pairs
from ...design import Design, load_design
from ...design.machine import MachineSection
from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from ..localization.search import SearchRequest
from .config import IpdConfig

__all__ = ["SPEECH_BAND_HZ", "build_design"]

# (window in seconds, fraction of bins retained). Short frames suit one source, as their onsets
# contain few echoes. Multiple sources need longer frames, to separate harmonics, and more bins.
ONE_SOURCE, MULTIPLE_SOURCES = (0.016, 0.1), (0.032, 0.2)
MIN_WINDOW_DELAYS = 8  # the minimum window, in multiples of the longest delay within a pair
BIN_COUNT_RANGE = (8, 128)  # the window is adjusted so that the band has this many bins
SPEECH_BAND_HZ = (200.0, 3500.0)  # fits an 8 kHz recording, so results do not depend on the rate
MIN_UPPER_HZ, MIN_BANDWIDTH_HZ = 1000.0, 100.0
MAX_PHASE_STEP = 1.6  # radians, of a pair's phase between adjacent lines
AZIMUTH_COUNT_RANGE = (72, 720)  # of the default grid
CELL_COUNT_RANGE, CELL_M = (32, 64), 0.2
ELEVATIONS_DEG = (0.0, 35.0, 55.0)  # an elevated source has shorter delays at a planar array


def build_design(search: SearchRequest, window_s: float | None = None) -> Design:
    """Return the `ipd` design for `search`, with the user's settings applied.

    `window_s` is the preferred window in seconds; by default it depends on the source count.
    """
    recording = search.recording
    grid_keys, pairs, (low, high) = _select_layout(search)
    if low >= 0.49 * recording.rate:
        raise InputError(
            f"--band must begin below {0.49 * recording.rate:g} Hz for a recording at "
            f"{recording.rate:g} Hz; got {low:g} Hz"
        )
    bandwidth_hz = min(high, recording.rate / 2) - low
    default_window_s, keep = MULTIPLE_SOURCES if (search.source_count or 1) > 1 else ONE_SOURCE
    window_s = np.clip(
        window_s or default_window_s,
        BIN_COUNT_RANGE[0] / max(bandwidth_hz, MIN_BANDWIDTH_HZ),
        BIN_COUNT_RANGE[1] / bandwidth_hz,
    )
    delay_s = _compute_max_baseline(recording.microphones, pairs) / search.speed_of_sound
    model = {
        "kind": "ipd",
        **grid_keys,
        "microphones": recording.microphones.tolist(),
        "pairs": pairs.tolist(),
        "sample_rate_hz": round(recording.rate),
        "window": 2 * round(max(window_s, MIN_WINDOW_DELAYS * delay_s) * recording.rate / 2),
        "bins": [1, 2],
        "speed_of_sound": search.speed_of_sound,
        "sigma": 0.4,
        "floor": 0.25,
    }
    machine: dict[str, int] = {}
    tables = {"model": model, "machine": machine, "workload": {"rt60_s": 0.0}}

    # The remaining keys follow from those that the user may have set.
    draft = load_design(tables, search.settings)
    section = draft.get_section(IpdConfig)
    search.check_model(section)
    bins = np.rint(np.array([low, high]) * section.window / section.sample_rate_hz)
    model["bins"] = bins.clip(1, section.window // 2 - 1).astype(int).tolist()
    model["keep"] = 1.0 if section.front_end else keep
    machine["columns_per_slice"] = len(section.pairs)  # a page per bin
    if not draft.get_section(MachineSection).is_log_domain:
        # A stochastic array needs many cycles for a small product.
        model["sigma"] = 1.0
        machine["columns_per_slice"] = _find_largest_divisor(len(section.pairs), 6)
    return load_design(tables, search.settings)


def _select_layout(search: SearchRequest) -> tuple[dict[str, Any], Ints, tuple[float, float]]:
    """Return the grid's `[model]` keys, the microphone pairs and the band in Hz for `search`.

    They are selected to keep each pair's phase step between adjacent lines within `MAX_PHASE_STEP`.
    """
    microphones = search.recording.microphones
    low, high = search.band_hz or SPEECH_BAND_HZ
    # The upper bound on a pair's baseline times the angle between adjacent lines.
    max_path_step_m = MAX_PHASE_STEP * search.speed_of_sound / (2 * np.pi * high)
    grid_keys, angle = (
        _build_cell_grid(search)
        if search.area
        else _build_azimuth_grid(search, AZIMUTH_COUNT_RANGE[0])
    )
    pairs = select_pairs(microphones, max_path_step_m / angle)
    max_baseline_m = _compute_max_baseline(microphones, pairs)
    if not search.band_hz:  # lower a sparse array's band, which also tolerates a near source
        upper_hz = np.clip(high * max_path_step_m / (angle * max_baseline_m), MIN_UPPER_HZ, high)
        high, max_path_step_m = upper_hz, max_path_step_m * high / upper_hz
    if not search.area:  # if that is not enough, refine the azimuth grid
        refinement = int(
            np.ceil(2 * np.pi * max_baseline_m / max_path_step_m / AZIMUTH_COUNT_RANGE[0] - 0.01)
        )
        grid_keys, _ = _build_azimuth_grid(
            search, min(max(refinement, 1) * AZIMUTH_COUNT_RANGE[0], AZIMUTH_COUNT_RANGE[1])
        )
    return grid_keys, pairs, (low, high)


def _compute_max_baseline(microphones: Floats, pairs: Ints) -> float:
    """Return the largest distance between the two `microphones` of any of `pairs`, in metres."""
    return float(np.linalg.norm(np.diff(microphones[pairs], axis=1), axis=-1).max())


def _build_azimuth_grid(search: SearchRequest, count: int) -> tuple[dict[str, Any], float]:
    """Return the `[model]` keys of the azimuth grid for `search`, and its spacing in radians.

    The grid has `count` azimuths unless `search` sets the number.
    """
    count = search.cell_count or count
    elevations = _select_elevations(search.recording.microphones)
    return {"azimuths": count, "elevations_deg": elevations}, 2 * np.pi / count


def _select_elevations(microphones: Floats) -> list[float]:
    """Return the elevations in degrees that the geometry of `microphones` can distinguish."""
    if np.ptp(microphones[:, 2]) >= MIN_SEPARATION_M * 5:
        return sorted(
            {*ELEVATIONS_DEG, *(-elevation for elevation in ELEVATIONS_DEG[1:]), 18.0, -18.0}
        )
    return list(ELEVATIONS_DEG) if find_line_normal(microphones) is None else [0.0]


def _build_cell_grid(search: SearchRequest) -> tuple[dict[str, Any], float]:
    """Return the `[model]` keys for `search.area`, and the angle that a typical cell subtends."""
    assert search.area
    cells = search.compute_grid_shape(
        int(np.clip(round(search.side_m / CELL_M), *CELL_COUNT_RANGE))
    )
    sample_points = compute_cell_centres(search.area, (16, 16), search.height)
    median_range_m = float(
        np.median(compute_distances(sample_points, search.recording.microphones).min(axis=1))
    )
    keys = {"cells": cells, "area": list(search.area), "height": search.height}
    return keys, search.side_m / max(cells) / max(median_range_m, MIN_SEPARATION_M)


def _find_largest_divisor(number: int, limit: int) -> int:
    return max(divisor for divisor in range(1, limit + 1) if number % divisor == 0)
