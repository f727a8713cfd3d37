"""Cycles per second of the TLM, with toggles and energy, and of Verilator on the same hardware.

Run it on an idle machine. Both use one core, and build time is excluded.
"""

import subprocess
import sys

import numpy as np
from common import (
    check_at_least,
    check_at_most,
    measure_min_time,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes import flows
from bitbayes.flows.running import run_job
from bitbayes.rtl.simulators.verilator import compile_bench

THESIS = {"machine.preset": "thesis", "model.sigma": 1.0, "workload.seed": 31}
WORKLOADS = {
    "thesis, speech": THESIS,
    "thesis, noise": THESIS | {"workload.source": "noise"},
    "tuned": {"machine.preset": "tuned", "workload.seed": 31},
    "log": {"machine.preset": "log", "workload.seed": 31},
}
QUICK_SETTINGS = {"workload.count": 1, "model.cells": [2, 2], "model.bins": [13, 14]}
PEAK_MEMORY_SCRIPT = """
import resource
from bitbayes import flows
flows.run("ipd", {"machine.preset": "thesis", "model.sigma": 1.0, "model.cells": [64, 64]})
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def measure_tlm_rate(design, job):
    """Run `job` of `design` 5 times in the TLM; return the maximum cycles/s and the outcome."""
    results = [run_job(design, job) for _ in range(5)]
    return results[0].cycles / min(result.simulation_s for result in results), results[0].outcome


def measure_verilator_rate(job, expected, max_cycles, options=()):
    """Return Verilator's cycles per second on `job`, with `options`.

    Only the inferences of `expected` that end within `max_cycles` are simulated.
    """
    inference_count = max(int((expected.finished <= max_cycles).sum()), 1)
    bench, evidence = (
        compile_bench(job.blueprint, options),
        job.evidence.take_packets(inference_count),
    )
    outcomes = [bench.run(evidence, expected.total_cycles) for _ in range(3)]
    np.testing.assert_array_equal(outcomes[0].values, expected.values[:inference_count])
    return outcomes[0].total_cycles / min(outcome.seconds for outcome in outcomes)


def compare_with_verilator():
    """Report million cycles per second, and the TLM's speed-up."""
    rows = []
    for name, settings in list(WORKLOADS.items())[select_size(0, -1) :]:
        design, job = flows.prepare(
            "ipd",
            settings | select_size({"workload.count": 20, "workload.repeats": 200}, QUICK_SETTINGS),
        )
        tlm_hz = verilator_hz = 0
        for _ in range(3):  # interleaved, so that varying load affects both equally
            rate, outcome = measure_tlm_rate(design, job)
            tlm_hz, verilator_hz = (
                max(tlm_hz, rate),
                max(verilator_hz, measure_verilator_rate(job, outcome, 2_000_000)),
            )
        coverage_hz = measure_verilator_rate(job, outcome, 300_000, ["--coverage-toggle"])
        rates = (f"{rate / 1e6:.3g}" for rate in (tlm_hz, verilator_hz, coverage_hz))
        rows.append((name, *rates, f"{tlm_hz / verilator_hz:.1f}", f"{tlm_hz / coverage_hz:.0f}"))
        if name.startswith("thesis"):
            check_at_least(f"{name}: times Verilator", tlm_hz / verilator_hz, 25)
            check_at_least(
                f"{name}: times Verilator with toggle coverage", tlm_hz / coverage_hz, 250
            )
        elif name == "tuned":
            check_at_least(f"{name}: times Verilator", tlm_hz / verilator_hz, 3)
    header = ("Million cycles/s", "TLM", "Verilator", "With coverage", "Speed-up", "Over coverage")
    report_table("speed:verilator", header, rows)


def measure_scaling():
    """Report the TLM's speed on the `thesis` machine by line count, and check its memory."""
    rates = {}
    for side in select_size((8, 16, 32, 64), (8, 64)):
        settings = THESIS | {"model.cells": [side, side], "workload.repeats": 4096 // side**2}
        rates[side**2] = measure_tlm_rate(*flows.prepare("ipd", settings))[0]
    row = ("Million cycles/s", *(f"{rate / 1e6:.3g}" for rate in rates.values()))
    report_table(
        "speed:scaling", ("Lines of `thesis`", *(f"{line_count:,}" for line_count in rates)), [row]
    )
    check_at_most("time per cycle, 4,096 lines over 64", rates[64] / rates[4096], 64)
    megabytes = float(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT]))
    check_at_most("memory at 4,096 lines (MB)", megabytes, 500)


def check_start_up_time():
    """Check the wall time of `--help` and of the default `run`."""
    for argument, limit in (("--help", 0.3), ("run", 3)):
        command = [sys.executable, "-m", "bitbayes.cli", argument]
        seconds, _ = measure_min_time(lambda command=command: subprocess.check_output(command))
        check_at_most(f"bitbayes {argument} (s)", seconds, limit)


if __name__ == "__main__":
    run_benchmark(check_start_up_time, measure_scaling, compare_with_verilator)
