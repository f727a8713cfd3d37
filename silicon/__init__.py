"""Synthesis, timing analysis and power simulation of HDL, independent of the Bayesian machines."""
