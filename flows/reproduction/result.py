"""The result of `reproduce`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pandas import DataFrame

from ...reports.page import PageTable, render_page, render_svg
from ...reports.spreadsheets import write_csv
from ...support.files import PathLike, write_atomically, write_text
from ...support.plots import save_figure
from ...support.progress import track_progress
from .experiment import Exhibit
from .registry import normalize_exhibit_name

__all__ = ["ReproduceResult"]

VERDICTS = {True: "reproduced", False: "not reproduced", None: "not comparable"}
CLAIM_HEADER = ("claim", "published", "ours", "verdict")
MAX_ROWS = 40


@dataclass(frozen=True, eq=False)
class ReproduceResult:
    """The reproduced figures and tables, by name."""

    exhibits: dict[str, Exhibit]
    skipped: dict[str, str]  # the missing-tool error of each skipped exhibit
    quick: bool

    def __getitem__(self, name: str) -> Exhibit:
        return self.exhibits[normalize_exhibit_name(name)]

    def to_frame(self) -> DataFrame:
        """Return a data frame with a row per claim."""
        rows = [{"name": name} | row for name in self.exhibits for row in self._list_claims(name)]
        return DataFrame(rows, columns=["name", *CLAIM_HEADER])

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `bitbayes reproduce --json` prints."""
        exhibits = {
            name: {
                "title": exhibit.title,
                "setup": exhibit.setup,
                "claims": self._list_claims(name),
                "files": _list_file_names(name, exhibit),
            }
            for name, exhibit in self.exhibits.items()
        }
        return {"exhibits": exhibits, "skipped": self.skipped, "quick": self.quick}

    def save(self, folder: PathLike) -> None:
        """Write each exhibit's data and figure to `folder`, and `report.html` with all of them."""
        sections = []
        for name, exhibit in track_progress(self.exhibits.items(), "drawing"):
            csv_path, *figure_paths = (
                Path(folder, file) for file in _list_file_names(name, exhibit)
            )
            header, rows = list(exhibit.frame), exhibit.frame.to_numpy(object).tolist()
            with write_atomically(csv_path) as temp_path:
                write_csv(temp_path, header, rows)
            for figure_path in figure_paths:
                save_figure(exhibit.plot(), figure_path)
            sections.append(
                {
                    "name": name,
                    "exhibit": exhibit,
                    "figure": exhibit.draw and render_svg(exhibit.draw, exhibit.figure_size),
                    "data": PageTable(header, rows) if len(rows) <= MAX_ROWS else None,
                    "claims": PageTable(
                        CLAIM_HEADER, [[*row.values()] for row in self._list_claims(name)]
                    ),
                }
            )
        values = {"sections": sections, "skipped": self.skipped, "quick": self.quick}
        page = render_page("papers", {"title": "The papers, reproduced", **values})
        write_text(Path(folder, "report.html"), page)

    def _list_claims(self, name: str) -> list[dict[str, str]]:
        rows = []
        for claim in self.exhibits[name].claims:
            holds = None if claim.holds is None else bool(claim.holds)
            verdict = "too small to judge" if self.quick else VERDICTS[holds]
            rows.append(dict(zip(CLAIM_HEADER, (*claim[:3], verdict), strict=True)))
        return rows


def _list_file_names(name: str, exhibit: Exhibit) -> list[str]:
    return [f"{name}.{suffix}" for suffix in (("csv", "svg", "pdf") if exhibit.draw else ("csv",))]
