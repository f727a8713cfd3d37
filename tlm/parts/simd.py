"""SIMD intrinsics that numba cannot express. LLVM lowers them to the host's instruction set."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from ...support.jit import define_intrinsic

__all__ = ["BLOCK_BYTES", "LANES", "compare_lanes", "count_block_toggles"]

LANES = 64
BLOCK_BYTES = 64


def _get_element_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, pointee_type: Any
) -> Any:
    """Emit with `builder` a `pointee_type` pointer to the flat `index` of contiguous `array`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee_type.as_pointer())


def _broadcast_scalar(builder: Any, value: Any, vector: Any) -> Any:
    """Emit with `builder` a vector of type `vector` that has `value` in every lane."""
    single = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), vector.count)(None))


@define_intrinsic
def count_block_toggles(
    _typing: Any, values: Any, _start: Any, _block_count: Any, _mask: Any
) -> Any:
    """Count the bits of `mask` in which each element of `values` differs from the next.

    Call as `count_block_toggles(values, start, block_count, mask)`. The count covers
    `block_count` blocks of `BLOCK_BYTES` bytes from the flat index `start`.
    """

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, start, block_count, mask = arguments
        element, word = context.get_value_type(values.dtype), ir.IntType(64)
        lanes = ir.VectorType(element, 8 * BLOCK_BYTES // element.width)
        words = ir.VectorType(word, BLOCK_BYTES // 8)

        def call_llvm_intrinsic(name: str, return_type: Any, vector: Any) -> Any:
            function_type = ir.FunctionType(return_type, [words])
            name = f"llvm.{name}.v{words.count}i64"
            return builder.call(
                cgutils.get_or_insert_function(builder.module, function_type, name), [vector]
            )

        def load_block(index: Any) -> Any:
            return builder.load(
                _get_element_pointer(context, builder, values, array, index, lanes), align=1
            )

        masks = _broadcast_scalar(builder, builder.trunc(mask, element), lanes)
        sums = cgutils.alloca_once_value(builder, words(None))
        with cgutils.for_range(builder, block_count) as loop:
            offset = builder.add(start, builder.mul(loop.index, start.type(lanes.count)))
            changed = builder.and_(
                builder.xor(load_block(offset), load_block(builder.add(offset, start.type(1)))),
                masks,
            )
            counts = call_llvm_intrinsic("ctpop", words, builder.bitcast(changed, words))
            builder.store(builder.add(builder.load(sums), counts), sums)
        return call_llvm_intrinsic("vector.reduce.add", word, builder.load(sums))

    return numba.int64(values, numba.intp, numba.intp, numba.int64), generate_code


@define_intrinsic
def compare_lanes(
    _typing: Any,
    words: Any,
    _offset: Any,
    _max_word: Any,
    codes: Any,
    masks: Any,
    _first: Any,
    _count: Any,
) -> Any:
    """Compare 64 consecutive `words` with each of `codes`, and write the bits to `masks`.

    `compare_lanes(words, offset, max_word, codes, masks, first, count)` takes flat indices
    and computes:

        for i in range(first, first + count):
            bit t of masks[i] = min(words[offset + t], max_word) < codes[i], for t in range(64)
    """

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word_array, offset, max_word, code_array, mask_array, first, count = arguments
        element = context.get_value_type(words.dtype)
        vector, mask = ir.VectorType(element, LANES), ir.IntType(LANES)

        lanes = builder.load(
            _get_element_pointer(context, builder, words, word_array, offset, vector), align=1
        )
        limit = _broadcast_scalar(builder, builder.trunc(max_word, element), vector)
        lanes = builder.select(builder.icmp_unsigned("<", lanes, limit), lanes, limit)
        with cgutils.for_range(builder, count) as loop:
            index = builder.add(first, loop.index)
            code = builder.load(
                _get_element_pointer(context, builder, codes, code_array, index, element)
            )
            below = builder.icmp_unsigned("<", lanes, _broadcast_scalar(builder, code, vector))
            target = _get_element_pointer(context, builder, masks, mask_array, index, mask)
            builder.store(builder.bitcast(below, mask), target)
        return context.get_dummy_value()

    index = numba.intp
    return numba.void(words, index, index, codes, masks, index, index), generate_code
