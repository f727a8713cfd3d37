"""The separation job: one Markov chain per block of the simulated mixture."""

import numpy as np

from ...algorithms.blueprints.sampler.machine import assemble_sampler
from ...algorithms.blueprints.sampler.mixture import MixtureUnit
from ...algorithms.job import Job, check_workload_size
from ...algorithms.models.separation import whole_paths
from ...design import Design
from ...design.mixture import MixtureWorkload
from ...inputs.workloads.separation import block
from ..base import JobRequest
from .config import SeparationConfig, SeparatorSection

__all__ = ["build_job", "build_mixture_unit"]


def build_job(design: Design, request: JobRequest) -> Job:
    """Return the job for `design` and `request`, with the packets of the simulated workload."""
    request.reject_data("separation")
    model, workload = design.get_section(SeparationConfig), design.get_section(MixtureWorkload)
    settings = design.get_section(SeparatorSection)
    unit = build_mixture_unit(model, settings)
    machine = assemble_sampler(unit, settings, request.random_source)
    check_workload_size(
        workload.count * workload.sweeps * model.block * (3 * unit.column_count + unit.source_count)
    )
    sound = np.array([block(design, case).sound for case in range(workload.count)])
    return Job(machine, machine.encode_chains(unit.encode_beats(sound), workload.sweeps))


def build_mixture_unit(model: SeparationConfig, machine: SeparatorSection) -> MixtureUnit:
    """Return the blueprint of the mixture unit for `machine` and the paths of `model`."""
    delays, gains = whole_paths(model)
    return MixtureUnit(
        delays, gains, model.block, model.sample_bits, machine.sigma, machine.intervals
    )
