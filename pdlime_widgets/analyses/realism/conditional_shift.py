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

_Shift = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps rows of X, and the point of each, to the encoded values of one follower."""

_Adjustment = Callable[[np.ndarray, np.ndarray], dict[int, np.ndarray]]
"""The same for every follower at once."""


class Follower(NamedTuple):
    """Column j, as the leader is fixed at each point of its grid."""

    j: int
    column: Column
    encoded: _Shift

    def fill(self, rows: np.ndarray, points: np.ndarray) -> Fill:
        """Return the follower's values decoded, ready to be written into a batch of rows."""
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
        shift = partial(_level_shift, seed=seed) if column.kind == "category" else _number_shift
        followers.append(Follower(j, column, shift(column, lead, grid, fitted, values)))

    # A derived column has no value until its sources have moved, so a rule about one cannot be
    # checked here. Only copying a real row is sure to keep it.
    checkable = without_columns(rules, table.derived.followers([leader, *movers]))
    columns = [follower.column for follower in followers]
    discrete = [column for column in columns if is_discrete(column, fitted)]
    is_tied = len(checkable) < len(rules) or any(is_decided_by(lead, c, fitted) for c in discrete)
    pairs = ((a, b) for a in columns for b in discrete if a is not b)
    if is_tied or any(_has_impossible_pairs(a, b, fitted) for a, b in pairs):
        # With the larger emphasis, nearness in the leader outweighs nearness in any follower.
        emphasis = 1e6 if is_tied or is_discrete(lead, fitted) else 3.0
        nearest = _nearest_real_row(followers, lead, grid, fitted, emphasis)
        followers = _adjusted(followers, nearest)

    if checkable:
        followers = _adjusted(followers, _within_rules(followers, checkable, before, leader, grid))
    return followers


def moved_values(
    followers: Sequence[Follower], rows: np.ndarray, points: np.ndarray
) -> dict[int, np.ndarray]:
    """Return each follower's encoded values for all the rows at the first point, then the next."""
    pairs = np.tile(rows, len(points)), np.repeat(points, len(rows))
    return {follower.j: follower.encoded(*pairs) for follower in followers}


