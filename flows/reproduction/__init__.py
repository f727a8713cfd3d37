"""`reproduce`: compare the papers' figures and tables with their published values."""

from .flow import reproduce
from .result import ReproduceResult

__all__ = ["ReproduceResult", "reproduce"]
