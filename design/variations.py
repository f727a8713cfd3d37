"""Expand the keys that a sweep varies into the settings of each point."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from os import PathLike, fspath
from typing import Any

import numpy as np

from ..support.errors import InputError
from .files import parse_setting

__all__ = ["MAX_RUNS", "SweepPoint", "Variations", "expand_variations"]

MAX_RUNS = 250_000  # points × seeds
RANGE = re.compile(r"(-?\d+)\.\.(-?\d+)")
TOKEN = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')|.""", re.DOTALL)

type Variations = Mapping[str, Iterable[Any]] | Iterable[str]
"""`{"model.sigma": [0.5, 0.7]}`, or `["model.sigma=0.5,0.7"]` as on the command line."""

type SweepPoint = dict[str, Any]
"""One value for each varied key."""


def expand_variations(vary: Variations, seed_count: int) -> list[SweepPoint]:
    """Return the Cartesian product of the values in `vary`; the last key changes fastest.

    Raises:
        InputError: `vary` is malformed, or points × `seed_count` exceeds `MAX_RUNS`.
    """
    if isinstance(vary, str):
        vary = [vary]
    axes: dict[str, Sequence[Any]] = {}
    for key, values in vary.items() if isinstance(vary, Mapping) else map(_parse_variation, vary):
        if key in axes:
            raise InputError(f"{key} is varied twice; list all its values in one variation")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"{key} needs a list of values, not {values!r}")
        axes[key] = values if isinstance(values, range) else list(map(_to_toml_value, values))
        if not axes[key]:
            raise InputError(f"{key} has no values; a variation needs at least one")
    _validate_run_count(prod(map(len, axes.values())) * seed_count)
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _validate_run_count(run_count: int) -> None:
    if run_count > MAX_RUNS:
        raise InputError(f"this sweep has {run_count:,} runs, and the limit is {MAX_RUNS:,}")


def _to_toml_value(value: Any) -> Any:
    """Convert `value`, if it is a NumPy value or a path, to the equivalent TOML type."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return fspath(value) if isinstance(value, PathLike) else value


def _parse_variation(variation: str) -> tuple[str, list[Any]]:
    """Parse `variation`, of the form `section.key=a,b,c`, and return its key and values.

    A range such as `0..9` is inclusive.
    """
    key, equals, value_list = (part.strip() for part in variation.partition("="))
    if not equals:
        raise InputError(f"a variation must have the form section.key=a,b,c, not {variation!r}")
    values: list[Any] = []
    for text in filter(None, map(str.strip, _split_values(value_list))):
        if match := RANGE.fullmatch(text):
            first, last = map(int, match.groups())
            _validate_run_count(last + 1 - first)
            if first > last:
                raise InputError(f"{key}: the range {text} must be ascending")
            values += range(first, last + 1)
        else:
            values.append(parse_setting(f"{key}={text}")[1])
    return key, values


def _split_values(text: str) -> Iterator[str]:
    """Split `text` at the commas that are outside quotes and brackets."""
    depth = start = 0
    for token in TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "," and not depth:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]
