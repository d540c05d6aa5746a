"""Finds the features that go together, whatever their types."""

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.data.table import Table, sample_rows

STRONG = 0.6
"""On the scale of a correlation: from here on, moving one feature alone makes unreal rows."""

_ROWS = 2_000
_BINS = 10
_LEVELS = 60
_FEWEST_VARYING = 5
_GROUP_CELLS = 4_000_000


class Relations:
    """Strengths of relation, as the correlation ratio η on a sample of rows.

    One feature is cut into bins, and η² is the share of the other's variance that the bins
    explain: the variance of its ranks for a number, of its indicators for a category (which
    makes η² Goodman and Kruskal's τ). The larger of the two directions counts. A sparse matrix
    gets Pearson's correlation, which keeps it sparse.
    """

    def __init__(self, table: Table, seed: int) -> None:
        rows = sample_rows(table.n_rows, _ROWS, seed)
        self.sample = table if len(rows) == table.n_rows else table.take(rows)
        self._measure = _Pearson(self.sample) if table.is_sparse else _Eta(self.sample)
        self._found: dict[int, list[int]] = {}

    def partners(self, j: int) -> list[int]:
        """Return the columns strongly related to column j, the strongest first.

        A derived column follows its sources by itself, and so is no partner of any column.
        """
        if j not in self._found:
            strength, derived = self._measure.strengths(j), self.sample.derived
            strength[[j, *derived.roots, *derived.roots.get(j, ())]] = 0
            strong = np.flatnonzero(strength >= STRONG)
            self._found[j] = strong[np.argsort(-strength[strong], kind="stable")].tolist()
        return self._found[j]


def _bins_and_ranks(places: np.ndarray, categories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's bin, from 0, and its mid-rank. All have shape (columns, rows)."""
    d, n = places.shape
    order = (places.argsort() + n * np.arange(d)[:, None]).ravel()
    ordered = places.take(order)
    opens = np.ones(d * n, dtype=bool)
    opens[1:] = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
    opens[::n] = True
    # From here, the distinct values of all columns lie end to end.
    starts = np.flatnonzero(opens)
    counts, (column, below) = np.diff(starts, append=d * n), np.divmod(starts, n)
    first, sizes, ranks = np.flatnonzero(below == 0), np.bincount(column), (below + counts / 2) / n
    bins = np.where(sizes[column] <= _BINS, below, (ranks * _BINS).astype(int))
    bins = np.cumsum(np.diff(bins, prepend=0) > 0)
    bins -= bins[first][column]
    for j in np.flatnonzero(categories).tolist():
        own = slice(first[j], first[j] + sizes[j])
        bins[own] = np.minimum((-counts[own]).argsort(kind="stable").argsort(), _LEVELS)
    value = np.empty(d * n, dtype=np.intp)
    value[order] = np.arange(len(starts)).repeat(counts)
    return bins.take(value).reshape(d, n), ranks.take(value).reshape(d, n)


def _beyond_chance(explained: np.ndarray, n: int, n_bins: np.ndarray | int) -> np.ndarray:
    """Return √(adjusted R²), or 0 where independent features could have reached as much."""
    free = np.maximum(n_bins - 1, 1)
    convincing = (explained * n > free + 4 * np.sqrt(2 * free) + 8) & (n >= 3 * n_bins)
    adjusted = 1 - (1 - explained) * (n - 1) / np.maximum(n - n_bins, 1)
    return np.sqrt(np.where(convincing, adjusted, 0).clip(0, 1))


class _Eta:
    def __init__(self, sample: Table) -> None:
        self._n = n = sample.n_rows
        columns = list(map(sample.column, range(sample.n_columns)))
        places = np.array([column.encoded for column in columns])
        categories = np.array([column.kind == "category" for column in columns])
        bins, ranks = _bins_and_ranks(places, categories)
        self._n_bins = bins.max(axis=1) + 1
        self._first_bin = np.append(0, np.cumsum(self._n_bins))
        cells = (bins + self._first_bin[:-1, None]).T.ravel()
        self._counts = np.bincount(cells)
        starts = np.arange(n + 1) * len(columns)
        self._members = sp.csc_array((np.ones(len(cells), np.float32), cells, starts)).tocsr()
        # Two columns that vary in a handful of rows can coincide there by luck.
        self._varies = (
            n - np.maximum.reduceat(self._counts, self._first_bin[:-1]) >= _FEWEST_VARYING
        )

        widths = np.where(categories, self._n_bins, 1)
        self._first_value = np.append(0, np.cumsum(widths))
        self._values = np.zeros((n, self._first_value[-1]), dtype=np.float32)
        cell = self._first_value[:-1, None] + bins * categories[:, None]
        numbers = np.where(np.isnan(places), 0.0, ranks - 0.5)
        self._values[np.arange(n), cell] = np.where(categories[:, None], 1.0, numbers)
        self._values -= self._values.mean(axis=0, dtype=float).astype(np.float32)
        squares = np.einsum("ij,ij->j", self._values, self._values)
        squares = np.add.reduceat(squares, self._first_value[:-1])
        self._squares = np.where(self._varies & (squares > 0), squares, np.inf)
        self._group = max(1, _GROUP_CELLS // self._values.size)
        self._found: dict[int, np.ndarray] = {}

    def strengths(self, j: int) -> np.ndarray:
        """Columns are measured in groups, which costs little more than one alone."""
        first = j - j % self._group
        if first not in self._found:
            group, every = slice(first, first + self._group), slice(0, None)
            one_way = self._eta(group, every)
            other_way = one_way if self._group >= len(self._n_bins) else self._eta(every, group)
            self._found[first] = np.maximum(one_way, other_way.T)
        return self._found[first][j - first].copy()

    def _eta(self, binned: slice, explained: slice) -> np.ndarray:
        """Return η for the bins of some columns (down) and the values of others (across)."""
        first_bin, first_value = self._first_bin[:-1][binned], self._first_value[:-1][explained]
        bins = slice(first_bin[0], self._first_bin[1:][binned][-1])
        values = slice(first_value[0], self._first_value[1:][explained][-1])
        # A sparse product wakes no BLAS threads, which would go on spinning after it.
        shares = (self._members[bins] @ self._values[:, values]) ** 2 / self._counts[bins, None]
        shares = np.add.reduceat(shares, first_bin - bins.start, axis=0)
        shares = np.add.reduceat(shares, first_value - values.start, axis=1)
        shares *= self._varies[binned, None] / self._squares[explained]
        return _beyond_chance(shares, self._n, self._n_bins[binned, None])


class _Pearson:
    def __init__(self, sample: Table) -> None:
        self._rows = sp.csr_array(sample.batch(), dtype=float)
        self._rows.data = np.nan_to_num(self._rows.data, posinf=0, neginf=0)
        self._columns = self._rows.tocsc()
        self._mean = self._rows.mean(axis=0)
        variance = self._rows.power(2).mean(axis=0) - self._mean**2
        varies = (np.diff(self._columns.indptr) >= 4 * _FEWEST_VARYING) & (variance > 0)
        self._variance = np.where(varies, variance, np.inf)

    def strengths(self, j: int) -> np.ndarray:
        n = self._rows.shape[0]
        products = (self._columns[:, [j]].T @ self._rows).toarray().ravel() / n
        covariance = products - self._mean[j] * self._mean
        return _beyond_chance(covariance**2 / (self._variance[j] * self._variance), n, 2)
