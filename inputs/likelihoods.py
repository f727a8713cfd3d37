"""Precomputed likelihoods, from an array or a `.npy` file."""

import os

import numpy as np

from ..support.arrays import Floats
from ..support.errors import InputError
from ..support.files import PathLike, wrap_read_errors

__all__ = ["read_likelihoods"]


def read_likelihoods(source: PathLike | Floats) -> Floats:
    """Return the likelihoods in `source`, with shape (cases, columns, lines).

    `source` is an array or a `.npy` file; shape (columns, lines) is a single case.

    Raises:
        InputError: The shape is wrong, or a value is negative, NaN or infinite.
    """
    if not isinstance(source, str | os.PathLike):
        try:
            name, values = "likelihoods", np.asarray(source)
        except ValueError as error:
            raise InputError(f"likelihoods must form an array: {error}") from None
    else:
        with wrap_read_errors(source):
            try:
                name, values = str(source), np.lib.format.open_memmap(source, mode="r")
            except (ValueError, EOFError) as error:
                raise InputError(f"{source} is not a .npy array of numbers: {error}") from error
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {values.dtype}")
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(
            f"{name} must have shape (cases, columns, lines) or (columns, lines), "
            f"not {values.shape}"
        )
    if not (values.min() >= 0 and values.max() < np.inf):
        index = tuple(np.argwhere(~(np.isfinite(values) & (values >= 0)))[0].tolist())
        description = (
            "NaN" if np.isnan(values[index]) else "negative" if values[index] < 0 else "infinite"
        )
        raise InputError(
            f"{name}: the likelihood at {list(index)} is {description}; each must be finite "
            "and at least 0 (not a logarithm)"
        )
    return values.reshape(-1, *values.shape[-2:])
