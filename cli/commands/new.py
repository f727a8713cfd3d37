"""Print a built-in design as a starting point."""

from argparse import ArgumentParser, Namespace

from ... import flows
from ..output import CommandOutput


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        default="ipd",
        help="a built-in design, such as boat or table (default: ipd)",
    )


def run_command(arguments: Namespace) -> CommandOutput:
    text = flows.new(arguments.name)
    return CommandOutput(lambda: {"name": arguments.name, "toml": text}, text.rstrip)
