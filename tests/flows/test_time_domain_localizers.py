"""`localize` on the time-domain machines, compared with the true talker positions."""

import numpy as np
import pytest
from scipy.signal import resample_poly

from bitbayes import flows
from bitbayes.algorithms.geometry import compute_distances, to_xyz
from bitbayes.applications.tdoa.model import TdoaModel
from bitbayes.design import load_design
from bitbayes.inputs.scenes import Room
from bitbayes.support.errors import InputError

AREA = (0, 0, 6.4, 6.4)
OFF_CENTRES = [[1.33, 4.71], [4.87, 2.06]]
ON_CENTRES = [[1.7, 4.9], [4.9, 1.7]]
CORNERS = [[0, 0], [0, 6.4], [6.4, 0], [6.4, 6.4]]
METHODS = ["sign", "tdoa", "tdoa-pairs"]


def simulate_scene(design, positions, **model):
    settings = {f"model.{key}": value for key, value in model.items()}
    return flows.scene(design, settings | {"workload.positions": positions}).scene


def localize_scene(scene, settings=(), samples=None, rate=None, **options):
    recording = (scene.samples if samples is None else samples, rate or scene.rate)
    return flows.localize(recording, scene.microphones, settings, **{"area": AREA} | options)


def compute_max_error(result, positions):
    assert len(result.sources) == len(positions)
    return compute_distances(np.array(positions), result.sources).min(axis=1).max()


@pytest.fixture(scope="module")
def room():
    """Return a reverberant scene with unequal microphone gains."""
    return simulate_scene("sign", OFF_CENTRES)


@pytest.fixture(scope="module")
def anechoic():
    return simulate_scene("multi", ON_CENTRES, microphones=CORNERS)


@pytest.mark.parametrize("preset", ["tuned", "log", "thesis", "standard"])
def test_sign_locates_two_talkers_in_reverberant_room(room, preset):
    result = localize_scene(room, {"machine.preset": preset}, sources=2)
    assert result.method == "sign"
    assert compute_max_error(result, OFF_CENTRES) < 0.15
    assert result.map.shape == (64, 64)
    assert result.map.max() == 1


def test_map_is_indexed_by_x_then_y_on_offset_rectangular_area():
    corners = [[-5, 1], [-5, 4], [1, 1], [1, 4]]
    scene = simulate_scene("sign", [[-3.9, 3.3]], microphones=corners, area=[-5, 1, 1, 4])
    result = localize_scene(scene, area=(-5, 1, 1, 4), cells=30)
    assert result.map.shape == (30, 15)
    assert np.unravel_index(result.map.argmax(), (30, 15)) == (5, 11)


@pytest.mark.parametrize(("gain", "up", "down"), [(1e-5, 1, 1), (3e4, 1, 2), (1, 441, 160)])
def test_result_is_invariant_to_level_and_rate(room, gain, up, down):
    samples = gain * resample_poly(room.samples, up, down)
    result = localize_scene(room, (), samples, room.rate * up / down, sources=2)
    assert compute_max_error(result, OFF_CENTRES) < 0.15


def test_sign_uses_at_most_eight_microphones():
    angles = np.arange(14) * np.pi / 7
    ring = (3.2 + 3 * np.column_stack([np.cos(angles), np.sin(angles)])).tolist()
    result = localize_scene(simulate_scene("sign", OFF_CENTRES, microphones=ring), sources=2)
    assert len(result.design.model.microphones) == 8
    assert compute_max_error(result, OFF_CENTRES) < 0.15


def test_recording_longer_than_one_block_is_fully_processed(room):
    noise = np.random.default_rng(0).normal(0, room.samples.std() / 100, (140_000, 4))
    result = localize_scene(room, (), np.vstack([noise, room.samples]), sources=2)
    assert compute_max_error(result, OFF_CENTRES) < 0.15


@pytest.mark.parametrize("rate", [8000, 48_000])
@pytest.mark.parametrize("method", METHODS)
def test_uncorrelated_noise_yields_no_source(room, method, rate):
    noise = np.random.default_rng(rate).standard_normal((rate, 4))
    assert not len(localize_scene(room, (), noise, rate, method=method, sources=2).sources)


@pytest.mark.parametrize("preset", ["tuned", "thesis"])
def test_votes_locate_talkers_on_cell_centres_exactly(anechoic, preset):
    result = localize_scene(anechoic, {"machine.preset": preset}, method="tdoa", sources=2)
    assert compute_max_error(result, ON_CENTRES) < 1e-6


def test_vote_threshold_determines_source_count(anechoic):
    single_talker = simulate_scene("multi", ON_CENTRES[:1], microphones=CORNERS)
    assert compute_max_error(localize_scene(single_talker, method="tdoa"), ON_CENTRES[:1]) < 1e-6
    assert compute_max_error(localize_scene(anechoic, method="tdoa"), ON_CENTRES) < 1e-6
    assert len(localize_scene(anechoic, ["model.threshold=1"], method="tdoa").sources) == 1


def test_tdoa_pairs_locates_without_attenuation():
    scene = simulate_scene("tdoa-pairs", [[1.9, 1.1]])
    samples = scene.samples * [1, 1, 0.5, 0.5]
    result = localize_scene(scene, (), samples, area=(0, 0, 3, 3), method="tdoa-pairs")
    assert result.design.model.attenuation is False
    assert compute_max_error(result, [[1.9, 1.1]]) < 0.2


