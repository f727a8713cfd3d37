"""Placement of talkers in a simulated room, and their recording by a design's microphones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...algorithms.geometry import compute_centre, compute_distances, to_xyz
from ...design import Design
from ...design.acoustics import ArraySection, LocalizerSection, SoundWorkload
from ...design.time_domain import TalkerWorkload, TimeDomainSection
from ...support.arrays import Floats, Ints
from ..scenes import Room, Scene, check_scene_size
from .source_signals import generate_signal

__all__ = [
    "compute_room_floor",
    "draw_positions",
    "find_true_lines",
    "record_talkers",
    "resolve_positions",
    "simulate_excerpt",
    "simulate_scene",
]

TALKER_RANGE_M = 1.5  # from the array, in a search for azimuths
ROOM_BOUNDS_M = (-2.9, -2.6, 3.5, 3.8)  # relative to the array, in such a search
MIN_TALKER_SEPARATION = 0.15  # of random talkers, as a fraction of the area's shorter side
EXCERPT_MARGIN_S = 0.3  # extra audio from which a case's highest-energy excerpt is selected


def record_talkers(
    section: ArraySection,
    workload: SoundWorkload,
    floor: Sequence[float],
    positions: Floats,
    sample_count: int,
    generator: np.random.Generator,
    *,
    repeats: int = 1,
    whole_samples: bool = False,
) -> Scene:
    """Simulate the recording of a talker at each of `positions`.

    Args:
        section: The microphones, the sample rate and the speed of sound.
        workload: The source signal, the RT60 and the SNR.
        floor: The room's (x0, y0, x1, y1) in metres.
        positions: Rows of (x, y, z).
        sample_count: The length of each source signal.
        generator: The random generator for signals and noise.
        repeats: How many times each source signal is played.
        whole_samples: Round the delays to whole samples; see `Room.record`.
    """
    microphones, rate = to_xyz(section.microphones), section.sample_rate_hz
    all_points = np.vstack([microphones, positions])
    check_scene_size(sample_count * repeats, len(all_points), rate)
    signals = [generate_signal(workload.source, sample_count, rate, generator) for _ in positions]
    return Room.from_area(floor, all_points, workload.rt60_s, section.speed_of_sound).record(
        np.tile(signals, repeats),
        positions,
        microphones,
        rate,
        snr_db=workload.snr_db,
        generator=generator,
        whole_samples=whole_samples,
    )


def compute_room_floor(section: LocalizerSection) -> Sequence[float]:
    """Return the (x0, y0, x1, y1) of the simulated room for `section`."""
    if not section.azimuths:
        return section.area
    return list(np.tile(_compute_search_centre(section)[:2], 2) + ROOM_BOUNDS_M)


def simulate_scene(design: Design) -> Scene:
    """Return the simulated scene for the first case of the time-domain `design`.

    Its length is the workload's `duration_s`.
    """
    section, workload = design.get_section(TimeDomainSection), design.get_section(TalkerWorkload)
    sample_count = max(round(workload.duration_s * section.sample_rate_hz), 1)
    return _simulate_case(section, workload, 0, sample_count)


def _simulate_case(
    section: LocalizerSection, workload: TalkerWorkload, case_index: int, sample_count: int
) -> Scene:
    generator = np.random.default_rng([workload.seed, case_index])
    if workload.positions:
        positions = resolve_positions(section, workload.positions)
    else:
        positions = _draw_separated_positions(section, workload, generator)
    scene = record_talkers(
        section, workload, compute_room_floor(section), positions, sample_count, generator
    )
    errors_db = workload.gain_error_db * generator.uniform(-1, 1, len(section.microphones))
    return replace(scene, samples=scene.samples * 10 ** (errors_db / 20))


def simulate_excerpt(
    section: LocalizerSection, workload: TalkerWorkload, case_index: int, sample_count: int
) -> tuple[Floats, Floats]:
    """Simulate case `case_index` of `workload` in the room and array of `section`.

    Returns:
        The source positions, and the `sample_count` samples with the highest energy, within ±1.
    """
    rate = section.sample_rate_hz
    settling_samples = workload.count_settling_samples(rate)
    scene = _simulate_case(
        section,
        workload,
        case_index,
        settling_samples + round(EXCERPT_MARGIN_S * rate) + sample_count,
    )
    energy = np.cumsum((scene.samples[settling_samples:] ** 2).sum(axis=1))
    samples = scene.samples[
        settling_samples + (energy[sample_count:] - energy[:-sample_count]).argmax() :
    ][:sample_count]
    return scene.positions, samples / (np.abs(samples).max() or 1.0)


def find_true_lines(
    section: LocalizerSection, candidates: Floats, positions: Floats
) -> Ints | None:
    """Return, per case, the index of the element of `candidates` nearest to `positions`.

    `positions` has shape (cases, talkers, 3). The index is −1 for a position outside the area of
    `section`. Return None if there are several talkers.
    """
    if positions.shape[1] > 1:
        return None
    plane = positions[:, 0, :2]
    is_inside = ((section.area[:2] <= plane) & (plane <= section.area[2:])).all(axis=1)
    nearest = [compute_distances(talker, candidates).argmin() for talker in positions]
    return np.where(is_inside | bool(section.azimuths), nearest, -1)


def resolve_positions(section: LocalizerSection, points: Sequence[Sequence[float]]) -> Floats:
    """Return `points` as rows of (x, y, z); z defaults to the search height of `section`."""
    return to_xyz(points, _compute_search_centre(section)[2])


def _compute_search_centre(section: LocalizerSection) -> Floats:
    return compute_centre(to_xyz(section.microphones), section.height)


def draw_positions(
    section: LocalizerSection,
    count: int,
    generator: np.random.Generator,
    *,
    on_centres: bool = False,
) -> Floats:
    """Return `count` positions drawn with `generator` from the search area of `section`.

    For an azimuth search, they lie on a circle around the array. If `on_centres` is true, each
    position is a cell's centre or one of the grid's azimuths.
    """
    if section.azimuths:
        steps = generator.uniform(0, section.azimuths, count)
        angles = (np.floor(steps) if on_centres else steps) * 2 * np.pi / section.azimuths
        centre = _compute_search_centre(section)[:2]
        plane = centre + TALKER_RANGE_M * np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        # The margin keeps talkers away from the walls and the microphones.
        fractions = generator.uniform(1 / 16, 15 / 16, (count, 2))
        if on_centres:
            fractions = (np.floor(fractions * section.cells) + 0.5) / section.cells
        plane = section.area[:2] + fractions * np.subtract(section.area[2:], section.area[:2])
    return resolve_positions(section, plane.tolist())


def _draw_separated_positions(
    section: LocalizerSection, workload: TalkerWorkload, generator: np.random.Generator
) -> Floats:
    candidates = draw_positions(
        section, 64 * workload.talkers, generator, on_centres=workload.on_centres
    )
    min_distance = MIN_TALKER_SEPARATION * np.subtract(section.area[2:], section.area[:2]).min()
    selected = [0]
    while len(selected) < workload.talkers:  # the first distant candidate, else the farthest
        distances = compute_distances(candidates, candidates[selected]).min(axis=1)
        selected.append(int(np.minimum(distances, min_distance).argmax()))
    return candidates[selected]
