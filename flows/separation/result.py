"""The result of `separate`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...algorithms.separation.model_fit import FitStatus
from ...design import Design
from ...support.arrays import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["SeparateResult"]


@dataclass(frozen=True, eq=False)
class SeparateResult:
    """The sources, in the order of `at`. If `separated` is false, `causes` gives the reasons."""

    positions: Floats  # refined; rows of (x, y, z)
    rate: float
    fit: FitStatus = "unknown"
    residual_db: float | None = None  # the unexplained power; None if `fit` is "unknown"
    causes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    host_steps: tuple[str, ...] = ()
    design: Design | None = None  # the machine that ran
    files: list[Path] = field(default_factory=list)
    signals: Floats | None = None  # (sources, samples), if `output` was None
    sweeps: int = 0
    draws: int = 0
    cycles: int = 0  # includes localisation, as `energy_pj` does
    energy_pj: float = 0.0

    @property
    def separated(self) -> bool:
        return self.design is not None

    @property
    def rows(self) -> list[dict[str, Any]]:
        files: Sequence[str | None] = [*map(str, self.files)] or [None] * len(self.positions)
        return [
            {"x": x, "y": y, "z": z, "file": file}
            for (x, y, z), file in zip(self.positions.tolist(), files, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `bitbayes separate --json` prints."""
        names = ("separated", "fit", "residual_db", "causes", "warnings", "host_steps", "sweeps")
        keys = (*names, "draws", "cycles", "energy_pj")
        return {"sources": self.rows, **{key: getattr(self, key) for key in keys}}

    def to_frame(self) -> DataFrame:
        """Return a table with one row per source."""
        import pandas as pd

        return pd.DataFrame(self.rows)
