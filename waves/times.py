"""Parsing and formatting of times, which are exact fractions of a second."""

import re
from fractions import Fraction

from ..support.errors import InputError

__all__ = [
    "MAX_TICK",
    "UNITS",
    "Time",
    "format_time",
    "parse_ticks",
    "parse_time",
    "parse_window",
    "select_time_unit",
]

type Time = str | int | float
"""With a unit, such as "120 ns". Without one, an integer is ticks and a float is seconds."""

MAX_TICK = (1 << 63) - 2  # ticks; later than any dump
UNITS = {
    name: Fraction(1, 1000**power)
    for power, name in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as", "zs"))
}
TIME_PATTERN = re.compile(r"((?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[-+]?\d\d?)?)\s*([munpfaz]?s)?")


def parse_time(text: str, tick: Fraction | None = None) -> Fraction | None:
    """Parse the time `text`, and return it in seconds, or None if it is invalid.

    Without a unit, an integer counts ticks of `tick` seconds, and any other number is in seconds.
    Both are invalid if `tick` is None.
    """
    match = TIME_PATTERN.fullmatch(re.sub("[\u00b5\u03bc]", "u", text.strip().lower()))
    if match and match[2]:
        return Fraction(match[1]) * UNITS[match[2]]
    if match and tick:
        return Fraction(match[1]) * (tick if match[1].isdigit() else 1)
    return None


def parse_ticks(time: Time, tick: Fraction) -> int:
    """Return `time` as a number of ticks of `tick` seconds, rounded down."""
    seconds = parse_time(str(time), tick)
    if seconds is None:
        raise InputError(f"{time!r} is not a time; write it with its unit, such as 120ns")
    return min(seconds // tick, MAX_TICK)


def parse_window(start: Time | None, end: Time | None, tick: Fraction) -> tuple[int, int]:
    """Return `start` and `end` in ticks of `tick` seconds; the default is the entire dump."""
    first = 0 if start is None else parse_ticks(start, tick)
    last = MAX_TICK if end is None else parse_ticks(end, tick)
    if last < first:
        raise InputError(f"--to {end} is before --from {start}")
    return first, last


def select_time_unit(seconds: Fraction) -> tuple[str, Fraction]:
    """Return the name and duration of the largest unit in which `seconds` is at least 1."""
    candidates = (unit for unit in UNITS.items() if seconds >= unit[1] or not seconds)
    return next(candidates, ("zs", UNITS["zs"]))


def format_time(seconds: Fraction) -> str:
    """Return `seconds` formatted with a unit, such as `120 ns`."""
    name, unit_seconds = select_time_unit(seconds)
    return f"{float(seconds / unit_seconds):.12g} {name}"
