"""ICE lines where each row has grid points of its own, as when features move together.

This is `walks.follow`, compiled. At each node the walk holds a list of *entries*: the rows that
reach the node, each with a word of the points at which it does. A split deals the entries out to
its two children, and a leaf adds its value to each entry's row at each of its points.

Plain predictions, and the synthetic rows of sampled Shapley values, take the same walk.
"""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.kernels.compiling import (
    NODES,
    borrowed,
    helper,
    kernel,
    reads,
    writes,
)
from pdlime_widgets.fastpath.trees.kernels.words import (
    add_where,
    first_bits,
    going_left,
    in_set,
    is_worth_visiting,
)
from pdlime_widgets.fastpath.trees.sizes import POINTS, aligned_zeros
from pdlime_widgets.fastpath.trees.walks import FIXED, SHARED, Points

_MIXED = -3
"""A column's role if some points take the values in ``shared``, and the others keep the row's."""


@helper
def _goes_left(x: float, limit: float, nan_left: bool, sets: Any, start: int, stop: int) -> int:
    """Return the word with every bit set, which is −1, if a value goes left, and otherwise 0."""
    if stop > start:
        return -int(nan_left if x != x else in_set(sets, start, stop, x))
    return -int(not x > limit if nan_left else x <= limit)


@helper
def _deal(to_left: Any, to_right: Any, n_left: int, n_right: int, i: int, left_points: int) -> Any:
    """Pass entry i on to one child's list or to both, and return the lists' new lengths.

    The right child's list overwrites the parent's, so ``to_right`` also holds the entry. It is
    written to both lists, and counted only where it has points, which avoids a branch.
    """
    row, points = to_right[np.uint64(2 * i)], to_right[np.uint64(2 * i + 1)]
    left, right = points & left_points, points & ~left_points
    to_left[np.uint64(2 * n_left)], to_left[np.uint64(2 * n_left + 1)] = row, left
    to_right[np.uint64(2 * n_right)], to_right[np.uint64(2 * n_right + 1)] = row, right
    return n_left + (left != 0), n_right + (right != 0)


@kernel(
    *NODES,
    reads(types.int32),  # roots
    reads(types.float64),  # leaf_values
    reads(types.float64, 2),  # rows
    reads(types.int64),  # roles
    reads(types.float64, 2),  # shared
    reads(types.float64, 2),  # per_row
    types.int64,  # n_points
    reads(types.int64, 2),  # takes_shared
    writes(types.int64, 2),  # entries
    writes(types.int64, 2),  # stack
    writes(types.float64, 2),  # sums
)
def walk(arguments: Any) -> None:
    """Add the leaves that each row reaches at each point to ``sums``, of shape (rows, POINTS).

    Parameters
    ----------
    roles, shared, per_row, n_points
        The fields of `walks.Points`, with the last two axes of ``per_row`` flattened.
    takes_shared : shape (columns, rows)
        For a column whose role is `_MIXED`, the word of each row's points that take ``shared``.
    stack : shape (depth + 2, 2)
        Scratch space: each node that is waiting for a visit, and its number of entries.
    entries : shape (depth + 2, 2 × rows)
        Scratch space: the entries of each of those nodes, as row, word, row, word and so on.
    """
    arrays = borrowed(arguments)
    column, left, right, threshold, missing_left, set_start, sets = arrays[:7]
    roots, leaf_values, rows, roles, shared, per_row, n_points = arrays[7:14]
    takes_shared, entries, stack, sums = arrays[14:]
    for root in roots:
        for i in range(len(sums)):
            entries[0, 2 * i], entries[0, 2 * i + 1] = i, first_bits(n_points)
        stack[0, 0], stack[0, 1] = root, len(sums)
        top = 0
        while top >= 0:
            node, count = stack[top, 0], stack[top, 1]
            here, below = entries[top], entries[top + 1]
            c = column[node]
            if c < 0 or count == 0:
                for i in range(count):
                    add_where(sums, here[2 * i] * POINTS, here[2 * i + 1], leaf_values[node])
                top -= 1
                continue
            limit, nan_left = threshold[node], missing_left[node]
            start, stop = set_start[node], set_start[node + 1]
            n_left = n_right = 0
            if roles[c] == SHARED:
                left_points = going_left(shared[c], 0, limit, nan_left, sets, start, stop)
                for i in range(count):
                    n_left, n_right = _deal(below, here, n_left, n_right, i, left_points)
            elif roles[c] == FIXED:
                values = rows[c]
                for i in range(count):
                    x = values[np.uint64(here[np.uint64(2 * i)])]
                    left_points = _goes_left(x, limit, nan_left, sets, start, stop)
                    n_left, n_right = _deal(below, here, n_left, n_right, i, left_points)
            elif roles[c] == _MIXED:
                values, words = rows[c], takes_shared[c]
                shared_left = _goes_left(shared[c, 0], limit, nan_left, sets, start, stop)
                for i in range(count):
                    row = np.uint64(here[np.uint64(2 * i)])
                    row_left = _goes_left(values[row], limit, nan_left, sets, start, stop)
                    left_points = (words[row] & shared_left) | (~words[row] & row_left)
                    n_left, n_right = _deal(below, here, n_left, n_right, i, left_points)
            else:
                grids = per_row[roles[c]]
                for i in range(count):
                    offset = here[np.uint64(2 * i)] * POINTS
                    left_points = going_left(grids, offset, limit, nan_left, sets, start, stop)
                    n_left, n_right = _deal(below, here, n_left, n_right, i, left_points)
            n_left *= is_worth_visiting(column, leaf_values, left[node])
            n_right *= is_worth_visiting(column, leaf_values, right[node])
            # The right child takes its parent's place on the stack, and the left goes on top.
            stack[top, 0], stack[top, 1] = right[node], n_right
            stack[top + 1, 0], stack[top + 1, 1] = left[node], n_left
            top += n_left > 0


