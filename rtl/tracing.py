"""Convert a cycle-accurate trace to waves that have the hardware's signal widths and order."""

from collections.abc import Mapping
from itertools import islice

from ..algorithms.blueprints.base import Blueprint
from ..algorithms.trace import PORT_PREFIX, UNKNOWN, Trace
from ..support.errors import InputError
from ..waves.wave import Wave
from .parts import build_part
from .simulators.probes import get_probe_widths

__all__ = ["convert_trace", "get_signal_widths"]


def get_signal_widths(blueprint: Blueprint) -> dict[str, int]:
    """Return the bit width of each port and probe; empty if a part of `blueprint` has no RTL."""
    try:
        return get_probe_widths(build_part(blueprint))
    except InputError:
        return {}


def convert_trace(trace: Trace, widths: Mapping[str, int], cycle_count: int) -> list[Wave]:
    """Return the first `cycle_count` cycles of `trace` as waves, in the order of `widths`.

    The waves' times are cycles. A probe that `trace` lacks is constant zero; a port is omitted.
    """
    waves = []
    for name in {**widths, **trace.probes}:
        if name in trace.probes or not name.startswith(PORT_PREFIX):
            waveform = trace[name]
            times = [cycle for cycle in waveform.cycles if cycle < cycle_count] or [0]
            width = max(widths.get(name, 1), max(waveform.values).bit_length())
            values = ("x" * width if value == UNKNOWN else value for value in waveform.values)
            waves.append(Wave(name, width, times, list(islice(values, len(times)))))
    return waves
