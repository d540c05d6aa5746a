"""Exact LIME for a forest: the mean score with each feature kept and replaced, with no sampling.

LIME's samples keep feature j (zⱼ = 1) or replace it with a value drawn from X (zⱼ = 0), each
feature independently. So the probability of reaching a leaf is a product over the features on its
path. All that is needed of X is, for each branch, the share of rows that pass every test of that
branch's feature from the root down to it: its marginal distributions.

Those shares are counted with these terms:

- A *branch* is one side of a split. Branch 2s is the left side of split s, and 2s + 1 the right.
- An *interval* is a range of one encoded column that no split divides.
- An *atom* is a set of a feature's values that all splits treat alike. For a feature with one
  encoded column it is an interval. For one with several, as after one-hot encoding, it is a
  combination of their intervals that occurs in X. The atoms of all features are numbered in a row.
- A *run* is a range of consecutive atoms. The values that reach a branch are a few runs, and the
  rows in a run are a difference of two cumulative counts.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.trees.compiler import Compiler
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.sizes import NUMBERS

NEGLIGIBLE = 1e-150
"""A node that is reached with less than this probability is left out."""

_LEAST_PROBABILITY = 1e-30
"""Replaces a probability of 0, so that a feature that is always kept still gets its effect."""


class _Runs(NamedTuple):
    """For each i, the atoms in ``range(low[i], high[i])`` take the branch ``branch[i]``."""

    branch: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Combinations:
    """Numbers the atoms of a feature that has several encoded columns, as they turn up in X."""

    def __init__(self, columns: np.ndarray, starts: np.ndarray) -> None:
        self.columns = columns
        self._first_intervals = starts[columns]
        self._dtype = np.min_scalar_type((starts[columns + 1] - self._first_intervals).max())
        self._atoms: dict[bytes, int] = {}

    def atoms(self, intervals: np.ndarray) -> np.ndarray:
        """Return each row's atom, given its intervals in all encoded columns."""
        rows = np.ascontiguousarray(intervals[self.columns].T - self._first_intervals, self._dtype)
        keys = rows.view(f"V{rows.strides[0]}").ravel().tolist()
        for key in dict.fromkeys(keys):
            self._atoms.setdefault(key, len(self._atoms))
        return np.fromiter(map(self._atoms.__getitem__, keys), np.intp, len(keys))

    def ordered(self) -> tuple[np.ndarray, np.ndarray]:
        """Sort the atoms. Return the rank of each, and their intervals: shape (columns, atoms)."""
        intervals = np.frombuffer(b"".join(self._atoms), self._dtype).reshape(-1, len(self.columns))
        # Sorting by the column with the most intervals gives that column's tests the fewest runs.
        order = np.argsort(intervals[:, np.argmax(intervals.max(axis=0))], kind="stable")
        return np.argsort(order), intervals[order].T


