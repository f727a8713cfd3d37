"""Reference model of the source separation likelihood unit, which adds one term per cycle."""

import numpy as np

from ....support.arrays import Ints
from ...blueprints.sampler.machine import LINE_FRACTION_BITS
from ...blueprints.sampler.mixture import MixtureUnit
from ...trace import Trace
from .. import register_part
from .gaussian_lut import GaussianUnit, Read


@register_part(MixtureUnit)
class Source(GaussianUnit):
    def __init__(self, blueprint: MixtureUnit, trace: Trace) -> None:
        super().__init__(blueprint.gaussian_lut, trace)
        self.blueprint, self.taps = blueprint, np.stack(blueprint.taps, axis=-1).tolist()
        self.sums = [0] * blueprint.column_count

    def accept_packet(self, beats: Ints, clock: int) -> None:
        """Store the microphone samples in `beats`. This unit does not use `clock`."""
        shape = (self.blueprint.column_count, self.blueprint.block_size)
        self.recording = beats.reshape(shape).tolist()

    def fetch_operands(self, variable: int, read: Read, clock: int) -> None:
        """Compute the centres for `variable`, fetching one term per cycle from cycle `clock`.

        `read(address, clock)` returns a sample from the sample memory.
        """
        blueprint, record = self.blueprint, self.trace.record
        source, time_index = divmod(variable, blueprint.block_size)
        for column, terms in enumerate(self.taps[source]):
            for term, (signal, lag, weight) in enumerate(terms):
                sample_index = (time_index + lag) % blueprint.block_size
                if term == 0:
                    sample = self.recording[signal][sample_index]
                    record("source.recording.data", clock + 1, [sample], blueprint.sample_bits)
                    total = int(blueprint.centre_offsets[source, column]) + (
                        weight * sample >> blueprint.product_shift
                    )
                else:
                    total -= (
                        weight * read(signal * blueprint.block_size + sample_index, clock)
                        >> blueprint.product_shift
                    )
                self.sums[column] = total % (1 << blueprint.centre_bits)
                record("source.accumulators.centre", clock + 2, [self.sums], blueprint.centre_bits)
                clock += 1
        self.centres = np.array(self.sums) - (1 << (blueprint.centre_bits - 1))
        self.sigmas, self.slopes = blueprint.sigmas[source], blueprint.gaussian_lut.slopes[source]

    def compute_errors(self, lines: Ints) -> Ints:
        return np.asarray((lines[:, np.newaxis] << LINE_FRACTION_BITS) - self.centres)
