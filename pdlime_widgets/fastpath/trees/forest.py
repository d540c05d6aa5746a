"""The flat format that the trees of every library are read into."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.fastpath.trees.sizes import TREE_BYTES

LEAF = -1
_BYTES_PER_NODE = 80  # This covers its fields here, and what exact LIME keeps about it.
_MAX_RELATIVE_ROUNDING = 1e-10
"""The most that `round_for_exact_sums` may change a typical leaf, relative to its size."""


class Unreadable(InputError):
    """The fast path cannot handle this model. The message is a clause that says why."""


class Nodes(NamedTuple):
    """The nodes of all the trees, end to end. Every parent comes before its children."""

    column: np.ndarray  # The encoded column that each node tests, or LEAF
    left: np.ndarray  # Each node's left child
    right: np.ndarray
    threshold: np.ndarray  # At a split on a number, a value goes left if it is at most this.
    missing_left: np.ndarray  # Whether NaN goes left
    # At a split on a category, a code goes left if its bit is set in the bytes
    # `sets[set_start[node] : set_start[node + 1]]`. Other nodes have no bytes.
    set_start: np.ndarray
    sets: np.ndarray


class Forest:
    """An ensemble of trees whose leaves add up to one or more scores.

    Parameters
    ----------
    sizes : array of int, shape (trees,)
        How many nodes each tree has.
    column, left, right, threshold, missing_left : array, shape (nodes,)
        As in `Nodes`, except that ``column`` counts all the model's columns, children count from
        their own tree's root, and a negative ``left`` marks a leaf.
    values : array, shape (1 or scores, nodes)
        The values of the leaves. There is one row if ``score`` is given.
    base : array, shape (scores,)
        The scores before any tree is added.
    score : array of int, shape (trees,), optional
        The one score that each tree adds to. By default every tree adds to all.
    sets : mapping, optional
        For each category split, the codes that go left, as little-endian bits.
    also_used : array of int, optional
        Columns to list in ``used`` even if no node tests them.

    Attributes
    ----------
    used : ndarray of int
        The model's columns that some node tests. ``nodes.column`` is a position in this.
    starts : ndarray of int, shape (trees + 1,)
        Each tree's root, then the number of nodes.
    splits : ndarray of int
        The nodes that are not leaves.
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
        also_used: Sequence[int] = (),
    ) -> None:
        self.starts = np.append(0, np.cumsum(sizes)).astype(np.int32)
        self._score = score
        self.n_trees = len(sizes)
        is_leaf = left < 0
        self.values, self.base = round_for_exact_sums(
            np.where(is_leaf, values, 0), np.ravel(base), self.starts[:-1]
        )
        self.splits = splits = np.flatnonzero(~is_leaf)
        tested = column.take(splits)
        is_used = np.bincount(np.append(tested, np.array(also_used, dtype=int))) > 0
        self.used = np.flatnonzero(is_used)
        position = np.full(len(left), LEAF, dtype=np.int32)
        position[splits] = (np.cumsum(is_used) - 1).take(tested)
        root = np.repeat(self.starts[:-1], sizes)
        self.nodes = Nodes(
            position,
            left.astype(np.int32) + root,
            right.astype(np.int32) + root,
            np.ascontiguousarray(threshold, dtype=float),
            missing_left.astype(bool),
            *_pack_sets(sets or {}, len(left)),
        )
        # The compiled walks check no bounds, so what they rely on is checked here.
        end = np.repeat(self.starts[1:], sizes).take(splits)
        for children in (self.nodes.left.take(splits), self.nodes.right.take(splits)):
            if ((children <= splits) | (children >= end)).any():
                raise Unreadable("a tree's nodes are out of order")
        self.depth = sum(1 for _ in self.splits_by_depth())
        self.categorical = np.zeros(len(self.used), dtype=bool)
        self.categorical[position[list(sets or {})]] = True
        if sets and self.categorical[position[splits]].sum() != len(sets):
            raise Unreadable("a column is split both as a number and as a category")

    @property
    def n_scores(self) -> int:
        return len(self.base)

    def walk_size(self, n_rows: int, n_scores: int) -> int:
        """Return the work of computing some scores of some rows, in rows × trees."""
        trees_per_score = self.n_trees if self._score is None else self.n_trees // self.n_scores
        return n_rows * n_scores * trees_per_score

    def part(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the trees that add to score k, and every node's value for that score."""
        if self._score is None:
            return np.arange(self.n_trees), self.values[k]
        return np.flatnonzero(self._score == k), self.values[0]

    def groups(self) -> list[tuple[np.ndarray, slice]]:
        """Return groups of trees, each with the scores that its rows of ``values`` add to.

        There is one group if every tree adds to all scores, and otherwise one for each score.
        """
        if self._score is None:
            return [(self.part(0)[0], slice(None))]
        return [(self.part(k)[0], slice(k, k + 1)) for k in range(self.n_scores)]

    def splits_by_depth(self) -> Iterator[np.ndarray]:
        """Yield the splits at each depth, from the roots down."""
        nodes, at_depth = self.nodes, self.starts[:-1]
        while len(at_depth := at_depth[nodes.column.take(at_depth) != LEAF]):
            yield at_depth
            at_depth = np.concatenate([nodes.left.take(at_depth), nodes.right.take(at_depth)])

    def goes_left(self, splits: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return which of the values ``x`` go left. The last axis of ``x`` matches ``splits``."""
        nodes = self.nodes
        left = x <= nodes.threshold.take(splits)
        if len(nodes.sets):
            start = nodes.set_start.take(splits)
            size = nodes.set_start.take(splits + 1) - start
            known = (x >= 0) & (x < 8 * size)
            codes = np.where(known, x, 0).astype(np.intp)
            bits = nodes.sets.take(start + (codes >> 3), mode="clip") >> (codes & 7) & 1
            left = np.where(size > 0, known & (bits == 1), left)
        if (missing := np.isnan(x)).any():
            left |= missing & nodes.missing_left.take(splits)
        return left


def check_size(n_nodes: int, n_values: int) -> None:
    if not n_nodes:
        raise Unreadable("the model has no trees")
    if n_nodes * (_BYTES_PER_NODE + 8 * n_values) > TREE_BYTES:
        raise Unreadable(f"a copy of its {n_nodes:,} nodes would take too much memory")


def _pack_sets(sets: Mapping[int, np.ndarray], n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the fields ``set_start`` and ``sets`` of `Nodes`."""
    start = np.zeros(n_nodes + 1, dtype=np.int32)
    parts = [np.zeros(0, dtype=np.uint8)]
    for node in sorted(sets):
        parts.append(sets[node].view(np.uint8) if len(sets[node]) else np.zeros(1, dtype=np.uint8))
        start[node + 1] = len(parts[-1])
    return np.cumsum(start, dtype=np.int32) if sets else start, np.concatenate(parts)


def round_for_exact_sums(
    values: np.ndarray, base: np.ndarray, tree_starts: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Round the leaves and the base, so that no sum of them has a rounding error.

    They become multiples of the last binary digit of the largest possible sum. All the walks then
    give the same bits, in whatever order they add, and a flat curve is exactly flat.
    """
    values, base = np.ascontiguousarray(values, dtype=float), base.astype(float)
    sizes = np.abs(values).max(axis=0)
    # A surface's differences take each leaf up to four times.
    largest = 4 * np.maximum.reduceat(sizes, tree_starts).sum() + np.abs(base).max()
    unit, sample = np.spacing(largest), sizes[:: len(sizes) // 200 + 1]
    if not sample.any() or not unit <= _MAX_RELATIVE_ROUNDING * np.median(sample[sample > 0]):
        return values, base  # One huge leaf must not round the others away.
    return np.rint(values / unit) * unit, np.rint(base / unit) * unit
