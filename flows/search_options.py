"""Validation of the options that define a search for sound sources."""

from collections.abc import Sequence

import numpy as np

from ..design.acoustics import MAX_SPEED_OF_SOUND, MIN_SPEED_OF_SOUND
from ..design.machine import MAX_LINES
from ..support.errors import InputError

__all__ = ["check_cells", "check_sources", "check_speed_of_sound", "validate_area", "validate_band"]


def check_cells(cells: int | None) -> None:
    """Raise `InputError` unless `cells` is None or from 2 to `MAX_LINES`."""
    if cells is not None and not 2 <= cells <= MAX_LINES:
        raise InputError(f"--cells must be from 2 to {MAX_LINES:,}, not {cells}")


def check_sources(sources: int | None, max_count: int) -> None:
    """Raise `InputError` unless `sources` is None or from 1 to `max_count`."""
    if sources is not None and not 1 <= sources <= max_count:
        raise InputError(f"--sources must be from 1 to {max_count}, not {sources}")


def check_speed_of_sound(speed: float) -> None:
    """Raise `InputError` unless `speed` is a plausible speed of sound in m/s."""
    if not MIN_SPEED_OF_SOUND <= speed <= MAX_SPEED_OF_SOUND:
        raise InputError(f"--speed-of-sound is in m/s, about 340 in air, not {speed:g}")


def validate_area(area: Sequence[float] | None) -> tuple[float, float, float, float] | None:
    """Return `area` as (x0, y0, x1, y1). Raise `InputError` if it is empty or not finite."""
    if area is None:
        return None
    if len(area) != 4 or not (np.isfinite(area).all() and area[0] < area[2] and area[1] < area[3]):
        raise InputError(f"--area must be X0,Y0,X1,Y1 with X0 < X1 and Y0 < Y1, not {list(area)}")
    return float(area[0]), float(area[1]), float(area[2]), float(area[3])


def validate_band(band_hz: Sequence[float] | None) -> tuple[float, float] | None:
    """Return `band_hz` as (low, high). Raise `InputError` unless 0 <= low < high < inf."""
    if band_hz is None:
        return None
    if len(band_hz) != 2 or not 0 <= band_hz[0] < band_hz[1] < np.inf:
        raise InputError(f"--band must be LO,HI in Hz with 0 <= LO < HI, not {list(band_hz)}")
    return float(band_hz[0]), float(band_hz[1])
