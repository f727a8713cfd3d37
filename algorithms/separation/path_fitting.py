"""Least-squares fitting of the free-field paths to a recording.

With more microphones than sources, the sources span only a subspace of each frequency bin. The
residual outside that subspace is smallest when the paths are correct.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from ...support.arrays import Complexes, Floats
from ..mixing import Paths

__all__ = ["Bands", "PathFit", "Spectra", "fit_paths"]

MIN_FREQUENCY_HZ = 80.0  # excludes hum and rumble
BAND_COUNT = 256
STRONGEST_FRACTION, MAX_BINS = 0.1, 1500
SEARCH_RADIUS_M, GRID_POINTS, GRID_BINS = 0.42, 15, 200  # the grid search around each position
SEARCH_HZ, STAGES_HZ = 600.0, (1200.0, 4000.0)  # low frequencies tolerate a poor initial position
PATH_SIGMA_M, LOG_GAIN_SIGMA = 0.03, 0.35  # prior deviations of a path from the geometry
DATA_WEIGHT = 300  # the weight of the data relative to the priors
# Refined positions or paths are accepted only if they reduce the misfit to these fractions.
MAX_POSITION_MISFIT_RATIO, MAX_PATH_MISFIT_RATIO = 0.97, 0.85
# A fraction of the power. Without it, a compact array shifts a source's range for a tiny gain.
MIN_IMPROVEMENT = 1e-6
INTEGER_TOLERANCE = 0.04  # samples


class Bands(NamedTuple):
    """A long-term power spectrum: each band's centroid and its fraction of the total power."""

    frequencies_hz: Floats
    power_fractions: Floats


