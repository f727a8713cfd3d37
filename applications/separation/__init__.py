"""Source separation on the sampling machine (thesis chapter 9)."""

from importlib.resources import files

from ...algorithms.job import Job
from ...design import Design
from ...inputs.scenes import Scene
from ...inputs.workloads.separation import simulate_scene
from ..base import Application, JobRequest
from .config import SeparationConfig
from .job import build_job

__all__ = ["SeparationApplication"]


class SeparationApplication(Application):
    """The application of `model.kind = "separation"`."""

    config = SeparationConfig
    template = files(__name__) / "design.toml"

    def build_job(self, design: Design, request: JobRequest) -> Job:
        return build_job(design, request)

    def simulate_scene(self, design: Design) -> Scene:
        return simulate_scene(design)
