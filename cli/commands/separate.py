"""Separate the sources in a recording, on a simulated sampling machine."""

from argparse import ArgumentParser, Namespace

from ... import flows
from .. import options
from ..options import make_list_parser, parse_number
from ..output import CommandOutput, format_energy, format_notes, format_table, join_paragraphs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recording_options(parser)
    options.add_output_option(parser)
    add = parser.add_argument
    add(
        "--at",
        type=make_list_parser(parse_number),
        action="extend",
        nargs="+",
        metavar="X,Y",
        help="each source's position, with a Z if it differs from --height",
    )
    add("--sources", type=int, metavar="N", help="number of sources to locate, instead of --at")
    options.add_area_option(parser, "search area for --sources")
    add("--no-refine", dest="refine", action="store_false", help="treat the positions as exact")
    add("--force", action="store_true", help="write the sources even if the model does not fit")
    options.add_save_design_option(parser)
    options.add_settings_option(parser)


def run_command(arguments: Namespace) -> CommandOutput:
    result = flows.separate(**options.get_flow_arguments(arguments))
    return CommandOutput(
        result.to_dict, lambda: format_result(result), negative=not result.separated
    )


def format_result(result: flows.SeparateResult) -> str:
    rows = [
        (rank, f"{row['x']:.3f}", f"{row['y']:.3f}", row["file"] or "not written")
        for rank, row in enumerate(result.rows, 1)
    ]
    parts = [format_table(("source", "x (m)", "y (m)", "file"), rows, left=4)] if rows else []
    if result.fit == "bad":
        causes = "".join(f"\n  - {cause}" for cause in result.causes)
        parts.append(
            f"The model does not fit: the residual is {result.residual_db:.1f} dB. "
            f"Likely causes:{causes}"
        )
    elif result.fit == "good":
        parts.append(f"The model fits: the residual is {result.residual_db:.1f} dB.")
    elif result.causes:
        parts.append(f"Nothing was separated: {'; '.join(result.causes)}.")
    if result.design is not None:
        parts.append(
            f"{result.sweeps} sweeps on the {result.design.machine.preset} machine: "
            f"{result.cycles:,} cycles, {format_energy(result.energy_pj)}\n"
            f"On the host: {'; '.join(result.host_steps)}"
        )
    return join_paragraphs(*parts, format_notes(result.warnings))
