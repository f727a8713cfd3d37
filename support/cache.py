"""The build cache: directories named by a hash of their inputs, and verified on every use."""

import atexit
import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import filelock
import platformdirs

from .errors import log_warning
from .files import PathLike, wrap_read_errors, wrap_write_errors

__all__ = ["compute_digest", "compute_file_digest", "get_cache_directory"]

CHECKSUM_FILE = ".checksum"


def compute_digest(key_parts: Iterable[str | bytes]) -> str:
    """Return a hash of `key_parts` that depends on their content, order and boundaries."""
    hasher = hashlib.sha256()
    for part in key_parts:
        content = part.encode() if isinstance(part, str) else part
        hasher.update(hashlib.sha256(content).digest())
    return hasher.hexdigest()[:32]


def compute_file_digest(path: PathLike) -> str:
    """Return the SHA-256 hash of the content of `path`."""
    with wrap_read_errors(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_cache_directory(
    kind: str, key_parts: Iterable[str | bytes], build: Callable[[Path], object]
) -> Path:
    """Return the cache directory for `key_parts`, calling `build(directory)` on a miss.

    One process builds the entry, and renames it into place atomically. It is rebuilt if any file in
    it has since been modified, added or deleted.

    Args:
        kind: The subdirectory of the cache that holds this type of entry.
        key_parts: Everything that the entry's content depends on.
        build: A function that fills the empty directory that it is given.
    """
    entry = _get_cache_root() / kind / compute_digest(key_parts)
    if not _is_intact(entry):
        with wrap_write_errors(f"the cache entry {entry} (BITBAYES_CACHE sets its location)"):
            entry.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(entry.with_suffix(".lock")):
                if not _is_intact(entry):
                    _build_entry(entry, build)
    return entry


def _build_entry(entry: Path, build: Callable[[Path], object]) -> None:
    with tempfile.TemporaryDirectory(dir=entry.parent) as temporary:
        with suppress(FileNotFoundError):
            entry.rename(Path(temporary, "corrupt"))
        staging = Path(temporary, entry.name)
        staging.mkdir()
        build(staging)
        (staging / CHECKSUM_FILE).write_bytes(_compute_checksum(staging))
        staging.rename(entry)


def _is_intact(entry: Path) -> bool:
    try:
        return (entry / CHECKSUM_FILE).read_bytes() == _compute_checksum(entry)
    except OSError:
        return False


def _compute_checksum(entry: Path) -> bytes:
    """Return a hash of the key of `entry`, and each file's name, executable bit and content."""
    fields: list[str | bytes] = [entry.name]
    for path in sorted(entry.rglob("*")):
        if path.is_file() and path != entry / CHECKSUM_FILE:
            executable = path.stat().st_mode & stat.S_IXUSR
            fields += [path.relative_to(entry).as_posix(), str(executable), path.read_bytes()]
    return compute_digest(fields).encode()


def _get_cache_root() -> Path:
    """Return the cache root: `BITBAYES_CACHE` if set, otherwise the user's cache directory.

    If that directory is read-only, return a temporary directory.
    """
    root = Path(os.environ.get("BITBAYES_CACHE") or platformdirs.user_cache_dir("bitbayes"))
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
        if os.access(root, os.W_OK):
            return root.absolute()
    log_warning(
        f"cannot cache builds: {root} is read-only; set BITBAYES_CACHE to a writable directory"
    )
    return Path(_create_temporary_root().name)


@cache
def _create_temporary_root() -> tempfile.TemporaryDirectory[str]:
    directory = tempfile.TemporaryDirectory(prefix="bitbayes-")
    atexit.register(directory.cleanup)
    return directory
