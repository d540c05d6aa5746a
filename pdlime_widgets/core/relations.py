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
            norm = np.linalg.norm(centred)
            encoded.append((centred / norm if varies and norm else centred * 0).astype(np.float32))
            all_bins.append(bins if varies else bins * 0)
        self._n_bins = np.array([bins.max() + 1 for bins in all_bins])
        self._first_bin = np.cumsum([0, *self._n_bins])
        self._first_value = np.cumsum([0, *map(len, encoded)])
        self._values = np.vstack(encoded)
        self._bins = np.array(all_bins)
        cells = (self._bins + self._first_bin[:-1, None]).T.ravel()
        self._counts = np.bincount(cells)
        starts = np.arange(n + 1) * sample.n_columns
        self._members = sp.csc_array((np.ones(len(cells), np.float32), cells, starts))

    def strengths(self, j: int) -> np.ndarray:
        own_bins = (self._bins[j, :, None] == np.arange(self._n_bins[j])).astype(np.float32)
        own_counts = self._counts[self._first_bin[j] : self._first_bin[j + 1]]
        by_own = ((self._values @ own_bins) ** 2 / own_counts).sum(axis=1)
        own_values = self._values[self._first_value[j] : self._first_value[j + 1]]
        by_others = ((self._members @ own_values.T) ** 2).sum(axis=1) / self._counts
        return np.maximum(
            _beyond_chance(
                np.add.reduceat(by_own, self._first_value[:-1]), self._n, len(own_counts)
            ),
            _beyond_chance(np.add.reduceat(by_others, self._first_bin[:-1]), self._n, self._n_bins),
        )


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
