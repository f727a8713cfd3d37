"""The derived widths against exact posteriors, on random problems of every shape."""

import logging
import sys

import numpy as np
from common import (
    TEST_HELPERS_DIRECTORY,
    check_at_least,
    check_at_most,
    report_table,
    run_benchmark,
    select_size,
)

sys.path.append(str(TEST_HELPERS_DIRECTORY))
from precision_cases import compute_tv, count_excess_bits, draw_problem

FIRST_SEED = 70_000  # held out from the design of the derivation
PROBLEM_COUNT = 60
MAX_CELLS = 1_000_000
BOUNDS = {
    "log": (0.02, 0.5),
    "tuned": (0.1, 2.0),
}  # max_error, and the accuracy gap in percentage points


def measure_preset(preset, seeds):
    """Check the targets of `preset` on the problems of `seeds`, and return its table row."""
    max_error, max_gap = BOUNDS[preset]
    tvs, hit_differences, excess_bits = [], [], {False: [], True: []}
    for seed in seeds:
        problem = draw_problem(seed, select_size(MAX_CELLS, 1000))
        expected = problem.compute_exact_posteriors()
        core, actual = problem.run_machine(preset=preset)
        tvs.append(compute_tv(expected, actual))
        exact_hits, hits = (values.argmax(axis=1) == problem.truth for values in (expected, actual))
        hit_differences.append(100.0 * exact_hits - 100.0 * hits)
        excess_bits[problem.is_streamed].append(count_excess_bits(problem, core, preset, max_error))

    tv, accuracy_gap = np.concatenate(tvs), abs(np.concatenate(hit_differences).mean())
    gaps = [abs(values.mean()) for values in hit_differences if len(values) >= 1000]
    check_at_least(
        f"{preset}: share of {len(tv):,} within max_error", np.mean(tv <= max_error), 0.999
    )
    check_at_most(f"{preset}: worst TV", tv.max(), 2 * max_error)
    check_at_most(f"{preset}: accuracy gap over all cases (points)", accuracy_gap, max_gap)
    check_at_most(f"{preset}: worst gap in a problem of 1,000 cases", max(gaps, default=0), max_gap)
    for is_streamed, excess in excess_bits.items():
        source = "streamed" if is_streamed else "tables"
        maxima = np.reshape(excess, (-1, 2)).max(axis=0, initial=0)
        for key, maximum in zip(("fraction_bits", "count_bits"), maxima, strict=True):
            check_at_most(f"{preset}, {source}: maximum excess {key}", maximum, 2)
    excess = np.ravel(excess_bits[False] + excess_bits[True])
    return (
        f"`{preset}`",
        f"{np.mean(tv <= max_error):.2%}",
        f"{tv.max():.3f}",
        f"{accuracy_gap:.2f}, {max(gaps, default=0):.1f}",
        f"{np.sum(excess <= 2)} of {len(excess)}",
    )


def measure_derived_widths():
    """Report the error and the excess bits of the `log` and `tuned` presets."""
    logging.getLogger("bitbayes").setLevel(logging.ERROR)  # deliberately narrow widths log warnings
    seeds = range(FIRST_SEED, FIRST_SEED + select_size(PROBLEM_COUNT, 1))
    header = ("Preset", "Within `max_error`", "Worst TV", "Accuracy gap", "Tight widths")
    report_table("precision:widths", header, [measure_preset(preset, seeds) for preset in BOUNDS])


if __name__ == "__main__":
    run_benchmark(measure_derived_widths)
