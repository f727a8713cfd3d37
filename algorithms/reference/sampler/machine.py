"""Reference model of the Gibbs sampler, which draws and stores each variable in turn."""

from typing import Any

import numpy as np

from ....support.arrays import Ints
from ....support.progress import track_progress
from ...blueprints.sampler.gaussian_lut import CODE
from ...blueprints.sampler.machine import RANDOM_LINE_BITS, SamplingMachine
from ...ports import Evidence, Outcome, Status
from ...trace import Trace
from .. import build_part, register_part
from .cores import CORES


@register_part(SamplingMachine)
class Chain:
    """The sample memory and the Gibbs controller.

    The reference model of a likelihood unit provides:

    - `accept_packet(beats, clock)`, which stores the evidence.
    - `fetch_operands(variable, read, clock)`, where `read(address, clock)` returns a sample.
    - `compute_rows(lines, level)`, and `record_rows(lines, level, clock)` to trace issued lines.

    For the interval core, it has the attributes `centres` and `sigmas` instead of the last two.
    """

    def __init__(self, blueprint: SamplingMachine, trace: Trace) -> None:
        self.blueprint, self.settings, self.trace = blueprint, blueprint.settings, trace
        self.unit: Any = build_part(blueprint.source, trace)
        self.core = CORES[blueprint.core](blueprint, self.unit, trace)
        self.cardinalities: list[int] = blueprint.source.cardinalities.tolist()
        self.memory = np.zeros(blueprint.variable_count, np.int64)
        self.clock = self.sweep_count = self.last_sample = 0

    def process_packet(self, beats: Ints, is_first: bool) -> tuple[Ints, Status]:
        """Run the sweeps that the packet `beats` requests, and return the samples and status.

        If `is_first`, a new chain starts regardless of the packet's `restart` field.
        """
        self.unit.accept_packet(beats[:, :-2], self.clock)
        self.clock += len(beats)
        sweeps, restart = beats[-1, -2:].tolist()
        if restart or is_first:
            self.restart_chain()
        status = Status.OK
        for _ in range(sweeps):
            if not all([self.draw_variable(variable) for variable in range(len(self.memory))]):  # noqa: C419
                status = Status.TIMEOUT
            self.sweep_count += 1

        result_beats = np.column_stack(np.broadcast_arrays(self.memory, status))
        self.trace.record("memory.data", self.clock + 1, self.memory, self.blueprint.line_bits)
        self.trace.record(
            "readout.beat", self.clock + 2, result_beats, self.blueprint.results.widths
        )
        self.clock += len(self.memory) + 2
        return self.memory.copy(), status

    def restart_chain(self) -> None:
        """Initialise every variable as `settings.start` specifies, one per cycle."""
        self.sweep_count = 0
        for variable, line_count in enumerate(self.cardinalities):
            is_random = self.settings.start == "random"
            self.memory[variable] = (
                self.draw_random_line(line_count) if is_random else line_count // 2
            )
            self.clock += 1

    def draw_variable(self, variable: int) -> bool:
        """Draw and store a new value of `variable`. Return False if the draw timed out."""
        settings, line_count = self.settings, self.cardinalities[variable]
        self.unit.fetch_operands(variable, self.read_sample, self.clock)
        current_value = self.read_sample(variable, self.clock + self.blueprint.source.read_count)
        self.clock += self.blueprint.source.read_count + 1

        widening_passes = (
            [settings.patience] * settings.widenings * (self.sweep_count < settings.burn_in)
        )
        for level, pass_count in enumerate([*widening_passes, settings.timeout]):
            line, self.clock = self.core.search_line(
                line_count, current_value, self.last_sample, level, pass_count, self.clock
            )
            if line is not None:
                self.memory[variable] = self.last_sample = line
                self.trace.record("sink.sample", self.clock, [line], self.blueprint.line_bits)
                break
        if line is None and settings.on_timeout == "random":
            self.memory[variable] = self.draw_random_line(line_count)
        self.clock += 1
        return line is not None

    def read_sample(self, address: int, clock: int) -> int:
        """Return the sample at `address`, tracing a read issued in cycle `clock`."""
        word = int(self.memory[address])
        self.trace.record("memory.data", clock + 1, [word], self.blueprint.line_bits)
        return word

    def draw_random_line(self, line_count: int) -> int:
        """Return a uniformly random line below `line_count`, and advance the generators."""
        low, high = self.core.peek_words(1)[0, :2].tolist()
        self.core.advance_generators(1, self.clock)
        return int((high << CODE.bit_width | low) * line_count >> RANDOM_LINE_BITS)

    def simulate(self, evidence: Evidence) -> Outcome:
        """Process every packet of `evidence`, and return the results with their timing."""
        end_cycles: list[int] = []
        results: list[tuple[Ints, Status]] = []
        packets = np.split(evidence.values, np.flatnonzero(evidence.last)[:-1] + 1)
        for packet in track_progress(packets, "reference"):
            results.append(
                self.process_packet(np.concatenate(packet).astype(np.int64), is_first=not results)
            )
            end_cycles.append(self.clock)
        samples, statuses = map(np.array, zip(*results, strict=True))
        return Outcome(samples, statuses, np.array([0, *end_cycles[:-1]]), np.array(end_cycles))
