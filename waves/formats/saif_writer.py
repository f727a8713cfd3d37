"""Switching activity as backward SAIF (IEEE 1801, annex I), which power tools read."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...support.files import PathLike, write_atomically

__all__ = ["NetActivity", "write_saif"]


class NetActivity(NamedTuple):
    """One bit's activity. Names are plain text, such as `count[3]`; times are in the timescale."""

    scope: tuple[str, ...]  # the instance path, outermost first
    name: str
    t0: int  # time at 0
    t1: int  # time at 1
    tx: int  # time unknown or undriven
    tc: int  # changes between 0 and 1


def write_saif(
    path: PathLike, nets: Iterable[NetActivity], *, duration: int, timescale: str = "1 ps"
) -> None:
    """Write the activity of `nets` to the SAIF file `path` atomically.

    `duration` is in units of `timescale`. Nets without a scope are written in an instance `top`.
    """
    sorted_nets = sorted(
        (net if net.scope else net._replace(scope=("top",)) for net in nets),
        key=lambda net: net.scope,
    )
    with (
        write_atomically(path) as temp_path,
        temp_path.open("w", encoding="utf-8", newline="\n") as file,
    ):
        file.write(
            '(SAIFILE\n(SAIFVERSION "2.0")\n(DIRECTION "backward")\n(PROGRAM_NAME "bitbayes")\n'
            f"(DIVIDER / )\n(TIMESCALE {timescale})\n(DURATION {duration})\n"
        )
        file.writelines(_format_instances(sorted_nets))
        file.write(")\n")


def _escape_name(name: str) -> str:
    """Escape each character of `name` that would be parsed as syntax or start a number."""
    return re.sub(r"^\d|\W", r"\\\g<0>", name, flags=re.ASCII)


def _format_instances(nets: list[NetActivity]) -> Iterator[str]:
    """Yield the nested instances for `nets`, which must be sorted by scope."""
    current_scope: tuple[str, ...] = ()
    for net in nets:
        if net.scope != current_scope:
            yield from _format_scope_change(current_scope, net.scope)
            current_scope = net.scope
        yield (
            f"{'  ' * (len(current_scope) + 1)}({_escape_name(net.name)} "
            f"(T0 {net.t0}) (T1 {net.t1}) (TX {net.tx}) (TC {net.tc}) (IG 0))\n"
        )
    yield from _format_scope_change(current_scope, ())


def _format_scope_change(old_scope: tuple[str, ...], new_scope: tuple[str, ...]) -> Iterator[str]:
    """Yield the lines that close the net list of `old_scope` and open that of `new_scope`."""
    common_depth = 0
    while (
        common_depth < min(len(old_scope), len(new_scope))
        and old_scope[common_depth] == new_scope[common_depth]
    ):
        common_depth += 1
    if old_scope:
        yield from ("  " * depth + ")\n" for depth in range(len(old_scope), common_depth - 1, -1))
    for depth in range(common_depth, len(new_scope)):
        yield f"{'  ' * depth}(INSTANCE {_escape_name(new_scope[depth])}\n"
    if new_scope:
        yield f"{'  ' * len(new_scope)}(NET\n"
