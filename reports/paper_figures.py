"""The figures of `reproduce`. Each function draws plain data on its last argument, `figure`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from pandas import DataFrame, Series

from ..support.arrays import Floats, Ints
from .charts import draw_map

__all__ = [
    "draw_chains",
    "draw_counter_maps",
    "draw_localization_maps",
    "draw_machine_comparison",
    "draw_room_map",
    "draw_running_means",
    "draw_separation_error",
    "draw_speedups",
    "draw_vote_maps",
]


def draw_counter_maps(maps: Mapping[str, NDArray[Any]], figure: Figure) -> None:
    """Draw `maps`, keyed by title, on `figure` in two rows, each scaled to its own maximum."""
    axes = figure.subplots(2, len(maps) // 2, sharex=True, sharey=True).flat
    for ax, (title, values) in zip(axes, maps.items(), strict=True):
        draw_map(ax, values / (values.max() or 1), title, 1).label_outer()
    figure.colorbar(ax.images[0], ax=figure.axes, label="share of the highest counter")


def draw_chains(paths: Mapping[str, Ints], target: int, grid_size: int, figure: Figure) -> None:
    """Draw the first four chains of each preset in `paths` on `figure`.

    Each of `paths` has shape (chains, sweeps, 2), on a square grid of side `grid_size`. The true
    position is (`target`, `target`).
    """
    for ax, (preset, chains) in zip(figure.subplots(1, len(paths)), paths.items(), strict=True):
        ax.plot(*chains[:4].T, ".-", linewidth=0.7, alpha=0.8)
        ax.plot(target, target, "kx", markersize=10, label="the boat")
        ax.set(title=f"{preset} machine", xlabel="x (cell)", ylabel="y (cell)", aspect=1)
        ax.set(xlim=(0, grid_size), ylim=(0, grid_size))
        ax.legend()


def draw_running_means(means: Mapping[int, Mapping[str, Floats]], figure: Figure) -> None:
    """Draw the 95% interval of `means` on `figure`, with a panel per 8-bit code.

    `means[code][source]` is the running fraction of ones in the bit streams of a random source,
    with shape (seeds, cycles).
    """
    for ax, (code, by_source) in zip(figure.subplots(1, len(means)), means.items(), strict=True):
        first_source, first_means = next(iter(by_source.items()))
        cycles = np.arange(1, first_means.shape[1] + 1)
        for index, (source, values) in enumerate(by_source.items()):
            low, high = np.quantile(values[:, ::20], (0.025, 0.975), axis=0)
            label = f"{source}: 95% of seeds"
            ax.fill_between(cycles[::20], low, high, color=f"C{index}", alpha=0.3, label=label)
        ax.plot(cycles, first_means[0], color="C0", label=f"{first_source}: one seed")
        ax.axhline(code / 256, color="black", linewidth=1, label=f"{code}/256")
        ax.set(xlabel="clocks", ylabel="share of ones", ylim=code / 256 + np.array([-0.06, 0.06]))
        ax.legend(loc="upper right", fontsize="small")


def draw_room_map(
    posterior: Floats, side_m: float, markers: Mapping[str, Floats], figure: Figure
) -> None:
    """Draw `posterior`, indexed [x][y], on `figure`, over a square room of side `side_m`.

    `markers` holds the (x, y) in metres of the `source`, and of the `machine` and `exact` peaks.
    """
    ax = figure.add_subplot(xlabel="x (m)", ylabel="y (m)")
    image = ax.imshow(posterior.T, cmap="Blues", origin="lower", extent=(0, side_m, 0, side_m))
    ax.plot(*markers["source"], "x", color="C3", label="the talker")
    ax.plot(*markers["machine"], "+", color="C1", markersize=11, label="the machine's peak")
    ax.plot(*markers["exact"], "o", color="C2", fillstyle="none", label="the exact peak")
    ax.legend(loc="lower right")
    figure.colorbar(image, label="probability")


def draw_machine_comparison(frame: DataFrame, column: str, label: str, figure: Figure) -> None:
    """Draw `column` against `steps` on `figure`, for each `machine` in `frame`.

    `label` is the label of the y axis.
    """
    ax = figure.add_subplot(xlabel="steps", ylabel=label, xscale="log", yscale="log")
    for name, rows in frame.groupby("machine"):
        ax.plot(rows.steps, rows[column], "o-", label=name)
    ax.grid(alpha=0.3)
    ax.legend()


def draw_speedups(frame: DataFrame, medians: DataFrame, answered: Series, figure: Figure) -> None:
    """Draw the speed-ups in `frame` and their `medians` against sigma on `figure`.

    The lower panel shows the fractions in `answered`.
    """
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    upper.plot(frame.sigma, frame.speed_up, ".", color="0.6", label="an utterance")
    upper.plot(medians.speed_up, "o-", label="median, in steps")
    upper.plot(medians.speed_up_in_cycles, "s--", label="median, in cycles with loading")
    upper.axhline(1000, color="black", linewidth=1, label="published")
    upper.set(ylabel="speed-up of slicing", yscale="log")
    upper.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    lower.bar(answered.index, answered, width=0.02)
    lower.set(xlabel="sigma (rad)", ylabel="share answered", ylim=(0, 1))


def draw_localization_maps(
    maps: Mapping[str, tuple[Floats, int]], row_count: int, figure: Figure
) -> None:
    """Draw `maps` on `figure` in `row_count` rows.

    Each map consists of a 2-D posterior and the flat index of the true cell.
    """
    axes = figure.subplots(row_count, len(maps) // row_count, sharex=True, sharey=True).flat
    for ax, (title, (posterior, truth)) in zip(axes, maps.items(), strict=True):
        draw_map(ax, posterior, title, 1)
        ax.plot(*np.unravel_index(truth, posterior.shape), "x", color="C3", label="the talker")
        ax.label_outer()
    figure.axes[0].legend(loc="upper left", fontsize="small")
    figure.colorbar(ax.images[0], ax=figure.axes, label="mean probability")


def draw_vote_maps(
    maps: Sequence[tuple[str, NDArray[Any]]], source_cells: ArrayLike, figure: Figure
) -> None:
    """Draw each (title, map) of `maps` on `figure`, and mark `source_cells` with circles.

    Each map is scaled to its own maximum.
    """
    style: dict[str, Any] = {"fillstyle": "none", "markersize": 12, "color": "C3"}
    for ax, (title, values) in zip(figure.subplots(1, len(maps)), maps, strict=True):
        draw_map(ax, values / (values.max() or 1), title, 1).label_outer()
        ax.plot(*np.transpose(source_cells), "o", label="a talker", **style)
    figure.axes[0].legend(loc="upper right", fontsize="small")
    figure.colorbar(ax.images[0], ax=figure.axes, label="share of the peak")


def draw_separation_error(frame: DataFrame, figure: Figure) -> None:
    """Draw `mse` against `sweep` on `figure`, for each `sampler` in `frame`."""
    ax = figure.add_subplot(xlabel="sweep", ylabel="mean squared error (steps²)", yscale="log")
    for name, rows in frame.groupby("sampler", sort=False):
        ax.plot(rows.sweep, rows.mse, "o-", label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(alpha=0.3)
    ax.legend()
