"""Replay of a dump's input ports on a netlist, with a check of its outputs against the dump.

The ports are sampled just before each *step*. A step is an active clock edge, the end of a reset
pulse that no edge would sample or, in a design without a clock, any change of an input.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import Bools, Ints
from ...support.errors import InputError
from ...waves.dump import Dump
from ...waves.signals import Signal
from ...waves.wave import Wave, read_waves
from ..cell_selection import Role
from ..graphs import compute_depths
from ..netlist import CLOCK, Netlist
from ..simulation import WARMUP_CYCLES, Stimulus
from .linking import INPUTS, LinkedDesign
from .scopes import normalize_name

__all__ = ["MismatchError", "OutputChecker", "Replay", "iter_replays"]

LOW, HIGH, UNKNOWN = range(3)
INTEGER_WIDTH = 32  # of a VHDL integer in a dump, whatever its range


class MismatchError(InputError):
    """The outputs of the netlist differ from those in the dump, first before `step`."""

    def __init__(self, message: str, step: int = 0) -> None:
        super().__init__(message)
        self.step = step


class Trace(NamedTuple):
    """The changes of a port. `levels` has a row for the start, then one per entry of `times`."""

    times: Ints
    levels: Ints

    def sample(self, times: Ints) -> Ints:
        """Return the level of each bit just before each of `times`."""
        return np.asarray(self.levels[self.times.searchsorted(times)])

    def find_edges(self, bit: int, level: int) -> Ints:
        """Return the times at which `bit` goes to `level` from the other one."""
        levels = self.levels[:, bit]
        return np.asarray(self.times[(levels[:-1] == 1 - level) & (levels[1:] == level)])


class OutputChecker:
    """A `Monitor` that raises `MismatchError` at the first output bit that differs from a dump's.

    Args:
        dump: The dump, for messages.
        ports: The nets of each output port.
        times: The tick of each step.
        expected: The level of every bit of `ports` before each step. `UNKNOWN` matches any.
    """

    def __init__(self, dump: Dump, ports: Mapping[str, Ints], times: Ints, expected: Ints) -> None:
        self.nets = np.concatenate(list(ports.values()))
        self._dump, self._times, self._expected, self._step = dump, times, expected, 0
        self._bit_names = [
            f"bit {bit} of {name}" if len(nets) > 1 else name
            for name, nets in ports.items()
            for bit in range(len(nets))
        ]

    @property
    def checked_bit_count(self) -> int:
        """The number of output samples that are 0 or 1 in the dump."""
        return int((self._expected != UNKNOWN).sum())

    def record_transfers(self, chunks: Iterable[Bools]) -> None:
        """Compare the next levels of `nets`, which `chunks` have by step, with the dump."""
        for actual in chunks:
            expected = self._expected[self._step : self._step + len(actual)]
            for row, bit in np.argwhere((expected != actual) & (expected != UNKNOWN))[:1]:
                time = self._dump.format_ticks(int(self._times[self._step + row]))
                raise MismatchError(
                    f"the design does not reproduce {self._dump.path}: just before {time}, "
                    f"{self._bit_names[bit]} is {actual[row, bit]:d}, and the dump has "
                    f"{expected[row, bit]}. The dump is of another design, version or parameter "
                    "value, or starts after the reset",
                    self._step + row,
                )
            self._step += len(actual)


@dataclass(frozen=True, eq=False)
class Replay:
    """A stimulus and its check. The counts and the duration exclude the first `WARMUP_CYCLES`."""

    stimulus: Stimulus
    checker: OutputChecker
    step_count: int
    cycle_count: int  # clock periods; without a clock, steps
    duration_s: float


def iter_replays(
    design: LinkedDesign, dump: Dump, signals: Mapping[str, Signal]
) -> Iterator[Replay]:
    """Yield each reading of `dump`, whose `signals` in the scope of `design` are given by name.

    An input that changes at the time of a clock edge was normally driven by that edge. A C++ test
    bench sets it before the edge instead, which is the second reading. An x or z is replayed as 0.

    Raises:
        InputError: If a port has another width, or the dump has too few steps or no known output.
    """
    netlist = design.netlist
    inputs = _read_traces(dump, signals, design.inputs, netlist.output_ports)
    outputs = {name: inputs.pop(name) for name in netlist.output_ports if name in inputs}
    times, pulses = _find_steps(design, inputs, dump.end)
    if len(times) <= WARMUP_CYCLES:
        events = f"active edges of {design.clock.port}" if design.clock else "changes of the inputs"
        raise InputError(f"{dump.path} must have at least 3 {events}; got {len(times)}")
    if not outputs:
        raise InputError(
            f"{dump.path} is of another design, or omits the outputs of {netlist.name}, against "
            "which the replay is checked"
        )
    ports = {name: netlist.output_ports[name] for name in outputs}
    output_nets = np.concatenate(list(ports.values()))
    expected = np.hstack([trace.sample(times) for trace in outputs.values()])
    expected[:, netlist.is_clock[output_nets]] = UNKNOWN

    def sample_inputs(offset: int) -> Bools:
        levels = np.zeros((len(times), len(netlist.input_ports[INPUTS])), bool)
        first_net = netlist.input_ports[INPUTS][0]
        for name, trace in inputs.items():
            levels[:, design.inputs[name] - first_net] = trace.sample(times + offset) == HIGH
        levels[:, netlist.input_ports[CLOCK] - first_net] = False
        return levels

    def create_replay(levels: Bools, expected: Ints) -> Replay:
        # A register is arbitrary until its reset, which lasts until an input changes.
        expected, levels = expected.copy(), levels.copy()
        if design.clock:
            expected[: (levels != levels[0]).any(axis=1).argmax()] = UNKNOWN
        if (expected == UNKNOWN).all():
            raise InputError(f"every output in {dump.path} is x or z, so it cannot be checked")
        levels[1:, netlist.input_ports[CLOCK] - netlist.input_ports[INPUTS][0]] = pulses[:-1]
        rows = np.packbits(levels, axis=1, bitorder="little")
        step_count = len(times) - WARMUP_CYCLES
        return Replay(
            Stimulus({INPUTS: [int.from_bytes(row, "little") for row in rows]}),
            OutputChecker(dump, ports, times, expected),
            step_count,
            max(int(pulses[-step_count - 1 : -1, 0].sum()), 1) if design.clock else step_count,
            float(int(times[-1] - times[WARMUP_CYCLES - 1]) * dump.tick),
        )

    before, after = sample_inputs(0), sample_inputs(1)
    yield create_replay(before, expected)
    if design.clock and (is_changed := (before != after).any(axis=1)).any():
        # The dump then lacks the outputs' response to those inputs before the edge.
        is_combinational = _trace_logic(netlist, netlist.input_ports[INPUTS])[output_nets]
        expected[np.ix_(is_changed, is_combinational)] = UNKNOWN
        if (expected != UNKNOWN).any():
            yield create_replay(after, expected)


def _read_traces(
    dump: Dump, signals: Mapping[str, Signal], *port_groups: Mapping[str, Ints]
) -> dict[str, Trace]:
    """Return the trace of each port in `port_groups` that is among `signals`, in any case."""
    by_name = {name.lower(): signal for name, signal in signals.items()} | dict(signals)
    selected, widths = (
        {},
        {name: len(nets) for ports in port_groups for name, nets in ports.items()},
    )
    for port, width in widths.items():
        name = normalize_name(port)
        if signal := by_name.get(name) or by_name.get(name.lower()):
            if not signal.indices or signal.width not in (width, max(width, INTEGER_WIDTH)):
                raise InputError(
                    f"{dump.path} is of another design or parameter value: the port {port} has "
                    f"{width} bits, and {signal.name} has {len(signal.indices or ())}"
                )
            selected[port] = signal
    waves, _ = read_waves(dump, list(selected.values()))
    return {
        port: _convert_wave(wave, widths[port]) for port, wave in zip(selected, waves, strict=True)
    }


def _convert_wave(wave: Wave, width: int) -> Trace:
    """Return the low `width` bits of `wave`."""
    values = ["x" * wave.width, *wave.values]
    digits = "".join(v if isinstance(v, str) else f"{v:0{wave.width}b}" for v in values)
    levels = np.frombuffer(digits.encode(), np.uint8).reshape(-1, wave.width) - ord("0")
    return Trace(np.array(wave.times, np.int64), np.minimum(levels[:, ::-1][:, :width], UNKNOWN))


def _find_steps(design: LinkedDesign, inputs: Mapping[str, Trace], end: int) -> tuple[Ints, Bools]:
    """Return the tick of each step, and for each step whether each clock net pulses."""
    if (clock := design.clock) is None:
        changes = np.unique(np.concatenate([[end], *(trace.times for trace in inputs.values())]))
        return changes[1:], np.zeros((len(changes) - 1, 0), bool)
    nets = {HIGH: clock.rising_net, LOW: clock.falling_net}
    edges = [
        inputs[clock.port].find_edges(clock.bit, level)
        for level, net in nets.items()
        if net is not None
    ]
    times, netlist = np.unique(np.concatenate(edges)), design.netlist
    resets = netlist.inputs[netlist.roles == Role.FLIP_FLOP, 2]
    is_reset = _trace_logic(netlist, resets, backwards=True)
    for name, trace in inputs.items():
        for bit in np.flatnonzero(is_reset[design.inputs[name]]):
            changes = trace.times[np.diff(trace.levels[:, bit]) != 0]
            is_unsampled = np.diff(times.searchsorted(changes, side="right")) == 0
            times = np.union1d(times, changes[1:][is_unsampled])
    return times, np.column_stack([np.isin(times, edge_times) for edge_times in edges])


def _trace_logic(netlist: Netlist, nets: Ints, *, backwards: bool = False) -> Bools:
    """Return a mask of `nets` and of their combinational fan-out or, if `backwards`, fan-in."""
    readers, input_indices = netlist.pins
    is_logic = netlist.roles[readers] == Role.LOGIC
    edges = netlist.inputs[readers, input_indices][is_logic], readers[is_logic]
    tails, heads = edges[::-1] if backwards else edges
    is_start = np.isin(np.arange(len(netlist)), nets)
    return np.asarray(is_start | (compute_depths(len(netlist), tails, heads, is_start[tails]) > 0))
