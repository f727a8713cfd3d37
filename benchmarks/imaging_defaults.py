"""The sources that `image` lists by default for sparse, impulsive and out-of-range sound.

The defaults were tuned on other seeds.
"""

from collections import defaultdict

import numpy as np
from common import get_data_directory, list_speech_paths, report_table, run_benchmark, select_size
from imaging import compute_source_distances
from scipy import signal

from bitbayes.flows import image
from bitbayes.inputs.audio.source_signals import generate_signal
from bitbayes.inputs.scenes import Room
from bitbayes.inputs.tables.microphone_positions import read_microphones

SEEDS = range(7000, 7010)
ARRAYS = ("minidsp_uma-16", "gfai_ring32")
SAMPLE_RATE_HZ, AREA, HEIGHT_M = 16_000, (-1, -0.8, 1, 0.8), 1.5
MAX_ERROR_M = 0.15


def generate_scenes(microphones, generator):
    """Yield the name, samples and in-area source positions of each scene.

    The scenes are drawn from `generator`, and recorded at `microphones`.
    """
    inside = np.array([[*generator.uniform((-0.8, -0.6), (0.8, 0.6)), HEIGHT_M]])
    angle = generator.uniform(0, 2 * np.pi)
    outside = np.array([[np.cos(angle), np.sin(angle), 0]]) * generator.uniform(1.6, 4)
    outside[:, 2] = HEIGHT_M

    def generate_noise(seconds):
        return generator.standard_normal(round(seconds * SAMPLE_RATE_HZ))

    def record_source(waveform, position=inside):
        room = Room(np.zeros(3), np.ones(3))
        samples = room.record(waveform[np.newaxis], position, microphones, SAMPLE_RATE_HZ).samples
        return samples / samples.std()

    def add_noise_floor(samples, seconds, attenuation_db):
        floor = generator.normal(
            0, 10 ** (-attenuation_db / 20), (seconds * SAMPLE_RATE_HZ, len(microphones))
        )
        offset = generator.integers(len(floor) - len(samples) + 1)
        floor[offset : offset + len(samples)] += samples
        return floor

    speech_path = generator.choice(list_speech_paths())
    speech = generate_signal(str(speech_path), 3 * SAMPLE_RATE_HZ, SAMPLE_RATE_HZ, generator)
    clap = generate_noise(0.03) * np.exp(-np.arange(480) / 50)
    low_pass_noise = signal.sosfilt(
        signal.butter(8, 900, fs=SAMPLE_RATE_HZ, output="sos"), generate_noise(1)
    )
    yield (
        "1/15 s noise, 30 dB SNR",
        add_noise_floor(record_source(generate_noise(1)), 15, 30),
        inside,
    )
    yield (
        "0.2/15 s noise, 6 dB SNR",
        add_noise_floor(record_source(generate_noise(0.2)), 15, 6),
        inside,
    )
    yield (
        "3/4 s noise, 50 dB SNR",
        add_noise_floor(record_source(generate_noise(3)), 4, 50),
        inside,
    )
    yield (
        "3/15 s speech, 30 dB SNR",
        add_noise_floor(record_source(speech), 15, 30),
        inside,
    )
    yield "clap in 5 s, 20 dB SNR", add_noise_floor(record_source(clap), 5, 20), inside
    clicked = add_noise_floor(record_source(generate_noise(1)), 5, 30)
    clicked[generator.integers(SAMPLE_RATE_HZ, 4 * SAMPLE_RATE_HZ)] = 1000
    yield "1/5 s noise, +60 dB click", clicked, inside
    outside_samples, inside_samples = (
        add_noise_floor(record_source(generate_noise(1), position), 1, 30)
        for position in (outside, inside)
    )
    yield "source outside the area", outside_samples, inside[:0]
    yield "+6 dB interferer outside", 2 * outside_samples + inside_samples, inside
    yield (
        "+20 dB interferer below 900 Hz",
        inside_samples + 10 * record_source(low_pass_noise, inside * (-1, -1, 1)),
        inside,
    )


def measure_source_lists():
    """Report the numbers of correct source lists and of out-of-range warnings, by kind of scene."""
    counts = defaultdict(lambda: np.zeros((len(ARRAYS), 2), int))
    for array_index, name in enumerate(ARRAYS):
        microphones = read_microphones(get_data_directory() / "geometry" / f"{name}.xml")
        for seed in select_size(SEEDS, SEEDS[:1]):
            for kind, samples, truth in generate_scenes(microphones, np.random.default_rng(seed)):
                result = image(
                    (samples, SAMPLE_RATE_HZ),
                    microphones,
                    AREA,
                    height=HEIGHT_M,
                    step=select_size(0.05, 0.4),
                )
                is_near = compute_source_distances(result, truth) < MAX_ERROR_M
                is_correct = is_near.any(axis=0).all() and len(result.sources) == len(truth)
                has_warning = any("outside the" in warning for warning in result.warnings)
                counts[kind][array_index] += is_correct, has_warning
    rows = [(kind, *count[:, 0], count[:, 1].sum()) for kind, count in counts.items()]
    report_table(
        "imaging_defaults:source_lists",
        ("Scene", *(f"`{name}`" for name in ARRAYS), "Warnings"),
        rows,
    )


if __name__ == "__main__":
    run_benchmark(measure_source_lists)
