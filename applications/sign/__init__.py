"""Sound localisation from the signs of whitened samples, for widely spaced microphones."""

from collections.abc import Iterator
from importlib.resources import files
from typing import TYPE_CHECKING

from ...algorithms.geometry import compute_spacing
from ...algorithms.job import Job
from ...design import Design
from ...inputs.audio.source_placement import simulate_scene as simulate_scene
from ...inputs.scenes import Scene
from ...support.arrays import Floats
from ..base import Application, JobRequest
from .config import SignConfig
from .job import build_job

if TYPE_CHECKING:
    from ..localization.search import Localization, SearchRequest

__all__ = ["SignApplication"]

MIN_SPACING_M = 0.5  # above this spacing, time differences locate better than phase differences


class SignApplication(Application):
    """The application of `model.kind = "sign"`."""

    config = SignConfig
    template = files(__name__) / "design.toml"

    def build_job(self, design: Design, request: JobRequest) -> Job:
        return build_job(design, request)

    def describe_ports(self, design: Design) -> Iterator[str]:
        yield design.get_section(SignConfig).describe_lines()

    def simulate_scene(self, design: Design) -> Scene:
        return simulate_scene(design)

    def locate_sources(self, search: SearchRequest) -> Localization:
        from .localizer import locate_sources  # slow to import, and only `localize` needs it

        return locate_sources(search)

    def score_array(
        self, microphones: Floats, area: tuple[float, float, float, float] | None
    ) -> float:
        return 2.0 if area and compute_spacing(microphones) > MIN_SPACING_M else 0.0
