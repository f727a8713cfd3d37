"""The base class of every sink's blueprint, and the loader of `machine.sink`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from ....support.arrays import Ints
from ....support.errors import InputError
from ....support.plugins import load_plugin
from ...answers import Answers
from ...ports import Field, ResultPacking

__all__ = ["Sink", "load_sink_type"]


@dataclass(frozen=True)
class Sink(ABC):
    """Converts a core's counts into result beats, and declares what those beats mean.

    Attributes:
        line_count: The number of counts that the core sends per inference.
        count_bits: The width of each count.
    """

    line_count: int
    count_bits: int

    @property
    @abstractmethod
    def fields(self) -> tuple[Field, ...]:
        """The payload fields of a result beat, from bit 0 upwards. The status follows them."""

    @abstractmethod
    def decode_fields(self, fields: Mapping[str, Ints]) -> Answers:
        """Decode `fields`, which maps names to arrays of shape (results, beats), into `Answers`."""

    @property
    def beat_count(self) -> int:
        """The number of beats in a result."""
        return 1

    @property
    def packets_per_result(self) -> int:
        """The number of inferences that make one result."""
        return 1

    @property
    def protocol(self) -> str:
        """The description of the result format, for the ports page."""
        return f"A result is {self.beat_count} beat{'s' * (self.beat_count > 1)}."

    @property
    def results(self) -> ResultPacking:
        return ResultPacking.from_payload(*self.fields)


@cache
def load_sink_type(name: str) -> type[Sink]:
    """Return the class that is registered as `name` in the entry-point group `bitbayes.parts`."""
    sink_type = load_plugin("parts", name, key="machine.sink", noun="sink")
    if not (isinstance(sink_type, type) and issubclass(sink_type, Sink)):
        raise InputError(
            f"machine.sink: {name!r} must be a subclass of bitbayes.algorithms.blueprints.Sink; "
            f"got {sink_type!r:.60}"
        )
    return sink_type
