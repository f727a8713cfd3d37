"""Conversion of circuits to VHDL and Verilog, with their test benches."""
