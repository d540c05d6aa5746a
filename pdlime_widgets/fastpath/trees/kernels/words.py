"""The small operations that the kernels share, most of which work on 64 numbers at a time.

Each of the 64 numbers corresponds to one bit of a word. LLVM does not find such vector instructions
in a plain loop, so they are written here as numba intrinsics: functions that return a signature,
and a function that emits LLVM code. LLVM translates that for whatever processor it runs on.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pdlime_widgets.fastpath.trees.kernels.compiling import helper

_WORD, _BITS = ir.IntType(64), ir.VectorType(ir.IntType(1), 64)
_NUMBERS = ir.VectorType(ir.DoubleType(), 64)


def _vector_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return a pointer to the 64 numbers at ``array[index]``, the call's first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _NUMBERS.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    """Return a vector of 64 copies of a number."""
    first = builder.insert_element(ir.Constant(_NUMBERS, ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, 64)(None))


def _comparison(operator: str) -> Callable[..., int]:
    """Return an intrinsic that compares 64 values with a limit, and gives the answers as a word."""

    def compare(_context: Any, values: Any, offset: Any, limit: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            numbers = builder.load(_vector_at(context, builder, signature, arguments), align=8)
            bits = builder.fcmp_ordered(operator, numbers, _repeated(builder, arguments[2]))
            return builder.bitcast(bits, _WORD)

        return types.int64(values, types.int64, types.float64), emit

    return intrinsic(compare)


def _add_masked(_context: Any, sums: Any, offset: Any, word: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _vector_at(context, builder, signature, arguments)
        before = builder.load(pointer, align=8)
        after = builder.fadd(before, _repeated(builder, arguments[3]))
        builder.store(
            builder.select(builder.bitcast(arguments[2], _BITS), after, before), pointer, 8
        )
        return context.get_dummy_value()

    return types.none(sums, types.int64, types.int64, types.float64), emit


def _count_trailing_zeros(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), emit


_at_most, _above = _comparison("<="), _comparison(">")
_add_vector: Any = intrinsic(_add_masked)
lowest_bit: Any = intrinsic(_count_trailing_zeros)
"""Return the position of the lowest set bit. ``word &= word - 1`` then clears that bit."""


@helper
def is_worth_visiting(column: Any, leaf_values: Any, node: int) -> bool:
    """Return False for a leaf of value 0. About half of a forest classifier's leaves are."""
    return (column[np.uint32(node)] >= 0) | (leaf_values[np.uint32(node)] != 0)


@helper
def in_set(sets: Any, start: int, stop: int, code: float) -> bool:
    """Return whether a category's code, which is not NaN, has its bit in ``sets[start:stop]``."""
    if code < 0 or code >= 8 * (stop - start):
        return False
    return sets[start + (int(code) >> 3)] >> (int(code) & 7) & 1 == 1


@helper
def first_bits(count: int) -> int:
    """Return the word whose lowest ``count`` bits are set."""
    return -1 if count == 64 else (1 << count) - 1


@helper
def going_left(
    values: Any, offset: int, limit: float, missing_left: bool, sets: Any, start: int, stop: int
) -> int:
    """Return a word of which of the 64 values from ``offset`` go left at a split.

    The split is given by its fields in `forest.Nodes`, with its category set in
    ``sets[start:stop]``.
    """
    if stop == start:
        return ~_above(values, offset, limit) if missing_left else _at_most(values, offset, limit)
    word = 0
    for i in range(64):
        x = values[offset + i]
        word |= int(missing_left if x != x else in_set(sets, start, stop, x)) << i
    return word


@helper
def add_where(sums: Any, offset: int, word: int, value: float) -> None:
    """Add a value to those of the 64 sums from ``offset`` whose bits are set in the word."""
    if word:
        _add_vector(sums, offset, word, value)
