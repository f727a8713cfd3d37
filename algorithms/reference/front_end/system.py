"""Reference model of the front end: a fixed-point DFT, CORDIC phases and the machine."""

from collections.abc import Iterator

import numpy as np

from ....support.arrays import Bools, Ints
from ....support.progress import track_progress
from ...blueprints.front_end.system import TAPER_BITS, TWIDDLE_BITS, FrontEnd
from ...ports import Evidence, Outcome
from ...trace import Trace
from .. import register_part
from ..base import Counts
from ..machine import Machine

__all__ = ["apply_taper", "compute_phase_differences", "compute_running_sums", "run_cordic"]


def shift_and_round(values: Ints, shift: int) -> Ints:
    """Shift `values` right by `shift` bits, rounding half up."""
    return (values + (1 << (shift - 1))) >> shift


def apply_taper(blueprint: FrontEnd, frame: Evidence) -> Ints:
    """Return the signed samples of `frame` multiplied by the taper of `blueprint`.

    The result has the shape (samples, channels).
    """
    sign_bit = 1 << (blueprint.sample_bits - 1)
    samples = (frame.values[:, 0] ^ sign_bit) - sign_bit
    return shift_and_round(samples * blueprint.taper[:, np.newaxis], TAPER_BITS)


def lookup_twiddles(blueprint: FrontEnd) -> Ints:
    """Return the twiddle factors of `blueprint`, of shape (samples, bins, 2)."""
    bins = blueprint.first_bin + np.arange(blueprint.bin_count)
    return np.asarray(
        blueprint.twiddles[
            np.outer(np.arange(blueprint.frame_length), bins) % blueprint.frame_length
        ]
    )


def compute_running_sums(blueprint: FrontEnd, samples: Ints) -> Ints:
    """Return the partial DFT sums of `blueprint` after each of the tapered `samples`.

    The shape is (samples, bins, channels, 2). The last entry along axis 0 is the spectrum.
    """
    products = np.einsum("nc,nbp->nbcp", samples, lookup_twiddles(blueprint))
    return shift_and_round(products, TWIDDLE_BITS - 1).cumsum(axis=0)


def run_cordic(blueprint: FrontEnd, spectrum: Ints) -> Ints:
    """Rotate each vector of `spectrum` onto the x axis with the CORDIC of `blueprint`.

    `spectrum` has the shape (..., 2).

    Returns:
        The values of x, y and the angle after each step, of shape (3, steps, ...).
    """
    x, y = np.moveaxis(spectrum, -1, 0)
    steps = [(x, y, np.zeros_like(x))]
    x, y, angle = abs(x), np.where(x < 0, -y, y), (x < 0) << (blueprint.angle_bits - 1)
    steps.append((x, y, angle))
    for shift, arctangent in enumerate(blueprint.arctangents):
        direction = np.where(y < 0, -1, 1)
        x, y = x + direction * (y >> shift), y - direction * (x >> shift)
        angle = angle + direction * arctangent
        steps.append((x, y, angle))
    return np.array(steps).swapaxes(0, 1)


def compute_phase_differences(
    blueprint: FrontEnd, magnitudes: Ints, angles: Ints
) -> tuple[Ints, Bools]:
    """Return each pair's phase difference and bypass flag from `magnitudes` and `angles`.

    The inputs are CORDIC outputs of shape (..., channels). Both results have the shape (...,
    pairs), with the pairs of `blueprint`.
    """
    bit_width, (first, second) = blueprint.source.reading_bits, blueprint.pairs.T
    readings = shift_and_round(
        angles[..., second] - angles[..., first], blueprint.angle_bits - bit_width
    )
    bypass = np.minimum(magnitudes[..., first], magnitudes[..., second]) < blueprint.min_magnitude
    return np.where(bypass, 0, readings % (1 << bit_width)), bypass


