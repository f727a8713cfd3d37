"""Figures 1 and 2 of the sketching paper (Fontaine et al., 2017)."""

from typing import Any

from matplotlib.figure import Figure

from ..imaging.study import ImagingStudy, imaging_study
from .experiment import Claim, Exhibit, Study

__all__ = ["compare_correlations", "compare_heat_maps"]

METHODS = ("dsm-paper", "dsm", "srp", "clean", "relax")
PAPER_BINS = 32  # of the band's 129, which would take 2.3 GB


def _run_imaging_study(
    study: Study, scene_count: int, microphones: tuple[int, ...]
) -> tuple[ImagingStudy, str]:
    """Run the imaging study on `scene_count` scenes, for the array sizes `microphones`.

    `study` holds the options. Return the result and a description of the set-up.
    """
    quick_sizes: dict[str, Any] = {"duration_s": 1, "step": 0.5, "paper_bins": 2}
    size = study.select_size({"paper_bins": PAPER_BINS}, quick_sizes)
    result = imaging_study(
        scene_count, voices=study.speech, microphones=microphones, methods=METHODS, **size
    )
    return result, (
        f"The paper's room, with {'recorded' if study.speech else 'synthesised'} speech. dsm-paper "
        f"is its method, on {size['paper_bins']} of the band's 129 bins; dsm is our pooled form."
    )


def compare_heat_maps(study: Study) -> Exhibit:
    """Reproduce figure 1: each method's heat map of five sources."""
    result, setup = _run_imaging_study(study, 1, study.select_size((50,), (5,)))
    frame = result.to_frame().drop(columns="seconds")
    scores = frame.set_index("method").correlation
    measured = f"correlation {scores['dsm-paper']:.2f} against {scores['srp']:.2f}"
    claim = Claim(
        "DSM's map against SRP's", "more accurate", measured, scores["dsm-paper"] > scores["srp"]
    )
    return Exhibit("Heat maps of five talkers", setup, frame, [claim], result.plot_maps, (13, 7))


def compare_correlations(study: Study) -> Exhibit:
    """Reproduce figure 2: the correlation with the ground truth, by microphone count."""
    scene_count = study.select_size(4, 1)
    result, setup = _run_imaging_study(
        study, scene_count, study.select_size((5, 10, 20, 50), (5, 10))
    )
    frame = result.summarize().drop(columns=["seconds", "seconds_std"])
    table = frame.pivot(index="microphones", columns="method")
    means, deviations = table.correlation, table.correlation_std.mean()
    greedy, paper = means[["clean", "relax"]].max(axis=1), means["dsm-paper"]

    def format_pairs(first: Any, second: Any) -> str:
        return ", ".join(f"{first[k]:.2f} against {second[k]:.2f} at {k}" for k in first.index)

    def draw_figure(figure: Figure) -> None:
        for ax, smoothed in zip(figure.subplots(1, 2), (False, True), strict=True):
            result.plot(ax, smoothed=smoothed)

    smooth = table.smoothed.loc[10:]
    greedy_deviation = deviations[["clean", "relax"]].min()
    claims = [
        Claim(
            "DSM against SRP, by microphones",
            "higher for all",
            format_pairs(paper, means.srp),
            (paper > means.srp).all(),
        ),
        Claim(
            "the better of CLEAN and RELAX against DSM",
            "higher from 10 up",
            format_pairs(greedy.loc[10:], paper),
            (greedy > paper).loc[10:].all(),
        ),
        Claim(
            "the same, with the maps smoothed as the truth is",
            "not stated",
            format_pairs(smooth[["clean", "relax"]].max(axis=1), smooth["dsm-paper"]),
            None,
        ),
        Claim(
            "DSM's deviation against theirs",
            "smaller",
            f"{deviations['dsm-paper']:.3f} against {greedy_deviation:.3f}",
            deviations["dsm-paper"] < greedy_deviation,
        ),
    ]
    setup += f" {scene_count} scenes, where the paper has 50."
    return Exhibit("Correlation with the ground truth", setup, frame, claims, draw_figure, (12, 4))
