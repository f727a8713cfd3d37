"""Sweeps: their statistics, worker processes and stored runs."""

import csv
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

from bitbayes import flows
from bitbayes.algorithms.statistics import find_pareto_front
from bitbayes.design.variations import expand_variations
from bitbayes.support.errors import InputError

GRID = ["machine.preset=thesis,tuned", "machine.seed=0..59"]
COMMAND = [sys.executable, "-m", "bitbayes.cli", "sweep", "boat"]
COMMAND += [word for variation in GRID for word in ("--vary", variation)]


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_tables(directory):
    return [(directory / name).read_bytes() for name in ("results.csv", "inferences.csv")]


def list_stored_runs(directory):
    return list(directory.glob("runs/*/[!.]*.npz"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def serial_tables(tmp_path_factory):
    directory = tmp_path_factory.mktemp("serial")
    flows.sweep("boat", vary=GRID, output=directory, jobs=1)
    return read_tables(directory)


def test_variation_parses_toml_bare_words_and_ranges():
    points = expand_variations(['a.b=[8,8], [2,3],"x,y",it\'s,0.5,1..2'], seed_count=1)
    assert [point["a.b"] for point in points] == [[8, 8], [2, 3], "x,y", "it's", 0.5, 1, 2]


def test_point_mean_and_interval_match_scipy():
    result = flows.sweep("boat", vary={"machine.preset": ["thesis", "log"]}, seeds=4, jobs=1)
    errors = {}
    for preset, point in zip(("thesis", "log"), result.to_frame().itertuples(), strict=True):
        seeded = [
            {"machine.seed": n, "workload.seed": n, "machine.preset": preset} for n in range(4)
        ]
        runs = [flows.run("boat", settings) for settings in seeded]
        errors[preset] = [np.minimum(run.tv, 1).mean() for run in runs]
        interval = stats.ttest_1samp(errors[preset], 0).confidence_interval()
        assert (point.tv - point.tv_ci95, point.tv + point.tv_ci95) == pytest.approx(interval)
        assert point.energy_pj == pytest.approx(np.mean([run.energy_pj / 10 for run in runs]))
        assert point.accuracy == pytest.approx(np.mean([run.accuracy for run in runs]))
    paired = stats.ttest_rel(errors["log"], errors["thesis"]).confidence_interval()
    assert result.differences().tv_ci95[1] == pytest.approx((paired.high - paired.low) / 2)
    assert result.inferences().shape[0] == 2 * 4 * 10
    assert result.plot(Figure().add_subplot(), "machine.preset", "cycles").get_ylabel() == (
        "cycles per inference"
    )


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_pareto_front_matches_brute_force(points):
    is_dominated = [any(q[0] <= p[0] and q[1] <= p[1] and q != p for q in points) for p in points]
    assert (~find_pareto_front(*np.array(points, float).T)).tolist() == is_dominated


def test_failed_point_is_recorded_and_sweep_continues(cli, tmp_path):
    vary = ["--vary", "machine.threshold=100,127", "--vary", "machine.rng=lfsr,=dice"]
    cli_result = cli("sweep", "table", *vary, "--jobs", 1, "-o", tmp_path)
    records = read_rows(tmp_path / "results.csv")
    assert (cli_result.code, "4 points, 3 failed" in cli_result.out) == (0, True)
    assert [row["status"] for row in records] == ["failed", "failed", "ok", "failed"]
    assert "must be 2^k" in records[0]["error"]
    assert records[3]["machine.rng"] == "'=dice"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary", "machine.sead=1,2"], "did you mean 'seed'"),
        (["--vary", "machine.seed"], "must have the form section.key=a,b,c"),
        (["--vary", "machine.seed="], "has no values"),
        (["--vary", "machine.seed=1", "--vary", "machine.seed=2"], "varied twice"),
        (["--vary", "machine.seed=0..99999999999"], "the limit is 250,000"),
        (["--seeds", "0"], "seeds must be at least 1"),
        (["--data", "absent.csv"], "no such file"),
    ],
)
def test_invalid_sweep_writes_no_output(cli, tmp_path, options, message):
    cli_result = cli("sweep", "table", *options, "-o", tmp_path / "out")
    assert (cli_result.code, message in cli_result.err) == (2, True), cli_result.err
    assert not (tmp_path / "out").exists()


def test_sweep_refuses_to_overwrite_input(tmp_path):
    (tmp_path / "results.csv").write_text("motion,pulse,steps\n0,0,0\n")
    with pytest.raises(InputError, match="is an input"):
        flows.sweep("table", vary={}, data=tmp_path / "results.csv", output=tmp_path)


