"""Thesis 6.6.3 to 6.6.6: sweeps of the KL divergence against the counter threshold."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from pandas import DataFrame, Series

from ..sweeps import sweep
from .experiment import Claim, Exhibit, Study

__all__ = [
    "compare_probability_bits",
    "compare_random_sources",
    "compare_sensor_bits",
    "compare_slice_widths",
]

THRESHOLD = "machine.threshold"
BASE_SETTINGS = {
    "machine.preset": "thesis",
    "machine.source": "table",  # so that each column is normalised, as in 4.2.5
    "machine.timeout": (1 << 31) - 1,
    "workload.positions": [[1.2, 4.4]],
    "workload.count": 1,
}


def _sweep_threshold(
    study: Study,
    title: str,
    settings: Mapping[str, Any],
    vary: Mapping[str, Sequence[Any]],
    check_claims: Callable[[DataFrame, DataFrame], list[Claim]],
) -> Exhibit:
    """Sweep the counter threshold and the keys in `vary`, and return the exhibit `title`.

    `settings` override the design, and `study` selects the size. `check_claims` receives the KL
    divergences and the cycle counts, with one row per threshold.
    """
    thresholds = [1 << bits for bits in study.select_size((7, 9, 11, 13, 15, 17), (7, 9))]
    run_count, jobs = study.select_size((20, None), (2, 1))
    settings = {**BASE_SETTINGS, **settings, "workload.repeats": run_count}
    result = sweep("ipd", settings, vary={**vary, THRESHOLD: thresholds}, jobs=jobs)
    frame = result.to_frame()[[*result.keys, "kl", "tv", "stall_rate", "cycles"]]
    kl, cycles = (
        frame.pivot(index=THRESHOLD, columns=list(vary), values=v) for v in ("kl", "cycles")
    )

    def draw_figure(figure: Figure) -> None:
        ax = result.plot(figure.add_subplot(), THRESHOLD, "kl")
        ax.set_xscale("log", base=2)
        ax.set_yscale("log")

    setup = f"The set-up of 6.5.4 at sigma 0.7, with columns normalised; means of {run_count} runs."
    return Exhibit(title, setup, frame, check_claims(kl, cycles), draw_figure, (8.5, 4.2))


def _format_series(values: Series, format_spec: str = ".2g") -> str:
    return ", ".join(f"{value:{format_spec}} at {key}" for key, value in values.items())


def _check_decrease(description: str, values: Series) -> Claim:
    return Claim(description, "falls", _format_series(values), values.iloc[-1] < values.iloc[0])


def compare_probability_bits(study: Study) -> Exhibit:
    """Reproduce figure 6.17: the divergence for each probability width."""

    def check_claims(kl: DataFrame, _: DataFrame) -> list[Claim]:
        series = {
            "KL at the highest threshold, by bits": kl.iloc[-1].dropna(),
            "KL at 16 bits, by threshold": kl[16].iloc[[0, -1]],
        }
        return [_check_decrease(description, values) for description, values in series.items()]

    vary = {"machine.prob_bits": [3, 4, 6, 8, 10, 16]}
    return _sweep_threshold(
        study, "Bits of a probability", {"model.sensor_bits": 4}, vary, check_claims
    )


def compare_sensor_bits(study: Study) -> Exhibit:
    """Reproduce figure 6.18: the divergence for each sensor width."""

    def check_claims(kl: DataFrame, _: DataFrame) -> list[Claim]:
        last = kl.iloc[-1]
        ratios = last.xs(4, level=1) / last.xs(10, level=1)
        description = "KL with 4 sensor bits over that with 10, by probability bits"
        return [Claim(description, "about 1", _format_series(ratios), ratios.between(0.5, 2).all())]

    vary = {"machine.prob_bits": [4, 6, 8], "model.sensor_bits": [4, 10]}
    return _sweep_threshold(study, "Bits of a sensor", {}, vary, check_claims)


def compare_random_sources(study: Study) -> Exhibit:
    """Reproduce figure 6.19: the divergence with LFSRs and with ideal random sources."""

    def check_claims(kl: DataFrame, _: DataFrame) -> list[Claim]:
        ratios = kl[8, "lfsr"] / kl[8, "ideal"]
        description = "KL with LFSRs over that with ideal sources, at 8 bits"
        measured = f"{ratios.min():.2g} to {ratios.max():.2g} over the thresholds"
        return [Claim(description, "16, at threshold 2^16", measured, ratios.max() > 8)]

    vary: dict[str, list[Any]] = {"machine.prob_bits": [2, 6, 8], "machine.rng": ["lfsr", "ideal"]}
    return _sweep_threshold(
        study, "LFSRs against ideal sources", {"model.sensor_bits": 8}, vary, check_claims
    )


def compare_slice_widths(study: Study) -> Exhibit:
    """Reproduce figure 6.20: the divergence for each number of columns per slice."""

    def check_claims(kl: DataFrame, cycles: DataFrame) -> list[Claim]:
        counts = cycles.iloc[0]
        measured, holds = _format_series(counts, ",.0f"), counts.iloc[-1] > counts.min()
        return [
            _check_decrease("KL at threshold 128, by columns", kl.iloc[0]),
            Claim("cycles there", "rise for wide slices", measured, holds),
        ]

    vary = {"machine.columns_per_slice": [2, 5, 10, 20, 50]}
    return _sweep_threshold(study, "Columns per slice", {}, vary, check_claims)
