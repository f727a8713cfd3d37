"""Memory estimates that limit the size of an imaging grid."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from ...support.errors import InputError
from .grid import compute_grid_shape, select_round_step
from .methods import METHODS

__all__ = ["MemoryBudget"]

DEFAULT_CELL_COUNT = 2700
WORKING_BYTES = 100  # per cell and microphone: distances, steering vectors and their copies


@dataclass(frozen=True)
class MemoryBudget:
    """A limit of `memory_gb` gigabytes for imaging `area` with the named `method`."""

    area: Sequence[float]
    method: str
    microphone_count: int
    memory_gb: float

    def select_default_step(self, bin_count: int) -> float:
        """Return the smallest round step whose grid fits the memory limit with `bin_count` bins.

        The grid has at most `DEFAULT_CELL_COUNT` cells.
        """
        cell_count = min(DEFAULT_CELL_COUNT, self._find_max_cell_count(bin_count))
        return select_round_step(self.area, cell_count)

    def check_step(self, step: float, min_bin_count: int, max_bin_count: int) -> None:
        """Raise `InputError` if a grid of `step` exceeds the limit with `min_bin_count` bins.

        The message suggests a step that fits with `max_bin_count` bins.
        """
        x_count, y_count = compute_grid_shape(self.area, step)
        required_gb = self._estimate_gigabytes(x_count * y_count, min_bin_count)
        if required_gb > self.memory_gb:
            max_cell_count = self._find_max_cell_count(max_bin_count)
            coarser_step = select_round_step(self.area, max_cell_count)
            raise InputError(
                f"a grid of {x_count:,} x {y_count:,} cells is too large: {self.method} would need "
                f"{required_gb:,.1f} GB of memory or more, and --memory allows {self.memory_gb:g} "
                f"GB. {max_cell_count:,} cells would fit: use --step {coarser_step:g} "
                f"({prod(compute_grid_shape(self.area, coarser_step)):,} cells), or a smaller area"
            )

    def _estimate_gigabytes(self, cell_count: int, bin_count: int) -> float:
        size = METHODS[self.method].estimate_bytes(cell_count, self.microphone_count, bin_count)
        return (size + WORKING_BYTES * cell_count * self.microphone_count) / 1e9

    def _find_max_cell_count(self, bin_count: int) -> int:
        return bisect_right(
            range(1, 1 << 40),
            self.memory_gb,
            key=lambda cell_count: self._estimate_gigabytes(cell_count, bin_count),
        )
