"""Turns functions into kernels: compiled once, for one signature, and cached on disk by numba.

A kernel is written like this, and called as ``walk(values, sums)``::

    @kernel(reads(types.float64), writes(types.float64))
    def walk(arguments):
        values, sums = borrowed(arguments)
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
_lock = threading.Lock()

helper: Any = numba.njit(**_OPTIONS, **_INLINED)
"""Decorates a function that only kernels call. It is inlined into them."""


def _without_reference_counts(_context: Any, argument_types: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = arguments[0]
        for i, argument_type in enumerate(argument_types):
            if isinstance(argument_type, types.Array):
                field = context.data_model_manager[argument_type].get_field_position("meminfo")
                result = builder.insert_value(
                    result, result.type.elements[i].elements[field](None), [i, field]
                )
        return result

    return argument_types(argument_types), emit


borrowed: Any = intrinsic(_without_reference_counts)
"""Return a kernel's arguments without reference counts, which would make the walks a third slower.

This is safe, as the caller holds the arrays until the kernel returns, and no kernel returns one.
"""


def reads(dtype: Any, ndim: int = 1) -> Any:
    """Return the type of an array that a kernel only reads. joblib's memory maps are read-only."""
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(dtype: Any, ndim: int = 1) -> Any:
    """Return the type of an array that a kernel writes to."""
    return types.Array(dtype, ndim, "C")


NODES = tuple(
    map(reads, [*[types.int32] * 3, types.float64, types.boolean, types.int32, types.uint8])
)
"""The types of the fields of `forest.Nodes`."""


class Kernel:
    """A function that is compiled on its first call, and gets its arguments as one tuple."""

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
    """Return a decorator that makes a `Kernel` with these argument types."""
    return partial(Kernel, signature=signature)
