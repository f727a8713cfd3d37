"""Accumulation of a machine's many short inferences into sources, in constant memory."""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Ints

__all__ = ["Peak", "PosteriorAccumulator"]

PROBABILITY_FLOOR = 1 / 512  # of a line in one inference, relative to the winner
MAX_SUPPORT_VALUES = 1 << 22  # groups × lines
SINGLE_SOURCE_COMPONENTS = 3  # fitted for one source, so that its peak is not between two
MIN_UNIQUE_SUPPORT = 0.2  # the fraction of a source's support that only it must explain


class Peak(NamedTuple):
    """A source: its best line, its interpolated position, and its support."""

    line: int
    position: Floats  # in cells, from the centre of the first cell
    support: Floats  # in the grid's shape; summed over the inferences that this peak explains


class PosteriorAccumulator:
    """Sums of the logarithms of the counters, grouped by each inference's winning line.

    An inference covers a short time, so mostly one source. The sources are the lines that best
    explain all groups, when each group is assigned to the source that fits it best.

    Args:
        grid: The shape of the lines.
        is_ring: Whether the first axis of `grid` is azimuth, and so wraps around.
        source_count: The maximum number of peaks to return.
    """

    def __init__(self, grid: tuple[int, int], *, is_ring: bool, source_count: int) -> None:
        self.grid, self.is_ring, self.source_count = grid, is_ring, source_count
        line_count = grid[0] * grid[1]
        group_side = int(np.ceil(line_count / np.sqrt(MAX_SUPPORT_VALUES)))
        rows, columns = np.indices(grid).reshape(2, -1) // group_side
        # On a fine grid, adjacent lines share a group.
        self.line_groups = rows * (columns[-1] + 1) + columns
        self.support = np.zeros((self.line_groups[-1] + 1, line_count))

    def add_counters(self, counters: Ints) -> None:
        """Accumulate `counters`, which has one row per inference that did not stall."""
        counters = counters[np.ptp(counters, axis=1) > 0]  # drop uninformative rows
        ratios = counters / (PROBABILITY_FLOOR * counters.max(axis=1, keepdims=True))
        groups = self.line_groups[counters.argmax(axis=1)]
        for group, support in zip(groups, np.log1p(ratios), strict=True):
            self.support[group] += support

    def find_peaks(self) -> list[Peak]:
        """Return up to `source_count` peaks, strongest first, without splitting a source in two."""
        support = self.support[self.support.any(axis=1)]
        if not len(support):
            return []
        # Two sources must differ in azimuth: one that differs in elevation alone is an echo.
        location_support = support.reshape(-1, *self.grid).max(axis=2) if self.is_ring else support
        selected = [_find_best_addition(location_support, [])]
        component_count = self.source_count if self.source_count > 1 else SINGLE_SOURCE_COMPONENTS
        while len(selected) < component_count:
            extended = [*selected, _find_best_addition(location_support, selected)]
            for _ in range(2 * len(extended)):  # an early choice may lie between two sources
                extended = [*extended[1:], _find_best_addition(location_support, extended[1:])]
            if not _are_distinct(location_support[:, extended]):
                break
            selected = extended
        assignments = location_support[:, selected].argmax(axis=1)
        peaks = [
            self._build_peak(support[assignments == source].sum(axis=0))
            for source in np.unique(assignments)
        ]
        return sorted(peaks, key=lambda peak: -peak.support.max())[: self.source_count]

    def _build_peak(self, support: Floats) -> Peak:
        surface, line = support.reshape(self.grid), int(support.argmax())
        row, column = divmod(line, self.grid[1])
        position = (
            _interpolate_peak(surface[:, column], row, self.is_ring),
            _interpolate_peak(surface[row], column, is_ring=False),
        )
        return Peak(line, np.array(position), surface)


def _find_best_addition(support: Floats, others: list[int]) -> int:
    """Return the line that most increases the total `support` when added to the lines `others`."""
    explained = support[:, others].max(axis=1, initial=0, keepdims=True)
    return int(np.maximum(support, explained).sum(axis=0).argmax())


def _are_distinct(support: Floats) -> bool:
    """Return whether each column of `support` (a source) fits its groups clearly best."""
    runner_up, best = np.sort(support, axis=1)[:, -2:].T
    assignments, source_count = support.argmax(axis=1), support.shape[1]
    margins = np.bincount(assignments, best - runner_up, source_count)
    return bool((margins > MIN_UNIQUE_SUPPORT * np.bincount(assignments, best, source_count)).all())


def _interpolate_peak(values: Floats, index: int, is_ring: bool) -> float:
    """Return the vertex of the parabola through `values` at `index` and its two neighbours."""
    if not (is_ring or 0 < index < len(values) - 1):
        return index
    before, centre, after = values.take([index - 1, index, index + 1], mode="wrap")
    curvature = 2 * centre - before - after
    return index + (float((after - before) / (2 * curvature)) if curvature else 0.0)
