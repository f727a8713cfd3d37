"""Reference model of the range and bearing likelihood unit."""

import numpy as np

from ....support.arrays import Ints
from ...blueprints.sampler.range_bearing import CORDIC_ANGLES, CORDIC_BITS, RangeBearingUnit
from ...ports import get_index_width
from ...trace import Trace
from .. import register_part
from .gaussian_lut import GaussianUnit, Read


def convert_to_polar(x: Ints, y: Ints) -> tuple[Ints, Ints]:
    """Return the magnitude (times the CORDIC gain) and angle of each vector (`x`, `y`)."""
    is_left_half = x < 0
    x, y, angle = np.abs(x), np.where(is_left_half, -y, y), is_left_half * (1 << (CORDIC_BITS - 1))
    for stage, arctangent in enumerate(CORDIC_ANGLES):
        direction = np.where(y < 0, -1, 1)
        x, y = x + direction * (y >> stage), y - direction * (x >> stage)
        angle = angle + direction * arctangent
    return x, angle


@register_part(RangeBearingUnit)
class Source(GaussianUnit):
    def __init__(self, blueprint: RangeBearingUnit, trace: Trace) -> None:
        super().__init__(blueprint.gaussian_lut, trace)
        self.blueprint = blueprint

    def accept_packet(self, beats: Ints, clock: int) -> None:
        """Store the sensor readings in the last of `beats`, and trace them after cycle `clock`."""
        self.readings = beats[-1]
        self.trace.record("source.control.input_register", clock + 1, beats, CORDIC_BITS)

    def fetch_operands(self, variable: int, read: Read, clock: int) -> None:
        """Fetch with `read`, in cycle `clock`, the coordinate other than `variable`."""
        self.variable, self.fixed_coordinate = variable, read(1 - variable, clock)
        coordinate_bits = get_index_width(max(self.blueprint.grid_shape))
        self.trace.record(
            "source.control.fixed_coordinate", clock + 2, [self.fixed_coordinate], coordinate_bits
        )

    def compute_errors(self, lines: Ints) -> Ints:
        cells = np.full((len(lines), 1, 2), self.fixed_coordinate)
        cells[:, 0, self.variable] = lines
        x_offsets, y_offsets = np.moveaxis(
            (cells << self.blueprint.fraction_bits) + self.blueprint.origins, -1, 0
        )
        return np.asarray(np.hstack(convert_to_polar(x_offsets, y_offsets)) - self.readings)
