"""The imaging methods, behind one interface."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import inf, log10
from typing import Any

import numpy as np

from ...support.arrays import Complexes, Floats
from ...support.errors import InputError, suggest_choice
from .beamforming import compute_cross_spectra, compute_srp, compute_srp_phat
from .dsm import PooledDsm, StackedDsm
from .greedy import run_clean, run_relax
from .grid import Grid
from .peaks import (
    find_local_maxima,
    is_significant,
    merge_spikes,
    select_above_clutter,
    select_above_floor,
)
from .sketch import Sketch
from .spectra import Stft, randomize_phases
from .steering import Steering
from .survey import Survey

__all__ = ["MAX_SOURCES", "METHODS", "ImagedSource", "ImagingTask", "Method", "check_method"]

MAX_SOURCES = 100
SPARSE_RANGE_DB, SMOOTH_RANGE_DB = 13.0, 7.0  # weaker peaks are artefacts and side lobes
DEFAULT_GREEDY_SOURCES = 8
# With the free field's 1 / r, the nearest microphone dominates a beam, so it rejects no echoes.
ROOM_FALLOFF = 0.5
# Below this range of growth exponents the sketch saturates; above it, the sound is steady.
HEAVY_TAILED_GROWTH = (0.5, 1.8)
MAX_CACHED_CELLS = 6000  # the Ψ of a larger grid is too large to retain between calls


@dataclass(frozen=True)
class ImagedSource:
    """A source in an acoustic map, at (`x`, `y`) in metres."""

    x: float
    y: float
    level_db: float  # at the array, relative to the strongest source


@dataclass(eq=False)
class ImagingTask:
    """The inputs of an imaging method."""

    read_spectra: Callable[[], Iterable[Complexes]]  # starts a pass over the selected frames
    grid: Grid
    steering: Steering
    stft: Stft
    survey: Survey
    alpha: float | None  # if None, `build_sketch` sets it
    source_count: int | None
    solver_options: Mapping[str, Any]  # keyword arguments of the DSM's `solve`
    cross_spectra: Complexes = field(init=False)  # valid after a pass of `iter_spectra`

    def iter_spectra(self) -> Iterator[Complexes]:
        """Yield one pass of spectra, and accumulate `cross_spectra` from them."""
        microphone_count = self.steering.shape[1]
        shape = (len(self.stft.bins), microphone_count, microphone_count)
        self.cross_spectra = np.zeros(shape, np.complex64)
        for batch in self.read_spectra():
            self.cross_spectra += compute_cross_spectra(batch)
            yield batch

    def build_sketch(self) -> Sketch:
        """Return the sketch of the spectra, first estimating and storing `alpha` if it is None."""
        sketch = self._accumulate_sketch(self.alpha or self.survey.alpha)
        if self.alpha is None and sketch.alpha < 2:
            minimum, maximum = HEAVY_TAILED_GROWTH
            if not minimum < sketch.estimate_growth_exponent() < maximum:
                sketch = self._accumulate_sketch(2.0)  # powers are additive for any distribution
        self.alpha = sketch.alpha
        return sketch

    def _accumulate_sketch(self, alpha: float) -> Sketch:
        magnitudes = self.survey.loud_magnitudes if alpha == 2 else self.survey.magnitudes
        sketch = Sketch(self.steering, self.stft, magnitudes, alpha)
        is_steady = 2 in (alpha, self.survey.alpha)
        for batch in randomize_phases(self.iter_spectra()) if is_steady else self.iter_spectra():
            sketch.add_spectra(batch)
        return sketch


@dataclass(frozen=True)
class Method:
    """An imaging method.

    Attributes:
        compute_map: Returns one value per cell.
        exponent: The map's values are amplitudes to this power. None means α.
        spike_exponent: The power of a sparse map's values that is additive. None for a smooth map.
        estimate_bytes: Returns the memory needed for a cell, microphone and bin count.
        options: The names of the tuning options that the method accepts.
        falloff: The `falloff` of the method's `NearField`.
    """

    compute_map: Callable[[ImagingTask], Floats]
    exponent: float | None
    spike_exponent: int | None
    estimate_bytes: Callable[[int, int, int], int]
    options: tuple[str, ...] = ()
    falloff: float = 1.0

    def find_sources(
        self, task: ImagingTask, values: Floats, exponent: float, within_db: float | None
    ) -> list[ImagedSource]:
        """Return the sources in the map `values`, which is amplitude to the power `exponent`.

        `task.source_count` and `within_db` limit the list. If both are None, it holds the peaks
        that are well above the map's clutter or floor.
        """
        frequencies, power = task.stft.frequencies, self.spike_exponent
        if power:
            peaks = merge_spikes(values**power, task.grid, task.steering, frequencies)
        else:
            peaks = find_local_maxima(values, task.grid)
        if task.source_count is None and within_db is None:
            peaks = select_above_clutter(peaks) if power else select_above_floor(peaks, values)
            within_db = SPARSE_RANGE_DB if power else SMOOTH_RANGE_DB
        peaks = peaks[: task.source_count or MAX_SOURCES]
        frame_count = task.survey.frame_count
        if not is_significant(peaks, task.steering, frequencies, task.cross_spectra, frame_count):
            return []
        db_per_decade = 20 / exponent / (power or 1)
        sources = [
            ImagedSource(peak.x, peak.y, db_per_decade * log10(peak.strength / peaks[0].strength))
            for peak in peaks
        ]
        return [source for source in sources if source.level_db >= -(within_db or inf)]


def check_method(name: str, options: Iterable[str]) -> None:
    """Raise `InputError` unless `name` is a method that accepts all the named `options`."""
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; {suggest_choice(name, METHODS)}")
    for option in options:
        if option not in METHODS[name].options:
            accepting = [other for other, method in METHODS.items() if option in method.options]
            raise InputError(f"--{option} is for {' and '.join(accepting)}, not for {name}")


def _solve_pooled(task: ImagingTask) -> Floats:
    is_cacheable = task.steering.shape[0] <= MAX_CACHED_CELLS
    build_dsm = _build_pooled_dsm if is_cacheable else _build_pooled_dsm.__wrapped__
    sketch = task.build_sketch()
    dsm = build_dsm(task.steering, task.stft, sketch.alpha)
    return dsm.solve(sketch.exponents(), **task.solver_options)


@lru_cache(maxsize=1)
def _build_pooled_dsm(steering: Steering, stft: Stft, alpha: float) -> PooledDsm:
    return PooledDsm(steering, stft.frequencies, alpha)


def _solve_stacked(task: ImagingTask) -> Floats:
    sketch = task.build_sketch()
    dsm = StackedDsm(task.steering, task.stft.frequencies, sketch.alpha)
    return dsm.solve(sketch.exponents(), **task.solver_options)


def _run_beamformer(beamformer: Callable[..., Floats], task: ImagingTask) -> Floats:
    return beamformer(task.steering, task.stft.frequencies, task.iter_spectra())


def _run_greedy_search(search: Callable[..., Floats], task: ImagingTask) -> Floats:
    for _ in task.iter_spectra():  # accumulates the cross-spectra
        pass
    source_count = task.source_count or min(DEFAULT_GREEDY_SOURCES, task.steering.shape[1] - 1)
    return search(task.steering, task.stft.frequencies, task.cross_spectra, source_count)


def _estimate_pooled_bytes(cell_count: int, _microphone_count: int, bin_count: int) -> int:
    return 4 * cell_count**2 + 64 * cell_count * bin_count


def _estimate_stacked_bytes(cell_count: int, _microphone_count: int, bin_count: int) -> int:
    return 4 * cell_count**2 * bin_count + 64 * cell_count * bin_count


def _estimate_greedy_bytes(cell_count: int, microphone_count: int, bin_count: int) -> int:
    return 8 * cell_count * microphone_count * bin_count


DSM_OPTIONS = ("alpha", "iterations")
METHODS = {
    "dsm": Method(_solve_pooled, None, 1, _estimate_pooled_bytes, DSM_OPTIONS, ROOM_FALLOFF),
    "dsm-paper": Method(
        _solve_stacked, None, 1, _estimate_stacked_bytes, (*DSM_OPTIONS, "beta", "sparsity")
    ),
    "srp": Method(partial(_run_beamformer, compute_srp), 1, None, lambda *_: 0),
    "srp-phat": Method(partial(_run_beamformer, compute_srp_phat), 2, None, lambda *_: 0),
    "clean": Method(partial(_run_greedy_search, run_clean), 1, 2, _estimate_greedy_bytes),
    "relax": Method(partial(_run_greedy_search, run_relax), 1, 2, _estimate_greedy_bytes),
}
