"""The base class of a sequential sink's transaction-level model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from ....algorithms.blueprints.sinks import sequential
from ....algorithms.ports import STATUS_BITS, Status
from ....support.arrays import Floats, Ints
from ....support.errors import InputError
from ...energy import kinds
from ...energy.meter import Meter
from ...module import Module, Process, Span
from ...sockets import Initiator, Target
from ...transactions import Batch, Burst, Transaction
from ..cores.base import Counts

__all__ = ["SequentialSink"]


class SequentialSink[Blueprint: sequential.SequentialSink](Module, ABC):
    """Models and meters the controller. A subclass computes and meters the datapath."""

    def __init__(self, name: str, parent: Module, blueprint: Blueprint) -> None:
        super().__init__(name, parent)
        self.blueprint, self._packing = blueprint, blueprint.results
        self.counts: Target[Transaction, None] = Target(self)
        self.results = Initiator("results", self)
        self._datapath = self.create_meter(Module("datapath", self))
        self._control = self.metered(
            kinds.SINK_CONTROL,
            child="control",
            registers=[(2, 1), (STATUS_BITS, 1), (blueprint.index_bits, 1)],
            gate_bits=self._packing.payload_bits,
        )
        self._result_indices: Ints = np.zeros(0, np.int64)  # result indices of the batch
        self._previous_values: dict[str, int] = {}
        self.start(self._serve_counts())

    @abstractmethod
    def create_meter(self, datapath: Module) -> Meter:
        """Return the meter that `datapath.metered` creates for this sink's kind and inventory."""

    @abstractmethod
    def compute_batch(self, counts: Ints) -> Mapping[str, Ints]:
        """Return the result fields by name, computed from `counts` of shape (inferences, lines).

        A field has shape (inferences,) or (inferences, beats). If an inference's status is not
        ok, all its counts may be zero, and its fields are ignored. Report the datapath's activity
        here, through `record_probe` and `count_events`.
        """

    def count_events(self, **events: Ints | Floats | float) -> None:
        """Add the counts in `events` to the datapath's meter.

        Each value is an array with one count per inference, or a scalar that applies to each.
        """
        self._datapath.count(self._result_indices, **events)

    def record_probe(self, name: str, values: Ints) -> None:
        """Count the toggles of the signal `values` as the event `name`.

        The signal is zero after reset.

        Args:
            name: A probe or event of the datapath's kind.
            values: Shape (inferences, any length): the successive values of the signal.
        """
        sequence = np.concatenate([[self._previous_values.get(name, 0)], values.ravel()])
        self._previous_values[name] = int(sequence[-1])
        toggles = np.bitwise_count(sequence[1:] ^ sequence[:-1]).reshape(len(values), -1)
        self.count_events(**{name: toggles.sum(axis=1, dtype=np.int64)})

    def _serve_counts(self) -> Process:
        line_count, beat_count = self.blueprint.line_count, self.blueprint.beat_count
        latency, ready = line_count + self.blueprint.step_count, 0
        while True:
            batch, index = yield self.counts.accept()
            if index == 0:
                bursts = self._compute_bursts(batch)
            start = max(self.now - 1, ready)  # a request arrives a cycle after its first count
            self.counts.respond(None, start + line_count - self.now)
            yield self.results.transport(bursts[index], start + latency - self.now)
            # Even a receiver that takes a burst at once gets only one beat per cycle.
            if (remaining := start + latency + beat_count - self.now) > 0:
                yield self.wait(remaining)
            ready = self.now
            if self.system.tracing:
                self.spans.append(Span(start, ready, "result"))

    def _compute_bursts(self, batch: Batch[Counts]) -> list[Burst]:
        """Return the result burst of each inference in `batch`, and count the activity."""
        blueprint, (counts, statuses) = self.blueprint, batch.data
        self._result_indices, is_ok = batch.result, statuses == Status.OK
        shape, fields = (len(counts), blueprint.beat_count), {}
        for name, values in self.compute_batch(counts.astype(np.int64)).items():
            if np.shape(values) not in (shape, shape[:1]):
                raise InputError(
                    f"{type(self).__name__}.compute_batch must return {name!r} in shape "
                    f"{shape[:1]} or {shape}; got {np.shape(values)}"
                )
            fields[name] = np.reshape(values, (len(counts), -1))[is_ok]
        payloads = np.zeros(shape, np.int64)
        payloads[is_ok] = self._packing.pack_payloads(fields)

        step_count = blueprint.line_count + blueprint.step_count + blueprint.beat_count
        self._control.count(
            batch.result,
            steps=step_count,
            payload_pulses=np.bitwise_count(payloads).sum(axis=1, dtype=np.int64),
            bit_writes=step_count * blueprint.index_bits,
        )
        rows = zip(payloads, statuses.tolist(), batch.result.tolist(), strict=True)
        return [Burst(values, status, True, result) for values, status, result in rows]
