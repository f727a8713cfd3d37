"""Sound localisation from time differences of arrival (thesis 7.1)."""

from collections.abc import Iterator
from importlib.resources import files
from typing import TYPE_CHECKING

from ...algorithms.job import Job
from ...design import Design
from ...inputs.audio.source_placement import simulate_scene as simulate_scene
from ...inputs.scenes import Scene
from ..base import Application, JobRequest
from .config import TdoaConfig
from .job import build_job

if TYPE_CHECKING:
    from ..localization.search import Localization, SearchRequest

__all__ = ["TdoaApplication"]


class TdoaApplication(Application):
    """The application of `model.kind = "tdoa"`."""

    config = TdoaConfig
    template = files(__name__) / "design.toml"

    def build_job(self, design: Design, request: JobRequest) -> Job:
        return build_job(design, request)

    def describe_ports(self, design: Design) -> Iterator[str]:
        yield design.get_section(TdoaConfig).describe_lines()

    def simulate_scene(self, design: Design) -> Scene:
        return simulate_scene(design)

    def locate_sources(self, search: SearchRequest) -> Localization:
        from .localizer import locate_sources  # slow to import, and only `localize` needs it

        return locate_sources(search)
