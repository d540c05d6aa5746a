"""How the values of each column of X divide at the nodes, which is all that exact LIME needs of X.

A *level* is a range of one encoded column that no node divides. An *atom* is a combination of
levels that the encoded columns of one feature take together. The values that pass a path's tests
of a feature are then a few runs of its atoms, whose share of X is a difference of running counts.
"""

from typing import NamedTuple

import numpy as np

from pdlime_widgets.core.table import Table
from pdlime_widgets.trees.encoder import Encoder
from pdlime_widgets.trees.forest import LEAF, Forest

_LEAST_CHANCE = 1e-30
"""Stands for a chance of 0, so that the effect of what never happens can still be read."""


class Columns(NamedTuple):
    """Each encoded column's value along the atoms of its feature.

    A segment is a range of atoms with one of ``values``. Stretch s is the segments from
    ``stretches[s]``, whose values rise. Column c has the stretches from ``first_stretch[c]``.
    """

    first_stretch: np.ndarray
    stretches: np.ndarray
    segments: np.ndarray
    values: np.ndarray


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
    """One pass over X, after which an instance costs one pass over the nodes."""

    def __init__(
        self, forest: Forest, encoder: Encoder, table: Table, row_bins: np.ndarray | None
    ) -> None:
        self.row_bins = row_bins
        self._forest = forest
        self._sources = sources = encoder.sources.astype(np.int64)
        self._total = table.n_rows if table.weights is None else table.weights.sum()
        tops, starts = _levels(forest)
        shared = np.flatnonzero(np.bincount(sources) > 1)
        several = {j: _Combinations(np.flatnonzero(sources == j), starts) for j in shared.tolist()}
        tallies = _tally(encoder, table, row_bins, tops, starts, several)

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
        self._all_below = self._below(self._count)
        self._earlier, self._spans, self._runs = _runs(
            forest, sources, _columns(forest, along, tops, starts)
        )

    def effects(
        self, own: np.ndarray, keep: np.ndarray, own_bins: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each raw score's mean, and its effects: shape (scores, columns of X)."""
        from pdlime_widgets.trees.kernels.lime import add_effects

        forest, d = self._forest, len(keep)
        kept_below = np.zeros_like(self._all_below)
        n_kept: np.ndarray = np.zeros(d)
        n_others: np.ndarray = n_kept + self._total
        if own_bins is not None:
            inside = self._count * (self._bin == own_bins[self._feature])
            kept_below, n_kept = self._below(inside), np.bincount(self._feature, inside, d)
            n_others = np.bincount(self._feature, self._count - inside, d)
        below = np.column_stack([self._all_below - kept_below, kept_below])
        rows = np.column_stack([n_others, n_kept]).astype(float)
        chances = np.maximum(np.column_stack([1 - keep, keep]), _LEAST_CHANCE)
        draws = np.hstack([chances, rows])

        mean, effects = forest.base.copy(), np.zeros((forest.n_scores, d))
        scratch = np.empty((5, np.diff(forest.starts).max()))
        paths = (self._sources, self._earlier, self._spans, self._runs)
        for trees, scores in forest.groups():
            inputs = (forest.starts, trees, forest.values, *paths, below, draws, own.copy())
            add_effects(*forest.nodes, *inputs, scratch, mean[scores], effects[scores])
        return mean, effects

    def _below(self, counts: np.ndarray) -> np.ndarray:
        return np.append(0.0, np.cumsum(np.bincount(self._atom, counts, self._n_atoms)))


def _joined(parts: list[np.ndarray], dtype: type = np.int64) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype=dtype), *parts]).astype(dtype, copy=False)


