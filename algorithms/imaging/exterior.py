"""Detection of sound from outside the grid, which appears in a map as false sources."""

from collections.abc import Sequence

import numpy as np

from ...support.arrays import Complexes, Floats
from .grid import Grid
from .spectra import subsample_indices
from .steering import NearField

__all__ = ["ExteriorAnalysis"]

type Positions = Floats | Sequence[Floats]  # each is (x, y) on the grid's plane

MAX_FREQUENCIES = 12
SINE_COUNT, MAX_SINE = 51, 0.99  # the scan is uniform in the direction sines
REFINEMENT_STEPS = 4
MAX_WAVES = 5
MIN_RESIDUAL_FRACTION = 0.12
# On reverberation alone, the scan's strongest beam is within this many sigmas of the mean.
THRESHOLD_SIGMAS = 7
CORRELATED_BINS = 4  # adjacent bins that are not independent
MIN_TOTAL_FRACTION = 0.03  # of the recording's power
MIN_EXTERIOR_RATIO = 1.02  # of the power outside the area to the largest inside
# A source whose unique power is below this fraction of the exterior power is a side lobe.
SIDE_LOBE_FRACTION = 0.02
MIN_PROJECTED_NORM = 0.1  # normalising a shorter vector would amplify its errors
SINGLE_WAVE_FRACTION = 0.85  # reverberation keeps a source in a room below this
EXPLAINING_SOURCES, MIN_EXPLAINED_FRACTION = 3, 0.5


