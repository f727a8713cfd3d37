"""The front end's Fourier stage: reads one sample at a time and emits one spectrum per frame."""

from typing import NamedTuple

import numpy as np

from ....algorithms.blueprints.front_end.system import TAPER_BITS, TWIDDLE_BITS, FrontEnd
from ....algorithms.ports import get_index_width
from ....support.arrays import Ints
from ....support.mapping_rules import RamPorts, RamShape
from ...energy import kinds
from ...module import Module, Process, Span
from ...sockets import Initiator
from ..rom import Rom
from ..toggles import count_register_toggles
from .kernels import taper_frame, transform_frame
from .sample_buffer import SampleBuffer

__all__ = ["FourierStage", "Spectrum"]


class Spectrum(NamedTuple):
    """The DFT of one frame, and the index of the `result` that it contributes to."""

    sums: Ints  # (bins, channels × 2)
    last: bool  # whether the frame ends an inference
    result: int


class FourierStage(Module):
    """Windowed DFT of the selected bins.

    A transport on `spectra` returns once the receiver has read the sums; the next frame can
    then start.
    """

    def __init__(self, name: str, parent: Module, blueprint: FrontEnd) -> None:
        super().__init__(name, parent)
        self.blueprint = blueprint
        self.spectra = Initiator("spectra", self)
        channel_count, sample_bits = blueprint.channel_count, blueprint.sample_bits
        self.spectrum_words = np.zeros((blueprint.bin_count, 2 * channel_count), np.int64)
        self.previous_values = np.zeros((3, 2 * channel_count), np.int64)
        self.previous_tapered = np.zeros(channel_count, np.int64)
        self.weight_toggles = np.bitwise_count(blueprint.taper ^ np.roll(blueprint.taper, -1)).sum()

        self.bin_bits = get_index_width(blueprint.bin_count)
        self.sample_index_bits = get_index_width(blueprint.frame_length)
        self.buffer = SampleBuffer("buffer", self, blueprint)
        self.control = self.metered(
            kinds.FOURIER_CONTROL,
            child="control",
            flip_flops=5,
            registers=[(self.bin_bits, 3), (self.sample_index_bits, 3)],
        )
        self.taper = Rom(
            self, "taper", kinds.TAPER_ROM, np.roll(blueprint.taper, -1)[np.newaxis], TAPER_BITS
        )
        self.tapers = self.metered(
            kinds.TAPER,
            child="tapers",
            registers=[(sample_bits, channel_count)],
            multiplier_bits=channel_count * sample_bits * TAPER_BITS,
        )
        self.twiddles = Rom(
            self,
            "twiddles",
            kinds.TWIDDLE_ROM,
            blueprint.twiddle_words[np.newaxis],
            2 * TWIDDLE_BITS,
        )
        self.sums = self.metered(
            kinds.FOURIER_SUM,
            child="sums",
            registers=[(2 * blueprint.sum_bits, channel_count)],
            multiplier_bits=2 * channel_count * sample_bits * TWIDDLE_BITS,
        )
        self.memory = self.metered(
            kinds.SPECTRUM_RAM,
            child="memory",
            registers=[(2 * blueprint.sum_bits, channel_count * blueprint.bin_count)],
            ram=(
                RamShape(blueprint.bin_count, 2 * blueprint.sum_bits, RamPorts.ASYNCHRONOUS_READ),
                channel_count,
            ),
        )
        self.start(self._process_frames())

    def _process_frames(self) -> Process:
        """Read each frame from the buffer, transform it and send its spectrum on `spectra`."""
        read_sample = self.buffer.read_sample
        window_length = self.blueprint.frame_length
        bin_count = self.blueprint.bin_count
        # Samples that were received, but not yet transformed.
        samples = np.zeros((0, self.blueprint.channel_count), np.int64)
        while True:
            for sample_index in range(window_length):
                batch, index = yield read_sample(bin_count if sample_index else 0)
                if index == 0:
                    samples = np.vstack([samples, batch.data.values[:, 0]])
                if sample_index == 0:
                    start = self.now
            frame = samples[:window_length]
            samples = samples[window_length:]
            result = int(batch.result[index])
            self._compute_spectrum(frame, result)
            if self.system.tracing:
                self.spans.append(Span(start, self.now + bin_count + 1, "frame"))
            spectrum = Spectrum(self.spectrum_words, bool(batch.last[index]), result)
            yield self.spectra.transport(spectrum, bin_count + 1)

    def _compute_spectrum(self, frame: Ints, result: int) -> None:
        """Write the DFT of `frame` to `spectrum_words`, and attribute the activity to `result`."""
        blueprint = self.blueprint
        tapered = taper_frame(frame, blueprint.taper, blueprint.sample_bits)
        bit_widths = np.array([blueprint.sample_bits, blueprint.sum_bits])
        activity = transform_frame(
            tapered,
            blueprint.twiddles,
            blueprint.first_bin,
            bit_widths,
            self.spectrum_words,
            self.previous_values,
        )

        steps = blueprint.frame_length * blueprint.bin_count
        word_bits = 2 * blueprint.channel_count * blueprint.sum_bits
        sample_toggles = self.buffer.count_activity(result, frame)
        codes = tapered % (1 << blueprint.sample_bits)
        tapered_toggles = int(count_register_toggles(codes, self.previous_tapered).sum())
        self.control.count(
            result,
            steps=steps,
            rotations=activity.rotations,
            bit_writes=steps * (3 * self.bin_bits + self.sample_index_bits)
            + blueprint.frame_length * 2 * self.sample_index_bits,
        )
        self.taper.count_activity(np.array([result]), blueprint.frame_length, self.weight_toggles)
        self.tapers.count(
            result,
            tapered=tapered_toggles,
            samples=sample_toggles,
            weights=self.weight_toggles * blueprint.channel_count * blueprint.sample_bits,
            bit_writes=codes.size * blueprint.sample_bits,
        )
        self.twiddles.count_activity(
            np.array([result]), steps, np.array(activity.twiddles), np.array(activity.rotations)
        )
        self.sums.count(
            result,
            sums=activity.sums,
            products=activity.products,
            partial_products=activity.partial_products,
            twiddles=activity.twiddles * blueprint.channel_count,
            tapered=tapered_toggles,
            bit_writes=steps * word_bits,
        )
        self.memory.count(
            result,
            stored=activity.stored,
            sums=activity.sums,
            bus_loads=activity.sums * blueprint.bin_count,
            decodes=steps * blueprint.bin_count * blueprint.channel_count,
            ram_reads=(steps + blueprint.bin_count) * blueprint.channel_count,
            ram_writes=steps * blueprint.channel_count,
            bit_writes=steps * word_bits,
        )
