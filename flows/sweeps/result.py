"""The result of `sweep`."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...algorithms.statistics import find_pareto_front
from ...design.variations import SweepPoint
from ...reports.spreadsheets import write_csv
from ...reports.sweep_table import MEASURES, SweepTable, tabulate_estimates
from ...support.arrays import Floats
from ...support.errors import InputError
from ...support.files import PathLike, write_atomically
from ...support.workers import Failure
from ..results import label_lines
from .runs import Measurement

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

__all__ = ["FILE_NAMES", "SweepResult"]

FILE_NAMES = ("results.csv", "inferences.csv", "report.html")


@dataclass(frozen=True, eq=False)
class SweepResult:
    """The measurements of every point of a sweep."""

    points: list[SweepPoint]
    outcomes: list[list[Measurement] | Failure]  # for each point, a measurement per seed
    seeds: int
    reused: int  # the number of runs loaded from the output directory
    computed: int  # the number of runs simulated by this call

    @property
    def keys(self) -> list[str]:
        """The varied design keys."""
        return list(self.points[0])

    @property
    def failures(self) -> dict[int, str]:
        """The error message of each failed point, by point index."""
        return {i: each.reason for i, each in enumerate(self.outcomes) if isinstance(each, Failure)}

    @cached_property
    def measures_by_seed(self) -> Floats:
        """`MEASURES`, of shape (points, seeds, measures); NaN where a run has no value."""
        values = np.full((len(self.points), self.seeds, len(MEASURES)), np.nan)
        for point, seed, run in self._iterate_runs():
            measures = run.compute_measures()
            values[point, seed] = [measures.get(name, np.nan) for name in MEASURES]
        return values

    @cached_property
    def costs(self) -> tuple[str, str]:
        """The two measures of the Pareto front. Area replaces `tv` where no run has one."""
        has_tv = any("tv" in run.columns for _, _, run in self._iterate_runs())
        return "energy_pj", "tv" if has_tv else "area_um2"

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        """The columns of `results.csv`, with a row per point. A missing value is None."""
        failures, indices = self.failures, range(len(self.points))
        columns = self._tabulate_keys() | tabulate_estimates(self.measures_by_seed)
        costs = (np.array(columns[name], np.float64) for name in self.costs)
        return columns | {
            "pareto": find_pareto_front(*costs).tolist(),
            "status": ["failed" if point in failures else "ok" for point in indices],
            "error": [failures.get(point) for point in indices],
        }

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `bitbayes sweep --json` prints."""
        rows = zip(*self.columns.values(), strict=True)
        return {
            "points": [dict(zip(self.columns, row, strict=True)) for row in rows],
            "seeds": self.seeds,
            "failed": len(self.failures),
            "reused": self.reused,
            "computed": self.computed,
        }

    def to_frame(self) -> DataFrame:
        """Return a data frame with a row per point."""
        return _build_frame(self.columns)

    def differences(self, baseline: int = 0) -> DataFrame:
        """Return each point's measures minus those of the point `baseline`, paired by seed.

        Pairing cancels the variance that the points share: use these intervals to compare points.
        """
        if not 0 <= baseline < len(self.points):
            raise InputError(f"baseline must be from 0 to {len(self.points) - 1}, not {baseline}")
        differences = self.measures_by_seed - self.measures_by_seed[baseline]
        return _build_frame(self._tabulate_keys() | tabulate_estimates(differences))

    def inferences(self) -> DataFrame:
        """Return a data frame with a row per inference, as in `inferences.csv`."""
        from pandas import DataFrame

        header, rows = self._tabulate_inferences()
        return DataFrame(rows, columns=header)

    def plot(
        self, ax: Axes | None = None, x: str | None = None, y: str | None = None, by: Any = None
    ) -> Axes:
        """Draw the Pareto front on `ax`, or the measure `y` against the varied key `x`.

        Each value of the key or keys `by` has its own colour; the default is the other keys.
        """
        from ...reports.sweep_charts import draw_sweep

        table = SweepTable(self.columns, self.keys, self.costs)
        return draw_sweep(ax, table, x, y, [by] if isinstance(by, str) else by)

    def save(self, folder: PathLike) -> None:
        """Write both CSV files and the report to the directory `folder`.

        No file is replaced until all of them have been written.
        """
        from ...reports.sweep_page import render_sweep_page

        with ExitStack() as stack:
            points_path, inferences_path, page_path = (
                stack.enter_context(write_atomically(Path(folder, name))) for name in FILE_NAMES
            )
            write_csv(points_path, list(self.columns), zip(*self.columns.values(), strict=True))
            write_csv(inferences_path, *self._tabulate_inferences())
            page = render_sweep_page(SweepTable(self.columns, self.keys, self.costs), self.seeds)
            page_path.write_text(page, encoding="utf-8")

    def _iterate_runs(self) -> Iterator[tuple[int, int, Measurement]]:
        for point, runs in enumerate(self.outcomes):
            if not isinstance(runs, Failure):
                yield from ((point, seed, run) for seed, run in enumerate(runs))

    def _tabulate_keys(self) -> dict[str, list[Any]]:
        values = {key: [_to_cell(point[key]) for point in self.points] for key in self.keys}
        return {"point": list(range(len(self.points))), **values}

    def _tabulate_inferences(self) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        names = list({name: None for _, _, run in self._iterate_runs() for name in run.columns})
        key_columns = self._tabulate_keys()

        def generate_rows() -> Iterator[tuple[Any, ...]]:
            for point, seed, run in self._iterate_runs():
                columns = label_lines(run.columns, run.states)
                constants = [repeat(values[point]) for values in key_columns.values()]
                cells = [columns[n].tolist() if n in columns else repeat(None) for n in names]
                yield from zip(*constants, repeat(seed), range(len(columns["status"])), *cells)

        return [*key_columns, "seed", "case", *names], generate_rows()


def _to_cell(value: Any) -> Any:
    """Return `value` unchanged if it is a string or finite number, and otherwise as JSON text."""
    is_scalar = isinstance(value, str | int) or (type(value) is float and np.isfinite(value))
    return value if is_scalar else json.dumps(value, default=str, ensure_ascii=False)


def _build_frame(columns: dict[str, list[Any]]) -> DataFrame:
    from pandas import DataFrame

    measure_names = [name for name in columns if name.removesuffix("_ci95") in MEASURES]
    return DataFrame(columns).astype(dict.fromkeys(measure_names, float)).set_index("point")
