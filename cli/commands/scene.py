"""Write a simulated recording, its microphones and its ground truth."""

from argparse import ArgumentParser, Namespace

from ... import flows
from .. import options
from ..output import CommandOutput, format_table


def add_arguments(parser: ArgumentParser) -> None:
    options.add_design_argument(parser)
    options.add_output_option(parser)


def run_command(arguments: Namespace) -> CommandOutput:
    result = flows.scene(**options.get_flow_arguments(arguments))
    sources = format_table(
        ("source", "x (m)", "y (m)", "azimuth (deg)"),
        (
            (number, f"{source['x']:.3f}", f"{source['y']:.3f}", f"{source['azimuth_deg']:.1f}")
            for number, source in enumerate(result.to_dict()["sources"], 1)
        ),
    )
    text = f"{sources}\n\nWrote {', '.join(result.files)} to {arguments.output}"
    return CommandOutput(result.to_dict, lambda: text)
