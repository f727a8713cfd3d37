import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure

from bitbayes.algorithms.imaging import methods
from bitbayes.flows import image
from bitbayes.flows.imaging.study import imaging_study
from bitbayes.inputs.audio.source_signals import generate_signal
from bitbayes.inputs.scenes import Room
from bitbayes.inputs.tables.microphone_positions import read_microphones
from bitbayes.support.errors import InputError

FREE_FIELD = Room(np.zeros(3), np.ones(3))
AREA = (0, 0, 3, 2)
MICROPHONES = np.random.default_rng(0).uniform(0, (3, 2, 2), (16, 3))
TALKERS = np.array([[0.62, 0.47, 1], [2.33, 1.41, 1]])
CAMERA = np.random.default_rng(2).uniform(-0.4, 0.4, (16, 3)) * [1, 1, 0]
INTERIOR, EXTERIOR = np.array([[-0.4, 0.2, 1.5], [0.5, -0.3, 1.5]]), (2, 0, 1.5)
NOISES = np.random.default_rng(3).standard_normal((2, 24_000))


@pytest.fixture(scope="module")
def speech():
    generator = np.random.default_rng(1)
    signals = np.array([generate_signal("speech", 16_000, 8000, generator) for _ in TALKERS])
    return FREE_FIELD.record(signals, TALKERS, MICROPHONES, 8000, snr_db=40).samples


def image_room(samples, **options):
    return image((samples, 8000), MICROPHONES, AREA, **{"height": 1, "step": 0.1} | options)


def compute_position_errors(result, positions):
    """Return the distance from each of `positions` to the nearest source in `result`."""
    actual = np.array([(source.x, source.y) for source in result.sources])
    return np.linalg.norm(actual[:, np.newaxis] - positions[:, :2], axis=2).min(axis=0)


def image_camera_scene(signals, positions=INTERIOR, floor_db=30, click=0, **options):
    """Return the acoustic map of `signals` at `positions`, as recorded by `CAMERA`.

    The noise floor is `floor_db` below unit power. `click` adds an impulse.
    """
    scene = FREE_FIELD.record(np.array(signals), np.array(positions)[: len(signals)], CAMERA, 8000)
    samples = scene.samples * np.sqrt(4 * np.pi) * 1.5
    samples += np.random.default_rng(4).normal(0, 10 ** (-floor_db / 20), samples.shape)
    samples[1234] += click
    return image((samples, 8000), CAMERA, (-1, -0.8, 1, 0.8), height=1.5, step=0.1, **options)


def assert_sources_match(result, positions):
    assert len(result.sources) == len(positions)
    assert compute_position_errors(result, positions).max() < 0.05


def test_defaults_list_each_talker_once(speech):
    result = image_room(speech)
    assert (len(result.sources), result.map_exponent, result.map.max()) == (2, 1, 1)
    assert compute_position_errors(result, TALKERS).max() < 0.05


@pytest.mark.parametrize("method", ["dsm-paper", "srp", "srp-phat", "clean", "relax"])
def test_other_methods_locate_talkers(speech, method):
    result = image_room(speech, method=method, sources=2, bins=16)
    assert len(result.frequencies_hz) == 16
    assert compute_position_errors(result, TALKERS).max() < 0.1


@pytest.mark.parametrize(("gain", "silence"), [(1e-3, 0), (32768, 0), (1e-30, 0), (1, 12_345)])
def test_map_is_invariant_to_gain_and_leading_silence(speech, gain, silence):
    changed = np.pad(speech * gain, [(silence, 0), (0, 0)])
    assert np.abs(image_room(changed).map - image_room(speech).map).max() < 1e-3


def test_long_leading_noise_floor_does_not_affect_sources(speech):
    noise_floor = np.random.default_rng(0).standard_normal((48_000, 16)) * speech.std() / 1000
    result = image_room(np.vstack([noise_floor, speech]))
    assert len(result.sources) == 2
    assert compute_position_errors(result, TALKERS).max() < 0.05


def test_memory_is_independent_of_recording_length(speech):
    peaks = []
    for repeats in (10, 40):
        samples = np.tile(speech, (repeats, 1))
        tracemalloc.start()
        image_room(samples, step=0.5)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_psi_is_cached_per_geometry(speech):
    methods._build_pooled_dsm.cache_clear()
    for samples, height in [(speech, 1), (speech[::-1], 1), (speech, 1.2)]:
        image_room(samples, height=height, band_hz=(600, 700), alpha=1)
    assert methods._build_pooled_dsm.cache_info()[:2] == (1, 2)


def test_measured_responses_locate_source_with_arbitrary_paths():
    generator = np.random.default_rng(0)
    responses = generator.standard_normal((4, 3, 16, 20))
    noise = generator.standard_normal(8000)
    samples = np.column_stack([np.convolve(noise, taps) for taps in responses[3, 1]])
    result = image_room(samples, step=1, responses=responses, exclude=[4], sources=1)
    assert compute_position_errors(result, np.array([[3, 1]])) < 0.1
    with pytest.raises(InputError, match=r"shape \(4, 3, 16\)"):
        image_room(samples, step=1, responses=responses[1:])


@pytest.mark.parametrize(
    "layout",
    [[(x, y) for x in range(4) for y in (0, 2)], [(0.5 + x / 8, 0) for x in range(16)]],
    ids=["perimeter", "linear"],
)
def test_planar_non_camera_array_defaults_to_own_plane(layout):
    mics, noise = np.pad(layout, [(0, 0), (0, 1)], constant_values=1), np.random.default_rng(0)
    scene = FREE_FIELD.record(noise.normal(size=(1, 8000)), TALKERS[:1], mics, 8000, snr_db=30)
    result = image((scene.samples, 8000), mics, AREA, step=0.1)
    assert (result.height, "--height selects another" in result.warnings[0]) == (1, True)
    assert compute_position_errors(result, TALKERS[:1]) < 0.1


