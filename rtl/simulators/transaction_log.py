"""The transfers that a test bench observes on the evidence and result ports."""

from dataclasses import dataclass, field

import numpy as np

from ...algorithms.blueprints.base import Blueprint
from ...algorithms.ports import Outcome

__all__ = ["TransactionLog"]


@dataclass
class TransactionLog:
    """The transfers of one simulation."""

    packet_starts: list[int] = field(default_factory=list)  # cycle of each packet's first beat
    result_ends: list[int] = field(default_factory=list)  # cycle of each result beat with `tlast`
    result_data: list[int] = field(default_factory=list)  # `tdata` of every result beat

    @classmethod
    def from_text(cls, text: str, base: int) -> TransactionLog:
        """Parse the test bench output `text`, and return its transaction log.

        `text` has a line `E cycle` per evidence packet and a line `R cycle last data` per result
        beat, with `data` written in `base`. Other lines are ignored.
        """
        log = cls()
        for line in text.splitlines():
            match line.split():
                case ["E", cycle]:
                    log.packet_starts.append(int(cycle))
                case ["R", cycle, last, data]:
                    log.add_result(int(cycle), last == "1", int(data, base))
        return log

    def add_result(self, cycle: int, last: bool, data: int) -> None:
        """Record a result beat with `data` and the flag `last`, transferred in `cycle`."""
        self.result_data.append(data)
        if last:
            self.result_ends.append(cycle)

    def to_outcome(self, blueprint: Blueprint) -> Outcome:
        """Return the complete results as an outcome, decoded with the packing of `blueprint`.

        An incomplete final result is discarded.
        """
        beat_count, value_width = blueprint.result_beat_count, blueprint.results.widths[0]
        starts = self.packet_starts[:: blueprint.packets_per_result]
        result_count = min(len(self.result_ends), len(self.result_data) // beat_count, len(starts))
        data = np.array(self.result_data[: result_count * beat_count], np.int64)
        data = data.reshape(result_count, beat_count)
        return Outcome(
            values=data & ((1 << value_width) - 1),
            status=np.bitwise_or.reduce(data >> value_width, axis=1),
            started=np.array(starts[:result_count], np.int64),
            finished=np.array(self.result_ends[:result_count], np.int64) + 1,
        )
