"""The `[machine]` section of a sampling machine, and its presets."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from .machine import HardwareSection
from .section import Integer

__all__ = ["MAX_SWEEPS", "Gate", "SamplerSection"]

MAX_SWEEPS = 255  # per evidence packet
MAX_BURN_IN = (1 << 16) - 1

type Gate = Literal["cyclic", "scan", "midpoint"]
PassCount = Annotated[Integer, Field(ge=1, le=1 << 16)]


class SamplerSection(HardwareSection):
    """A Gibbs sampling machine. One pass tests each line of a variable once."""

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "tuned": {
            "rng": "lfsr-leap",
            "clock_gating": True,
            "widenings": 7,
            "patience": 2,
            "burn_in": 8,
        },
        "thesis": {"gate": "cyclic", "timeout": 300, "on_timeout": "random"},
    }

    gate: Gate = "scan"
    intervals: bool = False  # midpoint only: compute the active lines instead of using an array
    start: Literal["random", "middle"] = "random"
    timeout: PassCount = 64
    on_timeout: Literal["keep", "random"] = "keep"

    # For `burn_in` sweeps, a draw doubles the sigmas after each `patience` passes without a hit.
    burn_in: Annotated[Integer, Field(ge=0, le=MAX_BURN_IN)] = 0
    widenings: Annotated[Integer, Field(ge=0, le=15)] = 0
    patience: PassCount = 1

    @model_validator(mode="after")
    def _validate_intervals(self) -> Self:
        if self.intervals and self.gate != "midpoint":
            raise ValueError(f"the {self.gate} gate needs intervals = false")
        return self
