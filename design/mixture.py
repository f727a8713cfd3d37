"""The design sections of a simulated mixture of sources at known positions."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from .acoustics import ArraySection, Decibels, Point, Reverberation, SoundWorkload
from .sampler import MAX_SWEEPS
from .section import Integer, NonEmptyTuple, Positive
from .sections import MAX_CASES

__all__ = ["MAX_BLOCK", "MAX_SOURCES", "MixtureSection", "MixtureWorkload"]

MAX_MICROPHONES = 16
MAX_SOURCES = 8
MAX_BLOCK = 1 << 19


class MixtureWorkload(SoundWorkload):
    """A workload of one audio block per case, with talkers at `positions` or `model.sources`."""

    count: Annotated[Integer, Field(ge=1, le=MAX_CASES)] = 1
    rt60_s: Reverberation = 0.0
    snr_db: Decibels = 60.0
    sweeps: Annotated[Integer, Field(ge=1, le=MAX_SWEEPS)] = 20
    whole_samples: bool = False  # rounds the delays, as the thesis's simulator does


class MixtureSection(ArraySection):
    """A `[model]` section with sources, microphones and the acoustic paths between them."""

    WORKLOAD = MixtureWorkload

    microphones: Annotated[tuple[Point, ...], Field(min_length=2, max_length=MAX_MICROPHONES)] = (
        (0.0, 0.0),
        (0.0, 6.4),
        (6.4, 0.0),
        (6.4, 6.4),
    )
    sources: Annotated[NonEmptyTuple[Point], Field(max_length=MAX_SOURCES)] = (
        (1.2, 4.4),
        (4.4, 1.2),
    )
    sample_rate_hz: Annotated[Integer, Field(ge=1000, le=768_000)] = 8000
    sample_bits: Annotated[Integer, Field(ge=3, le=14)] = 8
    block: Annotated[Integer, Field(ge=4, le=MAX_BLOCK)] = 512

    # Measured paths, one row per source and one column per microphone. They override the geometry.
    delays: NonEmptyTuple[NonEmptyTuple[Annotated[Integer, Field(ge=0, le=1 << 30)]]] | None = (
        None  # in samples
    )
    gains: NonEmptyTuple[NonEmptyTuple[Positive]] | None = None

    @field_validator("block")
    @classmethod
    def _validate_block(cls, block: int) -> int:
        if block & (block - 1):
            raise ValueError(f"must be a power of two, such as {1 << block.bit_length()}")
        return block

    @model_validator(mode="after")
    def _validate_path_shapes(self) -> Self:
        for name, rows in (("delays", self.delays), ("gains", self.gains)):
            if rows and [len(row) for row in rows] != [len(self.microphones)] * len(self.sources):
                raise ValueError(
                    f"{name} needs {len(self.sources)} rows, one per source, "
                    f"of {len(self.microphones)} values, one per microphone; "
                    f"got rows of lengths {[len(row) for row in rows]}"
                )
        return self
