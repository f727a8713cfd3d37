"""Cycle-accurate traces of probes, stored as value changes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from .ports import pack_rows

__all__ = ["PORT_PREFIX", "UNKNOWN", "Trace", "Waveform"]

PORT_PREFIX = "ports."  # the prefix of top-level port names in a trace
UNKNOWN = -1  # the traced value of a signal with any bit that is neither 0 nor 1


@dataclass
class Waveform:
    """The value changes of one probe: `values[i]` holds from cycle `cycles[i]`. It starts at 0."""

    cycles: list[int] = field(default_factory=lambda: [0])
    values: list[int] = field(default_factory=lambda: [0])

    def set_value(self, clock: int, value: int) -> None:
        """Set `value` from cycle `clock`, which must not precede the last change."""
        if clock == self.cycles[-1]:
            del self.cycles[-1], self.values[-1]
        if not self.values or value != self.values[-1]:
            self.cycles.append(clock)
            self.values.append(value)

    def get_value(self, clock: int) -> int:
        """Return the value in cycle `clock`."""
        return self.values[bisect_right(self.cycles, clock) - 1]

    def count_toggles(self, until: int) -> int:
        """Return the number of bit toggles up to and including cycle `until`."""
        values = self.values[: bisect_right(self.cycles, until)]
        return sum((before ^ after).bit_count() for before, after in pairwise(values))


class Trace:
    """Waveforms by hierarchical probe name, for the cycles before `horizon`.

    Cycle 0 is the first after reset. A value belongs to the cycle at whose end it is sampled.
    """

    def __init__(self, horizon: int = 0) -> None:
        self.horizon = horizon
        self.probes: dict[str, Waveform] = {}

    def __getitem__(self, name: str) -> Waveform:
        if name not in self.probes:
            self.probes[name] = Waveform()
        return self.probes[name]

    def covers_clock(self, clock: int) -> bool:
        """Return whether cycle `clock` is within the traced range."""
        return clock < self.horizon

    def record(self, name: str, clock: int, rows: ArrayLike, widths: int | Sequence[int]) -> None:
        """Record `rows` for probe `name` on consecutive cycles, starting at cycle `clock`.

        Rows at or after `horizon` are dropped.

        Args:
            name: The probe's hierarchical name.
            clock: The cycle of the first row.
            rows: One row of field values per cycle. The first field takes the lowest bits.
            widths: The bit width of each field, or one width for all fields.
        """
        if self.covers_clock(clock):
            values = np.asarray(rows)[: self.horizon - clock]
            waveform = self[name]
            if len(values):
                for offset, value in enumerate(pack_rows(values.reshape(len(values), -1), widths)):
                    waveform.set_value(clock + offset, value)
