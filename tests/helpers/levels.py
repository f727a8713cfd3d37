"""The RTL simulators, as pytest parameters."""

import pytest

HDL_LEVELS = [
    "rtl",
    pytest.param("ghdl", marks=pytest.mark.needs("ghdl")),
    pytest.param("verilator", marks=pytest.mark.needs("verilator")),
]
