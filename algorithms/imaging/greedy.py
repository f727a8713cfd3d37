"""Greedy baselines that subtract one source at a time: wideband CLEAN and RELAX.

After Wang, Li, Stoica, Sheplak and Nishida (2004), as the sketching paper describes them. A
source's waveform is a linear function of the microphone signals, so both methods need only the
cross-spectra.
"""

import numpy as np

from ...support.arrays import Complexes, Floats
from .beamforming import compute_beam_powers
from .steering import Steering

__all__ = ["run_clean", "run_relax"]

MAX_ROUNDS = 5


def run_clean(
    steering: Steering, frequencies: Floats, cross_spectra: Complexes, source_count: int
) -> Floats:
    """Return each cell's amplitude after extracting `source_count` sources from `cross_spectra`.

    Each iteration subtracts the strongest beam.

    Args:
        steering: The steering vectors of the grid.
        frequencies: The frequency of each bin, in Hz.
        cross_spectra: The cross-spectral matrices, of shape (bins, microphones, microphones).
        source_count: The number of sources to extract.
    """
    model = _SourceModel(steering, frequencies, cross_spectra)
    for _ in range(source_count):
        model.add_source()
    return model.compute_amplitudes()


def run_relax(
    steering: Steering, frequencies: Floats, cross_spectra: Complexes, source_count: int
) -> Floats:
    """Return each cell's amplitude after fitting `source_count` sources to `cross_spectra`.

    After each new source, all sources are re-estimated in turn until none changes its cell.
    `steering` and `frequencies` are as for `run_clean`.
    """
    model = _SourceModel(steering, frequencies, cross_spectra)
    model.add_source()
    for _ in range(source_count - 1):
        model.add_source()
        for _ in range(MAX_ROUNDS):
            previous_cells = list(model.cells)
            for _ in previous_cells:
                model.remove_oldest_source()
                model.add_source()
            if model.cells == previous_cells:
                break
    return model.compute_amplitudes()


class _SourceModel:
    """The sources estimated so far: each has a cell, and a filter per bin for its waveform."""

    def __init__(self, steering: Steering, frequencies: Floats, cross_spectra: Complexes) -> None:
        self.vectors = np.empty((len(frequencies), *steering.shape), np.complex64)
        for index, frequency_hz in enumerate(frequencies):
            self.vectors[index] = steering.compute_vectors(frequency_hz)
        self.cross_spectra = cross_spectra
        self.cells: list[int] = []
        self.filters = np.empty((len(frequencies), 0, steering.shape[1]), np.complex64)

    def add_source(self) -> None:
        """Add the cell with the strongest beam in the residual of the current sources."""
        explained = self.vectors[:, self.cells].swapaxes(1, 2) @ self.filters
        residual_filter = np.eye(explained.shape[1], dtype=np.complex64) - explained
        residual = residual_filter @ self.cross_spectra @ residual_filter.conj().swapaxes(1, 2)
        cell = int(np.argmax(sum(map(compute_beam_powers, self.vectors, residual, strict=True))))
        self.cells.append(cell)
        self.filters = np.hstack([self.filters, self.vectors[:, [cell]].conj() @ residual_filter])

    def remove_oldest_source(self) -> None:
        self.cells, self.filters = self.cells[1:], self.filters[:, 1:]

    def compute_amplitudes(self) -> Floats:
        powers = sum(map(compute_beam_powers, self.filters.conj(), self.cross_spectra, strict=True))
        return np.sqrt(np.bincount(self.cells, np.maximum(powers, 0), self.vectors.shape[1]))
