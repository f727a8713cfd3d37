"""`sweep`: run a design at every combination of the values of some keys."""

from .flow import sweep
from .result import SweepResult

__all__ = ["SweepResult", "sweep"]