def follow(forest: Forest, k: int, rows: np.ndarray, points: Points) -> np.ndarray:
    """Return score k of each row at each point, with shape (rows, points)."""
    return _score(forest, k, rows, points, np.zeros((0, 0), dtype=np.int64))


def mix(
    forest: Forest, k: int, rows: np.ndarray, instance: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """Return score k of 64 mixtures of each row with one instance, with shape (rows, 64).

    Mixture p of row i has the instance's value in column c if bit p of ``kept[c, i]`` is set. The
    mixtures part only at splits where the row and the instance disagree, so they reach few leaves.
    """
    points = Points(np.full(len(rows), _MIXED), instance, np.zeros((0, 0, POINTS)), POINTS)
    return _score(forest, k, rows, points, kept)


def _score(
    forest: Forest, k: int, rows: np.ndarray, points: Points, takes_shared: np.ndarray
) -> np.ndarray:
    trees, values = forest.part(k)
    sums = aligned_zeros(rows.shape[1], POINTS)
    sums += forest.base[k]
    scratch = (np.empty((forest.depth + 2, size), np.int64) for size in (2 * len(sums), 2))
    flattened = points._replace(per_row=points.per_row.reshape(len(points.per_row), sums.size))
    inputs = forest.starts[trees], values, rows, *flattened, takes_shared
    walk(*forest.nodes, *inputs, *scratch, sums)
    return sums[:, : points.size]


def predict(forest: Forest, k: int, rows: np.ndarray) -> np.ndarray:
    """Return score k of each row.

    Every 64 rows are passed to `follow` as the 64 points of one row, so that one vector instruction
    tests them all.
    """
    n_columns, n_rows = rows.shape
    n_words = -(-n_rows // POINTS)
    padded = aligned_zeros(n_columns, n_words * POINTS)
    padded[:, :n_rows], padded[:, n_rows:] = rows, rows[:, -1:]
    per_row = padded.reshape(n_columns, n_words, POINTS)
    points = Points(np.arange(n_columns), np.zeros((0, 0)), per_row, POINTS)
    return follow(forest, k, np.zeros((0, n_words)), points).ravel()[:n_rows]
