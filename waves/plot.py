"""Matplotlib plots of timing diagrams and stochastic streams."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..support.arrays import Floats, Ints
from ..support.files import PathLike
from ..support.plots import get_axes, save_figure
from .correlation import Pair
from .timeline import Segment, Timeline, format_value
from .times import select_time_unit
from .wave import Wave

__all__ = ["draw_diagram", "draw_running_probabilities", "save_diagram", "save_streams"]

PLOT_INCHES, ROW_INCHES, CHARACTER_INCHES = 10.0, 0.28, 0.067
RESOLUTION = 800  # pixels
TEXT_STYLE: Any = {"family": "monospace", "size": 8, "parse_math": False}  # `$` is common in names
LINE_COLOR, MARK_COLOR = "#1f4e79", "#ffd54f"
FILL_COLORS = {"known": "#e8f0f8", "unknown": "#f4b6b0", "dense": "#7f9fbf"}
HALF_HEIGHT = 0.34  # of a wave, in rows
MAX_LEGEND_ENTRIES = 10  # the length of the colour cycle

Polyline = list[tuple[float, float]]


def save_diagram(diagram: Timeline, path: PathLike) -> None:
    """Write `diagram` to `path`, in the format of its suffix."""
    margin = CHARACTER_INCHES * min(max(len(wave.name) for wave in diagram.waves), 400) + 0.3
    width, height = margin + PLOT_INCHES + 0.4, ROW_INCHES * len(diagram.waves) + 1.0
    figure = Figure(figsize=(width, height))
    box = margin / width, 0.55 / height, PLOT_INCHES / width, 1 - 1.0 / height
    draw_diagram(diagram, figure.add_axes(box))
    save_figure(figure, path)


def draw_diagram(diagram: Timeline, ax: Axes | None = None) -> Axes:
    """Draw `diagram` on `ax`, or on new axes if `ax` is None, and return the axes."""
    ax = get_axes(ax)
    unit, size = select_time_unit(diagram.end * diagram.tick)
    scale = float(diagram.tick if diagram.axis else diagram.tick / size)
    span = (diagram.end - diagram.start) * scale
    character_width = span * CHARACTER_INCHES * ax.figure.dpi / ax.bbox.width
    lines: list[Polyline] = []
    polygons: dict[str, list[Polyline]] = defaultdict(list)
    for row, wave in enumerate(diagram.waves):
        segments = list(diagram.iter_segments(wave, RESOLUTION))
        analog = _build_analog_line(wave, segments, row, scale)
        lines.append(analog)
        for start, end, value in () if analog else segments:
            left, right = start * scale, end * scale
            if wave.width == 1 and isinstance(value, int):
                level = row + HALF_HEIGHT * (1 - 2 * value)
                lines[-1] += [(left, level), (right, level)]
                continue
            lines.append([])
            unknown = wave.width and isinstance(value, str)
            fill = "dense" if value is None else "unknown" if unknown else "known"
            polygons[fill].append(
                _build_bus_polygon(left, right, row, 0 if value is None else span / 400)
            )
            if (
                value is not None
                and (max_characters := int((right - left) / character_width - 0.5)) > 0
            ):
                text = format_value(value, wave.width)
                if len(text) <= max_characters or max_characters > 2:
                    text = text if len(text) <= max_characters else f"{text[: max_characters - 1]}…"
                    ax.text(
                        (left + right) / 2,
                        row,
                        text,
                        ha="center",
                        va="center_baseline",
                        **TEXT_STYLE,
                    )
    ax.add_collection(
        LineCollection([line for line in lines if line], colors=LINE_COLOR, linewidths=1)
    )
    for fill, vertices in polygons.items():
        ax.add_collection(
            PolyCollection(vertices, facecolors=FILL_COLORS[fill], edgecolors=LINE_COLOR, lw=0.7)
        )
    if diagram.marked:
        ax.axvspan(
            *(tick * scale for tick in diagram.marked), color=MARK_COLOR, alpha=0.4, lw=0, zorder=2
        )

    ax.set(xlim=(diagram.start * scale, diagram.end * scale), ylim=(len(diagram.waves) - 0.4, -0.6))
    ax.set_yticks(range(len(diagram.waves)), [wave.name for wave in diagram.waves], **TEXT_STYLE)
    ax.set_xlabel(diagram.axis or f"time ({unit})")
    ax.set_title(diagram.title, size=10, parse_math=False)
    ax.xaxis.set_major_locator(MaxNLocator(12, steps=[1, 2, 5, 10], integer=bool(diagram.axis)))
    ax.ticklabel_format(axis="x", useOffset=False, style="plain")
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="0.88", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["left", "right", "top"]].set_visible(False)
    return ax


def _build_bus_polygon(left: float, right: float, row: int, slant: float) -> Polyline:
    slant = min(slant, (right - left) / 2)
    inner = left + slant, right - slant
    upper, lower = (
        [(x, row - HALF_HEIGHT) for x in inner],
        [(x, row + HALF_HEIGHT) for x in inner[::-1]],
    )
    return [(left, row), *upper, (right, row), *lower]


def _build_analog_line(wave: Wave, segments: list[Segment], row: int, scale: float) -> Polyline:
    """Return the vertices of a step plot of the real-valued `wave` in plot row `row`.

    Times are multiplied by `scale`. The result is empty if `segments` are few enough to label, or
    if a value is not a finite real.
    """
    if len(segments) < 12 and all(segment.value is not None for segment in segments):
        return []
    if not all(isinstance(value, float) and np.isfinite(value) for value in wave.values):
        return []
    values = np.array(wave.values, float)
    low, high = min(values.min(), 0), max(values.max(), 0)
    levels = row + HALF_HEIGHT * (1 - 2 * (values - low) / (high - low))
    edges = np.array([*wave.times, segments[-1].end]).repeat(2)[1:-1] * scale
    return list(zip(edges.tolist(), levels.repeat(2).tolist(), strict=True))


def save_streams(
    names: Sequence[str], counts: Ints, probabilities: Floats, pairs: Sequence[Pair], path: PathLike
) -> None:
    """Save a figure of running `probabilities` and the peak correlations of `pairs` to `path`.

    `names` labels the streams, and `counts` gives the sample count of each row of `probabilities`.
    """
    stream_count = len(names)
    figure = Figure(
        figsize=(13 if stream_count > 1 else 7, 5 + max(stream_count - 20, 0) / 8),
        layout="constrained",
    )
    draw_running_probabilities(
        names, counts, probabilities, figure.add_subplot(1, 1 + (stream_count > 1), 1)
    )
    if stream_count > 1:
        _draw_correlations(names, pairs, figure.add_subplot(1, 2, 2))
    save_figure(figure, path)


def draw_running_probabilities(
    names: Sequence[str], counts: Ints, probabilities: Floats, ax: Axes | None = None
) -> Axes:
    """Plot each column of `probabilities` against the sample `counts`, and return the axes.

    `names` labels the columns. If `ax` is None, new axes are created.
    """
    ax = get_axes(ax)
    lines = ax.plot(counts, probabilities, linewidth=1)
    ax.set(xlabel="samples", ylabel="fraction of ones", ylim=(-0.02, 1.02))
    ax.set_title("Running probability", size=10)
    if len(lines) <= MAX_LEGEND_ENTRIES:
        legend = ax.legend(lines, [""] * len(lines), loc="upper right")
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **TEXT_STYLE)
    return ax


def _draw_correlations(names: Sequence[str], pairs: Sequence[Pair], ax: Axes) -> None:
    grid = np.full((len(names), len(names)), np.nan)
    for pair in pairs:
        row, column = names.index(pair.b), names.index(pair.a)
        grid[row, column] = pair.peak
        if pair.suspect:
            ax.text(
                column, row, str(pair.lag), ha="center", va="center", backgroundcolor="w", size=6
            )
    ax.figure.colorbar(ax.imshow(grid, cmap="coolwarm", vmin=-1, vmax=1), ax=ax, shrink=0.8)
    ax.set_title("Peak of correlation; its lag, if significant", size=10)
    ax.set_xticks(range(len(names)), names, rotation=90, **TEXT_STYLE)
    ax.set_yticks(range(len(names)), names, **TEXT_STYLE)
