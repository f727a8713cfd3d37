"""Microphone arrays and simulated rooms with recorded speech, for the localisation benchmarks."""

from itertools import permutations

import numpy as np
from common import get_data_directory, list_speech_paths

from bitbayes.inputs.audio.source_signals import generate_signal
from bitbayes.inputs.scenes import Room
from bitbayes.inputs.tables.microphone_positions import read_microphones

SAMPLE_RATE_HZ, AREA, HEIGHT_M = 16_000, (0.0, 0.0, 6.4, 6.4), 1.3
ARRAY_CENTRE = np.array([3.0, 3.3, HEIGHT_M])


def load_arrays():
    """Return, by name, each array's microphones and its search area (None for azimuths)."""
    directory = get_data_directory()
    offsets_m = (np.arange(32) - 15.5) * 0.03
    line = np.column_stack([3.2 + offsets_m, np.full(32, 0.3), np.full(32, HEIGHT_M)])
    walls = [(0.05, 3.175), (0.05, 3.225), (3.175, 0.05), (3.225, 0.05)]
    return {
        "circle of 4": (ARRAY_CENTRE + read_microphones(directory / "respeaker/mics.csv"), None),
        "square of 16": (
            ARRAY_CENTRE + read_microphones(directory / "geometry/minidsp_uma-16.xml"),
            None,
        ),
        "line of 32": (line, (1.7, 0.6, 4.7, 2.6)),
        "wall pairs": (np.array([(x, y, HEIGHT_M) for x, y in walls]), AREA),
    }


def simulate_scene(microphones, area, source_count, rt60_s, seed, seconds=2.0):
    """Simulate `source_count` talkers at `microphones`, and return the samples and the truth.

    The scene is drawn from `seed`, lasts `seconds`, and has the reverberation time `rt60_s`. The
    truth consists of positions or azimuths.

    With an `area`, the talkers are inside it and at least 1 m apart. Otherwise they are 1 to 2.5 m
    from the array, at least 40° apart and up to 0.6 m above it. Microphone gains vary by ±2 dB,
    and the SNR is 20 dB.
    """
    generator = np.random.default_rng(seed)
    while True:
        if area:
            margin = 0.1 * np.subtract(area[2:], area[:2])
            plane = generator.uniform(area[:2] + margin, area[2:] - margin, (source_count, 2))
            positions = np.column_stack([plane, np.full(source_count, HEIGHT_M)])
        else:
            offsets = generator.uniform(1, 2.5, source_count) * 1j ** generator.uniform(
                0, 4, source_count
            )
            elevations_m = generator.uniform(0, 0.6, source_count)
            positions = ARRAY_CENTRE + np.column_stack([offsets.real, offsets.imag, elevations_m])
        truth = compute_truth(positions, area)
        if all(_compute_distance(a, b) >= (1 if area else 40) for a, b in permutations(truth, 2)):
            break
    files = generator.permutation(list_speech_paths())[:source_count]
    signals = np.array(
        [
            generate_signal(str(file), round(seconds * SAMPLE_RATE_HZ), SAMPLE_RATE_HZ, generator)
            for file in files
        ]
    )
    room = Room(np.zeros(3), np.array([6.4, 6.4, 3.0]), rt60_s)
    scene = room.record(
        signals, positions, microphones, SAMPLE_RATE_HZ, snr_db=20, generator=generator
    )
    return scene.samples * 10 ** (generator.uniform(-2, 2, len(microphones)) / 20), truth


def compute_truth(positions, area):
    """Return the (x, y) of `positions` if there is an `area`, and otherwise their azimuths."""
    east, north, _ = (positions - ARRAY_CENTRE).T
    return positions[:, :2] if area else np.degrees(np.arctan2(north, east))[:, np.newaxis] % 360


def match_sources(estimates, truth):
    """Return the error of each source in `truth`, under its best assignment to `estimates`.

    The error is infinite for a source without an estimate.
    """
    estimates = [*estimates, *[None] * (len(truth) - len(estimates))]
    matchings = (
        list(map(_compute_distance, order, truth, strict=False))
        for order in permutations(estimates)
    )
    return min(matchings, key=lambda distances: np.sqrt(np.minimum(distances, 1e3)).sum())


def _compute_distance(estimate, truth):
    """Return the distance from `estimate` to `truth`, in metres or, for azimuths, in degrees."""
    if estimate is None:
        return np.inf
    return (
        np.hypot(*(estimate - truth))
        if len(estimate) == 2
        else abs((estimate - truth + 180) % 360 - 180)[0]
    )
