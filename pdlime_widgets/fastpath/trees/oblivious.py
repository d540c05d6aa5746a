"""Symmetric (oblivious) trees, in which all the nodes at one depth make the same test.

A row's answers to a tree's tests, read as binary digits, are the number of its leaf. So there is no
path to follow, and changing a feature only changes a few bits of that number, in the trees that
test the feature.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from pdlime_widgets.fastpath.trees.forest import Forest, check_size, round_for_exact_sums

_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


class CombinedColumn(Protocol):
    """A column that the model looks up from several others, such as a mean target by category."""

    @property
    def parents(self) -> list[int]:
        """The columns that it is looked up from."""

    def parts(self, parents: Sequence[np.ndarray], /) -> list[np.ndarray]:
        """Reduce the values of each parent to its part of the lookup key."""

    def look_up(self, parts: Sequence[np.ndarray], /) -> np.ndarray:
        """Return the column's values, for parts of keys that broadcast together."""


class Line(NamedTuple):
    """Up to 64 grid points at which to predict each row."""

    cell: int  # Where the first point's scores go in the output. The other points follow it.
    size: int  # The number of points
    # By column, an array of shape (points,), or (rows, points) if every row has values of its own.
    values: Mapping[int, np.ndarray]


class Changes(NamedTuple):
    """The tests whose answers some lines change. A word holds a test's answer at each point.

    There is an entry for each line and each test that it affects, sorted by tree and then by line.
    It holds the line's cell and size, the test's bit in the leaf number, a word, and an index. If
    the index is −1, the word holds for all rows. Otherwise the index is into ``words``.
    """

    entries: np.ndarray  # Shape (entries, 5)
    starts: np.ndarray  # Each tree's first entry, and then the number of entries
    words: np.ndarray  # The answers of the tests that differ from row to row: shape (indices, rows)


