"""Chooses the values at which a feature is fixed, from how the real rows are spread along it.

By default, a number or a date with at most 50 distinct values gets all of them. One with more gets
50 points over its middle 99%, so that an outlier does not take up the axis. A category gets its
levels, or the 50 commonest if it has more than 60.
"""

from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import GRID
from pdlime_widgets.core.options import check_count, is_integer, is_listlike
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.privacy import level_rows
from pdlime_widgets.results.grid_axis import GridAxis, cell_edges

POINTS = 50
_SPARE_LEVELS = 1.2
"""Leaving out a level or two, such as one US state, would save nothing and puzzle everyone."""

_NEAR = 0.05
"""Rows within this share of the range of the column's middle 99% count as near a value."""


class Distribution:
    """The empirical distribution of one column. With weights, all counts are sums of weights.

    ``values`` are its distinct finite encoded values, ascending, and ``counts`` the rows at each.
    """

    def __init__(self, column: Column, weights: np.ndarray | None) -> None:
        self.column = column
        observed, missing = np.isfinite(column.encoded), np.isnan(column.encoded)
        if weights is None:
            self.values, counts = np.unique(column.encoded[observed], return_counts=True)
            self.counts, self.missing = counts.astype(float), float(np.count_nonzero(missing))
        else:
            observed &= weights > 0
            self.values, inverse = np.unique(column.encoded[observed], return_inverse=True)
            self.counts = np.bincount(inverse, weights[observed])
            self.missing = weights[missing].sum()
        self._cumulative = np.concatenate([[0], self.counts.cumsum()])
        self.total = self._cumulative[-1]

    def quantiles(self, shares: np.ndarray | list[float]) -> np.ndarray:
        """Return quantiles that are observed values, with no interpolation."""
        targets = np.multiply(shares, self.total) * (1 - 1e-12)
        return self.values[self._cumulative[1:].searchsorted(targets)]

    def count_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Count the rows from ``low`` to ``high``, both included."""
        first, last = self.values.searchsorted(low), self.values.searchsorted(high, "right")
        return self._cumulative[last] - self._cumulative[first]

    @property
    def radius(self) -> float:
        """How far from a value a row may lie and still count as near it."""
        if self.column.kind == "category" or not self.total:
            return 0.0
        low, high = self.quantiles([0.005, 0.995])
        return float(_NEAR * (high - low))

    def count_near(self, encoded: np.ndarray, radius: float) -> np.ndarray:
        """Count the rows within the radius of each value. NaN counts the missing values."""
        padded = radius + 1e-7 * np.abs(encoded) * (self.column.step == 0)
        near = self.count_between(encoded - padded, encoded + padded)
        return np.where(np.isnan(encoded), self.missing, near)

    def grid_axis(self, grid: np.ndarray) -> GridAxis:
        """Return the grid's points in drawing order, with how many real rows lie around each."""
        encoded = self.column.encode(grid)
        _, order = np.unique(encoded, return_index=True)
        order = order[~np.isnan(encoded[order])]
        if self.column.kind == "category":
            order = np.sort(order)
        encoded = encoded[order]
        near = self.count_near(encoded, self.radius)
        # A few dozen rows are enough however large the data is; in small data a few must do.
        enough = min(30.0, max(0.01 * self.total, 3.0), self.total / 20)
        if self.column.kind == "category" or len(encoded) < 2:
            counts, enough = near, min(enough, self.total / max(len(self.values), 1) / 4)
        else:
            edges = self.values.searchsorted(cell_edges(encoded), "right")
            counts = np.diff(self._cumulative[edges])
        rows = None
        if isinstance(self.column, CategoryColumn):
            rows = level_rows(self.column)[encoded.astype(np.intp)]
        return GridAxis(
            name=self.column.name,
            kind=self.column.kind,
            order=order,
            values=grid[order],
            places=encoded,
            counts=counts,
            thin=near < enough,
            step=self.column.step,
            missing=self.missing,
            is_real=np.array_equal(encoded, self.values),
            rows=rows,
        )


def make_grid(distribution: Distribution, grid: Any = None, points: int = POINTS) -> np.ndarray:
    """Return the values at which to fix a feature.

    ``grid`` is the user's option: a list of values, which is checked; a number of points; or None,
    for a default grid of at most ``points``.
    """
    column = distribution.column
    if grid is not None and not is_integer(grid):
        return _checked_values(column, grid)
    if grid is not None:
        GRID.check(points := check_count("grid", grid))
    if column.kind == "category":
        return column.decode(_commonest_levels(distribution, points))
    if not distribution.total:
        return column.array([None])
    if len(distribution.values) <= points:
        return _exact_values(column, distribution.values)
    return column.decode(_spaced_values(distribution, points))


def left_out_levels(distribution: Distribution, grid: np.ndarray) -> np.ndarray:
    """Return the positions in ``distribution.values`` of the levels that the grid lacks."""
    return np.flatnonzero(~np.isin(distribution.values, distribution.column.encode(grid)))


def _checked_values(column: Column, values: Any) -> np.ndarray:
    if not is_listlike(values):
        raise InputError(f"The grid for {column.name} must be a list of values, not {values!r}.")
    values = values if hasattr(values, "__len__") else list(values)
    GRID.check(len(values))
    if not len(values):
        raise InputError(f"The grid for {column.name} is empty. Pass at least one value.")
    return column.array([column.check(value) for value in values])


def _exact_values(column: Column, encoded: np.ndarray) -> np.ndarray:
    """Decode values that occur in the column, without any rounding."""
    if column.kind == "number" and np.abs(encoded).max() < 2**53:
        return column.decode(encoded)
    # A float holds neither nanoseconds nor very large integers, so read the cells themselves.
    return column.take(int(np.argmax(column.encoded == value)) for value in encoded)


def _commonest_levels(distribution: Distribution, points: int) -> np.ndarray:
    """Return the codes of the commonest levels. The level for missing values is always kept."""
    codes, counts = distribution.values, distribution.counts.copy()
    if len(codes) <= points * _SPARE_LEVELS:
        return codes
    if distribution.column.decode(codes[-1:])[0] is None:
        counts[-1] = np.inf
    return np.sort(codes[np.argsort(-counts, kind="stable")[:points]])


def _spaced_values(distribution: Distribution, points: int) -> np.ndarray:
    """Space points evenly over the middle 99%, or by quantile if most would be far from a row."""
    low, high = distribution.quantiles([0.005, 0.995])
    even = np.linspace(low, high, points)
    half = (high - low) / max(points - 1, 1) / 2
    if low < high and np.mean(distribution.count_between(even - half, even + half) > 0) >= 0.5:
        return np.unique(distribution.column.snap(even))
    # Use quantiles of the distinct values. Those of the rows could all fall on one common value.
    values = distribution.values
    middle = values[(values >= low) & (values <= high)]
    values = middle if len(middle) >= min(points, 10) else values
    return np.unique(values[np.linspace(0, len(values) - 1, points).round().astype(int)])
