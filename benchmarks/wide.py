"""Every command on a small and a large input: as a process, as its flow, and under Ctrl-C.

The flow is timed on its second call in one process, so its time excludes imports and in-memory
caches, such as simulated rooms.
"""

import contextlib
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import soundfile
from common import (
    check_at_most,
    get_liberty_path,
    measure_min_time,
    report_table,
    run_benchmark,
    select_size,
)
from pandas import read_csv
from waves_speed import count_with_vcdvcd, write_dump

from bitbayes.algorithms.geometry import compute_cell_centres, to_xyz
from bitbayes.cli.main import build_parser
from bitbayes.inputs.scenes import Room

LIBERTY = get_liberty_path()
TALKER_OPTIONS = "--set 'workload.positions=[[1.3,4.1],[4.6,1.7]]' --set workload.seed=77"
ROOM_OPTIONS = "--mics short/mics.csv --area 0,0,6.4,6.4"
SEPARATE_OPTIONS = "--mics short/mics.csv --at 1.3,4.1 --at 4.6,1.7 -o separated"
LEARN_OPTIONS = "--mics pairs.csv --area 0,0,6.4,6.4 -o learned.toml"
STREAM_OPTIONS = "--clock *.net0 --signals *.net1"
THESIS = "--set machine.preset=thesis"
COMMANDS = [
    # label, small input, large input
    ("run", "run", "run --set model.cells=[64,64] --set workload.count=100"),
    ("run, thesis", f"run {THESIS}", f"run {THESIS} --set workload.repeats=300"),
    ("run --likelihoods", "run --likelihoods small.npy", "run --likelihoods large.npy"),
    (
        "run --report",
        "run table --report r.html",
        "run --set workload.repeats=1000 --report r.html",
    ),
    ("run --vcd", "run --vcd r.vcd", "run --set workload.repeats=100 --vcd r.vcd"),
    ("run, samplers", "run boat-gibbs", "run separation"),
    ("run, time domain", "run sign", "run multi"),
    ("verify", "verify table", "verify"),
    ("hdl", "hdl table -o vhdl", "hdl --set model.cells=[32,32] -o vhdl"),
    ("power", f"power table --liberty {LIBERTY}", f"power {THESIS} --liberty {LIBERTY}"),
    ("calibrate", None, f"calibrate --liberty {LIBERTY} --families machines -o fitted.toml"),
    ("fpga", "fpga table", "fpga"),
    ("fit", "fit small.csv --label state -o fit.toml", "fit large.csv --label state -o fit.toml"),
    ("run --data", "run fit.toml --data small.csv", "run fit.toml --data large.csv"),
    (
        "sweep",
        "sweep table --vary machine.seed=0..3 -o {new}",
        "sweep --vary machine.seed=0..299 -o {new}",
    ),
    ("reproduce", "reproduce figB.1 -o papers", "reproduce fig6.18 -o papers"),
    (
        "scene",
        f"scene separation {TALKER_OPTIONS} --set workload.duration_s=2 -o short",
        f"scene separation {TALKER_OPTIONS} --set workload.duration_s=60 -o long",
    ),
    (
        "localize",
        f"localize short/recording.wav {ROOM_OPTIONS}",
        f"localize long/recording.wav {ROOM_OPTIONS}",
    ),
    (
        "learn",
        f"learn small-recordings.csv {LEARN_OPTIONS}",
        f"learn large-recordings.csv {LEARN_OPTIONS}",
    ),
    (
        "separate",
        f"separate short/recording.wav {SEPARATE_OPTIONS}",
        f"separate long/recording.wav {SEPARATE_OPTIONS}",
    ),
    (
        "image",
        f"image short/recording.wav {ROOM_OPTIONS}",
        f"image long/recording.wav {ROOM_OPTIONS}",
    ),
    ("waves info", "waves info small.vcd", "waves info large.vcd"),
    ("waves activity", "waves activity small.vcd", "waves activity large.vcd"),
    ("waves diff", "waves diff small.vcd small.vcd", "waves diff large.vcd large.vcd"),
    (
        "waves show",
        "waves show small.vcd --signals *.net1",
        "waves show large.vcd --signals *.net1",
    ),
    (
        "waves streams",
        f"waves streams small.vcd {STREAM_OPTIONS}",
        f"waves streams large.vcd {STREAM_OPTIONS}",
    ),
]
# The fastest known alternative to a command's main work, timed in this process.
PEERS = {
    f"run {THESIS} --set workload.repeats=300": (
        "Verilator",
        lambda: run_flow(f"run {THESIS} --set workload.repeats=300 --level verilator"),
    ),
    "fit large.csv --label state -o fit.toml": ("pandas, reading", lambda: read_csv("large.csv")),
    "waves activity large.vcd": ("vcdvcd", lambda: count_with_vcdvcd("large.vcd")),
}


