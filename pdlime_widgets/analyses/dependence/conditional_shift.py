"""``move_with``: a related feature follows the fixed one, and each row keeps its residual.

Where shifts could make a row that cannot be, such as month 7 on 25 December, the row takes all its
moved values from the real row that is nearest to them. Last, a moved value that breaks a rule
which every real row keeps, such as amount ≤ price, becomes the nearest that does not.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from pdlime_widgets.analyses.dependence.realism import standardised
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.rules.learned import Rule, held_inside, real_places, without_columns
from pdlime_widgets.data.table import Table, sample_rows

_FITTED_ROWS = 20_000
_BINS = 10
_QR_ROWS = 256
_STRAIGHT_ENOUGH = 0.9
"""A straight line serves unless a bent one leaves less than this share of its squared error."""
_FEW_VALUES = 50
_DAY = 86_400
_CONVINCING = 5
_TIED = 0.1
"""The leader decides a mover if, in the leader's order, it changes this rarely against chance."""

Relation = Callable[[np.ndarray], np.ndarray]
Start = tuple[np.ndarray, np.ndarray]
"""The leader's and the follower's places in the rows that move, before they do."""


class Follower(ABC):
    """The values of column j as the leading column is fixed at each of its places."""

    def __init__(self, j: int, column: Column) -> None:
        self.j = j
        self.column = column

    @abstractmethod
    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the follower's place for rows of X, each at its own point."""

    def fill(self, rows: np.ndarray, points: np.ndarray) -> Fill:
        places = self.places(rows, points)
        if self.column.kind == "number" and not self.column.step and not np.isnan(places).any():
            return Fill(places)
        distinct, index = np.unique(places, return_inverse=True)
        if np.isnan(distinct[-1]):
            values = [*map(plain, self.column.from_axis(distinct[:-1])), None]
            return Fill(self.column.array(values), index)
        return Fill(self.column.from_axis(distinct), index)


def follow(
    table: Table,
    leader: int,
    places: np.ndarray,
    movers: Sequence[int],
    seed: int,
    rules: Sequence[Rule] = (),
    start: Callable[[int], np.ndarray] | None = None,
) -> list[Follower]:
    """Return how each of these columns follows the leader to its places, keeping the ``rules``.

    The rows that move are those of X, unless ``start`` gives each column's places in others.
    """
    involved = {leader, *movers, *(j for rule in rules for j in rule.columns)}
    own = {j: table.column(j).axis if start is None else start(j) for j in involved}
    # A derived column has no value until its sources have moved, so only a real row is sure to
    # keep a rule that holds one.
    direct = without_columns(rules, table.derived.followers([leader, *movers]))
    followers = _shifted(table, leader, places, movers, seed, own, copies=len(direct) < len(rules))
    if not direct:
        return followers
    held = _HeldRows(followers, direct, own, leader, places)
    return [_HeldFollower(one.j, one.column, held) for one in followers]


def _shifted(
    table: Table,
    leader: int,
    places: np.ndarray,
    movers: Sequence[int],
    seed: int,
    own: Mapping[int, np.ndarray],
    *,
    copies: bool,
) -> list[Follower]:
    fitted, lead = sample_rows(table.n_rows, _FITTED_ROWS, seed), table.column(leader)
    shifts: list[Follower] = [
        _LevelFollower(j, table.column(j), lead, places, fitted, (own[leader], own[j]), seed)
        if table.column(j).kind == "category"
        else _NumberFollower(j, table.column(j), lead, places, fitted, (own[leader], own[j]))
        for j in movers
    ]
    stepped = [shift.column for shift in shifts if is_stepped(shift.column, fitted)]
    tied = copies or any(is_decided_by(lead, column, fitted) for column in stepped)
    pairs = ((s.column, other) for s in shifts for other in stepped if other is not s.column)
    if not tied and not any(_rules_out(one, other, fitted) for one, other in pairs):
        return shifts
    nearest = _NearestRows(shifts, lead, places, fitted, exact=tied or is_stepped(lead, fitted))
    return [_CopyingFollower(shift.j, shift.column, nearest) for shift in shifts]


