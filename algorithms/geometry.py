"""Geometry of microphones and candidate sources. Positions are (x, y, z) in metres."""

from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.errors import InputError

__all__ = [
    "compute_azimuth_ring",
    "compute_azimuths_deg",
    "compute_cell_centres",
    "compute_centre",
    "compute_distances",
    "compute_spacing",
    "find_line_normal",
    "reflect_points",
    "select_farthest_points",
    "to_xyz",
]

FAR_FIELD_M = 1e4
MIN_SEPARATION_M = 1e-3  # closer microphones receive the same phase
COLLINEAR_TOLERANCE_M = 0.003  # microphones this close to a line cannot distinguish its sides


def to_xyz(points: Sequence[Sequence[float]], height: float = 0.0) -> Floats:
    """Convert 2-D or 3-D `points` to rows of (x, y, z); a missing z is `height`."""
    return np.array([(*point, height)[:3] for point in points], np.float64)


def compute_centre(microphones: Floats, height: float | None = None) -> Floats:
    """Return the mean of `microphones`, with `height` as its z if given."""
    x, y, z = microphones.mean(axis=0)
    return np.array([x, y, z if height is None else height])


def compute_cell_centres(area: Sequence[float], cells: Sequence[int], height: float) -> Floats:
    """Return the (x, y, `height`) centre of each cell of `area` = (x0, y0, x1, y1).

    `cells` is the grid's shape. Cell (i, j) is row i × cells[1] + j of the result.
    """
    corner, far_corner = np.reshape(area, (2, 2))
    plane = corner + (np.indices(cells).reshape(2, -1).T + 0.5) * (far_corner - corner) / cells
    return np.column_stack([plane, np.full(len(plane), height)])


def compute_azimuth_ring(
    centre: Floats, azimuths: int, elevations_deg: Sequence[float] = (0,)
) -> Floats:
    """Return far-field points around `centre`, at `azimuths` equal steps from azimuth 0.

    Each azimuth has a consecutive row for each of `elevations_deg`.
    """
    azimuths_rad = np.arange(azimuths).repeat(len(elevations_deg)) * (2 * np.pi / azimuths)
    elevations_rad = np.tile(np.radians(elevations_deg), azimuths)
    directions = [
        np.cos(azimuths_rad) * np.cos(elevations_rad),
        np.sin(azimuths_rad) * np.cos(elevations_rad),
        np.sin(elevations_rad),
    ]
    return np.asarray(centre + FAR_FIELD_M * np.column_stack(directions))


def compute_azimuths_deg(offsets: Floats) -> Floats:
    """Return the azimuth of each of `offsets` in degrees, from 0 to 360.

    The last axis of `offsets` starts with (x, y).
    """
    return np.asarray(np.degrees(np.arctan2(offsets[..., 1], offsets[..., 0])) % 360)


def compute_distances(points: Floats, microphones: Floats) -> Floats:
    """Return the distances from `points` to `microphones`, of shape (points, microphones)."""
    return np.asarray(np.linalg.norm(points[:, np.newaxis] - microphones, axis=-1))


def compute_spacing(microphones: Floats) -> float:
    """Return the median distance from one of `microphones` to its nearest neighbour."""
    distances = compute_distances(microphones, microphones)
    if distances.max() < MIN_SEPARATION_M:
        raise InputError(f"all microphones are within {MIN_SEPARATION_M:g} m of each other")
    return float(np.median(np.where(distances < MIN_SEPARATION_M, np.inf, distances).min(axis=1)))


def select_farthest_points(microphones: Floats, max_count: int, first: Sequence[int] = ()) -> Ints:
    """Return the sorted indices of up to `max_count` `microphones`, by farthest-point sampling.

    The selection starts from the indices `first`, or else from the outermost microphone.
    """
    outermost = compute_distances(microphones, microphones.mean(axis=0, keepdims=True)).argmax()
    selected = list(dict.fromkeys(first)) or [int(outermost)]
    while len(selected) < min(max_count, len(microphones)):
        gaps = compute_distances(microphones, microphones[selected]).min(axis=1)
        gaps[selected] = -1
        selected.append(int(gaps.argmax()))
    return np.sort(selected)


def find_line_normal(microphones: Floats) -> Floats | None:
    """Return the unit normal (x, y) of `microphones` if collinear in the xy plane, else None.

    The normal points towards greater y, or towards greater x for a line along y.
    """
    centred = microphones[:, :2] - microphones[:, :2].mean(axis=0)
    normal = np.linalg.svd(centred)[2][1]
    if np.abs(centred @ normal).max() > COLLINEAR_TOLERANCE_M:
        return None
    return np.asarray(normal * np.sign(normal[1] if abs(normal[1]) > 0.02 else normal[0]))


def reflect_points(points: Floats, origin: Floats, normal: Floats) -> Floats:
    """Reflect the (x, y) `points` in the line through `origin` with the unit `normal`."""
    return np.asarray(points - 2 * np.outer((points - origin) @ normal, normal))
