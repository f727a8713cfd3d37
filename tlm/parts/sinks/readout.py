"""The register that drives the result port."""

from collections.abc import Iterator
from functools import partial
from itertools import repeat

import numpy as np

from ....algorithms.blueprints.sinks.readout import Readout
from ...energy import kinds
from ...host import Collector
from ...module import Change, Module, Process, Span
from ...sockets import Initiator, Target
from ...transactions import Batch, Burst, Transaction
from .. import register_part
from ..cores.base import Counts
from ..toggles import count_row_toggles


@register_part(Readout)
class ReadoutSink(Module):
    """Sends a result as two bursts, because the core is free once the last beat is registered."""

    def __init__(self, name: str, parent: Module, blueprint: Readout) -> None:
        super().__init__(name, parent)
        self.blueprint = blueprint
        self.counts: Target[Transaction, None] = Target(self)
        self.results = Initiator("results", self)
        self.previous_beat = np.zeros(1, np.int64)
        self.register = self.metered(
            kinds.REGISTER, probes=["beat"], flip_flops=1, registers=[(blueprint.count_bits + 3, 1)]
        )
        self.start(self._forward_counts())

    def _forward_counts(self) -> Process:
        accept, respond, send = self.counts.accept, self.counts.respond, self.results.transport
        host = self.results.port if isinstance(self.results.port, Collector) else None
        line_count, tracing, ready = self.blueprint.line_count, self.system.tracing, 0
        while True:
            batch, index = yield accept()
            if index == 0:
                self._count_activity(batch)
                bodies, tails = self._split_bursts(batch)
            now, body, tail = self.now, next(bodies), next(tails)
            start = now if now > ready else ready
            if host:  # runs ahead of simulated time, and synchronises after a stall or a batch
                body_end = host.deliver_burst(body, start)
                respond(None, body_end - now)
                ready = host.deliver_burst(tail, body_end)
                if ready > body_end + 1 or index + 1 == len(batch.cycle_counts):
                    yield self.wait(ready - now)
            else:
                if line_count > 1:
                    yield send(body)
                # Even a receiver that takes a burst at once gets only one beat per cycle.
                yield self.wait(max(start + line_count - 1 - self.now, 0))
                respond(None)
                yield send(tail)
                ready = self.now
            if tracing:
                self.spans.append(Span(start, max(ready, start + line_count), "send"))
                beat = int(tail.values[0]) | tail.status << self.blueprint.count_bits
                self.changes.append(Change(self.spans[-1].end - 1, f"{self.name}.beat", beat))

    @staticmethod
    def _split_bursts(batch: Batch[Counts]) -> tuple[Iterator[Burst], Iterator[Burst]]:
        """Return two burst iterators for `batch`: each result's leading beats and last beat."""
        values, statuses, results = (
            batch.data.values,
            batch.data.status.tolist(),
            batch.result.tolist(),
        )
        create_burst = partial(tuple.__new__, Burst)  # three times as fast as calling the class
        return (
            map(create_burst, zip(values[:, :-1], statuses, repeat(False), results)),
            map(create_burst, zip(values[:, -1:], statuses, repeat(True), results)),
        )

    def _count_activity(self, batch: Batch[Counts]) -> None:
        beats = batch.data.values | batch.data.status[:, np.newaxis] << self.blueprint.count_bits
        self.register.count(
            batch.result,
            beat=count_row_toggles(beats[:, np.newaxis], self.previous_beat),
            beats=self.blueprint.line_count,
            bit_writes=self.blueprint.line_count * (self.blueprint.count_bits + 3),
        )