@register_part(FrontEnd)
class Pipeline:
    """The front end and its machine, timed for a host that never stalls."""

    def __init__(self, blueprint: FrontEnd, trace: Trace) -> None:
        self.blueprint, self.trace = blueprint, trace
        self.machine = Machine(blueprint.machine, trace)
        self.fourier_ready_cycle, self.cordic_ready_cycle, self.packer_ready_cycle = 1, 0, 0
        self.frame_starts: list[int] = []  # the cycle in which each frame starts to leave the FIFO
        self.beat = np.zeros(2 * blueprint.source.column_count + 1, np.int64)

    def get_acceptance_cycle(self, sample_index: int) -> int:
        """Return the cycle in which the FIFO accepts sample `sample_index`.

        When the FIFO is full, that is one cycle after the oldest sample leaves.
        """
        if sample_index < self.blueprint.buffer_depth:
            return sample_index
        frame, offset = divmod(
            sample_index - self.blueprint.buffer_depth, self.blueprint.frame_length
        )
        return max(sample_index, self.frame_starts[frame] + offset * self.blueprint.bin_count + 1)

    def transform_frame(self, frame: Evidence) -> tuple[Ints, int]:
        """Return the spectrum of `frame`, and the first cycle in which it can be read."""
        blueprint, record, start = self.blueprint, self.trace.record, self.fourier_ready_cycle
        self.frame_starts.append(start)
        samples = apply_taper(blueprint, frame)
        sums = compute_running_sums(blueprint, samples)
        if self.trace.covers_clock(start):
            for probe, values, bit_width in (
                ("taper.data", np.roll(blueprint.taper, -1), TAPER_BITS),
                ("tapers.tapered", samples, blueprint.sample_bits),
            ):
                record(
                    f"fourier.{probe}",
                    start + 1,
                    values.repeat(blueprint.bin_count, axis=0),
                    bit_width,
                )
            record(
                "fourier.twiddles.data",
                start + 1,
                lookup_twiddles(blueprint).reshape(-1, 2),
                TWIDDLE_BITS,
            )
            record(
                "fourier.sums.sums",
                start + 2,
                sums.reshape(-1, 2 * blueprint.channel_count),
                blueprint.sum_bits,
            )
        return sums[-1], start + blueprint.frame_length * blueprint.bin_count + 1

    def process_frame(self, frame: Evidence) -> Iterator[Counts]:
        """Pass `frame` through all stages, and yield any result that it completes."""
        blueprint, record = self.blueprint, self.trace.record
        spectrum, spectrum_cycle = self.transform_frame(frame)
        x, y, angles = run_cordic(blueprint, spectrum)
        readings, bypass = compute_phase_differences(blueprint, x[-1], angles[-1])
        for index in range(blueprint.bin_count):
            load_cycle = max(spectrum_cycle, self.cordic_ready_cycle)
            self.fourier_ready_cycle = load_cycle + 1
            record("phases.cordics.x", load_cycle + 1, x[:, index], blueprint.sum_bits)
            record("phases.cordics.y", load_cycle + 1, y[:, index], blueprint.sum_bits)
            record("phases.cordics.angle", load_cycle + 1, angles[:, index], blueprint.angle_bits)
            self.cordic_ready_cycle = load_cycle + len(x)
            for pair in range(len(blueprint.pairs)):
                column = index * len(blueprint.pairs) + pair
                yield from self.pack_column(
                    column, readings[index, pair], bypass[index, pair], frame
                )

    def pack_column(
        self, column: int, reading: int, bypass: bool, frame: Evidence
    ) -> Iterator[Counts]:
        """Write `reading` and `bypass` to `column`, and send the slice to the machine when full.

        Args:
            column: The index of the column among all the columns of `frame`.
            reading: The phase difference.
            bypass: Whether the column is bypassed.
            frame: The current frame, whose `last` flag ends the inference.

        Yields:
            Any result that the slice completes.
        """
        blueprint, beat = self.blueprint, self.beat
        slice_width = blueprint.source.column_count
        page, offset = divmod(column, slice_width)
        if offset == 0:
            beat[slice_width:] = [1] * slice_width + [page]
        beat[offset], beat[slice_width + offset] = reading, bypass
        valid_cycle = max(self.cordic_ready_cycle, self.packer_ready_cycle) + 1
        self.cordic_ready_cycle = valid_cycle
        self.trace.record(
            "phases.packer.beat", valid_cycle, [beat], blueprint.source.evidence.widths
        )

        is_last_column = column == blueprint.bin_count * len(blueprint.pairs) - 1
        if is_last_column or offset == slice_width - 1:
            acceptance_cycle = max(valid_cycle, self.machine.core.ready)
            self.packer_ready_cycle = acceptance_cycle + 1
            transaction = Evidence(beat.reshape(1, 1, -1).copy(), frame.last[-1:] & is_last_column)
            yield from self.machine.fuse_transaction(transaction, acceptance_cycle)

    def simulate(self, evidence: Evidence) -> Outcome:
        """Process every frame of `evidence`, and return the results with their timing."""
        frames = track_progress(
            evidence.iter_blocks(self.blueprint.frame_length),
            "reference",
            len(evidence) // self.blueprint.frame_length,
        )
        results = [result for frame in frames for result in self.process_frame(frame)]
        first_samples = [0, *np.flatnonzero(evidence.last)[:-1] + 1]
        return Outcome(
            values=np.array([result.values for result in results], np.int64),
            status=np.array([result.status for result in results]),
            started=np.array([self.get_acceptance_cycle(index) for index in first_samples]),
            finished=np.array([result.departure + len(result.values) for result in results]),
        )
