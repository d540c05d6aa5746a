"""Measures how strongly features are related to each other, whatever their types."""

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.data.table import Table, sample_rows

STRONG = 0.6
"""From this strength, on the scale of a correlation, moving one feature alone is unrealistic."""

VERY_STRONG = 0.8
"""From this strength, about a quarter of the rows become unlike any real one if it moves alone."""

_SAMPLE_ROWS = 2_000
_N_BINS = 10
_MAX_LEVELS = 60
_MIN_VARYING_ROWS = 5
"""A column is related to nothing unless this many rows differ from its commonest bin."""

_GROUP_CELLS = 4_000_000


class Relations:
    """Finds each column's *partners*: those that are strongly related to it, on a sample of rows.

    The strength is the correlation ratio η. One feature is cut into bins, and η² is the share of
    the other's variance that the bins explain. For a number that is the variance of its ranks, and
    for a category that of its indicators, which makes η² Goodman and Kruskal's τ. The larger of the
    two directions counts. A sparse matrix gets Pearson's correlation instead, which keeps it
    sparse.
    """

    def __init__(self, table: Table, seed: int) -> None:
        rows = sample_rows(table.n_rows, _SAMPLE_ROWS, seed)
        self.sample = table if len(rows) == table.n_rows else table.take(rows)
        self._measure = _Pearson(self.sample) if table.is_sparse else _CorrelationRatio(self.sample)
        self._partners: dict[int, list[int]] = {}
        self._closest: dict[int, list[int]] = {}

    def partners(self, j: int) -> list[int]:
        """Return the columns strongly related to column j, the strongest first.

        A derived column follows its sources by itself, and so is no partner of any column.
        """
        if j not in self._partners:
            strength, derived = self._measure.strengths(j), self.sample.derived
            strength[[j, *derived.roots, *derived.roots.get(j, ())]] = 0
            strong = np.flatnonzero(strength >= STRONG)
            self._partners[j] = strong[np.argsort(-strength[strong], kind="stable")].tolist()
            self._closest[j] = np.flatnonzero(strength >= VERY_STRONG).tolist()
        return self._partners[j]

    def closest_partners(self, j: int) -> list[int]:
        """Return those of column j's partners that are very strongly related to it."""
        self.partners(j)
        return self._closest[j]


