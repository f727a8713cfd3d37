"""The `reproduce` flow."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...support.errors import InputError, MissingToolError
from ...support.files import PathLike, check_outputs
from ...support.progress import track_progress
from .experiment import Study
from .registry import EXHIBITS, build_exhibit, normalize_exhibit_name
from .result import ReproduceResult

__all__ = ["reproduce"]


def reproduce(
    names: Iterable[str] = (),
    *,
    output: PathLike | None = None,
    quick: bool = False,
    liberty: Sequence[PathLike] = (),
    speech: Sequence[PathLike] = (),
) -> ReproduceResult:
    """Reproduce the published figures and tables `names`, and return the results.

    Args:
        names: Keys of `EXHIBITS`; by default, all whose tools are installed.
        output: The directory for the data, the figures and the report.
        quick: Use minimal sizes, too small to evaluate any claim.
        liberty: Liberty files with which table 6.1 is measured at gate level.
        speech: Recordings for the sources of the imaging study.
    """
    selected = list(
        dict.fromkeys(map(normalize_exhibit_name, [names] if isinstance(names, str) else names))
    )
    for path in (*liberty, *speech):
        if not Path(path).is_file():
            raise InputError(f"cannot read {path}: no such file")
    if output is not None:
        check_outputs([Path(output, "report.html")])
    study, exhibits, skipped = Study(quick, tuple(liberty), tuple(speech)), {}, {}
    for name in track_progress(selected or EXHIBITS, "reproducing"):
        try:
            exhibits[name] = build_exhibit(name, study)
        except MissingToolError as error:
            if selected:
                raise
            skipped[name] = str(error)
    result = ReproduceResult(exhibits, skipped, quick)
    if output is not None:
        result.save(output)
    return result
