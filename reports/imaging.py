"""Charts of acoustic maps and of the imaging study."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..algorithms.imaging.imager import AcousticMap
from ..support.arrays import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["add_map_axes", "draw_acoustic_map", "draw_correlations", "draw_true_positions"]

DYNAMIC_RANGE_DB = 30
MAX_MAPS_PER_ROW = 3


def draw_acoustic_map(
    ax: Axes, image: AcousticMap, x: Floats, y: Floats, microphones: Floats, method: str
) -> Axes:
    """Draw `image` in dB on `ax`, with numbered rings at its sources, and return `ax`.

    Args:
        ax: The axes to draw on.
        image: The map and its sources.
        x: The grid's x coordinates, in metres.
        y: The grid's y coordinates, in metres.
        microphones: Rows of (x, y, z), drawn as grey triangles.
        method: The name of the method, for the title.
    """
    levels = np.maximum(image.map_db, -DYNAMIC_RANGE_DB).T
    min_level = min(levels.min(), -1)
    mesh = ax.pcolormesh(x, y, levels, cmap="inferno", vmin=min_level, vmax=0, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, shrink=0.85, label="dB below the peak")
    ax.set_autoscale_on(False)  # microphones outside the area must not shrink the map
    ax.set(xlim=mesh.sticky_edges.x, ylim=mesh.sticky_edges.y, aspect="equal")
    ax.plot(*microphones[:, :2].T, "^", color="0.7", markersize=3)
    for rank, source in enumerate(image.sources, 1):
        position = (source.x, source.y)
        ax.plot(*position, "o", color="cyan", fillstyle="none", markersize=22)
        ax.annotate(str(rank), position, (10, 10), textcoords="offset points", color="cyan")
    band = ", {:,.0f} to {:,.0f} Hz".format(*image.band_hz) if image.band_hz else ": silence"
    ax.set(xlabel="x (m)", ylabel="y (m)", title=f"{method}{band}")
    return ax


def add_map_axes(figure: Figure, map_count: int) -> list[Axes]:
    """Add a grid of `map_count` subplots to `figure`, and return them."""
    column_count = min(map_count, MAX_MAPS_PER_ROW)
    row_count = -(-map_count // column_count)
    return [figure.add_subplot(row_count, column_count, index + 1) for index in range(map_count)]


def draw_true_positions(ax: Axes, positions: Floats) -> None:
    """Mark each of `positions` on `ax` with a cross."""
    ax.plot(*positions[:, :2].T, "+", color="lime")


def draw_correlations(ax: Axes, summary: DataFrame, methods: Sequence[str], smoothed: bool) -> Axes:
    """Draw the correlations in `summary` on `ax`, with a bar per method and array size.

    The error bars are standard deviations.

    Args:
        ax: The axes to draw on, which are returned.
        summary: The result of `ImagingStudy.summarize`.
        methods: The methods, in the order of their bars.
        smoothed: Whether to draw the correlations of the smoothed maps.
    """
    measure = "smoothed" if smoothed else "correlation"
    table = summary.pivot(index="microphones", columns="method")
    means, deviations = (table[name][list(methods)] for name in (measure, f"{measure}_std"))
    means.plot.bar(ax=ax, yerr=deviations, rot=0, width=0.8, capsize=2, ylim=(0, 1))
    ax.set_ylabel("correlation with the ground truth" + ", both smoothed" * smoothed)
    return ax
