"""Steering vectors: the response of each microphone to a source at each grid cell."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from ...design.acoustics import SPEED_OF_SOUND
from ...support.arrays import Complexes, Floats, Ints
from ...support.errors import InputError
from ..geometry import compute_distances
from ..mixing import MIN_DISTANCE_M

__all__ = ["Measured", "NearField", "Steering"]


class Steering(Hashable, Protocol):
    """A hashable source of steering vectors. Equal instances give equal vectors, and share a Ψ."""

    @property
    def shape(self) -> tuple[int, int]:
        """The number of cells and the number of microphones."""

    def compute_vectors(self, frequency_hz: float) -> Complexes:
        """Return one unit-norm row per cell at `frequency_hz`, as C-ordered complex64."""


class NearField:
    """Steering vectors of spherical waves in a free field.

    Args:
        points: The cell positions in metres, of shape (cells, 3).
        microphones: The microphone positions in metres, of shape (microphones, 3).
        speed_of_sound: The speed of sound, in m/s.
        falloff: The gain is distance to the power −`falloff`; 1 gives equation 2.
    """

    def __init__(
        self,
        points: Floats,
        microphones: Floats,
        speed_of_sound: float = SPEED_OF_SOUND,
        falloff: float = 1.0,
    ) -> None:
        distances = compute_distances(points, microphones)
        gains = np.maximum(distances, MIN_DISTANCE_M) ** -falloff
        self.gains = (gains / np.linalg.norm(gains, axis=1, keepdims=True)).astype(np.float32)
        # A delay common to all microphones has no effect, so remove it to keep precision.
        path_differences = distances - distances.mean(axis=1, keepdims=True)
        self.delays_s = (path_differences / speed_of_sound).astype(np.float32)
        self.shape: tuple[int, int] = (len(points), len(microphones))

    def compute_vectors(self, frequency_hz: float) -> Complexes:
        phases = self.delays_s * np.float32(-2 * np.pi * frequency_hz)
        vectors = np.empty(self.shape, np.complex64)
        np.multiply(np.cos(phases), self.gains, out=vectors.real)
        np.multiply(np.sin(phases), self.gains, out=vectors.imag)
        return vectors

    @cached_property
    def _comparison_key(self) -> tuple[tuple[int, int], bytes, bytes]:
        return self.shape, self.gains.tobytes(), self.delays_s.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NearField) and self._comparison_key == other._comparison_key

    def __hash__(self) -> int:
        return hash(self._comparison_key)


class Measured:
    """Steering vectors from impulse `responses`, (cells, microphones, samples), at `rate` Hz."""

    def __init__(self, responses: Floats, rate: float) -> None:
        self.responses, self.rate = np.asarray(responses, np.float32), rate
        if self.responses.ndim != 3 or not np.isfinite(self.responses).all():
            raise InputError(
                "responses must be finite, and of shape (cells, microphones, samples); "
                f"got shape {self.responses.shape}"
            )
        if not (is_nonzero := self.responses.any(axis=(1, 2))).all():
            raise InputError(f"the responses of cell {is_nonzero.argmin()} are all zero")
        self.shape: tuple[int, int] = (self.responses.shape[0], self.responses.shape[1])

    def compute_vectors(self, frequency_hz: float) -> Complexes:
        taps = np.arange(self.responses.shape[2])
        phasor = np.exp(-2j * np.pi * frequency_hz / self.rate * taps).astype(np.complex64)
        # Use real and imaginary columns, to avoid a complex copy of the responses.
        parts = self.responses.reshape(-1, len(taps)) @ phasor.view(np.float32).reshape(-1, 2)
        vectors = parts.view(np.complex64).reshape(self.shape)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    @classmethod
    def from_grid_responses(
        cls, responses: Floats, shape: tuple[int, ...], channels: Sequence[int] | Ints, rate: float
    ) -> Self:
        """Return the steering of the selected `channels` of `responses`, sampled at `rate` Hz.

        `responses` must have the shape `shape` + (samples,), where `shape` is (x, y, channels).
        """
        if np.shape(responses)[:-1] != shape:
            raise InputError(
                f"responses must have the shape {shape} + (samples,); got {np.shape(responses)}"
            )
        selected = np.take(responses, channels, axis=2)
        return cls(selected.reshape(-1, *selected.shape[2:]), rate)
