import os

import pytest

from bitbayes.support.cache import get_cache_directory
from bitbayes.support.errors import InputError
from bitbayes.support.files import check_outputs, write_atomically, write_files


def test_interrupted_write_preserves_existing_file(tmp_path):
    (tmp_path / "existing.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(tmp_path / "existing.txt") as temp_path:
        temp_path.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_write_files_is_all_or_nothing(tmp_path):
    (tmp_path / "second").mkdir()
    with pytest.raises(InputError, match="it is a directory"):
        write_files(tmp_path, {"first": "1", "second": "2"})
    assert [path.name for path in tmp_path.iterdir()] == ["second"]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["link"], "is an input"),
        (["missing/../input"], "is an input"),
        (["input/below"], "input is not a directory"),
        (["."], "it is a directory"),
        (["pipe"], "it is a device or a pipe"),
        (["new", "./new"], "two of the outputs"),
        (["n" * 300], "name too long"),
    ],
)
def test_check_outputs_rejects_invalid_paths(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input").touch()
    (tmp_path / "link").symlink_to("input")
    os.mkfifo("pipe")
    with pytest.raises(InputError, match=message):
        check_outputs([None, *outputs], [None, tmp_path / "input"])


def test_write_follows_symbolic_link(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_files(tmp_path, {"link": "new"})
    assert (tmp_path / "target").read_text() == "new"


def test_unwritable_cache_falls_back_to_temporary_directory(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BITBAYES_CACHE", str(tmp_path / "file" / "cache"))
    assert (
        get_cache_directory("kind", [], lambda directory: (directory / "a").touch()) / "a"
    ).exists()


def test_cache_stores_successful_builds_only(tmp_path, monkeypatch):
    monkeypatch.setenv("BITBAYES_CACHE", str(tmp_path))
    builds = []
    with pytest.raises(ZeroDivisionError):
        get_cache_directory("kind", ["a", "b"], lambda directory: 1 / 0)
    for key_parts in (["a", "b"], ["a", "b"], ["ab"]):
        get_cache_directory("kind", key_parts, builds.append)
    assert len(builds) == 2


def test_overwrite_preserves_permissions(tmp_path):
    (tmp_path / "private").touch(0o600)
    write_files(tmp_path, {"private": "new"})
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
