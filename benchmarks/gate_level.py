"""Gate-level results against Icarus and OpenSTA, and the thesis's tables 6.1 and 6.2."""

import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from common import (
    TEST_HELPERS_DIRECTORY,
    check_at_least,
    check_at_most,
    get_liberty_path,
    list_macro_paths,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes import flows
from bitbayes.flows.gate_level.measurement import create_host_stimulus

sys.path.append(str(TEST_HELPERS_DIRECTORY))
import gate_tools as tools

QUICK_SETTINGS = ["model.cells=[2,2]", "model.bins=[13,17]", "workload.count=1"]


TABLE_6_1 = {  # ST 28 nm FD-SOI: tables per cell, then likelihoods on chip
    "Area, µm²": (184_978, 132_510),
    "Maximum frequency, MHz": (1111, 1136),
    "Static power, µW": (356.72, 149.61),
    "Dynamic power, mW": (8.76, 5.62),
}
TABLE_6_2 = {  # Quartus on Cyclone V: ALUTs, RAM bits, and the modules that correspond
    "Core": (7030, 0, lambda name: name.startswith(("core.", "sink")) and name != "core.control"),
    "Control": (92, 0, lambda name: name == "core.control"),
    "Memory module": (1803, 184_320, lambda name: name.startswith("source.")),
    "Whole machine": (8931, 184_320, lambda name: True),
}


def compare_with_other_tools():
    """Report frequency and power against OpenSTA, and toggles against Icarus."""
    libraries = {"sg13g2": get_liberty_path(), "osu018": tools.OSU018}
    design_rows, toggle_rows, power_rows, convention_rows = [], [], [], []
    cases = list(product(("tuned", "thesis"), libraries))
    for machine, library in select_size(cases, cases[:1]):
        settings = [f"machine.preset={machine}", *select_size(["workload.count=1"], QUICK_SETTINGS)]
        case, liberty = f"`{machine}`, `{library}`", libraries[library]
        with tempfile.TemporaryDirectory() as temp_path:
            directory = Path(temp_path)
            result = flows.power(
                "ipd", settings, liberty=liberty, stage="synthesis", keep=directory
            )
            activity, netlist = result.gates.activity, result.gates.activity.netlist
            # OpenSTA's slack at a latch is relative to the opening edge, so it gives no period.
            has_latches = any(gate.role == tools.Role.LATCH for gate in netlist.gates)
            fmax = (
                "-"
                if has_latches
                else round(tools.measure_opensta_fmax_mhz(netlist, liberty, directory))
            )
            cell_count = sum(module.cells for module in result.gates.modules.values())
            area, power = f"{result.area_um2 / 1e6:.3f}", f"{result.power_mw:.2f}"
            design_rows.append((case, cell_count, area, power, round(result.fmax_mhz), fmax))

            actual = tools.regroup_power_like_opensta(result)
            expected = tools.measure_opensta_power_mw(activity, 100, liberty, directory)
            power_rows.append(
                (
                    case,
                    *(f"{actual[component] / mw - 1:+.1%}" for component, mw in expected.items()),
                )
            )
            max_error = max(abs(actual[component] / mw - 1) for component, mw in expected.items())
            check_at_most(f"{case}: largest error against OpenSTA (%)", 100 * max_error, 5)
            if machine != "tuned":
                continue

            unadjusted = tools.measure_opensta_power_mw(
                activity, 100, liberty, directory, match_conventions=False
            )
            ratios = (f"{unadjusted[component] / mw:.2f}" for component, mw in expected.items())
            convention_rows.append((case, *ratios))

            stimulus = create_host_stimulus(flows.prepare("ipd", settings)[1])
            icarus = tools.count_icarus_toggles(
                netlist, stimulus, liberty, directory, activity.cycle_count
            )
            saif = tools.read_saif_toggles(directory / "activity.saif")
            mismatch_count = sum(saif.get(name) != icarus.get(name) for name in saif | icarus)
            toggle_rows.append((case, activity.cycle_count, len(saif), mismatch_count))
            check_at_least(f"{case}: cycles compared with Icarus", activity.cycle_count, 200)
            check_at_most(f"{case}: nets whose toggles differ in Icarus", mismatch_count, 0)

    report_table(
        "gate_level:libraries",
        ("Machine, library", "Cells", "mm²", "mW", "MHz", "OpenSTA MHz"),
        design_rows,
    )
    report_table(
        "gate_level:icarus", ("Machine, library", "Cycles", "Nets", "Mismatches"), toggle_rows
    )
    header = ("Machine, library", "Internal", "Switching", "Leakage")
    report_table("gate_level:opensta", header, power_rows)
    report_table("gate_level:conventions", header, convention_rows)


def measure_with_macros(liberty_paths, *settings):
    """Return a column of table 6.1: the `thesis` machine with `settings` and SRAM macros."""
    settings = ["machine.preset=thesis", "technology.memory=sram", *settings]
    settings += select_size([], QUICK_SETTINGS)
    result = flows.power("ipd", settings, liberty=liberty_paths, stage="synthesis")
    activity, frame = result.gates.activity, result.to_frame()
    netlist, to_mw = activity.netlist, result.power_mw / result.energy_pj
    owners = {netlist.instances[netlist.owners[rom.enable]].module for rom in netlist.roms}
    shares = frame.loc[sorted(owners)].sum(numeric_only=True) / frame.sum(numeric_only=True)
    static_mw = frame["leakage_pj"].sum() * to_mw
    dynamic_mw = result.power_mw - static_mw
    unread_pj = activity.cycle_count * sum(
        (1 - activity.duty_cycles[memory.enable]) * (memory.rom.read_pj - memory.rom.idle_pj)
        for memory in netlist.roms
    )
    return {
        "Area, µm²": result.area_um2,
        "Maximum frequency, MHz": result.fmax_mhz,
        "Static power, µW": 1e3 * static_mw,
        "Dynamic power, mW": dynamic_mw,
        "The same, reading every cycle": dynamic_mw + unread_pj * to_mw,
        "Memory's share of area, %": 100 * shares["area_um2"],
        "Memory's share of power, %": 100 * shares["energy_pj"],
    }


def format_comparison(tables, on_chip):
    """Return the formatted values `tables` and `on_chip`, and the relative change between them."""
    figures = [
        f"{figure:,.0f}" if figure > 100 else f"{figure:.3g}" for figure in (tables, on_chip)
    ]
    return [*figures, f"{on_chip / tables - 1:+.0%}"]


def reproduce_table_6_1():
    """Report per-cell tables against on-chip likelihoods, beside the thesis's figures."""
    liberty_paths = [get_liberty_path(), *list_macro_paths()]
    tables = measure_with_macros(liberty_paths, "machine.source=table", "model.sensor_bits=5")
    on_chip = measure_with_macros(liberty_paths)
    thesis = {name: format_comparison(*pair) for name, pair in TABLE_6_1.items()}
    rows = [
        (row, *format_comparison(tables[row], on_chip[row]), *thesis.get(row, "---"))
        for row in tables
    ]
    header = ("", "Tables", "On chip", "Change", "Thesis: tables", "On chip", "Change")
    report_table("gate_level:table_6_1", header, rows)


def reproduce_table_6_2():
    """Report Cyclone V resources, beside the thesis's figures."""
    modules = flows.fpga(
        "ipd", ["machine.preset=thesis", *select_size([], QUICK_SETTINGS)], family="cyclonev"
    ).modules
    rows = []
    for part, (aluts, ram_bits, is_member) in TABLE_6_2.items():
        members = [resources for name, resources in modules.items() if is_member(name)]
        rows.append(
            (
                part,
                sum(r.luts for r in members),
                aluts,
                sum(r.block_ram_bits for r in members),
                ram_bits,
            )
        )
    report_table(
        "gate_level:table_6_2", ("Part", "ALUTs", "Thesis", "Block RAM bits", "Thesis"), rows
    )


def run_silicon_tests():
    """Run the tests of analytically computed energies and of invalid Liberty files."""
    for file in ("test_circuits.py", "test_liberty.py"):
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            TEST_HELPERS_DIRECTORY.parent / "silicon" / file,
        ]
        command += select_size([], ["--collect-only", "-q"])
        check_at_most(f"{file}: pytest's exit code", subprocess.run(command).returncode, 0)


if __name__ == "__main__":
    run_benchmark(
        compare_with_other_tools, reproduce_table_6_1, reproduce_table_6_2, run_silicon_tests
    )
