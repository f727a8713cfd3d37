"""The scope of a design's instance in a dump or a SAIF file."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ...support.errors import InputError
from ...support.files import PathLike
from .linking import LinkedDesign

__all__ = ["index_scope", "normalize_name"]

MAX_LISTED_NAMES = 4

type Path = tuple[str, ...]


def normalize_name(name: str) -> str:
    """Return `name` without escapes, and with `.` between its scopes."""
    return name.replace("\\", "").replace("/", ".")


def index_scope[Item](
    items: Iterable[tuple[Path, str, Item]], design: LinkedDesign, scope: str | None, path: PathLike
) -> tuple[str, dict[str, Item]]:
    """Return the scope of `design` in the file `path`, and the items under it by relative name.

    Args:
        items: The scope, name and value of each signal in the file.
        design: The design, all of whose used inputs must be in the scope.
        scope: The dotted scope. By default, of those with the inputs, the one that has the most of
            the design's nets.
        path: The file, for messages.

    Raises:
        InputError: If `scope` does not exist or lacks an input, or if no scope has all inputs.
    """
    scopes: dict[str, dict[str, Item]] = {}
    for parents, name, item in items:
        scopes.setdefault(normalize_name(".".join(parents)), {})[normalize_name(name)] = item

    def index_subtree(root: str) -> dict[str, Item]:
        return {
            f"{parent}.{name}".removeprefix(f"{root}."): item
            for parent, members in scopes.items()
            if not root or f"{parent}.".startswith(f"{root}.")
            for name, item in members.items()
        }

    missing = {name: _list_missing_inputs(design, members) for name, members in scopes.items()}
    candidates = [name for name, ports in missing.items() if not ports]
    top = design.netlist.name
    if not candidates:
        nearest = min(missing, key=lambda name: len(missing[name]))
        raise InputError(
            f"{path} is of another design, or omits the ports of {top}: no scope has all of its "
            f"inputs, and the closest, {nearest}, lacks {_format_names(missing[nearest])}"
        )
    if scope is None:
        known = {normalize_name(name).lower() for name in design.nets_by_name}
        known |= {name.rpartition("[")[0] for name in known}
        scope = max(candidates, key=lambda n: len(known & set(map(str.lower, index_subtree(n)))))
    requested = normalize_name(scope).strip(".")
    if requested not in scopes:  # VHDL ignores case
        requested = next((name for name in scopes if name.lower() == requested.lower()), requested)
    if requested not in candidates:
        problem = (
            f"lacks the inputs {_format_names(missing[requested])}"
            if requested in scopes
            else "has no signals"
        )
        raise InputError(
            f"wrong --scope: {scope!r} {problem} in {path}; the inputs of {top} are in "
            f"{_format_names([name or 'the root' for name in candidates])}"
        )
    return requested, index_subtree(requested)


def _list_missing_inputs(design: LinkedDesign, members: Mapping[str, Any]) -> list[str]:
    names = {part.lower() for name in members for part in (name, name.rpartition("[")[0])}
    return [port for port in design.used_inputs if normalize_name(port).lower() not in names]


def _format_names(names: Collection[str]) -> str:
    rest = len(names) - MAX_LISTED_NAMES
    return ", ".join(list(names)[:MAX_LISTED_NAMES]) + f" and {rest} more" * (rest > 0)