def calendar_of(table: Table, columns: Sequence[int], seed: int) -> list[int]:
    """Return the other columns that a date among these decides, such as its month or weekday."""
    dates = [column for column in map(table.column, columns) if column.kind == "date"]
    fitted = sample_rows(table.n_rows, _FITTED_ROWS, seed) if dates else np.empty(0)
    return [
        j
        for j in range(table.n_columns if dates else 0)
        if j not in columns
        and j not in table.derived
        and is_stepped(table.column(j), fitted)
        and any(is_decided_by(date, table.column(j), fitted) for date in dates)
    ]


def moved_places(
    followers: Sequence[Follower], rows: np.ndarray, points: np.ndarray
) -> dict[int, np.ndarray]:
    """Return each follower's places for all the rows at the first point, then at the next."""
    every = np.tile(rows, len(points)), np.repeat(points, len(rows))
    return {follower.j: follower.places(*every) for follower in followers}


def is_stepped(column: Column, fitted: np.ndarray) -> bool:
    return column.kind != "number" or len(np.unique(column.axis[fitted])) <= _FEW_VALUES


def is_decided_by(lead: Column, column: Column, fitted: np.ndarray) -> bool:
    """Whether a column is a step function of a leading number or date, as a month is of a day."""
    _, levels, counts = np.unique(column.axis[fitted], return_inverse=True, return_counts=True)
    by_chance, axis = 1 - (counts @ counts) / len(fitted) ** 2, lead.axis[fitted]
    clocks = [axis, axis % (7 * _DAY), axis % _DAY] if lead.kind == "date" else [axis]
    orders = (np.argsort(clock, kind="stable") for clock in clocks if np.any(clock != clock[0]))
    changes = (np.count_nonzero(np.diff(levels[order])) / len(order) for order in orders)
    return lead.kind != "category" and min(changes, default=1) < _TIED * by_chance


def _rules_out(one: Column, stepped: Column, fitted: np.ndarray) -> bool:
    """Whether some values of the two never meet, where by chance they often would."""
    if not is_stepped(one, fitted) or one.kind in ("date", "duration"):
        return is_decided_by(one, stepped, fitted)
    a, b = (np.unique(column.axis[fitted], return_inverse=True)[1] for column in (one, stepped))
    sizes, others = np.bincount(a), np.bincount(b)

    def missed(b: np.ndarray) -> float:
        """Return how many rows chance would put in the pairs of values that have none."""
        firsts, seconds = np.divmod(np.unique(a * len(others) + b), len(others))
        return len(a) - float(sizes[firsts] @ others[seconds]) / len(a)

    return missed(b) > 2 * missed(np.random.default_rng(0).permutation(b)) + _CONVINCING


