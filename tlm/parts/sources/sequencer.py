"""Activity meter for the controller that the ROM-based sources share."""

import numpy as np

from ....algorithms.blueprints.sources.paged import PagedSource
from ....algorithms.ports import Evidence, get_index_width
from ...energy import kinds
from ...module import Module
from ...transactions import Batch
from ..toggles import count_register_toggles

__all__ = ["Sequencer"]


class Sequencer:
    """Meter for a ROM-based source's controller: an input register and line counters."""

    def __init__(self, source: Module, blueprint: PagedSource) -> None:
        self.line_count = blueprint.line_count
        self.input_bits = sum(blueprint.evidence.widths)
        self.input_register = np.zeros(len(blueprint.evidence.widths), np.int64)
        self.line_counter_bits = 2 * get_index_width(blueprint.line_count)
        self.meter = source.metered(
            kinds.SEQUENCER,
            child="control",
            flip_flops=4,
            registers=[(self.input_bits + 1, 1), (self.line_counter_bits, 1)],
        )

    def count_activity(self, batch: Batch[Evidence]) -> None:
        """Count the register loads and line steps for each slice in `batch`."""
        self.meter.count(
            batch.result,
            input_register=count_register_toggles(
                np.ascontiguousarray(batch.data.values[:, 0]), self.input_register
            ),
            line_steps=self.line_count,
            bit_writes=self.input_bits + 1 + self.line_counter_bits * self.line_count,
        )