def test_runs_are_reused_only_for_identical_parameters_and_files(tmp_path):
    table, readings = tmp_path / "table.csv", tmp_path / "readings.csv"
    table.write_text("0.9,0.2\n0.1,0.8\n")
    readings.write_text("s,label\n0,=a\n1,b\n")
    sensors = [{"name": "s", "table": str(table)}]
    design = {"model": {"kind": "table", "states": ["=a", "b"], "sensors": sensors}}
    design["machine"] = {"preset": "tuned"}

    def count_reused(vary="machine.seed=0,1", settings=()):
        return flows.sweep(
            design, settings, vary=vary, data=readings, output=tmp_path, jobs=1
        ).reused

    def edit_keeping_mtime(path, old, new):
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert [
        count_reused(),
        count_reused("machine.seed=0..2"),
        count_reused(settings="machine.rng=lfsr"),
    ] == [0, 2, 0]
    assert read_rows(tmp_path / "inferences.csv")[0]["truth"] == "'=a"
    edit_keeping_mtime(table, "0.9", "0.7")
    assert count_reused() == 0
    edit_keeping_mtime(readings, "1,b", "0,b")
    assert [count_reused(), count_reused()] == [0, 2]
    for path in list_stored_runs(tmp_path):
        path.write_bytes(path.read_bytes()[:-40])
    assert count_reused() == 0


class Coin:
    prior = np.ones(2)

    def __init__(self, bias):
        self.log_table = np.log([[0.5, 1 - bias], [0.5, bias]])

    def log_likelihoods(self, tosses):
        return self.log_table[tosses]


def test_changed_python_input_invalidates_stored_runs(tmp_path):
    def count_reused(bias, tosses):
        inputs = {"model": Coin(bias), "observations": np.array([tosses])}
        return flows.sweep(vary={}, output=tmp_path, **inputs).reused

    assert [count_reused(0.7, [0, 1]), count_reused(0.8, [0, 1]), count_reused(0.7, [1, 1])] == [
        0,
        0,
        0,
    ]
    assert count_reused(0.7, [0, 1]) == 1


def test_worker_crash_fails_only_its_point():
    def crash_on_seed_one(streams, bits, seed):
        if seed == 1:
            os._exit(1)
        while True:
            yield np.zeros((streams, 4096), np.int64)

    result = flows.sweep(
        "table",
        ["machine.preset=tuned"],
        vary="machine.seed=0..3",
        random_source=crash_on_seed_one,
        jobs=2,
    )
    assert result.failures == {1: "its worker died, perhaps for lack of memory"}


def test_sweep_resumes_after_sigint_and_sigkill_without_orphans(tmp_path, serial_tables):
    command = [*COMMAND, "--jobs", "2", "-o", tmp_path]
    for stop, runs in ((signal.SIGINT, 5), (signal.SIGKILL, 40)):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            wait_until(
                lambda runs=runs: (
                    len(list_stored_runs(tmp_path)) >= runs or process.poll() is not None
                )
            )
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(stop)
        assert (len(children) >= 2, process.returncode) in ((True, 130), (True, -stop))
        wait_until(lambda children=children: not any(map(is_alive, children)))
    finished = len(list_stored_runs(tmp_path))
    result = flows.sweep("boat", vary=GRID, output=tmp_path, jobs=1)
    assert (result.reused, result.computed) == (finished, 120 - finished)
    assert read_tables(tmp_path) == serial_tables


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_dask_output_is_identical_after_worker_loss(tmp_path, serial_tables):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        command = [*COMMAND, "--scheduler", cluster.scheduler_address, "-o", tmp_path]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            wait_until(lambda: len(list_stored_runs(tmp_path)) >= 10 or process.poll() is not None)
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            assert len(list_stored_runs(tmp_path)) < 120
    assert (process.returncode, read_tables(tmp_path) == serial_tables) == (0, True)


@pytest.mark.parametrize("design", ["boat-gibbs", "tdoa"])
def test_sweep_supports_samplers_and_localizers(design, tmp_path):
    vary = {"machine.preset": ["tuned"]}
    point = flows.sweep(design, ["workload.count=1"], vary=vary, output=tmp_path).to_frame().iloc[0]
    single_run = flows.run(design, ["workload.count=1", "machine.preset=tuned"])
    assert point.energy_pj == pytest.approx(single_run.energy_pj / len(single_run.outcome))
    assert (point.pareto, np.isnan(point.tv)) == (True, single_run.job.exact is None)


def test_keeps_up_depends_on_clock_frequency():
    settings = ["model.front_end=true", "workload.count=1"]
    result = flows.sweep("ipd", settings, vary="technology.clock_mhz=0.1,10", jobs=1)
    assert result.to_frame().keeps_up.tolist() == [0, 1]
