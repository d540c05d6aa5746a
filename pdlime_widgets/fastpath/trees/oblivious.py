"""Oblivious trees, which make one test at each depth, so that the answers spell a leaf's number.

To move a feature is to change a few bits of that number, in the trees that test it.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pdlime_widgets.fastpath.trees.counters import Counter
from pdlime_widgets.fastpath.trees.forest import Forest, check_size, summable

_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


class Line(NamedTuple):
    """Up to 64 points at which to predict each row, whose answers go to the cells from ``cell``.

    ``values`` maps columns to shape (points,), or to (rows, points) if each row has its own.
    """

    cell: int
    size: int
    values: Mapping[int, np.ndarray]


class Changes(NamedTuple):
    """The tests that some lines change. A word has a test's answer at each point.

    Attributes
    ----------
    entries : shape (entries, 5)
        A line's cell and size; a depth; then a word for all rows, or else a place in ``words``
        (the other is −1 or 0). They are in the order of the trees, then of the lines.
    starts : shape (trees + 1,)
        Each tree's first entry.
    words : shape (places, rows)
    """

    entries: np.ndarray
    starts: np.ndarray
    words: np.ndarray


class Oblivious:
    """A bit of a leaf's number is set if a column is above a border. NaN is not.

    Parameters
    ----------
    depths : array of int, shape (trees,)
    column, border : array, shape (tests,)
        The trees' tests, end to end, the lowest bit first. ``counters`` follow the used columns.
    values : array, shape (scores, leaves)
    base : array, shape (scores,)
    used : array of int
        The model's columns that are read.
    counters : list of Counter
        Those that combine several features.
    """

    def __init__(
        self,
        depths: np.ndarray,
        column: np.ndarray,
        border: np.ndarray,
        values: np.ndarray,
        base: np.ndarray,
        used: np.ndarray,
        counters: Sequence[Counter],
    ) -> None:
        check_size(2 * values.shape[1], len(values))
        self.used, self.counters, self.depths = used, counters, depths.astype(np.int64)
        self.categorical = np.zeros(len(used), dtype=bool)
        self.column, self.border = column.astype(np.int64), border.astype(float)
        self.first_test = np.append(0, np.cumsum(self.depths))
        self.first_leaf = np.append(0, np.cumsum(1 << self.depths))
        self.values, self.base = summable(values, base, self.first_leaf[:-1])
        self._tree = np.repeat(np.arange(len(depths)), depths)
        order, n = np.argsort(self.column, kind="stable"), len(used) + len(counters)
        self._tests = np.split(order, np.cumsum(np.bincount(self.column, minlength=n)))
        self._children: list[list[int]] = [[] for _ in used]
        for at, counter in enumerate(counters):
            for parent in counter.parents:
                self._children[parent].append(at)

    def completed(self, rows: np.ndarray) -> np.ndarray:
        """Return encoded rows with their counters."""
        more = [one.look_up(one.parts(list(rows[one.parents]))) for one in self.counters]
        return np.vstack([rows, *more]) if more else np.ascontiguousarray(rows)

    def changes(self, rows: np.ndarray, lines: Sequence[Line]) -> Changes:
        """Return what the lines do to the tests of these rows."""
        found, words, n_words = [np.zeros((6, 0), dtype=np.int64)], [], 0
        for line in lines:
            moved = [(c, values, _BITS[: line.size]) for c, values in line.values.items()]
            for at in sorted({at for c in line.values for at in self._children[c]}):
                moved.append((len(self.used) + at, *_counted(self.counters[at], rows, line)))
            for c, values, bits in moved:
                tests = self._tests[c]
                borders, which = np.unique(self.border[tests], return_inverse=True)
                answers = (np.less.outer(borders, values) @ bits).view(np.int64)
                entry = np.empty((6, len(tests)), dtype=np.int64)
                entry[0], entry[1], entry[5] = line.cell, line.size, self._tree[tests]
                entry[2] = tests - self.first_test[entry[5]]
                if values.ndim == 1:
                    entry[3], entry[4] = answers[which], -1
                else:
                    entry[3], entry[4] = 0, n_words + which
                    words.append(answers)
                    n_words += len(answers)
                found.append(entry)
        entries = np.hstack(found)
        entries = entries[:, np.argsort(entries[5], kind="stable")]
        starts = entries[5].searchsorted(np.arange(len(self.depths) + 1))
        each = np.vstack([np.zeros((0, rows.shape[1]), dtype=np.int64), *words])
        return Changes(np.ascontiguousarray(entries[:5].T), starts, each)

    def walk_size(self, n_rows: int, n_scores: int, changes: Changes) -> int:
        """Return the work of `add`, as the rows × ordinary trees that take NumPy as long."""
        return n_rows * n_scores * (len(self.depths) + 4 * len(changes.entries)) // 8

    def add(self, k: int, rows: np.ndarray, changes: Changes, sums: np.ndarray) -> None:
        """Do in NumPy what `kernels.oblivious.walk` does."""
        entries, values = changes.entries.tolist(), self.values[k]
        bits = np.arange(len(self.column)) - self.first_test[self._tree]
        above = (rows[self.column] > self.border[:, None]) << bits[:, None].astype(np.int32)
        leaf = np.repeat(self.first_leaf[:-1, None], rows.shape[1], axis=1)
        number = np.zeros(leaf.shape, dtype=np.int32)
        for depth in range(self.depths.max()):
            number[self.depths > depth] |= above[bits == depth]
        own = values.take(leaf + number)
        sums[0] += own.sum(axis=0)
        for t in np.flatnonzero(np.diff(changes.starts)).tolist():
            at_points: dict[int, np.ndarray] = {}
            for cell, size, bit, word, place in entries[changes.starts[t] : changes.starts[t + 1]]:
                answers = (word if place < 0 else changes.words[place]) >> np.arange(size)[:, None]
                before = at_points.get(cell, number[t])
                at_points[cell] = before & ~(1 << bit) | (answers & 1) << bit
            for cell, moved in at_points.items():
                change = values[self.first_leaf[t] :].take(moved) - own[t]
                sums[cell : cell + len(moved)] += change
        sums[1:] += sums[0]

    @cached_property
    def forest(self) -> Forest:
        """The same trees in the common format, the highest bit at the root."""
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


def _counted(counter: Counter, rows: np.ndarray, line: Line) -> tuple[np.ndarray, np.ndarray]:
    """Return a counter's values, shape (rows, sets of points), and the bits of each set."""
    parts = counter.parts([line.values.get(c, rows[c, :, None]) for c in counter.parents])
    moved = [at for at, c in enumerate(counter.parents) if c in line.values]
    bits = _BITS[: line.size]
    if all(parts[at].ndim == 1 for at in moved):  # A number's points are mostly alike to it.
        first: dict[tuple[int, ...], int] = {}
        alike = zip(*(parts[at].tolist() for at in moved), strict=True)
        leader = np.array([first.setdefault(key, point) for point, key in enumerate(alike)])
        points = np.array(list(first.values()))
        bits = (points[:, None] == leader) @ bits
        for at in moved:
            parts[at] = parts[at][points]
    return counter.look_up(parts), bits
