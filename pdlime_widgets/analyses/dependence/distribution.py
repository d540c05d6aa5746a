"""How the real rows are spread along one column."""

import numpy as np

from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.privacy import level_rows
from pdlime_widgets.results.grid_axis import GridAxis, cell_edges

NEAR = 0.05
"""Rows within this share of the grid's range count as near a value."""


class Distribution:
    """The distinct observed places on a column's axis, and the rows at each.

    Everything else follows from these two. With weights, the counts are effective rows.
    """

    def __init__(self, column: Column, weights: np.ndarray | None) -> None:
        self.column = column
        observed = np.isfinite(column.axis)
        missing = np.isnan(column.axis)
        if weights is None:
            self.places, counts = np.unique(column.axis[observed], return_counts=True)
            self.counts, self.missing = counts.astype(float), float(np.count_nonzero(missing))
        else:
            observed &= weights > 0
            self.places, inverse = np.unique(column.axis[observed], return_inverse=True)
            self.counts, self.missing = (
                np.bincount(inverse, weights[observed]),
                weights[missing].sum(),
            )
        self._below = np.concatenate([[0], self.counts.cumsum()])
        self.total = self._below[-1]

    def quantiles(self, shares: np.ndarray | list[float]) -> np.ndarray:
        """Return observed places, by the inverse of the empirical distribution function."""
        found = self._below[1:].searchsorted(np.multiply(shares, self.total) * (1 - 1e-12))
        return self.places[found]

    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return the rows from ``low`` to ``high``, both included."""
        first, last = self.places.searchsorted(low), self.places.searchsorted(high, "right")
        return self._below[last] - self._below[first]

    @property
    def reach(self) -> float:
        """How far from a value a row may lie and still be near it."""
        if self.column.kind == "category" or not self.total:
            return 0.0
        low, high = self.quantiles([0.005, 0.995])
        return float(NEAR * (high - low))

    def near(self, places: np.ndarray, reach: float) -> np.ndarray:
        far = reach + 1e-7 * np.abs(places) * (self.column.step == 0)
        return np.where(np.isnan(places), self.missing, self.between(places - far, places + far))

    def grid_axis(self, grid: np.ndarray) -> GridAxis:
        places = self.column.to_axis(grid)
        _, order = np.unique(places, return_index=True)
        order = order[~np.isnan(places[order])]
        if self.column.kind == "category":
            order = np.sort(order)
        places = places[order]
        near = self.near(places, self.reach)
        # A few dozen rows are enough however large the data is; in small data a few must do.
        enough = min(30.0, max(0.01 * self.total, 3.0), self.total / 20)
        if self.column.kind == "category" or len(places) < 2:
            counts, enough = near, min(enough, self.total / max(len(self.places), 1) / 4)
        else:
            counts = np.diff(self._below[self.places.searchsorted(cell_edges(places), "right")])
        rows = None
        if isinstance(self.column, CategoryColumn):
            rows = level_rows(self.column)[places.astype(np.intp)]
        return GridAxis(
            name=self.column.name,
            kind=self.column.kind,
            order=order,
            values=grid[order],
            places=places,
            counts=counts,
            thin=near < enough,
            step=self.column.step,
            missing=self.missing,
            is_real=len(places) == len(self.places) and bool((places == self.places).all()),
            rows=rows,
        )
