"""Measure a localiser's phases from recordings of a source at known positions."""

from argparse import ArgumentParser, Namespace

from ... import flows
from .. import options
from ..output import CommandOutput


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("takes", help="a table with the columns file, and x and y or else azimuth_deg")
    options.add_microphone_options(parser)
    options.add_area_option(parser, "for takes at an x and y")
    add("--cells", type=int, metavar="N", help="(default: the grid that the takes fill)")
    options.add_band_option(parser)
    options.add_output_option(parser, "DESIGN.toml")
    options.add_settings_option(parser)


def run_command(arguments: Namespace) -> CommandOutput:
    result = flows.learn(**options.get_flow_arguments(arguments))
    text = (
        f"{result.takes:,} takes cover {result.learned:,} of {result.places:,} positions. "
        f"{result.clear_share:.0%} of their phases are coherent, {result.offset_rad:.2f} rad from "
        f"the free field.\nWrote {' and '.join(result.files)}"
    )
    return CommandOutput(result.to_dict, lambda: text)
