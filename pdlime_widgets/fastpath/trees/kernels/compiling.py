"""Compiles each kernel once, for one signature, and keeps it in numba's cache."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
_lock = threading.Lock()

helper: Any = numba.njit(**_OPTIONS, **_INLINED)


def _without_owners(_context: Any, given: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        found = arguments[0]
        for i, kind in enumerate(given):
            if isinstance(kind, types.Array):
                at = context.data_model_manager[kind].get_field_position("meminfo")
                found = builder.insert_value(
                    found, found.type.elements[i].elements[at](None), [i, at]
                )
        return found

    return given(given), emit


borrowed: Any = intrinsic(_without_owners)
"""A kernel's arguments, with no reference counts: those would make the walks a third slower.

The caller holds the arrays until the kernel returns, and no kernel returns an array.
"""


def reads(dtype: Any, ndim: int = 1) -> Any:
    """Return the type of an input. It may be read-only, as joblib's memory maps are."""
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(dtype: Any, ndim: int = 1) -> Any:
    return types.Array(dtype, ndim, "C")


NODES = tuple(
    map(reads, [*[types.int32] * 3, types.float64, types.boolean, types.int32, types.uint8])
)
"""The fields of `forest.Nodes`."""


class Kernel:
    """A function of one tuple of arguments, which is compiled when it is first called."""

    def __init__(self, function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
        self._function, self._signature = function, (types.Tuple(signature),)
        self._compiled: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            with _lock:
                self._compiled = self._compiled or self._compile()
        return self._compiled(arguments)

    def _compile(self) -> Any:
        try:
            return numba.njit(self._signature, cache=True, **_OPTIONS)(self._function)
        except Exception:  # No folder can be written to, or the cache is damaged.
            return numba.njit(self._signature, **_OPTIONS)(self._function)


def kernel(*signature: Any) -> Callable[[Callable[..., Any]], Kernel]:
    return partial(Kernel, signature=signature)


@helper
def adds(column: Any, leaf_values: Any, node: int) -> bool:
    """Whether a node is worth a visit. About half of a forest classifier's leaves are 0."""
    return (column[np.uint32(node)] >= 0) | (leaf_values[np.uint32(node)] != 0)


@helper
def in_set(sets: Any, start: int, stop: int, code: float) -> bool:
    """Whether a category's code, which is not NaN, is among the bits of ``sets[start:stop]``."""
    if code < 0 or code >= 8 * (stop - start):
        return False
    return sets[start + (int(code) >> 3)] >> (int(code) & 7) & 1 == 1
