"""The maximum clock frequency of a design whose registers may use both clock edges."""

from dataclasses import replace

import numpy as np

from ...support.arrays import Bools
from ..cell_selection import Role
from ..netlist import CLOCK, ONE, Layout, Netlist
from ..timing import analyse_timing

__all__ = ["compute_fmax_mhz"]


def compute_fmax_mhz(netlist: Netlist) -> float | None:
    """Return the maximum clock frequency, or None if `netlist` has no path with a delay.

    A path between registers on opposite edges has half a period.
    """
    period_ns = analyse_timing(netlist).period_ns
    if len(clocks := netlist.input_ports[CLOCK]) > 1:
        roots = netlist.inputs[:, 0].copy()
        while (is_branch := netlist.roles[roots] == Role.CLOCK).any():
            roots[is_branch] = netlist.inputs[roots[is_branch], 0]
        rising, falling = ((netlist.roles == Role.FLIP_FLOP) & (roots == net) for net in clocks)
        for launching, capturing in ((rising, falling), (falling, rising)):
            period_ns = max(period_ns, 2 * _compute_path_delay(netlist, launching, capturing))
    return 1000 / period_ns if period_ns > 0 else None


def _compute_path_delay(netlist: Netlist, launching: Bools, capturing: Bools) -> float:
    """Return the longest delay from the registers `launching` to those `capturing`, with setup."""
    is_logic = netlist.roles == Role.LOGIC
    has_source = launching | np.any(netlist.inputs != ONE, axis=1) & is_logic
    while True:  # remove the logic that no launching register reaches
        is_reached = launching | is_logic & has_source[netlist.inputs].any(axis=1)
        if np.array_equal(is_reached, has_source):
            break
        has_source = is_reached
    is_retained = has_source[netlist.inputs] & (is_logic | capturing)[:, np.newaxis]
    paths = replace(netlist, inputs=np.where(is_retained, netlist.inputs, ONE), output_ports={})
    paths = replace(paths, layout=Layout(netlist.loads - paths.pin_loads))  # the same loads
    return analyse_timing(paths).period_ns