def test_few_microphones_cause_warning(speech):
    assert (
        "5 microphones can have false peaks" in image_room(speech, exclude=range(11)).warnings[-1]
    )


def test_published_camera_geometries_require_height(data):
    for path in sorted((data / "geometry").glob("*.xml")):
        noise = np.random.default_rng(0).normal(size=(1000, len(read_microphones(path))))
        with pytest.raises(InputError, match="Specify the sources' plane: --height"):
            image((noise, 8000), path, AREA)


def test_tone_with_identical_frames_is_located():
    tones = np.sin(2 * np.pi * np.array([[1000], [1234]]) * np.arange(8000) / 8000)
    result = image_room(FREE_FIELD.record(tones, TALKERS, MICROPHONES, 8000, snr_db=30).samples)
    assert compute_position_errors(result, TALKERS).max() < 0.05


def test_single_impulse_is_located():
    impulse = np.eye(1, 4000, 1000)
    samples = FREE_FIELD.record(impulse, TALKERS[:1], MICROPHONES, 8000, snr_db=30).samples
    assert compute_position_errors(image_room(samples), TALKERS[:1]) < 0.05


@pytest.mark.parametrize(
    ("length", "floor_db"), [(2000, 30), (2000, 6), (24_000, 30), (40, 20), (500, 60)]
)
def test_burst_in_noise_floor_gives_one_source(length, floor_db):
    burst = np.pad(NOISES[0, :length], (6000, 26_000 - length))
    assert_sources_match(image_camera_scene([burst], floor_db=floor_db), INTERIOR[:1])


def test_burst_over_steady_source_does_not_saturate_sketch():
    burst = np.pad(NOISES[0, :2000], 7000)
    assert_sources_match(
        image_camera_scene([burst, NOISES[1, :16_000] / 30], floor_db=50), INTERIOR[:1]
    )
    assert_sources_match(image_camera_scene([burst, NOISES[1, :16_000] / 3], floor_db=50), INTERIOR)


def test_common_mode_click_is_excluded():
    result = image_camera_scene(NOISES[:1, :4000], click=1000)
    assert_sources_match(result, INTERIOR[:1])
    assert "click" in result.warnings[0]


def test_exterior_source_causes_warning_and_is_not_listed():
    exterior_only = image_camera_scene(NOISES[:1, :4000], [EXTERIOR])
    assert exterior_only.sources == []
    assert "outside the area, from the direction of (2, 0)" in exterior_only.warnings[0]
    assert_sources_match(
        image_camera_scene(NOISES[:, :4000] * [[1], [3]], [INTERIOR[0], EXTERIOR]), INTERIOR[:1]
    )


def test_source_on_edge_is_listed_without_warning():
    edge = np.array([[1, 0.3, 1.5]])
    result = image_camera_scene(NOISES[:1, :4000], edge)
    assert_sources_match(result, edge)
    assert result.warnings == ()


def test_off_plane_source_causes_warning():
    assert "explain little" in image_camera_scene(NOISES[:1, :4000], [(0.1, 0.1, 0.3)]).warnings[-1]


@pytest.mark.parametrize(("low", "high"), [(0, 150), (400, 600)])
def test_loud_sound_below_default_band_causes_warning_except_rumble(low, high):
    spectrum = np.fft.rfft(NOISES[1, :8000]) * np.isin(np.arange(4001), range(low, high))
    signals = [NOISES[0, :8000], 50 * np.fft.irfft(spectrum)]
    result = image_camera_scene(signals)
    assert_sources_match(result, INTERIOR[:1])
    assert len(result.warnings) == (low > 0)
    for warning in result.warnings:
        band = [float(frequencies_hz) for frequencies_hz in warning.split("--band ")[1].split(",")]
        assert (
            compute_position_errors(
                image_camera_scene(signals, band_hz=band, sources=1), INTERIOR[1:]
            )
            < 0.1
        )


@pytest.mark.parametrize("method", ["dsm", "srp", "clean"])
def test_uncorrelated_channels_give_no_source(method):
    noise = np.random.default_rng(0).standard_normal((8000, 16)) * np.linspace(1, 3, 16)
    assert image_room(noise, method=method).sources == []


def test_plot_shows_decibels_relative_to_peak(speech):
    result = image_room(speech, alpha=2)
    plotted = result.plot(Figure().add_subplot()).collections[0].get_array().T
    assert np.allclose(plotted, 10 * np.log10(np.maximum(result.map, 1e-3)))
    assert result.to_frame().level_db[0] == 0


def test_study_ranks_dsm_above_srp():
    study = imaging_study(1, microphones=(5, 50), methods=("dsm", "srp"), duration_s=2)
    means = study.summarize().set_index(["method", "microphones"]).correlation
    assert means["dsm", 50] > max(0.45, means["srp", 50], means["dsm", 5])
    bars = [bar.get_height() for bar in study.plot(Figure().add_subplot()).patches]
    assert study.example["dsm"].warnings == ()
    assert sorted(bars) == pytest.approx(sorted(means))
    titles = [ax.get_title()[:3] for ax in study.plot_maps(Figure()).axes]
    assert list(filter(None, titles)) == ["dsm", "srp"]
