"""A package per `model.kind`, registered under the entry-point group `bitbayes.applications`."""

from ..algorithms.job import Job
from ..algorithms.models.fusion import build_fusion_job
from ..design.sections import ModelSection
from .base import Application, JobRequest, load_application

__all__ = [
    "Application",
    "Job",
    "JobRequest",
    "ModelSection",
    "build_fusion_job",
    "load_application",
]
