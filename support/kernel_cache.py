"""numba's disk cache, with checksums and with invalidation across source files.

By default, numba unpickles cache files without verification, and checks only the kernel's own
source file for changes.
"""

import hashlib
import pickle
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from .errors import InputError, log_warning
from .files import write_atomically

__all__ = ["KernelCache", "register_dependency"]

ADDRESS = re.compile(r" at 0x\w+")  # in a default repr; it differs between processes
CHECKSUM_BYTES = 32
LIBRARIES = ("builtins", "llvmlite", "math", "numba", "numpy")  # identified by version only

_class_dependencies: defaultdict[type, list[Callable[..., Any]]] = defaultdict(list)


def register_dependency(state: type, function: Callable[..., Any]) -> None:
    """Register the overload `function` as a dependency of kernels that use the tuple `state`."""
    _class_dependencies[state].append(function)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A kernel cache with one file per signature: a checksum, then the serialized machine code.

    The checksum also covers the kernel's dependencies, so it detects both stale and corrupt files.
    There is no index file, which avoids a race between concurrent processes.
    """

    def _load_overload(self, signature: Any, target_context: Any) -> Any:
        path, key = self._locate_entry(signature, target_context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(key + payload).digest():
            return None
        return self._impl.rebuild(target_context, pickle.loads(payload))

    def _save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        path, key = self._locate_entry(signature, result.codegen)
        payload = dumps(self._impl.reduce(result))
        try:
            with write_atomically(path) as temp_path:
                temp_path.write_bytes(hashlib.sha256(key + payload).digest() + payload)
        except InputError as error:
            cause = getattr(error.__cause__, "strerror", error)
            log_warning(
                f"cannot cache kernels in {path.parent}: {cause}; set NUMBA_CACHE_DIR to move them"
            )

    def _locate_entry(self, signature: Any, codegen: Any) -> tuple[Path, bytes]:
        """Return the cache file path for `signature` and `codegen`, and its dependency key."""
        classes = list(_find_tuple_classes(signature))
        variant = repr((signature, classes, codegen.magic_tuple())).encode()
        name = f"{self._impl.filename_base}.{hashlib.sha256(variant).hexdigest()[:16]}.nbc"
        dependencies = _describe_dependency((self._py_func, *classes), set())
        key = "\n".join([numba.__version__, np.__version__, *dependencies]).encode()
        return Path(self.cache_path, name), variant + key


def _find_tuple_classes(argument_types: Any) -> Iterator[type]:
    for argument_type in argument_types:
        if isinstance(argument_type, numba.types.BaseNamedTuple):
            yield argument_type.instance_class
        if isinstance(argument_type, numba.types.BaseTuple):
            yield from _find_tuple_classes(argument_type)


def _describe_dependency(value: Any, visited: set[Any]) -> Iterator[str]:
    """Yield strings that identify the compiled form of `value`, identically in every process.

    The globals that a function references are described recursively, because numba compiles them as
    constants. `visited` records the objects that are already described.
    """
    if isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple | list | dict | frozenset):
        yield f"{type(value).__name__} {len(value)} {getattr(value, '_fields', '')}"
        items = value.items() if isinstance(value, dict) else value
        for item in sorted(items, key=repr) if isinstance(value, frozenset) else items:
            yield from _describe_dependency(item, visited)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
        yield from _describe_dependency(value.co_consts, visited)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif hasattr(value, "py_func"):  # a jitted function
        yield from _describe_dependency((value.targetoptions, value.py_func), visited)
    elif hasattr(value, "_defn"):  # an intrinsic
        yield from _describe_dependency(value._defn, visited)
    elif isinstance(value, type | FunctionType):
        yield value.__qualname__
        if not _is_library(value.__module__) and value not in visited:
            visited.add(value)
            yield from _describe_dependency(_get_references(value), visited)
    else:
        yield ADDRESS.sub("", repr(value))


def _get_references(definition: type | FunctionType) -> list[Any]:
    """Return the objects that the compiled form of the class or function `definition` uses."""
    if isinstance(definition, type):
        members = list(definition) if issubclass(definition, Enum) else []
        fields = getattr(definition, "_fields", ()), getattr(definition, "_field_defaults", {})
        return [*members, *fields, *_class_dependencies.get(definition, ())]
    names = list(_find_names(definition.__code__))
    references = [cell.cell_contents for cell in definition.__closure__ or ()]
    references += [definition.__globals__[name] for name in names if name in definition.__globals__]
    modules = set()
    for module in references:  # the list grows, to follow `package.module.name`
        if isinstance(module, ModuleType) and module not in modules:
            modules.add(module)
            if not _is_library(module.__name__):
                references += [vars(module)[name] for name in names if name in vars(module)]
    return [definition.__code__, definition.__defaults__, *references]


def _find_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _find_names(constant)


def _is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in LIBRARIES