class _NearestRows:
    """The real row nearest to each shifted one. ``exact``: nearest in the leader above all."""

    def __init__(
        self,
        shifts: Sequence[Follower],
        lead: Column,
        places: np.ndarray,
        fitted: np.ndarray,
        *,
        exact: bool,
    ) -> None:
        self._shifts, self._fitted = shifts, fitted
        emphasis, real = 1e6 if exact else 3.0, lead.axis[fitted]
        # Far from every real value, the leader's distance would drown the others'.
        distinct = np.unique(real)
        held = nearest_of(distinct[~np.isnan(distinct)], places)
        self._lead = emphasis * standardised(lead, real, held)
        own = [
            emphasis * standardised(lead, real, real),
            *self._embed(lambda s: s.column.axis[fitted]),
        ]
        self._tree = KDTree(np.column_stack(own))
        self._last: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def _embed(self, places: Callable[[Follower], np.ndarray]) -> list[np.ndarray]:
        return [
            standardised(s.column, s.column.axis[self._fitted], places(s)) for s in self._shifts
        ]

    def __call__(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        last = self._last  # Each follower asks in turn, about the same rows.
        if last is None or last[0] is not rows or last[1] is not points:
            shifted = [self._lead[points], *self._embed(lambda shift: shift.places(rows, points))]
            found = self._fitted[self._tree.query(np.column_stack(shifted))[1]]
            self._last = last = rows, points, found
        return last[2]


class _CopyingFollower(Follower):
    def __init__(self, j: int, column: Column, nearest: _NearestRows) -> None:
        super().__init__(j, column)
        self._nearest = nearest

    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.column.axis[self._nearest(rows, points)]


class _HeldRows:
    """The followers' places, held inside the rules. A rule can join two of them, so all at once."""

    def __init__(
        self,
        followers: Sequence[Follower],
        rules: Sequence[Rule],
        own: Mapping[int, np.ndarray],
        leader: int,
        places: np.ndarray,
    ) -> None:
        self._followers, self._rules, self._own = followers, rules, own
        self._leader, self._places = leader, places
        self._choices = {one.j: real_places(one.column) for one in followers}
        self._last: tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]] | None = None

    def __call__(self, rows: np.ndarray, points: np.ndarray) -> dict[int, np.ndarray]:
        def fixed(j: int) -> np.ndarray:
            return self._places[points] if j == self._leader else self._own[j][rows]

        last = self._last  # Each follower asks in turn, about the same rows.
        if last is None or last[0] is not rows or last[1] is not points:
            moved = {one.j: one.places(rows, points) for one in self._followers}
            # Where no value suits both the leader and a column that stays, the leader has its way.
            among = [rule for rule in self._rules if {*rule.columns} <= {self._leader, *moved}]
            for rules in (among, self._rules if len(among) < len(self._rules) else []):
                moved = held_inside(rules, moved, fixed, self._choices.__getitem__)
            self._last = last = rows, points, moved
        return last[2]


class _HeldFollower(Follower):
    def __init__(self, j: int, column: Column, held: _HeldRows) -> None:
        super().__init__(j, column)
        self._held = held

    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self._held(rows, points)[self.j]


