"""Reference model of the argmax sink, which outputs the winning line and its confidence."""

import numpy as np

from ....support.arrays import Ints
from ...blueprints.sinks.argmax import Argmax
from .. import register_part
from .sequential import SequentialSink


@register_part(Argmax)
class ArgmaxSink(SequentialSink[Argmax]):
    """Divides the highest count by the sum of the counts, one bit per step."""

    def compute_fields(self, counts: Ints) -> dict[str, int]:
        blueprint = self.blueprint
        totals, remainders = counts.cumsum(), np.maximum.accumulate(counts).tolist()
        total, confidence = int(totals[-1]), 0
        for _ in range(blueprint.step_count):
            bit = remainders[-1] >= total
            confidence = 2 * confidence + bit
            remainders.append(2 * (remainders[-1] - bit * total))
        self.record_probe("total", totals, blueprint.total_bits)
        self.record_probe("remainder", remainders, blueprint.remainder_bits)
        return {"winner": int(counts.argmax()), "confidence": confidence}
