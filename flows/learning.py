"""`learn`: measure a phase model in the user's own room (thesis 6.7.6)."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..algorithms.localization.phase_estimation import infer_cell_count
from ..applications.ipd.learned_phases import save_learned_phases
from ..applications.ipd.learning import learn_phases, validate_coordinates
from ..applications.localization.search import SearchRequest
from ..design import Design, Settings, load_design
from ..design.acoustics import SPEED_OF_SOUND
from ..design.files import parse_settings
from ..inputs.audio.recordings import Recording, open_recording
from ..inputs.tables.calibration_recordings import CalibrationRecording, read_calibration_recordings
from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.files import PathLike, check_outputs, write_atomically
from ..support.progress import track_progress
from .search_options import check_cells, check_speed_of_sound, validate_area, validate_band

__all__ = ["LearnResult", "learn"]


@dataclass(frozen=True, eq=False)
class LearnResult:
    """The design that `learn` wrote, and statistics of its phases."""

    design: Design
    files: list[str]  # the design file and the phases file
    takes: int
    learned: int  # cells or azimuths with a take; the others keep the free-field phases
    places: int  # all cells or azimuths
    clear_share: float  # the fraction of the takes' columns with a coherent phase
    offset_rad: float  # the RMS offset of those columns from the free field

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `bitbayes learn --json`."""
        return vars(self) | {"design": self.design.to_dict()}


def learn(
    takes: PathLike | Sequence[CalibrationRecording],
    mics: PathLike | Floats,
    settings: Settings = (),
    *,
    output: PathLike,
    area: Sequence[float] | None = None,
    cells: int | None = None,
    band_hz: Sequence[float] | None = None,
    height: float | None = None,
    channels: Sequence[int] | None = None,
    exclude: Sequence[int] = (),
    speed_of_sound: float = SPEED_OF_SOUND,
) -> LearnResult:
    """Learn phase offsets from the recordings `takes`, and write the design file `output`.

    The phases are written to a `*.phases.npz` file in the same directory. `takes` is a table with
    the columns `file` and either `x`, `y` or `azimuth_deg`, or a list of (recording, position).
    `cells` defaults to the grid that the recorded positions cover. The other parameters are those
    of `localize`.
    """
    check_cells(cells)
    check_speed_of_sound(speed_of_sound)
    bounds, band = validate_area(area), validate_band(band_hz)
    rows = read_calibration_recordings(takes) if isinstance(takes, str | os.PathLike) else [*takes]
    coordinates = validate_coordinates(rows, bounds)
    paths = [Path(output), Path(output).parent / f"{Path(output).stem}.phases.npz"]
    settings = parse_settings(settings)
    check_outputs(paths, [takes, mics, *settings.values(), *(audio for audio, _ in rows)])

    def open_take(take: CalibrationRecording) -> Recording:
        audio = open_recording(take[0], mics, channels=channels, exclude=exclude)
        if silent := "all" if audio.is_silent else list(audio.dead_channels):
            raise InputError(f"{audio.reader.name} has silent channels ({silent}); see --exclude")
        return audio

    first = open_take(rows[0])
    height = float(first.microphones.mean(axis=0)[2]) if height is None else height
    cells = cells or infer_cell_count(coordinates, bounds)
    search = SearchRequest(first, bounds, cells, height, 1, speed_of_sound, band, settings)
    recordings = map(open_take, track_progress(rows, "takes"))
    design, model, phases = learn_phases(search, coordinates, recordings)
    design = load_design(design, {"model.learned": paths[1]})
    with write_atomically(paths[0]) as design_path, write_atomically(paths[1]) as phases_path:
        save_learned_phases(phases, phases_path)
        design_path.write_text(design.to_toml(paths[0].parent), encoding="utf-8")
    counts = len(rows), len(set(model.find_locations(phases.positions))), model.location_count
    return LearnResult(design, [*map(str, paths)], *counts, phases.coherent_share, phases.rms_rad)
