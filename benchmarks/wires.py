"""Estimated wires and clock trees against routed layouts, and SPEF loads against OpenSTA's."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import (
    TEST_HELPERS_DIRECTORY,
    check_at_most,
    get_data_directory,
    get_liberty_path,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes.cli.output import format_table
from bitbayes.silicon.cell_selection import CellSelection
from bitbayes.silicon.liberty import load_library

sys.path.append(str(TEST_HELPERS_DIRECTORY))
import routed_layouts as layouts

HEADER = (
    "design", "cells", "wires, pF", "estimate", "error", "clock tree, fJ/sink", "estimate", "error",
    "hold buffers",
)  # fmt: skip


def load_designs(names):
    """Return the routed designs by name, and their cell selection."""
    directory, selection = get_data_directory(), CellSelection(load_library(get_liberty_path()))
    names = select_size(names, names[:2])
    return {name: layouts.RoutedDesign(directory, name, selection) for name in names}, selection


def compare_designs(title, designs):
    """Print a row for each of `designs`, and return their comparisons."""
    comparisons, rows = [layouts.compare_layout(design) for design in designs.values()], []
    for (name, design), item in zip(designs.items(), comparisons, strict=True):
        tree_fj = 1000 * np.array([item.routed_tree_pj, item.estimated_tree_pj]) / item.sink_count
        row = [name, item.cell_count]
        for routed, estimated in ((item.routed_pf, item.estimated_pf), tree_fj):
            row += [f"{routed:.1f}", f"{estimated:.1f}", f"{estimated / routed - 1:+.1%}"]
        rows.append([*row, sum(instance.startswith("hold") for instance in design.cells)])
    print(f"\n{title}\n\n{format_table(HEADER, rows)}", flush=True)
    return comparisons


def print_fit(comparisons, inverter_um2):
    """Print the constants of `estimate_ff_per_um` that fit `comparisons`."""
    densities = [item.length_um * inverter_um2**0.5 / item.area_um2 for item in comparisons]
    ff_per_um = [1000 * item.routed_pf / item.length_um for item in comparisons]
    exponent, intercept = np.polyfit(np.log(densities), np.log(ff_per_um), 1)
    print(f"\nBASE_FF_PER_UM = {np.exp(intercept):.4f}\nDENSITY_EXPONENT = {exponent:.3f}")


def measure_load_error(design):
    """Return the largest relative difference between a net's load and OpenSTA's."""
    with tempfile.TemporaryDirectory() as temp_path:
        expected = design.measure_opensta_loads(Path(temp_path))
    loads = design.compute_netlist_loads()
    return max(abs(load - expected[name]) / (load or 1) for name, load in loads.items())


def compare_with_routed_layouts():
    designs, selection = load_designs(layouts.TRAINING_DESIGNS)
    training_set = compare_designs("Training set", designs)
    print_fit(training_set, selection.inverter.cell.area_um2)
    test_set = compare_designs("Test set", load_designs(layouts.TEST_DESIGNS)[0])
    training_rms, test_rms = map(layouts.compute_rms_errors, (training_set, test_set))
    errors = {
        "Total wire capacitance": [item.estimated_pf / item.routed_pf - 1 for item in test_set],
        "Clock tree energy": [
            item.estimated_tree_pj / item.routed_tree_pj - 1 for item in test_set
        ],
    }
    rows = [
        (name, f"{training:.1%}", f"{test:.1%}", f"{max(errors[name], key=abs):+.1%}")
        for name, training, test in zip(errors, training_rms, test_rms, strict=True)
    ]
    header = ("Error", "Training set, RMS", "Test set, RMS", "Worst in the test set")
    report_table("wires:errors", header, rows)
    check_at_most("RMS error of the wire capacitance on the test set, %", 100 * test_rms[0], 15)


def compare_loads_with_opensta():
    designs, _ = load_designs(layouts.TEST_DESIGNS)
    load_error = max(map(measure_load_error, designs.values()))
    check_at_most("largest relative difference from OpenSTA's loads", load_error, 1e-4)


if __name__ == "__main__":
    run_benchmark(compare_with_routed_layouts, compare_loads_with_opensta)
