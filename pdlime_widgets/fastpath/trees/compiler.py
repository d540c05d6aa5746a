"""Decides whether a walk runs in NumPy, or is compiled by numba.

NumPy is tens of times slower. But numba takes about half a second to start, and then one to a few
seconds to compile each walk that is not in its cache on disk yet.
"""

import importlib
from functools import cache
from types import ModuleType

COMPILING_PAYS = 1_500_000
"""The size of work, in rows × trees, from which compiling pays. It takes NumPy 0.3 to 1 s."""

_loaded: dict[str, ModuleType] = {}
"""The modules of `kernels` that this process has started to use. They cost nothing to use again."""


class Compiler:
    """Chooses between a compiled walk and the same walk in NumPy.

    An engine is ``eager``: it compiles each walk on first use. A widget is not, so that it opens at
    once. It uses NumPy until the work of all its walks adds up to `COMPILING_PAYS`.
    """

    def __init__(self, *, eager: bool = True) -> None:
        self.eager = eager
        self._work = 0

    def kernels(self, name: str, size: int = 0) -> ModuleType | None:
        """Return the module of `kernels` with this name, or None if the caller should use NumPy.

        ``size`` is the work that the caller is about to do, in rows × trees.
        """
        if name not in _loaded:
            self._work += size
            if (self.eager or self._work >= COMPILING_PAYS) and _has_numba():
                _loaded[name] = importlib.import_module(f"{__package__}.kernels.{name}")
        return _loaded.get(name)


@cache
def _has_numba() -> bool:
    """Return whether numba works. It refuses a NumPy that is too new, and can be switched off."""
    try:
        import numba
    except ImportError:
        return False
    return not vars(numba.config)["DISABLE_JIT"]
