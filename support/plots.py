"""Creating and saving matplotlib figures."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .errors import InputError
from .files import PathLike, write_atomically

__all__ = ["check_plot_path", "get_axes", "save_figure", "save_plot"]

METADATA_BY_SUFFIX = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
# Keep text as text rather than outlines, and make the output deterministic.
SAVE_RC_PARAMS: Any = {"svg.fonttype": "none", "svg.hashsalt": "bitbayes", "pdf.fonttype": 42}


def get_axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure if `ax` is None."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()


def check_plot_path(path: PathLike) -> None:
    """Raise `InputError` if the suffix of `path` is not a supported plot format."""
    if Path(path).suffix.lower() not in METADATA_BY_SUFFIX:
        raise InputError(
            f"cannot draw {path}: the suffix must be one of {', '.join(METADATA_BY_SUFFIX)}"
        )


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write `figure` to `path` atomically, in the format of its suffix."""
    check_plot_path(path)
    with matplotlib.rc_context(SAVE_RC_PARAMS), write_atomically(path) as temp_path:
        figure.savefig(temp_path, dpi=150, metadata=METADATA_BY_SUFFIX[temp_path.suffix.lower()])


def save_plot(draw: Callable[[Axes], object], path: PathLike) -> None:
    """Call `draw` on the axes of a new figure, and write the figure to `path`."""
    figure = Figure(layout="constrained")
    draw(figure.add_subplot())
    save_figure(figure, path)
