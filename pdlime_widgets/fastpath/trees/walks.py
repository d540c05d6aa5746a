"""Walks rows down the trees in plain NumPy, and decides when to use the compiled walks instead.

Both give the same bits. NumPy is tens of times slower, but numba takes about half a second to
import, and several seconds to compile a walk that is not in its cache yet.
"""

import importlib
from collections import Counter
from contextlib import nullcontext  # TEMPORARY
from functools import cache
from types import ModuleType
from typing import NamedTuple

import numpy as np

from pdlime_widgets.fastpath.trees.forest import LEAF, Forest
from pdlime_widgets.fastpath.trees.sizes import POINTS

instead_of = nullcontext  # TEMPORARY
FIXED, SHARED = -1, -2

COMPILING_PAYS = 1_500_000
"""The size of work, in rows × trees, from which compiling pays. NumPy needs about a second."""

_compiled: dict[str, ModuleType] = {}


class Points(NamedTuple):
    """Where to predict each row of a block: up to POINTS points.

    Attributes
    ----------
    places : shape (columns,)
        FIXED keeps the row's value, SHARED takes ``shared``, and any other is a place in ``own``.
    shared : shape (columns, POINTS)
    own : shape (places, rows, POINTS)
    """

    places: np.ndarray
    shared: np.ndarray
    own: np.ndarray
    size: int


class Compiler:
    """Chooses between a compiled walk and the same walk in NumPy.

    An engine is ``eager``: it compiles each walk on first use. A widget is not, so that it opens at
    once. It uses NumPy until the work that it has asked of a walk adds up to `COMPILING_PAYS`.
    """

    def __init__(self, *, eager: bool = True) -> None:
        self.eager = eager
        self._work: Counter[str] = Counter()

    def kernels(self, name: str, size: int = 0) -> ModuleType | None:
        """Return the module of `kernels` with this name, or None if the caller should use NumPy.

        ``size`` is the work that the caller is about to do, in rows × trees.
        """
        if name not in _compiled:
            self._work[name] += size
            if (self.eager or self._work[name] >= COMPILING_PAYS) and has_numba():
                _compiled[name] = importlib.import_module(f"{__package__}.kernels.{name}")
        return _compiled.get(name)


@cache
def has_numba() -> bool:
    """numba refuses to load beside a NumPy that is too new for it, and can be switched off."""
    try:
        import numba
    except ImportError:
        return False
    return not vars(numba.config)["DISABLE_JIT"]


def predict(forest: Forest, k: int, rows: np.ndarray) -> np.ndarray:
    """Return score k of encoded rows."""
    (trees, values), nodes, n = forest.part(k), forest.nodes, rows.shape[1]
    node, row = np.repeat(forest.starts[trees], n), np.tile(np.arange(n), len(trees))
    sums = np.full(n, forest.base[k])
    while len(node):
        column = nodes.column.take(node)
        if (ended := column == LEAF).any():
            sums += np.bincount(row[ended], values.take(node[ended]), n)
            going = np.flatnonzero(~ended)
            node, row, column = node.take(going), row.take(going), column.take(going)
        left = forest.goes_left(node, rows[column, row])
        node = np.where(left, nodes.left.take(node), nodes.right.take(node))
    return sums


def follow(forest: Forest, k: int, rows: np.ndarray, points: Points) -> np.ndarray:
    """Return score k, of shape (rows, points).

    Every row goes down every tree, a level at a time, with a bit mask of its points. Where the
    points disagree, it goes both ways.
    """
    (trees, values), nodes, n = forest.part(k), forest.nodes, rows.shape[1]
    place_of = np.append(points.places, FIXED).take(nodes.column)
    shared = np.flatnonzero(place_of == SHARED)
    turns = np.zeros(len(place_of), dtype=np.uint64)
    turns[shared] = _words(forest.goes_left(shared, points.shared[nodes.column[shared]].T))
    node, row = np.repeat(forest.starts[trees], n), np.tile(np.arange(n), len(trees))
    mask: np.ndarray = np.full(len(node), 2**points.size - 1, dtype=np.uint64)
    cells, children = rows.ravel(), np.column_stack([nodes.right, nodes.left]).ravel()
    leaves: list[tuple[np.ndarray, ...]] = []
    while len(node):
        column = nodes.column.take(node)
        if len(ended := np.flatnonzero(column == LEAF)):
            leaves.append((row.take(ended), mask.take(ended), values.take(node.take(ended))))
            going = np.flatnonzero(column != LEAF)
            node, row, column = node.take(going), row.take(going), column.take(going)
            mask = mask.take(going)
        left = forest.goes_left(node, cells.take(column * n + row))
        moved = np.flatnonzero(place_of.take(node) != FIXED)
        at, who, had = node.take(moved), row.take(moved), mask.take(moved)
        turn = turns.take(at)
        if len(own := np.flatnonzero(place_of.take(at) >= 0)):
            turn[own] = _words(forest.goes_left(at[own], points.own[place_of[at[own]], who[own]].T))
        to_left, to_right = had & turn, had & ~turn
        left[moved], mask[moved] = to_left != 0, np.where(to_left, to_left, to_right)
        both = np.flatnonzero((to_left != 0) & (to_right != 0))
        node = np.concatenate([children.take(2 * node + left), nodes.right.take(at[both])])
        row, mask = np.concatenate([row, who[both]]), np.concatenate([mask, to_right[both]])
    row, mask, value = map(np.concatenate, zip(*leaves, strict=True))
    return forest.base[k] + _sums(row, mask, value, n, points.size)


def _words(bits: np.ndarray) -> np.ndarray:
    """Return a word for each column of POINTS bits."""
    return np.ascontiguousarray(np.packbits(bits.T, axis=1, bitorder="little")).view("<u8")[:, 0]


def _sums(row: np.ndarray, mask: np.ndarray, value: np.ndarray, n: int, size: int) -> np.ndarray:
    """Add each value to its row's points, as differences at the ends of each run of them."""
    steps, one = np.zeros(n * POINTS), np.uint64(1)
    ends = (mask ^ (mask << one)) & np.uint64(2**size - 1)
    while len(ends):
        rest = ends & (ends - one)
        steps += np.bincount(
            row * POINTS + np.bitwise_count((ends ^ rest) - one), value, len(steps)
        )
        going = np.flatnonzero(rest)
        row, ends, value = row.take(going), rest.take(going), -value.take(going)
    return steps.reshape(n, POINTS)[:, :size].cumsum(axis=1)
