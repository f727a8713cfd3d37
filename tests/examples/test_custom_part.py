"""Run the flows through the CLI on the example package, installed outside the checkout."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from toy_library import write_toy_library

from bitbayes.testing import BACKPRESSURE, assert_levels_agree, build_small_job

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "examples" / "custom_part"
SETTINGS = ["sink=top-two", "rng=xorshift", "preset=thesis", "threshold=15"]
DESIGN = ["table", "--set=workload.count=4", *(f"--set=machine.{item}" for item in SETTINGS)]


@pytest.fixture(scope="module")
def run_installed(tmp_path_factory):
    """Return a function that runs a command in a subprocess and parses its JSON output.

    The example package is installed for the subprocess, in a directory from `tmp_path_factory`.
    """
    directory = tmp_path_factory.mktemp("custom_part")
    source = shutil.copytree(PACKAGE, directory / "source")
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", directory / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *options, source], check=True)
    shutil.rmtree(source)

    def run_command(command, *arguments):
        process = subprocess.run(
            [sys.executable, "-m", "bitbayes.cli", command, *DESIGN, *arguments, "--json"],
            env=os.environ | {"PYTHONPATH": str(directory / "site")},
            cwd=directory,
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr + process.stdout
        return json.loads(process.stdout)

    return run_command


def test_run_reports_two_highest_counts(run_installed):
    answer, counted = run_installed("run"), run_installed("run", "--set=machine.sink=counts")
    assert answer["predictions"] == counted["predictions"]
    assert answer["accuracy"] == counted["accuracy"]
    for actual, expected in zip(answer["inferences"], counted["inferences"], strict=True):
        *_, second, best = sorted(counts := expected["counters"])
        assert (counts[actual["winner"]], counts[actual["runner_up"]]) == (best, second)
        assert actual["margin"] == pytest.approx(1 - second / best)


@pytest.mark.needs("ghdl", "verilator")
def test_verify_agrees_at_all_five_levels(run_installed):
    answer = run_installed("verify")
    assert answer["agree"]
    assert [level["results"] for level in answer["levels"].values()] == [4] * 5


def test_hdl_has_both_parts_and_describes_fields(run_installed, tmp_path):
    answer = run_installed("hdl", "-o", tmp_path)
    assert {"bitbayes_top_two.vhd", "bitbayes_xorshift.vhd"} <= set(answer["files"])
    assert "beat 1: the runner-up" in (tmp_path / answer["ports"]).read_text()


def test_power_measures_both_parts(run_installed, tmp_path):
    modules = run_installed("power", "--liberty", write_toy_library(tmp_path))["modules"]
    assert modules["sink.datapath"]["flip_flops"] == 2 * (2 + 4)
    assert modules["sink.datapath"]["energy_pj"] > 0
    assert modules["core.random"]["flip_flops"] % 32 == 0


def test_sweep_compares_parts_with_builtin_ones(run_installed, tmp_path):
    variations = ["--vary=machine.sink=counts,top-two", "--vary=machine.rng=lfsr,xorshift"]
    points = run_installed("sweep", *variations, "-o", tmp_path, "--jobs=1")["points"]
    assert len({point["energy_pj"] for point in points}) == 4
    assert [point["accuracy"] for point in points[:2]] == [p["accuracy"] for p in points[2:]]


@pytest.mark.parametrize("handshake", [None, BACKPRESSURE])
@pytest.mark.parametrize("line_count", [1, 5])
def test_parts_agree_with_ties_dead_inferences_and_backpressure(line_count, handshake, monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)
    sink = importlib.import_module("bitbayes_custom.top_two").TopTwo
    source = importlib.import_module("bitbayes_custom.xorshift").Xorshift()
    job = build_small_job(
        "thesis", line_count=line_count, case_count=8, zero_share=0.1, threshold=2
    )
    core = job.blueprint.core
    core = replace(core, random=replace(core.random, source=source))
    outcome = assert_levels_agree(job.replace_part(core=core, sink=sink), "rtl", handshake)
    assert len(set(outcome.status)) > 1


def test_guide_documents_every_name_that_package_uses():
    guide = (ROOT / "docs" / "guides" / "custom-part.md").read_text(encoding="utf-8")
    code = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.glob("*/*.py"))
    names = set(re.findall(r"\b(?:rtl|tlm|reference|blueprints)\.\w+", code))
    assert len(names) > 10
    assert not {name for name in names if f"`{name}" not in guide}


def test_guide_shows_package_code_verbatim():
    guide = (ROOT / "docs" / "guides" / "custom-part.md").read_text(encoding="utf-8")
    for path in (PACKAGE / "bitbayes_custom").glob("[a-z]*.py"):
        _docstring, code = path.read_text(encoding="utf-8").split("\n\n", 1)
        assert all(definition.strip() in guide for definition in code.split("\n\n\n"))
