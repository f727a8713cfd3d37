"""Encode evidence and results as the AXI4-Stream beats that a test bench sends and expects."""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from ...algorithms.blueprints.base import Blueprint
from ...algorithms.ports import Evidence, Handshake, Outcome, pack_rows

__all__ = ["Beat", "encode_evidence_beats", "encode_result_beats"]


class Beat(NamedTuple):
    """One transfer on a stream."""

    delay: int  # cycles with `tvalid` low before an evidence beat, or `tready` low for a result
    last: bool
    data: int


def encode_evidence_beats(
    blueprint: Blueprint, evidence: Evidence, handshake: Handshake
) -> list[Beat]:
    """Return `evidence` as beats of `blueprint`'s evidence port, delayed by `handshake.gaps`."""
    transaction_count, beat_count, field_count = evidence.values.shape
    last = np.zeros((transaction_count, beat_count), bool)
    last[:, -1] = evidence.last
    data = pack_rows(evidence.values.reshape(-1, field_count), blueprint.evidence.widths)
    return list(map(Beat, cycle(handshake.gaps), last.ravel().tolist(), data))


def encode_result_beats(blueprint: Blueprint, outcome: Outcome, handshake: Handshake) -> list[Beat]:
    """Return `outcome` as beats of `blueprint`'s result port, delayed by `handshake.waits`."""
    beat_count = blueprint.result_beat_count
    fields = np.column_stack([outcome.values.ravel(), outcome.status.repeat(beat_count)])
    last = [False] * (beat_count - 1) + [True]
    data = pack_rows(fields, blueprint.results.widths)
    return list(map(Beat, cycle(handshake.waits), cycle(last), data))
