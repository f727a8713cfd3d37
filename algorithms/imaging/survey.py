"""Estimates that the paper leaves open: the signal level, the exponent α and the useful bins."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import ndimage

from ...support.arrays import Complexes, Floats, Ints
from ...support.errors import InputError

__all__ = ["MIN_RELATIVE_COHERENCE", "Survey", "SurveyAccumulator"]

CHUNK_FRAMES = 16  # keeps the temporary arrays small
MAX_STEADY_BURSTINESS = 1.3  # burstiness: 1 for a tone, 1.18 for Gaussian noise, 1.5 for babble
DYNAMIC_RANGE_DB = 50  # below the loudest bin
# A bin LEAKAGE_DB below another within LEAKAGE_BINS contains only spectral leakage.
LEAKAGE_DB, LEAKAGE_BINS = 25, 12
MIN_RELATIVE_COHERENCE = 0.1  # relative to the most coherent bin
CHANCE_COHERENCE = 3  # times 1 / frame count, the coherence of uncorrelated channels


@dataclass(frozen=True, eq=False)
class Survey:
    """Per-bin statistics. They are ratios of sums over frames, so silence does not affect them."""

    frame_count: int
    magnitudes: Floats  # the typical norm of the microphone vector
    loud_magnitudes: Floats  # the same norm, weighted by each frame's power
    powers: Floats
    burstiness: Floats  # E|x| E|x|³ / (E|x|²)² at a microphone
    coherence: Floats  # magnitude-squared, between consecutive microphones

    @classmethod
    def of(cls, spectra: Iterable[Complexes]) -> Survey:
        """Return the per-bin statistics of `spectra`, which needs only a few seconds of audio."""
        accumulator = SurveyAccumulator()
        for batch in spectra:
            accumulator.add(batch)
        return accumulator.compute_survey()

    @property
    def alpha(self) -> float:
        """The suggested α: 1 for impulsive sound, as in the paper, and 2 for steady sound."""
        return 2.0 if np.median(self.burstiness) < MAX_STEADY_BURSTINESS else 1.0

    def find_informative_bins(self) -> Ints:
        """Return the indices of the bins with coherent sound, not leakage or microphone noise.

        All bins have the same weight in a sketch, so other bins would only blur the map.
        """
        local_maxima = ndimage.maximum_filter1d(self.powers, 2 * LEAKAGE_BINS + 1)
        is_loud = self.powers >= self.powers.max() * 10 ** (-DYNAMIC_RANGE_DB / 10)
        is_loud &= self.powers >= local_maxima * 10 ** (-LEAKAGE_DB / 10)
        max_coherence = self.coherence[is_loud].max()
        threshold = np.clip(
            CHANCE_COHERENCE / self.frame_count,
            MIN_RELATIVE_COHERENCE * max_coherence,
            max_coherence / 2,
        )
        return np.flatnonzero(is_loud & (self.coherence >= threshold))

    def select_bins(self, indices: Ints) -> Survey:
        """Return the survey of the bins at `indices`."""
        statistics = (getattr(self, field.name) for field in fields(self)[1:])
        return Survey(self.frame_count, *(values[indices] for values in statistics))


class SurveyAccumulator:
    """The sums over frames from which a `Survey` is computed. `+` merges two accumulators."""

    def __init__(self) -> None:
        self.frame_count = 0
        self._totals: list[Any] = [0.0] * 7

    def add(self, spectra: Complexes) -> None:
        for offset in range(0, spectra.shape[1], CHUNK_FRAMES):
            chunk = spectra[:, offset : offset + CHUNK_FRAMES]
            magnitudes = np.abs(chunk).astype(np.float64)  # the cubes can overflow float32
            squares = magnitudes**2
            norms = np.sqrt(squares.sum(axis=2))
            cross_spectra = chunk[..., 1:] * chunk[..., :-1].conj()
            terms = (
                np.sqrt(norms),
                norms,
                norms**3,
                magnitudes,
                squares,
                magnitudes * squares,
                cross_spectra,
            )
            for index, term in enumerate(terms):
                self._totals[index] += term.sum(axis=1, dtype=np.result_type(term, float))
        self.frame_count += spectra.shape[1]

    def __add__(self, other: SurveyAccumulator) -> SurveyAccumulator:
        total = SurveyAccumulator()
        total.frame_count = self.frame_count + other.frame_count
        total._totals = list(map(np.add, self._totals, other._totals, strict=True))
        return total

    def compute_survey(self) -> Survey:
        if not self.frame_count:
            raise InputError("a survey needs at least one complete non-silent frame; got none")
        roots, norms, cubes, first_moments, second_moments, third_moments, cross_spectra = (
            self._totals
        )
        return Survey(
            self.frame_count,
            magnitudes=_divide_safely(norms, roots) ** 2,
            loud_magnitudes=_divide_safely(cubes, second_moments.sum(axis=1)),
            powers=second_moments.sum(axis=1),
            burstiness=np.median(
                _divide_safely(first_moments * third_moments, second_moments**2), axis=1
            ),
            coherence=_divide_safely(
                np.abs(cross_spectra) ** 2, second_moments[:, 1:] * second_moments[:, :-1]
            ).mean(axis=1),
        )


def _divide_safely(numerator: Floats, denominator: Floats) -> Floats:
    return np.asarray(numerator / np.where(denominator > 0, denominator, 1))
