"""The candidate source positions of an image: a rectangular grid on a horizontal plane."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import ceil, floor, inf, isfinite, log10, prod

import numpy as np

from ...design.acoustics import MAX_COORDINATE_M
from ...support.arrays import Floats
from ...support.errors import InputError

__all__ = ["Grid", "compute_grid_shape", "select_round_step"]

ROUND_STEPS = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
MAX_CELLS_PER_SIDE = 1e18  # keeps the cell count finite for any step


@dataclass(frozen=True, eq=False)
class Grid:
    """A grid whose cell (i, j) is at (x[i], y[j], height) and has the index i × len(y) + j."""

    x: Floats
    y: Floats
    height: float

    @classmethod
    def over(cls, area: Sequence[float], step: float, height: float) -> Grid:
        """Return a grid that covers `area` = (x0, y0, x1, y1), including its edges.

        The points are at most `step` apart, in the plane z = `height`. All values are in metres.
        """
        if not all(abs(value) <= MAX_COORDINATE_M for value in (*area, height)):
            raise InputError(
                f"area and height must lie within {MAX_COORDINATE_M:,.0f} m of 0; "
                f"got area {tuple(area)} and height {height:g}"
            )
        x_count, y_count = compute_grid_shape(area, step)
        x, y = np.linspace(area[0], area[2], x_count), np.linspace(area[1], area[3], y_count)
        return cls(x.round(12), y.round(12), height)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x), len(self.y)

    @property
    def points(self) -> Floats:
        """The (x, y, z) position of each cell, of shape (cells, 3)."""
        axes = np.meshgrid(self.x, self.y, [self.height], indexing="ij")
        return np.stack(axes, axis=-1).reshape(-1, 3)


def compute_grid_shape(area: Sequence[float], step: float) -> tuple[int, int]:
    """Return the shape of the grid over `area` with spacing `step`, without allocating it."""
    if not 0 < step < inf:
        raise InputError(f"the step must be more than 0 m, not {step:g}")
    # If a side is an exact multiple of `step`, rounding error must not add a point.
    steps = [
        ceil(min(side / step, MAX_CELLS_PER_SIDE) * (1 - 1e-9))
        for side in _compute_side_lengths(area)
    ]
    return steps[0] + 1, steps[1] + 1


def select_round_step(area: Sequence[float], max_cell_count: int) -> float:
    """Return the smallest round step that gives `area` at most `max_cell_count` cells.

    The grid always has at least its four corners.
    """
    decades = count(floor(log10(max(_compute_side_lengths(area)) / max(max_cell_count, 1))))
    steps = (float(f"{digits}e{decade}") for decade in decades for digits in ROUND_STEPS)
    return next(
        step for step in steps if prod(compute_grid_shape(area, step)) <= max(max_cell_count, 4)
    )


def _compute_side_lengths(area: Sequence[float]) -> tuple[float, float]:
    sides = (area[2] - area[0], area[3] - area[1]) if len(area) == 4 else (0, 0)
    if not all(side > 0 and isfinite(side) for side in sides):
        formatted = ",".join(f"{value:g}" for value in area)
        raise InputError(f"the area must be X0,Y0,X1,Y1 with X0 < X1 and Y0 < Y1, not {formatted}")
    return sides
