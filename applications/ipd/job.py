"""The `ipd` job, in which each case is several frames of one source in a simulated room."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...algorithms.blueprints.machine import BayesianMachine
from ...algorithms.job import Job, check_workload_size
from ...algorithms.models.fusion import build_fusion_job
from ...algorithms.randomness import RandomSource
from ...design import Design
from ...design.acoustics import SoundWorkload
from ...design.machine import MachineSection
from ...inputs.audio.source_placement import (
    compute_room_floor,
    draw_positions,
    find_true_lines,
    record_talkers,
    resolve_positions,
)
from ...inputs.audio.source_signals import compute_source_digest
from ...inputs.scenes import Scene
from ...support.arrays import Floats
from ...support.progress import track_progress
from ..base import JobRequest
from .config import IpdConfig
from .learned_phases import load_phase_model
from .model import PhaseModel
from .sensor_width import resolve_sensor_bits

EXCERPT_S = 0.4  # a case is the highest-energy frames of this much audio
MAX_FRAMES = 8  # per simulated case
PEAK_LEVEL = 0.5  # of a case at a front end, relative to full scale
# The audio does not depend on these keys, so a sweep over them simulates each room once.
NON_ACOUSTIC_KEYS = (
    "sigma",
    "floor",
    "sensor_bits",
    "cells",
    "sample_bits",
    "bypass_dbfs",
    "buffer_samples",
)


def build_job(design: Design, request: JobRequest) -> Job:
    """Return the job for `design` and `request`, with one inference per simulated case."""
    request.reject_data("ipd")
    design = resolve_sensor_bits(design)
    section, workload = design.get_section(IpdConfig), design.get_section(SoundWorkload)
    model, frame_count = load_phase_model(section), min(section.frames, MAX_FRAMES)
    sample_count = section.window * len(section.microphones) * section.front_end
    check_workload_size(
        workload.count
        * max(frame_count * max(2 * model.column_count, sample_count), len(model.prior))
    )
    defaults = {name: IpdConfig.model_fields[name].default for name in NON_ACOUSTIC_KEYS}
    acoustics = section.model_copy(update=defaults | {"frames": frame_count})
    single_case = workload.model_copy(update={"count": 1, "repeats": 1})
    source_digest = compute_source_digest(workload.source)
    case_indices = track_progress(range(workload.count), "scenes")
    cases = [
        _simulate_case(acoustics, single_case, source_digest, case_index)
        for case_index in case_indices
    ]
    positions, observations = map(np.array, zip(*cases, strict=True))
    machine = design.get_section(MachineSection)
    if section.front_end:
        job = build_front_end_job(model, observations, machine, request.random_source)
    else:
        job = build_fusion_job(model, observations, machine, request.random_source, section.frames)
    truth = find_true_lines(section, model.candidates, positions)
    is_ring = section.azimuths and len(section.elevations_deg) == 1
    return replace(job, truth=truth, grid=(section.azimuths,) if is_ring else section.grid)


def build_front_end_job(
    model: PhaseModel, samples: Floats, machine: MachineSection, random: RandomSource | None = None
) -> Job:
    """Return a job that runs `model` and its front end on `samples`, one inference per case.

    Args:
        model: A model with `front_end` set.
        samples: Shape (cases, frames, window, microphones), within ±1.
        machine: The `[machine]` section.
        random: A random source that replaces the design's.
    """
    full_scale = 1 << (model.config.sample_bits - 1)  # the exact model also gets the ADC's output
    samples = np.rint(samples * full_scale).clip(-full_scale, full_scale - 1) / full_scale
    phases = np.array([model.measure_phases(frames) for frames in samples])
    job = build_fusion_job(model, phases, machine, random, model.config.frames)
    assert isinstance(job.blueprint, BayesianMachine)
    system = model.build_front_end(job.blueprint)
    evidence = system.encode_inferences(samples.reshape(len(samples), -1, samples.shape[-1]))
    return replace(job, blueprint=system, evidence=evidence)


def simulate_scene(design: Design) -> Scene:
    """Simulate the first case of `design` for the workload's `duration_s`."""
    section, workload = design.get_section(IpdConfig), design.get_section(SoundWorkload)
    return _simulate_room(
        section, workload, 0, max(round(workload.duration_s * section.sample_rate_hz), 1)
    )


@lru_cache(maxsize=4096)
def _simulate_case(
    section: IpdConfig, workload: SoundWorkload, _source_digest: str, case_index: int
) -> tuple[Floats, Floats]:
    """Simulate case `case_index` of `workload` for the model `section`.

    Return the source positions and the phases, or the frames if the model has a front end.
    `_source_digest` is used only in the cache key.
    """
    hop = section.window if section.front_end else section.window // 2
    settling_samples = workload.count_settling_samples(section.sample_rate_hz)
    length = (
        settling_samples + round(EXCERPT_S * section.sample_rate_hz) + (section.frames + 1) * hop
    )
    scene = _simulate_room(section, workload, case_index, length)
    windows = np.lib.stride_tricks.sliding_window_view(
        scene.samples[settling_samples:], section.window, 0
    )
    frames = windows[::hop].swapaxes(1, 2)
    energy = np.convolve((frames**2).sum(axis=(1, 2)), np.ones(section.frames), "valid")
    selected = frames[energy.argmax() :][: section.frames]
    if section.front_end:
        return scene.positions, selected * (PEAK_LEVEL / (np.abs(selected).max() or 1.0))
    return scene.positions, PhaseModel(section).measure_phases(selected)


def _simulate_room(
    section: IpdConfig, workload: SoundWorkload, case_index: int, sample_count: int
) -> Scene:
    generator = np.random.default_rng([workload.seed, case_index])
    # Always drawn, so that the source signal does not depend on whether positions are given.
    random_positions = draw_positions(section, 1, generator)
    positions = (
        resolve_positions(section, workload.positions) if workload.positions else random_positions
    )
    return record_talkers(
        section, workload, compute_room_floor(section), positions, sample_count, generator
    )
