"""``move_with``: a related feature follows the fixed one, and each row keeps its residual."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.containers import Fill
from pdlime_widgets.core.options import plain
from pdlime_widgets.core.table import Table, sample_rows

_FITTED_ROWS = 20_000
_BINS = 10
_STRAIGHT_ENOUGH = 0.9
"""A straight line serves unless a bent one leaves less than this share of its squared error."""

Relation = Callable[[np.ndarray], np.ndarray]


class Follower(ABC):
    """The values of column j as the leading column is fixed at each of its places."""

    def __init__(self, j: int, column: Column) -> None:
        self.j = j
        self.column = column

    @abstractmethod
    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the follower's place for rows of X, each at its own point."""

    def fill(self, rows: np.ndarray, points: np.ndarray) -> Fill:
        distinct, index = np.unique(self.places(rows, points), return_inverse=True)
        if np.isnan(distinct[-1]):
            values = [*map(plain, self.column.from_axis(distinct[:-1])), None]
            return Fill(self.column.array(values), index)
        return Fill(self.column.from_axis(distinct), index)


def follow(table: Table, leader: int, places: np.ndarray, j: int, seed: int) -> Follower:
    fitted = sample_rows(table.n_rows, _FITTED_ROWS, seed)
    lead, column = table.column(leader), table.column(j)
    if column.kind == "category":
        return _LevelFollower(j, column, lead, places, fitted, seed)
    return _NumberFollower(j, column, lead, places, fitted)


class _NumberFollower(Follower):
    """x′ = x + g(v) − g(own value), where g is the fitted relation."""

    def __init__(
        self, j: int, column: Column, lead: Column, places: np.ndarray, fitted: np.ndarray
    ) -> None:
        super().__init__(j, column)
        x, y = lead.axis[fitted], column.axis[fitted]
        known = np.isfinite(x) & np.isfinite(y)
        x, y = x[known], y[known]
        self._pinned = np.zeros(len(places), dtype=bool)
        if not len(x):
            relation: Relation = np.zeros_like
        elif lead.kind == "category":
            relation = _level_means(x, y, int(lead.axis.max()) + 1)
            # Where a level has but one value (no plan, so no messages), no residual is possible.
            self._pinned = np.array([(x == p).sum() > 4 and not np.ptp(y[x == p]) for p in places])
        else:
            relation = _trend(x, y)
        self._expected, self._own = relation(places), relation(lead.axis)
        self._floor = 0.0 if len(y) and y.min() >= 0 else -np.inf

    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        own, expected = self.column.axis[rows], self._expected[points]
        moved = own + np.nan_to_num(expected - self._own[rows])
        moved = np.where(self._pinned[points], expected, moved)
        return self.column.snap(np.maximum(moved, np.minimum(self._floor, own)))


class _LevelFollower(Follower):
    """A row keeps its quantile among the levels that occur with the leader's value."""

    def __init__(
        self,
        j: int,
        column: Column,
        lead: Column,
        places: np.ndarray,
        fitted: np.ndarray,
        seed: int,
    ) -> None:
        super().__init__(j, column)
        bins, self._bins = _bins(lead, fitted, lead.axis), _bins(lead, fitted, places)
        levels = column.axis.astype(int)
        n_levels = int(levels.max()) + 1
        keys = bins * n_levels + levels
        # Sorted, the keys list each bin's levels in proportion, so a quantile is a look-up.
        self._keys, self._n_levels = np.sort(keys), n_levels
        first, last = (np.searchsorted(self._keys, keys, side) for side in ("left", "right"))
        rank = first + np.random.default_rng(seed).random(len(keys)) * (last - first)
        start, size = self._span(bins)
        self._quantiles = (rank - start) / size

    def _span(self, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start = np.searchsorted(self._keys, bins * self._n_levels)
        return start, np.searchsorted(self._keys, (bins + 1) * self._n_levels) - start

    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        start, size = (part[points] for part in self._span(self._bins))
        found = self._keys.take(start + (self._quantiles[rows] * size).astype(int), mode="clip")
        return np.where(size > 0, found % self._n_levels, self.column.axis[rows])


def _bins(lead: Column, fitted: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the leader's level, or its twentieth of the rows. Missing is a bin of its own."""
    if lead.kind == "category":
        return places.astype(int)
    observed = lead.axis[fitted][np.isfinite(lead.axis[fitted])]
    edges = np.quantile(observed, np.linspace(0, 1, 2 * _BINS + 1)[1:-1], method="inverted_cdf")
    edges = np.unique(edges[edges < observed.max()])
    return np.where(np.isnan(places), len(edges) + 1, np.searchsorted(edges, places))


def _level_means(x: np.ndarray, y: np.ndarray, n_levels: int) -> Relation:
    levels = x.astype(int)
    counts = np.bincount(levels, minlength=n_levels)
    means = np.bincount(levels, y, n_levels) / np.where(counts, counts, np.nan)
    return lambda places: means[places.astype(int)]


def _trend(x: np.ndarray, y: np.ndarray) -> Relation:
    """Fit a straight line, or a line bent at the deciles if that is clearly better."""
    centre, scale = x.mean(), x.std() or 1.0
    knots = np.unique(np.quantile((x - centre) / scale, np.linspace(0, 1, _BINS + 1)[1:-1]))

    def fit(bends: np.ndarray) -> Relation:
        def basis(places: np.ndarray) -> np.ndarray:
            z = (places[:, None] - centre) / scale
            return np.hstack([np.ones_like(z), z, np.maximum(z - bends, 0)])

        coefficients = np.linalg.lstsq(basis(x), y, rcond=None)[0]
        return lambda places: basis(places) @ coefficients

    straight, bent = fit(knots[:0]), fit(knots)
    errors = [np.sum((relation(x) - y) ** 2) for relation in (straight, bent)]
    return bent if len(x) >= 20 * _BINS and errors[1] < _STRAIGHT_ENOUGH * errors[0] else straight
