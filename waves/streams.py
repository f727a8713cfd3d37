"""Bits as stochastic streams: the probability that each carries, and how they are correlated."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.arrays import Bools, Floats, Ints
from ..support.errors import InputError
from .correlation import Pair, correlate_streams
from .dump import Dump
from .signals import Signal
from .wave import Value, iter_settled_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["StreamsResult", "sample_streams"]

MAX_STREAMS, MAX_SAMPLES = 64, 1 << 20


@dataclass(frozen=True, eq=False)
class StreamsResult:
    names: list[str]
    bits: Bools  # (samples, streams)
    truncated: bool
    notes: list[str]

    @property
    def probabilities(self) -> Floats:
        return np.asarray(self.bits.mean(axis=0))

    def compute_running_means(self, point_count: int = 400) -> tuple[Ints, Floats]:
        """Return up to `point_count` sample counts, and each stream's mean after each count."""
        counts = np.unique(np.linspace(1, len(self.bits), point_count).astype(int))
        sums = np.add.reduceat(self.bits, [0, *counts[:-1]], axis=0, dtype=np.int64)
        return counts, sums.cumsum(axis=0) / counts[:, np.newaxis]

    @cached_property
    def pairs(self) -> list[Pair]:
        """The correlation of every pair of streams, with suspected correlations first."""
        pairs = correlate_streams(self.names, self.bits)
        return sorted(pairs, key=lambda pair: (not pair.suspect, -abs(pair.peak or 0)))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary that `bitbayes waves streams --json` prints."""
        counts, running = self.compute_running_means()
        streams = {
            name: {"probability": column[-1], "running": column}
            for name, column in zip(self.names, running.T.tolist(), strict=True)
        }
        return {
            "samples": len(self.bits),
            "running_samples": counts.tolist(),
            "streams": streams,
            "pairs": [pair._asdict() for pair in self.pairs],
            "truncated": self.truncated,
            "notes": self.notes,
        }

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the running probabilities on `ax`, or on new axes, and return the axes."""
        from .plot import draw_running_probabilities

        return draw_running_probabilities(self.names, *self.compute_running_means(), ax)


def sample_streams(
    dump: Dump,
    signals: Sequence[Signal],
    edges: Ints,
    *,
    gate: tuple[Signal, Value] | None = None,
    words: bool = False,
) -> StreamsResult:
    """Sample each bit of `signals` in `dump` just before each of `edges`; return the streams.

    Args:
        dump: The file to read.
        signals: The bit vectors to sample.
        edges: The ticks of the clock edges.
        gate: A signal, and the value that it must have for an edge to be sampled.
        words: Treat each signal as one stream with many bits per cycle.

    Raises:
        InputError: If there are more than `MAX_STREAMS` streams, or no samples.
    """
    if non_vectors := [signal.name for signal in signals if not signal.indices]:
        raise InputError(f"{non_vectors[0]} is a real or a string, not a stream of bits")
    widths = [signal.width for signal in signals]
    if (stream_count := len(signals) if words else sum(widths)) > MAX_STREAMS:
        raise InputError(
            f"--signals selects {stream_count:,} streams, and the limit is {MAX_STREAMS}; "
            f"select bits, as in {signals[0].name}[3:0]"
        )
    if words and len(set(widths)) > 1:
        raise InputError(
            f"with --words, the signals must have one width; got {sorted(set(widths))}"
        )
    notes, max_cycles = [], max(MAX_SAMPLES // (widths[0] if words else 1), 1)
    if len(edges) > max_cycles:
        notes.append(
            f"only the first {max_cycles:,} clocks are used; select later ones with --from"
        )
        edges = edges[:max_cycles]

    sampled_signals = [*signals, *([gate[0]] if gate else [])]
    steps: list[list[int]] = [[0] for _ in sampled_signals]
    values: list[list[Value]] = [["x"] for _ in sampled_signals]
    events = iter_settled_values(
        dump, sampled_signals, lambda ticks: edges.searchsorted(ticks, "right"), len(edges) - 1
    )
    for step, signal_index, value in events:
        steps[signal_index].append(step)
        values[signal_index].append(value)
    value_indices = [
        np.searchsorted(changes, np.arange(len(edges)), "right") - 1 for changes in steps
    ]

    is_retained = np.ones(len(edges), bool)
    if gate:
        is_retained = np.array([value == gate[1] for value in values[-1]])[value_indices[-1]]
    enabled_count = int(is_retained.sum())
    for signal_values, rows in zip(values[: len(signals)], value_indices, strict=False):
        is_retained &= np.array([isinstance(value, int) for value in signal_values])[rows]
    if not is_retained.any():
        cause = "a stream is x or z" if enabled_count else "the condition is false"
        raise InputError(f"there are no samples: {cause} at every clock edge")
    if is_retained.sum() < enabled_count:
        notes.append(
            f"{enabled_count - is_retained.sum():,} clocks with x or z on a stream are omitted"
        )

    columns = [
        _unpack_bits(signal_values, width)[rows[is_retained]]
        for signal_values, width, rows in zip(values, widths, value_indices, strict=False)
    ]
    if words:
        names, bits = (
            [item.name for item in signals],
            np.stack([column.ravel() for column in columns], 1),
        )
    else:
        names, bits = (
            [bit.name for item in signals for bit in item.split_bits()],
            np.hstack(columns),
        )
    return StreamsResult(names, bits, dump.truncated, dump.notes + notes)


def _unpack_bits(values: list[Value], width: int) -> Bools:
    """Return a row of `width` bits for each of `values`, least significant first.

    An unknown value gives a row of zeros.
    """
    byte_count = (width + 7) // 8
    known = (value if isinstance(value, int) else 0 for value in values)
    packed = np.frombuffer(
        b"".join(value.to_bytes(byte_count, "little") for value in known), np.uint8
    )
    return np.unpackbits(packed.reshape(-1, byte_count), 1, width, "little").astype(bool)
