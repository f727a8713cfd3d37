"""Digests of code, input files and Python objects, for keys that change with the results."""

import inspect
import os
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from .cache import compute_digest, compute_file_digest
from .plugins import find_external_plugins

__all__ = ["compute_code_digest", "compute_input_file_digest", "compute_objects_digest"]

PACKAGE = __name__.partition(".")[0]
LIBRARIES = ("numpy", "scipy", "pyroomacoustics")
SOURCE_SUFFIXES = (".py", ".toml", ".so")


def compute_code_digest() -> str:
    """Return a digest of bitbayes, every installed plug-in, and the versions of `LIBRARIES`."""
    plugins = {
        f"{entry.group} {entry.name} {entry.value} {entry.dist and entry.dist.version} "
        + _digest_module(entry.module.partition(".")[0])
        for entry in find_external_plugins()
    }
    return compute_digest([_digest_own_code(), *sorted(plugins)])


def compute_input_file_digest(path: str | Path) -> str:
    """Return a digest of the suffix and content of `path`, independent of its location.

    A missing file raises no error here; the file's reader reports it.
    """
    path = Path(path)
    return f"{path.suffix} {_digest_file(path)}" if path.is_file() else f"missing {path}"


def compute_objects_digest(objects: Mapping[str, Any]) -> str:
    """Return a digest of the named arrays and Python objects in `objects`. Paths are ignored."""
    return compute_digest(
        f"{name} {_digest_object(value)}" for name, value in sorted(objects.items())
    )


def _digest_file(path: Path) -> str:
    status = path.stat()
    return _digest_file_version(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=1024)
def _digest_file_version(path: Path, *_version: int) -> str:
    return compute_file_digest(path)


@cache
def _digest_own_code() -> str:
    """Return a digest of every subpackage of bitbayes.

    Subpackages are resolved by import, because the root of a checkout also holds tests and docs.
    """
    root = Path(__file__).parents[__name__.count(".") - 1]
    names = sorted({path.stem for path in root.iterdir() if path.stem.isidentifier()})
    modules = [f"{PACKAGE}.{name}" for name in names if name != "__pycache__"]
    digests = (f"{name} {digest}" for name in modules if (digest := _digest_module(name)))
    return compute_digest([*map(version, LIBRARIES), *digests])


def _digest_module(name: str) -> str:
    """Return a digest of the source files of the module or package `name`; empty if not found."""
    if (spec := find_spec(name)) is None:
        return ""
    if spec.submodule_search_locations is None:
        return compute_input_file_digest(spec.origin or "")
    return compute_digest(
        f"{path.relative_to(directory).as_posix()} {_digest_file(path)}"
        for directory in map(Path, spec.submodule_search_locations)
        for path in sorted(_list_source_files(directory))
    )


def _list_source_files(directory: Path) -> Iterator[Path]:
    """Yield the files below `directory` with a suffix in `SOURCE_SUFFIXES`, except hidden ones."""
    for parent, directory_names, file_names in directory.walk():
        directory_names[:] = filter(str.isidentifier, directory_names)
        paths = (parent / name for name in file_names if not name.startswith("."))
        yield from (path for path in paths if path.suffix in SOURCE_SUFFIXES)


def _digest_object(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return ""  # `compute_input_file_digest` covers its content
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return compute_digest([f"{value.dtype} {value.shape}", value.tobytes()])
    return compute_digest([cloudpickle.dumps(value), _digest_defining_file(value)])


def _digest_defining_file(value: Any) -> str:
    """Return a digest of the source file that defines `value`.

    A pickle may reference that code by name without including it.
    """
    file = getattr(inspect.getmodule(value), "__file__", None)
    return _digest_file(Path(file)) if file and Path(file).is_file() else ""
