"""Exact Shapley values of a forest's scores, against a set of background rows.

A *player* is a feature, or a group of features, that gets one Shapley value. For one instance and
one background row, a coalition of players defines a *hybrid* row: those players take the instance's
values, and the others take the background row's.

Consider one leaf. A row *fails* a player if it fails one of the tests of that player on the path to
the leaf. Suppose that the background row fails a players, and the instance fails b.

- If some player is failed by both, no hybrid reaches the leaf, and it adds nothing.
- Otherwise a hybrid reaches the leaf just when it has all of the a players, and none of the b.

In a random order of the players, one of the a completes such a coalition if it comes after the
other a − 1 and before all the b. That has the probability (a − 1)! b! / (a + b)!, so this player
gains that share of the leaf's value. Likewise each of the b loses the share (b − 1)! a! / (a + b)!.
The Shapley values are the sums of these shares over all leaves, averaged over the background.

A row's failed players are held as a bit mask. This module applies the formula in NumPy, one
instance at a time, and prepares the arrays for `kernels.shapley`, which is far quicker.
"""

from collections.abc import Iterator
from functools import cache, partial
from math import comb, sqrt
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.trees.compiler import Compiler
from pdlime_widgets.fastpath.trees.forest import LEAF, Forest
from pdlime_widgets.fastpath.trees.sizes import aligned_zeros
from pdlime_widgets.fastpath.trees.threads import map_in_threads

REPLICATES = 8
"""How many separate samples of a background one walk can handle. They give standard errors."""

_INSTANCES_PER_WALK = 256
"""More instances in one walk would share more work, but leave a core idle."""

_MASK_BITS = 64

_NUMPY_PAIRS = 4096
"""How many pairs of a tree and a background row NumPy takes down together."""

_PATHS_PER_PAIR = 15
"""The hybrids of an instance and a background row take about this many paths through a tree."""

_TALLY_NUMBERS = 2**21
"""How many masks and weights one tally has room for: 16 MB."""

_KEPT_BYTES = 256 * 2**20
"""The most memory for a forest's cached tallies. Any further trees are tallied in every call."""


class TooManyPlayers(Exception):
    """A path of a tree tests more players than a mask has bits."""


class _Tally(NamedTuple):
    """All that the compiled walk needs to know of the background, for some of the trees.

    Attributes
    ----------
    trees : ndarray of int
    scores : slice
        The scores that these trees add to.
    spans : ndarray of int, shape (nodes, 2)
        Where the masks of the leaves under each node start and stop in ``masks``.
    masks : ndarray of int
        The distinct masks that background rows have at each leaf, leaf after leaf.
    weights : ndarray of shape (masks × replicates,)
        The total weight of the rows that have each mask.
    """

    trees: np.ndarray
    scores: slice
    spans: np.ndarray
    masks: np.ndarray
    weights: np.ndarray


