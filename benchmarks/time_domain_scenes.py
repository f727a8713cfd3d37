"""Two recorded talkers in a simulated 6.4 m room, for the time-domain benchmarks."""

import numpy as np
from common import list_speech_paths
from localize_scenes import AREA, HEIGHT_M

from bitbayes.algorithms.geometry import to_xyz
from bitbayes.inputs.audio.source_signals import generate_signal
from bitbayes.inputs.scenes import Room

CELL_M = 0.2
CORNERS = to_xyz([(0, 0), (0, 6.4), (6.4, 0), (6.4, 6.4)], HEIGHT_M)
WALL_PAIRS = to_xyz([(0, 3.1), (0, 3.3), (3.1, 0), (3.3, 0)], HEIGHT_M)


def simulate_two_talkers(
    microphones, seed, *, rt60_s=0.0, on_centres=False, lift_m=0.0, rate=16_000, seconds=2.0
):
    """Return the samples at `microphones` and the (x, y) of two talkers, drawn from `seed`.

    The recording lasts `seconds` at `rate` Hz, and the reverberation time is `rt60_s`.

    The talkers are at least 1 m apart and 0.4 m from the walls. With `on_centres` they are on cell
    centres and the microphone gains are equal; otherwise the gains vary by ±2 dB. Talkers and
    microphones are at mid-height, unless `lift_m` raises the floor and the ceiling.
    """
    generator = np.random.default_rng([2026, seed])
    plane = np.zeros((2, 2))
    while np.hypot(*(plane[0] - plane[1])) < 1:
        plane = generator.uniform(0.4, 6.0, (2, 2))
        if on_centres:
            plane = (np.floor(plane / CELL_M) + 0.5) * CELL_M
    by_speaker = np.reshape(list_speech_paths(), (2, -1))
    files = [str(generator.choice(sentences)) for sentences in by_speaker]
    signals = np.array(
        [generate_signal(file, round(seconds * rate), rate, generator) for file in files]
    )
    room = Room.from_area(AREA, microphones + np.array([0, 0, lift_m]), rt60_s)
    positions = to_xyz(plane.tolist(), HEIGHT_M)
    scene = room.record(signals, positions, microphones, rate, snr_db=40, generator=generator)
    gain_errors_db = 0 if on_centres else generator.uniform(-2, 2, len(microphones))
    return scene.samples * 10 ** (gain_errors_db / 20), plane
