"""Blueprint of the sign-correlation source, which turns audio samples into likelihood codes."""

from dataclasses import dataclass

import numpy as np

from ....support.arrays import Ints
from ...codes import Code
from ...ports import Evidence, Field, Packing, get_index_width
from .tdoa import to_unsigned

__all__ = [
    "DECAY_BITS",
    "INACTIVE_DEFICIT",
    "LEVEL_BITS",
    "WEIGHT_BITS",
    "WEIGHT_FRACTION_BITS",
    "SignCorrelatorSource",
]

WEIGHT_BITS, WEIGHT_FRACTION_BITS = 10, 7  # predictor weights: range ±4, step 1/128
DECAY_BITS = 9  # the envelope decays by 1/512 per sample
LEVEL_BITS = 6
INACTIVE_DEFICIT = (1 << LEVEL_BITS) - 1  # the deficit at every lag if no source is detected
PIPELINE_DEPTH = 3  # cycles from reading the last lag of a pass to storing it


@dataclass(frozen=True, eq=False)
class SignCorrelatorSource:
    """A source that converts a whole recording into one slice.

    1. A sign-sign LMS predictor whitens the first difference of each microphone's signal.
    2. A residual above 3/4 of its decaying peak envelope is an onset. Only its sign is retained.
    3. For each pair and lag, an accumulator adds 1 for onsets of equal sign and subtracts 1 for
       onsets of opposite sign.
    4. The correlations are scaled so that the largest fits `LEVEL_BITS`. A lag's score is the
       maximum level within `filter_radius` lags, and its deficit is the column's best score minus
       that score. A line's code is `likelihood_lut[deficit]`.

    An acoustic source is detected if `peak_weight` × the sum of the pairs' peaks exceeds the sum of
    all correlation magnitudes plus `noise_floor`.

    Attributes:
        microphone_count: The number of input channels.
        sample_bits: The width of a sample.
        tap_count: The order of the predictor.
        block_size: The number of samples per transaction.
        max_sample_count: The maximum number of samples per recording.
        pairs: The two microphone indices of each column, of shape (columns, 2).
        lag_count: The number of lags. At lag index i, the second microphone is delayed by `i −
            lag_count // 2` samples relative to the first.
        filter_radius: The half-width of the max filter, in lags.
        clear_radius: The number of lags that a clear command zeroes on each side of a line's lag.
        peak_weight: The multiplier of the peaks in the detection test.
        addresses: Each line's lag index plus `filter_radius`, of shape (columns, lines).
        code: The format of the likelihood codes.
        likelihood_lut: The code for each deficit.
    """

    microphone_count: int
    sample_bits: int
    tap_count: int
    block_size: int
    max_sample_count: int
    pairs: Ints
    lag_count: int
    filter_radius: int
    clear_radius: int
    peak_weight: int
    addresses: Ints
    code: Code
    likelihood_lut: Ints

    @property
    def column_count(self) -> int:
        return len(self.pairs)

    @property
    def line_count(self) -> int:
        return int(self.addresses.shape[1])

    @property
    def residual_bits(self) -> int:
        return (
            self.sample_bits
            + 1
            + WEIGHT_BITS
            - WEIGHT_FRACTION_BITS
            + get_index_width(self.tap_count)
        )

    @property
    def envelope_bits(self) -> int:
        return self.residual_bits + DECAY_BITS

    @property
    def agreement_bits(self) -> int:
        return self.block_size.bit_length() + 1

    @property
    def correlation_bits(self) -> int:
        return max(max(self.max_sample_count, self.block_size).bit_length(), LEVEL_BITS + 1) + 1

    @property
    def lag_bits(self) -> int:
        return get_index_width(self.lag_count)

    @property
    def magnitude_sum_bits(self) -> int:
        """The width of the sum of one pair's correlation magnitudes."""
        return self.correlation_bits - 1 + self.lag_bits

    @property
    def shift_bits(self) -> int:
        return get_index_width(self.correlation_bits - LEVEL_BITS)

    @property
    def step_bits(self) -> int:
        """The width of the controller's counter."""
        return get_index_width(max(self.fill_cycles, self.pass_cycles, self.line_count))

    @property
    def history_length(self) -> int:
        """The number of signs that are shifted through a correlation window per block."""
        return self.lag_count + self.block_size - 1

    @property
    def delay_bits(self) -> int:
        return get_index_width(self.history_length)

    @property
    def fill_cycles(self) -> int:
        """The number of cycles from a block's end until the windows hold the signs for lag 0."""
        return self.block_size + 2

    @property
    def pass_cycles(self) -> int:
        """The cycle count of one accumulation, peak search or filter pass over the correlations."""
        return self.lag_count + PIPELINE_DEPTH

    @property
    def noise_floor(self) -> int:
        """The offset of the detection threshold, which rejects chance correlations."""
        return self.column_count * self.lag_count // 2

    @property
    def evidence(self) -> Packing:
        return Packing(
            (
                Field(
                    "sample",
                    self.sample_bits,
                    "audio sample, two's complement",
                    self.microphone_count,
                ),
                Field("line", get_index_width(self.line_count), "line whose lags `clear` zeroes"),
                Field(
                    "clear", 1, "1 zeroes the correlations at the lags of `line`; ignores `sample`"
                ),
            )
        )

    @property
    def protocol(self) -> str:
        return (
            f"Each evidence beat carries one sample per microphone; {self.block_size} beats form a "
            f"block. An inference is a recording of at most {self.max_sample_count:,} samples, "
            "and must consist of complete blocks. To locate another source in the same "
            "recording, wait for the result, then send a one-block inference in which every beat "
            "has `clear` = 1 and `line` = the winning line."
        )

    def encode_blocks(self, samples: Ints, *, last: bool) -> Evidence:
        """Encode each complete block of `samples` as one transaction, and return the evidence.

        Args:
            samples: Signed samples of shape (samples, microphones). A partial block is dropped.
            last: Whether the final block ends the inference.
        """
        block_count = len(samples) // self.block_size
        words = to_unsigned(samples[: block_count * self.block_size], self.sample_bits).astype(
            np.int32
        )
        beats = np.pad(words, [(0, 0), (0, 2)]).reshape(block_count, self.block_size, -1)
        return Evidence(beats, last & (np.arange(block_count) == block_count - 1))

    def encode_clear_command(self, line: int) -> Evidence:
        """Return the inference that clears the lags of `line` and finds the next source."""
        beats = np.zeros((1, self.block_size, self.microphone_count + 2), np.int32)
        beats[..., -2:] = line, 1
        return Evidence(beats, np.ones(1, bool))
