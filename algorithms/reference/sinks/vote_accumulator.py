"""Reference model of the vote accumulator, which counts each frame's winning lines."""

import numpy as np

from ...blueprints.sinks.vote_accumulator import VoteAccumulator
from ...ports import Status
from ...trace import Trace, Waveform
from .. import build_part, register_part
from ..base import Counts, Delivery, Sink


@register_part(VoteAccumulator)
class VoteSink:
    """A sink that takes one cycle per count and per possible winner, then outputs any result."""

    def __init__(self, blueprint: VoteAccumulator, trace: Trace) -> None:
        self.blueprint, self.trace = blueprint, trace
        self.readout: Sink = build_part(blueprint.readout, _ReadoutTrace(trace))
        self.frame_count = 0
        self.ready = 0  # the first cycle in which another count can be accepted
        self.votes = np.zeros(blueprint.line_count, np.int64)

    def accept_counts(self, counts: Counts) -> Delivery:
        blueprint, start = self.blueprint, max(counts.departure, self.ready)
        maxima = np.maximum.accumulate(counts.values)
        self.trace.record("sink.voter.max_count", start + 1, maxima, blueprint.count_bits)
        winners = counts.values == maxima[-1]
        if counts.status == Status.OK and winners.sum() <= blueprint.ties:
            self.votes += winners
        self.frame_count += 1
        end = start + blueprint.line_count
        self.ready = end + blueprint.ties
        if self.frame_count % blueprint.frame_count:
            return Delivery(end, None)

        votes, self.votes = self.votes, np.zeros_like(self.votes)
        status = Status.OK if votes.any() else Status.DEAD
        self.ready, result = self.readout.accept_counts(Counts(votes, status, self.ready))
        return Delivery(end, result)


class _ReadoutTrace(Trace):
    """A view of `trace` that records the probes `sink.*` as `sink.readout.*`."""

    def __init__(self, trace: Trace) -> None:
        self.horizon, self.probes = trace.horizon, trace.probes

    def __getitem__(self, name: str) -> Waveform:
        return super().__getitem__(name.replace("sink.", "sink.readout.", 1))
