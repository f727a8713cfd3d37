"""The vote accumulator (thesis 8.2)."""

from collections.abc import Mapping
from dataclasses import dataclass

from ....support.arrays import Ints
from ...answers import Answers
from ...ports import Field
from .base import Sink
from .readout import Readout

__all__ = ["VoteAccumulator"]


@dataclass(frozen=True)
class VoteAccumulator(Sink):
    """Adds a vote to the lines with the highest count of each inference.

    Attributes:
        frame_count: The number of inferences per result, which is dead if none of them votes.
        ties: An inference does not vote if more lines than this tie, or if its status is not ok.
        readout_type: The sink that receives the votes as its counts, and drives the result port.
    """

    frame_count: int
    ties: int
    readout_type: type[Sink] = Readout

    @property
    def vote_bits(self) -> int:
        return self.frame_count.bit_length()

    @property
    def readout(self) -> Sink:
        return self.readout_type(self.line_count, self.vote_bits)

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.readout.fields

    @property
    def beat_count(self) -> int:
        return self.readout.beat_count

    @property
    def packets_per_result(self) -> int:
        return self.frame_count

    @property
    def protocol(self) -> str:
        return (
            f"A result follows every {self.frame_count} inferences, and a line's count is the "
            f"number of them that it won. {self.readout.protocol}"
        )

    def decode_fields(self, fields: Mapping[str, Ints]) -> Answers:
        return self.readout.decode_fields(fields)
