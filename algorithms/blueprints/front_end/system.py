"""Blueprint of the complete system, from microphone samples to posterior (thesis figure 6.21)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ....support.arrays import Floats, Ints
from ...answers import Answers
from ...ports import Evidence, Field, Packing, pack_rows
from ..machine import BayesianMachine
from ..sources.paged import PagedSource

__all__ = ["TAPER_BITS", "TWIDDLE_BITS", "FrontEnd"]

TAPER_BITS = 12  # unsigned
TWIDDLE_BITS = 12  # signed
GUARD_BITS = 4  # extra CORDIC angle bits below the least significant bit of a reading
CORDIC_GAIN = 1.64676


def _round_to_integers(values: Floats) -> Ints:
    return np.asarray(np.rint(values), np.int64)


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """A pipeline of a Fourier stage, a phase stage and `machine`, which run concurrently.

    The Fourier stage does not store the frame. It adds each tapered sample to the running sum of
    every bin, one bin per cycle, so it stores only the bins that the model uses. The phase stage
    converts a frame's sums to angles and magnitudes by CORDIC, and packs the phase differences into
    slices. Meanwhile, samples of the next frame wait in a FIFO.

    Attributes:
        machine: The machine that fuses the phase differences.
        source: The source of `machine`.
        microphones: The model's microphone index for each input channel.
        pairs: Pairs of indices into `microphones`, of shape (pairs, 2).
        sample_rate_hz: The sample rate.
        sample_bits: The width of a sample.
        frame_length: The number of samples per frame.
        first_bin: The index of the lowest DFT bin that is computed.
        bin_count: The number of consecutive bins that are computed.
        buffer_depth: The depth of the FIFO, in samples.
        min_amplitude: The smallest amplitude of a sine that is not bypassed. Full scale is 1.
    """

    machine: BayesianMachine
    source: PagedSource
    microphones: Ints
    pairs: Ints
    sample_rate_hz: int
    sample_bits: int
    frame_length: int
    first_bin: int
    bin_count: int
    buffer_depth: int
    min_amplitude: float

    @property
    def channel_count(self) -> int:
        return len(self.microphones)

    @property
    def sum_bits(self) -> int:
        """The width of a bin's sum. The taper halves it, leaving headroom for the CORDIC gain."""
        return self.sample_bits + (self.frame_length - 1).bit_length()

    @property
    def angle_bits(self) -> int:
        return self.source.reading_bits + GUARD_BITS

    @cached_property
    def taper(self) -> Ints:
        """The Hann window, as unsigned `TAPER_BITS`-bit coefficients."""
        return _round_to_integers(np.hanning(self.frame_length + 1)[:-1] * ((1 << TAPER_BITS) - 1))

    @cached_property
    def twiddles(self) -> Ints:
        """The real and imaginary parts of exp(−2πj i / frame_length), one row per index i."""
        angles = np.arange(self.frame_length) * (-2 * np.pi / self.frame_length)
        parts = np.column_stack([np.cos(angles), np.sin(angles)])
        return _round_to_integers(parts * ((1 << (TWIDDLE_BITS - 1)) - 1))

    @cached_property
    def twiddle_words(self) -> Ints:
        """The twiddle ROM's words, in two's complement with the real part in the low bits."""
        return np.array(pack_rows(self.twiddles, TWIDDLE_BITS))

    @cached_property
    def arctangents(self) -> Ints:
        """The angle of each of the CORDIC's rotations, in units of a turn / 2^angle_bits."""
        angles = np.arctan(0.5 ** np.arange(self.source.reading_bits + 2))
        return _round_to_integers(angles * ((1 << self.angle_bits) / (2 * np.pi)))

    @property
    def min_magnitude(self) -> int:
        """The CORDIC magnitude that both channels of a pair must reach to avoid the bypass."""
        full_scale = (1 << (self.sample_bits - 1)) * self.frame_length / 4
        return max(round(self.min_amplitude * full_scale * CORDIC_GAIN), 1)

    def replace_part(self, **parts: Any) -> Self:
        """Return a copy in which `machine` has the given `parts` replaced."""
        machine = self.machine.replace_part(**parts)
        return replace(self, machine=machine, source=parts.get("source", self.source))

    @property
    def evidence(self) -> Packing:
        indices = ", ".join(map(str, self.microphones))
        description = f"audio sample, two's complement, of microphones {indices}"
        return Packing((Field("sample", self.sample_bits, description, self.channel_count),))

    @property
    def results(self) -> Packing:
        return self.machine.results

    def decode_results(self, payloads: Ints) -> Answers:
        return self.machine.decode_results(payloads)

    @property
    def widths(self) -> Mapping[str, int]:
        return self.machine.widths

    @property
    def result_beat_count(self) -> int:
        return self.machine.result_beat_count

    @property
    def packets_per_result(self) -> int:
        return self.machine.packets_per_result

    @property
    def protocol(self) -> str:
        return (
            f"Each evidence beat carries one sample per microphone, at {self.sample_rate_hz} Hz. "
            f"Counting from reset, every {self.frame_length} beats form a frame, which produces "
            f"{self.source.page_count} slices. Assert `evidence_tlast` on the last beat of the "
            "last frame of an inference.\n\n" + self.machine.sink.protocol
        )

    def encode_inferences(self, audio: Floats) -> Evidence:
        """Quantise `audio` and encode it as one inference per case.

        Args:
            audio: Samples of shape (cases, samples, model microphones). Full scale is 1.
        """
        full_scale = 1 << (self.sample_bits - 1)
        codes = (
            np.rint(audio[..., self.microphones] * full_scale)
            .clip(-full_scale, full_scale - 1)
            .astype(np.int32)
        )
        last = np.zeros(audio.shape[:2], bool)
        last[:, -1] = True
        return Evidence(codes.reshape(-1, 1, self.channel_count) % (2 * full_scale), last.ravel())
