"""Moves related columns along with the one that a curve fixes: the ``move_with`` option.

The fixed column is the leader, and its grid values are the points. The other columns, the
followers, get their values in up to three steps:

1. Each is shifted. A number keeps its residual from the fitted relation, and a category keeps its
   quantile among the levels that occur with the leader's value.
2. If shifts could make an impossible row, such as month 7 on 25 December, the row takes all its
   moved values from the real row that is nearest to them.
3. A moved value that breaks a rule which every real row keeps, such as amount ≤ price, becomes the
   nearest real value that keeps it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pdlime_widgets.analyses.realism.fitted_relations import (
    FITTED_ROWS,
    NumberRelation,
    is_decided_by,
    is_discrete,
    known_pairs,
    nearest_of,
    standardized,
)
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.rules.learned import (
    Rule,
    distinct_encoded_values,
    held_inside,
    without_columns,
)
from pdlime_widgets.data.table import Table, sample_rows

_LEADER_BINS = 20
_CONVINCING_ROWS = 5

_Start = tuple[np.ndarray, np.ndarray]
"""The leader's and the follower's encoded values in the rows that move, before they move."""

_Adjustment = Callable[[np.ndarray, np.ndarray], dict[int, np.ndarray]]
"""Maps rows of X and their points to the encoded values of every follower."""


class Follower(NamedTuple):
    """Column j, as the leader is fixed at each point of its grid.

    ``encoded(rows, points)`` gives its value in each of those rows of X, at that row's point.
    """

    j: int
    column: Column
    encoded: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def fill(self, rows: np.ndarray, points: np.ndarray) -> Fill:
        """Return those values decoded, ready to be written into a batch of rows."""
        encoded = self.encoded(rows, points)
        if self.column.kind == "number" and not self.column.step and not np.isnan(encoded).any():
            return Fill(encoded)
        distinct, index = np.unique(encoded, return_inverse=True)
        if np.isnan(distinct[-1]):
            values = [*map(plain, self.column.decode(distinct[:-1])), None]
            return Fill(self.column.array(values), index)
        return Fill(self.column.decode(distinct), index)


def follow(
    table: Table,
    leader: int,
    grid: np.ndarray,
    movers: Sequence[int],
    seed: int,
    rules: Sequence[Rule],
    start: Callable[[int], np.ndarray] | None = None,
) -> list[Follower]:
    """Return a follower for each of the ``movers``, as the leader takes the encoded ``grid``.

    The rows that move are those of X. To move other rows, pass ``start``, which gives the encoded
    values of any column in them.
    """
    involved = {leader, *movers, *(j for rule in rules for j in rule.columns)}
    before = {j: table.column(j).encoded if start is None else start(j) for j in involved}
    fitted, lead = sample_rows(table.n_rows, FITTED_ROWS, seed), table.column(leader)

    followers = []
    for j in movers:
        column, values = table.column(j), (before[leader], before[j])
        shift = partial(_LevelShift, seed=seed) if column.kind == "category" else _NumberShift
        followers.append(Follower(j, column, shift(column, lead, grid, fitted, values)))

    # A derived column has no value until its sources have moved, so a rule about one cannot be
    # checked here. Only copying a real row is sure to keep it.
    checkable = without_columns(rules, table.derived.followers([leader, *movers]))
    columns = [follower.column for follower in followers]
    discrete = [column for column in columns if is_discrete(column, fitted)]
    is_tied = len(checkable) < len(rules) or any(is_decided_by(lead, c, fitted) for c in discrete)
    pairs = ((a, b) for a in columns for b in discrete if a is not b)
    if is_tied or any(_has_impossible_pairs(a, b, fitted) for a, b in pairs):
        leader_first = is_tied or is_discrete(lead, fitted)
        nearest = _NearestRealRow(followers, lead, grid, fitted, leader_first=leader_first)
        followers = _adjusted(followers, nearest)

    if checkable:
        followers = _adjusted(followers, _WithinRules(followers, checkable, before, leader, grid))
    return followers


def moved_values(
    followers: Sequence[Follower], rows: np.ndarray, points: np.ndarray
) -> dict[int, np.ndarray]:
    """Return each follower's encoded values for all the rows at the first point, then the next."""
    pairs = np.tile(rows, len(points)), np.repeat(points, len(rows))
    return {follower.j: follower.encoded(*pairs) for follower in followers}