def _number_shift(
    column: Column, lead: Column, grid: np.ndarray, fitted: np.ndarray, start: _Start
) -> _Shift:
    """Shift a number along its `NumberRelation`, within the range that the column has in X.

    A column with few distinct values takes only those.
    """
    relation, (lead_before, before) = NumberRelation(lead, column, fitted), start
    expected, expected_before = relation.expected(grid), relation.expected(lead_before)
    is_constant, observed = relation.is_constant_at(grid), column.known_values()
    lowest, highest = observed.min(initial=np.inf), observed.max(initial=-np.inf)
    snap: Callable[[np.ndarray], np.ndarray] = column.snap
    if column.kind == "number" and is_discrete(column, fitted):
        snap = partial(nearest_of, np.unique(known_pairs(lead, column, fitted)[1]))

    def shifted(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        at_points = expected[points]
        shift = at_points - expected_before[rows]
        moved = before[rows] + (shift if np.isfinite(shift).all() else np.nan_to_num(shift))
        moved = np.where(is_constant[points], at_points, moved)
        return np.where(np.isfinite(moved), snap(moved.clip(lowest, highest)), moved)

    return shifted


def _level_shift(
    column: Column, lead: Column, grid: np.ndarray, fitted: np.ndarray, start: _Start, seed: int
) -> _Shift:
    """Shift a category: a row keeps its quantile among the levels in the leader's bin."""
    lead_before, before = start
    n_levels = int(np.nanmax([column.encoded.max(), *before[:1]])) + 1
    # Each real row has the key bin × n_levels + level. Once sorted, the keys list every bin's
    # levels in proportion to their counts, so that a quantile is a look-up.
    real_bins = _leader_bins(lead, fitted, lead.encoded)
    real_keys = np.sort(real_bins * n_levels + column.encoded.astype(int))

    def span(bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each bin begins among the sorted keys, and how many keys it has."""
        begin = np.searchsorted(real_keys, bins * n_levels)
        return begin, np.searchsorted(real_keys, (bins + 1) * n_levels) - begin

    bins = _leader_bins(lead, fitted, lead_before)
    keys = bins * n_levels + np.nan_to_num(before).astype(int)
    first, last = (np.searchsorted(real_keys, keys, side) for side in ("left", "right"))
    rank = first + np.random.default_rng(seed).random(len(keys)) * (last - first)
    begin, size = span(bins)
    quantiles = np.minimum((rank - begin) / np.maximum(size, 1), 1 - 1e-12)
    grid_begin, grid_size = span(_leader_bins(lead, fitted, grid))

    def shifted(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        at = grid_begin[points] + (quantiles[rows] * grid_size[points]).astype(int)
        levels = real_keys.take(at, mode="clip") % n_levels
        return np.where(grid_size[points] > 0, levels, before[rows])

    return shifted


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


def _nearest_real_row(
    shifts: Sequence[Follower], lead: Column, grid: np.ndarray, fitted: np.ndarray, emphasis: float
) -> _Adjustment:
    """Replace the shifted values by those of the real row that is nearest to them.

    A distance in the leader counts ``emphasis`` times as much as one in a follower.
    """

    def z_scores(column: Column, encoded: np.ndarray) -> np.ndarray:
        return standardized(column, column.encoded[fitted], encoded)

    # Far from every real value, the leader's distance would drown the followers' distances.
    distinct = np.unique(lead.encoded[fitted])
    on_grid = emphasis * z_scores(lead, nearest_of(distinct[~np.isnan(distinct)], grid))
    real = [z_scores(shift.column, shift.column.encoded[fitted]) for shift in shifts]
    tree = KDTree(np.column_stack([emphasis * z_scores(lead, lead.encoded[fitted]), *real]))

    def adjust(rows: np.ndarray, points: np.ndarray) -> dict[int, np.ndarray]:
        shifted = [z_scores(shift.column, shift.encoded(rows, points)) for shift in shifts]
        nearest = fitted[tree.query(np.column_stack([on_grid[points], *shifted]))[1]]
        return {shift.j: shift.column.encoded[nearest] for shift in shifts}

    return adjust


def _within_rules(
    followers: Sequence[Follower],
    rules: Sequence[Rule],
    before: Mapping[int, np.ndarray],
    leader: int,
    grid: np.ndarray,
) -> _Adjustment:
    """Move the followers' values as little as it takes to keep the rules."""
    choices = {follower.j: distinct_encoded_values(follower.column) for follower in followers}
    # The rules among the moving columns come first, in case no value can keep all the rules.
    among = [rule for rule in rules if {*rule.columns} <= {leader, *choices}]

    def adjust(rows: np.ndarray, points: np.ndarray) -> dict[int, np.ndarray]:
        def fixed(j: int) -> np.ndarray:
            return grid[points] if j == leader else before[j][rows]

        moved = {follower.j: follower.encoded(rows, points) for follower in followers}
        for to_keep in (among, rules if len(among) < len(rules) else []):
            moved = held_inside(to_keep, moved, fixed, choices.__getitem__)
        return moved

    return adjust


def _adjusted(followers: Sequence[Follower], adjust: _Adjustment) -> list[Follower]:
    """Return followers that take their values from one adjustment of all of them.

    Its last result is cached, since each follower asks in turn about the same rows.
    """
    cache: tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]] | None = None

    def encoded(j: int, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        nonlocal cache
        last = cache  # Read once, as another thread may replace it.
        if last is None or last[0] is not rows or last[1] is not points:
            cache = last = rows, points, adjust(rows, points)
        return last[2][j]

    return [follower._replace(encoded=partial(encoded, follower.j)) for follower in followers]
