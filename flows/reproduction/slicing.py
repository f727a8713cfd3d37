"""Thesis 6.6.1 and 6.6.2: the sliced machine against the standard one, on 64 × 64 cells."""

from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from pandas import DataFrame

from ... import tlm
from ...algorithms.codes import ProbabilityCode
from ...algorithms.exact import compute_kl_divergence
from ...algorithms.skip_ahead import simulate_counters
from ...design.machine import MachineSection
from ...reports.paper_figures import draw_machine_comparison, draw_room_map, draw_speedups
from ...support.progress import track_progress
from ..jobs import prepare
from ..running import run
from .experiment import Claim, Exhibit, Study

__all__ = [
    "compare_counter_sums",
    "compare_divergences",
    "compute_probability_map",
    "get_scene_settings",
    "measure_inference",
    "measure_speedup",
    "sweep_speedups",
]

SOURCE_POSITION = (1.2, 4.4)
SIDE_M = 6.4
SLICED = {"machine.preset": "thesis", "machine.threshold": 128}
STANDARD = {"machine.preset": "standard"}
SIGMA = 0.5  # at which the standard machine counts about as slowly as in the thesis
SIGMAS = (0.35, 0.4, 0.45, 0.5, 0.6, 0.7)
MAX_BLOCKS = 400  # of trials; a speed-up that needs more is a lower bound


def get_scene_settings(study: Study, sigma: float, seed: int = 0) -> dict[str, Any]:
    """Return the settings of thesis 6.5.4 for `study`, `sigma` and `seed`.

    Each column is normalised as in thesis 4.2.5.
    """
    return {
        "model.cells": study.select_size([64, 64], [16, 16]),
        "model.sigma": sigma,
        "machine.source": "stream",
        "machine.timeout": 1 << 20,
        "workload.positions": [SOURCE_POSITION],
        "workload.count": 1,
        "workload.seed": seed,
    }


def measure_inference(settings: dict[str, Any]) -> dict[str, float]:
    """Simulate one inference with `settings`. `steps` counts the array's active cycles."""
    _, job = prepare("ipd", settings)
    simulation = tlm.simulate(job.blueprint, job.evidence)
    outcome = simulation.outcome
    assert job.exact is not None
    return {
        "steps": simulation.machine.meters["core.control"].totals["steps"],
        "cycles": outcome.total_cycles,
        "sum": outcome.values.sum(),
        "kl": np.nan if outcome.status[0] else compute_kl_divergence(job.exact, outcome.values)[0],
        "uniform_kl": compute_kl_divergence(job.exact, 0 * outcome.values)[0],
    }


def compute_probability_map(study: Study) -> Exhibit:
    """Reproduce figure 6.14: the sliced machine's posterior over the room."""
    steps = study.select_size(5_000_000, 50_000)
    result = run("ipd", get_scene_settings(study, SIGMA) | SLICED | {"machine.clocks": steps})
    assert result.job.exact is not None and result.job.grid is not None
    maps = {"machine": result.posteriors[0], "exact": result.job.exact[0]}
    positions = (np.indices(result.job.grid).reshape(2, -1).T + 0.5) * SIDE_M / result.job.grid
    peaks = {name: positions[values.argmax()] for name, values in maps.items()}
    posterior = maps["machine"].reshape(result.job.grid)

    exact_distance, source_distance = (
        np.hypot(*(peaks["machine"] - other)) for other in (peaks["exact"], SOURCE_POSITION)
    )
    return Exhibit(
        f"The sliced machine's map after {steps:,} steps",
        f"The set-up of 6.5.4 with synthesised speech, at sigma {SIGMA}; the thesis gives none.",
        DataFrame({"x": positions[:, 0], "y": positions[:, 1], **maps}),
        [
            Claim(
                "peak, from the exact one",
                "very close",
                f"{exact_distance:.2f} m",
                exact_distance < 0.3,
            ),
            Claim(
                "peak, from the talker",
                "the same region",
                f"{source_distance:.2f} m",
                source_distance < 1,
            ),
        ],
        partial(draw_room_map, posterior, SIDE_M, peaks | {"source": np.array(SOURCE_POSITION)}),
        (6, 4.8),
    )


@cache
def _compare_machines(study: Study) -> DataFrame:
    """Run the standard and sliced machines for increasing step counts, sized by `study`.

    For the sliced machine, the step count limits the last slice.
    """
    lengths = 5 * 10 ** np.arange(1, study.select_size(7, 5))
    rows = [
        {"machine": name}
        | measure_inference(
            get_scene_settings(study, SIGMA) | machine | {"machine.clocks": int(cycle_count)}
        )
        for cycle_count in track_progress(lengths, "stream lengths")
        for name, machine in (("standard", STANDARD), ("sliced", SLICED))
    ]
    return DataFrame(rows).drop(columns="uniform_kl")


