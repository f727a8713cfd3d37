"""The charts of a gate-level power measurement."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..support.arrays import Floats

__all__ = ["draw_gate_level_energy", "draw_power_trace"]


def draw_gate_level_energy(ax: Axes, frame: pd.DataFrame, components: Sequence[str]) -> Axes:
    """Draw a stacked bar of the columns `components` for each module in `frame`; return `ax`.

    The column `tlm_energy_pj` is drawn as markers, unless it is empty.
    """
    frame = frame[::-1]
    energies = frame[list(components)].rename(columns=lambda name: name.removesuffix("_pj"))
    energies.plot.barh(stacked=True, ax=ax)
    if frame["tlm_energy_pj"].notna().any():
        ax.plot(frame["tlm_energy_pj"], range(len(frame)), "k|", markersize=14, label="TLM")
    ax.set(xlabel="energy (pJ)", ylabel="", xlim=(0, 1.05 * ax.dataLim.x1))
    ax.legend()
    return ax


def draw_power_trace(ax: Axes, power_mw: Floats, interval_us: float, duration_us: float) -> Axes:
    """Draw `power_mw`, the means over intervals of `interval_us`, against time; return `ax`.

    The last interval ends at `duration_us`.
    """
    edges_us = np.append(np.arange(len(power_mw)) * interval_us, duration_us)
    mean_mw = float(np.average(power_mw, weights=np.diff(edges_us)))
    label = f"{1e3 * interval_us:.4g} ns intervals, peak {power_mw.max():.3g} mW"
    ax.stairs(power_mw, edges_us, baseline=None, label=label)
    ax.axhline(mean_mw, color="k", linestyle="--", linewidth=1, label=f"mean {mean_mw:.3g} mW")
    ax.set(xlabel="time (µs)", ylabel="power (mW)", xlim=(0, edges_us[-1]))
    ax.set_ylim(0, 1.25 * float(power_mw.max()))
    ax.legend(loc="upper center", ncols=2)
    return ax
