"""Time and memory of `bitbayes image` on the paper's set-up, with one process per run."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import soundfile
from common import (
    check_at_least,
    check_at_most,
    list_speech_paths,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes.algorithms.imaging.evaluation import correlate_with_truth
from bitbayes.inputs.paper_scenes import simulate_paper_scene

# The child reads its own peak memory, because `ru_maxrss` includes the parent's at the fork.
MEASURING_SCRIPT = """
import re, sys
from bitbayes.cli.main import main
main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
"""
PAPER_OPTIONS = [
    "--area",
    "0,0,5,4",
    "--height",
    "1.5",
    "--band",
    "1000,3000",
    "--sources",
    "5",
    "--json",
]


def run_image_command(directory, recording, *options):
    """Run `bitbayes image` on `recording` in `directory`; return seconds, peak MB and stdout."""
    arguments = [
        "image",
        recording,
        "--mics",
        "mics.csv",
        *PAPER_OPTIONS,
        *select_size([], ["--step", "1"]),
        *options,
    ]
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", MEASURING_SCRIPT, *arguments],
        cwd=directory,
        capture_output=True,
        check=True,
    )
    seconds = time.perf_counter() - start
    megabytes = int(process.stderr.split()[-1]) * 1024 / 1e6
    return SimpleNamespace(seconds=seconds, megabytes=megabytes, stdout=process.stdout)


def compute_correlation(stdout, scene):
    """Return the correlation of the JSON map in `stdout` with the ground truth of `scene`."""
    report = json.loads(stdout)
    x, y, values = (np.array(report[key]) for key in ("x", "y", "map"))
    return correlate_with_truth(x, y, values, scene.positions)[0]


def measure_time_and_memory():
    """Report each method on a 10 s recording, and `dsm` on a 100 s one."""
    scene = simulate_paper_scene(0, list_speech_paths())
    samples = (scene.samples / np.abs(scene.samples).max())[: select_size(None, 8000)]
    methods = ("dsm", "dsm-paper", *select_size(("srp", "srp-phat", "clean", "relax"), ()))
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(Path(directory, "mics.csv"), scene.microphones, delimiter=",")
        soundfile.write(Path(directory, "10s.wav"), samples, scene.rate)
        soundfile.write(Path(directory, "100s.wav"), np.tile(samples, (10, 1)), scene.rate)
        runs = {
            method: run_image_command(directory, "10s.wav", "--method", method)
            for method in methods
        }
        runs["dsm, 100 s"] = run_image_command(directory, "100s.wav")
        refusal = run_image_command(directory, "100s.wav", "--step", "0.001")

    scores = {name: compute_correlation(result.stdout, scene) for name, result in runs.items()}
    rows = [
        (name, f"{result.seconds:.1f}", round(result.megabytes), f"{scores[name]:.3f}")
        for name, result in runs.items()
    ]
    report_table("imaging_speed:methods", ("Method", "Seconds", "Peak MB", "Correlation"), rows)
    short, long = runs["dsm"], runs["dsm, 100 s"]
    check_at_least("dsm: speed-up over dsm-paper", runs["dsm-paper"].seconds / short.seconds, 10)
    check_at_least("dsm: correlation margin", scores["dsm"] - scores["dsm-paper"], 0)
    check_at_most("dsm: time for a 10 s recording (s)", short.seconds, 10)
    check_at_most("dsm: memory (MB)", short.megabytes, 600)
    check_at_most("time ratio at 10 times the duration", long.seconds / short.seconds, 10)
    check_at_most("memory ratio at 10 times the duration", long.megabytes / short.megabytes, 1.1)
    check_at_most("time to refuse 20 million cells (s)", refusal.seconds, 2)


if __name__ == "__main__":
    run_benchmark(measure_time_and_memory)
