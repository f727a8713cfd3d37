"""Blueprint of the likelihood unit for source separation."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....support.arrays import Floats, Ints
from ...ports import Field, get_index_width
from .gaussian_lut import GaussianLut
from .machine import LINE_FRACTION_BITS

__all__ = ["MixtureUnit", "Taps"]


class Taps(NamedTuple):
    """The terms of each column's centre, as arrays of shape (sources, microphones, terms).

    Term 0 is the microphone's sample and is added. The other terms are the samples of the other
    sources and are subtracted.

    Attributes:
        signal: The microphone index for term 0, otherwise the source index.
        lag: The offset from the time index being drawn, modulo the block size.
        weight: The fixed-point coefficient.
    """

    signal: Ints
    lag: Ints
    weight: Ints


@dataclass(frozen=True, eq=False)
class MixtureUnit:
    """The distribution of one source sample given the microphones and the other sources.

    This is thesis equation 9.11, solved for the sample, on a circular block. Variable j ×
    block_size + t is source j at time index t. Samples are offset binary, so a value equals its
    line index and the arithmetic is unsigned.

    Attributes:
        delays: The propagation delays in samples, of shape (sources, microphones).
        gains: The path gains, in the same shape. The largest gain of each source is 1.
        block_size: The number of samples per block.
        sample_bits: The width of a sample.
        sigma: The standard deviation of the microphone noise, in lines.
        intervals: Whether the unit outputs centres and sigmas instead of rows.
    """

    delays: Ints
    gains: Floats
    block_size: int
    sample_bits: int
    sigma: float
    intervals: bool

    @property
    def source_count(self) -> int:
        return len(self.delays)

    @property
    def column_count(self) -> int:
        return int(self.delays.shape[1])

    @property
    def read_count(self) -> int:
        return self.delays.size

    @property
    def zero_code(self) -> int:
        """The offset-binary code of a zero sample."""
        return 1 << (self.sample_bits - 1)

    @property
    def block_bits(self) -> int:
        return get_index_width(self.block_size)

    @cached_property
    def cardinalities(self) -> Ints:
        return np.full(self.source_count * self.block_size, 1 << self.sample_bits)

    @cached_property
    def taps(self) -> Taps:
        """The terms of each centre. The weights have `sample_bits` fraction bits."""
        signal, lag, weight = np.empty(
            (3, self.source_count, self.column_count, self.source_count), np.int64
        )
        for source, (delays, gains) in enumerate(zip(self.delays, self.gains, strict=True)):
            others = np.delete(np.arange(self.source_count), source)
            signal[source, :, 0], signal[source, :, 1:] = np.arange(self.column_count), others
            lag[source] = np.vstack([delays, delays - self.delays[others]]).T % self.block_size
            coefficients = np.vstack([np.ones(self.column_count), self.gains[others]]) / gains
            weight[source] = np.rint(coefficients.T * (1 << self.sample_bits))
        return Taps(signal, lag, weight)

    @property
    def weight_bits(self) -> int:
        return int(self.taps.weight.max()).bit_length()

    @property
    def product_shift(self) -> int:
        """The right shift that aligns weight × sample with the fixed-point format of a centre."""
        return self.sample_bits - LINE_FRACTION_BITS

    @cached_property
    def centre_bits(self) -> int:
        max_offset = (
            int(self.taps.weight.sum(axis=2).max()) // 2 + self.zero_code
        ) << LINE_FRACTION_BITS
        return (max_offset + self.source_count).bit_length() + 1

    @cached_property
    def centre_offsets(self) -> Ints:
        """The constant per (source, microphone) that centres all-zero signals on `zero_code`."""
        terms = self.taps.weight * self.zero_code >> self.product_shift
        zero_centre = (1 << (self.centre_bits - 1)) + (self.zero_code << LINE_FRACTION_BITS)
        bases = zero_centre - terms[..., 0] + terms[..., 1:].sum(axis=2)
        return np.asarray(bases % (1 << self.centre_bits))

    @cached_property
    def sigmas(self) -> Ints:
        """The fixed-point sigma in lines, of shape (sources, microphones)."""
        return np.rint(self.sigma / self.gains * (1 << LINE_FRACTION_BITS)).astype(np.int64)

    @property
    def sigma_bits(self) -> int:
        return int(self.sigmas.max()).bit_length()

    @cached_property
    def gaussian_lut(self) -> GaussianLut:
        return GaussianLut.from_sigmas(
            self.sigma / self.gains * (1 << LINE_FRACTION_BITS), self.centre_bits
        )

    @property
    def fields(self) -> tuple[Field, ...]:
        return (
            Field("sound", self.sample_bits, f"audio sample + {self.zero_code} (offset binary)"),
        )

    @property
    def protocol(self) -> str:
        return (
            f"The variables are {self.block_size} samples per source, in source order, "
            f"each offset by {self.zero_code}. A packet consists of "
            f"{self.column_count * self.block_size} beats: {self.block_size} samples per "
            "microphone, in microphone order. Blocks are treated as circular, so overlap "
            "consecutive blocks and use only the middle of each result."
        )

    def encode_beats(self, audio: Floats) -> Ints:
        """Quantise `audio` and return the beats of one packet per block.

        Args:
            audio: Samples within ±1, of shape (blocks, microphones, block_size).
        """
        lines = (np.rint(audio * self.zero_code) + self.zero_code).clip(0, 2 * self.zero_code - 1)
        return lines.astype(np.int32).reshape(len(audio), -1, 1)

    def signals(self, samples: Ints) -> Floats:
        """Convert result `samples` to audio within ±1, of shape (results, sources, block_size)."""
        return (samples / self.zero_code - 1).reshape(
            len(samples), self.source_count, self.block_size
        )
