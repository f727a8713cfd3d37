"""The steps of `image`: validate the options, open the recording, and run an `Imager`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...algorithms.imaging import Grid, Measured
from ...algorithms.imaging.defaults import estimate_max_bin_count, select_default_height
from ...algorithms.imaging.imager import AcousticMap, Imager, ImagingOptions
from ...algorithms.imaging.memory import MemoryBudget
from ...algorithms.imaging.methods import MAX_SOURCES, check_method
from ...algorithms.imaging.stable import validate_alpha
from ...design.acoustics import SPEED_OF_SOUND
from ...inputs.audio.recordings import AudioLike, Recording, open_recording
from ...inputs.tables.microphone_positions import read_microphones
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike, check_outputs
from ...support.progress import track_progress
from ..search_options import check_sources, check_speed_of_sound, validate_band
from .result import ImageResult

__all__ = ["image"]

WINDOWS_PER_BLOCK = 16


def image(
    recording: AudioLike,
    mics: PathLike | Floats,
    area: Sequence[float],
    *,
    step: float | None = None,
    height: float | None = None,
    method: str = "dsm",
    sources: int | None = None,
    within_db: float | None = None,
    band_hz: Sequence[float] | None = None,
    bins: int | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    sparsity: float | None = None,
    iterations: int | None = None,
    responses: Floats | None = None,
    channels: Sequence[int] | None = None,
    exclude: Sequence[int] = (),
    from_s: float = 0.0,
    to_s: float | None = None,
    speed_of_sound: float = SPEED_OF_SOUND,
    memory_gb: float = 4.0,
    plot: PathLike | None = None,
) -> ImageResult:
    """Compute an acoustic heat map of `recording`, and list the sources in it.

    `step`, `height`, `band_hz` and `alpha` default to values that suit the array and the sound.

    Args:
        recording: An audio file, or a pair (samples, rate).
        mics: A file or an array of microphone positions, in metres.
        area: (x0, y0, x1, y1) in metres, imaged at z = `height` on a grid of `step` metres.
        method: "dsm", "dsm-paper", "srp", "srp-phat", "clean" or "relax".
        sources: List at most this many sources.
        within_db: List the sources within this many dB of the strongest.
        bins: Use at most this many frequency bins of `band_hz`.
        alpha, beta, sparsity, iterations: α, β, λ and the update count of the paper's Algorithm 1.
        responses: Impulse responses, (x, y, all channels, samples), that replace the free field.
        channels, exclude, from_s, to_s: The channels and the interval of `recording` to use.
        memory_gb: Refuse a grid that needs more memory than this.
        plot: A .png, .svg or .pdf file to draw the map in.
    """
    solver_options = _drop_unset(beta=beta, sparsity=sparsity, iterations=iterations)
    check_method(method, solver_options | _drop_unset(alpha=alpha))
    band = validate_band(band_hz)
    check_sources(sources, MAX_SOURCES)
    check_speed_of_sound(speed_of_sound)
    _check_positive(bins=bins, iterations=iterations, within=within_db, memory=memory_gb)
    alpha = None if alpha is None else validate_alpha(alpha)
    if plot is not None:
        from ...support.plots import check_plot_path, save_plot  # slow to import

        check_plot_path(plot)
        check_outputs([plot], [recording, mics])
    budget = MemoryBudget(area, method, len(read_microphones(mics)), memory_gb)
    max_bin_count = bins or estimate_max_bin_count(band)
    step = budget.select_default_step(max_bin_count) if step is None else step
    budget.check_step(step, 1, max_bin_count)  # fail before reading a long recording
    options = ImagingOptions(
        method, step, speed_of_sound, band, bins, alpha, sources, within_db, solver_options
    )

    audio = open_recording(
        recording, mics, channels=channels, exclude=exclude, from_s=from_s, to_s=to_s
    )
    height, warnings = select_default_height(audio.microphones) if height is None else (height, ())
    grid, measured = Grid.over(area, step, height), None
    if responses is not None:
        shape = (*grid.shape, audio.reader.channel_count)
        measured = Measured.from_grid_responses(responses, shape, audio.channels, audio.rate)
    imager = Imager(grid, audio.microphones, audio.rate, options, budget, measured)
    heat_map = _compute_map(imager, audio)
    heat_map = replace(heat_map, warnings=audio.warnings + warnings + heat_map.warnings)
    result = ImageResult(
        **vars(heat_map), **vars(grid), method=method, microphones=audio.microphones
    )
    if plot is not None:
        save_plot(result.plot, plot)
    return result


def _drop_unset(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_positive(**options: float | None) -> None:
    for name, value in _drop_unset(**options).items():
        if not 0 < value <= 1e9:
            raise InputError(f"--{name} must be more than 0, and at most 1e9, not {value:g}")


def _compute_map(imager: Imager, audio: Recording) -> AcousticMap:
    window = imager.stft.window
    if len(audio) < window:
        raise InputError(
            f"{audio.reader.name} has {audio.duration_s:.3g} s to image, "
            f"and one frame takes {window / audio.rate:.3g} s"
        )
    if audio.is_silent:
        return imager.build_empty_map()
    return imager.compute_map(partial(_read_blocks, audio, WINDOWS_PER_BLOCK * window))


def _read_blocks(audio: Recording, block_size: int, label: str) -> Iterator[Floats]:
    """Return an iterator over `audio` in blocks of `block_size`, scaled to a peak of 1.

    `label` is the description of the progress bar.
    """
    block_count = -(-len(audio) // block_size)
    blocks = track_progress(audio.iter_blocks(block_size), label, total=block_count)
    return (block / audio.peak for block in blocks)
