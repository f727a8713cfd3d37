"""The `[model]` section for localisation from the signs of whitened samples."""

from itertools import combinations
from typing import Annotated

from pydantic import Field

from ...design.section import Integer, Positive
from ...design.time_domain import TimeDomainSection

MAX_LAGS = 1 << 15


class SignConfig(TimeDomainSection):
    """A model that infers each source in one slice, after a recording of any length."""

    sample_rate_hz: Annotated[Integer, Field(ge=1000, le=192_000)] = 16_000
    sample_bits: Annotated[Integer, Field(ge=4, le=16)] = 16
    samples: Annotated[Integer, Field(ge=1, le=1 << 36)] = 10_000  # the maximum per recording
    block: Annotated[Integer, Field(ge=2, le=64)] = 64  # samples correlated per clock cycle
    taps: Annotated[Integer, Field(ge=1, le=32)] = 8  # of the whitening predictor
    fewest_lags: Annotated[Integer, Field(ge=5, le=MAX_LAGS)] = 127  # to estimate the noise level
    contrast: Annotated[float, Field(ge=1)] | None = None  # detection threshold; None: derived
    sharpness: Positive = 2.0  # a column's log-likelihood across the whole range of scores

    def get_default_pairs(self) -> tuple[tuple[int, int], ...]:
        """Return all pairs of microphones."""
        return tuple(combinations(range(len(self.microphones)), 2))
