"""The base class of the waveform readers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from .changes import Block
from .declarations import Declarations

__all__ = ["Reader"]


class Reader(ABC):
    """A reader that parses the declarations on construction, and the value changes on demand.

    Attributes:
        signals: The signals by name.
        widths: The bit width of each identifier code; 0 for a real or a string.
        timescale: Seconds per time unit, or None if the file declares none.
        ticks_per_unit: More than 1 if the file has fractional times.
        end: The latest tick read so far.
        truncated: Whether the file was found to end within a record.
        header_truncated: Whether that is within the declarations.
        dropped_record: A last record that was ambiguous and therefore ignored.
    """

    ticks_per_unit = 1
    end = 0
    truncated = header_truncated = False
    dropped_record = ""

    def __init__(self, declarations: Declarations, timescale: Fraction | None) -> None:
        self.signals = declarations.build_signals()
        self.widths = np.array(declarations.widths, np.int64)
        self.timescale = timescale

    @abstractmethod
    def iter_blocks(self) -> Iterator[Block]:
        """Yield every change in time order, in non-empty blocks."""
