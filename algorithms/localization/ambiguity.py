"""Ambiguities of a localisation: mirror images, unresolved range and competing peaks.

Sources are rows of (x, y) with an `area` = (x0, y0, x1, y1), and rows of (azimuth_deg,) without.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ...support.arrays import Floats
from ..geometry import (
    compute_azimuths_deg,
    compute_cell_centres,
    compute_distances,
    find_line_normal,
    reflect_points,
)

__all__ = ["compute_array_width", "find_competing_peak", "is_range_unresolved", "resolve_mirrors"]

FAR_FIELD_WIDTHS = 10  # beyond this many array widths, a wave front is effectively planar
PEAK_RADIUS_M, PEAK_RADIUS_DEG = 0.7, 30.0  # a nearer peak belongs to the same source


def compute_array_width(microphones: Floats) -> float:
    """Return the diagonal of the bounding box of `microphones`, in metres."""
    return float(np.linalg.norm(np.ptp(microphones, axis=0)))


def is_range_unresolved(sources: Floats, microphones: Floats, height: float) -> bool:
    """Return whether a position in `sources` is too far from `microphones` to have a valid range.

    A far-field source gives only a direction. A direction determines a position only if the search
    plane, at `height`, is well above or below the array.
    """
    centre = microphones.mean(axis=0)
    distance = np.linalg.norm(sources - centre[:2], axis=1).max()
    is_far = distance >= FAR_FIELD_WIDTHS * compute_array_width(microphones)
    return bool(is_far and abs(height - centre[2]) <= distance / 2)


def find_competing_peak(
    support: Floats, sources: Floats, area: Sequence[float] | None, threshold: float
) -> Floats | None:
    """Return the coordinates of the highest local maximum of `support` away from `sources`.

    `support` is indexed [x][y], or by azimuth from 0. Return None unless that maximum exceeds
    `threshold`.
    """
    if area:
        points = compute_cell_centres(area, support.shape, 0)[:, :2]
        is_separate = compute_distances(points, sources).min(axis=1) > PEAK_RADIUS_M
    else:
        points = np.arange(len(support))[:, np.newaxis] * 360 / len(support)
        is_separate = np.abs((points - sources.T + 180) % 360 - 180).min(axis=1) > PEAK_RADIUS_DEG
    local_maxima = ndimage.maximum_filter(support, 3, mode="nearest" if area else "wrap")
    peaks = np.where(support == local_maxima, support, 0).ravel() * is_separate
    return points[peaks.argmax()] if peaks.max() > threshold else None


def resolve_mirrors(
    sources: Floats, microphones: Floats, area: Sequence[float] | None
) -> tuple[Floats, Floats | None]:
    """Return `sources` on a fixed side of a linear array, and their mirror images.

    A linear array cannot distinguish its two sides. The mirror images are None if `microphones`
    are not collinear, or if no image is inside `area`.
    """
    normal = find_line_normal(microphones)
    if normal is None or not len(sources):
        return sources, None
    if area:
        origin, points = microphones[:, :2].mean(axis=0), sources
    else:
        angles = np.radians(sources)
        origin, points = np.zeros(2), np.hstack([np.cos(angles), np.sin(angles)])
    images = reflect_points(points, origin, normal)
    is_behind = (points - origin) @ normal < 0
    if area:
        is_inside = ((area[:2] < images) & (images < area[2:])).all(axis=1)
        if not is_inside.any():
            return sources, None
        is_behind &= is_inside
    sides = np.where(is_behind[:, np.newaxis], [images, points], [points, images])
    if not area:
        sides = compute_azimuths_deg(sides)[..., np.newaxis]
    return sides[0], sides[1]
