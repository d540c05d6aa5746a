"""Exact Shapley values of a forest's raw scores. `kernels.shapley` gives the formula."""

from collections.abc import Iterator
from functools import cache, partial
from math import comb, sqrt
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.trees.forest import LEAF, Forest
from pdlime_widgets.fastpath.trees.sizes import aligned_zeros
from pdlime_widgets.fastpath.trees.threads import spread
from pdlime_widgets.fastpath.trees.walks import Compiler

REPLICATES = 8
"""How many samples of a background one walk can keep apart."""

_INSTANCES = 256
"""In one walk. More would share more patterns, but leave a core idle."""

_BITS = 64
_PAIRS = 4096
"""Trees × background rows that NumPy takes down together."""

_PATHS_PER_PAIR = 15
"""The mixes of an instance and a background row take about this many paths through a tree."""

_TALLY_NUMBERS = 2**21
"""The masks and shares in one tally: 16 MB."""

_KEPT_BYTES = 256 * 2**20
"""The most memory for a forest's tallies. The trees past it are tallied again in each call."""


class TooManyPlayers(Exception):
    """A path of a tree tests more players than a mask has bits."""


class _Tally(NamedTuple):
    """The background's distinct masks at the leaves of some trees, and their rows' shares."""

    trees: np.ndarray
    scores: slice
    spans: np.ndarray
    patterns: np.ndarray
    masses: np.ndarray


