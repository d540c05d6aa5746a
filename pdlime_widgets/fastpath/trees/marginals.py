"""How the values of each column of X divide at the nodes, which is all that exact LIME needs of X.

A *level* is a range of one encoded column that no node divides. An *atom* is a combination of
levels that the encoded columns of one feature take together. The values that pass a path's tests
of a feature are then a few runs of its atoms, whose share of X is a difference of running counts.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.sizes import NUMBERS
from pdlime_widgets.fastpath.trees.walks import Compiler

NEGLIGIBLE = 1e-150
"""A node that is reached with less than this chance is left out."""

_LEAST_CHANCE = 1e-30
"""Stands for a chance of 0, so that the effect of what never happens can still be read."""


class _Runs(NamedTuple):
    """Ranges of atoms, each with an owner. They are sorted by owner, and then by atom."""

    owner: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Combinations:
    """Numbers the atoms of a feature that has several encoded columns, as rows bring them."""

    def __init__(self, columns: np.ndarray, starts: np.ndarray) -> None:
        self.columns = columns
        self._first = starts[columns]
        self._dtype = np.min_scalar_type((starts[columns + 1] - self._first).max())
        self._numbers: dict[bytes, int] = {}

    def number(self, levels: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray((levels[self.columns].T - self._first), dtype=self._dtype)
        keys = rows.view(f"V{rows.strides[0]}").ravel().tolist()
        for key in dict.fromkeys(keys):
            self._numbers.setdefault(key, len(self._numbers))
        return np.fromiter(map(self._numbers.__getitem__, keys), np.intp, len(keys))

    def ordered(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each atom's rank, and the levels by rank: shape (columns, atoms)."""
        levels = np.frombuffer(b"".join(self._numbers), self._dtype).reshape(-1, len(self.columns))
        # Sorted by the column with most levels, the tests of that column need a single search.
        order = np.argsort(levels[:, np.argmax(levels.max(axis=0))], kind="stable")
        return np.argsort(order), levels[order].T


