"""Signals of simulated sources: synthesised speech, noise, or a user's audio file."""

from functools import lru_cache
from math import gcd

import numpy as np

from ...design.acoustics import SYNTHETIC_SOURCES
from ...support.arrays import Floats
from ...support.cache import compute_file_digest
from ...support.errors import InputError
from .audio_reader import open_audio

__all__ = ["compute_source_digest", "generate_signal", "synthesize_speech"]

MAX_FILE_S = 300  # the rest of a longer file is ignored

# The first three formants of the vowels in heed, head, hod, hawed and who'd, for a man.
VOWELS_HZ = np.array(
    [(270, 2290, 3010), (530, 1840, 2480), (730, 1090, 2440), (570, 840, 2410), (300, 870, 2240)]
)
BANDWIDTHS_HZ = np.array([80, 100, 140])


def generate_signal(
    source: str, sample_count: int, rate: int, generator: np.random.Generator
) -> Floats:
    """Return `sample_count` samples of `source` at `rate` Hz, normalised to an RMS of 1.

    `source` is "speech", "noise", or the path of an audio file, which is looped from a random
    offset. `generator` supplies the random numbers.
    """
    signal: Floats
    if source == "speech":
        signal = synthesize_speech(sample_count, rate, generator)
    elif source == "noise":
        signal = generator.standard_normal(sample_count)
    else:
        loop = _load_resampled(source, compute_source_digest(source), rate)
        # Start at a high amplitude, so that a short excerpt is not silent.
        start = generator.choice(np.flatnonzero(np.abs(loop) >= loop.std()))
        signal = loop.take(start + np.arange(sample_count), mode="wrap")
    return np.asarray(signal / (np.sqrt(np.mean(signal**2)) or 1.0))


def compute_source_digest(source: str) -> str:
    """Return a cache key for the contents of the file `source`; empty for a synthetic source."""
    return "" if source in SYNTHETIC_SOURCES else compute_file_digest(source)


def synthesize_speech(sample_count: int, rate: int, generator: np.random.Generator) -> Floats:
    """Synthesise `sample_count` samples of speech at `rate` Hz, with randomness from `generator`.

    Syllables and pauses are made from jittered glottal pulses, noise and formant filters.
    """
    pitch, formant_scale = generator.uniform(95, 220), generator.uniform(1.0, 1.17)
    signal, start = np.zeros(sample_count), 0
    while start < sample_count:
        length = round(generator.uniform(0.12, 0.3) * rate)
        glide = np.linspace(generator.uniform(0.85, 1.15), generator.uniform(0.85, 1.15), length)
        jitter = 1 + 0.2 * generator.standard_normal(length)
        periods = np.cumsum(pitch * glide * jitter / rate)
        pulses = np.diff(np.floor(periods), prepend=0) + 0.004 * generator.standard_normal(length)

        frequencies_hz = np.fft.rfftfreq(length, 1 / rate)[:, np.newaxis]
        formants = generator.choice(VOWELS_HZ) * formant_scale
        resonances = formants**2 / (
            formants**2 - frequencies_hz**2 + 1j * frequencies_hz * BANDWIDTHS_HZ
        )
        glottis_and_lips = 1j * frequencies_hz[:, 0] / (1 + 1j * frequencies_hz[:, 0] / 200) ** 2
        voiced = np.fft.irfft(np.fft.rfft(pulses) * resonances.prod(1) * glottis_and_lips, length)

        syllable = generator.uniform(0.4, 1) * np.sqrt(np.hanning(length)) * voiced / voiced.std()
        signal[start : start + length] = syllable[: sample_count - start]
        pause = generator.uniform(0.05, 0.3) if generator.random() < 0.3 else 0.0
        start += length + round(pause * rate)
    return signal


@lru_cache(maxsize=8)
def _load_resampled(path: str, _source_digest: str, rate: int) -> Floats:
    """Return the first channel of `path` at `rate` Hz. `_source_digest` is only a cache key."""
    from scipy.signal import resample_poly  # slow to import

    reader = open_audio(path)
    mono = reader.read(0, min(reader.sample_count, round(MAX_FILE_S * reader.rate)))[:, 0]
    if not np.isfinite(mono).all() or not np.ptp(mono):
        raise InputError(f"workload.source: the first channel of {path} is constant or not finite")
    divisor = gcd(rate, round(reader.rate))
    return np.asarray(
        resample_poly(mono - mono.mean(), rate // divisor, round(reader.rate) // divisor)
    )
