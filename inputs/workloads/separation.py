"""The separation workload: talkers in a simulated room, recorded one block at a time."""

from typing import NamedTuple

import numpy as np

from ...algorithms.geometry import to_xyz
from ...algorithms.mixing import Paths
from ...algorithms.models.separation import get_positions, whole_paths
from ...design import Design
from ...design.mixture import MixtureSection, MixtureWorkload
from ...support.arrays import Floats
from ..audio.source_placement import record_talkers
from ..scenes import Scene

WALL_MARGIN_M = 0.5  # the minimum distance from a talker to a wall


class Block(NamedTuple):
    sound: Floats  # (microphones, samples), with a peak of 1
    truth: Floats  # (talkers, samples), at emission time and at the level of the nearest microphone


def block(design: Design, case: int = 0) -> Block:
    """Simulate the block with index `case` of the workload of `design`.

    The source signals are periodic, so the block is circular, as the machine assumes.
    """
    model, workload = design.get_section(MixtureSection), design.get_section(MixtureWorkload)
    settling_samples = whole_paths(model)[0].max() + workload.rt60_s * model.sample_rate_hz
    scene = _simulate_case(
        design, case, model.block, repeats=int(settling_samples) // model.block + 3
    )
    sound = scene.samples[-2 * model.block : -model.block].T
    paths = Paths.from_free_field(scene.positions, scene.microphones, model.speed_of_sound)
    max_gains = paths.gains.max(axis=1, keepdims=True) / np.sqrt(4 * np.pi)
    peak = np.abs(sound).max() or 1.0
    return Block(sound / peak, scene.signals[:, : model.block] * max_gains / peak)


def simulate_scene(design: Design) -> Scene:
    """Simulate a recording of `workload.duration_s` seconds for `design`."""
    duration_s = design.get_section(MixtureWorkload).duration_s
    return _simulate_case(
        design, 0, max(round(duration_s * design.get_section(MixtureSection).sample_rate_hz), 4)
    )


def _simulate_case(design: Design, case: int, sample_count: int, repeats: int = 1) -> Scene:
    model, workload = design.get_section(MixtureSection), design.get_section(MixtureWorkload)
    generator = np.random.default_rng([workload.seed, case])
    positions, microphones = get_positions(model)
    if workload.positions:
        positions = to_xyz(workload.positions, float(microphones[:, 2].mean()))
    area = [
        *(positions.min(axis=0)[:2] - WALL_MARGIN_M),
        *(positions.max(axis=0)[:2] + WALL_MARGIN_M),
    ]
    return record_talkers(
        model,
        workload,
        area,
        positions,
        sample_count,
        generator,
        repeats=repeats,
        whole_samples=workload.whole_samples,
    )
