"""Blueprint of the stochastic mantissa multiplier, which the `tuned` preset uses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ....support.arrays import Ints
from ...randomness import RandomSource
from ..generators import Generators

__all__ = ["MantissaMultiplier"]

RANGE_BITS = 2  # the mantissas span a quarter octave
MAX_MANTISSA_BITS = 3  # the resolution limit of a 64-bit stream within that range
MAX_GROUP_SIZE = 10  # columns; a product of more would have too few 1 bits
WORD_BITS = 12  # the width of the random words that generate the streams
SEGMENT_COUNT = 64  # candidate segments of the random sequence, per column
TRIAL_COUNT = 512


@dataclass(frozen=True, eq=False)
class MantissaMultiplier:
    """A stochastic multiplier of the mantissas in (0.84, 1] that the low bits of costs encode.

    Each column converts its mantissa into a bit stream whose bits are all available in parallel.
    The streams are ANDed and the 1 bits are counted. A wide slice is divided into groups of
    columns, which share one set of streams. The random words are constants, so the hardware needs
    no generators.

    The multiplier takes at most `MAX_MANTISSA_BITS` bits of a cost, and the cost of its product has
    the same unit as those bits. With wider costs it therefore multiplies the mantissas raised to a
    power of two, and each additional fraction bit halves its error.

    Attributes:
        column_count: The number of columns in one slice.
        mantissa_bits: The width of a mantissa.
        stream_bits: The length of a bit stream.
        random: The random generators, with one stream per column of a group.
    """

    column_count: int
    mantissa_bits: int
    stream_bits: int
    random: Generators

    @classmethod
    def from_slice_width(
        cls,
        column_count: int,
        fraction_bits: int,
        stream_bits: int,
        random: RandomSource,
        seed: int,
    ) -> Self:
        """Return the multiplier for a slice of `column_count` costs.

        Args:
            column_count: The number of columns in one slice.
            fraction_bits: The number of fraction bits in a cost.
            stream_bits: The length of a bit stream.
            random: The source of the random words.
            seed: The seed of `random`.
        """
        group_count = -(-column_count // MAX_GROUP_SIZE)
        generators = Generators(random, -(-column_count // group_count), WORD_BITS, seed)
        mantissa_bits = min(fraction_bits - RANGE_BITS, MAX_MANTISSA_BITS)
        return cls(column_count, mantissa_bits, stream_bits, generators)

    @property
    def group_size(self) -> int:
        return self.random.stream_count

    @property
    def group_count(self) -> int:
        return -(-self.column_count // self.group_size)

    @property
    def steps_per_octave(self) -> int:
        return 1 << (self.mantissa_bits + RANGE_BITS)

    @property
    def cost_bits(self) -> int:
        return int(self.logarithms[0]).bit_length()

    @cached_property
    def logarithms(self) -> Ints:
        """The cost for each population count. A count of 0 is treated as 0.5, so it is finite."""
        densities = np.maximum(np.arange(self.stream_bits + 1), 0.5) / self.stream_bits
        return np.asarray(np.rint(-np.log2(densities) * self.steps_per_octave), np.int64)

    @cached_property
    def streams(self) -> Ints:
        """The bit streams, of shape (group size, mantissas). Bit t of a word is stream bit t.

        The accuracy of such short streams depends strongly on the random words. Each column
        therefore uses the segment of its random sequence that minimises the squared error of the
        product with the preceding columns, measured on random mantissas.
        """
        trials = np.random.default_rng(0).integers(
            1 << self.mantissa_bits, size=(self.group_size, TRIAL_COUNT)
        )
        product, selected = ~np.uint64(0), []
        for candidates, trial, exact_costs in zip(
            self._build_candidate_streams(), trials, trials.cumsum(0), strict=True
        ):
            products = product & candidates[:, trial]
            best_index = (
                ((self.logarithms[np.bitwise_count(products)] - exact_costs) ** 2)
                .sum(axis=1)
                .argmin()
            )
            product = products[best_index]
            selected.append(candidates[best_index])
        return np.array(selected)

    def _build_candidate_streams(self) -> Ints:
        """Return the candidate bit streams, of shape (group size, segments, mantissas)."""
        words = self.random.open_words().peek_words(SEGMENT_COUNT * self.stream_bits)
        # Comparing ranks instead of words gives every stream the exact number of 1 bits.
        ranks = words.reshape(len(words), SEGMENT_COUNT, 1, -1).argsort(kind="stable").argsort()
        mantissas = 2.0 ** (-np.arange(1 << self.mantissa_bits) / self.steps_per_octave)
        bits = ranks < np.rint(mantissas * self.stream_bits)[:, np.newaxis]
        octets = np.packbits(bits, axis=-1, bitorder="little")
        return octets.view(f"<u{octets.shape[-1]}")[..., 0].astype(np.uint64)
