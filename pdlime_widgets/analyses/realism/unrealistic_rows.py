"""Decides whether a synthetic row is unlike any real row.

A row is unlike any real row if it breaks a rule that they all keep, or if no real row is near it.
A curve's readout and notices, what-if edits and counterfactuals all use this measure, so they
agree with each other.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from pdlime_widgets.analyses.realism.fitted_relations import standardized
from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.derivations import decoded_fill
from pdlime_widgets.data.rules.learned import EncodedValuesOf, breaks_any
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.models.model_data import ModelData

_REAL_ROWS = 2_000
_JUDGED_ROWS = 1_000
_JUDGED_RELATED_COLUMNS = 4
_CACHED_COLUMNS = 256
_CELLS_PER_RADIUS = 4


class Realism:
    """Judges synthetic rows against the real rows of X.

    Nearness is judged for each changed column together with the four columns that are most related
    to it. Among more columns than that, even real rows lie far apart.
    """

    def __init__(self, data: ModelData) -> None:
        self._data = data
        self._neighbors: dict[int, NearRows] = {}

    def is_constrained(self, j: int) -> bool:
        """Return whether column j has related columns or rules.

        If it has neither, any of its real values is realistic in any row.
        """
        return bool(self._data.relations.partners(j) or self._data.rules.touching([j]))

    def unlike_row(
        self, changed: Iterable[int], values_of: EncodedValuesOf, moved: Iterable[int] = ()
    ) -> bool:
        """Return whether one row is unlike any real row.

        ``values_of`` gives the row's encoded value in any column. The ``changed`` columns were set,
        and the ``moved`` ones followed them.
        """
        return bool(self._unlike(list(changed), values_of, 1, moved)[0])

    def shares(
        self, rows: np.ndarray, fixed: Mapping[int, np.ndarray], moved: Mapping[int, np.ndarray]
    ) -> np.ndarray:
        """Return, for each point of a curve, the share of its synthetic rows that is unrealistic.

        ``fixed`` has an encoded value for each point. ``moved`` has one for each of the ``rows`` at
        the first point, then at the second, and so on.
        """
        n_points, table = len(next(iter(fixed.values()))), self._data.table
        written = {**{j: np.repeat(values, len(rows)) for j, values in fixed.items()}, **moved}
        repeated, recomputed = np.tile(rows, n_points), table.derived.followers(written)

        def values_of(j: int) -> np.ndarray:
            if j in recomputed:
                return self._derived_values(j, repeated, written)
            return written[j] if j in written else table.column(j).encoded[repeated]

        changed = list(filter(self.is_constrained, fixed))
        unlike = self._unlike(changed, values_of, len(repeated), moved)
        return unlike.reshape(n_points, len(rows)).mean(axis=1)

    def _unlike(
        self, changed: Sequence[int], values_of: EncodedValuesOf, n_rows: int, moved: Iterable[int]
    ) -> np.ndarray:
        unlike = breaks_any(self._data.rules.touching([*changed, *moved]), values_of, n_rows)
        for j in changed:
            columns = [j, *self._data.relations.partners(j)[:_JUDGED_RELATED_COLUMNS]]
            values = {i: np.broadcast_to(values_of(i), n_rows) for i in columns}
            unlike |= self._near_rows(columns).unlike(values)
        return unlike

    def _derived_values(
        self, j: int, rows: np.ndarray, written: Mapping[int, np.ndarray]
    ) -> np.ndarray:
        """Compute a derived column's encoded values, in rows of X with some columns overwritten."""
        table, parts = self._data.table, []
        for part in slices(len(rows), self._data.batch_rows):
            fills = {
                i: decoded_fill(table.column(i), encoded[part]) for i, encoded in written.items()
            }
            values, order = table.derived_fills(rows[part], fills)[j]
            parts.append(table.column(j).encode(values)[order])
        return np.concatenate(parts)

    def _near_rows(self, columns: Sequence[int]) -> "NearRows":
        if (near := self._neighbors.get(columns[0])) is None:
            if len(self._neighbors) >= _CACHED_COLUMNS:
                self._neighbors = {}
            rows = sample_rows(self._data.table.n_rows, _REAL_ROWS, self._data.seed)
            near = self._neighbors[columns[0]] = NearRows(self._data.table, columns, rows)
        return near


def judged_rows(rows: np.ndarray) -> np.ndarray:
    """Return the sample of a curve's rows on which its realism is measured."""
    return rows[sample_rows(len(rows), _JUDGED_ROWS, 0)]


class NearRows:
    """Finds the synthetic rows that no real row is near, in the space of a few related columns.

    Such a row is further from its nearest real row than 99% of real rows are from theirs, and at
    least a quarter of a standard deviation away.
    """

    def __init__(self, table: Table, columns: Sequence[int], rows: np.ndarray) -> None:
        self._columns = {j: table.column(j) for j in columns}
        self._real = {j: column.encoded[rows] for j, column in self._columns.items()}
        real = self._standardized(self._real)
        distinct, inverse, copies = np.unique(real, axis=0, return_inverse=True, return_counts=True)
        self._tree = KDTree(distinct)
        gaps = np.where(copies[inverse.ravel()] > 1, 0, self._tree.query(real, k=2)[0][:, 1])
        self._radius = max(0.25, float(np.quantile(np.minimum(gaps, 1e9), 0.99)))
        self._hash = np.random.default_rng(0).random(len(self._columns))

    def unlike(self, values: dict[int, np.ndarray]) -> np.ndarray:
        """Return which rows have no real row near them, once they are given these encoded values.

        Columns that are left out keep their real values. If the arrays are longer than the real
        rows, those are repeated.
        """
        n, radius = max(map(len, values.values())), self._radius
        synthetic = self._standardized(
            {j: np.resize(values.get(j, real), n) for j, real in self._real.items()}
        )
        # A whole grid makes too many rows to look each one up. So space is cut into small cells,
        # and one row of each cell is looked up. By the triangle inequality, that settles the
        # others, except those whose distance is close to the radius.
        keys = np.einsum("ij,j->i", np.floor(synthetic * (_CELLS_PER_RADIUS / radius)), self._hash)
        cells, cell = np.unique(keys, return_inverse=True)
        representatives = np.empty(len(cells), dtype=int)
        representatives[cell] = np.arange(n)
        distances = self._distances(synthetic[representatives], 1.5 * radius)[cell]
        offsets = synthetic - synthetic.take(representatives[cell], axis=0)
        slack = np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) + 1e-6 * radius
        unsure = np.abs(distances - radius) <= slack
        limit = radius * (1 + 1e-9)
        distances[unsure] = self._distances(synthetic[unsure], limit)
        return distances >= limit

    def _distances(self, points: np.ndarray, limit: float) -> np.ndarray:
        """Return each point's distance to the nearest real row, capped at the limit."""
        return np.minimum(self._tree.query(points, distance_upper_bound=limit)[0], limit)

    def _standardized(self, values: dict[int, np.ndarray]) -> np.ndarray:
        columns = self._columns.items()
        return np.column_stack([standardized(c, self._real[j], values[j]) for j, c in columns])
