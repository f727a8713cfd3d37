"""The speed of `separate` against real time, and its memory against the recording's duration."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from common import (
    check_at_least,
    check_at_most,
    measure_min_time,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes import flows

SWEEPS = {"workload.sweeps": 20}


def prepare_separation(directory, rate, duration_s):
    """Write a recording to `directory`, and return a function that separates it.

    The recording is `duration_s` seconds of the built-in scene at `rate` Hz.
    """
    settings = {"model.sample_rate_hz": rate, "workload.duration_s": min(duration_s, 10)}
    scene, path = flows.scene("separation", settings).scene, directory / f"{rate}_{duration_s}.wav"
    samples = np.tile(scene.samples, (max(duration_s // 10, 1), 1))
    soundfile.write(path, 0.9 * samples / np.abs(samples).max(), rate)
    return partial(
        flows.separate,
        path,
        scene.microphones,
        SWEEPS,
        at=scene.positions,
        output=directory / "out",
    )


def measure_peak_mb(function):
    """Return the peak memory that a call of `function` allocates."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure_time_and_memory():
    """Report the speed at several sample rates, and check that memory is bounded."""
    rows, cases = [], ((8000, 2), (8000, 10), (16_000, 10), (48_000, 10))
    with tempfile.TemporaryDirectory() as temp_path:
        directory = Path(temp_path)
        prepare_separation(directory, 8000, 1)()  # loads the kernels
        for rate, duration_s in select_size(cases, cases[:1]):
            elapsed_s, result = measure_min_time(
                prepare_separation(directory, rate, duration_s), call_count=2
            )
            name = f"{rate // 1000} kHz, {duration_s} s"
            rows.append(
                (name, f"{duration_s / elapsed_s:.1f}", f"{result.draws / elapsed_s / 1e6:.1f}")
            )
            check_at_least(f"{name}: times real time", duration_s / elapsed_s, 2)
        report_table(
            "sampling_speed:speed", ("Recording", "Times real time", "Million draws/s"), rows
        )
        durations_s = select_size((40, 200), (1, 2))
        peaks_mb = [
            measure_peak_mb(prepare_separation(directory, 8000, duration_s))
            for duration_s in durations_s
        ]
    header = ("Recording", *(f"{duration_s} s" for duration_s in durations_s))
    report_table(
        "sampling_speed:memory",
        header,
        [("Peak MB allocated", *(f"{peak:.1f}" for peak in peaks_mb))],
    )
    check_at_most("memory ratio at 5 times the duration", peaks_mb[1] / peaks_mb[0], 1.1)


if __name__ == "__main__":
    run_benchmark(measure_time_and_memory)
