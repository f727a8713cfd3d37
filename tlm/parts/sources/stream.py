"""Transaction-level model of the stream source."""

import numpy as np

from ....algorithms.blueprints.sources.stream import StreamSource
from ....algorithms.ports import Evidence, get_index_width
from ....support.arrays import Ints
from ...energy import kinds
from ...module import Module
from ...transactions import Batch
from .. import register_part
from ..toggles import count_row_toggles
from .base import Source


@register_part(StreamSource)
class StreamModule(Source):
    """Forwards likelihood codes from the host through one pipeline register."""

    latency = 1

    def __init__(self, name: str, parent: Module, blueprint: StreamSource) -> None:
        super().__init__(name, parent, blueprint.line_count)
        self.code_type = np.min_scalar_type(blueprint.code.max_code)
        self.previous_row = np.zeros(blueprint.column_count, np.int64)
        self.written_bits = blueprint.column_count * blueprint.code.bit_width + get_index_width(
            blueprint.line_count
        )
        self.register = self.metered(
            kinds.REGISTER, probes=["row"], flip_flops=2, registers=[(self.written_bits, 1)]
        )

    def lookup_codes(self, batch: Batch[Evidence]) -> Ints:
        codes = np.ascontiguousarray(batch.data.values.swapaxes(1, 2), self.code_type)
        self.register.count(
            batch.result,
            row=count_row_toggles(codes, self.previous_row),
            beats=self.line_count,
            bit_writes=self.line_count * self.written_bits,
        )
        return codes
