"""Wires and clock trees, estimated from a placement or read from a SPEF file."""

from .annotation import annotate_netlist
from .clock_tree import compute_sink_pulse_pj
from .estimate import lay_out_netlist
from .spef import read_spef

__all__ = ["annotate_netlist", "compute_sink_pulse_pj", "lay_out_netlist", "read_spef"]
