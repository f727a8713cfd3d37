"""The hardware in MyHDL, its conversion to VHDL and Verilog, and the HDL simulators' drivers."""

from .bundles import AxiStream, CountStream, RowStream
from .circuit import (
    Bits,
    Bundle,
    Each,
    In,
    Leaf,
    Out,
    Processes,
    Signature,
    Structure,
    Wire,
    leaf,
    wire,
)
from .parts import build_part, register_part
from .parts.sinks.sequential import build_sequential_sink

__all__ = [
    "AxiStream",
    "Bits",
    "Bundle",
    "CountStream",
    "Each",
    "In",
    "Leaf",
    "Out",
    "Processes",
    "RowStream",
    "Signature",
    "Structure",
    "Wire",
    "build_part",
    "build_sequential_sink",
    "leaf",
    "register_part",
    "wire",
]
