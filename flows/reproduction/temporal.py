"""Thesis chapters 7 and 8: time-domain localisation on the thesis's machine."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pandas import DataFrame

from ... import tlm
from ...algorithms.blueprints.machine import BayesianMachine
from ...algorithms.blueprints.sinks.readout import Readout
from ...algorithms.job import Job
from ...algorithms.ports import Status
from ...reports.paper_figures import draw_localization_maps, draw_vote_maps
from ...support.arrays import Floats
from ..results import RunResult
from ..running import run
from .experiment import Claim, Exhibit, Study

__all__ = ["compare_frame_sizes", "compare_noise_levels", "count_votes"]

SINGLE_SOURCE = {"machine.preset": "thesis", "workload.positions": [[2.0625, 0.9375]]}  # 7.1.2
FRAME_SIZES = (2, 5, 10, 15, 20, 30, 50, 100)
SNRS_DB = (20, 10, 0, -10)
SOURCE_CELLS = ((8, 24), (24, 8))
CELL_M = 0.2


def _run_cases(study: Study, cases: Mapping[str, Mapping[str, Any]]) -> dict[str, RunResult]:
    count = {"workload.count": study.select_size(100, 2)}
    return {name: run("tdoa", {**SINGLE_SOURCE, **count, **keys}) for name, keys in cases.items()}


def _summarize_cases(results: Mapping[str, RunResult]) -> DataFrame:
    return DataFrame(
        {
            "case": name,
            "accuracy": result.accuracy,
            "median_peak": np.median(np.nan_to_num(result.posteriors).max(axis=1)),
            "stall_rate": result.stalled / len(result.ok),
            "cycles": result.outcome.cycles.mean(),
        }
        for name, result in results.items()
    )


def _compute_mean_maps(results: Mapping[str, RunResult]) -> dict[str, tuple[Floats, int]]:
    """Return the mean posterior on the 8 × 8 grid and the true cell for each of `results`."""
    maps = {}
    for name, result in results.items():
        assert result.job.truth is not None
        posterior = np.nan_to_num(result.posteriors).mean(axis=0).reshape(8, 8)
        maps[name] = posterior, int(result.job.truth[0])
    return maps


def compare_frame_sizes(study: Study) -> Exhibit:
    """Reproduce figure 7.6: the posterior map for each frame length."""
    results = _run_cases(
        study, {f"{size} samples": {"model.samples": size} for size in FRAME_SIZES}
    )
    frame = _summarize_cases(results)
    peaks = dict(zip(FRAME_SIZES, frame.median_peak, strict=True))
    return Exhibit(
        "Maps from frames of different lengths",
        "The set-up of 7.1.2 at sigma 24, on loud frames of synthesised speech. The shortest "
        "frame has 2 samples, where the thesis has 1. A stall counts as a miss.",
        frame,
        [
            Claim(
                "the peak's median probability, by samples",
                "high from 30",
                ", ".join(f"{peaks[size]:.2f} at {size}" for size in (2, 5, 10, 30)),
                peaks[2] < 0.8 < peaks[30],
            ),
            Claim(
                "the same at 100",
                "far higher than at 30",
                f"{peaks[100]:.2f} against {peaks[30]:.2f}",
                peaks[100] > peaks[30] + 0.05,
            ),
        ],
        partial(draw_localization_maps, _compute_mean_maps(results), 2),
        (10, 4.8),
    )


def compare_noise_levels(study: Study) -> Exhibit:
    """Reproduce figure 7.7: the posterior map for each signal-to-noise ratio."""
    results = _run_cases(study, {f"SNR {db} dB": {"workload.snr_db": db} for db in SNRS_DB})
    frame = _summarize_cases(results)
    measured = ", ".join(f"{row.accuracy:.0%} at {row.case}" for row in frame.itertuples())
    holds = frame.accuracy[1] > 0.8 > frame.accuracy.iloc[-1]
    return Exhibit(
        "Maps with noise added",
        "The thesis adds noise of 1, 2 and 10 steps, but does not give the signal's level; so "
        "these are ratios, over the whole utterance, of which the loudest frame is taken.",
        frame,
        [Claim("frames with the right cell", "robust, until the noise is high", measured, holds)],
        partial(draw_localization_maps, _compute_mean_maps(results), 1),
        (11, 3),
    )


def count_votes(study: Study) -> Exhibit:
    """Reproduce figure 8.3: two sources, localised by the votes of short frames."""
    settings = {
        "machine.preset": "thesis",
        "workload.positions": ((np.array(SOURCE_CELLS) + 0.5) * CELL_M).tolist(),
        "model.frames": study.select_size(50, 4),
    }
    count = study.select_size(12, 1)
    result = run("multi", settings | {"workload.count": count})
    banks, frames = result.outcome.values.reshape(-1, 32, 32), _compute_frame_posteriors(result.job)
    true_votes = np.column_stack([banks[:, x, y] for x, y in SOURCE_CELLS])
    others = banks.copy()
    others[:, *np.transpose(SOURCE_CELLS)] = 0
    frame = DataFrame(true_votes, columns=["votes_8_24", "votes_24_8"])
    frame["most_elsewhere"] = others.max(axis=(1, 2))

    # As in the thesis: the best frame for each source, and the frame with most nonzero cells.
    selected = [frames[:, x, y].argmax() for x, y in SOURCE_CELLS]
    selected.append(np.count_nonzero(frames, axis=(1, 2)).argmax())
    maps: list[tuple[str, Any]] = [(f"frame {index}", frames[index]) for index in selected]
    maps.append((f"votes of {len(frames)} frames", banks[0]))
    hits = int((true_votes.min(axis=1) > frame.most_elsewhere).sum())
    first, second, elsewhere = frame.median()
    return Exhibit(
        "Two talkers, by the votes of short frames",
        f"The set-up of 8.3.1 at sigma 24, for {count} pairs of synthesised utterances.",
        frame,
        [
            Claim(
                "the talkers lead: their votes; any other cell's",
                "16 and 15; at most 3",
                f"medians {first:g} and {second:g}; {elsewhere:g}. Both lead in {hits} of {count}",
                hits > count / 2,
            )
        ],
        partial(draw_vote_maps, maps, SOURCE_CELLS),
        (12, 3.1),
    )


def _compute_frame_posteriors(job: Job) -> Floats:
    """Return the posterior of each frame in the first result of `job`; zeros after a stall."""
    machine = job.blueprint
    assert isinstance(machine, BayesianMachine)
    readout_machine = replace(
        machine, sink=Readout(machine.core.line_count, machine.core.count_bits)
    )
    outcome = tlm.simulate(
        readout_machine, job.evidence.take_packets(machine.packets_per_result)
    ).outcome
    counts = outcome.values * (outcome.status == Status.OK)[:, np.newaxis]
    return np.asarray(counts / counts.sum(axis=1, keepdims=True).clip(1)).reshape(-1, 32, 32)
