"""A sweep's output directory, which keeps the results of each code version separate."""

import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ...support.errors import log_warning
from ...support.files import write_atomically, write_text
from .result import FILE_NAMES, SweepResult
from .runs import Run

__all__ = ["SweepDirectory"]


@dataclass(frozen=True)
class SweepDirectory:
    """The output directory `path`, with results keyed by `code_digest` and `inputs_digest`."""

    path: Path
    code_digest: str
    inputs_digest: str

    def get_run_path(self, run: Run) -> Path:
        """Return the file that stores the measurement of `run`."""
        name = f"{self.code_digest[:16]}-{self.inputs_digest[:16]}"
        return self.path / "runs" / name / f"{run.digest}.npz"

    def report_stale_runs(self) -> None:
        """Log a warning if every stored run has a digest other than `code_digest`."""
        paths = list(self.path.glob("runs/*/[!.]*.npz"))
        if paths and not any(path.parent.name.startswith(self.code_digest[:16]) for path in paths):
            log_warning(
                f"{self.path / 'runs'} holds {len(paths):,} runs from another version of bitbayes "
                "or of a plug-in; they are not deleted, but every point is computed again"
            )

    def save_result(self, result: SweepResult) -> None:
        """Write the tables and the report of `result`.

        Existing results from a different code version are archived first.
        """
        digest_path = self.path / "runs" / "results.digest"  # of the code that wrote the tables
        if not digest_path.is_file() or digest_path.read_bytes() != self.code_digest.encode():
            self._archive_results()
        result.save(self.path)
        write_text(digest_path, self.code_digest)

    def _archive_results(self) -> None:
        if not (names := [name for name in FILE_NAMES if (self.path / name).is_file()]):
            return
        candidates = (self.path / "previous" / str(number) for number in count(1))
        archive = next(path for path in candidates if not path.exists())
        for name in names:
            with write_atomically(archive / name) as temp_path:
                shutil.copyfile(self.path / name, temp_path)
        log_warning(f"the earlier results may be from other code, and are now in {archive}")
