"""The `counts` sink: a register between the core's counts and the result port."""

from collections.abc import Mapping

from ....support.arrays import Ints
from ...answers import Answers
from ...ports import Field
from .base import Sink

__all__ = ["Readout"]


class Readout(Sink):
    """Sends each line's count as one beat."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return (Field("count", self.count_bits, "proportional to the line's posterior"),)

    @property
    def beat_count(self) -> int:
        return self.line_count

    @property
    def protocol(self) -> str:
        return (
            f"A result is {self.beat_count} beats, one per line, from line 0. "
            "Its counts mean nothing unless the status is ok."
        )

    def decode_fields(self, fields: Mapping[str, Ints]) -> Answers:
        return Answers(counts=fields["count"])
