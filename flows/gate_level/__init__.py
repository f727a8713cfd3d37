"""The `power` and `fpga` flows: synthesis to standard cells and to FPGA resources."""

from .flow import PowerResult, power
from .fpgas import FpgaResult, fpga
from .user_hdl import HdlPowerResult

__all__ = ["FpgaResult", "HdlPowerResult", "PowerResult", "fpga", "power"]
