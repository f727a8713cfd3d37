"""Selection of the application that `localize --method auto` runs."""

from contextlib import suppress

from ...support.arrays import Floats
from ...support.plugins import find_plugins
from ..base import Application

__all__ = ["select_method"]


def select_method(microphones: Floats, area: tuple[float, float, float, float] | None) -> str:
    """Return the application kind with the highest `score_array(microphones, area)`.

    Ties are broken by name.
    """
    applications: dict[str, Application] = {}
    for plugin in find_plugins("applications"):
        with suppress(ImportError, AttributeError):  # a broken plug-in fails only when it is named
            applications[plugin.name] = plugin.load()()
    scores = {kind: app.score_array(microphones, area) for kind, app in applications.items()}
    return max(sorted(scores), key=scores.__getitem__)
