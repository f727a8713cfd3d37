"""The `tdoa` machine for close pairs of microphones (thesis 7.2)."""

from importlib.resources import files
from typing import TYPE_CHECKING

from ..tdoa import TdoaApplication
from .config import TdoaPairsConfig

if TYPE_CHECKING:
    from ..localization.search import Localization, SearchRequest

__all__ = ["TdoaPairsApplication"]


class TdoaPairsApplication(TdoaApplication):
    """The application of `model.kind = "tdoa-pairs"`."""

    config = TdoaPairsConfig
    template = files(__name__) / "design.toml"

    def locate_sources(self, search: SearchRequest) -> Localization:
        from .localizer import locate_sources  # slow to import, and only `localize` needs it

        return locate_sources(search)