def _build_comparison(study: Study, column: str, label: str, claim: Claim) -> Exhibit:
    frame = _compare_machines(study)
    draw = partial(draw_machine_comparison, frame[frame["sum"] > 0], column, label)
    setup = f"The scene of figure 6.14, at sigma {SIGMA} and threshold 128."
    return Exhibit(f"Sliced against standard: {label}", setup, frame, [claim], draw)


def compare_counter_sums(study: Study) -> Exhibit:
    """Reproduce figure 6.15: the sum of all counters against the step count."""
    sums = _compare_machines(study).groupby("machine")["sum"].last()
    measured = f"{sums.sliced:,} against {sums.standard:,}"
    holds = sums.sliced > 1000 * sums.standard
    claim = Claim("sliced counts over 1,000 times more", "1.7e9 against 31,741", measured, holds)
    return _build_comparison(study, "sum", "sum of all counters", claim)


def compare_divergences(study: Study) -> Exhibit:
    """Reproduce figure 6.16: the KL divergence against the step count."""
    machines = dict(list(_compare_machines(study).groupby("machine")))
    sliced = machines["sliced"].query("kl <= 1.5 * kl.min()").iloc[0]
    standard = machines["standard"].dropna()
    # The standard machine's divergence falls steadily, so it can be interpolated.
    steps = np.exp(np.interp(-np.log(sliced.kl), -np.log(standard.kl), np.log(standard.steps)))
    claim = Claim(
        "steps to the same divergence",
        "5,000 against 5,000,000",
        f"{sliced.steps:,.0f} against {steps:,.0f}, to KL {sliced.kl:.3f}",
        steps > 500 * sliced.steps,
    )
    return _build_comparison(study, "kl", "KL divergence from exact (nats)", claim)


def sweep_speedups(study: Study) -> Exhibit:
    """Reproduce thesis 6.6.2: the speed-up from slicing, as a function of sigma."""
    sigmas, scene_count = study.select_size(SIGMAS, (0.4, 0.7)), study.select_size(20, 1)
    cases = [(sigma, seed) for sigma in sigmas for seed in range(scene_count)]
    frame = DataFrame(measure_speedup(study, *case) for case in track_progress(cases, "scenes"))
    medians = frame.groupby("sigma")[["speed_up", "speed_up_in_cycles"]].median()
    answered = frame.groupby("sigma").speed_up.count()
    curve = ", ".join(
        f"{median:,.0f}× at {sigma} ({answered[sigma]} of {scene_count})"
        for sigma, median in medians.speed_up.dropna().items()
    )
    description = "median speed-up by sigma (utterances answered)"
    published = "1,000×, for one frame and no stated sigma"
    return Exhibit(
        "Slicing's speed-up over sigma (6.6.2)",
        "The steps that the standard machine, with ideal random sources, needs to reach the "
        f"divergence at which the sliced one ends, over the sliced one's steps; {scene_count} "
        "utterances at the thesis's position. Where the sliced machine stalls, or is no better "
        "than a uniform guess, it has not answered, and there is no speed-up.",
        frame,
        [Claim(description, published, curve, medians.speed_up.max() > 500)],
        partial(draw_speedups, frame, medians, answered / scene_count),
        (9, 5),
    )


def measure_speedup(study: Study, sigma: float, seed: int) -> dict[str, Any]:
    """Return the speed-up from slicing at `sigma`, for the utterance generated from `seed`.

    `study` selects the size. The speed-up is a lower bound unless `reached` is true.
    """
    sliced = measure_inference(get_scene_settings(study, sigma, seed) | SLICED)
    steps, reached = np.nan, False
    if sliced["kl"] < sliced["uniform_kl"]:
        design, job = prepare("ipd", get_scene_settings(study, sigma, seed) | STANDARD)
        assert job.exact is not None
        code = ProbabilityCode(design.get_section(MachineSection).prob_bits)
        history = simulate_counters(job.evidence.values[0], code, np.random.default_rng(seed))
        for steps, counters in islice(history, MAX_BLOCKS):  # noqa: B007
            if reached := bool(compute_kl_divergence(job.exact[0], counters) <= sliced["kl"]):
                break
    io_cycles = 2 * np.prod(
        get_scene_settings(study, sigma)["model.cells"]
    )  # one slice in, and the counts out
    return {
        "sigma": sigma,
        "utterance": seed,
        "kl": sliced["kl"],
        "sliced_steps": sliced["steps"],
        "standard_steps": steps,
        "reached": reached,
        "speed_up": steps / (sliced["steps"] or 1),
        "speed_up_in_cycles": (steps + io_cycles) / sliced["cycles"],
    }
