"""The steps of `separate`: locate the sources, fit their paths, and run the machine."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...algorithms.geometry import to_xyz
from ...algorithms.separation.model_fit import MISFIT_CAUSES, select_microphones
from ...applications.separation import preparation
from ...applications.separation.output import list_source_paths, open_source_writer
from ...applications.separation.separator import Separator, load_base_design
from ...design import Settings
from ...design.acoustics import SPEED_OF_SOUND
from ...design.files import parse_settings
from ...inputs.audio.recordings import AudioLike, Recording, open_recording
from ...support.arrays import Floats
from ...support.files import PathLike, check_outputs, write_atomically
from ..search_options import check_speed_of_sound
from .result import SeparateResult

__all__ = ["separate"]


def separate(
    recording: AudioLike,
    mics: PathLike | Floats,
    settings: Settings = (),
    *,
    at: Sequence[Sequence[float]] | Floats | None = None,
    sources: int | None = None,
    area: Sequence[float] | None = None,
    output: PathLike | None = None,
    height: float | None = None,
    channels: Sequence[int] | None = None,
    exclude: Sequence[int] = (),
    from_s: float = 0.0,
    to_s: float | None = None,
    speed_of_sound: float = SPEED_OF_SOUND,
    refine: bool = True,
    force: bool = False,
    save_design: PathLike | None = None,
) -> SeparateResult:
    """Separate the sources in `recording` on a simulated sampling machine.

    Args:
        recording: An audio file, or a pair (samples, rate).
        mics: A file or an array of microphone positions, in metres.
        settings: Overrides of the built-in separation design.
        at: Each source's (x, y) or (x, y, z). z defaults to `height`, or the microphones' mean.
        sources, area: Instead of `at`, locate this many sources in (x0, y0, x1, y1).
        output: A directory for `source_1.wav` and so on. If None, the result holds the signals.
        channels, exclude, from_s, to_s: The channels and the interval of `recording` to use.
        refine: If false, treat the positions as exact.
        force: Separate even if the model does not fit.
        save_design: A file to write the machine's design to.
    """
    overrides = parse_settings(settings)
    design_files = load_base_design(overrides).list_files()
    check_speed_of_sound(speed_of_sound)
    count = preparation.count_sources(at, sources, area)
    paths = list_source_paths(output, count)
    check_outputs([*paths, save_design], [recording, mics, *design_files])
    options: dict[str, Any] = {"channels": channels, "exclude": exclude}
    options |= {"from_s": from_s, "to_s": to_s}
    audio = open_recording(recording, mics, **options)
    preparation.check_recording(audio, count)
    height = float(audio.microphones[:, 2].mean()) if height is None else height
    positions = np.zeros((0, 3)) if at is None else to_xyz(list(at), height)
    preparation.check_positions(positions, audio.microphones)
    result = SeparateResult(positions, audio.rate, warnings=audio.warnings)
    if audio.is_silent:
        return replace(result, causes=("the recording is silent",))

    if at is None:
        options |= {"area": area, "sources": count, "speed_of_sound": speed_of_sound}
        result = _locate_sources(result, recording, mics, height, **options)
        if (located_count := len(result.positions)) < count:
            return replace(result, causes=(f"{located_count} of {count} sources were found",))

    audio = audio.select_microphones(select_microphones(audio.microphones, result.positions))
    fit = preparation.fit_recording(audio, result.positions, speed_of_sound, refine=refine)
    step = "refining the positions and paths" if refine else "checking that the model fits"
    result = replace(
        result,
        positions=fit.path_fit.positions,
        fit=fit.status,
        residual_db=fit.path_fit.residual_db,
        causes=MISFIT_CAUSES if fit.status == "bad" else (),
        warnings=result.warnings + fit.warnings,
        host_steps=result.host_steps + (step,) * (count < len(audio.microphones)),
    )
    if fit.status == "bad" and not force:
        return result

    separator = Separator.from_fit(audio, fit.path_fit, fit.bands, speed_of_sound, overrides)
    with ExitStack() as stack:
        if save_design is not None:
            text = separator.design.to_toml(Path(save_design).parent)
            stack.enter_context(write_atomically(save_design)).write_text(text, encoding="utf-8")
        return _run_separator(replace(result, files=paths), separator, audio, output)


def _locate_sources(
    result: SeparateResult, recording: AudioLike, mics: Any, height: float, **options: Any
) -> SeparateResult:
    """Return `result` updated with the sources that `localize` finds in `recording`.

    `mics`, `height` and `options` are passed to `localize`, whose warnings and cost are included.
    """
    from ..localization.flow import localize

    located = localize(recording, mics, height=height, **options)
    return replace(
        result,
        positions=to_xyz(located.sources.tolist(), height).reshape(-1, 3),
        warnings=located.warnings,
        host_steps=located.host_steps,
        cycles=located.cycles,
        energy_pj=located.energy_pj,
    )


def _run_separator(
    result: SeparateResult, separator: Separator, audio: Recording, output: PathLike | None
) -> SeparateResult:
    """Run `separator` on `audio`, and return `result` with the signals and the cost.

    If there is an `output` directory, the signals are written to `result.files`.
    """
    with open_source_writer(result.files, len(result.positions), len(audio), audio.rate) as writer:
        cost = separator.process_recording(audio, writer.write_block)
    rate = separator.framing.machine_rate
    step = f"resampling each block to whole delays at {rate:g} Hz, and back"
    return replace(
        result,
        warnings=(*result.warnings, *separator.iter_warnings(), *writer.iter_warnings(output)),
        host_steps=(*result.host_steps, step),
        design=separator.design,
        signals=writer.signals,
        sweeps=separator.sweep_count,
        draws=cost.draw_count,
        cycles=result.cycles + cost.cycle_count,
        energy_pj=result.energy_pj + cost.energy_pj,
    )
