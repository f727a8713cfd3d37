"""The base class of sinks that share a controller and define only their datapath."""

from ...ports import get_index_width
from .base import Sink

__all__ = ["SequentialSink"]


class SequentialSink(Sink):
    """A sink that handles each inference in three phases.

    It accepts one count per cycle, computes for `step_count` cycles, and sends `beat_count` beats.
    From its last count until the host has taken its last beat, it stalls the core's next counts.
    The result has the core's status, and a payload of zero unless that is ok.
    """

    @property
    def step_count(self) -> int:
        """The number of cycles between the last count and the first beat."""
        return 0

    @property
    def line_bits(self) -> int:
        """The width of a line's index."""
        return get_index_width(self.line_count)

    @property
    def index_bits(self) -> int:
        """The width of the controller's counter of lines, steps and beats."""
        return get_index_width(max(self.line_count, self.step_count, self.beat_count))
