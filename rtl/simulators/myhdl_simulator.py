"""The `rtl` level: simulate a circuit in MyHDL, and sample its probes in every cycle."""

import itertools
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import myhdl

from ...algorithms.ports import Outcome
from ...algorithms.trace import Trace
from ...support.progress import track_progress
from ..backends.beats import Beat, encode_evidence_beats
from ..circuit import Circuit, Leaf, Processes, Wire, call_on_fresh_stack, wire
from .base import HardwareError, Testbench
from .probes import list_port_probes
from .transaction_log import TransactionLog

__all__ = ["simulate"]


def simulate(bench: Testbench) -> Outcome:
    """Run `bench` in MyHDL, and return its outcome with the toggle count of every probe."""
    blueprint, top = bench.blueprint, bench.top
    ports = {name: wire(port.width) for name, port in top.ports.items()}
    netlist = Netlist()
    netlist.instantiate_circuit(top, ports, prefix="")
    probes = {name: netlist.probes[name] for name in top.list_probe_names()}
    traced_ports = list_port_probes(top) if bench.trace_ports else {}
    port_probes = {name: [ports[port]] for name, port in traced_ports.items()}
    monitor = ProbeMonitor(port_probes | probes, bench.trace)
    result_count = bench.evidence.packet_count // blueprint.packets_per_result
    beats = encode_evidence_beats(blueprint, bench.evidence, bench.handshake)
    host = Host(ports, beats, bench.handshake.waits)

    def run_cycles() -> Iterator[Any]:
        clk, rst = ports["clk"], ports["rst"]
        rst.next = True
        yield myhdl.delay(1)
        for cycle in track_progress(range(bench.timeout_cycles), "MyHDL"):
            clk.next = True
            yield myhdl.delay(1)
            clk.next = rst.next = False
            host.drive_inputs()
            yield myhdl.delay(1)
            monitor.sample_probes(cycle)
            if len(host.log.result_ends) == result_count:
                break  # after sampling, so that the last edge's toggles are counted
            host.record_transfers(cycle)
        raise myhdl.StopSimulation

    simulation = myhdl.Simulation(netlist.processes, run_cycles())
    try:
        simulation.run(quiet=True)
    except Exception as error:
        if (module := netlist.find_failed_module(error)) is None:
            raise
        cause, outcome = f"{type(error).__name__}: {error}", host.log.to_outcome(blueprint)
        raise HardwareError(module, monitor.cycle_count, cause, outcome) from error
    finally:
        # MyHDL allows one simulation at a time, and an interrupted one would block all later ones.
        myhdl.Simulation._no_of_instances = 0
    toggles = {name: monitor.toggle_counts[name] for name in probes}
    return replace(host.log.to_outcome(blueprint), toggles=toggles)


class Netlist:
    """An elaborated circuit: its MyHDL processes, and the signals of each probe."""

    def __init__(self) -> None:
        self.processes: list[Processes] = []
        self.probes: dict[str, list[Wire]] = defaultdict(list)
        self.module_by_process_id: dict[int, str] = {}

    def find_failed_module(self, error: Exception) -> str | None:
        """Return the path of the module whose process raised `error`, or None if none did."""
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        modules = (self.module_by_process_id.get(id(f.f_locals.get("self"))) for f in frames)
        return next((module for module in modules if module is not None), None)

    def instantiate_circuit(self, circuit: Circuit, ports: Mapping[str, Wire], prefix: str) -> None:
        """Elaborate `circuit` on the signals `ports`, and prepend `prefix` to its probe names."""
        if isinstance(circuit, Leaf):
            instance = call_on_fresh_stack(circuit.block, **ports)
            self.processes.append(instance)
            module = prefix.removesuffix(".")
            self.module_by_process_id |= dict.fromkeys(map(id, instance.subs), module)
            signals = {**instance.sigdict, **ports}
        else:
            signals = {net: ports.get(net, wire(width)) for net, width in circuit.nets.items()}
            for net, value in circuit.constants.items():
                signals[net] = myhdl.Signal(myhdl.intbv(value)[circuit.nets[net] :])
            for bank in circuit.banks:
                for index, child in enumerate(bank.circuits):
                    port_map = {}
                    for name, port in child.ports.items():
                        net, low = bank.get_connection(name, index)
                        port_map[name] = self.slice_net(signals[net], low, port.width, port.output)
                    self.instantiate_circuit(child, port_map, f"{prefix}{bank.name}.")
        for probe in circuit.probes:
            self.probes[prefix + probe].append(signals[probe])

    def slice_net(self, net: Wire, low: int | None, width: int | None, is_output: bool) -> Wire:
        """Return a signal that connects a port to `width` bits of `net`, starting at bit `low`.

        `is_output` selects whether the port drives `net` or reads it. If `low` is None, return all
        of `net`. A `width` of None denotes a scalar port.
        """
        if low is None:
            return net
        if not is_output:
            return net(low) if width is None else net(low + width, low)
        port_signal = wire(width)

        def drive_slice() -> Iterator[Wire]:
            while True:
                net.next[low + len(port_signal) : low] = int(port_signal)
                yield port_signal

        self.processes.append(drive_slice())
        return port_signal


