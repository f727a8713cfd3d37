"""The `tdoa` machine with a vote accumulator, for several sources (thesis chapter 8)."""

from importlib.resources import files

from ..tdoa import TdoaApplication
from .config import MultiConfig

__all__ = ["MultiApplication"]


class MultiApplication(TdoaApplication):
    """The application of `model.kind = "multi"`."""

    config = MultiConfig
    template = files(__name__) / "design.toml"
