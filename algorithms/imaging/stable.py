"""The signal model: independent isotropic α-stable sources, mixed by their steering vectors."""

import numpy as np

from ...support.arrays import Complexes, Floats
from ...support.errors import InputError
from .steering import Steering

__all__ = ["draw_mixture", "draw_stable", "validate_alpha"]

MIN_ALPHA = 0.1  # below this, the factor 2^(1/α) of equation 8 suppresses any signal


def validate_alpha(alpha: float) -> float:
    """Return `alpha` as a float; raise `InputError` unless it is from `MIN_ALPHA` to 2."""
    if not MIN_ALPHA <= alpha <= 2:
        raise InputError(f"alpha must be at least {MIN_ALPHA} and at most 2, not {alpha:g}")
    return float(alpha)


def draw_stable(alpha: float, shape: tuple[int, ...], generator: np.random.Generator) -> Complexes:
    """Return an array of `shape` with isotropic complex `alpha`-stable draws from `generator`.

    Each value s has E exp(i Re(θ* s)) = exp(−|θ|^α), which is equation 3 with a scale of 1. It is a
    Gaussian whose variance is a positive (α/2)-stable variate, from Kanter's formula.
    """
    half_alpha = validate_alpha(alpha) / 2
    variances = np.ones(shape)
    if half_alpha < 1:
        angles, exponentials = (
            np.pi * (1 - generator.random(shape)),
            generator.exponential(size=shape),
        )
        tails = (np.sin((1 - half_alpha) * angles) / exponentials) ** (1 / half_alpha - 1)
        variances = tails * np.sin(half_alpha * angles) / np.sin(angles) ** (1 / half_alpha)
    real, imaginary = generator.standard_normal((2, *shape))
    return np.asarray(np.sqrt(2 * variances) * (real + 1j * imaginary))


def draw_mixture(
    steering: Steering,
    frequencies: Floats,
    scales: Floats,
    alpha: float,
    frame_count: int,
    generator: np.random.Generator,
) -> Complexes:
    """Draw `frame_count` frames of spectra from the mixture of equation 1 with source `scales`.

    Args:
        steering: The steering vectors of the grid.
        frequencies: The frequency of each bin, in Hz.
        scales: The scale of the source at each cell; 0 where there is none.
        alpha: The characteristic exponent α.
        frame_count:The number of frames to draw.
        generator: The source of random numbers.

    Returns:
        Spectra of shape (bins, frames, microphones).
    """
    active = np.flatnonzero(scales)
    sources = draw_stable(alpha, (len(frequencies), frame_count, len(active)), generator)
    vectors = np.array(
        [steering.compute_vectors(frequency_hz)[active] for frequency_hz in frequencies]
    )
    return np.asarray(sources * scales[active] ** (1 / alpha) @ vectors)