class Marginals:
    """One pass over X, after which an instance costs one pass over the nodes.

    Parameters
    ----------
    sources : ndarray of int
        The column of X behind each encoded column.
    chunks : iterable
        X, encoded: each chunk's first row, and its numbers.
    weights : ndarray of shape (rows,), or None
    row_bins : ndarray of int, shape (rows, columns of X), or None
    """

    def __init__(
        self,
        forest: Forest,
        sources: np.ndarray,
        chunks: Iterable[tuple[int, np.ndarray]],
        weights: np.ndarray | None,
        row_bins: np.ndarray | None,
    ) -> None:
        self.row_bins = row_bins
        self._forest = forest
        tops, starts = _levels(forest)
        shared = np.flatnonzero(np.bincount(sources) > 1)
        several = {j: _Combinations(np.flatnonzero(sources == j), starts) for j in shared.tolist()}
        tallies, self._n_rows = _tally(sources, chunks, weights, row_bins, tops, starts, several)

        # Every feature's atoms, end to end.
        features, atoms, bins, counts, along, n_atoms = [], [], [], [], {}, 0
        for c, j in enumerate(sources.tolist()):
            if c in along:
                continue
            if j in several:
                rank, levels = several[j].ordered()
                along.update(
                    {k: (n_atoms, v) for k, v in zip(several[j].columns, levels, strict=True)}
                )
            else:
                rank = np.arange(starts[c + 1] - starts[c])
                along[c] = n_atoms, rank
            atom, in_bin, count = tallies[j]
            features.append(np.full(len(atom), j))
            atoms.append(n_atoms + rank[atom])
            bins.append(in_bin)
            counts.append(count)
            n_atoms += len(rank)
        self._feature, self._atom, self._bin = map(_joined, (features, atoms, bins))
        self._count = _joined(counts, float)
        self._n_atoms = n_atoms

        nodes, splits = forest.nodes, forest.splits
        self._columns = nodes.column.take(splits).astype(np.intp)
        self._thresholds = nodes.threshold.take(splits)
        feature = sources.take(self._columns)
        root = np.repeat(forest.starts[:-1], np.diff(forest.starts)).take(splits)
        children = np.column_stack([nodes.left.take(splits), nodes.right.take(splits)])
        earlier = _earlier(forest, feature, children)
        own = _own_runs(forest, along, tops, starts)
        self._runs = _path_runs(own, earlier, n_atoms)
        before = np.where(earlier < 0, root, children.take(earlier))
        within_tree = np.column_stack([splits, children, before]) - root[:, None]
        self._links = np.column_stack([within_tree, feature]).astype(np.uint32)
        self._first_split = np.searchsorted(splits, forest.starts)
        self._shares = self._share_passing(self._count, int(sources.max(initial=0)) + 1)[0]

    def effects(
        self, own: np.ndarray, keep: np.ndarray, own_bins: np.ndarray | None, compiler: Compiler
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each raw score's E[f], and E[f | zⱼ=1] − E[f | zⱼ=0]: shape (scores, features).

        If a path's tests of feature j pass with chance a when zⱼ=1 and b when zⱼ=0, they pass with
        chance q = P(zⱼ=1) a + P(zⱼ=0) b. A leaf's chance is the product of its q's, and its part in
        effect j is value × chance × (a − b) / q. That ratio changes only at splits of j, so each
        change is applied once, to the sum over the subtree below it.
        """
        forest, d = self._forest, len(keep)
        n_kept: np.ndarray = np.zeros(d)
        n_others: np.ndarray = n_kept + self._n_rows
        kept = replaced = self._shares
        if own_bins is not None:
            inside = self._count * (self._bin == own_bins[self._feature])
            kept, n_kept = self._share_passing(inside, d)
            replaced, n_others = self._share_passing(self._count - inside, d)
        # P(z=0) and P(z=1); then how many rows each draws from. With none, z=1 is the instance.
        draws = np.column_stack([1 - keep, keep, n_others, n_kept])
        draws[:, :2] = np.maximum(draws[:, :2], _LEAST_CHANCE)
        turns = self._turns(own)

        mean, effects = np.zeros(forest.n_scores), np.zeros((forest.n_scores, d))
        if (kernels := compiler.kernels("lime", len(forest.splits))) is None:
            self._add_by_level(turns, kept, replaced, draws, mean, effects)
            return mean + forest.base, effects
        most = np.diff(forest.starts).max()
        scratch = np.empty((most, 4)), np.empty(most)
        for trees, scores in forest.groups():
            paths = self._links, self._first_split, forest.starts, trees, forest.values
            kernels.walk(
                *paths, turns, kept, replaced, draws, *scratch, mean[scores], effects[scores]
            )
        return mean + forest.base, effects

    def _turns(self, own: np.ndarray) -> np.ndarray:
        """Return whether the instance goes left at each split."""
        forest, x = self._forest, own.take(self._columns)
        if len(forest.nodes.sets) or np.isnan(own).any():
            return forest.goes_left(forest.splits, x)
        return x <= self._thresholds

    def _add_by_level(
        self,
        turns: np.ndarray,
        kept: np.ndarray,
        replaced: np.ndarray,
        draws: np.ndarray,
        mean: np.ndarray,
        effects: np.ndarray,
    ) -> None:
        forest, n = self._forest, self._forest.starts[-1]
        links = self._links.T.astype(np.intp)
        node, children, before = np.split(links[:4] + (forest.splits - links[0]), [1, 3])
        node, before, feature = node[0], before[0], links[4]
        number = np.zeros(n, dtype=np.intp)
        number[node] = np.arange(len(node))
        levels = [number.take(level) for level in forest.levels()]
        chance, inverses, own, ratio = np.ones(n), np.ones(n), np.ones(n), np.zeros(n)
        for s in levels:
            pair, last, draw = children[:, s], before.take(s), draws.take(feature.take(s), 0).T
            own[pair] = own_passes = own.take(last) * [turns.take(s), ~turns.take(s)]
            a = np.where(draw[3], kept.take(s, 0).T, own_passes)
            b = np.where(draw[2], replaced.take(s, 0).T, a)
            q = draw[1] * a + draw[0] * b
            reached = chance.take(node.take(s)) * inverses.take(last) * q
            inverses[pair] = inverse = 1 / np.maximum(q, NEGLIGIBLE)
            chance[pair], ratio[pair] = reached * (reached > NEGLIGIBLE), (a - b) * inverse
        tree = np.repeat(np.arange(forest.n_trees), np.diff(self._first_split))
        backwards = (self._first_split[:-1] + self._first_split[1:] - 1)[tree] - np.arange(
            len(tree)
        )
        for k in range(forest.n_scores):
            trees, values = forest.part(k)
            subtree = chance * values
            for s in reversed(levels):
                subtree[node.take(s)] = subtree.take(children[:, s]).sum(axis=0)
            changes = ((ratio.take(children) - ratio.take(before)) * subtree.take(children)).sum(0)
            counted = backwards[np.isin(tree[backwards], trees)]
            effects[k] = np.bincount(feature[counted], changes[counted], len(draws))
            mean[k] = subtree[forest.starts[trees]].cumsum()[-1]

    def _share_passing(self, counts: np.ndarray, d: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the share that passes a feature's tests as far as each side of each split.

        Also return each feature's count in all.
        """
        totals = np.bincount(self._feature, counts, d)
        below = np.append(0.0, np.cumsum(np.bincount(self._atom, counts, self._n_atoms)))
        owner, low, high = self._runs
        passing = np.bincount(owner, below.take(high) - below.take(low), 2 * len(self._links))
        among = np.where(totals > 0, totals, 1.0).take(self._links[:, 4])
        return passing.reshape(-1, 2) / among[:, None], totals


def _joined(parts: list[np.ndarray], dtype: type = np.int64) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype=dtype), *parts]).astype(dtype, copy=False)


