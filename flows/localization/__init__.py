"""`localize`: locate the sound sources in a recording, on a simulated machine."""

from .flow import localize
from .result import LocalizeResult

__all__ = ["LocalizeResult", "localize"]
