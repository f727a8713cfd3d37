"""Benchmarks of `fit` on real sensor data and of the speed-up from slicing. GHDL is required."""

import subprocess
import tempfile

import numpy as np
from common import (
    check_at_least,
    check_at_most,
    get_data_directory,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes import flows
from bitbayes.flows.reproduction import slicing
from bitbayes.flows.reproduction.experiment import Study

UTTERANCE_SEEDS = range(20, 120)  # disjoint from those of `reproduce speedup`


def measure_occupancy():
    """Report the accuracy of a fitted machine on the occupancy data, and run its VHDL bench."""
    directory, rows = get_data_directory() / "occupancy", []
    design = flows.fit(directory / "datatraining.txt", label="Occupancy").design
    for name in select_size(("datatest.txt", "datatest2.txt"), ("datatest.txt",)):
        result = flows.run(design, data=directory / name)
        exact_accuracy = (result.job.exact.argmax(axis=1) == result.job.truth).mean()
        with tempfile.TemporaryDirectory() as temp_path:
            export = flows.hdl(design, data=directory / name, output=temp_path)
            subprocess.run(["ghdl", "-a", *export.files], cwd=temp_path, check=True)
            log = subprocess.check_output(["ghdl", "--elab-run", export.testbench], cwd=temp_path)
        rows.append(
            (name, len(result.ok), f"{result.accuracy:.2%}", f"{exact_accuracy:.2%}", export.cases)
        )
        check_at_least(f"{name}: accuracy, %", 100 * result.accuracy, 96)
        check_at_most(
            f"{name}: points from exact", 100 * abs(result.accuracy - exact_accuracy), 0.5
        )
        check_at_least(f"{name}: VHDL bench passes", b"PASS" in log, 1)
    report_table(
        "studies:occupancy",
        ("File", "Rows", "Machine", "Exact naive Bayes", "Rows in the VHDL bench"),
        rows,
    )


def measure_slicing():
    """Report the speed-up from slicing at sigma 0.4, and one utterance simulated cycle by cycle."""
    speedups = np.array(
        [
            slicing.measure_speedup(Study(), 0.4, seed)["speed_up"]
            for seed in select_size(UTTERANCE_SEEDS, UTTERANCE_SEEDS[:6])
        ]
    )
    answered = speedups[~np.isnan(speedups)]
    quartiles = [f"{value:,.0f}" for value in np.quantile(answered, (0.25, 0.5, 0.75))]
    header = ("Utterances", "Answered", "Lower quartile", "Median", "Upper quartile")
    report_table("studies:speedup", header, [(len(speedups), len(answered), *quartiles)], left=0)
    check_at_least("median speed-up, where answered", np.median(answered), 100)

    # Cross-check with the thesis's LFSRs and no skipped cycles: 100 times the steps is too few.
    scene = slicing.get_scene_settings(Study(), 0.4)
    sliced = slicing.measure_inference(scene | slicing.SLICED)
    duration = {"machine.clocks": select_size(100, 1) * int(sliced["steps"])}
    standard = slicing.measure_inference(scene | slicing.STANDARD | duration)
    rows = [
        (name, int(run["steps"]), f"{run['kl']:.3f}")
        for name, run in (("sliced", sliced), ("standard", standard))
    ]
    report_table("studies:cycle_by_cycle", ("Machine", "Steps", "KL"), rows)
    check_at_least(
        "standard's KL after 100× the steps, over sliced's", standard["kl"] / sliced["kl"], 1
    )


def measure_speedup_curve():
    """Report the median speed-up by sigma, from `reproduce speedup`."""
    frame = flows.reproduce("speedup", quick=select_size(False, True))["speedup"].frame
    speedups_by_sigma = frame.groupby("sigma").speed_up
    rows = [
        ("Answered", *speedups_by_sigma.count()),
        ("Median speed-up", *(f"{median:,.0f}×" for median in speedups_by_sigma.median())),
    ]
    report_table(
        "studies:speedup_curve",
        ("Sigma, rad", *(f"{sigma:.2f}" for sigma in speedups_by_sigma.groups)),
        rows,
    )


if __name__ == "__main__":
    run_benchmark(measure_occupancy, measure_slicing, measure_speedup_curve)
