"""Reference model of the readout sink, a register that drives the result port."""

from dataclasses import dataclass

import numpy as np

from ...blueprints.sinks.readout import Readout
from ...trace import Trace
from .. import register_part
from ..base import Counts, Delivery


@register_part(Readout)
@dataclass
class ReadoutSink:
    """Delays each count by one cycle."""

    blueprint: Readout
    trace: Trace

    def accept_counts(self, counts: Counts) -> Delivery:
        result = counts._replace(departure=counts.departure + 1)
        if self.trace.covers_clock(result.departure):
            beats = np.column_stack(np.broadcast_arrays(result.values, result.status))
            self.trace.record("sink.beat", result.departure, beats, self.blueprint.results.widths)
        return Delivery(counts.departure + self.blueprint.line_count, result)
