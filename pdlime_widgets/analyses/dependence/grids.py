"""The values at which a feature is fixed."""

from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import GRID
from pdlime_widgets.core.options import check_count, is_integer, is_listlike
from pdlime_widgets.data.column import Column

POINTS = 50
_SPARE_LEVELS = 1.2
"""Leaving out a level or two, such as one US state, would save nothing and puzzle everyone."""


def make_grid(distribution: Distribution, asked: Any = None, points: int = POINTS) -> np.ndarray:
    """Return the user's values, checked; or a default grid, of ``asked`` points if a number."""
    column = distribution.column
    if asked is not None and not is_integer(asked):
        return _checked(column, asked)
    if asked is not None:
        GRID.check(points := check_count("grid", asked))
    if column.kind == "category":
        return column.from_axis(_commonest(distribution, points))
    if not distribution.total:
        return column.array([None])
    if len(distribution.places) <= points:
        return _observed(column, distribution.places)
    return column.from_axis(_spread(distribution, points))


def left_out_levels(distribution: Distribution, grid: np.ndarray) -> np.ndarray:
    """Return the positions in ``distribution.places`` of the levels that the grid lacks."""
    return np.flatnonzero(~np.isin(distribution.places, distribution.column.to_axis(grid)))


def _checked(column: Column, values: Any) -> np.ndarray:
    if not is_listlike(values):
        raise InputError(f"The grid for {column.name} must be a list of values, not {values!r}.")
    values = values if hasattr(values, "__len__") else list(values)
    GRID.check(len(values))
    if not len(values):
        raise InputError(f"The grid for {column.name} is empty. Pass at least one value.")
    return column.array([column.check(value) for value in values])


def _observed(column: Column, places: np.ndarray) -> np.ndarray:
    if column.kind == "number" and np.abs(places).max() < 2**53:
        return column.from_axis(places)
    # A float holds neither nanoseconds nor very large integers, so read the cells themselves.
    return column.take(int(np.argmax(column.axis == place)) for place in places)


def _commonest(distribution: Distribution, points: int) -> np.ndarray:
    places, counts = distribution.places, distribution.counts.copy()
    if len(places) <= points * _SPARE_LEVELS:
        return places
    if distribution.column.from_axis(places[-1:])[0] is None:
        counts[-1] = np.inf
    return np.sort(places[np.argsort(-counts, kind="stable")[:points]])


def _spread(distribution: Distribution, points: int) -> np.ndarray:
    """Space points evenly over the middle 99%, or by quantile if most would be far from a row."""
    low, high = distribution.quantiles([0.005, 0.995])
    even = np.linspace(low, high, points)
    half = (high - low) / max(points - 1, 1) / 2
    if low < high and np.mean(distribution.between(even - half, even + half) > 0) >= 0.5:
        return np.unique(distribution.column.snap(even))
    # Quantiles of the distinct values: those of the rows would all fall on a common one.
    places = distribution.places
    inside = places[(places >= low) & (places <= high)]
    places = inside if len(inside) >= min(points, 10) else places
    return np.unique(places[np.linspace(0, len(places) - 1, points).round().astype(int)])
