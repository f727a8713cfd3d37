"""Alignment of two dumps on one axis of steps: ticks of a common time scale, or clock edges."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..support.arrays import Ints
from ..support.errors import InputError
from .dump import Dump
from .signals import Signal
from .times import MAX_TICK
from .wave import Value, find_clock_edges, iter_settled_values

__all__ = ["Axis", "ClockAxis", "TimeAxis", "compute_common_tick", "find_trigger_time"]


@dataclass(frozen=True)
class TimeAxis:
    """An axis with steps of 1 / `steps_per_tick` ticks, and step 0 at tick `origin`."""

    dump: Dump
    origin: int
    steps_per_tick: int

    def to_steps(self, ticks: Ints) -> Ints:
        """Return, for each of `ticks`, the first step at which a change at that tick is visible."""
        return (
            np.clip(ticks - self.origin, 0, MAX_TICK // self.steps_per_tick) * self.steps_per_tick
        )

    def to_tick(self, step: int) -> int:
        """Return the tick at which the values of `step` are sampled."""
        return self.origin + step // self.steps_per_tick

    def to_seconds(self, step: int) -> Fraction:
        return (self.origin + Fraction(step, self.steps_per_tick)) * self.dump.tick

    def find_last_step(self, tick: int) -> int:
        """Return the last step that is not after `tick`."""
        return min((tick - self.origin) * self.steps_per_tick, MAX_TICK)


@dataclass(frozen=True, eq=False)
class ClockAxis:
    """An axis with one step per clock edge, which samples the values just before that edge."""

    dump: Dump
    edges: Ints

    def to_steps(self, ticks: Ints) -> Ints:
        return self.edges.searchsorted(ticks, side="right")

    def to_tick(self, step: int) -> int:
        return int(self.edges[step]) - 1

    def to_seconds(self, step: int) -> Fraction:
        return int(self.edges[step]) * self.dump.tick

    def find_last_step(self, tick: int) -> int:
        return int(self.edges.searchsorted(tick, side="right")) - 1

    @classmethod
    def from_clock(
        cls, dump: Dump, clock: Signal, *, after: int = -1, falling: bool = False
    ) -> ClockAxis:
        """Return the axis of the edges of `clock` in `dump` that are later than tick `after`.

        The edges are rising, or falling if `falling` is true. Raise `InputError` if there are none.
        """
        edges = find_clock_edges(dump, clock, falling=falling)
        if not (edges > after).any():
            qualifier = f" after {dump.format_ticks(after)}" if after >= 0 else ""
            raise InputError(f"{clock.name} has no edge{qualifier} in {dump.path}")
        return cls(dump, edges[edges > after])


Axis = TimeAxis | ClockAxis


def compute_common_tick(first: Fraction, second: Fraction) -> Fraction:
    """Return the greatest common divisor of the durations `first` and `second`."""
    numerator = math.gcd(first.numerator, second.numerator)
    return Fraction(numerator, math.lcm(first.denominator, second.denominator))


def find_trigger_time(dump: Dump, signal: Signal, value: Value | None) -> int:
    """Return the first tick in `dump` at which `signal` equals `value`.

    If `value` is None, return the tick of the first rising edge of `signal`.
    """
    if value is None:
        times = iter(find_clock_edges(dump, signal).tolist())
    else:
        times = (time for time, _, actual in iter_settled_values(dump, [signal]) if actual == value)
    time: int | None = next(times, None)
    if time is None:
        event = "rises" if value is None else f"is {value}"
        raise InputError(f"the trigger never fires in {dump.path}: {signal.name} never {event}")
    return time
