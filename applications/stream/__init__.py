"""Likelihoods that the host computes and streams in."""

from ...algorithms.job import Job
from ...design import Design
from ..base import Application, JobRequest
from .config import StreamConfig
from .job import build_job

__all__ = ["StreamApplication"]


class StreamApplication(Application):
    """The application of `model.kind = "stream"`."""

    config = StreamConfig

    def build_job(self, design: Design, request: JobRequest) -> Job:
        return build_job(design, request)
