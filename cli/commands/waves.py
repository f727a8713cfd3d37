"""Waveform tools, for any simulator's VCD, FST or GHW."""

import shutil
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from ... import flows
from ..options import get_flow_arguments
from ..output import CommandOutput, format_notes, format_table, join_paragraphs

MAX_ROWS = 20
FILE_HELP = "a VCD (which may be gzipped), FST or GHW file"
SIGNALS_HELP = "* and ? are wildcards, leading scopes are optional, and [3] or [7:4] selects bits"


def add_arguments(parser: ArgumentParser) -> None:
    tools = parser.add_subparsers(title="tools", metavar="TOOL", required=True)

    def add_tool(
        tool: Callable[[Namespace], CommandOutput], *files: str, has_window: bool = False
    ) -> Any:
        subparser = tools.add_parser(
            tool.__name__.removeprefix("run_"), help=tool.__doc__, description=tool.__doc__
        )
        subparser.set_defaults(tool=tool)
        add_argument = subparser.add_argument
        for name in files:
            add_argument(name, help=FILE_HELP)
        add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON object")
        add_argument("--signals", action="append", required=tool is run_streams, metavar="GLOB",
            help=f"{SIGNALS_HELP}; may be repeated")  # fmt: skip
        if has_window:
            add_argument(
                "--from", dest="start", metavar="T", help="such as 120ns; a whole number is ticks"
            )
            add_argument("--to", dest="end", metavar="T", help="the end time, in the same form")
        return add_argument

    add_tool(run_info, "file")

    add_argument = add_tool(run_activity, "file")
    add_argument("--saif", metavar="OUT", help="write every bit's activity, for a power tool")

    add_argument = add_tool(run_diff, "a", "b", has_window=True)
    add_argument("--map", dest="names", type=parse_mapping, action="append", default=[],
        metavar="A=B", help="rename a signal, slice or scope of a; repeatable")  # fmt: skip
    add_argument("--shared", action="store_true", help="ignore signals that only one dump has")
    add_argument("--clock", metavar="NAME", help="compare only just before this signal rises")
    add_argument("--falling", action="store_true", help="or before it falls")
    add_argument("--trigger", metavar="NAME[=VALUE]", help="align on its first rise, or that value")
    for option, kind in (("--rel-tol", "relative"), ("--abs-tol", "absolute")):
        add_argument(
            option, type=float, default=0.0, metavar="X", help=f"{kind} tolerance for reals"
        )

    add_argument = add_tool(run_show, "file", has_window=True)
    add_argument("-o", "--output", metavar="F.svg", help="draw it as SVG, PNG or PDF")

    add_argument = add_tool(run_streams, "file", has_window=True)
    add_argument("--clock", metavar="NAME", help="(default: the signal called clk or clock)")
    add_argument("--when", metavar="NAME[=VALUE]", help="use only the clocks in which this holds")
    add_argument(
        "--words", action="store_true", help="each signal is one stream, many bits a clock"
    )
    add_argument("-o", "--output", metavar="F.svg", help="draw it as SVG, PNG or PDF")


def parse_mapping(text: str) -> tuple[str, str]:
    name_in_a, equals, name_in_b = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"needs NAME_IN_A=NAME_IN_B, not {text!r}")
    return name_in_a.strip(), name_in_b.strip()


def run_command(arguments: Namespace) -> CommandOutput:
    result: CommandOutput = arguments.tool(arguments)
    return result


def build_answer(
    result: Any, format_sections: Callable[[], list[str]], negative: bool = False
) -> CommandOutput:
    """Return the output for `result`: the sections from `format_sections`, then its notes.

    `negative` marks a negative answer, such as two dumps that differ.
    """
    return CommandOutput(
        result.to_dict,
        lambda: join_paragraphs(*format_sections(), format_notes(result.notes)),
        negative,
    )


def format_limited_table(
    header: tuple[str, ...], rows: list[Any], max_rows: int | None, left: int = 1
) -> str:
    """Format `header` and up to `max_rows` of `rows`; left-align the first `left` columns."""
    text = format_table(header, rows[:max_rows], left=left)
    omitted = len(rows) - len(rows[:max_rows])
    return (
        f"{text}\nand {omitted:,} more; see --json, or select with --signals" if omitted else text
    )


def format_optional(value: float | None, format_spec: str) -> str:
    return "-" if value is None else format(value, format_spec)


