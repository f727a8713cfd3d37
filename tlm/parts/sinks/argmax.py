"""The winning line and its confidence."""

import numpy as np

from ....algorithms.blueprints.sinks.argmax import Argmax
from ....support.arrays import Ints
from ...energy import kinds
from ...energy.meter import Meter
from ...module import Module
from .. import register_part
from .sequential import SequentialSink


@register_part(Argmax)
class ArgmaxSink(SequentialSink[Argmax]):
    """Computes the quotient and every partial remainder of the division in closed form."""

    def create_meter(self, datapath: Module) -> Meter:
        blueprint = self.blueprint
        widths = (
            blueprint.total_bits,
            blueprint.remainder_bits,
            blueprint.line_bits,
            blueprint.confidence_bits,
        )
        registers = [(width, 1) for width in widths]
        return datapath.metered(kinds.ARGMAX, registers=registers, adder_bits=blueprint.total_bits)

    def compute_batch(self, counts: Ints) -> dict[str, Ints]:
        blueprint = self.blueprint
        totals, maxima = counts.cumsum(axis=1), np.maximum.accumulate(counts, axis=1)
        dividends = maxima[:, -1:] << np.arange(blueprint.step_count)
        quotients, remainders = np.divmod(dividends, np.maximum(totals[:, -1:], 1))
        update_count = 1 + np.count_nonzero(np.diff(maxima), axis=1)

        self.record_probe("counts", counts)
        self.record_probe("total", totals)
        self.record_probe("remainder", np.hstack([maxima, 2 * remainders]))
        self.count_events(
            shifted_bits=blueprint.step_count * blueprint.confidence_bits,
            bit_writes=blueprint.line_count * blueprint.total_bits
            + update_count * (blueprint.remainder_bits + blueprint.line_bits)
            + blueprint.step_count * (blueprint.remainder_bits + blueprint.confidence_bits),
        )
        return {"winner": counts.argmax(axis=1), "confidence": quotients[:, -1]}
