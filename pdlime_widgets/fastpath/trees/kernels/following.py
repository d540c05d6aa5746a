"""ICE where each row has points of its own, as under ``move_with``.

A frame lists the rows that reach a node, each with a bit mask of the points at which it does.
"""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.kernels.compiling import (
    NODES,
    adds,
    borrowed,
    helper,
    in_set,
    kernel,
    reads,
    writes,
)
from pdlime_widgets.fastpath.trees.kernels.words import add_where, first_bits, going_left
from pdlime_widgets.fastpath.trees.sizes import POINTS, aligned_zeros
from pdlime_widgets.fastpath.trees.walks import FIXED, SHARED, Points


@helper
def _deal(to_left: Any, to_right: Any, n_left: int, n_right: int, i: int, turn: int) -> Any:
    """Pass entry i on to either side or both, with no branch. ``to_right`` holds it now."""
    row, mask = to_right[np.uint64(2 * i)], to_right[np.uint64(2 * i + 1)]
    to_left[np.uint64(2 * n_left)], to_left[np.uint64(2 * n_left + 1)] = row, mask & turn
    to_right[np.uint64(2 * n_right)], to_right[np.uint64(2 * n_right + 1)] = row, mask & ~turn
    return n_left + (mask & turn != 0), n_right + (mask & ~turn != 0)


@kernel(
    *NODES,
    reads(types.int32),
    reads(types.float64),
    reads(types.float64, 2),
    reads(types.int64),
    reads(types.float64, 2),
    reads(types.float64, 2),
    types.int64,
    writes(types.int64, 2),
    writes(types.int64, 2),
    writes(types.float64, 2),
)
def walk(arguments: Any) -> None:
    """Add the leaves to ``sums``, of shape (rows, POINTS). The points come as in `Points`.

    Each depth has a row of ``entries`` (row, mask, row, mask…) and of ``frames`` (node, count).
    """
    given = borrowed(arguments)
    column, left, right, threshold, missing_left, set_start, sets = given[:7]
    roots, leaf_values, rows, places, shared, own, n_points, entries, frames, sums = given[7:]
    for root in roots:
        for i in range(len(sums)):
            entries[0, 2 * i], entries[0, 2 * i + 1] = i, first_bits(n_points)
        frames[0, 0], frames[0, 1] = root, len(sums)
        top = 0
        while top >= 0:
            node, count, here, below = (
                frames[top, 0],
                frames[top, 1],
                entries[top],
                entries[top + 1],
            )
            c = column[node]
            if c < 0 or count == 0:
                for i in range(count):
                    add_where(sums, here[2 * i] * POINTS, here[2 * i + 1], leaf_values[node])
                top -= 1
                continue
            limit, nan_left = threshold[node], missing_left[node]
            start, stop = set_start[node], set_start[node + 1]
            n_left = n_right = 0
            if places[c] == SHARED:
                turn = going_left(shared[c], 0, limit, nan_left, sets, start, stop)
                for i in range(count):
                    n_left, n_right = _deal(below, here, n_left, n_right, i, turn)
            elif places[c] == FIXED:
                values = rows[c]
                for i in range(count):
                    x = values[np.uint64(here[np.uint64(2 * i)])]
                    if stop > start:
                        goes = nan_left if x != x else in_set(sets, start, stop, x)
                    else:
                        goes = not x > limit if nan_left else x <= limit
                    n_left, n_right = _deal(below, here, n_left, n_right, i, -int(goes))
            else:
                points = own[places[c]]
                for i in range(count):
                    at = here[np.uint64(2 * i)] * POINTS
                    turn = going_left(points, at, limit, nan_left, sets, start, stop)
                    n_left, n_right = _deal(below, here, n_left, n_right, i, turn)
            n_left *= adds(column, leaf_values, left[node])
            n_right *= adds(column, leaf_values, right[node])
            frames[top, 0], frames[top, 1] = right[node], n_right
            frames[top + 1, 0], frames[top + 1, 1] = left[node], n_left
            top += n_left > 0


def follow(forest: Forest, k: int, rows: np.ndarray, points: Points) -> np.ndarray:
    """Return score k, of shape (rows, points)."""
    trees, values = forest.part(k)
    sums = aligned_zeros(rows.shape[1], POINTS)
    sums += forest.base[k]
    stacks = (np.empty((forest.depth + 2, size), np.int64) for size in (2 * len(sums), 2))
    layout = points._replace(own=points.own.reshape(len(points.own), sums.size))
    walk(*forest.nodes, forest.starts[trees], values, rows, *layout, *stacks, sums)
    return sums[:, : points.size]


def predict(forest: Forest, k: int, rows: np.ndarray) -> np.ndarray:
    """Return score k of encoded rows, by taking each POINTS of them as the points of one row."""
    d, n = rows.shape
    words = -(-n // POINTS)
    own = aligned_zeros(d, words * POINTS)
    own[:, :n], own[:, n:] = rows, rows[:, -1:]
    points = Points(np.arange(d), np.zeros((0, 0)), own.reshape(d, words, POINTS), POINTS)
    return follow(forest, k, np.zeros((0, words)), points).ravel()[:n]