def _ranges(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for all the ranges end to end, which range each number is in, and the numbers."""
    sizes = last - first
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (last - np.cumsum(sizes)).take(which)


def _grouped(keys: np.ndarray, n: int) -> list[np.ndarray]:
    """Return the positions of each key from 0 to n, in order."""
    # NumPy sorts narrow integers by radix.
    order = np.argsort(keys.astype(np.min_scalar_type(n)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(keys, minlength=n)))[:-1]


def _levels(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """Return the highest value of each level, and where each column's levels start."""
    nodes, tops = forest.nodes, []
    by_column = _grouped(nodes.column.take(forest.splits), len(forest.used))
    for places, categorical in zip(by_column, forest.categorical, strict=True):
        tests = forest.splits.take(places)
        if categorical:
            cuts = np.arange(-1, 8 * (nodes.set_start[tests + 1] - nodes.set_start[tests]).max())
        else:
            cuts = np.unique(nodes.threshold[tests])
        tops.append(np.append(cuts, [np.inf, np.nan]))
    return _joined(tops, float), np.cumsum([0, *map(len, tops)], dtype=np.int64)


def _tally(
    sources: np.ndarray,
    chunks: Iterable[tuple[int, np.ndarray]],
    weights: np.ndarray | None,
    row_bins: np.ndarray | None,
    tops: np.ndarray,
    starts: np.ndarray,
    several: dict[int, _Combinations],
) -> tuple[dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]], float]:
    """Return each feature's atoms and bins, with the rows that have both; and the rows in all."""
    alone = {j: c for c, j in enumerate(sources.tolist()) if j not in several}
    per_level = np.zeros(len(tops))
    pairs = dict.fromkeys([*several, *(() if row_bins is None else alone)], (_joined([]),) * 2)
    n_rows = 0.0
    for at, numbers in chunks:
        n = numbers.shape[1]
        own = np.ones(n) if weights is None else weights[at : at + n]
        n_rows += own.sum()
        # A value's level is the first whose top it does not exceed. NaN sorts last, as its level.
        levels = np.empty(numbers.shape, dtype=np.intp)
        for c, column in enumerate(numbers):
            levels[c] = starts[c] + tops[starts[c] : starts[c + 1]].searchsorted(column)
        per_level += np.bincount(levels.ravel(), np.tile(own, len(levels)), len(tops))
        for j, (keys, counts) in pairs.items():
            atoms = (
                several[j].number(levels) if j in several else levels[alone[j]] - starts[alone[j]]
            )
            bins = 0 if row_bins is None else row_bins[at : at + len(atoms), j]
            keys, where = np.unique(np.append(keys, atoms << 32 | bins), return_inverse=True)
            pairs[j] = keys, np.bincount(where, np.append(counts, own))
    for j, c in alone.items():
        if j not in pairs:
            pairs[j] = (
                np.arange(starts[c + 1] - starts[c]) << 32,
                per_level[starts[c] : starts[c + 1]],
            )
    found = {j: (keys >> 32, keys & 0xFFFFFFFF, counts) for j, (keys, counts) in pairs.items()}
    return found, n_rows


