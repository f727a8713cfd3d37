"""Type aliases for the NumPy arrays that cross module boundaries, and `.npy` output."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["Bools", "Complexes", "Floats", "Ints", "save_array"]

type Bools = NDArray[np.bool_]
type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.floating[Any]]
type Complexes = NDArray[np.complexfloating[Any, Any]]


def save_array(path: Path, array: NDArray[Any]) -> None:
    """Write `array` to the `.npy` file `path`.

    The data is serialized in memory first, because `np.save(path)` can truncate the file silently
    on a full disk.
    """
    np.save(buffer := io.BytesIO(), array)
    path.write_bytes(buffer.getbuffer())
