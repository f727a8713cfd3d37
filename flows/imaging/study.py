"""The sketching paper's Monte Carlo study of each method's accuracy."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ...algorithms.imaging.evaluation import correlate_with_truth
from ...algorithms.imaging.methods import METHODS
from ...inputs.paper_scenes import AREA, HEIGHT_M, MICROPHONES, TALKERS, simulate_paper_scene
from ...inputs.scenes import Scene
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike
from ...support.progress import track_progress
from .flow import image
from .result import ImageResult

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["ImagingStudy", "Trial", "image_paper_scene", "imaging_study"]

BAND_HZ = (1000.0, 3000.0)


@dataclass(frozen=True)
class Trial:
    """The accuracy of one method on one scene, with an array of `microphones` microphones."""

    seed: int
    method: str
    microphones: int
    correlation: float  # of the map with the smoothed ground truth
    smoothed: float  # the correlation with the map smoothed too
    seconds: float  # CPU time


@dataclass(frozen=True, eq=False)
class ImagingStudy:
    """The result of `imaging_study`."""

    trials: list[Trial]
    example: dict[str, ImageResult]  # each method on the first scene, with the largest array
    talkers: Floats  # the true positions in that scene

    def to_dict(self) -> dict[str, Any]:
        """Return the trials as a JSON-compatible dictionary."""
        return {"trials": [asdict(trial) for trial in self.trials]}

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row per trial."""
        import pandas as pd

        return pd.DataFrame(self.trials)

    def summarize(self) -> pd.DataFrame:
        """Return the means and standard deviations over the scenes, per method and array size."""
        groups = self.to_frame().groupby(["method", "microphones"], sort=False)
        measures = groups[["correlation", "smoothed", "seconds"]]
        return measures.mean().join(measures.std(ddof=0).add_suffix("_std")).reset_index()

    def plot(self, ax: Axes | None = None, *, smoothed: bool = False) -> Axes:
        """Draw the mean correlations (the paper's figure 2) on `ax`.

        If `smoothed` is true, use the correlations of the smoothed maps.
        """
        from ...reports.imaging import draw_correlations
        from ...support.plots import get_axes

        return draw_correlations(get_axes(ax), self.summarize(), list(self.example), smoothed)

    def plot_maps(self, figure: Figure) -> Figure:
        """Draw the paper's figure 1 on `figure`: each method's map of the first scene."""
        from ...reports.imaging import add_map_axes, draw_true_positions

        axes = add_map_axes(figure, len(self.example))
        for ax, result in zip(axes, self.example.values(), strict=True):
            draw_true_positions(result.plot(ax), self.talkers)
        return figure


def imaging_study(
    scenes: int = 10,
    *,
    voices: Sequence[PathLike] = (),
    microphones: Sequence[int] = (5, 10, 20, 50),
    methods: Sequence[str] = tuple(METHODS),
    paper_bins: int | None = 32,
    duration_s: float = 10.0,
    step: float = 0.1,
    seed: int = 0,
) -> ImagingStudy:
    """Run each of `methods` with each array size on simulated scenes, and score the maps.

    Args:
        scenes: The number of scenes. Their seeds are `seed`, `seed` + 1, and so on.
        voices: Audio files that the talkers loop. With none, the speech is synthesised.
        microphones: The array sizes.
        paper_bins: How many of the band's 129 bins `dsm-paper` uses. None, for all, needs 2.3 GB.
        duration_s: The length of each recording.
        step: The grid step, in metres.
    """
    if scenes < 1 or not methods or not microphones:
        raise InputError(
            "scenes must be at least 1, and methods and microphones must not be empty; "
            f"got {scenes}, {list(methods)} and {list(microphones)}"
        )
    if not all(2 <= microphone_count <= MICROPHONES for microphone_count in microphones):
        raise InputError(f"microphones must be from 2 to {MICROPHONES}; got {list(microphones)}")
    trials, example, talkers = [], {}, []
    for scene_seed in track_progress(range(seed, seed + scenes), "scenes"):
        scene = simulate_paper_scene(scene_seed, voices, duration_s)
        for microphone_count, method in product(microphones, methods):
            options = {"bins": paper_bins, "alpha": 1.0} if method == "dsm-paper" else {}
            start = time.process_time()
            result = image_paper_scene(scene, microphone_count, method=method, step=step, **options)
            seconds = time.process_time() - start
            correlations = correlate_with_truth(result.x, result.y, result.map, scene.positions)
            trials.append(Trial(scene_seed, method, microphone_count, *correlations, seconds))
            if (scene_seed, microphone_count) == (seed, max(microphones)):
                example[method], talkers = result, scene.positions.tolist()
    return ImagingStudy(trials, example, np.array(talkers))


def image_paper_scene(scene: Scene, microphones: int = MICROPHONES, **options: Any) -> ImageResult:
    """Return the acoustic map of `scene`, computed from its first `microphones` channels.

    `options` override the paper's settings.
    """
    settings: dict[str, Any] = {"height": HEIGHT_M, "band_hz": BAND_HZ, "sources": TALKERS}
    recording = scene.samples[:, :microphones], scene.rate
    return image(recording, scene.microphones[:microphones], AREA, **settings | options)
