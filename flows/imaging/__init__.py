"""`image`: an acoustic heat map of a recording, and the sources in it."""

from .flow import image
from .result import ImageResult

__all__ = ["ImageResult", "image"]
