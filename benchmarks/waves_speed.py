"""`bitbayes waves activity` against vcdvcd, counting the same toggles in 1 GB of VCD."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import check_at_least, check_at_most, report_table, run_benchmark, select_size

# A mix like that of an RTL dump: mostly single bits, with buses that take most of the bytes.
WIDTHS = [1] * 1200 + [4] * 200 + [8] * 300 + [16] * 150 + [32] * 120 + [64] * 24 + [256] * 6
CHANGES_PER_STEP, DISTINCT_STEPS = 300, 1009
DUMP_MEGABYTES = 1000


def write_dump(path, megabytes):
    """Write a VCD of `megabytes` MB to `path`, by repeating one block of random value changes."""
    import random

    from vcd import VCDWriter

    rng = random.Random(0)
    with path.open("w") as file:
        writer = VCDWriter(file, "1 ps")
        variables = [
            writer.register_var(f"top.unit{index % 40}", f"net{index}", "wire", width, init=0)
            for index, width in enumerate(WIDTHS)
        ]
        writer.close()
        steps = [
            "".join(
                variable.format_value(rng.getrandbits(variable.size)) + "\n"
                for variable in rng.sample(variables, CHANGES_PER_STEP)
            )
            for _ in range(DISTINCT_STEPS)
        ]
        written = step = 0
        while written < megabytes * 1e6:
            step += 1
            written += file.write(f"#{5000 * step}\n{steps[step % DISTINCT_STEPS]}")


def count_with_vcdvcd(path):
    """Print the toggle counts of the VCD `path`, using the streaming mode of vcdvcd."""
    import vcdvcd

    previous, toggles = {}, Counter()

    class ToggleCounter(vcdvcd.StreamParserCallbacks):
        def value(self, vcd, time, value, identifier_code, cur_sig_vals):
            number = int(value, 2)
            toggles[identifier_code] += (number ^ previous.get(identifier_code, number)).bit_count()
            previous[identifier_code] = number

    dump = vcdvcd.VCDVCD(str(path), store_tvs=False, callbacks=ToggleCounter())
    signals = {name: {"toggles": toggles[code]} for name, code in dump.references_to_ids.items()}
    print(json.dumps({"signals": signals}))


def measure_process(*arguments):
    """Run Python with `arguments`. Return wall seconds, peak MB, and toggles by signal."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        stdout = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    toggles = {name: signal["toggles"] for name, signal in json.loads(stdout)["signals"].items()}
    return seconds, usage.ru_maxrss * 1024 / 1e6, toggles


def compare_with_vcdvcd():
    """Report the time and memory of each reader, as a whole process."""
    megabytes = select_size(DUMP_MEGABYTES, 1)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "large.vcd")
        arguments = ("-m", "bitbayes.cli", "waves", "activity", "--json", path)
        write_dump(path, 0.1)
        measure_process(*arguments)  # compiles the kernels, which happens once per installation
        write_dump(path, megabytes)
        runs = {
            "waves activity": measure_process(*arguments),
            "waves activity --saif": measure_process(
                *arguments, "--saif", path.with_suffix(".saif")
            ),
            "vcdvcd": measure_process(__file__, "--vcdvcd", path),
        }
    rows = [(name, f"{wall:.2f}", round(memory)) for name, (wall, memory, _) in runs.items()]
    report_table("waves_speed:readers", ("Reader", "Wall time, s", "Peak MB"), rows)
    (wall, memory, toggles), (peer_wall, _, expected_toggles) = (
        runs["waves activity"],
        runs["vcdvcd"],
    )

    check_at_most(
        "signals whose toggles differ", len(toggles.items() ^ expected_toggles.items()), 0
    )
    check_at_least("times as fast as vcdvcd", peer_wall / wall, 8)
    check_at_most("peak memory (MB)", memory, 500)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--vcdvcd"]:
        count_with_vcdvcd(sys.argv[2])
    else:
        run_benchmark(compare_with_vcdvcd)
