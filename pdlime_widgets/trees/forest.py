"""The one flat format that every library's trees are read into."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.trees.sizes import TREE_BYTES

LEAF = -1
_BYTES_PER_NODE = 80  # Its fields here, and what exact LIME keeps about it.


class Unreadable(InputError):
    """The trees cannot stand in for this model. The message completes "cannot be used: …"."""


class Nodes(NamedTuple):
    """The nodes of all trees, end to end, each parent ahead of its children.

    A value goes left if it is at most ``threshold``; at a category split, if its bit is set in
    ``sets[set_start[node]:set_start[node + 1]]``; and if it is NaN, where ``missing_left`` says.
    """

    column: np.ndarray
    left: np.ndarray
    right: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    set_start: np.ndarray
    sets: np.ndarray


class Forest:
    """Trees whose leaves add up to one or more raw scores.

    Parameters
    ----------
    sizes : array of int, shape (trees,)
        How many nodes each tree has.
    column, left, right, threshold, missing_left : array, shape (nodes,)
        Children count from their tree's root, and a leaf's ``left`` is negative.
    values : array, shape (1 or scores, nodes)
    base : array, shape (scores,)
        The scores before any tree is added.
    score : array of int, shape (trees,), optional
        The one score that each tree adds to. By default every tree adds to all.
    sets : mapping, optional
        For each category split, the codes that go left, as little-endian bits.

    Attributes
    ----------
    used : ndarray of int
        The model's columns that some node tests. ``nodes.column`` is a position in this.
    starts : ndarray of int, shape (trees + 1,)
        Each tree's root, then the number of nodes.
    """

    def __init__(
        self,
        *,
        sizes: np.ndarray,
        column: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        threshold: np.ndarray,
        missing_left: np.ndarray,
        values: np.ndarray,
        base: np.ndarray,
        score: np.ndarray | None = None,
        sets: Mapping[int, np.ndarray] | None = None,
    ) -> None:
        self.starts = np.append(0, np.cumsum(sizes)).astype(np.int32)
        self.values = np.ascontiguousarray(values, dtype=float)
        self.base = np.asarray(base, dtype=float).ravel()
        self._score = score
        splits = np.flatnonzero(left >= 0)
        tested = np.bincount(column[splits]) > 0
        self.used = np.flatnonzero(tested)
        position = np.full(len(left), LEAF, dtype=np.int32)
        position[splits] = (np.cumsum(tested) - 1)[column[splits]]
        root = np.repeat(self.starts[:-1], sizes)
        self.nodes = Nodes(
            position,
            left.astype(np.int32) + root,
            right.astype(np.int32) + root,
            np.ascontiguousarray(threshold, dtype=float),
            missing_left.astype(bool),
            *_pack(sets or {}, len(left)),
        )
        # The compiled walks check no bounds, so what they rely on is checked here.
        end = np.repeat(self.starts[1:], sizes)[splits]
        for children in (self.nodes.left[splits], self.nodes.right[splits]):
            if ((children <= splits) | (children >= end)).any():
                raise Unreadable("a tree's nodes are out of order")
        self.depth = _depth(self.nodes, self.starts[:-1])
        self.categorical = np.zeros(len(self.used), dtype=bool)
        self.categorical[position[list(sets or {})]] = True
        if self.categorical[position[splits]].sum() != len(sets or {}):
            raise Unreadable("a column is split both as a number and as a category")

    @property
    def n_scores(self) -> int:
        return len(self.base)

    def part(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the trees that add to score k, and each node's value for it."""
        if self._score is None:
            return np.arange(len(self.starts) - 1), self.values[k]
        return np.flatnonzero(self._score == k), self.values[0]

    def groups(self) -> list[tuple[np.ndarray, slice]]:
        """Return sets of trees, each with the scores that ``values`` holds for them."""
        if self._score is None:
            return [(self.part(0)[0], slice(None))]
        return [(self.part(k)[0], slice(k, k + 1)) for k in range(self.n_scores)]


def check_size(n_nodes: int, n_values: int) -> None:
    if not n_nodes:
        raise Unreadable("the model has no trees")
    if n_nodes * (_BYTES_PER_NODE + 8 * n_values) > TREE_BYTES:
        raise Unreadable(f"a copy of its {n_nodes:,} nodes would take too much memory")


def _pack(sets: Mapping[int, np.ndarray], n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    start = np.zeros(n_nodes + 1, dtype=np.int32)
    parts = [np.zeros(0, dtype=np.uint8)]
    for node in sorted(sets):
        parts.append(sets[node].view(np.uint8) if len(sets[node]) else np.zeros(1, dtype=np.uint8))
        start[node + 1] = len(parts[-1])
    return np.cumsum(start, dtype=np.int32) if sets else start, np.concatenate(parts)


def _depth(nodes: Nodes, level: np.ndarray) -> int:
    depth = 0
    while len(level := level[nodes.column[level] != LEAF]):
        level = np.concatenate([nodes.left[level], nodes.right[level]])
        depth += 1
    return depth
