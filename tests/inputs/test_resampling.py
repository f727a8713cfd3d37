import numpy as np
import pytest

from bitbayes.inputs.audio.recordings import open_recording
from bitbayes.inputs.audio.resampling import ResampledRecording
from bitbayes.support.errors import InputError

MICROPHONES = np.array([[0.0, 0], [1, 0]])


def generate_tones(frequencies_hz, rate, duration_s=0.5):
    return np.sin(2 * np.pi * np.outer(np.arange(round(duration_s * rate)) / rate, frequencies_hz))


def resample_tones(frequencies_hz, rate, band_hz=None):
    recording = open_recording((generate_tones(frequencies_hz, rate), rate), MICROPHONES)
    return ResampledRecording(recording, np.arange(2), 16_000, band_hz)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 44_100, 96_000])
def test_consecutive_reads_reproduce_tones(rate):
    audio = resample_tones([440, 3100], rate)
    joined = np.vstack([audio.read(start, start + 777) for start in range(0, len(audio), 777)])
    assert abs(len(joined) - 8000) <= 1
    inner = slice(800, 7200)  # away from the recording's abrupt ends
    np.testing.assert_allclose(joined[inner], generate_tones([440, 3100], 16_000)[inner], atol=1e-3)


@pytest.mark.parametrize(
    ("stopband_hz", "band_hz"), [(9000, None), (300, (500, 2000)), (2200, (0, 2000))]
)
def test_frequencies_outside_passband_are_removed(stopband_hz, band_hz):
    middle = resample_tones([1000, stopband_hz], 48_000, band_hz).read(1000, 7000)
    assert np.abs(middle).max(axis=0) == pytest.approx([1, 0], abs=1e-3)


def test_band_above_nyquist_frequency_is_rejected():
    with pytest.raises(InputError, match="--band must begin below 3720 Hz"):
        resample_tones([440, 880], 8000, (5000, 6000))
