"""Estimate a boat's position on a large grid by Gibbs sampling (thesis 4.3.2)."""

from importlib.resources import files

from ...algorithms.job import Job
from ...design import Design
from ..base import Application, JobRequest
from .config import BoatGibbsConfig
from .job import build_job

__all__ = ["BoatGibbsApplication"]


class BoatGibbsApplication(Application):
    """The application of `model.kind = "boat-gibbs"`."""

    config = BoatGibbsConfig
    template = files(__name__) / "design.toml"

    def build_job(self, design: Design, request: JobRequest) -> Job:
        return build_job(design, request)
