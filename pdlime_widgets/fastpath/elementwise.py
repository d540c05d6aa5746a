"""Proves that a user's function treats each number by itself, as ``np.log1p`` does.

Trying the function on some rows could miss a rare dependence between cells. So it is run on a
stand-in for an array, which allows only elementwise operations and records them.
"""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_ELEMENTWISE_FUNCTIONS = (np.clip, np.nan_to_num, np.round, np.where)


class _Recorder(NDArrayOperatorsMixin):
    """Stands in for an array or a frame, and appends each operation on it to a shared list."""

    def __init__(self, log: list[Any]) -> None:
        self._log = log
        self.step = len(log)  # Identifies this value as an operand of later operations.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.signature or ufunc.nout != 1 or options:
            return NotImplemented
        return self._record(ufunc.__name__, inputs, {})

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        if function not in _ELEMENTWISE_FUNCTIONS or (function is np.where and len(inputs) != 3):
            return NotImplemented
        return self._record(function.__name__, inputs, options)

    def clip(self, *bounds: Any, **options: Any) -> "_Recorder":
        return self._record("clip", (self, *bounds), options)

    def fillna(self, value: Any) -> "_Recorder":
        return self._record("fillna", (self, value), {})

    def astype(self, dtype: Any) -> "_Recorder":
        return self._record(np.dtype(dtype).str, (self,), {})

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("a function that looks at the values may do anything with them")

    __bool__ = __array__

    def _record(
        self, name: str, inputs: tuple[Any, ...], options: Mapping[str, Any]
    ) -> "_Recorder":
        arguments = (*inputs, *options.values())
        if not all(arg is None or isinstance(arg, _Recorder | Real) for arg in arguments):
            raise TypeError("an array as an operand could differ from row to row")
        operands = [arg.step if isinstance(arg, _Recorder) else repr(arg) for arg in arguments]
        self._log.append((name, list(options), operands))
        return _Recorder(self._log)


def elementwise_operations(
    function: Callable[..., Any], options: Mapping[str, Any] | None
) -> list[Any] | None:
    """Return the operations that a function applies to each number, or None if it does more.

    ``options`` are its keyword arguments. The list changes if the function's behavior does, so it
    also serves as the function's fingerprint.
    """
    log: list[Any] = []
    try:
        result = function(_Recorder(log), **(options or {}))
    except Exception:  # The user's function may fail in any way on the stand-in.
        return None
    return [*log, result.step] if isinstance(result, _Recorder) else None
