"""The decoded results of a machine, in the form that reports and metrics use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from ..support.arrays import Floats, Ints

__all__ = ["Answers"]


@dataclass(frozen=True, eq=False)
class Answers:
    """Decoded results, a row per result. Set only the attributes that the hardware provides.

    Rows whose status is not ok may hold any value: the flows ignore them.

    Attributes:
        counts: Shape (results, lines); proportional to the posterior.
        winners: Shape (results,); the most probable line. Derived from `counts` if unset.
        confidence: Shape (results,); the winner's posterior probability. Derived from `counts`
            if unset.
        samples: Shape (results, variables); a sampler's draws.
        extras: Any other numbers by name, each of shape (results,). Each becomes a column of
            `run`'s table, frame and report, and a key of each inference in its JSON.
    """

    counts: Ints | None = None
    winners: Ints | None = None
    confidence: Floats | None = None
    samples: Ints | None = None
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)
