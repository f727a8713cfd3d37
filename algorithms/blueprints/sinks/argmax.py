"""The `argmax` sink: the winning line and its confidence, in one beat."""

from collections.abc import Mapping

from ....support.arrays import Ints
from ...answers import Answers
from ...ports import Field
from .sequential import SequentialSink

__all__ = ["Argmax"]

MIN_FRACTION_BITS = 8


class Argmax(SequentialSink):
    """Finds the highest count and the sum of all counts, then divides one by the other.

    The lowest line wins a tie. The division is a restoring one that yields a bit per cycle, so the
    confidence is rounded down. Its integer bit makes a confidence of 1 exact.
    """

    @property
    def fraction_bits(self) -> int:
        """The number of fraction bits in the confidence.

        The confidence resolves one count, and is nonzero even if all lines tie.
        """
        return max(self.count_bits, self.line_bits, MIN_FRACTION_BITS)

    @property
    def confidence_bits(self) -> int:
        return self.fraction_bits + 1

    @property
    def total_bits(self) -> int:
        """The width of the sum of all counts."""
        return (self.line_count * ((1 << self.count_bits) - 1)).bit_length()

    @property
    def remainder_bits(self) -> int:
        """The width of the divider's doubled remainder, which is below twice the sum of counts."""
        return self.total_bits + 1

    @property
    def step_count(self) -> int:
        return self.confidence_bits

    @property
    def fields(self) -> tuple[Field, ...]:
        scale = 1 << self.fraction_bits
        return (
            Field("winner", self.line_bits, "the line with the highest count; the lowest of a tie"),
            Field(
                "confidence",
                self.confidence_bits,
                f"the winner's posterior probability times {scale}, rounded down",
            ),
        )

    @property
    def protocol(self) -> str:
        return "A result is 1 beat. Its winner and confidence are zero unless the status is ok."

    def decode_fields(self, fields: Mapping[str, Ints]) -> Answers:
        confidence = fields["confidence"][:, 0] / (1 << self.fraction_bits)
        return Answers(winners=fields["winner"][:, 0], confidence=confidence)
