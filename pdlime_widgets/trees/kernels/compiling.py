"""Compiles each kernel once, for one signature, and keeps it in numba's cache."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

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


class _NotCached(Exception):
    pass


class _Refuser(event.Listener):
    """Hears of a compilation only when numba has found nothing in its cache, and stops it."""

    def on_start(self, started: Any) -> None:
        raise _NotCached

    def on_end(self, ended: Any) -> None:
        pass


class Kernel:
    """A function that is compiled for one signature, at the latest when it is first called."""

    def __init__(self, function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
        self._function, self._signature = function, signature
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._dispatcher is None:
            self.compile()
        return self._dispatcher(*arguments)

    def compile(self) -> None:
        with _lock:
            try:
                self._build(cached=True)
            except Exception:  # No folder can be written to, or the cache is damaged.
                self._build(cached=False)

    def load(self) -> bool:
        """Take the compiled code from numba's cache, and return whether it was there."""
        # With numba's own lock held, no other thread's compilation can be the one that is stopped.
        refusing = event.install_listener("numba:compile", _Refuser())
        with _lock, global_compiler_lock, suppress(Exception), refusing:
            self._build(cached=True)
        return self._dispatcher is not None

    def _build(self, *, cached: bool) -> None:
        if self._dispatcher is None:
            dispatcher = numba.njit(**_OPTIONS, cache=cached)(self._function)
            dispatcher.compile(self._signature)
            dispatcher.disable_compile()
            self._dispatcher = dispatcher


def kernel(*signature: Any) -> Callable[[Callable[..., Any]], Kernel]:
    return partial(Kernel, signature=signature)


@helper
def in_set(sets: Any, start: int, stop: int, code: float) -> bool:
    """Whether a category's code, which is not NaN, is among the bits of ``sets[start:stop]``."""
    if code < 0 or code >= 8 * (stop - start):
        return False
    return sets[start + (int(code) >> 3)] >> (int(code) & 7) & 1 == 1
