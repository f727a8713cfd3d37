"""Top-view charts of a localisation result, over an area or around the array."""

import numpy as np
from matplotlib.axes import Axes

from ..support.arrays import Floats

__all__ = ["draw_localization"]

SOURCE_COLOUR, MAP_COLOURS = "#d62728", "Blues"


def draw_localization(
    ax: Axes,
    *,
    support: Floats,
    sources: Floats,
    mirrors: Floats | None,
    microphones: Floats,
    area: tuple[float, float, float, float] | None,
    title: str,
) -> Axes:
    """Draw the `support` map, `microphones` and `sources` on `ax`, and return `ax`.

    Args:
        ax: The axes to draw on.
        support: Values from 0 to 1, indexed [x][y] with an `area`, else by azimuth from 0.
        sources: Rows of (x, y) with an `area`, else of (azimuth_deg,).
        mirrors: The mirror images of `sources`, or None.
        microphones: Rows of (x, y, z) in metres.
        area: (x0, y0, x1, y1) in metres, or None for a polar plot around the array.
        title: The chart's title.
    """
    points, images = sources, sources[:0] if mirrors is None else mirrors
    if area:
        _draw_area_map(ax, support, area)
    else:
        _draw_polar_map(ax, support, microphones)
        points, images = (_to_plot_points(microphones, angles, 1.0) for angles in (points, images))
    ax.plot(*microphones[:, :2].T, "k^", markersize=6, label="microphones", clip_on=False)
    for markers, label, alpha in ((points, "sources", 1.0), (images, "mirror images", 0.4)):
        if len(markers):
            ax.plot(
                *markers.T,
                "o",
                color=SOURCE_COLOUR,
                alpha=alpha,
                label=label,
                ms=13,
                mfc="none",
                mew=2,
            )
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1.5}
    for point, source in zip(points, sources, strict=True):
        text = f"({source[0]:.2f}, {source[1]:.2f})" if area else f"{source[0]:.1f}°"
        ax.annotate(text, point, (0, 13), textcoords="offset points", ha="center", bbox=box)
    ax.set(aspect="equal", title=title)
    ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.12 if area else 0), ncols=4, frameon=False
    )
    return ax


def _draw_area_map(ax: Axes, support: Floats, area: tuple[float, float, float, float]) -> None:
    x0, y0, x1, y1 = area
    values = support if support.size else np.zeros((1, 1))
    image = ax.imshow(
        values.T, MAP_COLOURS, origin="lower", extent=(x0, x1, y0, y1), vmin=0, vmax=1
    )
    ax.figure.colorbar(image, ax=ax, label="support")
    ax.set(xlabel="x (m)", ylabel="y (m)")


def _draw_polar_map(ax: Axes, support: Floats, microphones: Floats) -> None:
    circle = np.linspace(0, 360, 361)
    inner, outer = (_to_plot_points(microphones, circle, level) for level in (0.0, 1.0))
    for ring in (inner, outer):
        ax.plot(*ring.T, color="0.8", linewidth=0.8)
    if support.size:
        azimuths_deg = np.arange(len(support)) * (360 / len(support))
        levels = np.interp(circle, azimuths_deg, support, period=360)
        lobe = _to_plot_points(microphones, circle, levels)
        ax.fill(*np.vstack([lobe, inner[::-1]]).T, alpha=0.6, lw=0, label="support")
    for azimuth, name in {0: "0° (+x)", 90: "90° (+y)", 180: "180°", 270: "270°"}.items():
        x, y = _to_plot_points(microphones, np.array(azimuth), 1.3)[0]
        ax.text(x, y, name, color="0.4", ha="center", va="center")
    ax.margins(0.15)
    ax.set_axis_off()  # axes in metres would imply a range estimate


def _to_plot_points(microphones: Floats, azimuths_deg: Floats, levels: Floats | float) -> Floats:
    """Convert the support `levels` at `azimuths_deg` to (x, y) plot coordinates.

    The circle of level 0 encloses `microphones`.
    """
    centre = microphones[:, :2].mean(axis=0)
    inner_radius = 1.3 * np.linalg.norm(microphones[:, :2] - centre, axis=1).max()
    offsets = inner_radius * (1 + 2 * levels) * np.exp(1j * np.radians(azimuths_deg.ravel()))
    return np.asarray(centre + np.column_stack([offsets.real, offsets.imag]))
