"""Compiles each kernel once, for one signature, and says so when that takes time."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numba
from numba import types
from numba.core import event

# Kernels allocate nothing, so they need no reference counts, which make the walks a quarter slower.
# numba has no public switch for those: `_nrt` is the only one.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
_lock = threading.Lock()

helper: Any = numba.njit(**_OPTIONS, **_INLINED)


def reads(dtype: Any, ndim: int = 1) -> Any:
    """Return the type of an input. It may be read-only, as joblib's memory maps are."""
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(dtype: Any, ndim: int = 1) -> Any:
    return types.Array(dtype, ndim, "C")


NODES = tuple(
    map(reads, [*[types.int32] * 3, types.float64, types.boolean, types.int32, types.uint8])
)
"""The fields of `forest.Nodes`."""


@cache
def _announce() -> None:
    print("pdlime_widgets: compiling the tree walks (a few seconds, first use only)", flush=True)


class _Announcer(event.Listener):
    """Hears of a compilation only when numba has found nothing in its cache."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._dispatcher:
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


def _compile(function: Callable[..., Any], signature: tuple[Any, ...], *, cached: bool) -> Any:
    dispatcher = numba.njit(**_OPTIONS, cache=cached)(function)
    with event.install_listener("numba:compile", _Announcer(dispatcher)):
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def kernel(*signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function on its first call."""

    def decorate(function: Callable[..., Any]) -> Any:
        @cache
        def compiled() -> Any:
            try:
                return _compile(function, signature, cached=True)
            except Exception:  # No folder can be written to, or the cache is damaged.
                return _compile(function, signature, cached=False)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            with _lock:
                dispatcher = compiled()
            return dispatcher(*arguments)

        return call

    return decorate


@helper
def in_set(sets: Any, start: int, stop: int, code: float) -> bool:
    """Whether a category's code, which is not NaN, is among the bits of ``sets[start:stop]``."""
    if code < 0 or code >= 8 * (stop - start):
        return False
    return sets[start + (int(code) >> 3)] >> (int(code) & 7) & 1 == 1