class ForestShapley:
    """Shapley values against one background, whose tallies are kept from call to call.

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
        self._compiler = Compiler() if self._n_players > _BITS else compiler
        self._kept: list[_Tally] | None = None
        # One instance needs only the rows that it can mix with. A tally of them all costs as much
        # as one or two times this many instances, as measured on trees of 60 to 6,000 nodes.
        self._break_even = max(1, sqrt(forest.starts[-1] / forest.n_trees) / 8)
        self._n_explained = 0

    def values(self, instances: np.ndarray) -> np.ndarray:
        """Return shape (scores, instances, players, replicates) for encoded instances."""
        n = instances.shape[1]
        size = n * len(self._shares) * self._forest.n_trees * _PATHS_PER_PAIR
        if (kernels := self._compiler.kernels("shapley", size)) is None:
            if self._n_players > _BITS:
                raise TooManyPlayers
            return np.stack(list(map(self._in_numpy, instances.T)), axis=1)
        self._n_explained += n
        if self._kept is None and self._n_explained > self._break_even:
            self._kept = self._first_tallies(kernels, instances[:, :0])
        parts = slices(n, 1 if n <= self._break_even else n)
        return np.concatenate([self._compiled(kernels, instances[:, p]) for p in parts], axis=1)

    def _compiled(self, kernels: Any, instances: np.ndarray) -> np.ndarray:
        """`values`, from the tallies that are kept, and from new ones for the other trees."""
        forest, n = self._forest, instances.shape[1]
        blocks = [np.ascontiguousarray(instances[:, part]) for part in slices(n, _INSTANCES)]
        size = self._n_players * self._replicates
        totals = [aligned_zeros(forest.n_scores, block.shape[1], size) for block in blocks]
        tasks, kept = list(zip(blocks, totals, strict=True)), self._kept or []
        spread(partial(self._walk, kernels, kept), tasks)
        only = instances if n == 1 else instances[:, :0]
        for tally in self._tallies(kernels, only, skip=sum(len(one.trees) for one in kept)):
            spread(partial(self._walk, kernels, [tally]), tasks)
        shape = forest.n_scores, n, self._n_players, self._replicates
        return np.concatenate(totals, axis=1).reshape(shape)

    def _first_tallies(self, kernels: Any, no_instance: np.ndarray) -> list[_Tally]:
        """Return the tallies of as many trees as fit the memory budget."""
        tallies, size = [], 0
        for tally in self._tallies(kernels, no_instance, skip=0):
            tallies.append(tally)
            if (size := size + tally.patterns.nbytes + tally.masses.nbytes) > _KEPT_BYTES:
                break
        return tallies

    def _tallies(self, kernels: Any, only: np.ndarray, *, skip: int) -> Iterator[_Tally]:
        """Yield tallies of all but the first trees. ``only`` holds no instance, or the only one."""
        forest, n_rows, levels = self._forest, len(self._shares), self._forest.depth + 1
        if skip == forest.n_trees:
            return
        inputs = self._players, self._background, self._shares, np.ascontiguousarray(only)
        scratch = (
            np.empty((levels, 4), dtype=np.int64),
            np.zeros((levels, n_rows), dtype=np.int64),
            np.tile(np.arange(n_rows, dtype=np.int32), (levels, 1)),
            np.zeros((2, levels), dtype=np.int64),
            np.empty(n_rows),
            # Masks index these directly while a scan of them takes no longer than one of the rows.
            np.zeros(min(_BITS * n_rows, 2**self._n_players) * self._replicates),
            np.zeros(n_rows, dtype=np.int64),
            np.full(2**kernels.HASH_BITS, -1, dtype=np.int32),
        )
        spans = np.empty((forest.starts[-1], 2), dtype=np.int32)
        room = _TALLY_NUMBERS // (1 + self._replicates)
        for group, scores in forest.groups():
            trees, skip = group[skip:], max(0, skip - len(group))
            while len(trees):
                patterns, masses = np.empty(room, dtype=np.int64), np.empty(room * self._replicates)
                roots, outputs = forest.starts[trees], (spans, patterns, masses)
                done = kernels.tally(
                    *forest.nodes, roots, forest.values, *inputs, *scratch, *outputs
                )
                if done < 0:
                    raise TooManyPlayers
                if done == 0:
                    room *= 2
                    continue
                used = max(1, spans[roots[done - 1], 1])
                patterns.resize(used, refcheck=False)
                masses.resize(used * self._replicates, refcheck=False)
                yield _Tally(trees[:done], scores, spans, patterns, masses)
                trees = trees[done:]

    def _walk(
        self, kernels: Any, tallies: list[_Tally], task: tuple[np.ndarray, np.ndarray]
    ) -> None:
        """Add the tallied trees' Shapley values for a block of instances to its totals."""
        (instances, totals), forest, n_rows = task, self._forest, len(self._shares)
        n, levels = instances.shape[1], forest.depth + 1
        scratch = (
            np.empty((levels, 3), dtype=np.int64),
            np.zeros((levels, n), dtype=np.int64),
            np.empty((4, max(n, n_rows, _BITS)), dtype=np.int64),
            np.zeros(2**kernels.HASH_BITS, dtype=np.int32),
            np.empty((n_rows // 64 + 1, _BITS), dtype=np.int64),
            aligned_zeros(n * (min(levels, _BITS) + 1) * kernels.VECTOR),
        )
        for trees, scores, *lists in tallies:
            inputs = forest.starts[trees], forest.values, self._players, instances, _gains()
            kernels.walk(*forest.nodes, *inputs, *lists, *scratch, totals[scores])

    def _in_numpy(self, instance: np.ndarray) -> np.ndarray:
        """Return one instance's values with no compiled code: (scores, players, replicates)."""
        values = []
        for replicate in range(self._replicates):
            rows = slice(replicate, None, self._replicates)
            background = self._background[:, rows], self._shares[rows]
            values.append(_by_levels(self._forest, self._players, *background, instance))
        return np.stack(values, axis=-1)


@cache
def _gains() -> np.ndarray:
    """Return (a − 1)! b! / (a + b)!, and 0 where a is 0."""
    sizes = range(_BITS + 1)
    return np.array([[a and 1 / (a * comb(a + b, a)) for b in sizes] for a in sizes])


def _by_levels(
    forest: Forest, players: np.ndarray, drawn: np.ndarray, shares: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """Return one instance's values, shape (scores, players), going down a level at a time."""
    totals = np.zeros((forest.n_scores, _BITS))
    for trees, scores in forest.groups():
        for part in slices(len(trees), max(1, _PAIRS // len(shares))):
            leaf, row, masks = _reached(forest, forest.starts[trees[part]], players, drawn, own)
            worth, (a, b) = forest.values[:, leaf] * shares[row], np.bitwise_count(masks)
            for mask, gain in zip(masks, (_gains()[a, b], -_gains()[b, a]), strict=True):
                distinct, which = np.unique(mask, return_inverse=True)
                sums = [np.bincount(which, values * gain) for values in worth]
                totals[scores] += sums @ (
                    distinct[:, None] >> np.arange(_BITS, dtype=np.uint64) & 1
                )
    return totals[:, : players.max(initial=-1) + 1]


def _reached(
    forest: Forest, roots: np.ndarray, players: np.ndarray, drawn: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each leaf that a mix of the instance and a background row can reach, with the row.

    The two bit masks hold the players that must be the instance's, and the row's.
    """
    nodes, n, bits = forest.nodes, drawn.shape[1], np.uint64(1) << players.astype(np.uint64)
    node, row = np.repeat(roots, n), np.tile(np.arange(n), len(roots))
    masks, found = np.zeros((2, len(node)), dtype=np.uint64), []
    while len(node):
        ended = nodes.column[node] == LEAF
        found.append((node[ended], row[ended], masks[:, ended]))
        node, row, masks = node[~ended], row[~ended], masks[:, ~ended]
        column = nodes.column[node]
        left = forest.goes_left(node, np.stack([own[column], drawn[column, row]]))
        ways, bit = np.where(left, nodes.left[node], nodes.right[node]), bits[column]
        bit = np.where(left[0] != left[1], bit, np.uint64(0))
        own_way, other_way = masks[1] & bit == 0, (bit != 0) & (masks[0] & bit == 0)
        node = np.concatenate([ways[0, own_way], ways[1, other_way]])
        row = np.concatenate([row[own_way], row[other_way]])
        first, second = masks[:, own_way], masks[:, other_way]
        first[0] |= bit[own_way]
        second[1] |= bit[other_way]
        masks = np.hstack([first, second])
    leaves, rows, both = zip(*found, strict=True)
    return np.concatenate(leaves), np.concatenate(rows), np.hstack(both)
