"""Text input, and atomic file output with errors that name the file."""

import errno
import gzip
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .errors import BitbayesError, InputError

__all__ = [
    "PathLike",
    "check_outputs",
    "create_temporary_directory",
    "read_decompressed",
    "read_text",
    "remove_temp_files",
    "wrap_read_errors",
    "wrap_write_errors",
    "write_atomically",
    "write_files",
    "write_text",
]

type PathLike = str | os.PathLike[str]

MAX_TEXT_MB = 500  # parsed into Python strings, a table takes about 20 times its size

STORAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

GZIP_MAGIC = b"\x1f\x8b"
UNSUPPORTED_COMPRESSION = {
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "zip",
    b"7z\xbc\xaf": "7-Zip",
    b"\x1f\x9d": "compress",
}

_pending_outputs: dict[Path, PathLike] = {}  # the output path of each temporary file


@contextmanager
def wrap_read_errors(path: PathLike) -> Iterator[None]:
    """Convert an `OSError` in the block to an `InputError` that names the input `path`."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not a {type(path).__name__}")
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_decompressed(path: PathLike) -> bytes:
    """Return the content of the file `path`, decompressed if it is gzipped."""
    with wrap_read_errors(path):
        content = Path(path).read_bytes()
    if content.startswith(GZIP_MAGIC):
        try:
            content = gzip.decompress(content)
        except EOFError:
            raise InputError(f"cannot use {path}: it is truncated: incomplete gzip data") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"cannot use {path}: its gzip data is corrupt: {error}") from None
    for magic, name in UNSUPPORTED_COMPRESSION.items():
        if content.startswith(magic):
            raise InputError(f"cannot use {path}: it is compressed with {name}; decompress it")
    return content


def read_text(path: PathLike) -> str:
    """Return the text of the UTF-8 file `path`, with no byte-order mark and `\\n` newlines."""
    with wrap_read_errors(path):
        if Path(path).stat().st_size > MAX_TEXT_MB * 10**6:
            raise InputError(f"{path} is too large; a table may have up to {MAX_TEXT_MB} MB")
        try:
            return Path(path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


@contextmanager
def wrap_write_errors(name: PathLike) -> Iterator[None]:
    """Convert an `OSError` in the block to an `InputError` that names the output `name`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror or error}") from error


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and rename it to `path` on success.

    Raises:
        InputError: `path` is not writable, or the disk fills, whichever library was writing.
    """
    target = _resolve_writable_path(path)
    name = _pending_outputs.get(Path(path), path)  # in a nested call, `path` is itself temporary
    temp_path = target.with_name(f".{os.urandom(6).hex()}{Path(path).suffix}")
    _pending_outputs[temp_path] = name
    try:
        with wrap_write_errors(name):
            target.parent.mkdir(parents=True, exist_ok=True)
            temp_path.touch()
            if target.exists():
                shutil.copymode(target, temp_path)
        try:
            yield temp_path
        except BitbayesError:
            raise
        except Exception as error:
            _check_free_space()
            if isinstance(error, OSError) and error.errno in STORAGE_ERRNOS:
                raise InputError(f"cannot write {name}: {error.strerror}") from error
            raise
        with wrap_write_errors(name):
            temp_path.replace(target)
    finally:
        with suppress(OSError):
            temp_path.unlink()
        del _pending_outputs[temp_path]


def _check_free_space() -> None:
    """Raise `InputError` for the largest pending output that cannot grow by one byte.

    A failed write does not identify its file, and libsndfile also discards its errno.
    """
    sizes = {path: path.stat().st_size for path in list(_pending_outputs) if path.exists()}
    for path in sorted(sizes, key=sizes.__getitem__, reverse=True):
        with wrap_write_errors(_pending_outputs[path]), path.open("ab") as file:
            file.write(b"\0")
            file.flush()
            file.truncate(sizes[path])


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Yield a temporary directory; raise `InputError` if the block fails on a full disk."""
    name = f"temporary files in {tempfile.gettempdir()} (TMPDIR sets their location)"
    with wrap_write_errors(name):
        temporary = tempfile.TemporaryDirectory()
    with temporary as directory:
        try:
            yield Path(directory)
        except Exception as error:
            with wrap_write_errors(name):
                if isinstance(error, OSError) and error.errno in STORAGE_ERRNOS:
                    raise
                Path(directory, ".probe").write_bytes(b"\0")  # a tool may ignore a failed write
            raise


def remove_temp_files() -> None:
    """Delete the pending temporary files, before the process exits without unwinding."""
    for temp_path in list(_pending_outputs):
        temp_path.unlink(missing_ok=True)


def write_files(directory: PathLike, texts: Mapping[str, str]) -> None:
    """Write each of `texts` to its file name in `directory`; none appears until all are written."""
    with ExitStack() as stack:
        for name, text in texts.items():
            temp_path = stack.enter_context(write_atomically(Path(directory, name)))
            temp_path.write_text(text, encoding="utf-8", newline="\n")


def write_text(path: PathLike, text: str) -> None:
    """Write `text` to `path` atomically."""
    write_files(Path(path).parent, {Path(path).name: text})


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object] = ()) -> None:
    """Raise `InputError` if an output is not writable, is an input, or is listed twice.

    Call this before a long computation. None in `outputs`, and any item of `inputs` that is not a
    path, are ignored.
    """
    input_paths = [item for item in inputs if isinstance(item, str | os.PathLike)]
    targets = set()
    for output in (output for output in outputs if output is not None):
        target = _resolve_writable_path(output)
        if target.exists() and any(Path(s).exists() and target.samefile(s) for s in input_paths):
            raise InputError(f"{output} is an input; an output must not overwrite it")
        if target in targets:
            raise InputError(f"two of the outputs would be written to {output}")
        targets.add(target)


def _resolve_writable_path(path: PathLike) -> Path:
    """Return `path` with symbolic links resolved; raise `InputError` if it is not writable.

    Its parent directories need not exist.
    """
    target = Path(os.path.realpath(path))
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            target.stat()  # `exists` would hide a name that is too long
        directory = next(parent for parent in (*target.parents, target) if parent.exists())
        if target.is_dir():
            reason = "it is a directory"
        elif Path(path).exists() and not target.is_file():
            reason = "it is a device or a pipe"
        elif not directory.is_dir():
            reason = f"{directory} is not a directory"
        elif target.exists() and not os.access(target, os.W_OK):
            reason = "it is read-only"
        elif not os.access(directory, os.W_OK | os.X_OK):
            reason = f"{directory} is read-only"
        else:
            return target
    except OSError as error:
        reason = str(error.strerror)
    raise InputError(f"cannot write {path}: {reason}")
