"""Finds the features that go together, whatever their types."""

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.table import Table, sample_rows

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
        """Return the columns strongly related to column j, the strongest first."""
        if j not in self._found:
            strength = self._measure.strengths(j)
            strength[j] = 0
            strong = np.flatnonzero(strength >= STRONG)
            self._found[j] = strong[np.argsort(-strength[strong], kind="stable")].tolist()
        return self._found[j]


def bin_rows(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's bin, numbered from 0, and its mid-rank between -1/2 and 1/2."""
    _, inverse, counts = np.unique(column.axis, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / len(inverse)
    if column.kind == "category":
        bins = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _LEVELS)
    else:
        bins = np.arange(len(counts)) if len(counts) <= _BINS else (ranks * _BINS).astype(int)
        bins = np.cumsum(np.diff(bins, prepend=bins[0]) > 0)
    return bins[inverse], ranks[inverse] - 0.5


def _beyond_chance(explained: np.ndarray, n: int, n_bins: np.ndarray | int) -> np.ndarray:
    """Return √(adjusted R²), or 0 where independent features could have reached as much."""
    free = np.maximum(n_bins - 1, 1)
    convincing = (explained * n > free + 4 * np.sqrt(2 * free) + 8) & (n >= 3 * n_bins)
    adjusted = 1 - (1 - explained) * (n - 1) / np.maximum(n - n_bins, 1)
    return np.sqrt(np.where(convincing, adjusted, 0).clip(0, 1))


class _Eta:
    def __init__(self, sample: Table) -> None:
        self._n = n = sample.n_rows
        all_bins, encoded = [], []
        for j in range(sample.n_columns):
            column = sample.column(j)
            bins, ranks = bin_rows(column)
            values = (
                np.arange(bins.max() + 1)[:, None] == bins
                if column.kind == "category"
                else np.where(np.isnan(column.axis), 0.0, ranks)[None, :]
            )
            centred = values - values.mean(axis=1, keepdims=True)
            # Two columns that vary in a handful of rows can coincide there by luck.
            varies = n - np.bincount(bins).max() >= _FEWEST_VARYING
            norm = np.sqrt(np.einsum("ij,ij->", centred, centred))
            encoded.append((centred / norm if varies and norm else centred * 0).astype(np.float32))
            all_bins.append(bins if varies else bins * 0)
        self._n_bins = np.array([bins.max() + 1 for bins in all_bins])
        self._first_bin = np.cumsum([0, *self._n_bins])
        self._first_value = np.cumsum([0, *map(len, encoded)])
        self._values = np.ascontiguousarray(np.vstack(encoded).T)
        cells = (np.array(all_bins) + self._first_bin[:-1, None]).T.ravel()
        self._counts = np.bincount(cells)
        starts = np.arange(n + 1) * sample.n_columns
        self._members = sp.csc_array((np.ones(len(cells), np.float32), cells, starts)).tocsr()
        self._group = max(1, _GROUP_CELLS // self._values.size)
        self._found: dict[int, np.ndarray] = {}

    def strengths(self, j: int) -> np.ndarray:
        """Columns are measured in groups, which costs little more than one alone."""
        first = j - j % self._group
        if first not in self._found:
            group, every = slice(first, first + self._group), slice(0, None)
            self._found[first] = np.maximum(self._eta(group, every), self._eta(every, group).T)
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