class Marginals:
    """Counts how X divides at the splits. After that, an instance costs one pass over the nodes.

    Parameters
    ----------
    sources : ndarray of int
        The feature (a column of X) that each encoded column comes from.
    chunks : iterable
        All of X, encoded: the position of each chunk's first row, and the chunk.
    weights : ndarray of shape (rows,), or None
    row_bins : ndarray of int, shape (rows, columns of X), or None
        Each cell's bin, if LIME samples by bins. To keep a feature is then to draw it from the
        instance's bin, and to replace it is to draw it from the other bins.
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
        tops, starts = _intervals(forest)
        combinations = {
            j: _Combinations(np.flatnonzero(sources == j), starts)
            for j in np.flatnonzero(np.bincount(sources) > 1).tolist()
        }
        counts_by_feature, self._n_rows = _count_atoms(
            sources, chunks, weights, row_bins, tops, starts, combinations
        )

        # Put the atoms of all features in one sequence, and their counts in one table.
        features, atoms, bins, counts, n_atoms = [], [], [], [], 0
        column_atoms: dict[int, tuple[int, np.ndarray]] = {}
        for c, j in enumerate(sources.tolist()):
            if c in column_atoms:
                continue
            if j in combinations:
                rank, intervals = combinations[j].ordered()
                for column, of_column in zip(combinations[j].columns, intervals, strict=True):
                    column_atoms[column] = n_atoms, of_column
            else:
                rank = np.arange(starts[c + 1] - starts[c])
                column_atoms[c] = n_atoms, rank
            atom, in_bin, count = counts_by_feature[j]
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
        previous = _previous_branches(forest, feature, children)
        self._runs = _path_runs(_branch_runs(forest, column_atoms, tops, starts), previous, n_atoms)
        previous_node = np.where(previous < 0, root, children.take(previous))
        within_tree = np.column_stack([splits, children, previous_node]) - root[:, None]
        # `kernels.lime.walk` describes this table.
        self._splits = np.column_stack([within_tree, feature]).astype(np.uint32)
        self._first_split = np.searchsorted(splits, forest.starts)
        self._shares = self._shares_passing(self._count, int(sources.max(initial=0)) + 1)[0]

    def effects(
        self,
        instance: np.ndarray,
        keep: np.ndarray,
        instance_bins: np.ndarray | None,
        compiler: Compiler,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each score's mean E[f], and each feature's effect E[f | zⱼ=1] − E[f | zⱼ=0].

        ``keep`` is P(zⱼ=1) for each feature. The shapes are (scores,) and (scores, features).

        Say that a path's tests of feature j pass with probability a when zⱼ=1, and b when zⱼ=0.
        Overall they pass with probability q = P(zⱼ=1) a + P(zⱼ=0) b. The probability p of reaching
        a leaf is the product of its path's q's, so the leaf adds value × p to the mean, and
        value × p × (a − b) / q to the effect of j.

        The ratio (a − b) / q changes only at splits on j. So one pass down the tree finds p and the
        ratios. One pass up sums value × p over each subtree, and applies each change of a ratio
        once, to the whole subtree below it.
        """
        forest, n_features = self._forest, len(keep)
        n_kept: np.ndarray = np.zeros(n_features)
        n_replaced: np.ndarray = n_kept + self._n_rows
        kept = replaced = self._shares
        if instance_bins is not None:
            in_same_bin = self._count * (self._bin == instance_bins[self._feature])
            kept, n_kept = self._shares_passing(in_same_bin, n_features)
            replaced, n_replaced = self._shares_passing(self._count - in_same_bin, n_features)
        # `kernels.lime.walk` describes this table too.
        draws = np.column_stack([1 - keep, keep, n_replaced, n_kept])
        draws[:, :2] = np.maximum(draws[:, :2], _LEAST_PROBABILITY)
        inputs = self._goes_left(instance), kept, replaced, draws

        mean, effects = np.zeros(forest.n_scores), np.zeros((forest.n_scores, n_features))
        if (kernels := compiler.kernels("lime", len(forest.splits))) is None:
            self._walk_in_numpy(*inputs, mean, effects)
            return mean + forest.base, effects
        most_nodes = np.diff(forest.starts).max()
        scratch = np.empty((most_nodes, 4)), np.empty(most_nodes)
        for trees, scores in forest.groups():
            structure = self._splits, self._first_split, forest.starts, trees, forest.values
            kernels.walk(*structure, *inputs, *scratch, mean[scores], effects[scores])
        return mean + forest.base, effects

    def _goes_left(self, instance: np.ndarray) -> np.ndarray:
        """Return whether the instance goes left at each split."""
        forest, x = self._forest, instance.take(self._columns)
        if len(forest.nodes.sets) or np.isnan(instance).any():
            return forest.goes_left(forest.splits, x)
        return x <= self._thresholds

    def _walk_in_numpy(
        self,
        goes_left: np.ndarray,
        kept: np.ndarray,
        replaced: np.ndarray,
        draws: np.ndarray,
        mean: np.ndarray,
        effects: np.ndarray,
    ) -> None:
        """Do what `kernels.lime.walk` does, for all the splits of one depth at a time."""
        forest, n_nodes = self._forest, self._forest.starts[-1]
        table = self._splits.T.astype(np.intp)
        node, children, previous = np.split(table[:4] + (forest.splits - table[0]), [1, 3])
        node, previous, feature = node[0], previous[0], table[4]
        split_number = np.zeros(n_nodes, dtype=np.intp)
        split_number[node] = np.arange(len(node))
        by_depth = [split_number.take(splits) for splits in forest.splits_by_depth()]

        probability, inverse_q, instance_passes = np.ones((3, n_nodes))
        ratio = np.zeros(n_nodes)
        for s in by_depth:
            pair, last, draw = children[:, s], previous.take(s), draws.take(feature.take(s), 0).T
            passes = instance_passes.take(last) * [goes_left.take(s), ~goes_left.take(s)]
            a = np.where(draw[3], kept.take(s, 0).T, passes)
            b = np.where(draw[2], replaced.take(s, 0).T, a)
            q = draw[1] * a + draw[0] * b
            p = probability.take(node.take(s)) * inverse_q.take(last) * q
            instance_passes[pair] = passes
            inverse_q[pair] = inverse = 1 / np.maximum(q, NEGLIGIBLE)
            probability[pair], ratio[pair] = p * (p > NEGLIGIBLE), (a - b) * inverse

        # The kernel adds each tree's splits from last to first. The same order gives the same bits.
        tree = np.repeat(np.arange(forest.n_trees), np.diff(self._first_split))
        first_plus_last = self._first_split[:-1] + self._first_split[1:] - 1
        kernel_order = first_plus_last[tree] - np.arange(len(tree))
        for k in range(forest.n_scores):
            trees, values = forest.part(k)
            subtree = probability * values
            for s in reversed(by_depth):
                subtree[node.take(s)] = subtree.take(children[:, s]).sum(axis=0)
            ratio_changes = ratio.take(children) - ratio.take(previous)
            terms = (ratio_changes * subtree.take(children)).sum(axis=0)
            of_score = kernel_order[np.isin(tree[kernel_order], trees)]
            effects[k] = np.bincount(feature[of_score], terms[of_score], len(draws))
            mean[k] = subtree[forest.starts[trees]].cumsum()[-1]

    def _shares_passing(self, counts: np.ndarray, n_features: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the share of some rows that passes each branch's feature, down to that branch.

        The shares have shape (splits, 2). Each feature's total count is returned too.
        """
        totals = np.bincount(self._feature, counts, n_features)
        cumulative = np.append(0.0, np.cumsum(np.bincount(self._atom, counts, self._n_atoms)))
        branch, low, high = self._runs
        in_runs = cumulative.take(high) - cumulative.take(low)
        passing = np.bincount(branch, in_runs, 2 * len(self._splits))
        split_totals = np.where(totals > 0, totals, 1.0).take(self._splits[:, 4])
        return passing.reshape(-1, 2) / split_totals[:, None], totals


def _intervals(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """Return the highest value of every interval, and the position of each column's first one.

    A column's last interval is for missing values. Each code of a category is an interval.
    """
    nodes, tops = forest.nodes, []
    by_column = _positions_by_key(nodes.column.take(forest.splits), len(forest.used))
    for split_numbers, categorical in zip(by_column, forest.categorical, strict=True):
        tests = forest.splits.take(split_numbers)
        if categorical:
            cuts = np.arange(-1, 8 * (nodes.set_start[tests + 1] - nodes.set_start[tests]).max())
        else:
            cuts = np.unique(nodes.threshold[tests])
        tops.append(np.append(cuts, [np.inf, np.nan]))
    return _joined(tops, float), np.cumsum([0, *map(len, tops)], dtype=np.int64)


def _count_atoms(
    sources: np.ndarray,
    chunks: Iterable[tuple[int, np.ndarray]],
    weights: np.ndarray | None,
    row_bins: np.ndarray | None,
    tops: np.ndarray,
    starts: np.ndarray,
    combinations: dict[int, _Combinations],
) -> tuple[dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]], float]:
    """Count the rows of X, by weight, for each pair of an atom and a bin.

    Returns three arrays for each feature (atoms, bins and counts), and the total weight of X.
    """
    only_column = {j: c for c, j in enumerate(sources.tolist()) if j not in combinations}
    interval_counts, n_rows = np.zeros(len(tops)), 0.0
    # For each feature, keys that hold an atom in their high 32 bits and a bin in the low ones, and
    # their counts. With one column and no bins, the cheaper `interval_counts` serve instead.
    keyed = [*combinations, *(() if row_bins is None else only_column)]
    pair_counts = dict.fromkeys(keyed, (_joined([]),) * 2)
    for first_row, chunk in chunks:
        rows = slice(first_row, first_row + chunk.shape[1])
        row_weights = np.ones(chunk.shape[1]) if weights is None else weights[rows]
        n_rows += row_weights.sum()
        # A value lies in the first interval whose top it does not exceed. NaN sorts last.
        intervals = np.empty(chunk.shape, dtype=np.intp)
        for c, column in enumerate(chunk):
            intervals[c] = starts[c] + tops[starts[c] : starts[c + 1]].searchsorted(column)
        cell_weights = np.tile(row_weights, len(intervals))
        interval_counts += np.bincount(intervals.ravel(), cell_weights, len(tops))
        for j, (keys, counts) in pair_counts.items():
            if j in combinations:
                atoms = combinations[j].atoms(intervals)
            else:
                atoms = intervals[only_column[j]] - starts[only_column[j]]
            bins = 0 if row_bins is None else row_bins[rows, j]
            keys, which = np.unique(np.append(keys, atoms << 32 | bins), return_inverse=True)
            pair_counts[j] = keys, np.bincount(which, np.append(counts, row_weights))
    for j, c in only_column.items():
        if j not in pair_counts:
            counts = interval_counts[starts[c] : starts[c + 1]]
            pair_counts[j] = np.arange(len(counts)) << 32, counts
    return {j: (keys >> 32, keys & 0xFFFFFFFF, n) for j, (keys, n) in pair_counts.items()}, n_rows


def _previous_branches(forest: Forest, feature: np.ndarray, children: np.ndarray) -> np.ndarray:
    """For each split, return the nearest branch above it that tests the same feature, or −1."""
    branch_to_node = np.full(forest.starts[-1], -1)
    branch_to_node[children.ravel()] = np.arange(children.size)
    branch_above = branch_to_node.take(forest.splits)
    # All splits climb towards their roots together, and each stops when it meets its feature.
    previous, climbing = branch_above.copy(), np.flatnonzero(branch_above >= 0)
    while len(climbing):
        ancestor = previous.take(climbing) >> 1
        differs = np.flatnonzero(feature.take(ancestor) != feature.take(climbing))
        climbing, branch = climbing.take(differs), branch_above.take(ancestor.take(differs))
        previous[climbing] = branch
        climbing = climbing[branch >= 0]
    return previous


def _branch_runs(
    forest: Forest,
    column_atoms: dict[int, tuple[int, np.ndarray]],
    tops: np.ndarray,
    starts: np.ndarray,
) -> _Runs:
    """Return the atoms that take each branch, by its own split's test alone, sorted by branch.

    ``column_atoms`` has, for each encoded column, the first atom of its feature, and the column's
    interval at each atom from there. Those atoms are divided into *stretches* over which the
    column's value never falls. In a stretch the atoms that go left come first, so a split cuts it
    into two runs. A feature with one numeric column has one stretch, and another for missing.
    """
    branches, lows, highs = [], [], []
    by_column = _positions_by_key(forest.nodes.column.take(forest.splits), len(forest.used))
    for c, split_numbers in enumerate(by_column):
        first_atom, intervals = column_atoms[c]
        intervals, column_tops = intervals.astype(np.intp), tops[starts[c] : starts[c + 1]]
        steps, is_missing = np.diff(intervals), intervals == len(column_tops) - 1
        if forest.categorical[c]:
            starts_stretch = steps != 0
        else:
            starts_stretch = (steps < 0) | (is_missing[1:] & (steps > 0))
        begins = np.flatnonzero(np.append(True, starts_stretch))
        ends = np.append(begins[1:], len(intervals))
        rising = np.flatnonzero(intervals[ends - 1] > intervals[begins])
        # These keys ascend through all the stretches, so that one search finds every cut.
        keys = np.repeat(np.arange(len(begins)), ends - begins) * len(column_tops) + intervals
        for part in slices(len(split_numbers), max(1, NUMBERS // len(begins))):
            tests = forest.splits.take(split_numbers[part])
            # `cuts` has shape (splits, stretches). A stretch of one value goes one way as a whole.
            begins_left = forest.goes_left(tests, column_tops[intervals[begins], None]).T
            cuts = np.where(begins_left, ends, begins)
            last_left = column_tops.searchsorted(forest.nodes.threshold.take(tests))[:, None]
            cuts[:, rising] = keys.searchsorted(rising * len(column_tops) + last_left, "right")
            for side, bounds in enumerate([(begins, cuts), (cuts, ends)]):
                # Drop the empty runs, and join those that touch.
                low, high = np.broadcast_arrays(*bounds)
                starting, ending = low < high, low < high
                touching = starting[:, 1:] & ending[:, :-1] & (low[:, 1:] == high[:, :-1])
                starting[:, 1:] &= ~touching
                ending[:, :-1] &= ~touching
                branches.append(2 * split_numbers[part].take(starting.nonzero()[0]) + side)
                lows.append(first_atom + low[starting])
                highs.append(first_atom + high[ending])
    order = np.argsort(branch := _joined(branches), kind="stable")
    return _Runs(branch.take(order), _joined(lows).take(order), _joined(highs).take(order))


def _path_runs(branch_runs: _Runs, previous: np.ndarray, n_atoms: int) -> _Runs:
    """Return the atoms that take each branch, and all the branches on its feature above it too.

    Splits are handled in rounds, by how often their path has already tested their feature. Each
    round intersects its runs with those that the round before found for the previous branch.
    """
    n_above, above = np.zeros(len(previous), dtype=np.intp), previous.copy()
    while len(climbing := np.flatnonzero(above >= 0)):
        n_above[climbing] += 1
        above[climbing] = previous.take(above.take(climbing) >> 1)
    rounds: list[_Runs] = []
    round_of_run = n_above.take(branch_runs.branch >> 1)
    for part in _positions_by_key(round_of_run, n_above.max(initial=0) + 1):
        branch, low, high = (field.take(part) for field in branch_runs)
        if rounds:
            # Shifting each branch's atoms to a range of their own lets one search serve them all.
            last, shift = rounds[-1], previous.take(branch >> 1) * n_atoms
            first = (last.branch * n_atoms + last.high).searchsorted(shift + low, "right")
            stop = (last.branch * n_atoms + last.low).searchsorted(shift + high)
            run, overlapping = _expand_ranges(first, stop)
            low = np.maximum(low.take(run), last.low.take(overlapping))
            high = np.minimum(high.take(run), last.high.take(overlapping))
            branch = branch.take(run)
        rounds.append(_Runs(branch, low, high))
    return _Runs(*map(np.concatenate, zip(*rounds, strict=True)))


def _joined(parts: list[np.ndarray], dtype: type = np.int64) -> np.ndarray:
    """Concatenate a list of arrays, which may be empty."""
    return np.concatenate([np.zeros(0, dtype=dtype), *parts]).astype(dtype, copy=False)


def _expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all pairs (i, number) with the number in ``range(starts[i], stops[i])``."""
    sizes = stops - starts
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (stops - np.cumsum(sizes)).take(which)


def _positions_by_key(keys: np.ndarray, n_keys: int) -> list[np.ndarray]:
    """For each key in ``range(n_keys)``, return the positions in ``keys`` that hold it."""
    # NumPy sorts narrow integers by radix, which is quicker.
    order = np.argsort(keys.astype(np.min_scalar_type(n_keys)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(keys, minlength=n_keys)))[:-1]
