"""The RTL simulators, MyHDL, GHDL and Verilator, behind one protocol."""

from . import ghdl, myhdl_simulator, verilator
from .base import HardwareError, Simulator, Testbench

__all__ = ["SIMULATORS", "HardwareError", "Simulator", "Testbench"]

SIMULATORS: dict[str, Simulator] = {"rtl": myhdl_simulator, "ghdl": ghdl, "verilator": verilator}
