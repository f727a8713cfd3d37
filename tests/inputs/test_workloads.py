"""Caching and size limits of simulated workloads."""

import os

import numpy as np
import pytest
import soundfile

from bitbayes import flows
from bitbayes.flows.jobs import prepare
from bitbayes.inputs.scenes import Room
from bitbayes.support.errors import InputError


def test_room_cache_is_invalidated_only_by_audio_file_contents(tmp_path, monkeypatch):
    calls, record = [], Room.record
    monkeypatch.setattr(Room, "record", lambda *a, **k: calls.append(1) or record(*a, **k))
    path = tmp_path / "voice.wav"

    def compute_exact_posteriors(seed, sigma):
        soundfile.write(path, np.random.default_rng(seed).uniform(-1, 1, 8000), 16_000)
        os.utime(path, (0, 0))  # the same size and date, as after `cp -p`
        settings = {"workload.source": path, "workload.count": 1, "model.sigma": sigma}
        return prepare("ipd", settings)[1].exact

    first, _ = compute_exact_posteriors(seed=0, sigma=3), compute_exact_posteriors(seed=0, sigma=4)
    assert len(calls) == 1
    assert not np.allclose(compute_exact_posteriors(seed=1, sigma=3), first)


@pytest.mark.parametrize(
    ("design", "settings", "message"),
    [
        ("ipd", ["workload.rt60_s=2"], "too many echoes"),
        ("ipd", ["workload.duration_s=3600", "model.sample_rate_hz=96000"], "limit is 1,118 s"),
        ("tdoa", ["workload.positions=[[1e7, 0]]"], "positions are in metres"),
        ("ipd", ["workload.source=speach"], "cannot read .*speach"),
    ],
)
def test_infeasible_scene_is_rejected(design, settings, message):
    with pytest.raises(InputError, match=message):
        flows.scene(design, settings)


def test_bearings_wrap_and_excessive_distance_is_rejected(tmp_path):
    path, header = tmp_path / "t.csv", "distance1,distance2,distance3,bearing1,bearing2,bearing3\n"
    path.write_text(header + "6.7,2.1,9.2,13,135,-45\n6.7,2.1,9.2,373,-225,315\n,,,13,135,315\n")
    assert flows.run("boat", data=path).winners.tolist() == [6 * 16 + 1] * 3
    path.write_text(header + "900,2.1,9.2,13,135,-45\n")
    with pytest.raises(InputError, match="column 'distance1': '900' is over 32 cells"):
        flows.run("boat", data=path)


@pytest.mark.parametrize("design", ["ipd", "tdoa"])
@pytest.mark.parametrize("positions", [[[1, 2], [5, 4]], [[20, 20]]])
def test_accuracy_requires_one_talker_inside_area(design, positions):
    settings = {"workload.positions": positions, "workload.count": 1, "workload.rt60_s": 0}
    assert flows.run(design, settings).accuracy is None


def test_observations_without_model_are_rejected():
    with pytest.raises(InputError, match="observations need the model"):
        flows.run("table", observations=np.zeros((3, 2), int))
