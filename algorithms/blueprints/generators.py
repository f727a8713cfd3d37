"""A bank of random generators."""

from dataclasses import dataclass

from ..randomness import RandomSource, WordBuffer

__all__ = ["Generators"]


@dataclass(frozen=True)
class Generators:
    """`stream_count` generators of `bit_width`-bit words, which step together."""

    source: RandomSource
    stream_count: int
    bit_width: int
    seed: int

    @property
    def part_type(self) -> type:
        """The type on which the levels dispatch: each random source has its own circuit."""
        return type(self.source)

    def open_words(self) -> WordBuffer:
        """Return a `WordBuffer` of the generators' words, starting at reset."""
        return WordBuffer(self.source, self.stream_count, self.bit_width, self.seed)
