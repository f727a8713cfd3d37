"""The `power` flow for a user's own RTL or mapped netlist."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...silicon.cell_selection import CellSelection, Role
from ...silicon.importing.cell_models import is_auxiliary
from ...silicon.importing.elaboration import elaborate_design
from ...silicon.importing.linking import LinkedDesign, link_design
from ...silicon.importing.measurement import Energy, add_wires, measure_energy, open_activity
from ...silicon.importing.sources import Sources
from ...silicon.importing.timing import compute_fmax_mhz
from ...silicon.layout import read_spef
from ...silicon.liberty import Library, load_library
from ...silicon.measurement import ENERGY_KEYS, LAYOUT_KEYS
from ...silicon.netlist import Netlist
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike, check_outputs
from ...support.stages import Stage, validate_stage
from ...waves.dump import Dump

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

__all__ = ["HdlPowerResult", "measure_hdl"]

MIN_PLAUSIBLE_MHZ = 1e-3  # a dump without a `timescale often has a period of seconds
MAX_PLOTTED_MODULES = 20


@dataclass(frozen=True, eq=False)
class HdlPowerResult:
    """The area, speed and energy of a user's design. Without activity, every energy is None."""

    design: LinkedDesign
    netlist: Netlist  # with wires at the layout stage
    library: Library
    stage: Stage
    energy: Energy | None
    dump_notes: list[str]
    files: list[Path]  # the file written for `plot`

    @cached_property
    def modules(self) -> dict[str, dict[str, Any]]:
        """The metrics of each module instance by its path, without the instances inside it."""
        netlist = self.netlist
        is_cell = np.array([not is_auxiliary(gate) for gate in netlist.gates])[netlist.kinds]
        fillers = [self.design.fillers.get(instance.module, []) for instance in netlist.instances]
        masks = {
            "cells": is_cell,
            "flip_flops": netlist.roles == Role.FLIP_FLOP,
            "clock_gates": netlist.is_clock_gate,
        }
        columns = {key: netlist.sum_by_instance(mask).astype(int) for key, mask in masks.items()}
        columns["cells"] += [len(cells) for cells in fillers]
        filler_areas = [sum(cell.area_um2 for cell in cells) for cells in fillers]
        columns["area_um2"] = netlist.sum_by_instance(netlist.areas) + filler_areas
        if self.energy:
            filler_nw = np.array([sum(cell.leakage_nw for cell in cells) for cells in fillers])
            columns |= self.energy.by_module
            columns["leakage_pj"] = columns["leakage_pj"] + filler_nw * self.energy.duration_s * 1e3
            columns["energy_pj"] = np.sum([columns[key] for key in ENERGY_KEYS], axis=0)
        return {
            instance.module: {key: column[index].item() for key, column in columns.items()}
            for index, instance in enumerate(netlist.instances)
        }

    def _sum_modules(self, key: str) -> Any:
        values = [module.get(key) for module in self.modules.values()]
        return None if values[0] is None else sum(values)

    @property
    def area_um2(self) -> float:
        return float(self._sum_modules("area_um2"))

    @cached_property
    def fmax_mhz(self) -> float | None:
        """The maximum clock frequency; None if the design has no path with a delay."""
        return compute_fmax_mhz(self.netlist)

    @property
    def wire_capacitance_pf(self) -> float:
        return float(self.netlist.wire_capacitances.sum())

    @property
    def energy_pj(self) -> float | None:
        return float(self._sum_modules("energy_pj")) if self.energy else None

    @property
    def clock_mhz(self) -> float | None:
        """The mean clock frequency of the activity; None for a design without a clock."""
        energy = self.energy
        return (
            energy.cycle_count / energy.duration_s / 1e6 if energy and self.design.clock else None
        )

    @property
    def power_mw(self) -> float | None:
        energy = self.energy
        return self._sum_modules("energy_pj") / energy.duration_s / 1e9 if energy else None

    @property
    def power_trace_mw(self) -> Floats | None:
        """The mean power in each interval of `energy.trace_interval_s`."""
        filler_nw = sum(cell.leakage_nw for cells in self.design.fillers.values() for cell in cells)
        return self.energy.power_trace_mw + filler_nw / 1e6 if self.energy else None

    @property
    def peak_power_mw(self) -> float | None:
        return None if (trace := self.power_trace_mw) is None else float(trace.max())

    @property
    def notes(self) -> list[str]:
        """Messages on what was ignored, and on a doubtful clock frequency."""
        notes, clock_mhz = list(self.dump_notes), self.clock_mhz
        if ignored := self.design.ignored_cells:
            cells = ", ".join(f"{count} x {name}" for name, count in ignored.items())
            notes.append(f"Ignored cells that drive nothing and are not in the library: {cells}.")
        hint = "If the dump's time scale is arbitrary, set --clock-mhz."
        if clock_mhz and self.fmax_mhz and clock_mhz > self.fmax_mhz:
            notes.append(
                f"The netlist misses timing: it reaches {self.fmax_mhz:.0f} MHz, and the clock is "
                f"{clock_mhz:g} MHz. {hint}"
            )
        elif clock_mhz and clock_mhz < MIN_PLAUSIBLE_MHZ:
            notes.append(f"The clock is only {clock_mhz * 1e6:g} Hz, so leakage dominates. {hint}")
        return notes

    def to_frame(self) -> pd.DataFrame:
        """Return a data frame with one row per module."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.modules, orient="index").rename_axis("module")

    def _require_energy(self) -> Energy:
        if self.energy is None:
            raise InputError("a plot needs activity; got none")
        return self.energy

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the energy components of the modules that use most on `ax`; return the axes."""
        from ...reports.power_chart import draw_gate_level_energy
        from ...support.plots import get_axes

        self._require_energy()
        frame = self.to_frame().nlargest(MAX_PLOTTED_MODULES, "energy_pj")
        return draw_gate_level_energy(get_axes(ax), frame.assign(tlm_energy_pj=None), ENERGY_KEYS)

    def plot_power(self, ax: Axes | None = None) -> Axes:
        """Plot the power over time on `ax`, and return the axes."""
        from ...reports.power_chart import draw_power_trace
        from ...support.plots import get_axes

        energy, trace_mw = self._require_energy(), np.asarray(self.power_trace_mw)
        interval_us, duration_us = 1e6 * energy.trace_interval_s, 1e6 * energy.duration_s
        return draw_power_trace(get_axes(ax), trace_mw, interval_us, duration_us)

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `bitbayes power --hdl --json`."""
        energy, layout = self.energy, self.netlist.layout
        totals = ("area_um2", "cells", "flip_flops", "clock_gates", "energy_pj")
        return {
            "top": self.netlist.name,
            "library": self.library.name,
            "corner": self.library.corner,
            "dont_use": list(self.library.dont_use),
            "stage": self.stage,
            "clock": self.design.clock and self.design.clock.port,
            **{key: self._sum_modules(key) for key in (*totals, *ENERGY_KEYS, *LAYOUT_KEYS)},
            "fmax_mhz": self.fmax_mhz,
            "wire_capacitance_pf": self.wire_capacitance_pf,
            "wire_ff_per_um": layout and layout.wire_ff_per_um,
            "activity": energy and ("replayed" if energy.checked_bit_count else "annotated"),
            "scope": energy and energy.scope,
            "checked_output_bits": energy and energy.checked_bit_count,
            "cycles": energy and energy.cycle_count,
            "timed_cycles": energy and energy.timed_cycles,
            "sampling_error_pj": energy and energy.sampling_error_pj,
            "duration_s": energy and energy.duration_s,
            "clock_mhz": self.clock_mhz,
            "power_mw": self.power_mw,
            "power_trace_mw": self.power_trace_mw,
            "trace_interval_s": energy and energy.trace_interval_s,
            "peak_power_mw": self.peak_power_mw,
            "modules": self.modules,
            "notes": self.notes,
            "files": self.files,
        }


def measure_hdl(
    hdl: PathLike | Sequence[PathLike],
    top: str | None,
    *,
    liberty: PathLike | Sequence[PathLike],
    dont_use: Sequence[str],
    activity: PathLike | None,
    scope: str | None,
    clock: str | None,
    clock_mhz: float | None,
    clock_gating: bool,
    stage: Stage,
    wire_ff_per_um: float | None,
    spef: PathLike | None,
    plot: PathLike | None,
) -> HdlPowerResult:
    """Return the result of `power` for the user's files `hdl`; the arguments are as for `power`."""
    validate_stage(stage, wire_ff_per_um, spef)
    if top is None:
        raise InputError("--hdl needs --top, the name of the top-level module or entity")
    if activity is None and (scope, clock_mhz, plot) != (None, None, None):
        raise InputError("--scope, --clock-mhz and --plot need --activity")
    if clock_mhz is not None and not 0 < clock_mhz < math.inf:
        raise InputError(f"--clock-mhz must be finite and greater than 0; got {clock_mhz}")
    paths = [hdl] if isinstance(hdl, str | os.PathLike) else list(hdl)
    sources, library = Sources(paths), load_library(liberty, dont_use)
    if plot is not None:
        from ...support import plots  # slow to import

        plots.check_plot_path(plot)
        check_outputs([plot], [*paths, *library.files, activity, spef])
    parasitics = None if spef is None else read_spef(spef)
    source = None if activity is None else open_activity(activity)

    selection = CellSelection(library)
    clock_gating = clock_gating and _has_clock_gate(selection)
    flat = elaborate_design(sources, top, selection, clock_gating=clock_gating)
    design = link_design(flat, selection, clock)
    if clock_mhz is not None and design.clock is None:
        raise InputError(f"--clock-mhz needs a clock; {flat.name} has no register")
    netlist = add_wires(design, parasitics, wire_ff_per_um) if stage == "layout" else design.netlist
    energy = None
    if source is not None and activity is not None:
        energy = measure_energy(
            design, netlist, source, path=activity, scope=scope, stage=stage, clock_mhz=clock_mhz
        )
    notes = source.notes if isinstance(source, Dump) else []
    files = [] if plot is None else [Path(plot)]
    result = HdlPowerResult(design, netlist, library, stage, energy, notes, files)
    if plot is not None:
        plots.save_plot(result.plot_power, plot)
    return result


def _has_clock_gate(selection: CellSelection) -> bool:
    try:
        return bool(selection.clock_gate)
    except InputError:
        return False