class ProbeMonitor:
    """Counts each probe's toggles between consecutive cycles, and fills a trace."""

    def __init__(self, probes: Mapping[str, Sequence[Wire]], trace: Trace | None) -> None:
        self.probes, self.trace = probes, trace or Trace()
        self.toggle_counts = dict.fromkeys(probes, 0)
        self.previous_values: dict[str, int] = {}
        self.cycle_count = 0  # sampled so far

    def sample_probes(self, cycle: int) -> None:
        """Record the value of each probe in `cycle`.

        A probe's value is the concatenation of its signals, with the first in the lowest bits.
        """
        self.cycle_count = cycle + 1
        for name, signals in self.probes.items():
            value = 0
            for signal in reversed(signals):
                value = value << len(signal) | int(signal)
            self.toggle_counts[name] += (value ^ self.previous_values.get(name, value)).bit_count()
            self.previous_values[name] = value
            if self.trace.covers_clock(cycle):
                self.trace[name].set_value(cycle, value)


class Host:
    """The AXI4-Stream source of the evidence port and sink of the result port.

    Args:
        ports: The top-level signals by port name.
        beats: The evidence to send.
        waits: The cycles of backpressure before each result beat, repeated as needed.
    """

    def __init__(self, ports: Mapping[str, Wire], beats: list[Beat], waits: Sequence[int]) -> None:
        self.ports = ports
        self.log = TransactionLog()
        self.beats, self.waits = iter(beats), itertools.cycle(waits)
        self.beat = next(self.beats, None)
        self.stall_cycles = next(self.waits)
        self.in_packet = False

    def drive_inputs(self) -> None:
        """Set the circuit's input ports for the current cycle."""
        valid = self.beat is not None and self.beat.delay == 0
        self.ports["evidence_tvalid"].next = valid
        if self.beat is not None and valid:
            self.ports["evidence_tdata"].next = self.beat.data
            self.ports["evidence_tlast"].next = self.beat.last
        self.ports["result_tready"].next = self.stall_cycles == 0

    def record_transfers(self, cycle: int) -> None:
        """Log the handshakes that complete in `cycle`, and advance both streams."""
        ports = self.ports
        if self.beat is not None and self.beat.delay:
            self.beat = self.beat._replace(delay=self.beat.delay - 1)
        elif self.beat is not None and ports["evidence_tready"]:
            if not self.in_packet:
                self.log.packet_starts.append(cycle)
            self.in_packet = not self.beat.last
            self.beat = next(self.beats, None)
        if ports["result_tvalid"] and self.stall_cycles:
            self.stall_cycles -= 1
        elif ports["result_tvalid"]:
            self.log.add_result(cycle, bool(ports["result_tlast"]), int(ports["result_tdata"]))
            self.stall_cycles = next(self.waits)
