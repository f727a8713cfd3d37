"""The numba decorators and options that every kernel uses."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import intrinsic

from .errors import log_warning
from .kernel_cache import KernelCache

__all__ = [
    "define_intrinsic",
    "jit_inline",
    "jit_inline_no_alloc",
    "jit_kernel",
    "jit_kernel_no_alloc",
    "popcount",
]


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and cache the machine code on disk.

    Python cannot handle Ctrl-C until a kernel returns, so bound the work of each call.
    """
    return _compile_with_cache(function)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` to be inlined into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def jit_kernel_no_alloc[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as `jit_kernel` does, without reference counting.

    `function` must not allocate or return an array.
    """
    return _compile_with_cache(function, _nrt=False)


def _compile_with_cache[Function: Callable[..., Any]](
    function: Function, **options: Any
) -> Function:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        dispatcher._cache = KernelCache(function)
    except RuntimeError:  # neither the installation nor the user's cache directory is writable
        log_warning(
            "kernels are recompiled in each run; set NUMBA_CACHE_DIR to a writable directory"
        )
    return cast(Function, dispatcher)


def jit_inline_no_alloc[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as `jit_inline` does, without reference counting.

    Reference counting of the arguments dominates the time of a short function. `function` must not
    allocate or return an array.
    """
    compiled = numba.njit(forceinline=True, error_model="numpy", _nrt=False)
    return cast(Function, compiled(function))


def define_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Create a numba intrinsic from `definition`, for an LLVM operation that numba lacks."""
    return cast(Callable[..., Any], intrinsic(definition))


@define_intrinsic
def popcount(_typing: Any, word: Any) -> Any:
    """Return the number of set bits in the integer `word`."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return context.cast(builder, builder.ctpop(arguments[0]), word, numba.int64)

    return numba.int64(word), generate_code
