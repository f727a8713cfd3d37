"""The steps of `localize` that every method shares."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ...applications import load_application
from ...applications.localization.diagnostics import check_microphone_count
from ...applications.localization.methods import select_method
from ...applications.localization.search import MAX_SOURCES, SearchRequest
from ...design import DesignLike, Settings, load_design
from ...design.acoustics import SPEED_OF_SOUND, LocalizerSection
from ...design.files import parse_settings
from ...inputs.audio.recordings import AudioLike, open_recording
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike, check_outputs, write_atomically
from .. import search_options
from .result import LocalizeResult

__all__ = ["localize"]


def localize(
    recording: AudioLike,
    mics: PathLike | Floats,
    settings: Settings = (),
    *,
    area: Sequence[float] | None = None,
    cells: int | None = None,
    sources: int | None = None,
    method: str = "auto",
    design: DesignLike | None = None,
    band_hz: Sequence[float] | None = None,
    height: float | None = None,
    channels: Sequence[int] | None = None,
    exclude: Sequence[int] = (),
    from_s: float = 0.0,
    to_s: float | None = None,
    speed_of_sound: float = SPEED_OF_SOUND,
    plot: PathLike | None = None,
    save_design: PathLike | None = None,
) -> LocalizeResult:
    """Locate the sound sources in `recording`.

    Args:
        recording, mics, channels, exclude, from_s, to_s: See `open_recording`.
        settings: Overrides of the design that runs.
        area: (x0, y0, x1, y1) in metres, or None to find azimuths.
        cells: The number of cells along the area's longer side, or of azimuths.
        sources: The number of sources to find.
        method: The kind of an application that implements `locate_sources`, or "auto".
        design: A design to run, as from `learn`, instead of one built for the array.
        band_hz, speed_of_sound: (low, high) in Hz, and the speed in m/s.
        height: The z of the search plane in metres; by default the microphones' mean z.
        plot, save_design: Output paths for the chart, and for the design that ran.
    """
    if method != "auto":
        load_application(method, "--method")
    search_options.check_cells(cells)
    search_options.check_sources(sources, MAX_SOURCES)
    search_options.check_speed_of_sound(speed_of_sound)
    bounds, band = search_options.validate_area(area), search_options.validate_band(band_hz)
    settings = parse_settings(settings)
    fixed_design = None if design is None else load_design(design, settings)
    keys = fixed_design.machine.model_dump() if fixed_design else {}
    if (sink := keys.get("sink") or settings.get("machine.sink", "counts")) != "counts":
        raise InputError(
            f'localize sums the count of every line, so machine.sink must be "counts"; got {sink!r}'
        )
    if fixed_design:
        section = fixed_design.get_section(LocalizerSection)
        if method not in ("auto", section.kind) or {bounds, cells, band, height} != {None}:
            raise InputError("--design fixes the method, area, cells, band and height; use --set")
        if speed_of_sound not in (SPEED_OF_SOUND, section.speed_of_sound):
            raise InputError("--design fixes the speed of sound; use --set model.speed_of_sound")
        method, bounds = section.kind, None if section.azimuths else section.area
    design_inputs = fixed_design.list_files() if fixed_design else settings.values()
    check_outputs([plot, save_design], [recording, mics, *design_inputs])
    if plot is not None:
        from ...support import plots  # slow to import

        plots.check_plot_path(plot)

    audio = open_recording(
        recording, mics, channels=channels, exclude=exclude, from_s=from_s, to_s=to_s
    )
    method = select_method(audio.microphones, bounds) if method == "auto" else method
    if audio.is_silent:
        result = LocalizeResult.from_silence(method, audio, bounds)
    else:
        height = float(audio.microphones[:, 2].mean()) if height is None else height
        search = SearchRequest(
            audio, bounds, cells, height, sources, speed_of_sound, band, settings
        )
        if fixed_design:
            localization = load_application(method).locate_with_design(fixed_design, search)
        else:
            check_microphone_count(search)
            localization = load_application(method).locate_sources(search)
        result = LocalizeResult.from_localization(method, search, localization)

    with ExitStack() as stack:  # write both files or neither
        if save_design is not None and result.design is not None:
            temp_path = stack.enter_context(write_atomically(save_design))
            temp_path.write_text(result.design.to_toml(Path(save_design).parent), encoding="utf-8")
        if plot is not None:
            plots.save_plot(result.plot, plot)
    return result
