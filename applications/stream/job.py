"""The job of a `stream` design."""

import numpy as np

from ...algorithms.job import Job, check_workload_size
from ...algorithms.models.fusion import build_fusion_job
from ...algorithms.models.precomputed import PrecomputedLikelihoods
from ...design import Design
from ...design.machine import MachineSection
from ..base import JobRequest
from .config import StreamConfig


def build_job(design: Design, request: JobRequest) -> Job:
    """Return the job of `design` for the model or likelihoods in `request`.

    If `request` has neither, the likelihoods are random.
    """
    request.reject_data("stream")
    section, count = design.get_section(StreamConfig), design.workload.count
    model, observations = request.model, request.observations
    if model is None:
        model = PrecomputedLikelihoods(np.array(section.prior or [1.0] * section.lines))
        if observations is None:
            check_workload_size(count * section.columns * section.lines)
            generator = np.random.default_rng(design.workload.seed)
            observations = generator.beta(4, 1, (count, section.columns, section.lines))
    return build_fusion_job(
        model, observations, design.get_section(MachineSection), request.random_source
    )
