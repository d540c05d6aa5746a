"""The rules that every real row keeps, and how to move synthetic rows back inside them.

A rule joins two columns. It is either an order, such as amount ≤ price, or a pairing, such as that
of months and seasons. `orders` and `pairings` say what counts as evidence for each. A missing value
breaks no rule, and a single exception in X means that there is none.

The rules have three uses. Features that move together are kept inside them, counterfactuals stay
inside them, and a row that breaks one counts as unrealistic.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.rules.orders import Order, OrderScreen, find_order
from pdlime_widgets.data.rules.pairings import Levels, Pairing, PairingScreen, find_pairing
from pdlime_widgets.data.table import Table, evenly_spaced

Rule = Order | Pairing

EncodedValuesOf = Callable[[int], Any]
"""A function from a column to its encoded values in some rows: an array, or one shared number."""

_FALSE_RULE_PROBABILITY = 1e-3
"""The significance level for a whole table. Each pair of columns is tested at its share of it."""

_MAX_SPARSE_COLUMNS = 200
_MAX_CHOICES = 500
_CHOICE_CELLS = 2_000_000


class Rules:
    """Learns a column's rules when they are first asked for, so a wide table costs little.

    Pairs of columns are screened on ``sample``, some rows of X. A rule is then checked on all rows.
    A derived column has rules too: a weekday that follows its date pairs with a working-day flag.
    """

    def __init__(self, table: Table, sample: Table) -> None:
        self._table, self._sample = table, sample
        self._by_column: dict[int, list[Rule]] = {}
        self._orders: dict[tuple[int, int], Order | None] = {}
        self._pairings: dict[tuple[int, int], Pairing | None] = {}
        self._order_screens: dict[str, OrderScreen] = {}

    def of(self, j: int) -> list[Rule]:
        """Return the rules between column j and any other."""
        if j not in self._by_column:
            self._by_column[j] = self._learn(j) if j in self._columns else []
        return self._by_column[j]

    def touching(self, columns: Iterable[int]) -> list[Rule]:
        """Return the rules that a change to these columns could break, each once."""
        columns = list(columns)
        columns += self._table.derived.followers(columns)
        return list(dict.fromkeys(rule for j in columns for rule in self.of(j)))

    def bound_to(self, columns: Sequence[int]) -> list[int]:
        """Return the other features that a chain of rules ties to these, the nearest first."""
        reached, seen = list(columns), set(columns)
        for j in reached:
            ruled = (column for rule in self.touching([j]) for column in rule.columns)
            others = self._table.derived.roots_of(ruled)
            reached += [i for i in others if i not in seen]
            seen.update(others)
        return reached[len(columns) :]

    def _share_no_source(self, i: int, j: int) -> bool:
        """Return whether two columns have no source in common. If they have, they need no rule."""
        derived = self._table.derived
        return set(derived.roots_of([i])).isdisjoint(derived.roots_of([j]))

    @cached_property
    def _columns(self) -> dict[int, str]:
        """The kind of each column that can have rules."""
        table = self._table
        # Reading every column of a wide sparse matrix would take longer than any analysis of it.
        if table.is_sparse and table.n_columns > _MAX_SPARSE_COLUMNS:
            return {}
        return {j: self._sample.column(j).kind for j in range(table.n_columns)}

    @cached_property
    def _pairing_screen(self) -> PairingScreen:
        return PairingScreen(self._sample, list(self._columns))

    def _learn(self, j: int) -> list[Rule]:
        """Test the candidates for column j. Each pair is tested once, for both of its columns."""
        table, kind = self._table, self._columns[j]
        alpha = _FALSE_RULE_PROBABILITY / len(self._columns) ** 2
        rules: list[Rule | None] = []
        if kind != "category":
            if kind not in self._order_screens:
                same_kind = [i for i, other_kind in self._columns.items() if other_kind == kind]
                self._order_screens[kind] = OrderScreen(self._sample, same_kind)
            for pair in self._order_screens[kind].candidates(j):
                if pair not in self._orders and self._share_no_source(*pair):
                    self._orders[pair] = find_order(table, *pair, alpha)
                rules.append(self._orders.get(pair))
        if Levels.of(self._sample.column(j)) is not None:
            for i in self._pairing_screen.candidates(j):
                pair = min(i, j), max(i, j)
                if pair not in self._pairings and self._share_no_source(*pair):
                    self._pairings[pair] = find_pairing(table, *pair, alpha)
                rules.append(self._pairings.get(pair))
        # That a season's number is never above its month's is a side effect of their pairing.
        paired_codes = [
            {*rule.columns} for rule in rules if isinstance(rule, Pairing) and rule.has_few_levels
        ]
        return [
            rule
            for rule in rules
            if isinstance(rule, Pairing) or (rule and {*rule.columns} not in paired_codes)
        ]


def distinct_encoded_values(column: Column) -> np.ndarray:
    """Return the distinct encoded values of a column, ascending, without that of a missing one."""
    return np.unique(column.known_values())


def other_column(rule: Rule, j: int) -> int:
    first, second = rule.columns
    return second if j == first else first


def without_columns(rules: Iterable[Rule], columns: Iterable[int]) -> list[Rule]:
    excluded = set(columns)
    return [rule for rule in rules if excluded.isdisjoint(rule.columns)]


def breaks(rule: Rule, values_of: EncodedValuesOf) -> np.ndarray:
    first, second = rule.columns
    return rule.is_broken(np.asarray(values_of(first)), np.asarray(values_of(second)))


def breaks_any(rules: Iterable[Rule], values_of: EncodedValuesOf, n_rows: int) -> np.ndarray:
    broken = np.zeros(n_rows, dtype=bool)
    for rule in rules:
        broken |= breaks(rule, values_of)
    return broken


def held_inside(
    rules: Sequence[Rule],
    moved: Mapping[int, np.ndarray],
    fixed: EncodedValuesOf,
    choices: Callable[[int], np.ndarray],
) -> dict[int, np.ndarray]:
    """Adjust the encoded values of the ``moved`` columns, as little as the rules require.

    ``fixed`` gives the values of all other columns, and ``choices`` the values that a column may
    take, ascending. A row for which no choice will do stays as it is, and still breaks a rule.
    """
    values = dict(moved)
    by_column: dict[int, list[Rule]] = {j: [] for j in moved}
    for rule in rules:
        for j in by_column.keys() & rule.columns:
            by_column[j].append(rule)
    waiting = {j: None for j in moved if by_column[j]}

    def settled_rules(j: int) -> list[Rule]:
        return [rule for rule in by_column[j] if other_column(rule, j) not in waiting]

    # Work outwards from the fixed columns: in a ≤ b ≤ c with a fixed, b is settled before c.
    while waiting:
        j = next(filter(settled_rules, waiting), next(iter(waiting)))
        del waiting[j]
        values[j] = nearest_inside(
            settled_rules(j), j, lambda i: values[i] if i in values else fixed(i), choices
        )
    return values


def nearest_inside(
    rules: Sequence[Rule], j: int, values_of: EncodedValuesOf, choices: Callable[[int], np.ndarray]
) -> np.ndarray:
    """Return column j's encoded values, moved to the nearest choice where they break a rule."""
    current = values_of(j)
    rows = np.flatnonzero(breaks_any(rules, values_of, len(current)))
    if not len(rows) or not len(allowed := choices(j)):
        return current
    others = [
        np.broadcast_to(values_of(other_column(rule, j)), current.shape)[rows] for rule in rules
    ]
    low, high = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
    pairings = []
    for rule, other in zip(rules, others, strict=True):
        if isinstance(rule, Order):
            least, most = rule.limits(j, other)
            low, high = np.fmax(low, least), np.fmin(high, most)
        else:
            pairings.append((rule, other))
    if pairings:
        nearest = _nearest_paired(j, current[rows], pairings, (low, high), allowed)
    else:
        first, last = np.searchsorted(allowed, low), np.searchsorted(allowed, high, "right") - 1
        index = np.searchsorted(allowed, current[rows]).clip(first, last)
        nearest = np.where(first <= last, allowed.take(index, mode="clip"), current[rows])
    moved = current.copy()
    moved[rows] = nearest
    return moved


