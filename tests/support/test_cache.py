"""A corrupt cache entry is detected and rebuilt."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import qmc

from bitbayes.algorithms.randomness import load_sobol_directions
from bitbayes.support.cache import get_cache_directory

CONTENTS = {"program": bytes(range(256)), "nested/data": b"0123456789"}


def flip_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


CORRUPTIONS = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "bit-flipped": flip_bit,
    "deleted": lambda path: path.unlink(),
}


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("BITBAYES_CACHE", str(tmp_path))
    return []


def get_entry(builds, key="key"):
    def build_entry(directory):
        builds.append(directory)
        (directory / "nested").mkdir()
        for name, content in CONTENTS.items():
            (directory / name).write_bytes(content)
        (directory / "program").chmod(0o755)

    entry = get_cache_directory("kind", [key], build_entry)
    assert {name: (entry / name).read_bytes() for name in CONTENTS} == CONTENTS
    return entry


@pytest.mark.parametrize("name", [*CONTENTS, ".checksum"])
@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_entry_is_rebuilt_once(builds, name, corruption):
    CORRUPTIONS[corruption](get_entry(builds) / name)
    get_entry(builds)
    get_entry(builds)
    assert len(builds) == 2


def test_cleared_executable_bit_triggers_rebuild(builds):
    (get_entry(builds) / "program").chmod(0o644)
    assert (get_entry(builds) / "program").stat().st_mode & 0o100


def test_replaced_entry_is_rebuilt(builds):
    first, second = get_entry(builds), get_entry(builds, "other")
    shutil.rmtree(second)
    first.rename(second)
    first.touch()
    get_entry(builds)
    get_entry(builds, "other")
    assert len(builds) == 4


def test_concurrent_readers_rebuild_entry_once(builds):
    flip_bit(get_entry(builds) / "program")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(get_entry, [builds] * 8))
    assert len(builds) == 2


@pytest.mark.usefixtures("builds")
def test_zeroed_sobol_directions_are_rebuilt(tmp_path):
    load_sobol_directions(5, 8)
    (path,) = tmp_path.rglob("*.npy")
    np.save(path, np.zeros_like(np.load(path)))
    expected = qmc.Sobol(5, scramble=False).random(4)[[1, 3]].T * 256
    np.testing.assert_array_equal(load_sobol_directions(5, 8)[:, :2], expected)
