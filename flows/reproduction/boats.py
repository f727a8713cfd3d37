"""Thesis chapter 4 and appendix B: the boat models, and the bit streams of an LFSR."""

from functools import partial

import numpy as np
from pandas import DataFrame

from ...algorithms.randomness import WordBuffer, load_random_source
from ...reports.paper_figures import draw_chains, draw_counter_maps, draw_running_means
from ...support.arrays import Floats
from ..running import run
from .experiment import Claim, Exhibit, Study

__all__ = ["measure_bit_streams", "sample_large_boat", "sweep_boat_stream_lengths"]

STREAM_LENGTHS = (5, 10, 20, 30, 50, 100, 200, 500, 1000)
ARRIVAL_RADIUS_CELLS = 30  # three of the distance sensors' sigmas
STREAM_CYCLES = 4000
STREAM_CODES = (25, 230)  # of 256
LFSR_SOURCES = ("lfsr", "lfsr-leap")


def sweep_boat_stream_lengths(study: Study) -> Exhibit:
    """Reproduce figure 4.10: the boat's posterior for each bit-stream length."""
    settings = {"machine.preset": "standard", "workload.count": study.select_size(200, 10)}
    runs = {n: run("boat", settings | {"machine.clocks": n}) for n in STREAM_LENGTHS}
    frame = DataFrame(
        {
            "clocks": cycles,
            "median_tv": np.median(np.minimum(result.tv, 1)),
            "agreement": (result.to_frame().eval("winner == exact_winner")).mean(),
        }
        for cycles, result in runs.items()
    )

    job = runs[STREAM_LENGTHS[-1]].job
    assert job.exact is not None and job.grid is not None
    maps = {f"{n:,} clocks": each.outcome.values[0].reshape(job.grid) for n, each in runs.items()}
    draw = partial(draw_counter_maps, maps | {"exact": job.exact[0].reshape(job.grid)})
    early, final = frame.set_index("clocks").median_tv[[50, 1000]]
    return Exhibit(
        "The boat's posterior, as the bit streams lengthen",
        f"The standard machine on {settings['workload.count']} boats; the first is drawn. "
        "The thesis gives no sigmas: these are 1.5 cells and 14°.",
        frame,
        [
            Claim("the shape has formed", "after 50 clocks", f"median TV {early:.2f}", early < 0.3),
            Claim("the result is final", "after 1,000", f"median TV {final:.3f}", final < 0.1),
        ],
        draw,
        (11, 4.4),
    )


def sample_large_boat(study: Study) -> Exhibit:
    """Reproduce figure 4.14: Gibbs chains on a grid of 1024 × 1024 cells."""
    chain_count, sweep_count = study.select_size(50, 2), 20
    settings = {
        "workload.count": chain_count,
        "workload.sweeps": sweep_count,
        "workload.position": [512, 512],
    }
    runs = {p: run("boat-gibbs", settings | {"machine.preset": p}) for p in ("thesis", "tuned")}
    paths = {preset: result.samples.reshape(chain_count, -1, 2) for preset, result in runs.items()}
    frame = DataFrame(
        {"machine": preset, "chain": chain, "sweep": sweep + 1, "x": x, "y": y}
        for preset, samples in paths.items()
        for chain, path in enumerate(samples)
        for sweep, (x, y) in enumerate(path)
    )
    arrived = {
        preset: (np.hypot(*(samples[:, -1] - 512).T) < ARRIVAL_RADIUS_CELLS).mean()
        for preset, samples in paths.items()
    }
    measured = (
        f"{arrived['thesis']:.0%} of chains arrive; {arrived['tuned']:.0%} on the tuned machine"
    )
    return Exhibit(
        "Gibbs sampling of a boat among 1024 × 1024 cells",
        f"{chain_count} chains from random starts; a colour for each of the first four. The thesis "
        f"gives no sigmas: these are 10 cells and 1°. To arrive is to end within "
        f"{ARRIVAL_RADIUS_CELLS} cells of the boat.",
        frame,
        [Claim("a chain reaches the boat", "within 20 sweeps", measured, arrived["thesis"] > 0.5)],
        partial(draw_chains, paths, 512, 1024),
        (9, 4.4),
    )


def measure_bit_streams(study: Study) -> Exhibit:
    """Reproduce figure B.1: the convergence of an LFSR's bit streams to their probabilities."""
    seed_count, cycles = study.select_size(1000, 100), np.arange(1, STREAM_CYCLES + 1)
    means: dict[tuple[str, int], Floats] = {}
    for rng in LFSR_SOURCES:
        words = WordBuffer(load_random_source(rng), seed_count, bit_width=8, seed=0).peek_words(
            STREAM_CYCLES
        )
        means |= {(rng, code): (words < code).cumsum(axis=1) / cycles for code in STREAM_CODES}
    errors = {key: np.abs(mean[:, -1] * 256 / key[1] - 1) for key, mean in means.items()}
    frame = DataFrame(
        {
            "rng": rng,
            "probability": code / 256,
            "rms_error": np.sqrt((error**2).mean()),
            "share_off_by_a_tenth": (error >= 0.1).mean(),
        }
        for (rng, code), error in errors.items()
    )

    by_code = {code: {rng: means[rng, code] for rng in LFSR_SOURCES} for code in STREAM_CODES}
    low, high, leap, _ = frame.itertuples()
    return Exhibit(
        "Bit streams from a 32-bit LFSR",
        f"{seed_count:,} seeds. The polynomial has the x term that the thesis's lacks in print.",
        frame,
        [
            Claim(
                "error of 25/256 after 4,000 clocks",
                "about 10%, for some seeds",
                f"10% or more for {low.share_off_by_a_tenth:.0%} of seeds; for "
                f"{leap.share_off_by_a_tenth:.0%} with lfsr-leap",
                low.share_off_by_a_tenth > 0.01,
            ),
            Claim(
                "error of 230/256",
                "smaller",
                f"{high.rms_error:.1%} rms, against {low.rms_error:.1%}",
                high.rms_error < low.rms_error,
            ),
        ],
        partial(draw_running_means, by_code),
        (10, 3.8),
    )
