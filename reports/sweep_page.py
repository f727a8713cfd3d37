"""The HTML report of a sweep."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure

from .page import PageTable, render_page, render_svg
from .sweep_charts import draw_sweep
from .sweep_table import MEASURES, SweepTable

__all__ = ["render_sweep_page"]

MAX_ROWS = 2000  # in each table of the page


def render_sweep_page(table: SweepTable, seed_count: int) -> str:
    """Return the HTML report of the points in `table`, each a mean over `seed_count` seeds."""
    columns, keys, costs = table
    points = columns["point"]
    front = [point for point in points if columns["pareto"][point]]
    front.sort(key=columns[costs[0]].__getitem__)
    failed = [point for point in points if columns["status"][point] == "failed"]
    failure_header = ["point", *keys, "error"]
    values = {
        "title": "Sweep of " + (", ".join(keys) or "one point"),
        "summary": {
            "points": len(points),
            "seeds": seed_count,
            "on the Pareto front": len(front),
            "failed": len(failed),
        },
        "seeds": seed_count,
        "front_chart": render_svg(
            lambda figure: draw_sweep(figure.add_subplot(), table), (11, 4.6)
        ),
        "front": _tabulate_points(table, front),
        "key_charts": [
            render_svg(partial(_draw_key_panels, table, key), (11, 3.2))
            for key in keys
            if len(set(columns[key])) > 1
        ],
        "points": _tabulate_points(table, points),
        "max_rows": MAX_ROWS,
        "failures": PageTable(
            failure_header,
            [[columns[name][point] for name in failure_header] for point in failed[:MAX_ROWS]],
        ),
    }
    return render_page("sweep", values)


def _tabulate_points(table: SweepTable, points: Sequence[int]) -> PageTable:
    """Return the rows `points` of `table`, with the cost measures first and no empty column."""
    columns, measures = table.columns, dict.fromkeys([*table.costs, *reversed(MEASURES)])
    names = ["point", *table.keys, *(name + end for name in measures for end in ("", "_ci95"))]
    names = [name for name in names if set(columns.get(name, ())) - {None}]
    rows = [[columns[name][point] for name in names] for point in points[:MAX_ROWS]]
    return PageTable(["±" if name.endswith("_ci95") else name for name in names], rows)


def _draw_key_panels(table: SweepTable, key: str, figure: Figure) -> None:
    """Draw the two costs and the cycle count in `table` against `key` on `figure`."""
    figure.set_layout_engine("none")  # automatic margins would double the rendering time
    margins = {"left": 0.07, "right": 0.82, "bottom": 0.22, "top": 0.95, "wspace": 0.4}
    panels = figure.subplots(1, 3, gridspec_kw=margins)
    for ax, measure in zip(panels, (table.costs[1], "cycles", table.costs[0]), strict=True):
        draw_sweep(ax, table, key, measure)
        if ax is not panels[-1] and (legend := ax.get_legend()):
            legend.remove()
