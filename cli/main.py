"""The `bitbayes` command."""

import argparse
import atexit
import gc
import importlib
import io
import json
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from typing import Any

from ..support.errors import BitbayesError, InputError
from ..support.files import remove_temp_files
from . import commands
from .interruption import handle_interrupts
from .output import CommandOutput

__all__ = ["main"]

EXIT_NEGATIVE, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    """A parser that accepts values with a leading minus sign, such as `--area -2,-2,2,2`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self._negative_number_matcher = re.compile(r"^-\.?\d")


def build_parser() -> Parser:
    """Return the parser, with a subcommand for each module of `cli.commands`."""
    parser = Parser(
        prog="bitbayes", description="Simulate, verify and generate stochastic Bayesian machines."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}")
        summary = (command.__doc__ or "").splitlines()[0]
        subparser = subparsers.add_parser(module.name, help=summary, description=command.__doc__)
        subparser.add_argument("--json", action="store_true", help="print one JSON object")
        subparser.set_defaults(execute=command.run_command)
        command.add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments` (default: `sys.argv`), and return its exit code."""
    atexit.register(gc.freeze)  # skips the slow garbage collection of numba's objects at exit
    try:
        with handle_interrupts(_force_exit):
            return _run_command(arguments)
    except (BitbayesError, OSError) as error:
        return _report_error(str(error), EXIT_BAD_INPUT)
    except MemoryError:
        return _report_error("out of memory; try fewer cases, cells or seconds", EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        return _report_error("interrupted", EXIT_INTERRUPTED)


def _run_command(arguments: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, in any locale
    parser = build_parser()
    parsed = parser.parse_args(arguments)
    if parsed.version:
        print("bitbayes", importlib.import_module("importlib.metadata").version("bitbayes"))
        return 0
    if "execute" not in parsed:
        parser.error("a command is required")
    output: CommandOutput = parsed.execute(parsed)
    if parsed.json:
        _print_output(json.dumps(output.data(), default=_to_json_value, allow_nan=False))
    else:
        _print_output(output.text())
    return EXIT_NEGATIVE if output.negative else 0


def _print_output(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` may exit early
            raise InputError(f"cannot write standard output: {error.strerror}") from error


def _report_error(reason: str, exit_code: int) -> int:
    print(f"bitbayes: {reason}", file=sys.stderr, flush=True)
    return exit_code


def _force_exit() -> None:
    remove_temp_files()
    os._exit(_report_error("interrupted", EXIT_INTERRUPTED))


def _to_json_value(value: Any) -> Any:
    """Convert `value`, a NumPy array, NumPy scalar or path, to a JSON-serializable type."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()
