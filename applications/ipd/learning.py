"""Measurement of a phase model from calibration recordings (thesis 6.7.6)."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...algorithms.localization.phase_estimation import estimate_mean_phases, to_source_positions
from ...design import Design
from ...inputs.audio.recordings import Recording
from ...inputs.tables.calibration_recordings import CalibrationRecording
from ...support.arrays import Floats
from ...support.errors import InputError
from ..localization.search import SearchRequest
from .array_design import build_design
from .config import IpdConfig
from .localizer import iter_cross_spectra
from .model import LearnedPhases, PhaseModel

__all__ = ["learn_phases", "validate_coordinates"]

WINDOW_S = 0.064  # long enough for a frame to contain the echoes that are to be learned


def validate_coordinates(
    takes: Sequence[CalibrationRecording], area: Sequence[float] | None
) -> Floats:
    """Validate the source positions of `takes`, and return one row of coordinates for each.

    A row is (x, y) inside `area`, or (azimuth_deg,) if `area` is None.
    """
    coordinates = [position for _, position in takes]
    if set(map(np.size, coordinates)) != {2 if area else 1}:
        raise InputError("takes with x and y need --area; takes with azimuth_deg must omit it")
    rows = np.array(coordinates, np.float64).reshape(len(takes), -1)
    low, high = (area[:2], area[2:]) if area else (-720, 720)
    if not (is_inside := ((low <= rows) & (rows <= high)).all(axis=1)).all():
        raise InputError(
            f"the take at {rows[is_inside.argmin()].tolist()} is outside the range {low} to {high}"
        )
    return rows


def learn_phases(
    search: SearchRequest, coordinates: Floats, recordings: Iterable[Recording]
) -> tuple[Design, PhaseModel, LearnedPhases]:
    """Measure the phase offsets of `recordings` from the free-field model at `coordinates`.

    Args:
        search: The array and the search region.
        coordinates: The source of each recording, from `validate_coordinates`.
        recordings: The calibration recordings.

    Returns:
        The design for `search`, its free-field model, and the measured offsets from that model.
    """
    design = build_design(search, WINDOW_S)
    model = PhaseModel(design.get_section(IpdConfig))
    phasors = np.array([estimate_mean_phases(iter_cross_spectra(model, r)) for r in recordings])
    if not phasors.any():
        raise InputError(
            "no take has a coherent phase; record at least 1 s of noise at each position"
        )
    centre = search.recording.microphones.mean(axis=0)
    positions = to_source_positions(coordinates, centre, search.height)
    offsets = phasors * np.exp(-1j * model.compute_free_field_phases(positions).T)
    return (
        design,
        model,
        LearnedPhases(positions, offsets, model.pair_positions, model.frequencies_hz),
    )
