"""Find the sound sources in a recording, on a simulated machine."""

from argparse import ArgumentParser, Namespace

from ... import flows
from .. import options
from ..output import CommandOutput, format_energy, format_notes, format_table, join_paragraphs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recording_options(parser)
    add = parser.add_argument
    options.add_area_option(parser, "(default: find azimuths)")
    add("--cells", type=int, metavar="N", help="along the area's longer side, or around the circle")
    add("--sources", type=int, metavar="N", help="the number of sources to find")
    add(
        "--method",
        default="auto",
        metavar="M",
        help="auto, ipd, tdoa, tdoa-pairs, sign, or a plug-in's kind",
    )
    options.add_band_option(parser)
    add("--design", metavar="F.toml", help="run this `ipd` design, as from `bitbayes learn`")
    add("--plot", metavar="F", help="draw the map as PNG, SVG or PDF")
    options.add_save_design_option(parser)
    options.add_settings_option(parser)


def run_command(arguments: Namespace) -> CommandOutput:
    result = flows.localize(**options.get_flow_arguments(arguments))
    return CommandOutput(
        result.to_dict, lambda: format_result(result), negative=not len(result.sources)
    )


def format_result(result: flows.LocalizeResult) -> str:
    parts = ["no source found"]
    if rows := result.rows:
        unit, digits = ("m", 2) if result.area else ("deg", 1)
        names = [f"{name.removesuffix('_deg').replace('_', ' ')} ({unit})" for name in rows[0]]
        cells = [[f"{value:.{digits}f}" for value in row.values()] for row in rows]
        parts = [
            format_table(("source", *names), [(rank, *row) for rank, row in enumerate(cells, 1)])
        ]
    if result.design is not None:
        parts.append(
            f"{result.method} on the {result.design.machine.preset} machine: {result.cycles:,} "
            f"cycles, {format_energy(result.energy_pj)}, {result.stalled:,} inferences stalled\n"
            f"On the host: {'; '.join(result.host_steps)}"
        )
    return join_paragraphs(*parts, format_notes(result.warnings))