@dataclass(frozen=True, eq=False)
class Spectra:
    """Time-frequency bins of a recording."""

    rate: float
    frequencies_hz: Floats
    values: Complexes  # (microphones, bins)
    levels: Floats  # the RMS of each microphone, by which `values` is normalised

    @classmethod
    def from_segments(cls, segments: Floats, rate: float) -> Self:
        """Return the time-frequency bins of `segments`, which are sampled at `rate` Hz.

        `segments` has the shape (segments, samples, microphones).
        """
        window = np.hanning(segments.shape[1] + 2)[1:-1, np.newaxis]
        frequencies_hz = fft.rfftfreq(len(window), 1 / rate)
        in_band = (frequencies_hz >= MIN_FREQUENCY_HZ) & (frequencies_hz < 0.48 * rate)
        values = np.hstack([fft.rfft(segment * window, axis=0)[in_band].T for segment in segments])
        levels = np.sqrt(np.mean(np.abs(values) ** 2, axis=1))
        levels += 1e-6 * levels.max() or 1.0
        return cls(
            rate,
            np.tile(frequencies_hz[in_band], len(segments)),
            values / levels[:, np.newaxis],
            levels,
        )

    @property
    def powers(self) -> Floats:
        return np.asarray((self.values.real**2 + self.values.imag**2).sum(axis=0))

    def select_strongest(self, max_frequency_hz: float = np.inf, max_count: int = MAX_BINS) -> Self:
        """Return at most `max_count` of the strongest bins up to `max_frequency_hz`.

        These are the least affected by noise. Their levels are compressed, so that a quiet source
        also influences the fit, and normalised to a total power of 1.
        """
        powers = self.powers
        limit_hz = np.maximum(max_frequency_hz, self.frequencies_hz.min())
        band = np.flatnonzero(self.frequencies_hz <= limit_hz)
        count = int(np.ceil(len(band) * STRONGEST_FRACTION))
        loudest = band[np.argsort(powers[band])[-min(count, 4 * max_count) :]]
        selected = np.sort(loudest)[:: -(-len(loudest) // max_count)]
        values = self.values[:, selected] / (powers[selected] + 1e-30) ** 0.25
        return replace(
            self,
            frequencies_hz=self.frequencies_hz[selected],
            values=values / (np.linalg.norm(values) or 1),
        )

    def compute_bands(self) -> Bands:
        """Return the long-term power spectrum."""
        frequencies_hz, powers = self.frequencies_hz, self.powers + 1e-30
        band = (np.sqrt(frequencies_hz / frequencies_hz.max()) * BAND_COUNT).astype(np.int64)
        totals, moments = np.bincount(band, powers), np.bincount(band, powers * frequencies_hz)
        return Bands(moments[totals > 0] / totals[totals > 0], totals[totals > 0] / totals.sum())

    def compute_residual(self, paths: Paths) -> Complexes:
        """Return the component of each bin that no source signals can produce through `paths`."""
        remainders = [
            *paths.compute_steering(self.frequencies_hz) / self.levels[:, np.newaxis],
            self.values,
        ]
        while len(remainders) > 1:  # Gram-Schmidt, on all the bins at once
            direction, *remainders = remainders
            dual = direction.conj() / ((np.abs(direction) ** 2).sum(axis=0) + 1e-30)
            remainders = [item - direction * (dual * item).sum(axis=0) for item in remainders]
        return np.asarray(remainders[0])

    def compute_misfit(self, paths: Paths) -> float:
        """Return the power of the residual for `paths`."""
        return float(np.linalg.norm(self.compute_residual(paths)) ** 2)


class PathFit(NamedTuple):
    """The fitted source positions and paths, and the power that they leave unexplained."""

    positions: Floats
    paths: Paths
    residual_db: float | None  # None if there are no more microphones than sources
    relative_noise: float  # the RMS of the residual over all bins, relative to the recording


def fit_paths(
    spectra: Spectra,
    positions: Floats,
    microphones: Floats,
    speed_of_sound: float,
    *,
    refine: bool = True,
) -> PathFit:
    """Fit the source `positions` and the paths to `microphones` so that they explain `spectra`.

    The x and y coordinates are fitted first, then small deviations of each path's delay and gain.

    Args:
        spectra: The time-frequency bins of the recording.
        positions: The initial source positions in metres, of shape (sources, 3).
        microphones: The microphone positions in metres, of shape (microphones, 3).
        speed_of_sound: The speed of sound, in m/s.
        refine: If false, keep `positions` and only measure the residual.

    Returns:
        The fit. Its `residual_db` is 0 if the paths explain no more than arbitrary paths would.
    """

    def build_paths(candidate: Floats) -> Paths:
        return Paths.from_free_field(candidate, microphones, speed_of_sound)

    residual_fraction, paths = 1 - len(positions) / len(microphones), build_paths(positions)
    if not residual_fraction:
        return PathFit(positions, paths, None, 0.0)
    bins = spectra.select_strongest()
    if refine:
        starts = [positions]
        if bins.compute_misfit(paths) > 0.003 * residual_fraction:
            low_bins = spectra.select_strongest(SEARCH_HZ, GRID_BINS)
            starts.append(_search_grid(low_bins, positions, build_paths))
        stages = [*map(spectra.select_strongest, STAGES_HZ), bins]
        candidates = [_refine_positions(stages, start, build_paths) for start in starts]
        best = min(candidates, key=lambda candidate: bins.compute_misfit(build_paths(candidate)))
        max_misfit = MAX_POSITION_MISFIT_RATIO * bins.compute_misfit(paths) - MIN_IMPROVEMENT
        if bins.compute_misfit(build_paths(best)) < max_misfit:
            positions = best
        refined = _refine_paths(bins, build_paths(positions), speed_of_sound)
        if not np.array_equal(refined.delays_s, paths.delays_s):
            paths = _snap_delays(refined, spectra.rate)
    stride = slice(None, None, len(spectra.frequencies_hz) // (8 * MAX_BINS) + 1)
    unweighted = replace(
        spectra, frequencies_hz=spectra.frequencies_hz[stride], values=spectra.values[:, stride]
    )
    relative_noise = np.sqrt(
        unweighted.compute_misfit(paths) / residual_fraction / (unweighted.powers.sum() or 1)
    )
    residual_db = 10 * np.log10(bins.compute_misfit(paths) / residual_fraction + 1e-12)
    return PathFit(positions, paths, float(residual_db), float(relative_noise))


def _search_grid(
    bins: Spectra, positions: Floats, build_paths: Callable[[Floats], Paths]
) -> Floats:
    """Return the source positions on a grid around `positions` that best fit `bins`.

    Each source is optimised in turn, in two passes. `build_paths` converts positions to paths.
    """
    offsets = np.linspace(-SEARCH_RADIUS_M, SEARCH_RADIUS_M, GRID_POINTS)
    grid = np.stack(np.meshgrid(offsets, offsets, [0.0]), axis=-1).reshape(-1, 3)
    best = positions
    for source in 2 * list(range(len(positions))):
        trials = np.repeat(best[np.newaxis], len(grid), axis=0)
        trials[:, source] = positions[source] + grid
        misfits = [bins.compute_misfit(build_paths(trial)) for trial in trials]
        if min(misfits) < MAX_POSITION_MISFIT_RATIO * bins.compute_misfit(build_paths(best)):
            best = trials[np.argmin(misfits)]
    return best


def _refine_positions(
    stages: list[Spectra], start: Floats, build_paths: Callable[[Floats], Paths]
) -> Floats:
    def apply_offsets(offsets: Floats) -> Floats:
        return start + np.pad(offsets.reshape(-1, 2) * SEARCH_RADIUS_M, [(0, 0), (0, 1)])

    offsets: Floats = np.zeros(2 * len(start))
    for bins in stages:
        offsets = _solve_gauss_newton(
            bins, lambda trial: build_paths(apply_offsets(trial)), offsets
        )
    return apply_offsets(offsets)


def _refine_paths(bins: Spectra, paths: Paths, speed_of_sound: float) -> Paths:
    """Return `paths` with each delay and gain fitted to `bins`.

    This compensates for errors in the microphone positions and gains, the height and
    `speed_of_sound`. `paths` is returned unchanged if the misfit decreases only slightly.
    """

    def perturb_paths(deviations: Floats) -> Paths:
        lengths, gains = deviations.reshape(2, *paths.gains.shape)
        return Paths(
            paths.delays_s + lengths * PATH_SIGMA_M / speed_of_sound,
            paths.gains * np.exp(gains * LOG_GAIN_SIGMA),
        )

    refined = perturb_paths(
        _solve_gauss_newton(bins, perturb_paths, np.zeros(2 * paths.gains.size))
    )
    is_improved = (
        bins.compute_misfit(refined)
        < MAX_PATH_MISFIT_RATIO * bins.compute_misfit(paths) - MIN_IMPROVEMENT
    )
    return refined if is_improved else paths


def _snap_delays(paths: Paths, rate: float) -> Paths:
    """Return `paths` with rounded delays if they differ by whole samples at `rate` Hz.

    This is the case in a simulated mixture.

    A recording determines only the differences between delays; rounding fixes the emission time.
    """
    exact = paths.delays_s * rate
    common = np.angle(np.exp(2j * np.pi * exact).sum(axis=1, keepdims=True)) / (2 * np.pi)
    integer_delays = np.rint(exact - common)
    if (
        np.abs(exact - common - integer_delays).max() > INTEGER_TOLERANCE
        or np.abs(common).max() > 0.45
    ):
        return paths
    return Paths(integer_delays / rate, paths.gains)


def _solve_gauss_newton(
    bins: Spectra, model: Callable[[Floats], Paths], parameters: Floats
) -> Floats:
    """Return the `parameters` of `model` that best fit `bins`, by Gauss-Newton iteration.

    `parameters` is the initial value, in units of the prior deviations, and is regularised towards
    zero.
    """

    def compute_errors(trial: Floats) -> Floats:
        return np.ascontiguousarray(bins.compute_residual(model(trial))).view(np.float64).ravel()

    errors = compute_errors(parameters)
    for _ in range(8):
        regularization = errors @ errors / DATA_WEIGHT + 1e-12
        perturbations = 1e-5 * np.eye(len(parameters))
        jacobian = (
            np.array(
                [
                    compute_errors(parameters + perturbation) - errors
                    for perturbation in perturbations
                ]
            )
            / 1e-5
        )
        hessian = jacobian @ jacobian.T + regularization * np.eye(len(parameters))
        update = np.linalg.solve(hessian, jacobian @ errors + regularization * parameters)
        cost = errors @ errors + regularization * parameters @ parameters
        for trial in (parameters - update, parameters - update / 2, parameters - update / 8):
            trial_errors = compute_errors(trial)
            if (
                improvement := 1
                - (trial_errors @ trial_errors + regularization * trial @ trial) / (cost or 1)
            ) > 0:
                parameters, errors = trial, trial_errors
                break
        if improvement < 0.01:
            break
    return parameters
