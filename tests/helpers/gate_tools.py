"""Icarus Verilog and OpenSTA runs on the files that `power --keep` writes."""

import re
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from vcdvcd import VCDVCD

from bitbayes.silicon.cell_selection import Role
from bitbayes.silicon.export import Hierarchy, export_netlist
from bitbayes.silicon.liberty.syntax import parse_liberty
from bitbayes.silicon.netlist import CLOCK
from bitbayes.silicon.timed_simulation import compute_delays_ps
from bitbayes.silicon.timing import analyse_timing
from bitbayes.support.tools import Tool, run_program

OSU018 = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
POWER_COMPONENTS = ("internal", "switching", "leakage")
GROUP_REFERENCES = (
    "default_operating_conditions",
    "default_wire_load",
    "default_wire_load_selection",
)
STA = Tool("sta", package="opensta")


def read_saif_toggles(path):
    """Return the toggle count of each net in the SAIF file `path`, by hierarchical name.

    Assert that each cell's output pin has the same count as its net.
    """
    scopes, toggles, pins = [], {}, {}
    for line in Path(path).read_text().replace("\\", "").splitlines():
        if match := re.match(r"( *)\(INSTANCE (\w+)", line):
            scopes[len(match[1]) // 2 :] = [match[2]]
        elif match := re.match(r" *\((\S+) \(T0 .*\(TC (\d+)\)", line):
            if len(scopes) == 3:
                pins[scopes[2].removeprefix("g")] = int(match[2])
            else:
                toggles[".".join([*scopes, match[1]])] = int(match[2])
    numbered = {name.rpartition("_n")[2]: count for name, count in toggles.items()}
    assert pins
    assert pins.items() <= numbered.items()
    return toggles


def generate_cell_models(netlist, liberty, directory):
    """Return Verilog models of the cells of `netlist`, as Yosys reads them from `liberty`.

    Intermediate files are written to `directory`.

    Yosys cannot read the state table of a clock-gating cell, so that model is generated here.
    """
    script = (
        f'read_liberty -ignore_miss_func "{liberty}"; setundef -zero -init; '
        f'write_verilog -noattr "{directory}/yosys.v"'
    )
    child = "import sys; from pyosys import libyosys as y; "
    child += "design = y.Design(); [y.run_pass(step, design) for step in sys.argv[1].split('; ')]"
    run_program([sys.executable, "-c", child, script])
    models = re.sub(r"(reg \w+);", r"\1 = 0;", (directory / "yosys.v").read_text())  # latches too
    for gate in netlist.gates:
        if gate.cell.gating:
            (clock, enable), name = gate.inputs, gate.cell.name
            ports = ", ".join(f"input {pin}" for pin in gate.cell.list_pins("input"))
            models += (
                f"module {name} ({ports}, output {gate.output});\n  reg open = 0;\n"
                f"  always @* if (!{clock}) open = {enable};\n"
                f"  assign {gate.output} = {clock} & open;\nendmodule\n"
            )
    return models


def write_sdf(netlist, delays_ps, path):
    """Write `delays_ps` as the SDF of the exported `netlist`, with an ideal clock.

    Return the Verilog module paths that it annotates, by cell name.
    """
    scopes, lines, paths = Hierarchy(netlist).scopes, ["(DELAYFILE (DIVIDER .) (TIMESCALE 1ps)"], {}
    for gate, nets in netlist.group_by_gate():
        pins = {Role.LOGIC: gate.inputs, Role.FLIP_FLOP: gate.inputs[:1]}.get(gate.role)
        if pins:
            paths[gate.cell.name] = "".join(f"({pin} => {gate.output}) = (0, 0); " for pin in pins)
            for net in nets:
                arcs = " ".join(
                    f"(IOPATH {pin} {gate.output} ({rise}) ({fall}))"
                    for pin, (rise, fall) in zip(pins, delays_ps[net], strict=False)
                )
                lines.append(
                    f'(CELL (CELLTYPE "{gate.cell.name}") (INSTANCE {scopes[net]}.g{net}) '
                    f"(DELAY (ABSOLUTE {arcs})))"
                )
    path.write_text("\n".join([*lines, ")\n"]))
    return paths


def compile_icarus_bench(netlist, stimulus, liberty, directory, delays_ps=None):
    """Compile a test bench for `directory`/netlist.v, with `delays_ps` as SDF if given.

    Its plusargs are `+cycles=N`, and `+dump` to write dump.vcd. The clock period is 100 ns.
    """
    models = generate_cell_models(netlist, liberty, directory)
    if delays_ps is not None:
        # Icarus ignores a module path between two ports that an `assign` joins directly.
        models = re.sub(r"assign (\w+) = (\w+);", r"buf (\1, \2);", models)
        for cell, paths in write_sdf(netlist, delays_ps, directory / "delays.sdf").items():
            pattern = rf"(?s)(module {cell}\(.*?)endmodule"
            models = re.sub(pattern, rf"\1specify {paths}endspecify\nendmodule", models, count=1)
    inputs = {name: len(nets) for name, nets in netlist.input_ports.items() if name != CLOCK}
    rows = len(next(iter(stimulus.values.values())))
    waits = stimulus.waits or [False] * rows
    lines = ["`timescale 10ns/1ps", "module bench;", "reg clk = 0; integer row = 0, cycles;"]
    lines += [f"reg waits [0:{rows - 1}];"]
    for name, width in inputs.items():
        lines += [f"reg [{width - 1}:0] {name} [0:{rows - 1}];"]
    wiring = "".join(f", .{name}({name}[row])" for name in inputs)
    ready = f"dut.{stimulus.ready}" if stimulus.ready else "1"
    lines += [
        f"{netlist.name} dut (.clk(clk){wiring});",
        "always #5 clk = !clk;",
        f"always @(posedge clk) if (row < {rows - 1} && ({ready} || !waits[row])) row <= row + 1;",
        "initial begin",
        *(f"waits[{row}] = {int(wait)};" for row, wait in enumerate(waits)),
        *(
            f"{name}[{row}] = {width}'d{int(value)};"
            for name, width in inputs.items()
            for row, value in enumerate(stimulus.values[name])
        ),
        '$sdf_annotate("delays.sdf", dut);' * (delays_ps is not None),
        '#12 if ($test$plusargs("dump")) begin $dumpfile("dump.vcd"); $dumpvars(2, dut); end',
        'if ($value$plusargs("cycles=%d", cycles)) #(10 * cycles) $finish;',
        "end\nendmodule\n`timescale 1ps/1ps\n",
    ]
    (directory / "bench.v").write_text("\n".join(lines) + models)
    options = ["-gspecify", "-o", "bench", "-s", "bench"]
    run_program(["iverilog", *options, "bench.v", "netlist.v"], directory)


def count_icarus_toggles(netlist, stimulus, liberty, directory, cycle_count, delays_ps=None):
    """Return each net's toggle count in `directory`/netlist.v, over `cycle_count` cycles."""
    compile_icarus_bench(netlist, stimulus, liberty, directory, delays_ps)
    run_program(["vvp", "-n", "bench", "+dump", f"+cycles={cycle_count}"], directory)

    dump, toggles = VCDVCD(str(directory / "dump.vcd")), Counter()
    for signal in dump.signals:
        name, width = (
            re.sub(r"\[.*", "", signal).replace("bench.dut", netlist.name),
            dump[signal].size,
        )
        values = [int(value, 2) for _, value in dump[signal].tv]
        for bit in range(int(width)):
            toggles[name if width == "1" else f"{name}[{bit}]"] = sum(
                (before ^ after) >> bit & 1 for before, after in pairwise(values)
            )
    return dict(toggles)


def count_icarus_timed_toggles(activity, stimulus, liberty, directory):
    """Return Icarus's toggle count of each logic gate, with the delays of the timed simulation."""
    netlist = activity.netlist
    export_netlist(activity, 100, directory)
    delays_ps = compute_delays_ps(netlist, analyse_timing(netlist))
    toggles = count_icarus_toggles(
        netlist, stimulus, liberty, directory, activity.cycle_count, delays_ps
    )
    hierarchy = Hierarchy(netlist)
    return np.array(
        [
            toggles[f"{netlist.name}.{hierarchy.scopes[net]}.{hierarchy.names[net]}"]
            for net in np.flatnonzero(netlist.roles == Role.LOGIC)
        ]
    )


def adapt_library_for_opensta(liberty, ties, match_conventions):
    """Return the text of `liberty`, adapted for OpenSTA and without a wire-load model.

    OpenSTA 2.0 replaces an output's annotated activity with an estimate from its function, so each
    output's function is set to the output itself.
    """
    (library,) = parse_liberty(Path(liberty).read_text())
    for cell in library.find_groups("cell"):
        for pin in cell.find_groups("pin"):
            if pin.simple["direction"] == "output":
                pin.simple["function"] = pin.name
            if match_conventions:
                _normalise_power_groups(pin, ties)
                pin.lists = {}  # OpenSTA would use the largest of a pin's capacitances
                pin.simple.pop("rise_capacitance", None)
                pin.simple.pop("fall_capacitance", None)
    return _format_group(library)


def _normalise_power_groups(pin, ties):
    """Scale the tables of `pin`, since OpenSTA adds a rise and a fall per toggle and per group."""
    groups = pin.find_groups("internal_power")
    pin.groups = [group for group in pin.groups if group.kind != "internal_power"]
    is_output = pin.simple["direction"] == "output"
    causes = {group.simple.get("related_pin") for group in groups} - ties
    for cause in sorted(causes, key=str):
        cause_groups = [group for group in groups if group.simple.get("related_pin") == cause]
        cause_groups = [group for group in cause_groups if "when" in group.simple] or cause_groups
        for group in cause_groups:
            if is_output or "when" not in group.simple:
                group.simple["when"] = "1"
            _scale_power_tables(
                group, 1 / 2 / (len(causes) * len(cause_groups) if is_output else 1)
            )
        pin.groups += cause_groups


def _scale_power_tables(power, factor):
    for table in power.groups:
        rows = [np.array(row.split(","), float) * factor for row in table.lists["values"]]
        table.lists["values"] = [", ".join(map(str, row)) for row in rows]


def _format_group(group):
    def format_attribute(name, text):
        is_number = re.fullmatch(r"[-+\d.e]+", text) and name not in ("when", "function")
        return f"{name} : {text};" if is_number else f'{name} : "{text}";'

    lines = [f"{group.kind} ({', '.join(group.names)}) {{"]
    lines += [
        format_attribute(*item) for item in group.simple.items() if item[0] not in GROUP_REFERENCES
    ]
    for name, items in group.lists.items():
        quote = '"' * name.startswith(("index", "values"))
        lines += [f"{name} ({', '.join(quote + item + quote for item in items)});"]
    lines += map(_format_group, group.groups)
    lines += [
        format_attribute(*item) for item in group.simple.items() if item[0] == GROUP_REFERENCES[0]
    ]
    return "\n".join([*lines, "}"])


def _run_opensta(netlist, liberty_text, directory, commands):
    (directory / "cells.lib").write_text(liberty_text)
    load = f"read_liberty cells.lib; read_verilog netlist.v; link_design {netlist.name}"
    if netlist.layout:
        load += "; read_spef wires.spef"
    (directory / "run.tcl").write_text("\n".join([load, *commands, "exit\n"]))
    return STA.run("-no_init", "-no_splash", "-exit", "run.tcl", directory=directory)


def measure_opensta_fmax_mhz(netlist, liberty, directory, *, match_conventions=True):
    """Return the maximum clock frequency that OpenSTA reports for `netlist` and `liberty`.

    The constraints are read from `directory`/constraints.sdc. If `match_conventions` is true, the
    library is first converted by `adapt_library_for_opensta`.
    """
    text = (
        adapt_library_for_opensta(liberty, set(), True)
        if match_conventions
        else liberty.read_text()
    )
    commands = ["read_sdc constraints.sdc", "report_worst_slack -digits 6"]
    report = _run_opensta(netlist, text, directory, commands)
    period = re.search(r"-period (\S+)", (directory / "constraints.sdc").read_text())[1]
    return 1e3 / (float(period) - float(re.search(r"worst slack (\S+)", report)[1]))


def measure_opensta_power_mw(activity, clock_mhz, liberty, directory, *, match_conventions=True):
    """Return OpenSTA's internal, switching and leakage power in mW, for `activity`.

    OpenSTA runs in `directory`, with a clock of `clock_mhz`. `liberty` and `match_conventions` are
    passed to `adapt_library_for_opensta`.
    """
    netlist, slew = activity.netlist, activity.netlist.cell_selection.slew
    ties = {pin for gate in netlist.gates for pin in gate.ties}
    text = adapt_library_for_opensta(liberty, ties, match_conventions)
    # OpenSTA assumes that every clock net pulses in every period, even after a clock gate.
    # The clock is therefore virtual, and clock pins are annotated like all other pins.
    commands = [
        f"create_clock -name tick -period {1e3 / clock_mhz}",
        f"set_input_delay 0 -clock tick [all_inputs]; set_input_transition {slew} [all_inputs]",
    ]
    rates, duty_cycles = activity.toggles / activity.cycle_count, activity.duty_cycles
    duty_cycles = np.where(
        netlist.is_clock, 2 * duty_cycles, duty_cycles
    )  # the level just after an edge
    hierarchy = Hierarchy(netlist)
    for net in np.concatenate(list(netlist.input_ports.values())):
        port = f"[get_ports {{{hierarchy.top_names[net]}}}]"
        commands.append(
            f"sta::set_power_input_port_activity {port} {rates[net]} {duty_cycles[net]}"
        )
    for net in np.flatnonzero(netlist.roles != Role.SOURCE):
        gate, cell = netlist.gates[netlist.kinds[net]], f"{hierarchy.scopes[net]}/g{net}"
        pins = {**dict(zip(gate.inputs, netlist.inputs[net], strict=False)), **gate.ties}
        for pin, pin_net in {**pins, gate.output: net}.items():
            levels = f"{rates[int(pin_net)]} {duty_cycles[int(pin_net)]}"
            commands.append(f"sta::set_power_pin_activity [sta::find_pin {cell}/{pin}] {levels}")
        if gate.role != Role.LOGIC:
            commands.append(f"set_input_delay 0 -clock tick [sta::find_pin {cell}/{gate.output}]")
        if gate.role == Role.CLOCK:
            commands.append(f"set_assigned_transition {slew} [sta::find_pin {cell}/{gate.output}]")
    report = _run_opensta(netlist, text, directory, [*commands, "report_power -digits 6"])
    watts = re.search(r"^Total +(\S+) +(\S+) +(\S+)", report, re.MULTILINE).groups()
    return {
        component: 1e3 * float(value)
        for component, value in zip(POWER_COMPONENTS, watts, strict=True)
    }


def regroup_power_like_opensta(result):
    """Return the power of `result` in mW, in OpenSTA's components.

    OpenSTA has no clock component: it counts gated clock nets as switching and clock pins as
    internal. It omits the load on input ports. It cannot weight leakage by state, so the leakage is
    the sum of the cells' means.
    """
    activity, totals = result.gates.activity, result.to_dict()
    netlist = activity.netlist
    wires_pj = activity.toggles * netlist.loads * result.library.volts**2 / 2
    energies_pj = {
        "internal": totals["internal_pj"] + totals["clock_pj"] - wires_pj[netlist.is_clock].sum(),
        "switching": totals["switching_pj"]
        + wires_pj[netlist.is_clock].sum()
        - wires_pj[netlist.roles == Role.SOURCE].sum(),
    }
    to_mw = result.power_mw / result.energy_pj
    leakage_nw = sum(gate.cell.leakage_nw * len(nets) for gate, nets in netlist.group_by_gate())
    return {component: pj * to_mw for component, pj in energies_pj.items()} | {
        "leakage": leakage_nw / 1e6
    }
