"""Sections that the time-domain localisers share."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .acoustics import LocalizerSection, Point, Reverberation, SoundWorkload
from .machine import MachineSection
from .section import Integer, Positive
from .sections import Cells

__all__ = ["MAX_PAIRS", "TalkerWorkload", "TimeDomainSection"]

MAX_PAIRS = 128
CORNERS = ((0.0, 0.0), (0.0, 6.4), (6.4, 0.0), (6.4, 6.4))


class TalkerWorkload(SoundWorkload):
    """A workload of simultaneous sources. If set, `len(positions)` overrides `talkers`."""

    talkers: Annotated[Integer, Field(ge=1, le=16)] = 1
    on_centres: bool = False  # whether sources are placed at cell centres
    gain_error_db: Annotated[float, Field(ge=0, le=40)] = 0.0  # the maximum magnitude
    rt60_s: Reverberation = 0.0


class TimeDomainMachineSection(MachineSection):
    """A machine with the model's own source: a column per pair, ignoring `columns_per_slice`."""

    source: Literal["auto"] = "auto"
    filter: Literal[False] = False


class TimeDomainSection(LocalizerSection):
    """A localiser with a line per cell or azimuth, and a column per microphone pair."""

    MACHINE = TimeDomainMachineSection
    WORKLOAD = TalkerWorkload

    cells: Cells = (32, 32)
    microphones: Annotated[tuple[Point, ...], Field(min_length=2)] = CORNERS
    sample_rate_hz: Annotated[Integer, Field(ge=1000, le=192_000)] = 8000
    sample_bits: Annotated[Integer, Field(ge=4, le=16)] = 8
    apart_m: Positive = 0.7  # closer peaks are merged into one source
    apart_deg: Annotated[float, Field(gt=0, le=180)] = 20.0  # likewise for azimuths

    @property
    def grid(self) -> tuple[int, ...]:
        """The shape of the search grid: (azimuths,) or (x cells, y cells)."""
        return (self.azimuths,) if self.azimuths else self.cells

    @model_validator(mode="after")
    def _validate_pair_count(self) -> Self:
        if len(self.resolved_pairs) > MAX_PAIRS:
            raise ValueError(
                f"{len(self.resolved_pairs)} pairs exceed the limit of {MAX_PAIRS}; list fewer"
            )
        return self
