"""The examples run, in an empty directory, and give the results that they describe."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from bitbayes import flows

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_own_model_runs_with_own_random_source(run_example):
    namespace = run_example("own_model")
    inputs = {"model": namespace["Geiger"](), "observations": namespace["clicks"]}
    builtin = flows.run(settings={"machine.preset": "thesis"}, **inputs)
    assert np.median(namespace["result"].tv) < 0.05
    assert (namespace["result"].outcome.values != builtin.outcome.values).any()


def test_machines_on_shared_front_end_match_standalone_runs(run_example):
    namespace = run_example("shared_front_end")
    for preset, reader in namespace["readers"].items():
        standalone = flows.run("ipd", namespace["shared"] | {"machine.preset": preset})
        assert (reader.outcome().values == standalone.outcome.values).all()
    assert namespace["system"].now > standalone.cycles
    assert namespace["energy"].modules["debouncer"].toggles > 0


def test_csv_example_writes_vhdl(run_example, tmp_path):
    namespace = run_example("csv_to_vhdl")
    assert namespace["points"].accuracy.min() > 0.95
    assert "entity pump_tb" in (tmp_path / "vhdl" / namespace["hardware"].files[-1]).read_text()
