"""Framing, the survey and the sketch."""

import numpy as np
import pytest
from scipy import signal

from bitbayes.algorithms.imaging import NearField, Sketch, Stft, Survey
from bitbayes.support.errors import InputError

AUDIO = np.random.default_rng(0).laplace(size=(10_016, 12))  # more than one batch of frames


def compute_spectra(stft, *blocks):
    return np.concatenate(list(stft.spectra(blocks, blocks[0].shape[1])), axis=1)


def build_sketch(field, stft, *blocks, magnitudes=200.0, alpha=1.0):
    sketch = Sketch(field, stft, magnitudes, alpha)
    for block in blocks:
        sketch.add(block)
    return sketch


def test_spectra_match_scipy(stft):
    _, _, expected = signal.stft(AUDIO, nperseg=64, boundary=None, padded=False, axis=0)
    assert stft.frequencies.tolist() == list(range(1000, 2001, 125))
    assert np.allclose(compute_spectra(stft, AUDIO), 32 * expected[8:17].swapaxes(1, 2), atol=1e-4)


@pytest.mark.parametrize("alpha", [0.7, 1, 2])
@pytest.mark.parametrize("magnitudes", [200, 1e6])  # 1e6: a float32 sum of cosines would cancel
def test_exponents_match_equations_8_and_9(field, stft, alpha, magnitudes):
    sketch = build_sketch(field, stft, AUDIO, magnitudes=magnitudes, alpha=alpha)
    frames = compute_spectra(stft, AUDIO)[2].astype(complex) * sketch.gains[2]
    projections = (field.compute_vectors(1250).conj() @ frames.T).real
    characteristic = np.abs(np.exp(1j * projections / 2 ** (1 / alpha)).mean(axis=1)) ** 2
    assert np.allclose(sketch.exponents()[2], -np.log(characteristic), rtol=1e-3, atol=0)


@pytest.mark.parametrize("size", [1, 63, 1000])
@pytest.mark.parametrize("silence", [0, 777])
def test_sketch_is_invariant_to_block_size_and_leading_silence(field, stft, size, silence):
    audio = np.vstack([np.full((silence, 12), 0.25), AUDIO[:2000]])
    blocks = [audio[offset : offset + size] for offset in range(0, len(audio), size)]
    expected = build_sketch(field, stft, AUDIO[:2000]).exponents()
    assert np.array_equal(build_sketch(field, stft, *blocks).exponents(), expected)


def test_silent_gap_adds_no_frames(field, stft):
    short, long = (
        build_sketch(field, stft, AUDIO[:640], np.zeros((gap, 12)), AUDIO[:640])
        for gap in (64, 6400)
    )
    assert short.frame_count == long.frame_count == 40


def test_merged_sketches_match_single_sketch(grid, microphones, field, stft):
    equal_field = NearField(grid.points, microphones)
    first, second = (
        build_sketch(field, stft, AUDIO[:3232]),
        build_sketch(equal_field, stft, AUDIO[3200:]),
    )
    whole = build_sketch(field, stft, AUDIO)
    assert first.merge(second).exponents() == pytest.approx(whole.exponents(), rel=1e-4)
    assert first.frame_count == 100


def test_merge_rejects_incompatible_sketches(field, stft):
    with pytest.raises(InputError, match="merge only with the same"):
        Sketch(field, stft, 1.0).merge(Sketch(field, stft, 2.0))


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (AUDIO[:, :5], r"shape \(samples, 12\)"),
        (AUDIO * np.nan, "NaN"),
        (AUDIO * 0, "sketch is empty"),
    ],
)
def test_invalid_audio_is_rejected(field, stft, block, message):
    with pytest.raises(InputError, match=message):
        build_sketch(field, stft, block).exponents()


def test_survey_distinguishes_steady_sound_from_bursts_despite_leading_noise(stft):
    bursts = AUDIO * np.where(np.arange(len(AUDIO)) % 2000 < 300, 1, 0.2)[:, np.newaxis]
    steady, delayed = (
        Survey.of([compute_spectra(stft, *parts)]) for parts in ([AUDIO], [AUDIO / 1e4, AUDIO])
    )
    assert (steady.alpha, delayed.alpha, Survey.of([compute_spectra(stft, bursts)]).alpha) == (
        2,
        2,
        1,
    )
    assert delayed.magnitudes == pytest.approx(steady.magnitudes, rel=0.05)


def test_only_coherent_bins_are_informative():
    stft = Stft.of_band(8000, 64, (0, 4000))
    tone = np.sin(2 * np.pi * 2000 / 8000 * np.arange(len(AUDIO)))[:, np.newaxis]
    bins = Survey.of([compute_spectra(stft, AUDIO + 2 * tone)]).find_informative_bins()
    assert stft.frequencies[bins].tolist() == [1875, 2000, 2125]
