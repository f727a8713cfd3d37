"""The scenes of the sketching paper: five talkers and 50 microphones in a reverberant room."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import fft

from ..support.arrays import Floats, save_array
from ..support.cache import get_cache_directory
from ..support.files import PathLike
from .audio.source_signals import generate_signal
from .scenes import Room, Scene

__all__ = ["AREA", "HEIGHT_M", "MICROPHONES", "TALKERS", "simulate_paper_scene"]

ROOM = Room(np.zeros(3), np.array([5.0, 4.0, 3.0]), rt60_s=0.4)
AREA = (0.0, 0.0, 5.0, 4.0)
HEIGHT_M = 1.5
TALKERS = 5
MICROPHONES = 50
RATE = 16_000
WALL_MARGIN_M = 0.1
RESPONSE_SAMPLES = RATE // 2  # the reverberation has decayed by 75 dB after this time
CACHE_FORMAT = "1"


def simulate_paper_scene(
    seed: int, voices: Sequence[PathLike] = (), duration_s: float = 10.0
) -> Scene:
    """Return a scene of `duration_s` seconds with random positions determined by `seed`.

    Any prefix of the microphones is also a random array.

    Args:
        seed: Selects the positions and the signals.
        voices: Audio files that the talkers loop. With none, the speech is synthesised.
        duration_s: The length of the recording.
    """
    generator = np.random.default_rng(seed)
    bounds = ROOM.corner + WALL_MARGIN_M, ROOM.far_corner - WALL_MARGIN_M
    microphones = generator.uniform(*bounds, (MICROPHONES, 3))
    positions = generator.uniform(*bounds, (TALKERS, 3))
    positions[:, 2] = HEIGHT_M

    sample_count = round(duration_s * RATE)
    names = np.resize(generator.permutation([str(path) for path in voices] or ["speech"]), TALKERS)
    signals = np.array(
        [generate_signal(str(name), sample_count, RATE, generator) for name in names]
    )
    fft_size = fft.next_fast_len(sample_count + RESPONSE_SAMPLES, real=True)
    spectra = fft.rfft(signals, fft_size)
    channels = [
        fft.irfft((spectra * fft.rfft(responses, fft_size)).sum(axis=0), fft_size)[:sample_count]
        for responses in _load_responses(positions, microphones)
    ]
    return Scene(np.column_stack(channels), RATE, microphones, positions, signals)


def _load_responses(positions: Floats, microphones: Floats) -> Floats:
    """Return the room impulse responses from the talker `positions` to `microphones`.

    The shape is (microphones, talkers, samples). The result is cached, because the simulation takes
    seconds.
    """

    def simulate_responses(directory: Path) -> None:
        impulse = np.eye(1, RESPONSE_SAMPLES)
        recordings = [
            ROOM.record(impulse, position[np.newaxis], microphones, RATE) for position in positions
        ]
        responses = np.stack([recording.samples.T for recording in recordings], axis=1)
        save_array(directory / "responses.npy", responses.astype(np.float32))

    key_parts = (CACHE_FORMAT, repr(ROOM), positions.tobytes(), microphones.tobytes())
    return np.asarray(
        np.load(get_cache_directory("rooms", key_parts, simulate_responses) / "responses.npy")
    )
