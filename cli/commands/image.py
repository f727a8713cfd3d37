"""Make an acoustic heat map of a recording, and list the sources in it."""

from argparse import ArgumentParser, Namespace

from ... import flows
from .. import options
from ..options import parse_number
from ..output import CommandOutput, format_notes, format_table, join_paragraphs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recording_options(parser)
    add = parser.add_argument
    options.add_area_option(parser, "in metres", required=True)
    add("--step", type=parse_number, metavar="M", help="grid step (default: up to 2,700 cells)")
    add("--method", default="dsm", help="dsm (default), dsm-paper, srp, srp-phat, clean or relax")
    add("--sources", type=int, metavar="N", help="list the N strongest sources")
    add(
        "--within",
        dest="within_db",
        type=parse_number,
        metavar="DB",
        help="list the sources within DB of the strongest",
    )
    options.add_band_option(parser)
    add("--plot", metavar="F", help="draw the map in dB: .png, .svg or .pdf")
    add = parser.add_argument_group("tuning").add_argument
    add("--bins", type=int, metavar="N", help="use at most N bins of the band")
    add("--alpha", type=parse_number, help="the DSM's exponent (default: 1 if like speech, else 2)")
    add("--beta", type=parse_number, help="dsm-paper's divergence (default: 0, Itakura-Saito)")
    add("--sparsity", type=parse_number, metavar="LAMBDA", help="dsm-paper's penalty (default: 1)")
    add("--iterations", type=int, metavar="N", help="iterations of the fit (default: 200)")
    add(
        "--memory",
        dest="memory_gb",
        type=parse_number,
        default=4.0,
        metavar="GB",
        help="memory limit (default: 4)",
    )


def run_command(arguments: Namespace) -> CommandOutput:
    result = flows.image(**options.get_flow_arguments(arguments))
    return CommandOutput(result.to_dict, lambda: format_result(result), negative=not result.sources)


def format_result(result: flows.ImageResult) -> str:
    title = (
        f"{result.method} on {len(result.x)} x {len(result.y)} cells at z = {result.height:.3g} m"
    )
    if result.band_hz:
        title += ", {:,.0f} to {:,.0f} Hz".format(*result.band_hz)
    sources = format_table(
        ("source", "x (m)", "y (m)", "level (dB)"),
        (
            (rank, f"{source.x:.3f}", f"{source.y:.3f}", f"{source.level_db:.1f}")
            for rank, source in enumerate(result.sources, 1)
        ),
    )
    return join_paragraphs(
        title, sources if result.sources else "No source found.", format_notes(result.warnings)
    )
