"""Reading and writing the `*.phases.npz` file of `bitbayes learn`."""

from typing import Any
from zipfile import BadZipFile

import numpy as np

from ...support.errors import InputError
from ...support.files import PathLike
from .config import IpdConfig
from .model import LearnedPhases, PhaseModel

__all__ = ["load_phase_model", "save_learned_phases"]

FORMAT = 1
ARCHIVE_KEYS = ("places", "offsets", "pairs", "hertz")  # the fields of `LearnedPhases`, in order


def save_learned_phases(learned: LearnedPhases, path: PathLike) -> None:
    """Write `learned` to `path` as a compressed NumPy archive."""
    arrays: dict[str, Any] = dict(zip(ARCHIVE_KEYS, learned, strict=True))
    np.savez_compressed(path, format=FORMAT, **arrays)


def load_phase_model(section: IpdConfig) -> PhaseModel:
    """Return the model of `section`, with the phases of the file `section.learned`, if set.

    Raises:
        InputError: The file is invalid, or was learned for other pairs or bins.
    """
    model, path = PhaseModel(section), section.learned
    if path is None:
        return model
    try:
        with np.load(path) as archive:
            version = int(archive["format"])
            fields = [archive[name] for name in ARCHIVE_KEYS if version == FORMAT]
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"model.learned: {path} is not from `bitbayes learn`: {error}") from error
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, but this release reads {FORMAT}")
    learned = LearnedPhases(*fields)
    for name, actual, expected in (
        ("pairs", learned.pair_positions, model.pair_positions),
        ("bins", learned.frequencies_hz, model.frequencies_hz),
    ):
        if actual.shape != expected.shape or not np.allclose(
            actual, expected, rtol=2e-3, atol=1e-4
        ):
            raise InputError(f"{path} was learned for other {name}; run `bitbayes learn` again")
    return PhaseModel(section, learned)
