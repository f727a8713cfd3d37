"""Errors and warnings for what a microphone array cannot resolve."""

from collections.abc import Iterator

from ...algorithms.geometry import find_line_normal
from ...algorithms.localization.ambiguity import (
    compute_array_width,
    find_competing_peak,
    is_range_unresolved,
)
from ...support.errors import InputError
from .search import Localization, SearchRequest

__all__ = ["MIRROR_WARNING", "check_microphone_count", "iter_warnings"]

MAX_AZIMUTH_ARRAY_M = 2.0  # a talker is seldom in the far field of a wider array
MIN_TRACK_ASPECT = 8  # an area with this aspect ratio is a track, which one pair can search
MIRROR_WARNING = "the microphones are collinear, so each source has an equally likely mirror image"


def check_microphone_count(search: SearchRequest) -> None:
    """Raise `InputError` if `search` has an area but only one microphone pair.

    One pair constrains the source to a curve, not to a point.
    """
    if search.area and len(search.recording.microphones) == 2:
        x0, y0, x1, y1 = search.area
        if search.side_m < MIN_TRACK_ASPECT * (short_side_m := min(x1 - x0, y1 - y0)):
            raise InputError(
                f"--area needs at least 3 microphones, or an aspect ratio of at least "
                f"{MIN_TRACK_ASPECT}; got 2 microphones and ratio "
                f"{search.side_m / short_side_m:.1f}. Omit --area to find azimuths"
            )


def iter_warnings(result: Localization, search: SearchRequest) -> Iterator[str]:
    """Yield a warning for each condition that makes `result` unreliable for `search`."""
    if not len(result.sources):
        return
    microphones = search.recording.microphones
    width_m = compute_array_width(microphones)
    if search.area and is_range_unresolved(result.sources, microphones, search.height):
        yield (
            f"the array is {width_m:.3g} m wide, too small to resolve range at this distance; "
            "omit --area to find azimuths"
        )
        return
    if not search.area and width_m > MAX_AZIMUTH_ARRAY_M:
        yield (
            f"the array is {width_m:.3g} m wide, and azimuths are valid only in its far field; "
            "check that --mics is in metres, or give --area"
        )
    if find_line_normal(microphones) is not None:
        return
    peak = find_competing_peak(result.map, result.sources, search.area, result.ambiguity_threshold)
    if peak is not None:
        location = ("({:.2f}, {:.2f})" if search.area else "{:.0f}°").format(*peak)
        yield f"{location} fits almost as well: it is an echo, another source, or the true source"
