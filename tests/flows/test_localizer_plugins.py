"""`localize` runs an application from another package through the `Application` interface."""

import numpy as np
import pytest
import soundfile
from distributions import install_distribution

from bitbayes import flows
from bitbayes.support.errors import InputError

PACKAGE = '''
import numpy as np

from bitbayes.applications import Application
from bitbayes.applications.localization.search import Localization, RunCost
from bitbayes.applications.tdoa.config import TdoaConfig
from bitbayes.design import load_design


class NearestApplication(Application):
    """Locate the source at the microphone with the highest level."""

    config = TdoaConfig

    def build_job(self, design, request):
        raise NotImplementedError

    def locate_sources(self, search):
        return self.locate_with_design(load_design("tdoa"), search)

    def locate_with_design(self, design, search):
        recording = search.recording
        nearest = recording.microphones[[recording.levels.argmax()], :2]
        return Localization(nearest, np.ones((1, 1)), ("levels",), RunCost(design, cycles=7))

    def score_array(self, microphones, area):
        return 3.0 if len(microphones) == 3 else 0.0
'''
ENTRY_POINTS = """
[bitbayes.applications]
nearest = nearest_plugin:NearestApplication
broken = nearest_plugin:MissingApplication
"""
AREA = (0, 0, 3, 3)
MICROPHONES = np.array([(0, 0), (3, 0), (3, 3), (0, 3.0)])
SAMPLES = np.random.default_rng(0).normal(size=(8000, 4)) * [0.02, 0.1, 0.03, 0.02]


@pytest.fixture(autouse=True)
def installed_plugin(tmp_path, monkeypatch):
    (tmp_path / "nearest_plugin.py").write_text(PACKAGE)
    install_distribution(monkeypatch, tmp_path, "nearest_plugin", ENTRY_POINTS)


def test_method_option_selects_external_application(cli, tmp_path):
    soundfile.write(audio_path := tmp_path / "a.wav", SAMPLES, 16_000)
    np.savetxt(mics_path := tmp_path / "mics.csv", MICROPHONES, delimiter=",")
    options = ("--mics", mics_path, "--area", "0,0,3,3", "--method", "nearest", "--json")
    output = cli("localize", audio_path, *options).json
    assert output["sources"] == [{"x": 3, "y": 0}]
    assert (output["method"], output["cycles"], output["host_steps"]) == ("nearest", 7, ["levels"])


@pytest.mark.parametrize(("exclude", "expected"), [([], "sign"), ([3], "nearest")])
def test_auto_selects_highest_score_and_skips_broken_plugin(exclude, expected):
    result = flows.localize((SAMPLES, 16_000), MICROPHONES, area=AREA, exclude=exclude)
    assert result.method == expected


def test_design_option_dispatches_on_model_kind():
    design = {"model": {"kind": "nearest", "area": AREA, "microphones": MICROPHONES.tolist()}}
    result = flows.localize((SAMPLES, 16_000), MICROPHONES, design=design)
    assert (result.method, result.design.model.kind) == ("nearest", "nearest")
    assert result.sources.tolist() == [[3, 0]]


def test_broken_plugin_fails_when_named():
    with pytest.raises(InputError, match="--method: cannot load 'broken'"):
        flows.localize((SAMPLES, 16_000), MICROPHONES, method="broken")
