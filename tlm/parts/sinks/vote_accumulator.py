"""The vote accumulator, which feeds a second sink."""

import numpy as np

from ....algorithms.blueprints.sinks.vote_accumulator import VoteAccumulator
from ....algorithms.ports import Status, get_index_width
from ....support.arrays import Bools, Ints
from ....support.mapping_rules import RamPorts, RamShape
from ...energy import kinds
from ...module import Module, Process, Span
from ...sockets import Initiator, Target
from ...transactions import Batch, Transaction
from .. import build, register_part
from ..cores.base import Counts
from ..toggles import count_row_toggles


@register_part(VoteAccumulator)
class VoteSink(Module):
    """The vote accumulator's model.

    A frame takes one cycle per count and one per possible winner. Each completed result is then
    forwarded to the next sink.
    """

    def __init__(self, name: str, parent: Module, blueprint: VoteAccumulator) -> None:
        super().__init__(name, parent)
        self.blueprint = blueprint
        self.counts: Target[Transaction, None] = Target(self)
        self.votes_out = Initiator("votes", self)
        self.frame_count = 0
        self.votes = np.zeros(blueprint.line_count, np.int64)
        self.previous_maximum, self.previous_count = np.zeros((2, 1), np.int64)

        self.line_bits = get_index_width(blueprint.line_count)
        self.voter = self.metered(
            kinds.VOTER,
            child="voter",
            flip_flops=4,
            registers=[
                (blueprint.count_bits, 1),
                (self.line_bits, 1),
                (self.line_bits * blueprint.ties, 1),
                ((blueprint.ties + 1).bit_length(), 1),
                (get_index_width(blueprint.frame_count), 1),
            ],
        )
        self.memory = self.metered(
            kinds.VOTE_RAM,
            child="memory",
            registers=[(blueprint.vote_bits, blueprint.line_count)],
            ram=(
                RamShape(blueprint.line_count, blueprint.vote_bits, RamPorts.ASYNCHRONOUS_READ),
                1,
            ),
        )
        readout = build("readout", self, blueprint.readout)
        self.votes_out.bind(readout.counts)
        self.results = readout.results
        self.start(self._serve_counts())

    def _serve_counts(self) -> Process:
        blueprint, tracing = self.blueprint, self.system.tracing
        while True:
            batch, index = yield self.counts.accept()
            if index == 0:
                ends_result, votes = self._accumulate_votes(batch)
                sent_count = 0
            start = self.now
            self.counts.respond(None, blueprint.line_count - 1)
            if ends_result[index]:
                yield self.votes_out.transport(
                    (votes, sent_count), blueprint.line_count + blueprint.ties
                )
                sent_count += 1
                yield self.wait(1)
            else:
                yield self.wait(blueprint.line_count + blueprint.ties)
            if tracing:
                self.spans.append(Span(start, self.now, "vote"))

    def _accumulate_votes(self, batch: Batch[Counts]) -> tuple[Bools, Batch[Counts]]:
        """Add the votes of `batch`; return each frame's end-of-result flag and the results."""
        blueprint, (counts, status) = self.blueprint, batch.data
        winners = counts == counts.max(axis=1, keepdims=True)
        winners &= ((status == Status.OK) & (winners.sum(axis=1) <= blueprint.ties))[:, np.newaxis]
        frame_indices = (self.frame_count + np.arange(len(counts))) % blueprint.frame_count
        ends_result = frame_indices == blueprint.frame_count - 1
        self.frame_count += len(counts)

        results = np.zeros((ends_result.sum(), blueprint.line_count), np.int64)
        *complete, incomplete = np.split(winners, np.flatnonzero(ends_result) + 1)
        for result, frame_votes in zip(results, complete, strict=True):
            result[:], self.votes = self.votes + frame_votes.sum(axis=0), np.zeros_like(self.votes)
        self.votes += incomplete.sum(axis=0)
        self._count_activity(batch, winners.sum(axis=1), frame_indices)
        totals = Counts(results, np.where(results.any(axis=1), Status.OK, Status.DEAD))
        return ends_result, Batch(
            totals,
            ends_result[ends_result],
            batch.result[ends_result],
            [blueprint.line_count] * len(results),
        )

    def _count_activity(self, batch: Batch[Counts], vote_counts: Ints, frame_indices: Ints) -> None:
        blueprint, counts = self.blueprint, np.ascontiguousarray(batch.data.values, np.int64)
        maxima = np.maximum.accumulate(counts, axis=1)
        update_counts = (counts == maxima).sum(axis=1)
        clear_counts, read_counts = (
            (frame_indices == 0) * blueprint.line_count,
            (frame_indices == blueprint.frame_count - 1) * blueprint.line_count,
        )
        steps = blueprint.line_count + blueprint.ties + read_counts
        self.voter.count(
            batch.result,
            max_count=count_row_toggles(maxima[:, np.newaxis], self.previous_maximum),
            counts=count_row_toggles(counts[:, np.newaxis], self.previous_count),
            max_updates=update_counts * blueprint.ties,
            steps=steps,
            bit_writes=update_counts * (blueprint.count_bits + self.line_bits * blueprint.ties)
            + steps * self.line_bits,
        )
        self.memory.count(
            batch.result,
            decodes=(clear_counts + read_counts + blueprint.ties) * blueprint.line_count,
            bus_loads=vote_counts * blueprint.line_count,
            bit_writes=(clear_counts + vote_counts) * blueprint.vote_bits,
            ram_reads=clear_counts + read_counts + blueprint.ties + 1,
            ram_writes=clear_counts + vote_counts,
        )
