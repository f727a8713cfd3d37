"""The activity of a mapped netlist, from the toggle counts in a gate-level dump or a SAIF file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...support.arrays import Floats, Ints
from ...waves.activity import measure_bit_activity
from ...waves.dump import Dump
from ...waves.formats.saif_reader import Saif
from ...waves.formats.saif_writer import NetActivity
from ...waves.signals import Signal
from ..cell_selection import INVERTER, Role
from ..kernels import CAUSED, COUNTER_COUNT, DATA_WHILE_HIGH, FALLS, ONES, RISES, TOGGLES
from ..netlist import CLOCK, ONE, ZERO, Netlist
from ..simulation import Activity
from .cell_models import STATE, is_auxiliary
from .linking import LinkedDesign
from .scopes import normalize_name

__all__ = [
    "Annotation",
    "estimate_activity",
    "index_bits",
    "match_nets",
    "read_dump",
    "read_records",
]

MAX_INTERVALS = 64


@dataclass(frozen=True, eq=False)
class Annotation:
    """The measured activity of `nets`."""

    nets: Ints
    toggles: Ints  # shape (intervals of equal length, nets)
    duty_cycles: Floats
    duration_s: float


def index_bits(signals: Mapping[str, Signal]) -> dict[str, Signal]:
    """Return each bit of `signals` by its name, such as `sum[3]`."""
    bits = {}
    for name, signal in signals.items():
        if signal.indices and signal.width == 1:
            bits[name] = signal
        for bit in signal.split_bits() if signal.indices else ():
            bits[f"{name}[{(bit.indices or [0])[0]}]"] = bit
    return bits


def match_nets[Item](
    design: LinkedDesign, items: Mapping[str, Item]
) -> tuple[dict[int, Item], list[str]]:
    """Return the item of each net, by any of its names or its driver's pin, and the missing names.

    Only a net that a gate reads can be missing.
    """
    names = [*design.nets_by_pin.items(), *design.nets_by_name.items()]
    matched = {
        net: items[key]
        for name, net in names
        if net > ONE and (key := normalize_name(name)) in items
    }
    read_nets = set(design.netlist.inputs.ravel().tolist()) - {ZERO, ONE} - matched.keys()
    return matched, list({net: name for name, net in names if net in read_nets}.values())


def read_dump(dump: Dump, bits: Mapping[int, Signal]) -> Annotation:
    """Return the activity in `dump` of each net, whose signal is in `bits`."""
    for _ in dump.iter_blocks():  # finds the start and the end
        pass
    duration = max(dump.end - dump.start, 1)
    ends = np.linspace(dump.start, dump.end, MAX_INTERVALS, endpoint=False)[1:]
    toggles, high_ticks = measure_bit_activity(dump, list(bits.values()), np.ceil(ends).astype(int))
    duration_s = float(duration * dump.tick)
    return Annotation(np.array(list(bits), int), toggles, high_ticks / duration, duration_s)


def read_records(saif: Saif, records: Mapping[int, NetActivity]) -> Annotation:
    """Return the activity of each net, whose record in `saif` is in `records`."""
    toggles, high_ticks = np.array([(r.tc, r.t1) for r in records.values()], int).reshape(-1, 2).T
    duty_cycles, duration_s = np.minimum(high_ticks / saif.duration, 1), saif.duration * saif.tick_s
    return Annotation(np.array(list(records), int), toggles[np.newaxis], duty_cycles, duration_s)


def estimate_activity(
    netlist: Netlist, annotation: Annotation, toggle_counts: Ints, cycle_count: float
) -> Activity:
    """Return the events of `cycle_count` cycles in which `annotation.nets` have `toggle_counts`.

    A gate's output toggles are attributed to its inputs in proportion to their toggles. The counts
    are not rounded.
    """
    counts = np.zeros((COUNTER_COUNT, len(netlist)))
    toggles, duty_cycles = counts[TOGGLES], np.zeros(len(netlist))
    toggles[annotation.nets], duty_cycles[annotation.nets] = toggle_counts, annotation.duty_cycles
    duty_cycles[ONE] = 1.0
    sources = _find_annotated_sources(netlist, annotation.nets)
    toggles[:], duty_cycles = toggles[sources], duty_cycles[sources]
    for gate, nets in netlist.group_by_gate():
        if is_auxiliary(gate) and gate.inputs[:1] == (STATE,) and gate.truth_table[-2:] == INVERTER:
            nets = nets[sources[netlist.inputs[nets, 0]] == nets]
            duty_cycles[netlist.inputs[nets, 0]] = 1 - duty_cycles[nets]
    counts[ONES] = np.where(netlist.is_clock, toggles / 2, duty_cycles * cycle_count)

    logic = np.flatnonzero(netlist.roles == Role.LOGIC)
    input_toggles = toggles[netlist.inputs[logic]].T
    shares = input_toggles / np.maximum(input_toggles.sum(axis=0), 1)
    counts[CAUSED : CAUSED + len(shares), logic] = shares * toggles[logic]

    flip_flops = np.flatnonzero(netlist.roles == Role.FLIP_FLOP)
    pulses = counts[ONES, netlist.inputs[flip_flops, 0]]
    changes = np.minimum(toggles[flip_flops], pulses)
    ones = np.clip(pulses * duty_cycles[flip_flops] - changes / 2, 0, pulses - changes)
    edges = np.array([pulses - changes - ones, changes / 2, changes / 2, ones])
    counts[RISES : RISES + 4, flip_flops] = counts[FALLS : FALLS + 4, flip_flops] = edges
    data_toggles = toggles[netlist.inputs[flip_flops, 1]]
    counts[DATA_WHILE_HIGH, flip_flops] = data_toggles * np.minimum(pulses / cycle_count, 1)
    return Activity(netlist, cycle_count, counts)  # type: ignore[arg-type]


def _find_annotated_sources(netlist: Netlist, annotated: Ints) -> Ints:
    """Return for each net the annotated net whose activity it has, or else itself.

    The state of a flip-flop follows its output. An added buffer or other part follows its input.
    """
    sources = np.arange(len(netlist))
    is_missing = ~np.isin(sources, annotated) & (netlist.roles != Role.SOURCE)
    is_flip_flop = netlist.roles == Role.FLIP_FLOP
    for gate, nets in netlist.group_by_gate():
        if is_auxiliary(gate) or gate.role == Role.CLOCK:
            sources[nets[is_missing[nets]]] = netlist.inputs[nets[is_missing[nets]], 0]
        if is_auxiliary(gate) and gate.inputs[:1] == (STATE,):
            outputs = nets[~is_missing[nets] & is_flip_flop[netlist.inputs[nets, 0]]]
            sources[netlist.inputs[outputs, 0]] = outputs
    if len(clocks := netlist.input_ports[CLOCK]) > 1:
        sources[clocks[1]] = clocks[0]
    while not np.array_equal(sources[sources], sources):
        sources = sources[sources]
    return sources