def _earlier(forest: Forest, feature: np.ndarray, children: np.ndarray) -> np.ndarray:
    """For each split, return the last turn of its path at the same feature, or -1.

    Turn 2s is to the left of split s, and 2s + 1 to its right.
    """
    turn_to = np.full(forest.starts[-1], -1)
    turn_to[children.ravel()] = np.arange(children.size)
    above = turn_to.take(forest.splits)
    earlier, seeking = above.copy(), np.flatnonzero(above >= 0)
    while len(seeking):
        last = earlier.take(seeking) >> 1
        other = np.flatnonzero(feature.take(last) != feature.take(seeking))
        seeking, turn = seeking.take(other), above.take(last.take(other))
        earlier[seeking] = turn
        seeking = seeking[turn >= 0]
    return earlier


def _own_runs(
    forest: Forest, along: dict[int, tuple[int, np.ndarray]], tops: np.ndarray, starts: np.ndarray
) -> _Runs:
    """Return the atoms that take each turn, by that split's test alone.

    ``along`` has each column's first atom, and its level at each atom from there. In a *stretch*
    of atoms the column's value rises, so those that go left come first.
    """
    owners, lows, highs = [], [], []
    by_column = _grouped(forest.nodes.column.take(forest.splits), len(forest.used))
    for c, numbers in enumerate(by_column):
        first, levels = along[c]
        levels, own_tops = levels.astype(np.intp), tops[starts[c] : starts[c + 1]]
        steps, missing = np.diff(levels), levels == len(own_tops) - 1
        opens = steps != 0 if forest.categorical[c] else (steps < 0) | (missing[1:] & (steps > 0))
        begins = np.flatnonzero(np.append(True, opens))
        ends = np.append(begins[1:], len(levels))
        rising = np.flatnonzero(levels[ends - 1] > levels[begins])
        keys = np.repeat(np.arange(len(begins)), ends - begins) * len(own_tops) + levels
        for part in slices(len(numbers), max(1, NUMBERS // len(begins))):
            tests = forest.splits.take(numbers[part])
            cuts = np.where(forest.goes_left(tests, own_tops[levels[begins], None]).T, ends, begins)
            limits = own_tops.searchsorted(forest.nodes.threshold.take(tests))
            cuts[:, rising] = keys.searchsorted(rising * len(own_tops) + limits[:, None], "right")
            for side, bounds in enumerate([(begins, cuts), (cuts, ends)]):
                low, high = np.broadcast_arrays(*bounds)
                starting, ending = low < high, low < high
                touching = starting[:, 1:] & ending[:, :-1] & (low[:, 1:] == high[:, :-1])
                starting[:, 1:] &= ~touching
                ending[:, :-1] &= ~touching
                owners.append(2 * numbers[part].take(starting.nonzero()[0]) + side)
                lows.append(first + low[starting])
                highs.append(first + high[ending])
    order = np.argsort(owner := _joined(owners), kind="stable")
    return _Runs(owner.take(order), _joined(lows).take(order), _joined(highs).take(order))


def _path_runs(own: _Runs, earlier: np.ndarray, n_atoms: int) -> _Runs:
    """Return the atoms that take each turn and the earlier turns at that feature too."""
    repeats, above = np.zeros(len(earlier), dtype=np.intp), earlier.copy()
    while len(going := np.flatnonzero(above >= 0)):
        repeats[going] += 1
        above[going] = earlier.take(above.take(going) >> 1)
    found: list[_Runs] = []
    for part in _grouped(repeats.take(own.owner >> 1), repeats.max(initial=0) + 1):
        owner, low, high = (field.take(part) for field in own)
        if found:
            # With each owner's atoms moved to a place of their own, one search serves all.
            last, shift = found[-1], earlier.take(owner >> 1) * n_atoms
            first = (last.owner * n_atoms + last.high).searchsorted(shift + low, "right")
            stop = (last.owner * n_atoms + last.low).searchsorted(shift + high)
            new, old = _ranges(first, stop)
            low = np.maximum(low.take(new), last.low.take(old))
            owner, high = owner.take(new), np.minimum(high.take(new), last.high.take(old))
        found.append(_Runs(owner, low, high))
    return _Runs(*map(np.concatenate, zip(*found, strict=True)))
