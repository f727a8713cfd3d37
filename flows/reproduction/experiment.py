"""The options and the result of reproducing one figure or table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.figure import Figure
from pandas import DataFrame

from ...support.files import PathLike

__all__ = ["Claim", "Exhibit", "Study"]


@dataclass(frozen=True)
class Study:
    """The options of `reproduce` that every experiment receives."""

    quick: bool = False
    liberty: tuple[PathLike, ...] = ()
    speech: tuple[PathLike, ...] = ()  # recordings that replace the synthesised speech

    def select_size[Size](self, full: Size, quick: Size) -> Size:
        """Return `quick` in a quick run, and otherwise `full`."""
        return quick if self.quick else full


class Claim(NamedTuple):
    """A published statement, and the corresponding measurement."""

    description: str
    published: str
    measured: str
    holds: bool | None  # None where the two cannot be compared


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A reproduced figure or table."""

    title: str
    setup: str  # especially the parameters that the paper does not specify
    frame: DataFrame  # the plotted or tabulated data
    claims: Sequence[Claim]
    draw: Callable[[Figure], object] | None = None  # None for a table
    figure_size: tuple[float, float] = (7.5, 4.2)  # inches

    def to_frame(self) -> DataFrame:
        """Return the data of the figure or table."""
        return self.frame

    def plot(self, figure: Figure | None = None) -> Figure:
        """Draw all panels on `figure`, by default a new one, and return it."""
        figure = figure or Figure(self.figure_size, layout="constrained")
        if self.draw is not None:
            self.draw(figure)
        return figure