class ForestShapley:
    """Computes Shapley values against one background, whose tallies are cached between calls.

    Parameters
    ----------
    players : ndarray of int, shape (used columns,)
        The player that each encoded column belongs to, numbered from 0.
    background : ndarray of shape (used columns, rows)
    shares : ndarray of shape (rows,)
        The rows' weights, which sum to 1 within each replicate.
    replicates : 1 or `REPLICATES`
        Row i belongs to replicate ``i % replicates``.
    """

    def __init__(
        self,
        forest: Forest,
        players: np.ndarray,
        background: np.ndarray,
        shares: np.ndarray,
        replicates: int,
        compiler: Compiler,
    ) -> None:
        self._forest, self._players = forest, players.astype(np.int64)
        self._background, self._shares = np.ascontiguousarray(background, dtype=float), shares
        self._replicates, self._n_players = replicates, int(players.max(initial=-1)) + 1
        # The NumPy walk needs a bit for every player; the compiled one only for those of a path.
        self._compiler = Compiler() if self._n_players > _MASK_BITS else compiler
        self._cached_tallies: list[_Tally] | None = None
        # A tally for one instance can drop most rows early, so it is cheaper than a full one. As
        # measured on trees of 60 to 6,000 nodes, a full tally pays from about this many instances.
        self._break_even = max(1, sqrt(forest.starts[-1] / forest.n_trees) / 8)
        self._n_explained = 0

    def values(self, instances: np.ndarray) -> np.ndarray:
        """Return the instances' values, with shape (scores, instances, players, replicates)."""
        n = instances.shape[1]
        size = n * len(self._shares) * self._forest.n_trees * _PATHS_PER_PAIR
        if (kernels := self._compiler.kernels("shapley", size)) is None:
            if self._n_players > _MASK_BITS:
                raise TooManyPlayers
            return np.stack(list(map(self._values_in_numpy, instances.T)), axis=1)
        self._n_explained += n
        if self._cached_tallies is None and self._n_explained > self._break_even:
            self._cached_tallies = self._tallies_to_cache(kernels)
        parts = slices(n, 1 if n <= self._break_even else n)
        return np.concatenate([self._compiled_values(kernels, instances[:, p]) for p in parts], 1)

    def _compiled_values(self, kernels: Any, instances: np.ndarray) -> np.ndarray:
        """Do as `values`, with the cached tallies first, and then new ones for the other trees."""
        forest, n = self._forest, instances.shape[1]
        blocks = [np.ascontiguousarray(instances[:, p]) for p in slices(n, _INSTANCES_PER_WALK)]
        size = self._n_players * self._replicates
        totals = [aligned_zeros(forest.n_scores, block.shape[1], size) for block in blocks]
        tasks, cached = list(zip(blocks, totals, strict=True)), self._cached_tallies or []
        map_in_threads(partial(self._walk, kernels, cached), tasks)
        n_cached_trees = sum(len(tally.trees) for tally in cached)
        for tally in self._tallies(kernels, instances if n == 1 else None, skip=n_cached_trees):
            map_in_threads(partial(self._walk, kernels, [tally]), tasks)
        shape = forest.n_scores, n, self._n_players, self._replicates
        return np.concatenate(totals, axis=1).reshape(shape)

    def _tallies_to_cache(self, kernels: Any) -> list[_Tally]:
        """Return the tallies of as many trees as fit the memory budget."""
        tallies, n_bytes = [], 0
        for tally in self._tallies(kernels, None, skip=0):
            tallies.append(tally)
            n_bytes += tally.masks.nbytes + tally.weights.nbytes
            if n_bytes > _KEPT_BYTES:
                break
        return tallies

    def _tallies(self, kernels: Any, instance: np.ndarray | None, *, skip: int) -> Iterator[_Tally]:
        """Yield the tallies of all but the first ``skip`` trees, a few trees at a time.

        With an ``instance``, they are quicker to make, but are valid for that instance alone.
        """
        forest, n_rows, n_levels = self._forest, len(self._shares), self._forest.depth + 1
        if skip == forest.n_trees:
            return
        instance = self._background[:, :0] if instance is None else instance
        inputs = self._players, self._background, self._shares, np.ascontiguousarray(instance)
        # A table with a cell for every possible mask is used while scanning it takes no longer
        # than scanning the rows.
        n_direct_masks = min(_MASK_BITS * n_rows, 2**self._n_players)
        scratch = (
            np.empty((n_levels, 4), dtype=np.int64),  # stack
            np.zeros((n_levels, n_rows), dtype=np.int64),  # row_masks
            np.tile(np.arange(n_rows, dtype=np.int32), (n_levels, 1)),  # rows
            np.zeros((2, n_levels), dtype=np.int64),  # path
            np.empty(n_rows),  # gathered
            np.zeros(n_direct_masks * self._replicates),  # sums
            np.zeros(n_rows, dtype=np.int64),  # seen
            np.full(2**kernels.HASH_BITS, -1, dtype=np.int32),  # hash_table
        )
        spans = np.empty((forest.starts[-1], 2), dtype=np.int32)
        room = _TALLY_NUMBERS // (1 + self._replicates)
        for group, scores in forest.groups():
            trees, skip = group[skip:], max(0, skip - len(group))
            while len(trees):
                masks, weights = np.empty(room, dtype=np.int64), np.empty(room * self._replicates)
                roots, outputs = forest.starts[trees], (spans, masks, weights)
                n_done = kernels.tally(
                    *forest.nodes, roots, forest.values, *inputs, *scratch, *outputs
                )
                if n_done < 0:
                    raise TooManyPlayers
                if n_done == 0:
                    room *= 2
                    continue
                n_masks = max(1, spans[roots[n_done - 1], 1])
                masks.resize(n_masks, refcheck=False)
                weights.resize(n_masks * self._replicates, refcheck=False)
                yield _Tally(trees[:n_done], scores, spans, masks, weights)
                trees = trees[n_done:]

    def _walk(
        self, kernels: Any, tallies: list[_Tally], task: tuple[np.ndarray, np.ndarray]
    ) -> None:
        """Add the tallied trees' Shapley values for a block of instances to the block's totals."""
        (instances, totals), forest, n_rows = task, self._forest, len(self._shares)
        n, n_levels = instances.shape[1], forest.depth + 1
        scratch = (
            np.empty((n_levels, 3), dtype=np.int64),  # stack
            np.zeros((n_levels, n), dtype=np.int64),  # instance_masks
            np.empty((4, max(n, n_rows, _MASK_BITS)), dtype=np.int64),  # lists
            np.zeros(2**kernels.HASH_BITS, dtype=np.int32),  # hash_table
            np.empty((n_rows // 64 + 1, _MASK_BITS), dtype=np.int64),  # failing
            aligned_zeros(n * (min(n_levels, _MASK_BITS) + 1) * kernels.VECTOR),  # effects
        )
        for trees, scores, *tallied in tallies:
            inputs = forest.starts[trees], forest.values, self._players, instances, _gains()
            kernels.walk(*forest.nodes, *inputs, *tallied, *scratch, totals[scores])

    def _values_in_numpy(self, instance: np.ndarray) -> np.ndarray:
        """Return one instance's values, with shape (scores, players, replicates)."""
        values = []
        for replicate in range(self._replicates):
            rows = slice(replicate, None, self._replicates)
            background = self._background[:, rows], self._shares[rows]
            values.append(_sum_over_leaves(self._forest, self._players, *background, instance))
        return np.stack(values, axis=-1)


@cache
def _gains() -> np.ndarray:
    """Return the table of (a − 1)! b! / (a + b)!, indexed by [a, b]. It is 0 where a is 0."""
    sizes = range(_MASK_BITS + 1)
    return np.array([[a and 1 / (a * comb(a + b, a)) for b in sizes] for a in sizes])


def _sum_over_leaves(
    forest: Forest,
    players: np.ndarray,
    background: np.ndarray,
    shares: np.ndarray,
    instance: np.ndarray,
) -> np.ndarray:
    """Apply the formula for one instance, and return shape (scores, players)."""
    totals, bit_numbers = np.zeros((forest.n_scores, _MASK_BITS)), np.arange(64, dtype=np.uint64)
    for trees, scores in forest.groups():
        for part in slices(len(trees), max(1, _NUMPY_PAIRS // len(shares))):
            roots = forest.starts[trees[part]]
            leaf, row, masks = _reachable_leaves(forest, roots, players, background, instance)
            weighted_values, (a, b) = forest.values[:, leaf] * shares[row], np.bitwise_count(masks)
            for mask, gain in zip(masks, (_gains()[a, b], -_gains()[b, a]), strict=True):
                distinct, which = np.unique(mask, return_inverse=True)
                sums = [np.bincount(which, values * gain) for values in weighted_values]
                totals[scores] += sums @ (distinct[:, None] >> bit_numbers & 1)
    return totals[:, : players.max(initial=-1) + 1]


def _reachable_leaves(
    forest: Forest,
    roots: np.ndarray,
    players: np.ndarray,
    background: np.ndarray,
    instance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find every pair of a leaf and a background row such that one of their hybrids reaches it.

    Returns the leaves, the rows, and masks of shape (2, pairs): the players that the background row
    fails, and those that the instance fails.
    """
    nodes, n_rows = forest.nodes, background.shape[1]
    player_bits = np.uint64(1) << players.astype(np.uint64)
    node, row = np.repeat(roots, n_rows), np.tile(np.arange(n_rows), len(roots))
    masks, reached = np.zeros((2, len(node)), dtype=np.uint64), []
    while len(node):
        at_leaf = nodes.column[node] == LEAF
        reached.append((node[at_leaf], row[at_leaf], masks[:, at_leaf]))
        node, row, masks = node[~at_leaf], row[~at_leaf], masks[:, ~at_leaf]
        column = nodes.column[node]
        left = forest.goes_left(node, np.stack([instance[column], background[column, row]]))
        children = np.where(left, nodes.left[node], nodes.right[node])
        # Where the two disagree, a hybrid can follow either, unless that one has failed the player.
        bit = np.where(left[0] != left[1], player_bits[column], np.uint64(0))
        with_instance, with_row = masks[1] & bit == 0, (bit != 0) & (masks[0] & bit == 0)
        node = np.concatenate([children[0, with_instance], children[1, with_row]])
        row = np.concatenate([row[with_instance], row[with_row]])
        masks_with_instance, masks_with_row = masks[:, with_instance], masks[:, with_row]
        masks_with_instance[0] |= bit[with_instance]
        masks_with_row[1] |= bit[with_row]
        masks = np.hstack([masks_with_instance, masks_with_row])
    leaves, rows, leaf_masks = zip(*reached, strict=True)
    return np.concatenate(leaves), np.concatenate(rows), np.hstack(leaf_masks)
