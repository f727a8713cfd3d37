"""The speed of the time-domain localisers in the TLM, relative to real time."""

from functools import partial

import numpy as np
from common import check_at_least, measure_min_time, report_table, run_benchmark, select_size
from localize_scenes import AREA, HEIGHT_M
from scipy.signal import resample_poly
from time_domain_scenes import CORNERS, WALL_PAIRS, simulate_two_talkers

from bitbayes.flows import localize

DURATION_S = 6.0
ANGLES = np.arange(32) * np.pi / 16
RING = np.column_stack([3.2 + 3.1 * np.cos(ANGLES), 3.2 + 3.1 * np.sin(ANGLES), [HEIGHT_M] * 32])
CASES = (
    ("sign", "log", CORNERS, 16_000),
    ("sign", "thesis", CORNERS, 16_000),
    ("sign", "log", CORNERS, 96_000),
    ("sign", "log", RING, 48_000),
    ("tdoa", "log", CORNERS, 16_000),
    ("tdoa", "thesis", CORNERS, 16_000),
    ("tdoa", "thesis", WALL_PAIRS, 16_000),
    ("tdoa-pairs", "log", WALL_PAIRS, 16_000),
    ("tdoa-pairs", "thesis", WALL_PAIRS, 16_000),
)


def measure_speed():
    """Report each case's speed, and the clock frequency that its hardware needs for real time."""
    rows = []
    for method, preset, microphones, rate in select_size(CASES, CASES[:1]):
        samples, _ = simulate_two_talkers(microphones, 0, on_centres=True, seconds=DURATION_S)
        recording = (resample_poly(samples, rate // 16_000, 1), rate)
        options = {"area": AREA, "sources": 2, "method": method}
        call = partial(localize, recording, microphones, {"machine.preset": preset}, **options)
        seconds, result = measure_min_time(call, call_count=2)
        array = "ring" if microphones is RING else "corners" if microphones is CORNERS else "pairs"
        case = f"`{method}`, `{preset}`, {array}, {rate // 1000} kHz"
        rows.append(
            (case, f"{DURATION_S / seconds:.3g}", f"{result.cycles / DURATION_S / 1e6:.2g}")
        )
        check_at_least(f"{case}: times real time", DURATION_S / seconds, 1)
    report_table("time_domain_speed:speed", ("Case", "Times real time", "Required MHz"), rows)


if __name__ == "__main__":
    run_benchmark(measure_speed)
