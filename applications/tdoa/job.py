"""The `tdoa` job: one frame, or one round of votes, of talkers in a simulated room."""

import numpy as np

from ...algorithms.job import Job, check_workload_size
from ...algorithms.ports import Evidence
from ...design import Design
from ...design.machine import MachineSection
from ...design.time_domain import TalkerWorkload
from ...inputs.audio.source_placement import find_true_lines, simulate_excerpt
from ...support.progress import track_progress
from ..base import JobRequest
from .config import TdoaConfig
from .model import TdoaModel


def build_job(design: Design, request: JobRequest) -> Job:
    """Return the job for `design` and `request`, with one result per simulated case."""
    section, workload = design.get_section(TdoaConfig), design.get_section(TalkerWorkload)
    request.reject_data(section.kind)
    model = TdoaModel(section)
    grid, sample_count = model.grid, model.count_samples(section.frames)
    check_workload_size(workload.count * max(8 * sample_count * len(grid.microphones), len(grid)))
    blueprint = model.build_blueprint(design.get_section(MachineSection), request.random_source)
    positions, evidence, exact = [], [], []
    for case in track_progress(range(workload.count), "scenes"):
        talker_positions, samples = simulate_excerpt(grid.config, workload, case, sample_count)
        positions.append(talker_positions)
        evidence.append(model.encode_evidence(samples))
        exact.append(model.compute_posterior(samples))
    truth = find_true_lines(grid.config, grid.points, np.array(positions))
    return Job(blueprint, Evidence.concatenate(evidence), np.array(exact), truth, grid=section.grid)