def _levels(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """Return the highest value of each level, and where each column's levels start."""
    nodes = forest.nodes
    splits = np.flatnonzero(nodes.column != LEAF)
    splits = splits[np.argsort(nodes.column[splits])]
    ends = np.cumsum(np.bincount(nodes.column[splits]))
    tops = []
    for tests, categorical in zip(np.split(splits, ends)[:-1], forest.categorical, strict=True):
        if categorical:
            cuts = np.arange(-1, 8 * (nodes.set_start[tests + 1] - nodes.set_start[tests]).max())
        else:
            cuts = np.unique(nodes.threshold[tests])
        tops.append(np.append(cuts, [np.inf, np.nan]))
    return _joined(tops, float), np.cumsum([0, *map(len, tops)], dtype=np.int64)


def _tally(
    encoder: Encoder,
    table: Table,
    row_bins: np.ndarray | None,
    tops: np.ndarray,
    starts: np.ndarray,
    several: dict[int, _Combinations],
) -> dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Return, for each feature that the trees use, atoms and bins, and the rows that have both."""
    from pdlime_widgets.trees.kernels.lime import locate

    alone = {j: c for c, j in enumerate(encoder.sources.tolist()) if j not in several}
    per_level = np.zeros(len(tops))
    counted = row_bins is None and table.weights is None  # Then `locate` does it.
    pairs = dict.fromkeys([*several, *(() if counted else alone)], (_joined([]),) * 2)
    for at, numbers in encoder.chunks(table, drawn=True):
        levels = np.empty(numbers.shape, dtype=np.int32)
        locate(np.ascontiguousarray(numbers), tops, starts, levels, per_level)
        for j, (keys, counts) in pairs.items():
            atoms = (
                several[j].number(levels) if j in several else levels[alone[j]] - starts[alone[j]]
            )
            bins = 0 if row_bins is None else row_bins[at : at + len(atoms), j]
            if table.weights is None:
                new, times = np.unique(atoms << 32 | bins, return_counts=True)
            else:
                new, times = atoms << 32 | bins, table.weights[at : at + len(atoms)]
            keys, where = np.unique(np.append(keys, new), return_inverse=True)
            pairs[j] = keys, np.bincount(where, np.append(counts, times))
    for j, c in alone.items():
        if j not in pairs:
            pairs[j] = (
                np.arange(starts[c + 1] - starts[c]) << 32,
                per_level[starts[c] : starts[c + 1]],
            )
    return {j: (keys >> 32, keys & 0xFFFFFFFF, counts) for j, (keys, counts) in pairs.items()}


def _columns(
    forest: Forest, along: dict[int, tuple[int, np.ndarray]], tops: np.ndarray, starts: np.ndarray
) -> Columns:
    """Compress each column's first atom, and its level at each atom from there."""
    begins, ends, values, opens = [], [], [], []
    for c, categorical in enumerate(forest.categorical):
        first, levels = along[c]
        changes = np.flatnonzero(np.append(True, levels[1:] != levels[:-1]))
        begins.append(first + changes)
        ends.append(first + np.append(changes[1:], len(levels)))
        values.append(tops[starts[c] + levels[changes].astype(np.int64)])
        opens.append(np.append(True, ~(values[-1][1:] >= values[-1][:-1]) | categorical))
    return Columns(
        first_stretch=np.cumsum([0, *map(np.sum, opens)], dtype=np.int64),
        stretches=np.flatnonzero(np.append(_joined(opens), 1)).astype(np.int64),
        segments=np.column_stack([_joined(begins), _joined(ends)]),
        values=_joined(values, float),
    )


def _runs(forest: Forest, sources: np.ndarray, columns: Columns) -> tuple[np.ndarray, ...]:
    from pdlime_widgets.trees.kernels.lime import find_earlier, find_runs

    n = len(forest.nodes.column)
    earlier, spans = np.full(n, -1, dtype=np.int32), np.zeros((n, 2), dtype=np.int32)
    find_earlier(*forest.nodes, sources, earlier.copy(), earlier)
    runs = np.empty((2 * n, 2), dtype=np.int32)
    while (count := find_runs(*forest.nodes, earlier, *columns, spans, runs)) < 0:
        runs = np.empty((4 * len(runs), 2), dtype=np.int32)
    return earlier, spans, runs[:count].copy()
