"""The layout of a routed netlist, from its extracted parasitics."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...support.errors import InputError
from ..netlist import ONE, Layout, Netlist
from .spef import Parasitics

__all__ = ["annotate_netlist"]


def annotate_netlist(
    netlist: Netlist, parasitics: Parasitics, nets_by_name: Mapping[str, int]
) -> Netlist:
    """Return `netlist` with the wire capacitances of `parasitics`. No clock tree is added.

    Args:
        netlist: The routed design.
        parasitics: The result of `read_spef`.
        nets_by_name: The net of each name in the design, such as `core/sum[3]`. Names that an
            `assign` connects share a net, and their capacitances add.

    Raises:
        InputError: If a named net that a gate reads is not in `parasitics`.
    """
    capacitances, is_annotated = np.zeros(len(netlist)), np.zeros(len(netlist), bool)
    for name, spef_net in parasitics.nets.items():
        if (net := nets_by_name.get(name, ONE)) > ONE:
            capacitances[net] += spef_net.capacitance_pf
            is_annotated[net] = True

    is_read = np.bincount(netlist.inputs.ravel(), minlength=len(netlist)) > 0
    required = {net: name for name, net in nets_by_name.items() if net > ONE and is_read[net]}
    if missing := [name for net, name in required.items() if not is_annotated[net]]:
        raise InputError(
            f"cannot use {parasitics.path}: it lacks {len(missing)} of the {len(required)} nets of "
            f"{netlist.name}, such as {missing[0]}; it is truncated, or is of another netlist "
            f"(its *DESIGN is {parasitics.design})"
        )
    if parasitics.includes_pins:
        capacitances = np.maximum(capacitances - netlist.pin_loads, 0.0)
    return replace(netlist, layout=Layout(capacitances))
