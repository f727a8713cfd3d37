"""The summary of a dump: its signals, their change counts, and its duration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Ints
from ..support.jit import jit_kernel
from .dump import Dump
from .formats.changes import Changes
from .signals import Fanout, Signal

__all__ = ["InfoResult", "SignalInfo", "summarize_dump"]


class SignalInfo(NamedTuple):
    width: int
    changes: int  # the values recorded, the first included


@dataclass(frozen=True)
class InfoResult:
    signals: dict[str, SignalInfo]
    format: str
    timescale_s: float
    end_time_s: float
    truncated: bool
    notes: list[str]
    summary: str

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as the dictionary that `bitbayes waves info --json` prints."""
        convert = cache(SignalInfo._asdict)  # equal entries share one dict, to save memory
        signals = dict(zip(self.signals, map(convert, self.signals.values()), strict=True))
        return vars(self) | {"signals": signals}

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row per signal."""
        import pandas

        return pandas.DataFrame(list(self.signals.values()), index=list(self.signals))


def summarize_dump(dump: Dump, signals: Sequence[Signal]) -> InfoResult:
    """Return a summary of `dump` with the change count of each of `signals`, in one pass."""
    buses = {signal.parts: signal for signal in signals if len(signal.parts) > 1}
    fanout = Fanout.from_signals(list(buses.values()), len(dump.widths))
    code_counts, bus_counts = np.zeros(len(dump.widths), np.int64), np.zeros(len(buses), np.int64)
    last_times = np.full(len(buses), -1)
    for block in dump.iter_blocks():
        _count_changes(block.changes, fanout, code_counts, bus_counts, last_times)
    by_code, by_bus = code_counts.tolist(), dict(zip(buses, bus_counts.tolist(), strict=True))
    create_info = cache(SignalInfo)

    def get_info(signal: Signal) -> SignalInfo:
        parts = signal.parts
        return create_info(
            signal.width, by_bus[parts] if len(parts) > 1 else by_code[parts[0].code]
        )

    # Reusing the dump's keys avoids a second copy of every name.
    is_whole_dump = len(signals) == len(dump.signals) and all(
        map(is_, signals, dump.signals.values(), strict=True)
    )
    names = dump.signals if is_whole_dump else [signal.name for signal in signals]
    return InfoResult(
        signals=dict(zip(names, map(get_info, signals), strict=True)),
        format=dump.format,
        timescale_s=float(dump.tick),
        end_time_s=float(dump.end * dump.tick),
        truncated=dump.truncated,
        notes=dump.notes,
        summary=f"{dump.format.upper()} with {len(dump.signals):,} signals, "
        f"to {dump.format_ticks(dump.end)} in ticks of {dump.format_ticks(1)}",
    )


@jit_kernel
def _count_changes(
    changes: Changes, fanout: Fanout, code_counts: Ints, bus_counts: Ints, last_times: Ints
) -> None:
    """Add the number of `changes` per code to `code_counts`, and per bus to `bus_counts`.

    `fanout` maps codes to buses. `last_times` holds the time of each bus's last change, so that
    simultaneous changes in one bus are counted once.
    """
    for row, code in enumerate(changes.codes):
        code_counts[code] += 1
        for target in range(fanout.offsets[code], fanout.offsets[code + 1]):
            bus_index = fanout.targets[target, 0]
            bus_counts[bus_index] += last_times[bus_index] != changes.times[row]
            last_times[bus_index] = changes.times[row]
