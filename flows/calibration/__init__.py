"""`calibrate`: the TLM's coefficients for a cell library, fitted to gate level."""

from .flow import CalibrationResult, calibrate

__all__ = ["CalibrationResult", "calibrate"]