@pytest.mark.parametrize("method", METHODS)
def test_compact_array_yields_azimuth(method):
    square = [[0.1, 0.1], [-0.1, 0.1], [-0.1, -0.1], [0.1, -0.1]]
    scene = simulate_scene("tdoa-pairs", [[-1.0, -1.732]], microphones=square, azimuths=72)
    assert localize_scene(scene, area=None, method=method).sources == pytest.approx(
        np.array([[240]]), abs=5
    )


@pytest.mark.parametrize("method", METHODS)
def test_saved_design_equals_result_design(anechoic, method, tmp_path):
    result = localize_scene(
        anechoic, method=method, cells=4, to_s=0.15, save_design=tmp_path / "mine.toml"
    )
    saved_design, _ = flows.prepare(tmp_path / "mine.toml")  # derives the widths again
    assert saved_design == result.design
    assert flows.hdl(tmp_path / "mine.toml", output=tmp_path / "hdl").files


@pytest.mark.parametrize("method", METHODS)
def test_short_recording_is_rejected(room, method):
    with pytest.raises(InputError, match=r"0\.01 s"):
        localize_scene(room, (), room.samples[4000:4160], method=method)


@pytest.mark.parametrize(
    ("design", "setting", "message"),
    [
        ("tdoa", "model.pairs=[[0,4]]", "two different microphones from 0 to 3"),
        ("tdoa-pairs", "model.microphones=[[0,0]]", "microphones"),
        ("multi", "model.hop=10", "hop must be at least a frame's 30 samples"),
        ("sign", "model.speed_of_sound=10 model.sample_rate_hz=48000", "the limit is 16,384"),
        ("sign", "model.sample_rate_hz=192000 model.cells=[2,2]", "use more cells"),
        ("sign", "machine.source=stream", "machine.source"),
    ],
)
def test_infeasible_design_is_rejected_with_cause(design, setting, message):
    with pytest.raises(InputError, match=message):
        flows.prepare(design, setting.split())


@pytest.mark.parametrize("design", ["tdoa", "tdoa-pairs"])
def test_single_frame_matches_exact_inference(design):
    result = flows.run(design)
    assert result.accuracy >= 0.9
    assert np.median(result.tv) < 0.05


def test_farther_microphone_has_positive_lag():
    """Check that only the first cell predicts a 3-sample lag of microphone 1 behind 0."""
    line = {"microphones": [[0, 0], [0.34, 0]], "area": [0.0425, -0.1, 0.2975, 0.1]}
    model = {"kind": "tdoa", "cells": [2, 1], "attenuation": False, "samples": 8} | line
    tdoa_model = TdoaModel(load_design({"model": model}).model)
    samples = np.zeros((tdoa_model.count_samples(1), 2))
    samples[[3, 6], [0, 1]] = 1
    assert tdoa_model.compute_posterior(samples) == pytest.approx([1, 0], abs=1e-6)


@pytest.mark.parametrize("setting", ["model.azimuths=72", "model.area=[0,0,8,8]"])
def test_settings_cannot_change_search_region(room, setting):
    with pytest.raises(InputError, match="give the area with --area"):
        localize_scene(room, [setting])


def simulate_claps(position):
    generator, signal = np.random.default_rng(5), np.zeros((1, 48_000))
    for start in (9000, 20_000, 33_000):
        signal[0, start : start + 800] = generator.standard_normal(800) * np.exp(
            -np.arange(800) / 130
        )
    microphones = to_xyz(CORNERS)
    return Room.from_area(AREA, microphones, 0).record(
        signal, to_xyz([position]), microphones, 16_000, snr_db=30
    )


def test_short_bursts_in_noise_are_located():
    assert compute_max_error(localize_scene(simulate_claps(OFF_CENTRES[0])), OFF_CENTRES[:1]) < 0.15


def test_common_mode_click_is_ignored(room):
    clicks = np.zeros((len(room.samples), 1))
    clicks[100::7000] = 1
    noise = np.random.default_rng(0).standard_normal(room.samples.shape)
    assert not len(localize_scene(room, samples=clicks + 1e-3 * noise).sources)
    quiet = 0.01 * room.samples / np.abs(room.samples).max()
    assert (
        compute_max_error(localize_scene(room, samples=clicks + quiet, sources=2), OFF_CENTRES)
        < 0.3
    )


def test_competing_peak_produces_warning(room):
    generator = np.random.default_rng(1)
    equal_sources = Room.from_area(AREA, room.microphones, 0).record(
        generator.standard_normal((2, 16_000)),
        to_xyz([(1.25, 3.25), (5.15, 3.15)]),
        to_xyz(CORNERS),
        16_000,
    )
    (warning,) = localize_scene(equal_sources).warnings
    assert warning.startswith(("(1.", "(5."))
    assert not localize_scene(equal_sources, sources=2).warnings


def test_area_with_two_microphones_is_rejected(room):
    with pytest.raises(
        InputError, match=r"at least 3 microphones.*got 2 microphones and ratio 1\.0"
    ):
        localize_scene(room, exclude=[2, 3])
