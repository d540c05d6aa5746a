"""Proves that a function treats each number alone, by running it on a stand-in for an array.

Trying it on rows could miss a rare dependence. The stand-in allows only what is elementwise.
"""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_FUNCTIONS = (np.clip, np.nan_to_num, np.round, np.where)


class _Cells(NDArrayOperatorsMixin):
    """Stands for any array or frame, and notes in ``done`` what is done with it."""

    def __init__(self, done: list[Any]) -> None:
        self._done, self.number = done, len(done)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.signature or ufunc.nout != 1 or options:
            return NotImplemented
        return self._note(ufunc.__name__, inputs, {})

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        if function not in _FUNCTIONS or (function is np.where and len(inputs) != 3):
            return NotImplemented
        return self._note(function.__name__, inputs, options)

    def clip(self, *bounds: Any, **options: Any) -> "_Cells":
        return self._note("clip", (self, *bounds), options)

    def fillna(self, value: Any) -> "_Cells":
        return self._note("fillna", (self, value), {})

    def astype(self, dtype: Any) -> "_Cells":
        return self._note(np.dtype(dtype).str, (self,), {})

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("its numbers cannot be looked at")

    __bool__ = __array__

    def _note(self, name: str, inputs: tuple[Any, ...], options: Mapping[str, Any]) -> "_Cells":
        given = (*inputs, *options.values())
        if not all(one is None or isinstance(one, _Cells | Real) for one in given):
            raise TypeError("an array could differ from row to row")
        operands = [one.number if isinstance(one, _Cells) else repr(one) for one in given]
        self._done.append((name, list(options), operands))
        return _Cells(self._done)


def operations(function: Callable[..., Any], options: Mapping[str, Any] | None) -> list[Any] | None:
    """Return all that the function does to each number, or None if it may do anything else."""
    done: list[Any] = []
    try:
        result = function(_Cells(done), **(options or {}))
    except Exception:
        return None
    return [*done, result.number] if isinstance(result, _Cells) else None
