"""The base class of a sequential sink's reference model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ....support.arrays import Ints
from ...blueprints.sinks import sequential
from ...ports import Status
from ...trace import Trace
from ..base import Counts, Delivery

__all__ = ["SequentialSink"]


class SequentialSink[Blueprint: sequential.SequentialSink](ABC):
    """Models the controller's timing. A subclass computes the result's fields."""

    def __init__(self, blueprint: Blueprint, trace: Trace) -> None:
        self.blueprint, self._trace, self._packing = blueprint, trace, blueprint.results
        self._start = 0  # the cycle that accepts the current inference's first count
        self._ready = 0  # the first cycle that can accept the next inference's first count

    @abstractmethod
    def compute_fields(self, counts: Ints) -> Mapping[str, ArrayLike]:
        """Return the result fields by name for `counts`, which holds one count per line.

        Each field is one integer, or one integer per beat. This method is called for every
        inference. If the status is not ok, all `counts` may be zero, and the returned values are
        ignored.
        """

    def record_probe(self, name: str, values: ArrayLike, bit_width: int) -> None:
        """Trace `values` for the datapath register `name` during the current inference.

        Args:
            name: The probe's name in the RTL's datapath.
            values: The register's value after each count, and optionally after each step.
            bit_width: The register's width.
        """
        self._trace.record(f"sink.datapath.{name}", self._start + 1, values, bit_width)

    def accept_counts(self, counts: Counts) -> Delivery:
        blueprint = self.blueprint
        self._start = max(counts.departure, self._ready)
        fields = self.compute_fields(np.asarray(counts.values, np.int64))
        payloads = np.zeros(blueprint.beat_count, np.int64)
        if counts.status == Status.OK:
            payloads[:] = self._packing.pack_payloads(fields)
        end = self._start + blueprint.line_count
        departure = end + blueprint.step_count
        self._ready = departure + blueprint.beat_count
        return Delivery(end, Counts(payloads, counts.status, departure))
