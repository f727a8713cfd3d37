"""Sections that acoustic designs share: microphones, the search grid and a simulated room."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from .machine import MAX_LINES
from .section import Integer, NonEmptyTuple, Pair, accept_name_or_path
from .sections import Cells, ModelSection, Workload

__all__ = [
    "MAX_COORDINATE_M",
    "MAX_SPEED_OF_SOUND",
    "MIN_SPEED_OF_SOUND",
    "SPEED_OF_SOUND",
    "SYNTHETIC_SOURCES",
    "ArraySection",
    "Decibels",
    "LocalizerSection",
    "Pairs",
    "Point",
    "Reverberation",
    "SoundWorkload",
]

SYNTHETIC_SOURCES = ("speech", "noise")  # any other source is a file
MAX_COORDINATE_M = 1e7  # large enough for map coordinates
SPEED_OF_SOUND = 340.0  # m/s, as in the thesis
MIN_SPEED_OF_SOUND, MAX_SPEED_OF_SOUND = 10.0, 20_000.0  # m/s; others imply a wrong unit

Metres = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Point = Annotated[tuple[Metres, ...], Field(min_length=2, max_length=3)]
Pairs = NonEmptyTuple[Pair[Annotated[Integer, Field(ge=0)]]]
Reverberation = Annotated[float, Field(ge=0, le=2)]
Decibels = Annotated[float, Field(ge=-300)]


class SoundWorkload(Workload):
    """Cases recorded in a simulated room."""

    source: Annotated[str, accept_name_or_path(*SYNTHETIC_SOURCES)] = "speech"
    positions: NonEmptyTuple[Point] | None = None  # random for each case unless given
    rt60_s: Reverberation = 0.15
    snr_db: Decibels = 40.0
    duration_s: Annotated[float, Field(gt=0, le=3600)] = 2.0  # of the `scene` recording

    def count_settling_samples(self, rate: int) -> int:
        """Return the sample count at `rate` Hz until direct sound and reverberation are steady."""
        return round((self.rt60_s + 0.03) * rate)


class ArraySection(ModelSection):
    """A `[model]` section with a microphone array."""

    WORKLOAD: ClassVar[type[Workload]] = SoundWorkload

    microphones: NonEmptyTuple[Point]
    sample_rate_hz: Annotated[Integer, Field(ge=1000, le=768_000)] = 16_000
    speed_of_sound: Annotated[float, Field(ge=MIN_SPEED_OF_SOUND, le=MAX_SPEED_OF_SOUND)] = (
        SPEED_OF_SOUND
    )


class LocalizerSection(ArraySection):
    """A localiser with a line per cell or azimuth, and evidence from microphone pairs."""

    cells: Cells = (8, 8)
    area: tuple[Metres, Metres, Metres, Metres] = (0.0, 0.0, 6.4, 6.4)
    azimuths: Annotated[Integer, Field(ge=0, le=MAX_LINES)] = 0  # if not 0, replaces `cells`
    height: Metres | None = None
    pairs: Pairs | None = None

    @property
    def resolved_pairs(self) -> tuple[tuple[int, int], ...]:
        return self.pairs or self.get_default_pairs()

    def get_default_pairs(self) -> tuple[tuple[int, int], ...]:
        """Return the pairs of microphone 0 with each other microphone."""
        return tuple((0, other) for other in range(1, len(self.microphones)))

    def describe_lines(self) -> str:
        """Return a plain-text description of the cell or azimuth that each line represents."""
        if self.azimuths:
            return f"line a: azimuth {360 / self.azimuths:g} a degrees"
        (width, depth), area = self.cells, list(self.area)
        return f"line {depth} x + y: the cell (x, y) of {width} by {depth} over the area {area}"

    @model_validator(mode="after")
    def _validate_area_and_pairs(self) -> Self:
        if self.area[0] >= self.area[2] or self.area[1] >= self.area[3]:
            raise ValueError(
                f"area must be [x0, y0, x1, y1] with x0 < x1, y0 < y1, not {self.area}"
            )
        for pair in self.resolved_pairs:
            if max(pair) >= len(self.microphones) or pair[0] == pair[1]:
                raise ValueError(
                    f"a pair must be two different microphones from 0 to "
                    f"{len(self.microphones) - 1}, not {list(pair)}"
                )
        return self
