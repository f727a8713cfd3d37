"""A write that the operating system refuses names its output, and leaves no partial file."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
from matplotlib.figure import Figure

from bitbayes.cli.main import main
from bitbayes.support.arrays import save_array
from bitbayes.support.cache import get_cache_directory
from bitbayes.support.errors import InputError
from bitbayes.support.files import create_temporary_directory, write_atomically

resource = pytest.importorskip("resource")

SAMPLES = np.random.default_rng(0).uniform(-1, 1, 300)
WRITERS = {
    "out.txt": lambda path: path.write_text("x" * 2000),
    "out.wav": lambda path: soundfile.write(path, SAMPLES, 8000),
    "out.npy": lambda path: save_array(path, SAMPLES),
    "out.npz": lambda path: np.savez(path, SAMPLES),
    "out.csv": lambda path: np.savetxt(path, SAMPLES),
    "out.png": lambda path: Figure().savefig(path),
    "out.svg": lambda path: Figure().savefig(path),
}


@contextmanager
def limit_file_size(byte_count):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("name", WRITERS)
def test_error_names_failed_output(tmp_path, name):
    (tmp_path / name).write_text("old")
    with (
        pytest.raises(InputError, match=rf"cannot write .*{name}: File too large"),
        limit_file_size(400),
        write_atomically(tmp_path / name) as outer,
        write_atomically(outer) as nested,
        write_atomically(tmp_path / "unaffected.txt"),
    ):
        WRITERS[name](nested)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["out.txt", "out.npy"])
def test_partial_cache_entry_is_discarded(tmp_path, monkeypatch, name):
    monkeypatch.setenv("BITBAYES_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="cannot write the cache entry"), limit_file_size(400):
        get_cache_directory("kind", [], lambda directory: WRITERS[name](directory / name))
    assert not list(tmp_path.rglob(name))


def test_error_names_temporary_directory():
    with (
        pytest.raises(InputError, match=r"cannot write temporary files in .*TMPDIR"),
        create_temporary_directory() as directory,
        limit_file_size(400),
    ):
        WRITERS["out.txt"](directory / "out.txt")


def test_command_exits_with_2_on_full_disk(tmp_path, capsys):
    with limit_file_size(10_000):
        exit_code = main(["scene", "ipd", "-o", str(tmp_path)])
    assert exit_code == 2
    assert f"cannot write {tmp_path / 'recording.wav'}: File too large" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
