"""Gaussian columns for a sampler's likelihood unit."""

from myhdl import always, intbv, modbv

from ....algorithms.blueprints.sampler.gaussian_lut import (
    CODE,
    DISTANCE_BITS,
    GAUSSIAN_LUT,
    GaussianLut,
)
from ....algorithms.blueprints.sampler.machine import LEVEL_BITS
from ...circuit import Connection, Each, In, Leaf, Out, Processes, Structure, Wire, leaf
from ..memories import add_gaussian_luts


def add_gaussian_columns(
    source: Structure, blueprint: GaussianLut, *, mean: Connection, reading: Connection
) -> None:
    """Add the Gaussian scalers and lookup tables of `blueprint` to `source`.

    They compute `rows_data` from the connections `mean` and `reading` and the net `slopes`.
    """
    source.add(
        "scalers",
        [build_scaler(blueprint)] * blueprint.column_count,
        mean=mean,
        reading=reading,
        slope=Each("slopes"),
        distance=Each("distances"),
    )
    add_gaussian_luts(
        source, GAUSSIAN_LUT, CODE.bit_width, blueprint.column_count, enable="rows_lookup"
    )


def build_scaler(blueprint: GaussianLut) -> Leaf:
    """Build the block that converts a column's error to a Gaussian ROM address of `blueprint`."""
    reading_bits, sign_bit, shift, max_distance = (
        blueprint.bit_width,
        blueprint.bit_width - 1,
        blueprint.shift,
        len(GAUSSIAN_LUT) - 1,
    )
    product_bits = reading_bits + blueprint.slope_bits
    wide_bits = max(product_bits, DISTANCE_BITS + 1)

    @leaf("distance")
    def scaler(
        clk: Wire = In(),
        rst: Wire = In(),
        rows_issue: Wire = In(),
        mean: Wire = In(reading_bits),
        reading: Wire = In(reading_bits),
        slope: Wire = In(blueprint.slope_bits),
        level: Wire = In(LEVEL_BITS),
        distance: Wire = Out(DISTANCE_BITS),
    ) -> Processes:
        """Scale the circular difference between `mean` and `reading` to units of 1/64 sigma.

        Ports:
            rows_issue: Register `distance`.
            slope: The reciprocal of sigma, in fixed point.
            level: The number of times that sigma is doubled.
            distance: The scaled difference, saturated.
        """

        @always(clk.posedge)
        def scale_error() -> None:
            error = modbv(0)[reading_bits:]
            scaled = intbv(0)[wide_bits:]
            if rst:
                distance.next = 0
            elif rows_issue:
                error[:] = mean - reading
                if error[sign_bit]:
                    error[:] = reading - mean
                scaled[:] = error * slope
                scaled[:] = scaled >> shift
                scaled[:] = scaled >> level
                if scaled > max_distance:
                    distance.next = max_distance
                else:
                    distance.next = scaled[DISTANCE_BITS:]

        return scale_error

    return scaler
