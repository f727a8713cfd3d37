"""A 1,000-point sweep on one process, on two, and on Dask with a killed worker."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import (
    check_at_least,
    check_at_most,
    report_table,
    run_benchmark,
    select_size,
)
from distributed import LocalCluster

from bitbayes import flows

SWEEP_VALUES = {
    "machine.preset": "tuned,thesis",
    "model.sigma": "0.5,0.6,0.7,0.8,1.0",
    "machine.columns_per_slice": "4,5,10,20,25",
    "model.sensor_bits": "4,6,8,10",
    "machine.seed": "0..4",
}


QUICK_VALUES = {"machine.seed": "0..2"}


def time_sweep(directory, *options, on_progress=None):
    """Run `bitbayes sweep` with its output in `directory`, and return the elapsed seconds.

    `on_progress` is called after one third of the runs.
    """
    command = [sys.executable, "-m", "bitbayes.cli", "sweep", "ipd", "-o", directory, *options]
    command += [
        f"--vary={key}={values}" for key, values in select_size(SWEEP_VALUES, QUICK_VALUES).items()
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while on_progress and process.poll() is None:
            if len(list(directory.glob("runs/*/*.npz"))) > select_size(333, 0):
                on_progress()
                break
            time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start


def measure_sweep_time():
    """Run `compare_sweeps` in a temporary directory."""
    with tempfile.TemporaryDirectory() as directory:
        compare_sweeps(Path(directory))


def compare_sweeps(temp_path):
    """Time the sweep on each backend in `temp_path`, and check that the results are identical."""
    for preset in ("tuned", "thesis"):  # compiles the kernels, if this is their first use
        flows.run("ipd", {"machine.preset": preset})
    seconds = {"one process": time_sweep(temp_path / "one", "--jobs=1")}
    seconds["two processes"] = time_sweep(temp_path / "two", "--jobs=2")
    seconds["two, all cached"] = time_sweep(temp_path / "two", "--jobs=2")
    cluster_options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **cluster_options) as cluster:
        seconds["Dask, one worker killed"] = time_sweep(
            temp_path / "dask",
            f"--scheduler={cluster.scheduler_address}",
            on_progress=lambda: os.kill(cluster.workers[0].pid, signal.SIGKILL),
        )
    report_table(
        "studies_speed:sweeps",
        ("Backend", "Seconds"),
        [(name, f"{value:.1f}") for name, value in seconds.items()],
    )
    check_at_most("1,000 points on two cores, s", seconds["two processes"], 60)
    for name in ("results.csv", "inferences.csv"):
        versions = {(temp_path / backend / name).read_bytes() for backend in ("one", "two", "dask")}
        check_at_most(f"distinct contents of {name}", len(versions), 1)
    check_at_least(
        "points that ran", (temp_path / "one/results.csv").read_text().count(",ok,"), 1000
    )


if __name__ == "__main__":
    run_benchmark(measure_sweep_time)
