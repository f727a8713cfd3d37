"""The result of `localize`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...algorithms.localization.ambiguity import resolve_mirrors
from ...applications.localization.diagnostics import MIRROR_WARNING, iter_warnings
from ...applications.localization.search import Localization, SearchRequest
from ...design import Design
from ...inputs.audio.recordings import Recording
from ...support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

__all__ = ["LocalizeResult"]


@dataclass(frozen=True, eq=False)
class LocalizeResult:
    """The located sources and the simulation cost. `design` is None for a silent recording."""

    sources: Floats  # strongest first: rows of (x, y), or without an area of (azimuth_deg,)
    map: Floats  # indexed [x][y] by cell, or by azimuth from 0; its maximum is 1
    method: str
    microphones: Floats
    area: tuple[float, float, float, float] | None
    warnings: tuple[str, ...]
    mirrors: Floats | None = None  # the mirror images of `sources`, for a linear array
    host_steps: tuple[str, ...] = ()
    design: Design | None = None
    stalled: int = 0
    cycles: int = 0
    energy_pj: float = 0.0

    @classmethod
    def from_silence(
        cls, method: str, recording: Recording, area: tuple[float, float, float, float] | None
    ) -> Self:
        """Return the empty result of `method` for a silent `recording` and the search `area`."""
        empty = np.zeros((0, 2 if area else 1))
        return cls(empty, empty, method, recording.microphones, area, recording.warnings)

    @classmethod
    def from_localization(cls, method: str, search: SearchRequest, result: Localization) -> Self:
        """Wrap the `result` of `method` for `search`, adding mirror images and warnings."""
        microphones, area = search.recording.microphones, search.area
        sources, mirrors = resolve_mirrors(result.sources, microphones, area)
        warnings = (*search.recording.warnings, *iter_warnings(result, search))
        warnings += () if mirrors is None else (MIRROR_WARNING,)
        fields = {"mirrors": mirrors, "host_steps": result.host_steps, **vars(result.cost)}
        return cls(sources, result.map, method, microphones, area, warnings, **fields)

    @property
    def rows(self) -> list[dict[str, float]]:
        """A dictionary per source, with its coordinates and those of its mirror image."""
        names = ["x", "y"] if self.area else ["azimuth_deg"]
        values = self.sources
        if self.mirrors is not None:
            names += [f"mirror_{name}" for name in names]
            values = np.hstack([values, self.mirrors])
        return [dict(zip(names, row, strict=True)) for row in values.tolist()]

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `bitbayes localize --json`."""
        keys = ("map", "area", "method", "stalled", "host_steps", "cycles", "energy_pj", "warnings")
        return {"sources": self.rows} | {key: getattr(self, key) for key in keys}

    def to_frame(self) -> DataFrame:
        """Return a table with a row per source."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the map, the microphones and the sources on `ax`, or on new axes."""
        from ...reports.localization import draw_localization
        from ...support.plots import get_axes

        title = f"{self.method} machine, {self.cycles:,} cycles"
        return draw_localization(
            get_axes(ax),
            support=self.map,
            sources=self.sources,
            mirrors=self.mirrors,
            microphones=self.microphones,
            area=self.area,
            title=title if len(self.sources) else "No source",
        )
