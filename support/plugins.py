"""Discovery and loading of the entry points that are registered under `bitbayes.<group>`."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from .errors import InputError, suggest_choice

__all__ = ["find_external_plugins", "find_plugins", "load_plugin"]


def find_plugins(group: str) -> list[EntryPoint]:
    """Return the entry points of `group`, under the `bitbayes.` prefix, without loading them."""
    return list(entry_points(group=f"bitbayes.{group}"))


def find_external_plugins() -> list[EntryPoint]:
    """Return the entry points that other packages register in any `bitbayes.*` group."""
    return [
        entry
        for entry in entry_points()
        if entry.group.startswith("bitbayes.") and entry.module.partition(".")[0] != "bitbayes"
    ]


def load_plugin(group: str, name: str, *, key: str, noun: str) -> Any:
    """Load and return the object registered as `name` in the entry-point `group`.

    Args:
        group: The entry-point group, without its `bitbayes.` prefix.
        name: The entry point's name.
        key: The design key or option that holds `name`, for error messages.
        noun: What `name` names, for error messages.

    Raises:
        InputError: No package registers `name`, several do, or it cannot be imported.
    """
    plugins = find_plugins(group)
    matches = [plugin for plugin in plugins if plugin.name == name]
    if not matches:
        hint = suggest_choice(name, [p.name for p in plugins]) if plugins else "none is installed"
        raise InputError(f"{key}: unknown {noun} {name!r}; {hint}")
    if len(matches) > 1:
        targets = " and ".join(sorted(match.value for match in matches))
        raise InputError(f"{key}: {name!r} is registered in bitbayes.{group} by both {targets}")
    try:
        return matches[0].load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"{key}: cannot load {name!r} from {matches[0].value}: {error}") from error
