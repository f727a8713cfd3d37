"""Wall time and peak memory of the `localize` command by phase differences."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from common import (
    check_at_most,
    get_data_directory,
    measure_min_time,
    report_table,
    run_benchmark,
    select_size,
)
from localize_scenes import SAMPLE_RATE_HZ, load_arrays, simulate_scene
from scipy.signal import resample_poly


def run_localize_command(*arguments):
    """Run `bitbayes localize` with `arguments`, and return its peak memory in MB."""
    command = [sys.executable, "-m", "bitbayes.cli", "localize", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed with wait status {status}")
    return usage.ru_maxrss / 1024


def generate_cases(temp_path):
    """Yield each case's name, recording and options; generated files go in `temp_path`."""
    directory = get_data_directory() / "respeaker"
    speech_path, array_options = directory / "talker_250cm.wav", ["--mics", directory / "mics.csv"]
    yield "ReSpeaker", speech_path, array_options
    yield "ReSpeaker, thesis", speech_path, [*array_options, "--set", "machine.preset=thesis"]
    yield "ReSpeaker, front end", speech_path, [*array_options, "--set", "model.front_end=true"]
    samples, rate = soundfile.read(speech_path, dtype="int16")
    for repeat_count in select_size((10, 100), (1, 2)):
        with soundfile.SoundFile(temp_path / "long.wav", "w", rate, samples.shape[1]) as file:
            for _ in range(repeat_count):
                file.write(samples)
        yield f"ReSpeaker × {repeat_count}", temp_path / "long.wav", array_options
    for name, rate in (("wall pairs", 16_000), ("line of 32", 96_000)):
        microphones, area = load_arrays()[name]
        samples = resample_poly(
            simulate_scene(microphones, area, 2, 0.15, 0, 5)[0], rate, SAMPLE_RATE_HZ
        )
        soundfile.write(temp_path / "room.wav", samples / np.abs(samples).max(), rate)
        np.savetxt(temp_path / "mics.csv", microphones, delimiter=",")
        options = ["--mics", temp_path / "mics.csv", "--area", ",".join(map(str, area))]
        yield f"{name}, {rate // 1000} kHz", temp_path / "room.wav", [*options, "--sources", 2]


def measure_time_and_memory():
    """Report the whole command's time and memory for each case."""
    rows, peaks_mb = [], {}
    with tempfile.TemporaryDirectory() as directory:
        for name, path, options in generate_cases(Path(directory)):
            duration_s = soundfile.info(path).duration
            call_count = select_size(2 if duration_s < 10 else 1, 1)
            seconds, peaks_mb[name] = measure_min_time(
                partial(run_localize_command, path, *options), call_count
            )
            rows.append((name, f"{duration_s:.1f}", f"{seconds:.2f}", round(peaks_mb[name])))
            check_at_most(f"{name}: time / duration", seconds / duration_s, 1)
    report_table(
        "localize_speed:command", ("Recording", "Duration, s", "Wall time, s", "Peak MB"), rows
    )
    short_mb, long_mb = (peak for name, peak in peaks_mb.items() if "×" in name)
    check_at_most("memory ratio at 10 times the duration", long_mb / short_mb, 1.1)


if __name__ == "__main__":
    run_benchmark(measure_time_and_memory)
