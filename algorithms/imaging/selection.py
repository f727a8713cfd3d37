"""Frame selection: excludes the noise floor and electrical clicks from an image."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...support.arrays import Bools, Complexes, Floats, Ints
from .survey import MIN_RELATIVE_COHERENCE, Survey, SurveyAccumulator

__all__ = ["Selection"]

STEP_DB = 1.5  # frames are accumulated per level, so one pass serves any selection
FLOOR_MARGIN_STEPS = 2
FLOOR_QUANTILES = (0.5, 0.125)  # candidate noise floors, as quantiles of the frame levels
FLOOR_COHERENCE = 0.3  # relative to the coherence of the louder frames
MIN_COMMON_MODE = 0.95  # a click's common-mode fraction, averaged over the bins
# More common-mode frames than this indicate a source on the array's axis, not a click.
MAX_CLICK_FRACTION, MAX_CLICK_FRAMES = 0.02, 4
SIGNIFICANT_COHERENCE = 10  # times 1 / frame count, the coherence of uncorrelated channels


@dataclass(frozen=True, eq=False)
class Selection:
    """The frames to image: all except the noise floor and clicks."""

    survey: Survey  # the statistics of the selected frames
    is_quiet: Bools  # one flag per frame
    is_click: Bools

    @classmethod
    def from_spectra(cls, spectra: Iterable[Complexes]) -> Selection:
        """Classify each frame of `spectra` in one pass, and return the resulting selection."""
        accumulators: dict[int, SurveyAccumulator] = {}
        batch_classes = []
        for batch in spectra:
            batch_classes.append(_classify_frames(batch))
            for frame_class in np.unique(batch_classes[-1]).tolist():
                frames = batch[:, batch_classes[-1] == frame_class]
                accumulators.setdefault(frame_class, SurveyAccumulator()).add(frames)
        classes = np.concatenate(batch_classes) if batch_classes else np.empty(0, int)
        is_click = _detect_clicks(classes, accumulators)
        is_quiet = np.isin(classes, _find_floor_classes(classes[~is_click], accumulators))
        survey = _survey_classes(classes[~is_click & ~is_quiet], accumulators)
        return cls(survey, is_quiet, is_click)

    def select_frames(self, spectra: Iterable[Complexes]) -> Iterator[Complexes]:
        """Yield the selected frames of `spectra`.

        `spectra` is a second pass over the classified audio, and may contain any bins.
        """
        remaining = ~self.is_quiet & ~self.is_click
        for batch in spectra:
            mask, remaining = np.split(remaining, [batch.shape[1]])
            if mask.any():
                yield batch if mask.all() else batch[:, mask]


def _classify_frames(spectra: Complexes) -> Ints:
    """Return the class index of each frame of `spectra`.

    The index is twice the frame's level in `STEP_DB` steps, plus 1 if the frame is common-mode. The
    level sums the norms of the bins, not their powers, so that hum does not dominate it.
    """
    parts = spectra.view(np.float32)
    norms = np.maximum(np.sqrt(np.vecdot(parts, parts)), np.finfo(np.float32).tiny)
    common_mode = (np.abs(spectra.sum(axis=2)) / norms).mean(axis=0) / np.sqrt(spectra.shape[2])
    steps = np.floor(20 / STEP_DB * np.log10(norms.sum(axis=0)))
    return np.asarray(2 * steps + (common_mode > MIN_COMMON_MODE), np.int16)


def _survey_classes(classes: Ints, accumulators: dict[int, SurveyAccumulator]) -> Survey:
    selected = (accumulators[frame_class] for frame_class in np.unique(classes).tolist())
    return sum(selected, SurveyAccumulator()).compute_survey()


def _detect_clicks(classes: Ints, accumulators: dict[int, SurveyAccumulator]) -> Bools:
    """Return a mask of the frames that are clicks, given their `classes` and `accumulators`.

    Common-mode frames are clicks if they are few, are the loudest, and mask other coherent sound.
    """
    is_click = classes % 2 == 1
    max_click_count = max(MAX_CLICK_FRACTION * len(classes), MAX_CLICK_FRAMES)
    if not 0 < is_click.sum() <= max_click_count or not is_click[classes.argmax()]:
        return np.zeros(len(classes), bool)
    # A frame next to a click mixes it with other sound. Exclude it only if its class is rare.
    adjacent = classes[ndimage.binary_dilation(is_click)].tolist()
    rare = [key for key in adjacent if accumulators[key].frame_count <= MAX_CLICK_FRAMES]
    is_click |= np.isin(classes, rare)
    if is_click.all():
        return np.zeros(len(classes), bool)
    rest = _survey_classes(classes[~is_click], accumulators)
    return np.asarray(is_click & (rest.coherence.max() > SIGNIFICANT_COHERENCE / rest.frame_count))


def _find_floor_classes(classes: Ints, accumulators: dict[int, SurveyAccumulator]) -> Ints:
    """Return the noise-floor classes among `classes`, using the statistics in `accumulators`.

    The quiet classes are the noise floor if they are far less coherent than the loud classes. Only
    the bins in which the loud frames are coherent are compared.
    """
    for quantile in FLOOR_QUANTILES if len(classes) else ():
        levels = classes // 2
        is_quiet = levels <= np.quantile(levels, quantile, method="lower") + FLOOR_MARGIN_STEPS
        if not is_quiet.all():
            quiet_coherence, loud_coherence = (
                _compute_excess_coherence(_survey_classes(classes[mask], accumulators))
                for mask in (is_quiet, ~is_quiet)
            )
            is_coherent = loud_coherence >= MIN_RELATIVE_COHERENCE * loud_coherence.max()
            if (quiet_coherence < FLOOR_COHERENCE * loud_coherence)[is_coherent].mean() > 0.5:
                return classes[is_quiet]
    return classes[:0]


def _compute_excess_coherence(survey: Survey) -> Floats:
    """Return the coherence above chance level of each bin of `survey`, rescaled to [0, 1].

    A single frame always has coherence 1, and is treated as coherent.
    """
    chance_level = 1 / max(survey.frame_count, 2)
    return np.asarray(np.maximum(survey.coherence - chance_level, 0) / (1 - chance_level))
