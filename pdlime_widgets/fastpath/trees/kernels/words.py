"""Sixty-four numbers at a time, each with one bit of a word.

LLVM does not find these vector instructions in a plain loop, so they are written out. It turns
them into whatever the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pdlime_widgets.fastpath.trees.kernels.compiling import helper, in_set

_WORD, _BITS = ir.IntType(64), ir.VectorType(ir.IntType(1), 64)
_NUMBERS = ir.VectorType(ir.DoubleType(), 64)


def _vector_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the address in the first argument, an array, at the second."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _NUMBERS.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_NUMBERS, ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, 64)(None))


def _comparison(operator: str) -> Callable[..., int]:
    def compare(_context: Any, values: Any, at: Any, limit: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            numbers = builder.load(_vector_at(context, builder, signature, arguments), align=8)
            bits = builder.fcmp_ordered(operator, numbers, _repeated(builder, arguments[2]))
            return builder.bitcast(bits, _WORD)

        return types.int64(values, types.int64, types.float64), emit

    return intrinsic(compare)


def _add_masked(_context: Any, sums: Any, at: Any, word: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _vector_at(context, builder, signature, arguments)
        before = builder.load(place, align=8)
        after = builder.fadd(before, _repeated(builder, arguments[3]))
        builder.store(builder.select(builder.bitcast(arguments[2], _BITS), after, before), place, 8)
        return context.get_dummy_value()

    return types.none(sums, types.int64, types.int64, types.float64), emit


def _count_trailing_zeros(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), emit


_at_most, _above = _comparison("<="), _comparison(">")
_add_vector: Any = intrinsic(_add_masked)
lowest_bit: Any = intrinsic(_count_trailing_zeros)


@helper
def first_bits(count: int) -> int:
    return -1 if count == 64 else (1 << count) - 1


@helper
def going_left(
    values: Any, at: int, limit: float, missing_left: bool, sets: Any, start: int, stop: int
) -> int:
    """Return which of the 64 values from ``at`` go left."""
    if stop == start:
        return ~_above(values, at, limit) if missing_left else _at_most(values, at, limit)
    word = 0
    for i in range(64):
        x = values[at + i]
        word |= int(missing_left if x != x else in_set(sets, start, stop, x)) << i
    return word


@helper
def add_where(sums: Any, at: int, word: int, value: float) -> None:
    """Add a value to those of the 64 sums from ``at`` whose bits are set."""
    if word:
        _add_vector(sums, at, word, value)
