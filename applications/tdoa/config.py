"""The `[model]` section for comparing samples with a reference microphone's (thesis 7.1)."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ...design.section import Integer, Positive
from ...design.sections import Cells
from ...design.time_domain import TimeDomainSection


class TdoaConfig(TimeDomainSection):
    """A model with one slice per sample. The first microphone of each pair is its reference."""

    cells: Cells = (8, 8)
    sample_bits: Annotated[Integer, Field(ge=4, le=12)] = 8
    sigma: Positive = 24.0  # in least significant bits of a sample
    attenuation: bool = True
    gain_bits: Annotated[Integer, Field(ge=2, le=16)] = 8  # half are fraction bits
    samples: Annotated[Integer, Field(ge=2, le=4096)] = 30  # per frame

    # With frames > 1, each frame votes, and a result is the vote counts (thesis 8.1.2).
    frames: Annotated[Integer, Field(ge=1, le=1 << 24)] = 1
    hop: Annotated[Integer, Field(ge=2, le=1 << 20)] = 100  # samples from frame to frame
    ties: Annotated[Integer, Field(ge=1, le=64)] = 4  # a frame with more winners casts no vote
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.4  # a source's votes over the maximum

    @model_validator(mode="after")
    def _validate_hop(self) -> Self:
        if self.frames > 1 and self.hop < self.samples:
            raise ValueError(
                f"hop must be at least a frame's {self.samples} samples, not {self.hop}"
            )
        return self
