"""The waveform tools, for any simulator's VCD, FST or GHW.

`signals` are patterns: `*` and `?` are wildcards, leading scopes are optional, and `[3]` or `[7:4]`
selects bits. Times have a unit, as in "120 ns"; without one, an int is ticks and a float seconds.
"""

from collections.abc import Mapping, Sequence

from ..support.errors import InputError
from ..support.files import PathLike, check_outputs
from ..waves.activity import ActivityResult, measure_activity
from ..waves.alignment import ClockAxis
from ..waves.comparison import DiffResult, compare_dumps
from ..waves.diagram import Diagram
from ..waves.dump import Dump
from ..waves.reals import Tolerance
from ..waves.signals import Signal, select_signal, select_signals
from ..waves.streams import StreamsResult, sample_streams
from ..waves.summary import InfoResult, summarize_dump
from ..waves.times import Time, parse_window
from ..waves.wave import parse_condition, read_waves

__all__ = [
    "ActivityResult",
    "Diagram",
    "DiffResult",
    "InfoResult",
    "StreamsResult",
    "activity",
    "diff",
    "info",
    "show",
    "streams",
]

type Patterns = str | Sequence[str] | None
MAX_SIGNALS, MAX_CHANGES = 100, 1_000_000
CLOCK_NAMES = ("clk", "clock")


def info(file: PathLike, *, signals: Patterns = None) -> InfoResult:
    """Return the end time of the dump `file`, and the width and change count of its `signals`."""
    dump = Dump(file)
    return summarize_dump(dump, select_signals(dump.signals, signals))


def activity(
    file: PathLike, *, signals: Patterns = None, saif: PathLike | None = None
) -> ActivityResult:
    """Return the toggle counts and duty cycles of `signals` in `file`, with totals per scope.

    If `saif` is given, per-bit counts are written to that path.
    """
    check_outputs([saif], [file])
    dump = Dump(file)
    return measure_activity(dump, select_signals(dump.signals, signals), saif)


def diff(
    a: PathLike,
    b: PathLike,
    *,
    signals: Patterns = None,
    names: Mapping[str, str] | None = None,
    shared: bool = False,
    clock: str | None = None,
    falling: bool = False,
    trigger: str | None = None,
    start: Time | None = None,
    end: Time | None = None,
    rel_tol: float = 0.0,
    abs_tol: float = 0.0,
) -> DiffResult:
    """Return the first time and signal at which the dumps `a` and `b` differ.

    Args:
        a: The dump whose names and times the other arguments and the result use.
        b: The other dump.
        signals: The signals to compare; by default all.
        names: For a signal, slice or scope of `a`, its name in `b`. Implies `shared`.
        shared: Ignore signals that only one dump has.
        clock: Compare only the values just before each rising edge of this signal.
        falling: Use the falling edges of `clock`.
        trigger: `NAME=VALUE`, or `NAME` for its first rising edge. Both dumps start there, and
            the comparison stops when either ends.
        start: The first time to compare.
        end: The last time to compare.
        rel_tol: The relative tolerance for reals, as in `math.isclose`.
        abs_tol: The absolute tolerance for reals.
    """
    if falling and clock is None:
        raise InputError("--falling needs --clock")
    return compare_dumps(
        Dump(a),
        Dump(b),
        signals=signals,
        names=names,
        shared=shared,
        clock=clock,
        falling=falling,
        trigger=trigger,
        start=start,
        end=end,
        tolerance=Tolerance(rel_tol, abs_tol) if rel_tol or abs_tol else None,
    )


def show(
    file: PathLike,
    *,
    signals: Patterns = None,
    start: Time | None = None,
    end: Time | None = None,
    output: PathLike | None = None,
) -> Diagram:
    """Return a timing diagram of `signals` in the dump `file`.

    Args:
        file: A VCD, FST or GHW file.
        signals: The signals to draw.
        start: The first time to draw; by default the start of the dump.
        end: The last time to draw; by default the end of the dump.
        output: An SVG, PNG or PDF file to write the diagram to.
    """
    _check_plot_output(output, file)
    dump = Dump(file)
    selected = select_signals(dump.signals, signals)
    first, last = parse_window(start, end, dump.tick)
    waves, last_read = read_waves(
        dump, selected[:MAX_SIGNALS], first, last, max_changes=MAX_CHANGES
    )
    if first > dump.end:
        raise InputError(f"{file} ends at {dump.format_ticks(dump.end)}, before --from {start}")
    notes = dump.notes
    if len(selected) > MAX_SIGNALS:
        notes.append(f"showing {MAX_SIGNALS} of {len(selected):,} signals; select with --signals")
    if last_read < min(last, dump.end):
        notes.append(f"showing the first {MAX_CHANGES:,} changes; select later ones with --from")
    first = max(first, min(dump.start, last_read))
    if last_read == first or any(
        wave.times[-1:] == [last_read] for wave in waves if last_read < last
    ):
        last_read += max((last_read - first) // 25, 1)  # a margin for values at the last tick
    diagram = Diagram(
        waves, first, last_read, dump.tick, dump.path.name, truncated=dump.truncated, notes=notes
    )
    if output is not None:
        from ..waves.plot import save_diagram

        save_diagram(diagram, output)
    return diagram


def streams(
    file: PathLike,
    signals: str | Sequence[str],
    *,
    clock: str | None = None,
    when: str | None = None,
    words: bool = False,
    start: Time | None = None,
    end: Time | None = None,
    output: PathLike | None = None,
) -> StreamsResult:
    """Return the probabilities and correlations of `signals` in `file`, as stochastic streams.

    Args:
        file: The dump.
        signals: The bit vectors to sample.
        clock: Sample just before its rising edges. Default: the outermost `clk` or `clock`.
        when: `NAME=VALUE`, or `NAME` for 1. Only cycles in which it holds are sampled.
        words: Treat each signal as one stream with many bits per cycle.
        start: The time after which edges are sampled.
        end: The time up to which edges are sampled.
        output: The path of a plot, in SVG, PNG or PDF.
    """
    _check_plot_output(output, file)
    dump = Dump(file)
    selected, gate = select_signals(dump.signals, signals), None
    if when is not None:
        signal, value = parse_condition(when, dump.signals)
        gate = signal, 1 if value is None else value
    first, last = parse_window(start, end, dump.tick)
    edges = ClockAxis.from_clock(
        dump, select_signal(dump.signals, clock) if clock else _find_default_clock(dump)
    ).edges
    if not len(edges := edges[(first < edges) & (edges <= last)]):
        raise InputError("the clock has no edge between --from and --to")
    result = sample_streams(dump, selected, edges, gate=gate, words=words)
    if output is not None:
        from ..waves.plot import save_streams

        save_streams(result.names, *result.compute_running_means(), result.pairs, output)
    return result


def _find_default_clock(dump: Dump) -> Signal:
    clocks = [signal for signal in dump.signals.values() if signal.leaf.lower() in CLOCK_NAMES]
    depth = min((len(signal.scope) for signal in clocks), default=0)
    outermost = {signal.parts: signal for signal in clocks if len(signal.scope) == depth}
    if len(outermost) != 1:
        raise InputError(f"{dump.path} has no unique signal named clk or clock; specify --clock")
    return outermost.popitem()[1]


def _check_plot_output(output: PathLike | None, file: PathLike) -> None:
    if output is not None:
        from ..support.plots import check_plot_path  # Matplotlib is slow to import

        check_outputs([output], [file])
        check_plot_path(output)