def _nearest_paired(
    j: int,
    current: np.ndarray,
    pairings: Sequence[tuple[Pairing, np.ndarray]],
    limits: tuple[np.ndarray, np.ndarray],
    allowed: np.ndarray,
) -> np.ndarray:
    """Return each row's nearest allowed value that is within its limits and keeps the pairings.

    Each pairing comes with the rows' values in its other column. Every choice is tried for every
    row.
    """
    if len(allowed) > _MAX_CHOICES:
        paired = [rule.levels[rule.columns.index(j)].encoded for rule, _ in pairings]
        levels = np.intersect1d(allowed, np.concatenate(paired))
        allowed = np.union1d(evenly_spaced(allowed, _MAX_CHOICES), levels)
    nearest = current.copy()
    for part in slices(len(current), max(1, _CHOICE_CELLS // len(allowed))):
        fits = (allowed >= limits[0][part, None]) & (allowed <= limits[1][part, None])
        for rule, other in pairings:
            both = allowed, other[part, None]
            fits &= ~rule.is_broken(*(both if j == rule.columns[0] else both[::-1]))
        best = np.where(fits, np.abs(allowed - current[part, None]), np.inf).argmin(axis=1)
        nearest[part] = np.where(fits.any(axis=1), allowed[best], current[part])
    return nearest
