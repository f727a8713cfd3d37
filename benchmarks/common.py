"""The command line, tables and targets that every benchmark script shares.

A script lists its sections in `run_benchmark`. A section passes each table to `report_table` and
each target to `check_at_least` or `check_at_most`. In docs/figures, the table named
`script:table` follows the line `<!-- script:table -->`.
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path

from bitbayes.cli.output import format_table

ROOT = Path(__file__).resolve().parent.parent
FIGURES_DIRECTORY = ROOT / "docs" / "figures"
TEST_HELPERS_DIRECTORY = ROOT / "tests" / "helpers"

_options = argparse.Namespace(quick=False, write=False)
_targets = []  # (description, value, bound, is_met)


def run_benchmark(*sections):
    """Run the `sections` named on the command line, or all; exit with 1 if a target is missed."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("sections", nargs="*", choices=by_name, help="default: all")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="replace the tables in docs/figures")
    mode.add_argument("--quick", action="store_true", help="use minimal sizes; ignore targets")
    parser.parse_args(namespace=_options)
    for name in _options.sections or by_name:
        by_name[name]()
    if _targets and not _options.quick:
        rows = [(*row, "met" if is_met else "MISSED") for *row, is_met in _targets]
        print("\n" + format_table(("target", "measured", "bound", ""), rows))
        sys.exit(0 if all(is_met for *_, is_met in _targets) else 1)


def select_size(full_size, quick_size):
    """Return `quick_size` under `--quick`, and otherwise `full_size`."""
    return quick_size if _options.quick else full_size


def check_at_least(description, value, minimum):
    """Record whether `value >= minimum`, as the target named `description`."""
    _targets.append((description, f"{value:.4g}", f">= {minimum:g}", value >= minimum))


def check_at_most(description, value, maximum):
    """Record whether `value <= maximum`, as the target named `description`."""
    _targets.append((description, f"{value:.4g}", f"<= {maximum:g}", value <= maximum))


def report_table(name, header, rows, left=1):
    """Print `header` and `rows` as the table `name`; with `--write`, also update docs/figures.

    The first `left` columns are aligned left, and the rest right.
    """
    print(f"\n{name}\n\n{format_table(header, rows, left=left)}", flush=True)
    if _options.write:
        replace_table(FIGURES_DIRECTORY, name, format_markdown_table(header, rows, left))


def format_markdown_table(header, rows, left):
    """Return `rows` under `header` in Markdown, with the first `left` columns aligned left."""

    def format_row(row):
        cells = (f"{cell:,}" if type(cell) is int else str(cell).strip() for cell in row)
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    alignment = "|" + "---|" * left + "--:|" * (len(header) - left) + "\n"
    return format_row(header) + alignment + "".join(map(format_row, rows))


def replace_table(directory, name, markdown):
    """Replace the table marked `name` in the pages of `directory` with `markdown`."""
    pattern = re.compile(rf"^(<!-- {re.escape(name)} -->\n)(?:\|.*\n)*", re.MULTILINE)
    for page in directory.glob("*.md"):
        text, count = pattern.subn(lambda match: match[1] + markdown, page.read_text("utf-8"))
        if count:
            page.write_text(text, encoding="utf-8")
            return
    raise LookupError(f"no page in {directory} has the marker <!-- {name} -->")


def get_data_directory():
    """Return the directory that `BITBAYES_DATA` names; exit if it is not set."""
    if "BITBAYES_DATA" not in os.environ:
        sys.exit("BITBAYES_DATA is not set; it must name the directory of recordings and libraries")
    return Path(os.environ["BITBAYES_DATA"]).resolve()


def get_liberty_path():
    """Return the Liberty file of the sg13g2 standard cells."""
    return get_data_directory() / "ihp_sg13g2" / "sg13g2_stdcell_typ_1p20V_25C.lib"


def list_macro_paths():
    """Return the Liberty files of the sg13g2 SRAM macros."""
    return sorted(get_liberty_path().parent.glob("sram/*.lib"))


def list_speech_paths():
    """Return the CMU ARCTIC recordings, sorted by speaker."""
    return sorted((get_data_directory() / "speech").glob("*.wav"))


def measure_min_time(function, call_count=3):
    """Call `function` `call_count` times, and return the minimum seconds and the last result."""
    seconds = []
    for _ in range(call_count):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result