class Oblivious:
    """An ensemble of symmetric trees. A test is true if a column is above a border; NaN is not.

    Parameters
    ----------
    depths : array of int, shape (trees,)
    column, border : array, shape (tests,)
        The tests of all the trees, end to end, each tree's lowest bit first. ``column`` is a
        position among the used columns, followed by the combined ones.
    values : array, shape (scores, leaves)
        The leaves of all the trees, end to end.
    base : array, shape (scores,)
        The scores before any tree is added.
    used : array of int
        The model's columns that are read.
    combined : list of CombinedColumn
    """

    def __init__(
        self,
        depths: np.ndarray,
        column: np.ndarray,
        border: np.ndarray,
        values: np.ndarray,
        base: np.ndarray,
        used: np.ndarray,
        combined: Sequence[CombinedColumn],
    ) -> None:
        check_size(2 * values.shape[1], len(values))
        self.used, self.combined, self.depths = used, combined, depths.astype(np.int64)
        self.categorical = np.zeros(len(used), dtype=bool)
        self.column, self.border = column.astype(np.int64), border.astype(float)
        self.first_test = np.append(0, np.cumsum(self.depths))
        self.first_leaf = np.append(0, np.cumsum(1 << self.depths))
        self.values, self.base = round_for_exact_sums(values, base, self.first_leaf[:-1])
        self._tree_of_test = np.repeat(np.arange(len(depths)), depths)
        order = np.argsort(self.column, kind="stable")
        counts = np.bincount(self.column, minlength=len(used) + len(combined))
        self._tests_of_column = np.split(order, np.cumsum(counts))
        self._combined_from: list[list[int]] = [[] for _ in used]
        for i, lookup in enumerate(combined):
            for parent in lookup.parents:
                self._combined_from[parent].append(i)

    def with_combined(self, rows: np.ndarray) -> np.ndarray:
        """Return encoded rows with the combined columns appended."""
        more = [one.look_up(one.parts(list(rows[one.parents]))) for one in self.combined]
        return np.vstack([rows, *more]) if more else np.ascontiguousarray(rows)

    def changes(self, rows: np.ndarray, lines: Sequence[Line]) -> Changes:
        """Answer, at every point of the lines, each test that the lines affect for these rows."""
        pieces, words, n_words = [np.zeros((6, 0), dtype=np.int64)], [], 0
        for line in lines:
            varied = [(c, values, _BITS[: line.size]) for c, values in line.values.items()]
            for i in sorted({i for c in line.values for i in self._combined_from[c]}):
                varied.append((len(self.used) + i, *_look_up_along(self.combined[i], rows, line)))
            for c, values, point_bits in varied:
                tests = self._tests_of_column[c]
                borders, which = np.unique(self.border[tests], return_inverse=True)
                answers = (np.less.outer(borders, values) @ point_bits).view(np.int64)
                # These are the five fields of an entry, and then its tree, to sort by.
                piece = np.empty((6, len(tests)), dtype=np.int64)
                piece[0], piece[1], piece[5] = line.cell, line.size, self._tree_of_test[tests]
                piece[2] = tests - self.first_test[piece[5]]
                if values.ndim == 1:
                    piece[3], piece[4] = answers[which], -1
                else:
                    piece[3], piece[4] = 0, n_words + which
                    words.append(answers)
                    n_words += len(answers)
                pieces.append(piece)
        entries = np.hstack(pieces)
        entries = entries[:, np.argsort(entries[5], kind="stable")]
        starts = entries[5].searchsorted(np.arange(len(self.depths) + 1))
        all_words = np.vstack([np.zeros((0, rows.shape[1]), dtype=np.int64), *words])
        return Changes(np.ascontiguousarray(entries[:5].T), starts, all_words)

    def walk_size(self, n_rows: int, n_scores: int, changes: Changes) -> int:
        """Return the work of `add_leaves`, as the rows × ordinary trees that take NumPy as long."""
        return n_rows * n_scores * (len(self.depths) + 4 * len(changes.entries)) // 8

    def add_leaves(self, k: int, rows: np.ndarray, changes: Changes, sums: np.ndarray) -> None:
        """Add score k's leaves to ``sums``. This is `kernels.oblivious.walk` in NumPy."""
        entries, values = changes.entries.tolist(), self.values[k]
        bits = np.arange(len(self.column)) - self.first_test[self._tree_of_test]
        answers = (rows[self.column] > self.border[:, None]) << bits[:, None].astype(np.int32)
        leaf = np.zeros((len(self.depths), rows.shape[1]), dtype=np.int32)
        for depth in range(self.depths.max()):
            leaf[self.depths > depth] |= answers[bits == depth]
        unchanged = values.take(self.first_leaf[:-1, None] + leaf)
        sums[0] += unchanged.sum(axis=0)
        for t in np.flatnonzero(np.diff(changes.starts)).tolist():
            leaves_by_line: dict[int, np.ndarray] = {}
            for cell, size, bit, word, index in entries[changes.starts[t] : changes.starts[t + 1]]:
                answers = (word if index < 0 else changes.words[index]) >> np.arange(size)[:, None]
                before = leaves_by_line.get(cell, leaf[t])
                leaves_by_line[cell] = before & ~(1 << bit) | (answers & 1) << bit
            for cell, leaves in leaves_by_line.items():
                change = values[self.first_leaf[t] :].take(leaves) - unchanged[t]
                sums[cell : cell + len(leaves)] += change
        sums[1:] += sums[0]

    @cached_property
    def forest(self) -> Forest:
        """The same trees in the general format, for LIME and Shapley values.

        The root tests the highest bit, and the children of node i are 2i + 1 and 2i + 2.
        """
        sizes = (2 << self.depths) - 1
        tree = np.repeat(np.arange(len(sizes)), sizes)
        node = np.arange(len(tree)) - (np.cumsum(sizes) - sizes)[tree]
        level, depth = np.frexp(node + 1)[1] - 1, self.depths[tree]
        is_leaf = level == depth
        test = np.where(is_leaf, -1, self.first_test[tree] + depth - 1 - level)
        leaf = np.where(is_leaf, self.first_leaf[tree] + node + 1 - (1 << depth), 0)
        return Forest(
            sizes=sizes,
            column=np.append(self.column, 0)[test],
            left=np.where(is_leaf, -1, 2 * node + 1),
            right=2 * node + 2,
            threshold=np.append(self.border, 0)[test],
            missing_left=np.ones(len(node), dtype=bool),
            values=self.values[:, leaf],
            base=self.base,
            also_used=range(len(self.used)),
        )


def _look_up_along(
    column: CombinedColumn, rows: np.ndarray, line: Line
) -> tuple[np.ndarray, np.ndarray]:
    """Return a combined column's values along a line.

    Many points usually have the same lookup key, and are looked up once. So this returns values of
    shape (rows, distinct keys), and for each key a word of the points that have it.
    """
    parts = column.parts([line.values.get(c, rows[c, :, None]) for c in column.parents])
    varied = [i for i, c in enumerate(column.parents) if c in line.values]
    point_bits = _BITS[: line.size]
    if all(parts[i].ndim == 1 for i in varied):
        first_point: dict[tuple[int, ...], int] = {}
        keys = zip(*(parts[i].tolist() for i in varied), strict=True)
        first_alike = [first_point.setdefault(key, point) for point, key in enumerate(keys)]
        points = np.array(list(first_point.values()))
        point_bits = (points[:, None] == np.array(first_alike)) @ point_bits
        for i in varied:
            parts[i] = parts[i][points]
    return column.look_up(parts), point_bits
