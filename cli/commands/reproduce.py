"""Reproduce the papers' figures and tables, and compare them with the published values."""

from argparse import ArgumentParser, Namespace
from typing import Any

from ... import flows
from .. import options
from ..output import CommandOutput


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help="figures or tables, such as fig6.16, table6.1 or sketch2 (default: all)",
    )
    options.add_output_option(parser)
    add("--quick", action="store_true", help="use minimal sizes, too small to evaluate any claim")
    file_list: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "F"}
    add("--liberty", **file_list, help="Liberty files, to measure table 6.1 at gate level")
    add("--speech", **file_list, help="speech recordings for the imaging study's sources")


def run_command(arguments: Namespace) -> CommandOutput:
    result = flows.reproduce(**options.get_flow_arguments(arguments))
    return CommandOutput(result.to_dict, lambda: format_summary(result, arguments.output))


def format_summary(result: flows.ReproduceResult, directory: str) -> str:
    lines = []
    for name, exhibit in result.to_dict()["exhibits"].items():
        lines.append(f"{name}: {exhibit['title']}")
        template = "  {claim}: {verdict}\n    published  {published}\n    ours       {ours}"
        lines += map(template.format_map, exhibit["claims"])
    lines += [f"{name} was skipped: {reason}" for name, reason in result.skipped.items()]
    return "\n".join([*lines, "", f"Wrote report.html, the figures and their data to {directory}"])
