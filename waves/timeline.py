"""The layout of waves on a time axis, shared by text and plots."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from .wave import Value, Wave

__all__ = ["Segment", "Timeline", "format_value"]


class Segment(NamedTuple):
    """A tick interval with one value, which is None if the changes are too dense to resolve."""

    start: int
    end: int
    value: Value | None


def format_value(value: Value, width: int) -> str:
    """Return the display label of the `width`-bit `value`.

    A bus is formatted in hexadecimal, unless some of its bits are x or z.
    """
    if isinstance(value, int):
        return f"{value:x}"
    if isinstance(value, float):
        return f"{value:.4g}"
    if width and len(set(value)) == 1:
        return value[0]
    return "".join(character if character.isprintable() else "?" for character in value)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The `waves` from tick `start` to `end`, with the `marked` interval highlighted in a plot."""

    waves: list[Wave]
    start: int
    end: int
    tick: Fraction
    title: str = ""
    axis: str | None = None  # the axis label, if ticks are counts and not times
    marked: tuple[int, int] | None = None

    def iter_segments(self, wave: Wave, resolution: int) -> Iterator[Segment]:
        """Yield the segments of `wave` at a horizontal resolution of `resolution` pixels."""
        pixel_ticks = Fraction(self.end - self.start, resolution)
        time, dense_start = self.start, None
        while time < self.end:
            next_index = bisect_right(wave.times, time)
            end_index = bisect_left(
                wave.times, time + pixel_ticks, next_index
            )  # the first change after this pixel
            if end_index > next_index + 1 or (end_index > next_index and time > self.start):
                dense_start = time if dense_start is None else dense_start
                time = wave.times[end_index - 1]
                continue
            if dense_start is not None:
                yield Segment(dense_start, time, None)
            segment_end = (
                min(wave.times[next_index], self.end) if next_index < len(wave.times) else self.end
            )
            yield Segment(time, segment_end, wave.get_value(time))
            time, dense_start = segment_end, None
        if dense_start is not None:
            yield Segment(dense_start, self.end, None)
