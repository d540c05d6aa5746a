"""Fits how one column varies with another in the real rows, so that it can follow the other.

The column that is set to a new value is the leader, and a column that moves with it is a follower.
Curves with ``move_with`` and counterfactuals both use these fits. All values are encoded values.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import Table, sample_rows

FITTED_ROWS = 20_000
"""The most rows that a curve's relations are fitted on."""

_SEGMENTS = 10
_QR_ROWS = 256
_STRAIGHT_ENOUGH = 0.9
"""A straight line is used unless a bent one leaves less than this share of its squared error."""

_FEW_VALUES = 50
_DAY = 86_400
_DECIDED_CHANGE_RATE = 0.1
"""A column that a leader decides changes at most this share as often as it would by chance."""

Relation = Callable[[np.ndarray], np.ndarray]


class NumberRelation:
    """The expected value g(x) of a numeric follower, given the leader's value x.

    When the leader moves from x to x′, a follower y becomes y + g(x′) − g(x): it keeps its
    residual. The exception is a level of the leader at which the follower has only one value (with
    no voice mail plan, there are no messages). There the follower takes that value.
    """

    def __init__(self, leader: Column, follower: Column, rows: np.ndarray) -> None:
        x, y = known_pairs(leader, follower, rows)
        self.expected: Relation = np.zeros_like
        self._constant_levels = np.zeros(0, dtype=int)
        if len(x) and leader.kind == "category":
            levels = x.astype(int)
            self.expected = _level_means(levels, y, int(leader.encoded.max()) + 1)
            self._constant_levels = _constant_levels(levels, y)
        elif len(x):
            self.expected = trend(x, y)

    def is_constant_at(self, leader_values: np.ndarray) -> np.ndarray:
        """Return at which of the leader's values the follower has only one value."""
        return np.isin(leader_values, self._constant_levels)


def known_pairs(
    leader: Column, follower: Column, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of both columns, in those of the rows where both are finite."""
    x, y = leader.encoded[rows], follower.encoded[rows]
    known = np.isfinite(x) & np.isfinite(y)
    return x[known], y[known]


def _constant_levels(levels: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the leader's levels whose rows, five or more, share one value y of the follower."""
    counts = np.bincount(levels)
    example = np.zeros(len(counts))
    example[levels] = y
    return np.flatnonzero((counts >= 5) & (np.bincount(levels, y != example[levels]) == 0))


def _level_means(levels: np.ndarray, y: np.ndarray, n_levels: int) -> Relation:
    """Fit the mean of y at each level. A level that is missing or has no rows gives NaN."""
    counts = np.bincount(levels, minlength=n_levels)
    means = np.bincount(levels, y, n_levels) / np.where(counts, counts, np.nan)
    return lambda encoded: np.append(means, np.nan)[np.fmin(encoded, n_levels).astype(int)]


def trend(x: np.ndarray, y: np.ndarray) -> Relation:
    """Fit a straight line, or a line bent at the deciles if that is clearly better."""
    center, scale = x.mean(), x.std() or 1.0
    knots = np.unique(np.quantile((x - center) / scale, np.linspace(0, 1, _SEGMENTS + 1)[1:-1]))

    def fit(bends: np.ndarray) -> Relation:
        def basis(encoded: np.ndarray) -> np.ndarray:
            z = (encoded[:, None] - center) / scale
            return np.hstack([np.ones_like(z), z, np.maximum(z - bends, 0)])

        coefficients = _least_squares(basis(x), y)
        return lambda encoded: basis(encoded) @ coefficients

    straight, bent = fit(knots[:0]), fit(knots)
    errors = [np.sum((relation(x) - y) ** 2) for relation in (straight, bent)]
    has_enough_rows = len(x) >= 20 * _SEGMENTS
    return bent if has_enough_rows and errors[1] < _STRAIGHT_ENOUGH * errors[0] else straight


def _least_squares(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Solve a least-squares problem, after reducing its rows block by block with QR.

    One large solve would start BLAS's threads. They then spin for a tenth of a second, on the cores
    that the fast path is about to need.
    """
    rows = np.column_stack([design, y])
    while len(rows) > _QR_ROWS:
        blocks = slices(len(rows), _QR_ROWS)
        rows = np.vstack([np.linalg.qr(rows[block], mode="r") for block in blocks])
    return np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=np.finfo(float).eps * len(y))[0]


def calendar_columns(table: Table, columns: Sequence[int], seed: int) -> list[int]:
    """Return the other columns that a date among these decides, such as its month or weekday."""
    dates = [column for column in map(table.column, columns) if column.kind == "date"]
    if not dates:
        return []
    fitted = sample_rows(table.n_rows, FITTED_ROWS, seed)
    others = (j for j in range(table.n_columns) if j not in columns and j not in table.derived)
    discrete = (j for j in others if is_discrete(table.column(j), fitted))
    return [j for j in discrete if any(is_decided_by(d, table.column(j), fitted) for d in dates)]


def is_discrete(column: Column, rows: np.ndarray) -> bool:
    """Return whether a column is a category, a date, a duration or a number with few values."""
    return column.kind != "number" or len(np.unique(column.encoded[rows])) <= _FEW_VALUES


def is_decided_by(leader: Column, column: Column, rows: np.ndarray) -> bool:
    """Return whether a column is a step function of a number or a date, as a month is of a day.

    It is if, with the rows sorted by the leader, it changes far less often than by chance.
    """
    if leader.kind == "category":
        return False
    _, levels, counts = np.unique(column.encoded[rows], return_inverse=True, return_counts=True)
    by_chance = 1 - (counts @ counts) / len(rows) ** 2
    x = leader.encoded[rows]
    # A weekday depends on the time within the week, and an hour on the time within the day.
    keys = [x, x % (7 * _DAY), x % _DAY] if leader.kind == "date" else [x]
    orders = (np.argsort(key, kind="stable") for key in keys if np.any(key != key[0]))
    change_rates = (np.count_nonzero(np.diff(levels[order])) / len(order) for order in orders)
    return min(change_rates, default=1) < _DECIDED_CHANGE_RATE * by_chance


def nearest_of(observed: np.ndarray, encoded: np.ndarray) -> np.ndarray:
    """Round each value to the nearest of the ascending ``observed``. NaN stays NaN."""
    if not len(observed):
        return encoded
    nearest = observed[np.searchsorted((observed[1:] + observed[:-1]) / 2, encoded)]
    return np.where(np.isnan(encoded), encoded, nearest)


def standardized(column: Column, real: np.ndarray, encoded: np.ndarray) -> np.ndarray:
    """Return values as z-scores among the ``real`` ones, to measure distances between rows.

    Different levels of a category, and missing values, are put very far apart.
    """
    observed = real[np.isfinite(real)]
    if column.kind == "category" or not len(observed):
        return np.nan_to_num(encoded, nan=-1) * 1e3
    z = (encoded - observed.mean()) / (observed.std() or 1.0)
    return np.nan_to_num(z, nan=1e3, posinf=2e3, neginf=-2e3)
