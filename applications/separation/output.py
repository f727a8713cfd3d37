"""The destination of separated sources: WAV files, or memory."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from ...support.arrays import Floats
from ...support.files import PathLike, write_atomically

__all__ = ["SourceWriter", "list_source_paths", "open_source_writer"]

MIN_LEVEL_DB = -25.0  # the other sources leak into a silent source at about this level


def list_source_paths(output_directory: PathLike | None, source_count: int) -> list[Path]:
    """Return `source_count` WAV paths in `output_directory`, or no paths if it is None."""
    if output_directory is None:
        return []
    return [Path(output_directory, f"source_{index + 1}.wav") for index in range(source_count)]


class SourceWriter:
    """Writes blocks of `source_count` signals to `files`, or retains them if there are none."""

    def __init__(self, files: Sequence[soundfile.SoundFile], source_count: int) -> None:
        self._files = files
        self._blocks: list[Floats] = []
        self._energies = np.zeros(source_count)

    @property
    def signals(self) -> Floats | None:
        """The retained signals, of shape (sources, samples); None if they went to files."""
        return np.hstack(self._blocks) if self._blocks else None

    def write_block(self, signals: Floats) -> None:
        """Append the block `signals`, of shape (sources, samples), to the output."""
        self._energies += (signals**2).sum(axis=1)
        for file, signal in zip(self._files, signals, strict=False):
            file.write(signal.clip(-1, 1))
        if not self._files:
            self._blocks.append(signals)

    def iter_warnings(self, output_directory: PathLike | None) -> Iterator[str]:
        """Yield warnings for silent sources, and for a stale file in `output_directory`."""
        is_silent = self._energies < 10 ** (MIN_LEVEL_DB / 10) * self._energies.max()
        for number in np.flatnonzero(is_silent) + 1:
            yield (
                f"source {number} is over {-MIN_LEVEL_DB:g} dB below the loudest; it may be absent"
            )
        paths = list_source_paths(output_directory, len(self._energies) + 1)
        if paths and paths[-1].exists():
            yield f"{paths[-1]} is from another run"


@contextmanager
def open_source_writer(
    paths: Sequence[Path], source_count: int, sample_count: int, rate: float
) -> Iterator[SourceWriter]:
    """Yield a writer of `source_count` 24-bit files at `rate` Hz.

    On success, the files replace `paths` atomically. The format is WAV, or RF64 if `sample_count`
    samples take 2 GiB or more.
    """
    file_format = "WAV" if 3 * sample_count < 1 << 31 else "RF64"
    with ExitStack() as stack:
        temp_paths = [stack.enter_context(write_atomically(path)) for path in paths]
        files = [
            stack.enter_context(
                soundfile.SoundFile(path, "w", round(rate), 1, "PCM_24", format=file_format)
            )
            for path in temp_paths
        ]
        yield SourceWriter(files, source_count)
