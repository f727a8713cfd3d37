"""HTML pages: templates that escape users' text, and inline SVG figures."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from ..support.plots import SAVE_RC_PARAMS

__all__ = ["PageTable", "format_cell", "render_page", "render_svg"]

NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


class PageTable(NamedTuple):
    """A table on a page. Numeric cells sort numerically, and all others as text."""

    header: Sequence[str]
    rows: Iterable[Sequence[object]]


def format_cell(cell: object) -> str:
    """Format `cell` for display, with thousands separators, and a dash for None or NaN."""
    if cell is None or cell != cell:
        return "–"
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1000 <= abs(cell) < 1e15 else f"{cell:.4g}"
    return f"{cell:,}" if type(cell) is int else str(cell)


def render_svg(draw: Callable[[Figure], object], size: tuple[float, float]) -> Markup:
    """Call `draw` on a new figure of `size` inches, and return it as an inline SVG element."""
    figure, text = Figure(size, layout="constrained"), io.StringIO()
    with matplotlib.rc_context(SAVE_RC_PARAMS), warnings.catch_warnings():
        # The browser renders the text, so glyphs missing from matplotlib's font do not matter.
        warnings.filterwarnings("ignore", "Glyph")
        draw(figure)
        figure.savefig(text, format="svg", metadata=NO_METADATA)
    svg = text.getvalue()
    return Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2))


def render_page(template: str, values: Mapping[str, Any]) -> str:
    """Render `templates/<template>.html.j2` with `values`, escaping all text."""
    directory = files(__package__) / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (directory / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_cell"] = format_cell
    return environment.get_template(f"{template}.html.j2").render(values)
