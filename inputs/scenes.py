"""Simulated recordings: sources in free field, or in a shoebox room by the image method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from ..algorithms.geometry import compute_azimuths_deg, compute_distances
from ..algorithms.mixing import MIN_DISTANCE_M
from ..design.acoustics import SPEED_OF_SOUND
from ..support.arrays import Floats
from ..support.errors import InputError

__all__ = ["Room", "Scene", "check_scene_size"]

WALL_CLEARANCE_M = 1e-3
MAX_REFLECTIONS = 200  # the image order; the image count is cubic in it, and takes 3 GB here
MAX_VALUES = 1 << 29  # of one recording with its sources


def check_scene_size(sample_count: int, signal_count: int, rate: int) -> None:
    """Raise `InputError` if `signal_count` signals of `sample_count` samples are too large.

    `rate` is the sample rate in Hz.
    """
    if sample_count * signal_count > MAX_VALUES:
        raise InputError(
            f"cannot simulate {sample_count / rate:,.0f} s of audio: with {signal_count} "
            f"microphones and sources at {rate:,} Hz the limit is "
            f"{MAX_VALUES / signal_count / rate:,.0f} s. Check the duration, and that positions "
            "are in metres"
        )


@dataclass(frozen=True, eq=False)
class Scene:
    """A simulated recording and its ground truth."""

    samples: Floats  # (samples, microphones)
    rate: int
    microphones: Floats
    positions: Floats  # (sources, 3)
    signals: Floats  # (sources, samples), as emitted

    @property
    def azimuths_deg(self) -> Floats:
        """The azimuth of each source, from the mean position of the microphones."""
        return compute_azimuths_deg(self.positions - self.microphones.mean(axis=0))


@dataclass(frozen=True, eq=False)
class Room:
    """A shoebox room between two opposite corners. With `rt60_s` = 0 it is free field."""

    corner: Floats
    far_corner: Floats
    rt60_s: float = 0.0
    speed_of_sound: float = SPEED_OF_SOUND

    @classmethod
    def from_area(
        cls,
        area: Sequence[float],
        points: Floats,
        rt60_s: float,
        speed_of_sound: float = SPEED_OF_SOUND,
    ) -> Room:
        """Return a room that covers `area` = (x0, y0, x1, y1) and contains all `points`.

        The floor and the ceiling are 1.5 m below and above `points`. `rt60_s` is the reverberation
        time, and `speed_of_sound` is in m/s.
        """
        low, high = points.min(axis=0), points.max(axis=0)
        corner = np.append(np.minimum(area[:2], low[:2]), low[2] - 1.5)
        far_corner = np.append(np.maximum(area[2:], high[:2]), high[2] + 1.5)
        return cls(corner, far_corner, rt60_s, speed_of_sound)

    def record(
        self,
        signals: Floats,
        positions: Floats,
        microphones: Floats,
        rate: int,
        *,
        snr_db: float | None = None,
        generator: np.random.Generator | None = None,
        whole_samples: bool = False,
    ) -> Scene:
        """Return the scene in which `microphones` record `signals` emitted at `positions`.

        The direct path has the gain 1 / (sqrt(4π) d) at distance d.

        Args:
            signals: The emitted signals, of shape (sources, samples).
            positions: The sources, as rows of (x, y, z) in metres.
            microphones: Rows of (x, y, z) in metres.
            rate: The sample rate in Hz.
            snr_db: The signal-to-noise ratio of added white noise; None adds no noise.
            generator: The random generator for that noise; by default, one with seed 0.
            whole_samples: Round the delays to whole samples. Applies only in free field.
        """
        sample_count = signals.shape[1]
        ranges = compute_distances(positions, microphones)
        delays = ranges * (rate / self.speed_of_sound)
        tail_length = int(delays.max() + 2 * self.rt60_s * rate) + 512
        check_scene_size(sample_count + tail_length, len(microphones) + len(signals), rate)
        fft_length = fft.next_fast_len(sample_count + tail_length, True)
        frequencies = fft.rfftfreq(fft_length)
        samples = np.zeros((sample_count, len(microphones)))
        for source, spectrum in enumerate(fft.rfft(signals, fft_length)):
            responses = (
                self._compute_impulse_responses(positions[source], microphones, rate)
                if self.rt60_s
                else []
            )
            for microphone, distance in enumerate(ranges[source]):
                if responses:
                    response, delay = responses[microphone]
                    transfer = fft.rfft(response, fft_length)
                else:
                    delay = delays[source, microphone]
                    delay = np.rint(delay) if whole_samples else delay
                    transfer = 1 / max(distance, MIN_DISTANCE_M)
                received = spectrum * transfer * np.exp(-2j * np.pi * delay * frequencies)
                samples[:, microphone] += fft.irfft(received, fft_length)[:sample_count] / np.sqrt(
                    4 * np.pi
                )
        if snr_db is not None:
            noise = (generator or np.random.default_rng(0)).standard_normal(samples.shape)
            samples += noise * np.sqrt(np.mean(samples**2)) * 10 ** (-snr_db / 20)
        return Scene(samples, rate, microphones, positions, signals)

    def _compute_impulse_responses(
        self, position: Floats, microphones: Floats, rate: int
    ) -> list[tuple[Floats, int]]:
        """Return the impulse responses at `rate` Hz from `position` to `microphones`.

        Each response is paired with its alignment delay.
        """
        import pyroomacoustics as pra  # slow to import

        size = self.far_corner - self.corner
        description = f"a room of {' × '.join(f'{side:g}' for side in size)} m"
        try:
            absorption, order = pra.inverse_sabine(self.rt60_s, size, c=self.speed_of_sound)
        except ValueError:
            raise InputError(
                f"rt60_s = {self.rt60_s} is too short for {description}, even with fully "
                "absorbing walls; increase it, or set it to 0 for free field"
            ) from None
        if order > MAX_REFLECTIONS:
            raise InputError(
                f"rt60_s = {self.rt60_s} has too many echoes to simulate in {description}; "
                f"the limit is about {self.rt60_s * MAX_REFLECTIONS / order:.2g}"
            )

        def to_room_coordinates(points: Floats) -> Floats:
            return np.clip(points - self.corner, WALL_CLEARANCE_M, size - WALL_CLEARANCE_M)

        pra.constants.set("num_threads", 1)  # it affects summation order, and therefore rounding
        room = pra.ShoeBox(size, fs=rate, materials=pra.Material(absorption), max_order=order)
        room.set_sound_speed(self.speed_of_sound)
        room.add_source(to_room_coordinates(position))
        room.add_microphone_array(to_room_coordinates(microphones).T)
        room.compute_rir()
        lead = pra.constants.get("frac_delay_length") // 2
        return [(np.asarray(response, np.float64), -lead) for (response,) in room.rir]
