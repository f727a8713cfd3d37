"""The `[model]` section for localisation from inter-channel phase differences (thesis 6)."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ...design.acoustics import LocalizerSection, Pairs, Point
from ...design.machine import MAX_COLUMNS, MAX_LINES
from ...design.section import FileName, Integer, NonEmptyTuple, Pair, Positive

SENSOR_BITS = range(2, 17)
DEFAULT_SENSOR_BITS = 10
MAX_CHIP_WINDOW = 1 << 14  # keeps the sums within VHDL's integer
MAX_CHIP_PRODUCTS = 1 << 24  # per frame


class IpdConfig(LocalizerSection):
    """A model with a line per cell or azimuth, and a column per bin and microphone pair."""

    # Each azimuth has a line for each elevation.
    elevations_deg: NonEmptyTuple[Annotated[float, Field(gt=-90, lt=90)]] = (0.0,)
    microphones: NonEmptyTuple[Point] = ((0.0, 3.175), (0.0, 3.225), (3.175, 0.0), (3.225, 0.0))
    pairs: Pairs = ((0, 1), (2, 3))
    window: Annotated[Integer, Field(ge=8, le=1 << 16)] = 1024
    bins: Pair[Annotated[Integer, Field(ge=1)]] = (13, 62)
    sigma: Positive = 0.7
    floor: Annotated[float, Field(ge=0, lt=1)] = 0.0
    # None: derived from `machine.max_error`, and at least `DEFAULT_SENSOR_BITS`.
    sensor_bits: Annotated[Integer, Field(ge=SENSOR_BITS[0], le=SENSOR_BITS[-1])] | None = None
    keep: Annotated[float, Field(gt=0, le=1)] = 1.0  # the fraction of bins not bypassed
    frames: Annotated[Integer, Field(ge=1, le=1 << 24)] = 1  # the maximum per inference
    learned: FileName | None = None  # phases from `bitbayes learn`

    # With a front end, the evidence is microphone samples, and the chip computes the phases.
    front_end: bool = False
    sample_bits: Annotated[Integer, Field(ge=8, le=16)] = 16
    bypass_dbfs: Annotated[float, Field(le=0)] = -50.0  # weaker bins are bypassed
    buffer_samples: Annotated[Integer, Field(ge=1, le=4096)] = 32

    @property
    def phase_bits(self) -> int:
        """The phase bit width: `sensor_bits` if set, and otherwise `DEFAULT_SENSOR_BITS`."""
        return self.sensor_bits or DEFAULT_SENSOR_BITS

    @property
    def grid(self) -> tuple[int, int]:
        """The shape of the lines: cells along x and y, or azimuths and elevations."""
        return (self.azimuths, len(self.elevations_deg)) if self.azimuths else self.cells

    def describe_lines(self) -> str:
        """Return a description of the mapping from line indices to cells or directions."""
        elevations = list(self.elevations_deg)
        if not self.azimuths or len(elevations) == 1:
            return super().describe_lines()
        return (
            f"line {len(elevations)} a + e: azimuth {360 / self.azimuths:g} a degrees, "
            f"at elevation e of {elevations}"
        )

    @model_validator(mode="after")
    def _validate_sizes(self) -> Self:
        if (line_count := self.grid[0] * self.grid[1]) > MAX_LINES:
            raise ValueError(
                f"azimuths and elevations make {line_count:,} lines; the limit is {MAX_LINES:,}"
            )
        first, last = self.bins
        if not first <= last <= self.window // 2:
            raise ValueError(f"bins must rise and end by {self.window // 2}, not {list(self.bins)}")
        if (column_count := (last - first + 1) * len(self.pairs)) > MAX_COLUMNS:
            raise ValueError(
                f"bins and pairs make {column_count:,} columns; the limit is {MAX_COLUMNS:,}"
            )
        return self

    @model_validator(mode="after")
    def _validate_front_end(self) -> Self:
        if not self.front_end:
            return self
        bin_count = self.bins[1] - self.bins[0] + 1
        if self.keep < 1:
            raise ValueError(
                f"a front end bypasses by level (bypass_dbfs), so keep must be 1, not {self.keep}"
            )
        if bin_count < 2 or self.window > MAX_CHIP_WINDOW:
            raise ValueError(
                f"a front end needs 2 bins or more, and a window of at most {MAX_CHIP_WINDOW:,}; "
                f"got {bin_count} bins and window = {self.window}"
            )
        if (
            product_count := self.window * bin_count * len(set(sum(self.pairs, ())))
        ) > MAX_CHIP_PRODUCTS:
            raise ValueError(
                f"window × bins × microphones is {product_count:,}, and a front end takes up to "
                f"{MAX_CHIP_PRODUCTS:,}"
            )
        return self
