"""The one measure of whether a synthetic row is like real rows.

A curve's readout and its notice, what-if edits and counterfactuals all use it, and so agree.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.derived.columns import fill_at
from pdlime_widgets.data.rules.learned import Places, breaks_any
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.models.model_data import ModelData

_REAL_ROWS = 2_000
_JUDGED_ROWS = 1_000
_JUDGED_PARTNERS = 4
_REMEMBERED = 256
_CELLS_IN_REACH = 4


class Realism:
    """A row is unlike any real row if it breaks a rule that they all keep, or if none is near it.

    Nearness is judged for each changed column with its strongest partners, since among more
    columns even real rows lie far apart.
    """

    def __init__(self, data: ModelData) -> None:
        self._data = data
        self._near: dict[int, NearRows] = {}

    def is_tied(self, j: int) -> bool:
        """Whether a real value of column j can make an unrealistic row, given the others."""
        return bool(self._data.relations.partners(j) or self._data.rules.touching([j]))

    def unlike(
        self, changed: Iterable[int], places: Places, n_rows: int, moved: Iterable[int] = ()
    ) -> np.ndarray:
        """Return which rows are unlike any real row. The ``moved`` columns followed the changed."""
        changed = list(changed)
        unlike = breaks_any(self._data.rules.touching([*changed, *moved]), places, n_rows)
        for j in changed:
            columns = [j, *self._data.relations.partners(j)[:_JUDGED_PARTNERS]]
            judged = {i: np.broadcast_to(places(i), n_rows) for i in columns}
            unlike |= self._near_rows(columns).unlike(judged)
        return unlike

    def unlike_row(self, changed: Iterable[int], places: Places, moved: Iterable[int] = ()) -> bool:
        """`unlike`, for one row."""
        return bool(self.unlike(changed, places, 1, moved)[0])

    def shares(
        self, rows: np.ndarray, fixed: Mapping[int, np.ndarray], moved: Mapping[int, np.ndarray]
    ) -> np.ndarray:
        """Return the share of these rows of X that is unlike any real row, at each of some points.

        ``fixed`` has a place for each point. ``moved`` has one for each row, point after point.
        """
        n_points, table = len(next(iter(fixed.values()))), self._data.table
        written = {**{j: np.repeat(places, len(rows)) for j, places in fixed.items()}, **moved}

        every, stale = np.tile(rows, n_points), table.derived.followers(written)

        def places(j: int) -> np.ndarray:
            if j in stale:
                return self._derived_places(j, every, written)
            return written[j] if j in written else table.column(j).axis[every]

        unlike = self.unlike(filter(self.is_tied, fixed), places, len(every), moved)
        return unlike.reshape(n_points, len(rows)).mean(axis=1)

    def _derived_places(
        self, j: int, rows: np.ndarray, written: Mapping[int, np.ndarray]
    ) -> np.ndarray:
        table, parts = self._data.table, []
        for part in slices(len(rows), self._data.batch_rows):
            fills = {i: fill_at(table.column(i), places[part]) for i, places in written.items()}
            values, order = table.derived_fills(rows[part], fills)[j]
            parts.append(table.column(j).to_axis(values)[order])
        return np.concatenate(parts)

    def _near_rows(self, columns: Sequence[int]) -> "NearRows":
        if (near := self._near.get(columns[0])) is None:
            if len(self._near) >= _REMEMBERED:
                self._near = {}
            rows = sample_rows(self._data.table.n_rows, _REAL_ROWS, self._data.seed)
            near = self._near[columns[0]] = NearRows(self._data.table, columns, rows)
        return near


def judged_rows(averaged: np.ndarray) -> np.ndarray:
    """Return which of a curve's rows its shares of unrealistic rows are taken over."""
    return averaged[sample_rows(len(averaged), _JUDGED_ROWS, 0)]


class NearRows:
    """Finds the synthetic rows that no real row is near, in the space of some related columns.

    Such a row is further from its nearest real row than 99% of real rows are from theirs, and by
    at least a quarter of a standard deviation.
    """

    def __init__(self, table: Table, columns: Sequence[int], rows: np.ndarray) -> None:
        self._columns = {j: table.column(j) for j in columns}
        self._real = {j: column.axis[rows] for j, column in self._columns.items()}
        real = self._embed(self._real)
        distinct, inverse, copies = np.unique(real, axis=0, return_inverse=True, return_counts=True)
        self._tree = KDTree(distinct)
        apart = np.where(copies[inverse.ravel()] > 1, 0, self._tree.query(real, k=2)[0][:, 1])
        self._far = max(0.25, float(np.quantile(np.minimum(apart, 1e9), 0.99)))
        self._hash = np.random.default_rng(0).random(len(self._columns))

    def unlike(self, places: dict[int, np.ndarray]) -> np.ndarray:
        """Return which rows are unreal with these places in place of their own.

        The places may run through all the rows several times over.
        """
        n = max(map(len, places.values()))
        synthetic = self._embed(
            {j: np.resize(places.get(j, own), n) for j, own in self._real.items()}
        )
        # A whole grid makes too many rows to search for each. One row stands for all in its small
        # cell, and by the triangle inequality only those near the limit need their own search.
        keys = np.einsum("ij,j->i", np.floor(synthetic * (_CELLS_IN_REACH / self._far)), self._hash)
        cells, cell = np.unique(keys, return_inverse=True)
        delegates = np.empty(len(cells), dtype=int)
        delegates[cell] = np.arange(n)
        distances = self._distances(synthetic[delegates], 1.5 * self._far)[cell]
        offsets = synthetic - synthetic.take(delegates[cell], axis=0)
        slack = np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) + 1e-6 * self._far
        unsure = np.abs(distances - self._far) <= slack
        limit = self._far * (1 + 1e-9)
        distances[unsure] = self._distances(synthetic[unsure], limit)
        return distances >= limit

    def _distances(self, points: np.ndarray, most: float) -> np.ndarray:
        """Return how far each point is from the nearest real row, or ``most`` if it is further."""
        return np.minimum(self._tree.query(points, distance_upper_bound=most)[0], most)

    def _embed(self, places: dict[int, np.ndarray]) -> np.ndarray:
        columns = self._columns.items()
        return np.column_stack([standardised(c, self._real[j], places[j]) for j, c in columns])


def standardised(column: Column, real: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return places in units of the real ones' spread, with levels and missing values far apart."""
    observed = real[np.isfinite(real)]
    if column.kind == "category" or not len(observed):
        return np.nan_to_num(places, nan=-1) * 1e3
    z = (places - observed.mean()) / (observed.std() or 1.0)
    return np.nan_to_num(z, nan=1e3, posinf=2e3, neginf=-2e3)
