"""Warnings about what an acoustic map excludes, and about when it can mislead."""

from collections.abc import Iterator

import numpy as np

from .exterior import ExteriorAnalysis
from .selection import Selection
from .spectra import Stft

__all__ = ["diagnose_band", "diagnose_exterior", "diagnose_frames", "diagnose_geometry"]

MAX_BAND_RATIO = 0.65  # of the band's lowest frequency to the grid's frequency limit
FEW_MICROPHONES = 6
MAX_QUIET_FRACTION = 0.75  # of the frames; the pauses of ordinary speech are below this


def diagnose_geometry(microphone_count: int, step: float, band_ratio: float) -> Iterator[str]:
    """Yield warnings if the grid `step` is too coarse or `microphone_count` is too small.

    `band_ratio` is the band's lowest frequency divided by the result of `compute_grid_limit_hz`.
    """
    if band_ratio > MAX_BAND_RATIO:
        yield (
            f"the grid step of {step:g} m is too coarse for this band, so a source may be missed "
            f"or listed twice; try --step {step / band_ratio / 2:.2g}"
        )
    if microphone_count <= FEW_MICROPHONES:
        yield f"a map from {microphone_count} microphones can have false peaks; try `localize` too"


def diagnose_frames(selection: Selection, stft: Stft) -> Iterator[str]:
    """Yield warnings if `selection` excludes a click or most frames of the transform `stft`."""
    if selection.is_click.any():
        yield "a click that is identical on all channels was excluded"
    if selection.is_quiet.mean() > MAX_QUIET_FRACTION:
        duration_s = selection.survey.frame_count * stft.window / 2 / stft.rate
        yield (
            f"only the loudest {duration_s:.3g} s were imaged, because the rest resembles a noise "
            "floor; use --from and --to to select another interval"
        )


def diagnose_band(excluded_band: tuple[float, float, float] | None) -> Iterator[str]:
    """Yield a warning that describes `excluded_band`, unless it is None.

    `excluded_band` is the result of `find_excluded_band`.
    """
    if excluded_band:
        low_hz, high_hz, excess_db = excluded_band
        yield (
            f"the sound outside the band is {excess_db:.0f} dB louder than that in it, and may "
            f"have other sources; try --band {low_hz:.0f},{high_hz:.0f}"
        )


def diagnose_exterior(exterior: ExteriorAnalysis, has_side_lobes: bool) -> Iterator[str]:
    """Yield a warning if `exterior` finds sound from outside the area or off the plane.

    `has_side_lobes` indicates whether the map had peaks that are side lobes of that sound.
    """
    if has_side_lobes or exterior.strongest_is_exterior:
        x, y = np.round(exterior.exterior_positions[0], 1) + 0
        yield (
            f"sound or its echo comes from outside the area, from the direction of ({x:g}, {y:g}), "
            "and can cause false peaks within it; widen --area to include it"
        )
    elif exterior.is_unexplained():
        yield (
            "the listed sources explain little of the recording and may be false: the sound may "
            "come from off the plane or outside the area; check --height, --area and --mics"
        )