def run_info(arguments: Namespace) -> CommandOutput:
    """List the signals, with their widths and changes."""
    result = flows.waves.info(**get_flow_arguments(arguments))

    def format_sections() -> list[str]:
        rows = ((name, *signal) for name, signal in result.signals.items())
        return [format_table(("signal", "width", "changes"), rows), result.summary]

    return build_answer(result, format_sections)


def run_activity(arguments: Namespace) -> CommandOutput:
    """Count toggles and duty per signal, with totals per scope."""
    result = flows.waves.activity(**get_flow_arguments(arguments))

    def format_sections() -> list[str]:
        max_rows = None if arguments.signals else MAX_ROWS
        by_toggles = sorted(result.signals.items(), key=lambda item: -item[1].toggles)
        rows = [
            (name, signal.width, signal.toggles, format_optional(signal.duty, ".1%"))
            for name, signal in by_toggles
        ]
        scopes = sorted(result.scopes.items(), key=lambda item: -item[1])
        return [
            format_limited_table(("signal", "width", "toggles", "duty"), rows, max_rows),
            format_limited_table(("scope", "toggles"), scopes, max_rows) if scopes else "",
            f"{result.toggles:,} toggles in {result.duration_s:.6g} s",
        ]

    return build_answer(result, format_sections)


def run_diff(arguments: Namespace) -> CommandOutput:
    """Find where two dumps first differ. Exits 1 if they do."""
    arguments.names = dict(arguments.names)
    result = flows.waves.diff(**get_flow_arguments(arguments))

    def format_sections() -> list[str]:
        lines = [f"The dumps are equal on {result.compared:,} signals."]
        unmatched = {arguments.a: result.only_in_a, arguments.b: result.only_in_b}
        if mismatch := result.first_difference:
            is_absent = any(mismatch.signal in names for names in unmatched.values())
            placeholder = "no such signal (see --shared)" if is_absent else "has ended"
            edge = "" if mismatch.cycle is None else f" (clock {mismatch.cycle:,})"
            lines = [f"The dumps differ, first at {mismatch.time}{edge} on {mismatch.signal}:"]
            for file, value in ((arguments.a, mismatch.a), (arguments.b, mismatch.b)):
                displayed = f"{value:#x}" if isinstance(value, int) and value > 9 else repr(value)
                lines.append(f"  {file}: {placeholder if value is None else displayed}")
        for file, names in unmatched.items():
            if names:
                omitted = f" and {len(names) - 3:,} more" * (len(names) > 3)
                lines.append(f"Only in {file}: {', '.join(names[:3])}{omitted}")
        return ["\n".join(lines)]

    return build_answer(result, format_sections, negative=not result.equal)


def run_show(arguments: Namespace) -> CommandOutput:
    """Draw a timing diagram, in the terminal or as a plot."""
    result = flows.waves.show(**get_flow_arguments(arguments))
    if arguments.output:
        return build_answer(result, lambda: [f"Wrote {arguments.output}"])
    return build_answer(
        result, lambda: [result.format_text(shutil.get_terminal_size((100, 24)).columns)]
    )


def run_streams(arguments: Namespace) -> CommandOutput:
    """Show stochastic streams' running probabilities, and their correlations."""
    result = flows.waves.streams(**get_flow_arguments(arguments))

    def format_sections() -> list[str]:
        counts, running = result.compute_running_means(5)
        probability_rows = [
            (name, *(f"{probability:.3f}" for probability in column))
            for name, column in zip(result.names, running[1:].T, strict=True)
        ]
        pairs = [
            (
                *(
                    pair.a,
                    pair.b,
                    format_optional(pair.correlation, "+.3f"),
                    format_optional(pair.scc, "+.3f"),
                ),
                *(format_optional(pair.peak, "+.3f"), pair.lag, "suspect" * pair.suspect),
            )
            for pair in result.pairs
        ]
        header = ("stream", "and stream", "correlation", "SCC", "peak", "at lag", "")
        suspect_count = sum(pair.suspect for pair in result.pairs)
        return [
            format_table(
                ("fraction of ones after", *(f"{count:,}" for count in counts[1:])),
                probability_rows,
            ),
            format_limited_table(header, pairs, MAX_ROWS // 2, left=2) if pairs else "",
            f"{len(result.bits):,} samples; {suspect_count:,} of {len(pairs):,} pairs are suspect",
        ]

    return build_answer(result, format_sections)
