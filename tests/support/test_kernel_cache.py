"""A cached kernel is reused only if it is intact and nothing compiled into it has changed."""

import importlib
import sys

import numba
import pytest

SOURCES = {
    "cached_constants": "OFFSET = 100\nUNUSED = 1\n",
    "cached_helpers": """
from typing import NamedTuple
from numba.extending import overload
from bitbayes.support.jit import jit_inline
from bitbayes.support.kernel_cache import register_dependency
import cached_constants

class State(NamedTuple):
    low: int
    high: int

def step(state): ...

def step_state(state):
    return state.low + 5000

overload(step)(lambda state: step_state)
register_dependency(State, step_state)

@jit_inline
def scale(value):
    return 2 * value + cached_constants.OFFSET
""",
    "cached_kernels": """
from bitbayes.support.jit import jit_kernel
from cached_helpers import State, scale, step

@jit_kernel
def compute(state):
    return scale(state.high) + step(state)
""",
}


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Return a function that reimports `SOURCES` with `old` replaced, and runs the kernel.

    The function returns the kernel's result and the cache hit count.
    """
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def reload_and_run(old="", new=""):
        for name, text in SOURCES.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
        importlib.invalidate_caches()
        module = importlib.import_module("cached_kernels")
        result = module.compute(module.State(1, 10))
        for name in SOURCES:
            del sys.modules[name]
        return result, module.compute.stats.cache_hits.total()

    return reload_and_run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("UNUSED = 1", "UNUSED = 2", (5121, 1)),
        ("2 * value", "3 * value", (5131, 0)),
        ("OFFSET = 100", "OFFSET = 200", (5221, 0)),
        ("5000", "6000", (6121, 0)),
        ("low: int\n    high: int", "high: int\n    low: int", (5112, 0)),
    ],
)
def test_only_dependency_change_triggers_recompilation(run_kernel, old, new, expected):
    assert run_kernel() == (5121, 0)
    assert run_kernel(old, new) == expected


def test_corrupt_entry_is_recompiled(run_kernel, tmp_path):
    run_kernel()
    (path,) = tmp_path.rglob("*.nbc")
    content = path.read_bytes()
    start = content.index(b"ELF") + 64 if b"ELF" in content else len(content) // 4
    zeroed = content[:start] + bytes(256) + content[start + 256 :]
    for corrupt in (b"", content[:-100], zeroed, content[:-1] + b"/"):
        path.write_bytes(corrupt)
        assert run_kernel() == (5121, 0)
    assert run_kernel() == (5121, 1)
