"""Comparison of real-valued signals within a tolerance."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from ..support.errors import InputError
from .alignment import Axis
from .signals import Signal
from .wave import UNKNOWN, Value, iter_settled_values

__all__ = ["Tolerance", "find_real_mismatch"]


@dataclass(frozen=True)
class Tolerance:
    """The tolerances of `math.isclose`."""

    relative: float
    absolute: float

    def __post_init__(self) -> None:
        for option, value in (("--rel-tol", self.relative), ("--abs-tol", self.absolute)):
            if not 0 <= value < math.inf:
                raise InputError(f"{option} must be finite and at least 0; got {value}")

    def is_close(self, a: Value, b: Value) -> bool:
        """Return whether `a` and `b` are equal within the tolerances.

        Strings must be identical, and NaN equals NaN.
        """
        if isinstance(a, str) or isinstance(b, str):
            return a == b
        is_close = math.isclose(a, b, rel_tol=self.relative, abs_tol=self.absolute)
        return is_close or (math.isnan(a) and math.isnan(b))


def find_real_mismatch(
    axes: Sequence[Axis],
    pairs: Sequence[tuple[Signal, Signal]],
    first: int,
    last: int,
    tolerance: Tolerance,
) -> tuple[int, tuple[Signal, Signal]] | None:
    """Return the first step at which one of `pairs` differs by more than `tolerance`.

    Steps `first` to `last` of `axes` are searched. The result is (step, pair), or None if all pairs
    match.
    """

    def iter_changes(side: int) -> Iterator[tuple[int, int, int, Value]]:
        axis, signals = axes[side], [pair[side] for pair in pairs]
        for step, index, value in iter_settled_values(
            axis.dump, signals, lambda ticks: np.maximum(axis.to_steps(ticks), first), last
        ):
            yield step, side, index, value

    values: list[list[Value]] = [[UNKNOWN, UNKNOWN] for _ in pairs]
    changes = heapq.merge(iter_changes(0), iter_changes(1), key=itemgetter(0))
    for step, step_changes in groupby(changes, key=itemgetter(0)):
        changed_indices = set()
        for _, side, index, value in step_changes:
            values[index][side] = value
            changed_indices.add(index)
        for index in sorted(changed_indices):
            if not tolerance.is_close(*values[index]):
                return step, pairs[index]
    return None