class _NumberShift:
    """Shifts a number along its `NumberRelation`, within the range that the column has in X.

    A column with few distinct values takes only those.
    """

    def __init__(
        self, column: Column, lead: Column, grid: np.ndarray, fitted: np.ndarray, start: _Start
    ) -> None:
        relation = NumberRelation(lead, column, fitted)
        self._is_constant = relation.is_constant_at(grid)
        self._expected, self._expected_before = relation.expected(grid), relation.expected(start[0])
        self._column, self._before = column, start[1]
        observed = column.encoded[np.isfinite(column.encoded)]
        self._range = observed.min(initial=np.inf), observed.max(initial=-np.inf)
        has_few_values = column.kind == "number" and is_discrete(column, fitted)
        self._values = np.unique(known_pairs(lead, column, fitted)[1]) if has_few_values else None

    def __call__(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        expected = self._expected[points]
        shift = expected - self._expected_before[rows]
        moved = self._before[rows] + (shift if np.isfinite(shift).all() else np.nan_to_num(shift))
        moved = np.where(self._is_constant[points], expected, moved)
        clipped = moved.clip(*self._range)
        if self._values is None:
            rounded = self._column.snap(clipped)
        else:
            rounded = nearest_of(self._values, clipped)
        return np.where(np.isfinite(moved), rounded, moved)


class _LevelShift:
    """Shifts a category: a row keeps its quantile among the levels in the leader's bin."""

    def __init__(
        self,
        column: Column,
        lead: Column,
        grid: np.ndarray,
        fitted: np.ndarray,
        start: _Start,
        seed: int,
    ) -> None:
        self._grid_bins, self._before = _leader_bins(lead, fitted, grid), start[1]
        self._n_levels = n_levels = int(np.nanmax([column.encoded.max(), *start[1][:1]])) + 1
        # Each real row has the key bin × n_levels + level. Once sorted, the keys list every bin's
        # levels in proportion to their counts, so that a quantile is a look-up.
        real_bins = _leader_bins(lead, fitted, lead.encoded)
        self._keys = np.sort(real_bins * n_levels + column.encoded.astype(int))
        bins = _leader_bins(lead, fitted, start[0])
        keys = bins * n_levels + np.nan_to_num(start[1]).astype(int)
        first, last = (np.searchsorted(self._keys, keys, side) for side in ("left", "right"))
        rank = first + np.random.default_rng(seed).random(len(keys)) * (last - first)
        begin, size = self._span(bins)
        self._quantiles = np.minimum((rank - begin) / np.maximum(size, 1), 1 - 1e-12)

    def _span(self, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each bin begins among the sorted keys, and how many keys it has."""
        begin = np.searchsorted(self._keys, bins * self._n_levels)
        return begin, np.searchsorted(self._keys, (bins + 1) * self._n_levels) - begin

    def __call__(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        begin, size = (part[points] for part in self._span(self._grid_bins))
        keys = self._keys.take(begin + (self._quantiles[rows] * size).astype(int), mode="clip")
        return np.where(size > 0, keys % self._n_levels, self._before[rows])


def _leader_bins(lead: Column, fitted: np.ndarray, encoded: np.ndarray) -> np.ndarray:
    """Return the bin of each of the leader's values: its level, or else a bin of equal counts.

    Missing values have a bin of their own.
    """
    if lead.kind == "category":
        return np.nan_to_num(encoded).astype(int)
    observed = lead.encoded[fitted][np.isfinite(lead.encoded[fitted])]
    if not len(observed):
        return np.zeros(len(encoded), dtype=int)
    edges = np.quantile(observed, np.linspace(0, 1, _LEADER_BINS + 1)[1:-1], method="inverted_cdf")
    edges = np.unique(edges[edges < observed.max()])
    return np.where(np.isnan(encoded), len(edges) + 1, np.searchsorted(edges, encoded))


def _has_impossible_pairs(column: Column, discrete: Column, fitted: np.ndarray) -> bool:
    """Return whether some values of two columns never meet, though by chance they often would."""
    if not is_discrete(column, fitted) or column.kind in ("date", "duration"):
        return is_decided_by(column, discrete, fitted)
    a, b = (np.unique(c.encoded[fitted], return_inverse=True)[1] for c in (column, discrete))
    counts_a, counts_b = np.bincount(a), np.bincount(b)

    def expected_in_empty_cells(b: np.ndarray) -> float:
        """Return how many rows independence would put in the pairs of values that have none."""
        firsts, seconds = np.divmod(np.unique(a * len(counts_b) + b), len(counts_b))
        return len(a) - float(counts_a[firsts] @ counts_b[seconds]) / len(a)

    shuffled = np.random.default_rng(0).permutation(b)
    return expected_in_empty_cells(b) > 2 * expected_in_empty_cells(shuffled) + _CONVINCING_ROWS


class _NearestRealRow:
    """Replaces the shifted values by those of the real row that is nearest to them.

    With ``leader_first``, nearness in the leader outweighs nearness in any follower.
    """

    def __init__(
        self,
        shifts: Sequence[Follower],
        lead: Column,
        grid: np.ndarray,
        fitted: np.ndarray,
        *,
        leader_first: bool,
    ) -> None:
        self._shifts, self._fitted = shifts, fitted
        emphasis, real = 1e6 if leader_first else 3.0, lead.encoded[fitted]
        # Far from every real value, the leader's distance would drown the followers' distances.
        distinct = np.unique(real)
        nearest_real = nearest_of(distinct[~np.isnan(distinct)], grid)
        self._grid = emphasis * standardized(lead, real, nearest_real)
        followers = [self._standardized(shift, shift.column.encoded[fitted]) for shift in shifts]
        self._tree = KDTree(
            np.column_stack([emphasis * standardized(lead, real, real), *followers])
        )

    def _standardized(self, shift: Follower, encoded: np.ndarray) -> np.ndarray:
        return standardized(shift.column, shift.column.encoded[self._fitted], encoded)

    def __call__(self, rows: np.ndarray, points: np.ndarray) -> dict[int, np.ndarray]:
        shifted = [self._standardized(shift, shift.encoded(rows, points)) for shift in self._shifts]
        nearest = self._fitted[self._tree.query(np.column_stack([self._grid[points], *shifted]))[1]]
        return {shift.j: shift.column.encoded[nearest] for shift in self._shifts}


class _WithinRules:
    """Moves the followers' values as little as it takes to keep the rules."""

    def __init__(
        self,
        followers: Sequence[Follower],
        rules: Sequence[Rule],
        before: Mapping[int, np.ndarray],
        leader: int,
        grid: np.ndarray,
    ) -> None:
        self._followers, self._rules, self._before = followers, rules, before
        self._leader, self._grid = leader, grid
        self._choices = {
            follower.j: distinct_encoded_values(follower.column) for follower in followers
        }

    def __call__(self, rows: np.ndarray, points: np.ndarray) -> dict[int, np.ndarray]:
        def fixed(j: int) -> np.ndarray:
            return self._grid[points] if j == self._leader else self._before[j][rows]

        moved = {follower.j: follower.encoded(rows, points) for follower in self._followers}
        # The rules among the moving columns come first, in case no value can keep all the rules.
        among = [rule for rule in self._rules if {*rule.columns} <= {self._leader, *moved}]
        for rules in (among, self._rules if len(among) < len(self._rules) else []):
            moved = held_inside(rules, moved, fixed, self._choices.__getitem__)
        return moved


class _CachedAdjustment:
    """Caches an adjustment's last result, since each follower asks in turn about the same rows."""

    def __init__(self, adjust: _Adjustment) -> None:
        self._adjust = adjust
        self._cache: tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]] | None = None

    def __call__(self, j: int, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        cache = self._cache  # Read once, as another thread may replace it.
        if cache is None or cache[0] is not rows or cache[1] is not points:
            self._cache = cache = rows, points, self._adjust(rows, points)
        return cache[2][j]


def _adjusted(followers: Sequence[Follower], adjust: _Adjustment) -> list[Follower]:
    """Return followers that take their values from one adjustment of all of them."""
    cached = _CachedAdjustment(adjust)
    return [follower._replace(encoded=partial(cached, follower.j)) for follower in followers]