class ExteriorAnalysis:
    """Extracts the dominant waves from the cross-spectra, one at a time, over the whole plane.

    All powers are fractions of a bin's power, averaged over the bins.

    Args:
        grid: The imaged grid, which defines the plane and the area.
        microphones: The microphone positions, of shape (microphones, 3).
        speed_of_sound: The speed of sound, in m/s.
        frequencies: The frequency of each bin, in Hz.
        cross_spectra: The cross-spectral matrices, of shape (bins, microphones, microphones).
        source_positions: The (x, y) of the map's sources, strongest first.
    """

    def __init__(
        self,
        grid: Grid,
        microphones: Floats,
        speed_of_sound: float,
        frequencies: Floats,
        cross_spectra: Complexes,
        source_positions: Floats,
    ) -> None:
        self._height, self._microphones = grid.height, microphones
        self._speed_of_sound = speed_of_sound
        bins = subsample_indices(len(frequencies), MAX_FREQUENCIES)
        self._frequencies, self._source_positions = frequencies[bins], source_positions
        bin_powers = np.einsum("fkk->f", cross_spectra[bins]).real
        self._cross_spectra = cross_spectra[bins] / bin_powers[:, None, None]
        self._corners = np.array([[grid.x[0], grid.y[0]], [grid.x[-1], grid.y[-1]]])
        *self._centre, array_height = microphones.mean(axis=0)
        self._range = max(abs(grid.height - array_height), np.ptp(self._corners, axis=0).max() / 2)

        independent_bins = np.clip(len(frequencies) / CORRELATED_BINS, 1, MAX_FREQUENCIES)
        chance_fraction = (1 + THRESHOLD_SIGMAS / np.sqrt(independent_bins)) / len(microphones)
        waves = self._find_waves(max(MIN_RESIDUAL_FRACTION, chance_fraction))
        is_exterior = [
            self._is_exterior(wave, _delete_row(waves, index)) for index, wave in enumerate(waves)
        ]
        self.exterior_positions = self._project_to_plane(waves[is_exterior])  # strongest first
        self.strongest_is_exterior = any(is_exterior[:1])

    def flag_side_lobes(self) -> list[bool]:
        """Return, for each source of the map, whether the exterior waves explain all its power."""
        if not len(self.exterior_positions):
            return [False] * len(self._source_positions)
        confirmed = list(self.exterior_positions)
        is_side_lobe = np.ones(len(self._source_positions), bool)
        min_power = SIDE_LOBE_FRACTION * (1 - self._compute_residual_power(confirmed))
        # Confirm the strongest source first, so that an adjacent side lobe cannot absorb its power.
        while is_side_lobe.any():
            noise = self._compute_residual_power(confirmed) / len(self._microphones)
            unique_powers = self._compute_unique_powers(self._source_positions, confirmed)
            unique_powers = (unique_powers - noise) * is_side_lobe
            if unique_powers.max() <= min_power:
                break
            is_side_lobe[unique_powers.argmax()] = False
            if len(confirmed) < len(self._microphones) // 2:
                confirmed.append(self._source_positions[unique_powers.argmax()])
        return list(is_side_lobe)

    def is_unexplained(self) -> bool:
        """Return whether one wave dominates, but the map's strongest sources explain little."""
        strongest = np.linalg.eigvalsh(self._cross_spectra)[:, -1].mean()
        explained = 1 - self._compute_residual_power(self._source_positions[:EXPLAINING_SOURCES])
        return bool(
            len(self._source_positions)
            and strongest > SINGLE_WAVE_FRACTION
            and explained < MIN_EXPLAINED_FRACTION
        )

    def _is_exterior(self, sines: Floats, others: Floats) -> bool:
        """Return whether the wave at `sines` fits better than every position inside the area.

        The power explained by the waves at `others` is excluded. An interior position can fit
        equally well: a linear array, for example, has a mirror ambiguity.
        """
        position, other_positions = self._project_to_plane(sines), self._project_to_plane(others)
        candidates = np.vstack([position.clip(*self._corners), self._source_positions])
        powers = self._compute_unique_powers(candidates, other_positions)
        offset = candidates[powers.argmax()] - self._centre
        initial_sines = offset / np.hypot(self._range, np.linalg.norm(offset))
        best = self._refine_direction(initial_sines, others)
        powers = self._compute_unique_powers(
            [position, self._project_to_plane(best).clip(*self._corners), *candidates],
            other_positions,
        )
        return bool(powers[0] > MIN_EXTERIOR_RATIO * powers[1:].max())

    def _find_waves(self, min_fraction: float) -> Floats:
        """Return the direction sines of the dominant waves, strongest first.

        Each has at least `min_fraction` of the power that remains after the stronger waves.
        """
        sines = _build_square_grid(np.linspace(-1, 1, SINE_COUNT))
        sines = sines[np.linalg.norm(sines, axis=1) < MAX_SINE]
        scan = self._compute_vectors(self._project_to_plane(sines))
        waves = np.empty((0, 2))
        for _ in range(min(MAX_WAVES, len(self._microphones) // 3)):
            positions = self._project_to_plane(waves)
            residual = self._compute_residual(positions)
            beam_powers = _compute_mean_beam_powers(scan, residual)
            best = self._refine_direction(sines[beam_powers.argmax()], waves)
            power = self._compute_unique_powers(self._project_to_plane(best), positions)[0]
            if power < max(min_fraction * _compute_mean_power(residual), MIN_TOTAL_FRACTION):
                break
            waves = np.vstack([waves, best])
            for index in 2 * list(range(len(waves))):  # waves within one beam bias each other
                waves[index] = self._refine_direction(waves[index], _delete_row(waves, index))
        return waves

    def _refine_direction(self, sines: Floats, others: Floats) -> Floats:
        other_positions = self._project_to_plane(others)
        for step in range(REFINEMENT_STEPS):
            candidates = sines + _build_square_grid(np.arange(-4.0, 5, 2)) / SINE_COUNT / 2**step
            positions = self._project_to_plane(candidates)
            sines = candidates[self._compute_unique_powers(positions, other_positions).argmax()]
        return sines

    def _project_to_plane(self, sines: Floats) -> Floats:
        squares = np.minimum((sines**2).sum(axis=-1, keepdims=True), MAX_SINE**2)
        return np.asarray(self._centre + self._range * sines / np.sqrt(1 - squares))

    def _compute_vectors(self, positions: Positions) -> Complexes:
        """Return the steering vectors of `positions`, of shape (bins, positions, microphones)."""
        points = np.insert(np.reshape(positions, (-1, 2)), 2, self._height, axis=1)
        field = NearField(points, self._microphones, self._speed_of_sound)
        return np.array([field.compute_vectors(frequency_hz) for frequency_hz in self._frequencies])

    def _project_out(self, vectors: Complexes, positions: Positions) -> Complexes:
        """Return the component of `vectors` orthogonal to the steering vectors of `positions`."""
        if not len(positions):
            return vectors
        basis = np.linalg.qr(self._compute_vectors(positions).swapaxes(1, 2)).Q
        return np.asarray(vectors - vectors @ basis.conj() @ basis.swapaxes(1, 2))

    def _compute_residual(self, positions: Positions) -> Complexes:
        half = self._project_out(self._cross_spectra.swapaxes(1, 2), positions)
        return self._project_out(half.conj().swapaxes(1, 2), positions).swapaxes(1, 2)

    def _compute_residual_power(self, positions: Positions) -> float:
        return _compute_mean_power(self._compute_residual(positions))

    def _compute_unique_powers(self, positions: Positions, others: Positions) -> Floats:
        """Return the power explained by each of `positions` and by none of `others`."""
        vectors = self._project_out(self._compute_vectors(positions), others)
        norms = np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), MIN_PROJECTED_NORM)
        return _compute_mean_beam_powers(vectors / norms, self._cross_spectra)


def _delete_row(rows: Floats, index: int) -> Floats:
    return np.delete(rows, index, axis=0)


def _build_square_grid(side: Floats) -> Floats:
    return np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)


def _compute_mean_beam_powers(vectors: Complexes, cross_spectra: Complexes) -> Floats:
    return np.asarray(np.vecdot(vectors, vectors @ cross_spectra.swapaxes(1, 2)).real.mean(axis=0))


def _compute_mean_power(cross_spectra: Complexes) -> float:
    return float(np.einsum("fkk->f", cross_spectra).real.mean())
