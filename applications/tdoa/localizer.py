"""Localisation on the thesis's time-domain machine (7.1), with its vote accumulator (8)."""

from typing import Any

import numpy as np

from ... import tlm
from ...algorithms.geometry import select_farthest_points
from ...algorithms.localization.coherence_test import has_coherent_signal
from ...algorithms.ports import Status
from ...design.machine import MachineSection
from ...support.arrays import Ints
from ...support.errors import InputError
from ...support.progress import track_progress
from ..localization.search import MAX_SOURCES, Localization, RunCost, SearchRequest
from ..localization.time_domain import (
    FORMATTING_STEP,
    HIGH_RATE_HZ,
    MAX_MICROPHONES,
    build_design,
    build_localization,
    is_compact,
    resample_recording,
)
from ..widths import record_widths
from .config import TdoaConfig
from .model import TdoaModel

__all__ = ["COMPACT_FRAMING", "locate_by_votes", "locate_sources"]

MAX_FRAMES_PER_ROUND = 50  # as in the thesis
DEFAULT_CELL_COUNT = 32
# For a compact array: 4 ms of every 25 ms, and more ties, because many lines have equal lags.
COMPACT_FRAMING = {"sample_rate_hz": HIGH_RATE_HZ, "samples": 192, "hop": 1200, "ties": 16}
HOST_STEPS = (
    FORMATTING_STEP,
    "test that the microphone signals are coherent",
    "sum of the rounds of votes, and its peaks",
)


def locate_sources(search: SearchRequest) -> Localization:
    """Return the sources for `search`, located by per-frame voting.

    At most `MAX_MICROPHONES` well-separated microphones are used.
    """
    positions = search.recording.microphones
    framing = COMPACT_FRAMING if is_compact(positions) else {}
    return locate_by_votes(
        search, select_farthest_points(positions, MAX_MICROPHONES), kind="multi", **framing
    )


def locate_by_votes(
    search: SearchRequest, microphone_indices: Ints, **model_keys: Any
) -> Localization:
    """Return the peaks of the summed votes over equal segments of `search.recording`.

    Args:
        search: The recording and the search region.
        microphone_indices: The recording's microphones that the machine uses.
        **model_keys: Keys of the `[model]` section, including `kind`.
    """
    draft = build_design(search, microphone_indices, DEFAULT_CELL_COUNT, **model_keys)
    audio = resample_recording(draft, search, microphone_indices)
    draft_model = TdoaModel(draft.get_section(TdoaConfig))
    frame_count = max((len(audio) - draft_model.count_samples(1)) // draft_model.config.hop + 1, 0)
    frames_per_round = max(frame_count // max(-(-frame_count // MAX_FRAMES_PER_ROUND), 1), 2)
    design = build_design(
        search, microphone_indices, DEFAULT_CELL_COUNT, frames=frames_per_round, **model_keys
    )
    model = TdoaModel(section := design.get_section(TdoaConfig))
    grid, sample_count = model.grid, model.count_samples(section.frames)
    if section.frames > frame_count:
        raise InputError(
            f"the recording is {search.recording.duration_s:.3g} s long, but this machine needs "
            f"at least {sample_count / audio.rate:.3g} s"
        )

    blueprint = model.build_blueprint(design.get_section(MachineSection))
    cost = RunCost(record_widths(design, blueprint))
    votes = np.zeros(len(grid))
    for first_frame in track_progress(
        range(0, frame_count - section.frames + 1, section.frames), "votes"
    ):
        samples = (
            audio.read(first_frame * section.hop, first_frame * section.hop + sample_count)
            / audio.peaks.max()
        )
        simulation = tlm.simulate(blueprint, model.encode_evidence(samples.clip(-1, 1)))
        cost.add_simulation(simulation)
        if simulation.outcome.status[0] == Status.OK:
            votes += simulation.outcome.values[0]

    votes *= has_coherent_signal(audio.iter_blocks(), grid.pairs, int(np.abs(grid.lags).max()))
    threshold = 0 if search.source_count else np.nextafter(section.threshold * votes.max(), 0)
    lines = grid.find_peaks(votes, search.source_count or MAX_SOURCES, threshold)
    return build_localization(cost, [grid.points[line] for line in lines], votes, HOST_STEPS)
