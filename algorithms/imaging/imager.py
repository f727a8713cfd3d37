"""The imaging pipeline: select frames and bins, compute a map, and list its sources."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...support.arrays import Complexes, Floats
from .defaults import (
    compute_grid_limit_hz,
    find_excluded_band,
    select_default_band,
    select_window_length,
)
from .diagnostics import diagnose_band, diagnose_exterior, diagnose_frames, diagnose_geometry
from .exterior import ExteriorAnalysis
from .grid import Grid
from .memory import MemoryBudget
from .methods import METHODS, ImagedSource, ImagingTask
from .selection import Selection
from .spectra import Stft, subsample_indices
from .steering import Measured, NearField

__all__ = ["AcousticMap", "Imager", "ImagingOptions"]

# Starts a pass over the audio: takes a progress label, and yields (samples, microphones) blocks.
type BlockReader = Callable[[str], Iterable[Floats]]

DEFAULT_MIN_FREQUENCY_HZ = 100.0


@dataclass(frozen=True)
class ImagingOptions:
    """Validated settings of an `Imager`. None selects a default that depends on the data."""

    method: str
    step: float  # the requested grid step, in metres
    speed_of_sound: float
    band_hz: tuple[float, float] | None
    max_bin_count: int | None
    alpha: float | None
    source_count: int | None
    within_db: float | None
    solver_options: Mapping[str, Any]  # keyword arguments of the DSM's `solve`


@dataclass(frozen=True, eq=False)
class AcousticMap:
    """A heat map over a grid, and the sources in it."""

    map: Floats  # indexed [x][y], with a maximum of 1; all 0 for silence
    map_exponent: float  # the map is amplitude to this power; α for the DSM
    sources: list[ImagedSource]  # strongest first
    frequencies_hz: Floats  # the frequencies of the imaged bins
    warnings: tuple[str, ...]

    @property
    def map_db(self) -> Floats:
        """The map in dB relative to its maximum. A cell of 0 is minus infinity."""
        with np.errstate(divide="ignore"):
            return 20 / self.map_exponent * np.log10(self.map)

    @property
    def band_hz(self) -> tuple[float, float] | None:
        """The frequencies of the lowest and the highest imaged bin; None for silence."""
        frequencies = self.frequencies_hz
        return (float(frequencies[0]), float(frequencies[-1])) if len(frequencies) else None


class Imager:
    """Computes acoustic maps for one grid and one microphone array.

    Args:
        grid: The cells to image.
        microphones: The microphone positions in metres, of shape (microphones, 3).
        rate: The sample rate, in Hz.
        options: The method and its settings.
        budget: The memory limit, which is checked once the bins are selected.
        measured: Steering vectors that replace the free field, or None.
    """

    def __init__(
        self,
        grid: Grid,
        microphones: Floats,
        rate: float,
        options: ImagingOptions,
        budget: MemoryBudget,
        measured: Measured | None = None,
    ) -> None:
        self._grid, self._microphones = grid, microphones
        self._options, self._budget, self._measured = options, budget, measured
        self._method = METHODS[options.method]
        self._field = NearField(
            grid.points, microphones, options.speed_of_sound, self._method.falloff
        )
        band_hz = options.band_hz or (DEFAULT_MIN_FREQUENCY_HZ, rate / 2)
        self.stft = Stft.of_band(rate, select_window_length(self._field, rate), band_hz)

    def build_empty_map(self) -> AcousticMap:
        """Return the map of a silent recording."""
        exponent = self._method.exponent or self._options.alpha or 1.0
        return AcousticMap(np.zeros(self._grid.shape), exponent, [], np.empty(0), ())

    def compute_map(self, read_blocks: BlockReader) -> AcousticMap:
        """Return the acoustic map of the audio blocks that `read_blocks` yields.

        `read_blocks` is called once per pass, and there are at least two passes.
        """
        task, warnings = self._prepare_task(read_blocks)
        values = self._method.compute_map(task)
        values /= values.max() or 1
        exponent = self._method.exponent or task.alpha or 1.0
        sources = self._method.find_sources(task, values, exponent, self._options.within_db)
        result = AcousticMap(
            values.reshape(self._grid.shape), exponent, sources, task.stft.frequencies, warnings
        )
        return result if self._measured else self._remove_side_lobes(result, task.cross_spectra)

    def _prepare_task(self, read_blocks: BlockReader) -> tuple[ImagingTask, tuple[str, ...]]:
        """Return the imaging task and any warnings for the audio that `read_blocks` yields.

        The frames and bins are selected in one pass.
        """
        options, microphone_count = self._options, len(self._microphones)
        selection = Selection.from_spectra(
            self.stft.spectra(read_blocks("surveying"), microphone_count)
        )
        bins, excluded_band = selection.survey.find_informative_bins(), None
        grid_limit_hz = compute_grid_limit_hz(self._field, self._grid)
        if options.band_hz is None:
            spectrum = self.stft.frequencies[bins], selection.survey.powers[bins]
            in_band = select_default_band(*spectrum, grid_limit_hz)
            bins, excluded_band = bins[in_band], find_excluded_band(*spectrum, in_band)
        bins = bins[subsample_indices(len(bins), options.max_bin_count or len(bins))]
        self._budget.check_step(options.step, len(bins), len(bins))
        stft = self.stft.select_bins(bins)

        def read_spectra() -> Iterator[Complexes]:
            return selection.select_frames(stft.spectra(read_blocks("imaging"), microphone_count))

        task = ImagingTask(
            read_spectra,
            self._grid,
            self._measured or self._field,
            stft,
            selection.survey.select_bins(bins),
            options.alpha,
            options.source_count,
            options.solver_options,
        )
        return task, (
            *diagnose_frames(selection, stft),
            *diagnose_band(excluded_band),
            *diagnose_geometry(microphone_count, options.step, stft.frequencies[0] / grid_limit_hz),
        )

    def _remove_side_lobes(self, result: AcousticMap, cross_spectra: Complexes) -> AcousticMap:
        """Return `result` without the side lobes of the exterior sound in `cross_spectra`."""
        exterior = ExteriorAnalysis(
            self._grid,
            self._microphones,
            self._options.speed_of_sound,
            result.frequencies_hz,
            cross_spectra,
            np.reshape([(source.x, source.y) for source in result.sources], (-1, 2)),
        )
        flags = exterior.flag_side_lobes()
        retained = [source for source, flag in zip(result.sources, flags, strict=True) if not flag]
        return replace(
            result,
            sources=[
                replace(source, level_db=source.level_db - retained[0].level_db)
                for source in retained
            ],
            warnings=(*result.warnings, *diagnose_exterior(exterior, any(flags))),
        )
