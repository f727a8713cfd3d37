"""A process exit fails only its own sweep point, and cache keys do not depend on file paths."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from distributions import install_distribution

from bitbayes import flows
from bitbayes.support import digests
from bitbayes.support.workers import map_parallel

FAILURE_REASONS = {
    1: "SystemExit: 3",
    2: "its worker died, perhaps for lack of memory",
    3: "KeyboardInterrupt: raised",
    4: "GeneratorExit: raised",
}
DESIGN_TEXT = """
[model]
kind = "table"
states = ["a", "b"]
sensors = [{ name = "s", table = "table.csv" }]
"""


def create_exiting_source():
    def generate_numbers(streams, bits, seed):
        if seed in (1, 2):
            (sys.exit if seed == 1 else os._exit)(3)
        if seed in (3, 4):
            raise (KeyboardInterrupt if seed == 3 else GeneratorExit)("raised")
        while True:
            yield np.zeros((streams, 4096), np.int64)

    return generate_numbers


def sweep_seeds(source, **options):
    settings, vary = {"machine.preset": "thesis"}, "machine.seed=0..5"
    return flows.sweep("table", settings, vary=vary, random_source=source, **options)


def test_exiting_point_is_isolated_with_one_job():
    assert sweep_seeds(create_exiting_source(), jobs=1).failures == FAILURE_REASONS


def test_exiting_item_is_isolated_on_dask():
    from distributed import LocalCluster

    def exit_or_return(item):
        if item in (1, 2):
            (sys.exit if item == 1 else os._exit)(3)
        if item in (3, 4):
            raise (KeyboardInterrupt if item == 3 else GeneratorExit)("raised")
        return item

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options["scheduler_kwargs"] = {"allowed_failures": 0}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        results = dict(map_parallel(exit_or_return, range(7), scheduler=cluster.scheduler_address))
    assert results == {0: 0, 5: 5, 6: 6} | {i: (text,) for i, text in FAILURE_REASONS.items()}


def test_unpicklable_source_runs_in_process():
    lock = threading.Lock()

    def generate_numbers(streams, bits, seed):
        while seed != 1 and not lock.locked():
            yield np.zeros((streams, 4096), np.int64)
        sys.exit(3)

    assert sweep_seeds(generate_numbers, jobs=1).failures == {1: "SystemExit: 3"}


def test_moved_study_reuses_runs_and_has_no_absolute_path(tmp_path):
    def run_sweep(directory):
        vary = {"technology.library": ["sg13g2", "missing.toml"]}
        paths = {"data": directory / "readings.csv", "output": directory / "sweep"}
        return flows.sweep(directory / "design.toml", vary=vary, jobs=1, **paths)

    (directory := tmp_path / "study").mkdir()
    (directory / "design.toml").write_text(DESIGN_TEXT)
    (directory / "table.csv").write_text("0.9,0.2\n0.1,0.8\n")
    (directory / "readings.csv").write_text("s\n0\n1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        result = run_sweep(directory)
    assert (result.reused, "missing.toml" in result.failures[1]) == (0, True)
    for path in directory.rglob("*.*"):
        assert bytes(tmp_path) not in path.read_bytes()
    assert run_sweep(directory.rename(tmp_path / "moved")).reused == 1


def test_code_digest_covers_all_plugin_modules(tmp_path, monkeypatch):
    results = [digests.compute_code_digest()]
    (package := tmp_path / "dice_plugin").mkdir()
    (package / "__init__.py").write_text("from .faces import roll\n")
    install_distribution(
        monkeypatch, tmp_path, "dice_plugin", "[bitbayes.any_group]\ndice = dice_plugin:roll\n"
    )
    for value in (6, 20):
        (package / "faces.py").write_text(f"roll = {value}\n")
        results.append(digests.compute_code_digest())
    assert len(set(results)) == 3


def test_code_digest_covers_new_and_moved_subpackages_but_not_install_location(tmp_path):
    def compute_digest():
        script = f"import {digests.__name__} as m; print(m.compute_code_digest())"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    ignore = shutil.ignore_patterns("__pycache__")
    for path in Path(flows.__file__).parent.parent.glob("*/__init__.py"):
        shutil.copytree(path.parent, tmp_path / "bitbayes" / path.parent.name, ignore=ignore)
    assert compute_digest().strip() == digests.compute_code_digest()
    (tmp_path / "bitbayes/added").mkdir()
    (tmp_path / "bitbayes/added/module.py").write_text("VALUE = 1\n")
    assert (added_digest := compute_digest().strip()) != digests.compute_code_digest()
    (tmp_path / "bitbayes/added").rename(tmp_path / "bitbayes/added_moved")  # same sort order
    assert compute_digest().strip() not in (added_digest, digests.compute_code_digest())
