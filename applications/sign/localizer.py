"""Localisation on the sign machine, for microphones distributed around the area."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ... import tlm
from ...algorithms.blueprints.sources.sign_correlator import SignCorrelatorSource
from ...algorithms.geometry import select_farthest_points
from ...algorithms.localization.noise_gate import NoiseGate
from ...algorithms.models.search_grid import SearchGrid
from ...algorithms.ports import Evidence, Outcome, Status
from ...design import Design
from ...design.machine import MachineSection
from ...inputs.audio.resampling import ResampledRecording
from ...support.arrays import Floats, Ints
from ...support.errors import InputError
from ...support.progress import track_progress
from ..localization.search import Localization, RunCost, SearchRequest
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
from .config import SignConfig
from .model import SignModel

__all__ = ["locate_sources"]

CELL_COUNT_RANGE, CELL_M = (64, 160), 0.1
DEFAULT_NYQUIST_HZ = 8000.0
ARRAY_SHARPNESS = 12.0  # summed over columns; a stochastic array stalls on much smaller products
HOST_STEPS = (FORMATTING_STEP, "choice of each inference's peak, which the next one clears")
NOISE_GATE_STEP = "a noise gate, as no source stood out of the whole recording"
GATED_CONTRAST_FACTOR = 1.3  # the fewer the onsets, the likelier a chance agreement
AMBIGUITY_THRESHOLD = 0.5

Scaling = Callable[[Floats], Floats]  # scales samples to within ±1


def locate_sources(search: SearchRequest) -> Localization:
    """Return the sources that sign correlation locates in the recording of `search`.

    If the whole recording yields no source, retry on the segments that pass the noise gate.
    """
    microphone_indices = select_farthest_points(search.recording.microphones, MAX_MICROPHONES)
    design = _build_sign_design(search, microphone_indices)
    audio = resample_recording(design, search, microphone_indices)
    source_count = search.source_count or 1
    result = _run_machine(design, audio, lambda samples: samples / audio.peaks, source_count)
    if len(result.sources):
        return result
    contrast = GATED_CONTRAST_FACTOR * SignModel(design.get_section(SignConfig)).contrast
    gated_design = _build_sign_design(search, microphone_indices, contrast=contrast)
    gate = NoiseGate.from_blocks(audio.iter_blocks())
    gated_result = _run_machine(gated_design, audio, gate.gate_samples, source_count)
    return result.merge_retry(replace(gated_result, host_steps=(*HOST_STEPS, NOISE_GATE_STEP)))


def _run_machine(
    design: Design, audio: ResampledRecording, scale: Scaling, source_count: int
) -> Localization:
    """Run `design` on `audio` after applying `scale`, and locate up to `source_count` sources."""
    model = SignModel(design.get_section(SignConfig))
    blueprint, grid = model.build_blueprint(design.get_section(MachineSection)), model.grid
    source = blueprint.source
    assert isinstance(source, SignCorrelatorSource)
    if not source.history_length <= len(audio) <= source.max_sample_count:
        is_short = len(audio) < source.history_length
        limit = (
            f"at least {source.history_length / audio.rate:.3g}"
            if is_short
            else f"at most {source.max_sample_count / audio.rate:.3g}"
        )
        raise InputError(
            f"this sign machine needs {limit} s of audio, not {audio.recording.duration_s:.3g} s"
        )

    def iter_evidence() -> Iterator[Evidence]:
        """Yield the recording, then clear commands. Each is computed from the previous result."""
        yield from _encode_recording(model, source, audio, scale)
        for request_count in range(1, source_count):
            if len(source_counts := _mask_source_counts(grid, host.outcome())) < request_count:
                return
            yield source.encode_clear_command(int(source_counts[-1].argmax()))

    host, machine = tlm.connect(blueprint, iter_evidence())
    host.system.run()

    cost = RunCost(record_widths(design, blueprint))
    source_counts = _mask_source_counts(grid, host.outcome())
    cost.add_simulation(tlm.Simulation(machine, host.outcome()))
    normalized = [counts / counts.max() for counts in source_counts]
    support = np.max([np.zeros(len(grid)), *normalized], axis=0)
    points = [_compute_centroid(grid, counts) for counts in source_counts]
    result = build_localization(cost, points, support, HOST_STEPS)
    return replace(result, ambiguity_threshold=AMBIGUITY_THRESHOLD)


def _build_sign_design(
    search: SearchRequest, microphone_indices: Ints, **model_keys: Any
) -> Design:
    """Return the design for `search` and `microphone_indices`, sized for the recording.

    `model_keys` override the defaults of the `[model]` section.
    """
    model_keys["kind"] = "sign"
    upper_hz = search.band_hz[1] if search.band_hz else 0
    if upper_hz > DEFAULT_NYQUIST_HZ or is_compact(search.recording.microphones):
        model_keys["sample_rate_hz"] = HIGH_RATE_HZ
    cell_count = int(np.clip(round(search.side_m / CELL_M), *CELL_COUNT_RANGE))

    draft = build_design(search, microphone_indices, cell_count, **model_keys)
    section = draft.get_section(SignConfig)
    model_keys["samples"] = (
        int(search.recording.duration_s * section.sample_rate_hz) + section.block
    )
    if not draft.get_section(MachineSection).is_log_domain:
        model_keys["sharpness"] = min(
            ARRAY_SHARPNESS / len(section.resolved_pairs), section.sharpness
        )
    return build_design(search, microphone_indices, cell_count, **model_keys)


def _encode_recording(
    model: SignModel, source: SignCorrelatorSource, audio: ResampledRecording, scale: Scaling
) -> Iterator[Evidence]:
    """Yield `audio`, after applying `scale`, as evidence for `model` and its `source`.

    The samples are truncated to a whole number of correlator blocks.
    """
    end, block_length = (
        length - length % source.block_size for length in (len(audio), audio.block_length)
    )
    for start in track_progress(range(0, end, block_length), "sound"):
        samples = model.quantize_samples(scale(audio.read(start, start + block_length)).clip(-1, 1))
        yield source.encode_blocks(samples, last=start + block_length >= end)


def _mask_source_counts(grid: SearchGrid, outcome: Outcome) -> list[Ints]:
    """Return each source's counts in `outcome`, zeroed near earlier sources on `grid`."""
    source_counts, is_candidate = [], np.ones(len(grid), bool)
    for counts, status in zip(outcome.values, outcome.status, strict=True):
        if status != Status.OK or not counts[is_candidate].any():
            break
        source_counts.append(counts * is_candidate)
        is_candidate &= ~grid.get_neighbour_mask(int(source_counts[-1].argmax()))
    return source_counts


def _compute_centroid(grid: SearchGrid, counts: Ints) -> Floats:
    """Return the weighted centre (x, y, z) of the highest peak of `counts` on `grid`.

    Adjacent lines span some of the same lags, so a peak is a plateau.
    """
    is_near = grid.compute_grid_distances(int(counts.argmax())) <= 2
    weights = (counts[is_near] / counts.max()) ** 4
    return np.asarray(np.average(grid.points[is_near], axis=0, weights=weights))
