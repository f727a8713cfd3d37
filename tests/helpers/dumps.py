"""Small dumps for tests, and vcdvcd as the independent reader."""

import re
from itertools import pairwise

import vcdvcd

from bitbayes.flows import waves


def write_dump(path, body, *declarations, timescale="1 ns", scope="top"):
    """Write a VCD to `path`, with `timescale`, the signals in `scope` and the changes `body`.

    A declaration is `[TYPE] WIDTH CODE NAME`; the default type is `wire`.
    """
    typed_declarations = (f"wire {line}" if line[0].isdigit() else line for line in declarations)
    variables = "".join(f"$var {line} $end\n" for line in typed_declarations)
    path.write_text(
        f"$timescale {timescale} $end\n$scope module {scope} $end\n{variables}"
        f"$upscope $end\n$enddefinitions $end\n{body}",
        encoding="utf-8",
    )
    return path


def extend_digits(digits, width):
    digits = digits.lower()
    return digits.rjust(width, digits[0] if digits[0] in "xz" else "0")


def read_with_vcdvcd(path):
    """Return the (time, digits) changes of each vector in `path`, keyed by vcdvcd's name."""
    # vcdvcd fails on Migen's `#3.0`, and parses Riviera's version line as a real value.
    text = re.sub(r"(?m)\.0$|^Riviera.*", "", path.read_text(encoding="utf-8"))
    dump = vcdvcd.VCDVCD(vcd_string=text)
    return {
        name: [(time, extend_digits(digits, int(signal.size))) for time, digits in signal.tv]
        for name in dump.signals
        if (signal := dump.data[dump.references_to_ids[name]]).var_type not in ("real", "string")
    }


def count_toggles(changes):
    steps = pairwise(digits for _, digits in changes)
    return sum(a + b in ("01", "10") for old, new in steps for a, b in zip(old, new, strict=True))


def settle_changes(changes):
    """Return the last of `changes` at each time, omitting repeated values as `Wave` does."""
    settled_changes = []
    for time, digits in dict(changes).items():
        value = int(digits, 2) if digits.isdigit() else digits
        if not settled_changes or settled_changes[-1][1] != value:
            settled_changes.append((time, value))
    return settled_changes


def read_values(path, signals=None):
    """Return the (tick, value) pairs of `signals` in `path`, as `waves show` reports them."""
    diagram = waves.show(path, signals=signals)
    return {wave.name: list(zip(wave.times, wave.values, strict=True)) for wave in diagram.waves}
