"""Exact Shapley values of a forest's raw scores."""

from functools import cache, partial
from math import comb
from typing import Any

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.trees.forest import LEAF, Forest
from pdlime_widgets.trees.threads import spread
from pdlime_widgets.trees.walks import Compiler, instead_of

_INSTANCES = 256
"""In one walk. More would share more patterns, but leave a core idle."""

_BITS = 64
_PAIRS = 4096
"""Trees × background rows that NumPy takes down together."""


def shapley_values(
    forest: Forest,
    players: np.ndarray,
    own: np.ndarray,
    drawn: np.ndarray,
    shares: np.ndarray,
    compiler: Compiler,
) -> np.ndarray | None:
    """Return shape (scores, instances, players), or None if a path has too many players.

    ``own`` and ``drawn`` are the encoded instances and background rows, whose ``shares`` sum to 1.
    ``players`` numbers, from 0, the player that each encoded column belongs to.
    """
    fits_a_word = players.max(initial=0) < _BITS
    if (kernels := (compiler if fits_a_word else Compiler()).kernels("shapley")) is None:
        if not fits_a_word:
            return None
        with instead_of("shapley"):
            return np.stack([_by_levels(forest, players, drawn, shares, x) for x in own.T], axis=1)
    walk = partial(_walk, kernels, forest, players.astype(np.int64), drawn, shares)
    blocks = spread(walk, [own[:, part] for part in slices(own.shape[1], _INSTANCES)])
    walked = [block for block in blocks if block is not None]
    return np.concatenate(walked, axis=1) if len(walked) == len(blocks) else None


@cache
def _gains() -> np.ndarray:
    """Return (a − 1)! b! / (a + b)!, and 0 where a is 0."""
    sizes = range(_BITS + 1)
    return np.array([[a and 1 / (a * comb(a + b, a)) for b in sizes] for a in sizes])


def _walk(
    kernels: Any,
    forest: Forest,
    players: np.ndarray,
    drawn: np.ndarray,
    shares: np.ndarray,
    own: np.ndarray,
) -> np.ndarray | None:
    numbers = np.ascontiguousarray(np.hstack([drawn, own]))
    n, levels = numbers.shape[1], forest.depth + 1
    scratch = (
        np.empty((levels, 3), dtype=np.int64),
        np.zeros((levels, n), dtype=np.int64),
        np.zeros((5, max(n, kernels.HASHED)), dtype=np.int64),
        np.empty((len(shares) // 64 + 1, _BITS), dtype=np.int64),
        np.empty(len(shares)),
        np.empty((own.shape[1], min(levels, _BITS))),
    )
    totals = np.zeros((forest.n_scores, own.shape[1], players.max(initial=-1) + 1))
    for trees, scores in forest.groups():
        inputs = (forest.starts[trees], forest.values, players, numbers, shares, _gains())
        if not kernels.walk(*forest.nodes, *inputs, *scratch, totals[scores]):
            return None
    return totals


def _by_levels(
    forest: Forest, players: np.ndarray, drawn: np.ndarray, shares: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The same for one instance in NumPy, shape (scores, players)."""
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
