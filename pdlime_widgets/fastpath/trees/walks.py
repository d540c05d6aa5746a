"""Predictions and ICE lines from a forest, in plain NumPy.

A loop over nodes would be far too slow in Python. So each function holds one array entry for every
pair of a row and a tree, and moves all the entries down one level at a time. The results equal
those of the compiled walks bit for bit, because sums of leaves are exact (`round_for_exact_sums`).
"""

from typing import NamedTuple

import numpy as np

from pdlime_widgets.fastpath.trees.forest import LEAF, Forest
from pdlime_widgets.fastpath.trees.sizes import POINTS

FIXED, SHARED = -1, -2


class Points(NamedTuple):
    """Up to `POINTS` grid points at which to predict every row of a block.

    Attributes
    ----------
    roles : ndarray of int, shape (columns,)
        Where each column's value comes from. `FIXED`: the row keeps its value at every point.
        `SHARED`: all rows take the values in ``shared``. Any other number is an index into
        ``per_row``.
    shared : ndarray of shape (columns, POINTS)
    per_row : ndarray of shape (columns that differ by row, rows, POINTS)
    size : int
        How many of the points are in use.
    """

    roles: np.ndarray
    shared: np.ndarray
    per_row: np.ndarray
    size: int


def predict(forest: Forest, k: int, rows: np.ndarray) -> np.ndarray:
    """Return score k of each row."""
    (trees, values), nodes, n_rows = forest.part(k), forest.nodes, rows.shape[1]
    node, row = np.repeat(forest.starts[trees], n_rows), np.tile(np.arange(n_rows), len(trees))
    sums = np.full(n_rows, forest.base[k])
    while len(node):
        column = nodes.column.take(node)
        if (at_leaf := column == LEAF).any():
            sums += np.bincount(row[at_leaf], values.take(node[at_leaf]), n_rows)
            active = np.flatnonzero(~at_leaf)
            node, row, column = node.take(active), row.take(active), column.take(active)
        left = forest.goes_left(node, rows[column, row])
        node = np.where(left, nodes.left.take(node), nodes.right.take(node))
    return sums


def follow(forest: Forest, k: int, rows: np.ndarray, points: Points) -> np.ndarray:
    """Return score k of each row at each point, with shape (rows, points).

    Each entry is a node, a row, and a word of the points at which the row reaches that node. At a
    split on a fixed column, all the points go the same way. At a split on a column that the points
    set, they may disagree, and then the entry becomes two.
    """
    (trees, values), nodes, n_rows = forest.part(k), forest.nodes, rows.shape[1]
    node_role = np.append(points.roles, FIXED).take(nodes.column)  # A leaf's column is −1.
    # A split on a shared column divides the points alike for all rows, so that is done only once.
    shared = np.flatnonzero(node_role == SHARED)
    shared_left = np.zeros(len(node_role), dtype=np.uint64)
    shared_left[shared] = _words(forest.goes_left(shared, points.shared[nodes.column[shared]].T))

    node, row = np.repeat(forest.starts[trees], n_rows), np.tile(np.arange(n_rows), len(trees))
    mask: np.ndarray = np.full(len(node), 2**points.size - 1, dtype=np.uint64)
    cells, children = rows.ravel(), np.column_stack([nodes.right, nodes.left]).ravel()
    leaves: list[tuple[np.ndarray, ...]] = []
    while len(node):
        column = nodes.column.take(node)
        if len(at_leaf := np.flatnonzero(column == LEAF)):
            leaves.append((row.take(at_leaf), mask.take(at_leaf), values.take(node.take(at_leaf))))
            active = np.flatnonzero(column != LEAF)
            node, row, column = node.take(active), row.take(active), column.take(active)
            mask = mask.take(active)
        left = forest.goes_left(node, cells.take(column * n_rows + row))

        varied = np.flatnonzero(node_role.take(node) != FIXED)
        split, split_row, arriving = node.take(varied), row.take(varied), mask.take(varied)
        left_points = shared_left.take(split)
        if len(per_row := np.flatnonzero(node_role.take(split) >= 0)):
            grids = points.per_row[node_role[split[per_row]], split_row[per_row]]
            left_points[per_row] = _words(forest.goes_left(split[per_row], grids.T))
        to_left, to_right = arriving & left_points, arriving & ~left_points

        # An entry goes left if any of its points does. Its other points become a new entry.
        left[varied], mask[varied] = to_left != 0, np.where(to_left, to_left, to_right)
        both = np.flatnonzero((to_left != 0) & (to_right != 0))
        node = np.concatenate([children.take(2 * node + left), nodes.right.take(split[both])])
        row, mask = np.concatenate([row, split_row[both]]), np.concatenate([mask, to_right[both]])
    row, mask, value = map(np.concatenate, zip(*leaves, strict=True))
    return forest.base[k] + _sum_by_point(row, mask, value, n_rows, points.size)


def _words(bits: np.ndarray) -> np.ndarray:
    """Pack each column of a boolean array of shape (POINTS, n) into one word."""
    return np.ascontiguousarray(np.packbits(bits.T, axis=1, bitorder="little")).view("<u8")[:, 0]


def _sum_by_point(
    row: np.ndarray, mask: np.ndarray, value: np.ndarray, n_rows: int, n_points: int
) -> np.ndarray:
    """Add each value to its row, at the points in its mask. The result has shape (rows, points).

    A mask is usually one run of neighboring points. So the value is added where a run starts and
    subtracted where it ends, and a cumulative sum fills in the rest.
    """
    differences, one = np.zeros(n_rows * POINTS), np.uint64(1)
    edges = (mask ^ (mask << one)) & np.uint64(2**n_points - 1)
    while len(edges):
        later_edges = edges & (edges - one)
        first_edge = np.bitwise_count((edges ^ later_edges) - one)
        differences += np.bincount(row * POINTS + first_edge, value, len(differences))
        active = np.flatnonzero(later_edges)
        row, edges, value = row.take(active), later_edges.take(active), -value.take(active)
    return differences.reshape(n_rows, POINTS)[:, :n_points].cumsum(axis=1)
