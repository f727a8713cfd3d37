"""`separate`: recover each source's signal from a recording, on a simulated machine."""

from .flow import separate
from .result import SeparateResult

__all__ = ["SeparateResult", "separate"]