def write_inputs():
    """Write the small and the large input files to the current directory."""
    generator = np.random.default_rng(77)
    for name, scale in (("small", 1), ("large", select_size(100, 1))):
        np.save(f"{name}.npy", generator.beta(4, 1, (20 * scale, 100, 64)).astype(np.float32))
        states = generator.integers(4, size=1000 * scale)
        table = np.column_stack([generator.normal(states, 1, (8, len(states))).T, states])
        np.savetxt(f"{name}.csv", table, "%.4g", ",", header="a,b,c,d,e,f,g,h,state", comments="")
        write_dump(Path(f"{name}.vcd"), scale)
        write_calibration_recordings(name, 3 if scale == 1 else 12, generator)


def write_calibration_recordings(name, side, generator):
    """Write calibration recordings and their table for `learn`, under the name `name`.

    Each is 1 s of noise from `generator`, at one of `side` × `side` cell centres.
    """
    area, pairs = (0, 0, 6.4, 6.4), to_xyz([(0, 3.15), (0, 3.25), (3.15, 0), (3.25, 0)])
    np.savetxt("pairs.csv", pairs, delimiter=",")
    rows = ["file,x,y"]
    for position in compute_cell_centres(area, (side, side), 0):
        noise = generator.standard_normal((1, 16_000))
        scene = Room.from_area(area, pairs, 0).record(noise, position[np.newaxis], pairs, 16_000)
        soundfile.write(file := f"{name}{len(rows)}.wav", scene.samples / 10, 16_000)
        rows.append(f"{file},{position[0]},{position[1]}")
    Path(f"{name}-recordings.csv").write_text("\n".join(rows), encoding="utf-8")


def split_command(command):
    """Return the arguments of `command`, with a new sweep directory so that no sweep resumes."""
    return shlex.split(command.format(new=f"sweep{time.monotonic_ns()}"))


def start_process(command):
    """Start `command` as a process."""
    arguments = [sys.executable, "-m", "bitbayes.cli", *split_command(command)]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def measure_process(command):
    """Return the wall seconds of `command`, and its peak megabytes, children included."""
    start, peak_bytes = time.perf_counter(), 0
    with start_process(command) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                processes = [root := psutil.Process(process.pid), *root.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in processes))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"{command} failed: {process.stderr.read()}")
    return time.perf_counter() - start, peak_bytes / 1e6


def run_flow(command):
    """Run `command` in this process."""
    arguments = build_parser().parse_args(split_command(command))
    arguments.execute(arguments)


def measure_interruption(command, delay_s):
    """Start `command`, and send it SIGINT after `delay_s` seconds.

    Return the time that it takes to exit, and the processes and files that it leaks.
    """
    with start_process(command) as process:
        time.sleep(delay_s)
        children = psutil.Process(process.pid).children(recursive=True)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.wait()
        seconds = time.perf_counter() - start
    _, alive = psutil.wait_procs(children, timeout=1)
    orphans = [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    return seconds, len(orphans) + len(list(Path().rglob(".*.*")))


def measure_commands():
    """Report each command's time and memory, and check its response to Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    rows, peer_rows, interruptions = [], [], [(0, 0)]
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        write_inputs()
        for label, small_command, large_command in COMMANDS:
            entries, megabytes = [], 0
            for command in (small_command, select_size(large_command, None)):
                if command is None:
                    entries.append("")
                    continue
                flow_s, _ = measure_min_time(
                    partial(run_flow, command), 2
                )  # the first call fills caches
                process_s, megabytes = measure_process(command)
                entries.append(f"{process_s:.2f}, {flow_s:.2f}")
                if process_s > select_size(2, 10):
                    interruptions.append(measure_interruption(command, 0.6 * process_s))
                if command in PEERS:
                    peer_name, run_peer = PEERS[command]
                    peer_rows.append(
                        (f"`{label}`", peer_name, f"{measure_min_time(run_peer, 1)[0]:.3g}")
                    )
            rows.append((f"`{label}`", *entries, round(megabytes)))
            print(*rows[-1], file=sys.stderr, flush=True)
    report_table("wide:commands", ("Command", "Small", "Large", "MB"), rows)
    report_table("wide:peers", ("Command", "Alternative", "Seconds"), peer_rows, left=2)
    exit_times_s, leak_counts = zip(*interruptions, strict=True)
    check_at_most("longest exit time after Ctrl-C (s)", max(exit_times_s), 2)
    check_at_most("processes and files leaked by Ctrl-C", sum(leak_counts), 0)


if __name__ == "__main__":
    run_benchmark(measure_commands)