def _bins_and_ranks(encoded: np.ndarray, categories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's bin, from 0, and its mid-rank as a share. Shapes are (columns, rows)."""
    d, n = encoded.shape
    order = (encoded.argsort() + n * np.arange(d)[:, None]).ravel()
    ordered = encoded.take(order)
    is_new_value = np.ones(d * n, dtype=bool)
    is_new_value[1:] = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
    is_new_value[::n] = True
    # From here, each array has an entry for every distinct value, column after column.
    starts = np.flatnonzero(is_new_value)
    counts, (column, n_below) = np.diff(starts, append=d * n), np.divmod(starts, n)
    first, sizes = np.flatnonzero(n_below == 0), np.bincount(column)
    ranks = (n_below + counts / 2) / n
    # A column with few values gets a bin for each, and any other is cut at its quantiles.
    bins = np.where(sizes[column] <= _N_BINS, n_below, (ranks * _N_BINS).astype(int))
    bins = np.cumsum(np.diff(bins, prepend=0) > 0)
    bins -= bins[first][column]
    # A category gets a bin for each of its commonest levels, and one more for the rest.
    for j in np.flatnonzero(categories).tolist():
        of_column = slice(first[j], first[j] + sizes[j])
        rank_by_count = (-counts[of_column]).argsort(kind="stable").argsort()
        bins[of_column] = np.minimum(rank_by_count, _MAX_LEVELS)
    value = np.empty(d * n, dtype=np.intp)
    value[order] = np.arange(len(starts)).repeat(counts)
    return bins.take(value).reshape(d, n), ranks.take(value).reshape(d, n)


def _significant_strength(explained: np.ndarray, n: int, n_bins: np.ndarray | int) -> np.ndarray:
    """Turn R² into √(adjusted R²), or into 0 if independent features could have reached it.

    Under independence, n R² is about χ²-distributed. It must lie over four standard deviations
    above that distribution's mean.
    """
    degrees_of_freedom = np.maximum(n_bins - 1, 1)
    critical_value = degrees_of_freedom + 4 * np.sqrt(2 * degrees_of_freedom) + 8
    is_significant = (explained * n > critical_value) & (n >= 3 * n_bins)
    adjusted = 1 - (1 - explained) * (n - 1) / np.maximum(n - n_bins, 1)
    return np.sqrt(np.where(is_significant, adjusted, 0).clip(0, 1))


class _CorrelationRatio:
    """Computes η between columns, as one product of a sparse and a dense matrix."""

    def __init__(self, sample: Table) -> None:
        self._n = n = sample.n_rows
        columns = list(map(sample.column, range(sample.n_columns)))
        encoded = np.array([column.encoded for column in columns])
        categories = np.array([column.kind == "category" for column in columns])
        bins, ranks = _bins_and_ranks(encoded, categories)
        self._n_bins = bins.max(axis=1) + 1
        self._first_bin = np.append(0, np.cumsum(self._n_bins))
        cells = (bins + self._first_bin[:-1, None]).T.ravel()
        self._counts = np.bincount(cells)
        starts = np.arange(n + 1) * len(columns)
        # This has a row for each bin of each column, with a 1 for each sampled row in that bin.
        self._rows_in_bin = sp.csc_array((np.ones(len(cells), np.float32), cells, starts)).tocsr()
        # Two columns that vary in a handful of rows can coincide there by chance.
        self._varies = (
            n - np.maximum.reduceat(self._counts, self._first_bin[:-1]) >= _MIN_VARYING_ROWS
        )

        # `_values` holds what the bins explain, centered: ranks, or an indicator for each level.
        widths = np.where(categories, self._n_bins, 1)
        self._first_value = np.append(0, np.cumsum(widths))
        self._values = np.zeros((n, self._first_value[-1]), dtype=np.float32)
        cell = self._first_value[:-1, None] + bins * categories[:, None]
        numbers = np.where(np.isnan(encoded), 0.0, ranks - 0.5)
        self._values[np.arange(n), cell] = np.where(categories[:, None], 1.0, numbers)
        self._values -= self._values.mean(axis=0, dtype=float).astype(np.float32)
        squares = np.einsum("ij,ij->j", self._values, self._values)
        squares = np.add.reduceat(squares, self._first_value[:-1])
        self._sums_of_squares = np.where(self._varies & (squares > 0), squares, np.inf)
        self._group_size = max(1, _GROUP_CELLS // self._values.size)
        self._strengths: dict[int, np.ndarray] = {}

    def strengths(self, j: int) -> np.ndarray:
        """Return η between column j and every column.

        A whole group of columns is measured and cached, since that costs little more than one.
        """
        first = j - j % self._group_size
        if first not in self._strengths:
            group, every = slice(first, first + self._group_size), slice(0, None)
            one_way = self._eta(group, every)
            has_all_columns = self._group_size >= len(self._n_bins)
            other_way = one_way if has_all_columns else self._eta(every, group)
            self._strengths[first] = np.maximum(one_way, other_way.T)
        return self._strengths[first][j - first].copy()

    def _eta(self, binned: slice, explained: slice) -> np.ndarray:
        """Return η with a row for each ``binned`` column, and a column for each ``explained``."""
        first_bin, first_value = self._first_bin[:-1][binned], self._first_value[:-1][explained]
        bins = slice(first_bin[0], self._first_bin[1:][binned][-1])
        values = slice(first_value[0], self._first_value[1:][explained][-1])
        # A sparse product wakes no BLAS threads, which would go on spinning after it.
        shares = (self._rows_in_bin[bins] @ self._values[:, values]) ** 2 / self._counts[bins, None]
        shares = np.add.reduceat(shares, first_bin - bins.start, axis=0)
        shares = np.add.reduceat(shares, first_value - values.start, axis=1)
        shares *= self._varies[binned, None] / self._sums_of_squares[explained]
        return _significant_strength(shares, self._n, self._n_bins[binned, None])


class _Pearson:
    """Computes the size of Pearson's correlation between the columns of a sparse matrix."""

    def __init__(self, sample: Table) -> None:
        self._rows = sp.csr_array(sample.batch(), dtype=float)
        self._rows.data = np.nan_to_num(self._rows.data, posinf=0, neginf=0)
        self._columns = self._rows.tocsc()
        self._mean = self._rows.mean(axis=0)
        variance = self._rows.power(2).mean(axis=0) - self._mean**2
        varies = (np.diff(self._columns.indptr) >= 4 * _MIN_VARYING_ROWS) & (variance > 0)
        self._variance = np.where(varies, variance, np.inf)

    def strengths(self, j: int) -> np.ndarray:
        n = self._rows.shape[0]
        products = (self._columns[:, [j]].T @ self._rows).toarray().ravel() / n
        covariance = products - self._mean[j] * self._mean
        return _significant_strength(covariance**2 / (self._variance[j] * self._variance), n, 2)