def nearest_of(observed: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the nearest of some ascending values to each place. A missing one stays missing."""
    if not len(observed):
        return places
    found = observed[np.searchsorted((observed[1:] + observed[:-1]) / 2, places)]
    return np.where(np.isnan(places), places, found)


class _NumberFollower(Follower):
    """x′ = x + g(v) − g(own value), where g is the fitted relation, within what x has been."""

    def __init__(
        self,
        j: int,
        column: Column,
        lead: Column,
        places: np.ndarray,
        fitted: np.ndarray,
        start: Start,
    ) -> None:
        super().__init__(j, column)
        x, y = lead.axis[fitted], column.axis[fitted]
        known = np.isfinite(x) & np.isfinite(y)
        x, y = x[known], y[known]
        self._pinned = np.zeros(len(places), dtype=bool)
        if not len(x):
            relation: Relation = np.zeros_like
        elif lead.kind == "category":
            relation = level_means(x, y, int(lead.axis.max()) + 1)
            # Where a level has but one value (no plan, so no messages), no residual is possible.
            self._pinned = np.array([(x == p).sum() > 4 and not np.ptp(y[x == p]) for p in places])
        else:
            relation = trend(x, y)
        self._expected, self._expected_before = relation(places), relation(start[0])
        self._own = start[1]
        observed = column.axis[np.isfinite(column.axis)]
        self._range = observed.min(initial=np.inf), observed.max(initial=-np.inf)
        self._values = (
            np.unique(y) if is_stepped(column, fitted) and column.kind == "number" else None
        )

    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        own, expected = self._own[rows], self._expected[points]
        shift = expected - self._expected_before[rows]
        moved = own + (shift if np.isfinite(shift).all() else np.nan_to_num(shift))
        moved = np.where(self._pinned[points], expected, moved)
        within = moved.clip(*self._range)
        within = (
            self.column.snap(within) if self._values is None else nearest_of(self._values, within)
        )
        return np.where(np.isfinite(moved), within, moved)


class _LevelFollower(Follower):
    """A row keeps its quantile among the levels that occur with the leader's value."""

    def __init__(
        self,
        j: int,
        column: Column,
        lead: Column,
        places: np.ndarray,
        fitted: np.ndarray,
        start: Start,
        seed: int,
    ) -> None:
        super().__init__(j, column)
        self._bins, self._own = _bins(lead, fitted, places), start[1]
        self._n_levels = n_levels = int(np.nanmax([column.axis.max(), *start[1][:1]])) + 1
        # Sorted, the keys list each bin's levels in proportion, so a quantile is a look-up.
        self._keys = np.sort(_bins(lead, fitted, lead.axis) * n_levels + column.axis.astype(int))
        bins = _bins(lead, fitted, start[0])
        keys = bins * n_levels + np.nan_to_num(start[1]).astype(int)
        first, last = (np.searchsorted(self._keys, keys, side) for side in ("left", "right"))
        rank = first + np.random.default_rng(seed).random(len(keys)) * (last - first)
        begin, size = self._span(bins)
        self._quantiles = np.minimum((rank - begin) / np.maximum(size, 1), 1 - 1e-12)

    def _span(self, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start = np.searchsorted(self._keys, bins * self._n_levels)
        return start, np.searchsorted(self._keys, (bins + 1) * self._n_levels) - start

    def places(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        start, size = (part[points] for part in self._span(self._bins))
        found = self._keys.take(start + (self._quantiles[rows] * size).astype(int), mode="clip")
        return np.where(size > 0, found % self._n_levels, self._own[rows])


def _bins(lead: Column, fitted: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the leader's level, or its twentieth of the rows. Missing is a bin of its own."""
    if lead.kind == "category":
        return np.nan_to_num(places).astype(int)
    observed = lead.axis[fitted][np.isfinite(lead.axis[fitted])]
    if not len(observed):
        return np.zeros(len(places), dtype=int)
    edges = np.quantile(observed, np.linspace(0, 1, 2 * _BINS + 1)[1:-1], method="inverted_cdf")
    edges = np.unique(edges[edges < observed.max()])
    return np.where(np.isnan(places), len(edges) + 1, np.searchsorted(edges, places))


def level_means(x: np.ndarray, y: np.ndarray, n_levels: int) -> Relation:
    levels = x.astype(int)
    counts = np.bincount(levels, minlength=n_levels)
    means = np.bincount(levels, y, n_levels) / np.where(counts, counts, np.nan)
    return lambda places: np.append(means, np.nan)[np.fmin(places, n_levels).astype(int)]


def trend(x: np.ndarray, y: np.ndarray) -> Relation:
    """Fit a straight line, or a line bent at the deciles if that is clearly better."""
    centre, scale = x.mean(), x.std() or 1.0
    knots = np.unique(np.quantile((x - centre) / scale, np.linspace(0, 1, _BINS + 1)[1:-1]))

    def fit(bends: np.ndarray) -> Relation:
        def basis(places: np.ndarray) -> np.ndarray:
            z = (places[:, None] - centre) / scale
            return np.hstack([np.ones_like(z), z, np.maximum(z - bends, 0)])

        coefficients = _least_squares(basis(x), y)
        return lambda places: basis(places) @ coefficients

    straight, bent = fit(knots[:0]), fit(knots)
    errors = [np.sum((relation(x) - y) ** 2) for relation in (straight, bent)]
    return bent if len(x) >= 20 * _BINS and errors[1] < _STRAIGHT_ENOUGH * errors[0] else straight


def _least_squares(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Reduce the rows in blocks, by QR. All at once would wake BLAS's threads.

    Those then spin for a tenth of a second, on the cores that the walk is about to need.
    """
    rows = np.column_stack([design, y])
    while len(rows) > _QR_ROWS:
        blocks = slices(len(rows), _QR_ROWS)
        rows = np.vstack([np.linalg.qr(rows[block], mode="r") for block in blocks])
    return np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=np.finfo(float).eps * len(y))[0]
