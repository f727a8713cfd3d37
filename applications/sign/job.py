"""The `sign` job: one inference per talker, for each case in a simulated room."""

import numpy as np

from ...algorithms.blueprints.sources.sign_correlator import SignCorrelatorSource
from ...algorithms.job import Job, check_workload_size
from ...algorithms.ports import Evidence
from ...algorithms.reference.sources.onset_detector import OnsetDetector
from ...design import Design
from ...design.machine import MachineSection
from ...design.time_domain import TalkerWorkload
from ...inputs.audio.source_placement import find_true_lines, simulate_excerpt
from ...support.progress import track_progress
from ..base import JobRequest
from .config import SignConfig
from .model import SignModel

MAX_CASE_S = 4.0


def build_job(design: Design, request: JobRequest) -> Job:
    """Return the job for `design` and `request`, with one inference per simulated talker.

    The evidence is fixed before the run, so its clear commands use the exact model's winners.
    """
    request.reject_data("sign")
    section, workload = design.get_section(SignConfig), design.get_section(TalkerWorkload)
    model = SignModel(section)
    blueprint = model.build_blueprint(design.get_section(MachineSection), request.random_source)
    grid, source = model.grid, blueprint.source
    assert isinstance(source, SignCorrelatorSource)
    block_count = min(section.samples, round(MAX_CASE_S * section.sample_rate_hz)) // section.block
    sample_count = max(block_count, 1) * section.block
    check_workload_size(
        workload.count * max(sample_count * source.microphone_count, workload.talkers * len(grid))
    )

    detector = OnsetDetector(source)
    # The cases are one stream, so each starts with the previous one's onsets in the delay lines.
    history_length = model.lag_count - 1
    onsets = np.zeros((history_length, len(section.microphones)), np.int64)
    positions, evidence, exact = [], [], []
    for case in track_progress(range(workload.count), "scenes"):
        talker_positions, audio = simulate_excerpt(grid.config, workload, case, sample_count)
        samples = model.quantize_samples(audio)
        onsets = np.vstack([onsets[-history_length:], detector.process_batch(samples).signs])
        posteriors, winners = model.compute_posteriors(source, onsets, len(talker_positions))
        positions.append(talker_positions)
        evidence += [
            source.encode_blocks(samples, last=True),
            *map(source.encode_clear_command, winners[:-1]),
        ]
        exact.append(posteriors)
    return Job(
        blueprint,
        Evidence.concatenate(evidence),
        np.concatenate(exact),
        find_true_lines(grid.config, grid.points, np.array(positions)),
        grid=section.grid,
    )
