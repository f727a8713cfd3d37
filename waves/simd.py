"""SIMD intrinsics for scanning text. LLVM selects the CPU's vector instructions."""

from typing import Any

import numba
from llvmlite import ir

from ..support.jit import define_intrinsic

__all__ = [
    "LANE_COUNT",
    "count_trailing_zeros",
    "load_word",
    "match_bytes_before",
    "match_whitespace",
]

LANE_COUNT = 64  # bytes; a buffer needs this much padding at each end
WORD = ir.IntType(64)
BYTE_VECTOR = ir.VectorType(ir.IntType(8), LANE_COUNT)


def _emit_load(
    context: Any, builder: Any, text_type: Any, text: Any, offset: Any, value_type: Any
) -> Any:
    pointer = builder.gep(context.make_array(text_type)(context, builder, text).data, [offset])
    return builder.load(builder.bitcast(pointer, value_type.as_pointer()), align=1)


@define_intrinsic
def load_word(_typing: Any, text: Any, _offset: Any) -> Any:
    """Return `text[offset : offset + 8]` as a little-endian integer."""

    def emit_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emit_load(context, builder, text, arguments[0], arguments[1], WORD)

    return numba.int64(text, numba.int64), emit_code


@define_intrinsic
def match_whitespace(_typing: Any, text: Any, _offset: Any) -> Any:
    """Return a mask whose bit k is set if `text[offset + k]` is a space or control character."""

    def emit_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        lanes = _emit_load(context, builder, text, arguments[0], arguments[1], BYTE_VECTOR)
        return builder.bitcast(
            builder.icmp_unsigned("<=", lanes, BYTE_VECTOR([ord(" ")] * LANE_COUNT)), WORD
        )

    return numba.int64(text, numba.int64), emit_code


@define_intrinsic
def match_bytes_before(_typing: Any, text: Any, _end: Any, byte: Any) -> Any:
    """Return a mask whose bit k is set if `text[end - 1 - k]` equals the constant `byte`."""
    if not isinstance(byte, numba.types.IntegerLiteral):
        return None  # numba retries with a literal type

    def emit_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        offset = builder.sub(arguments[1], WORD(LANE_COUNT))
        lanes = _emit_load(context, builder, text, arguments[0], offset, BYTE_VECTOR)
        is_equal = builder.icmp_unsigned(
            "==", lanes, BYTE_VECTOR([byte.literal_value] * LANE_COUNT)
        )
        return builder.bitreverse(builder.bitcast(is_equal, WORD))

    return numba.int64(text, numba.int64, byte), emit_code


@define_intrinsic
def count_trailing_zeros(_typing: Any, _word: Any) -> Any:
    """Return the index of the least significant set bit of `_word`, or 64 if it is zero."""

    def emit_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return numba.int64(numba.int64), emit_code
