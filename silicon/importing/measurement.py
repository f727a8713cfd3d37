"""The wires of a user's design, and its energy under a dump or a SAIF file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike
from ...support.stages import Stage
from ...waves.dump import Dump
from ...waves.formats.saif_reader import Saif, is_saif, read_saif
from ...waves.signals import Signal
from ..energy import DynamicEnergyModel, EnergyComponent, compute_leakage_nw
from ..layout import annotate_netlist, lay_out_netlist
from ..layout.spef import Parasitics
from ..measurement import ENERGY_KEYS, LAYOUT_KEYS, measure_netlist
from ..netlist import CLOCK, Netlist
from ..timing import analyse_timing
from .annotation import (
    Annotation,
    estimate_activity,
    index_bits,
    match_nets,
    read_dump,
    read_records,
)
from .cell_models import INTERNAL_NETS
from .linking import LinkedDesign
from .replay import MismatchError, Replay, iter_replays
from .scopes import index_scope

__all__ = ["Energy", "add_wires", "measure_energy", "open_activity"]


@dataclass(frozen=True, eq=False)
class Energy:
    """The energy of a design over the duration of a dump or a SAIF file."""

    scope: str
    by_module: Mapping[str, Floats]  # for `ENERGY_KEYS` and `LAYOUT_KEYS`: pJ by instance index
    cycle_count: int
    duration_s: float
    power_trace_mw: Floats  # the mean power in each interval; the last one may be shorter
    trace_interval_s: float
    checked_bit_count: int = 0  # output samples that equal the dump's; 0 without a replay
    timed_cycles: int = 0
    sampling_error_pj: float = 0.0


def open_activity(path: PathLike) -> Dump | Saif:
    """Open the VCD, FST, GHW or SAIF file `path`, whose format is detected from its content."""
    return read_saif(path) if is_saif(path) else Dump(path)


def add_wires(
    design: LinkedDesign, parasitics: Parasitics | None, wire_ff_per_um: float | None
) -> Netlist:
    """Return the netlist of `design` with `parasitics`, or else with wires from a placement."""
    if parasitics is not None:
        if not design.is_mapped:
            raise InputError(f"--spef needs a mapped netlist; {design.netlist.name} contains RTL")
        return annotate_netlist(design.netlist, parasitics, design.nets_by_name)
    netlist = lay_out_netlist(design.netlist, wire_ff_per_um)
    assert netlist.layout is not None
    is_external = np.array([gate.output not in INTERNAL_NETS for gate in netlist.gates])
    capacitances = netlist.wire_capacitances * is_external[netlist.kinds]
    return replace(netlist, layout=replace(netlist.layout, wire_capacitances=capacitances))


def measure_energy(
    design: LinkedDesign,
    netlist: Netlist,
    source: Dump | Saif,
    *,
    path: PathLike,
    scope: str | None,
    stage: Stage,
    clock_mhz: float | None,
) -> Energy:
    """Return the energy of `design` under the activity in `source`.

    The toggles in `source` are used if it has every net of a mapped netlist. Otherwise its input
    ports are replayed.

    Args:
        design: The user's design.
        netlist: Its netlist, with wires if `stage` is `layout`.
        source: The result of `open_activity(path)`.
        path: The file, for messages.
        scope: The dotted scope of `design` in `source`; by default, it is searched for.
        stage: With `layout`, a replay counts glitches.
        clock_mhz: The clock frequency; by default, that in `source`.

    Raises:
        InputError: If `source` is not of `design`, or `scope` is wrong.
    """
    if isinstance(source, Saif):
        if not design.is_mapped:
            raise InputError(
                f"{path} is SAIF, which has no waveforms to replay on the RTL of {netlist.name}; "
                "use a VCD or FST, or the mapped netlist that the SAIF annotates"
            )
        items = ((net.scope, net.name, net) for net in source.nets)
        scope, records = index_scope(items, design, scope, path)
        matched, missing = match_nets(design, records)
        if missing:
            raise InputError(
                f"{path} is of another netlist, or is incomplete: {scope} lacks {len(missing)} "
                f"nets of {netlist.name}, such as {missing[0]}"
            )
        return _measure_annotation(netlist, read_records(source, matched), scope, clock_mhz)

    named = ((signal.scope, _get_local_name(signal), signal) for signal in source.signals.values())
    scope, signals = index_scope(named, design, scope, path)
    if design.is_mapped:
        bits, missing = match_nets(design, index_bits(signals))
        if not missing and _has_internal_nets(design, bits):
            return _measure_annotation(netlist, read_dump(source, bits), scope, clock_mhz)
    errors = []
    for replay in iter_replays(design, source, signals):
        try:
            return _measure_replay(netlist, replay, scope, stage, clock_mhz)
        except MismatchError as error:
            errors.append(error)
    raise max(errors, key=lambda error: error.step)


def _get_local_name(signal: Signal) -> str:
    return signal._replace(scope=()).name


def _has_internal_nets(design: LinkedDesign, bits: Mapping[int, Signal]) -> bool:
    ports = [*design.inputs.values(), *design.netlist.output_ports.values()]
    return not np.isin(list(bits), np.concatenate(ports)).all()


def _measure_replay(
    netlist: Netlist, replay: Replay, scope: str, stage: Stage, clock_mhz: float | None
) -> Energy:
    duration_s = replay.cycle_count / clock_mhz / 1e6 if clock_mhz else replay.duration_s
    gates = measure_netlist(
        netlist,
        replay.stimulus,
        replay.checker,
        stage=stage,
        result_cycles=np.array([replay.step_count]),
        clock_mhz=replay.step_count / duration_s / 1e6,
        module_names=[instance.module for instance in netlist.instances],
    )
    return Energy(
        scope,
        {
            key: np.array([getattr(module, key) for module in gates.modules.values()])
            for key in (*ENERGY_KEYS, *LAYOUT_KEYS)
        },
        replay.cycle_count,
        duration_s,
        gates.power_trace_mw,
        gates.trace_interval_cycles * duration_s / replay.step_count,
        replay.checker.checked_bit_count,
        gates.timed_cycles * replay.cycle_count // replay.step_count,
        gates.sampling_error_pj,
    )


def _measure_annotation(
    netlist: Netlist, annotation: Annotation, scope: str, clock_mhz: float | None
) -> Energy:
    toggles = annotation.toggles.sum(axis=0)
    is_clock = np.isin(annotation.nets, netlist.input_ports[CLOCK])
    cycle_count = max(int(toggles[is_clock].sum()) // 2, 1)
    duration_s = cycle_count / clock_mhz / 1e6 if clock_mhz else annotation.duration_s
    model = DynamicEnergyModel(netlist, analyse_timing(netlist))
    activity = estimate_activity(netlist, annotation, toggles, cycle_count)
    dynamic_pj = model.compute_energy_pj(activity)
    leakage_pj = netlist.sum_by_instance(compute_leakage_nw(activity)) * duration_s * 1e3
    by_module = {
        **{f"{component.name.lower()}_pj": dynamic_pj[component] for component in EnergyComponent},
        "leakage_pj": leakage_pj,
        "glitch_pj": np.zeros_like(leakage_pj),  # a toggle count does not identify glitches
        "wire_pj": model.compute_wire_energy_pj(activity),
        "clock_tree_pj": model.compute_clock_tree_energy_pj(activity),
    }
    interval_count = len(annotation.toggles)
    activities = (
        estimate_activity(netlist, annotation, row, cycle_count / interval_count)
        for row in annotation.toggles
    )
    trace_pj = np.array([model.compute_energy_pj(item).sum() for item in activities])
    trace_pj *= dynamic_pj.sum() / (trace_pj.sum() or 1)  # the estimate is not quite additive
    interval_s = duration_s / interval_count
    trace_mw = (trace_pj + leakage_pj.sum() / interval_count) / interval_s / 1e9
    return Energy(scope, by_module, cycle_count, duration_s, trace_mw, interval_s)
