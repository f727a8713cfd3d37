"""Steps that the time-domain methods share: building the design, resampling, and the result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...algorithms.geometry import compute_distances
from ...algorithms.models.search_grid import SearchGrid
from ...design import Design, load_design
from ...design.time_domain import TimeDomainSection
from ...inputs.audio.resampling import ResampledRecording
from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from .search import Localization, RunCost, SearchRequest

__all__ = [
    "FORMATTING_STEP",
    "HIGH_RATE_HZ",
    "MAX_MICROPHONES",
    "build_design",
    "build_localization",
    "is_compact",
    "resample_recording",
]

FORMATTING_STEP = "resampling, and scaling to the full range"
MAX_MICROPHONES = 8  # the sign machine has a correlator for every pair
DEFAULT_AZIMUTH_COUNT = 72
MAX_COMPACT_APERTURE_M = 0.5
HIGH_RATE_HZ = 48_000  # a compact array spans too few lags at a lower rate


def is_compact(microphones: Floats) -> bool:
    """Return whether all `microphones` are within `MAX_COMPACT_APERTURE_M` of each other."""
    return bool(compute_distances(microphones, microphones).max() < MAX_COMPACT_APERTURE_M)


def build_design(
    search: SearchRequest, microphone_indices: Ints, default_cell_count: int, **model: Any
) -> Design:
    """Return a time-domain design for `search`, with the user's settings applied.

    Args:
        search: The recording, the search region and the settings.
        microphone_indices: The recording's microphones that the machine uses.
        default_cell_count: Cells along the area's longer side, unless `search` sets them.
        **model: Keys of the `[model]` section, including `kind`.
    """
    if search.area:
        model |= {"cells": search.compute_grid_shape(default_cell_count), "area": list(search.area)}
    else:
        model["azimuths"] = search.cell_count or DEFAULT_AZIMUTH_COUNT
    recording = search.recording.select_microphones(microphone_indices)
    model |= {
        "microphones": recording.microphones.tolist(),
        "height": search.height,
        "speed_of_sound": search.speed_of_sound,
    }
    design = load_design({"model": model, "workload": {"count": 1}}, search.settings)
    if design.model.kind != model["kind"]:
        raise InputError(f"--set cannot change model.kind to {design.model.kind!r}; use --method")
    replace(search, recording=recording).check_model(design.get_section(TimeDomainSection))
    return design


def resample_recording(
    design: Design, search: SearchRequest, microphone_indices: Ints
) -> ResampledRecording:
    """Return the channels `microphone_indices` of `search.recording` at the rate of `design`."""
    rate = design.get_section(TimeDomainSection).sample_rate_hz
    return ResampledRecording(search.recording, microphone_indices, rate, search.band_hz)


def build_localization(
    cost: RunCost, points: Sequence[Floats], support: Floats, host_steps: tuple[str, ...]
) -> Localization:
    """Return a `Localization` with `cost` and `host_steps`, for sources at `points`.

    `points` has rows of (x, y, z), and `support` has one value per line.
    """
    section = cost.design.get_section(TimeDomainSection)
    sources = SearchGrid(section).to_coordinates(np.reshape(points, (-1, 3)))
    normalized = (support / (support.max() or 1)).reshape(section.grid)
    return Localization(sources, normalized, host_steps, cost)
