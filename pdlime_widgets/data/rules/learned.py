"""The rules that every real row keeps: orders of two columns, and pairings of their levels.

One set of rules has three uses. Features that move together are held inside it, counterfactuals
stay inside it, and a row outside it counts as unlike any real row. `orders.py` and `pairings.py`
say what counts as evidence for each kind.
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

Places = Callable[[int], Any]
"""From a column to its places in some rows: an array, or one number that they all share."""

_FALSE_RULE_CHANCE = 1e-3
"""For a whole table. Each pair of columns is tested at its share of this."""
_MOST_SPARSE_COLUMNS = 200
_MOST_CHOICES = 500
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
            ends = (end for rule in self.touching([j]) for end in rule.columns)
            others = dict.fromkeys(source for end in ends for source in self._sources(end))
            reached += [i for i in others if i not in seen]
            seen.update(others)
        return reached[len(columns) :]

    def _sources(self, j: int) -> tuple[int, ...]:
        return self._table.derived.roots.get(j, (j,))

    def _are_apart(self, i: int, j: int) -> bool:
        """Whether two columns share no source. Those that do need no rule to keep them agreed."""
        return set(self._sources(i)).isdisjoint(self._sources(j))

    @cached_property
    def _columns(self) -> dict[int, str]:
        """The kind of each column that can have rules."""
        table = self._table
        # Reading every column of a wide sparse matrix would take longer than any analysis of it.
        if table.is_sparse and table.n_columns > _MOST_SPARSE_COLUMNS:
            return {}
        return {j: self._sample.column(j).kind for j in range(table.n_columns)}

    @cached_property
    def _pairing_screen(self) -> PairingScreen:
        return PairingScreen(self._sample, list(self._columns))

    def _learn(self, j: int) -> list[Rule]:
        table, kind = self._table, self._columns[j]
        level = _FALSE_RULE_CHANCE / len(self._columns) ** 2
        rules: list[Rule | None] = []
        if kind != "category":
            if kind not in self._order_screens:
                alike = [i for i, other_kind in self._columns.items() if other_kind == kind]
                self._order_screens[kind] = OrderScreen(self._sample, alike)
            for pair in self._order_screens[kind].candidates(j):
                if pair not in self._orders and self._are_apart(*pair):
                    self._orders[pair] = find_order(table, *pair, level)
                rules.append(self._orders.get(pair))
        if Levels.of(self._sample.column(j)) is not None:
            for i in self._pairing_screen.candidates(j):
                if (pair := (min(i, j), max(i, j))) not in self._pairings and self._are_apart(i, j):
                    self._pairings[pair] = find_pairing(table, *pair, level)
                rules.append(self._pairings.get(pair))
        # That a season's number is never above its month's is an accident of their pairing.
        coded = [{*one.columns} for one in rules if isinstance(one, Pairing) and one.is_of_codes]
        return [
            rule
            for rule in rules
            if isinstance(rule, Pairing) or (rule and {*rule.columns} not in coded)
        ]


def real_places(column: Column) -> np.ndarray:
    """Return the distinct places that real rows have, ascending, without a missing value's."""
    places = np.unique(column.encoded[np.isfinite(column.encoded)])
    levels = getattr(column, "levels", ())
    return places[places < len(levels) - 1] if levels and levels[-1] is None else places


def other_column(rule: Rule, j: int) -> int:
    first, second = rule.columns
    return second if j == first else first


def without_columns(rules: Iterable[Rule], columns: Iterable[int]) -> list[Rule]:
    """Return the rules that hold none of these columns."""
    excluded = set(columns)
    return [rule for rule in rules if excluded.isdisjoint(rule.columns)]


def breaks(rule: Rule, places: Places) -> np.ndarray:
    """Return which rows break a rule."""
    first, second = rule.columns
    return rule.is_broken(np.asarray(places(first)), np.asarray(places(second)))


def breaks_any(rules: Iterable[Rule], places: Places, n_rows: int) -> np.ndarray:
    """Return which rows break one of the rules or more."""
    broken = np.zeros(n_rows, dtype=bool)
    for rule in rules:
        broken |= breaks(rule, places)
    return broken


def held_inside(
    rules: Sequence[Rule],
    moved: Mapping[int, np.ndarray],
    fixed: Places,
    choices: Callable[[int], np.ndarray],
) -> dict[int, np.ndarray]:
    """Return the places of the ``moved`` columns, each changed as little as the rules require.

    All other columns are at their ``fixed`` places. ``choices`` gives the places that a column may
    take, ascending. Where none of them will do, the row stays as it is, and still breaks a rule.
    """
    held = dict(moved)
    by_column: dict[int, list[Rule]] = {j: [] for j in moved}
    for rule in rules:
        for j in by_column.keys() & rule.columns:
            by_column[j].append(rule)
    waiting = {j: None for j in moved if by_column[j]}

    def settled_rules(j: int) -> list[Rule]:
        return [rule for rule in by_column[j] if other_column(rule, j) not in waiting]

    # Columns settle outwards from the fixed ones, so that in a ≤ b ≤ c, b makes way for a first.
    while waiting:
        j = next(filter(settled_rules, waiting), next(iter(waiting)))
        del waiting[j]
        held[j] = nearest_inside(
            settled_rules(j), j, lambda i: held[i] if i in held else fixed(i), choices
        )
    return held


def nearest_inside(
    rules: Sequence[Rule], j: int, places: Places, choices: Callable[[int], np.ndarray]
) -> np.ndarray:
    """Return column j's places, moved to the nearest choice wherever they break a rule."""
    own = places(j)
    rows = np.flatnonzero(breaks_any(rules, places, len(own)))
    if not len(rows) or not len(allowed := choices(j)):
        return own
    others = [np.broadcast_to(places(other_column(rule, j)), own.shape)[rows] for rule in rules]
    low, high = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
    pairings = []
    for rule, other in zip(rules, others, strict=True):
        if isinstance(rule, Order):
            least, most = rule.limits(j, other)
            low, high = np.fmax(low, least), np.fmin(high, most)
        else:
            pairings.append((rule, other))
    if pairings:
        nearest = _nearest_paired(j, own[rows], pairings, (low, high), allowed)
    else:
        first, last = np.searchsorted(allowed, low), np.searchsorted(allowed, high, "right") - 1
        at = np.searchsorted(allowed, own[rows]).clip(first, last)
        nearest = np.where(first <= last, allowed.take(at, mode="clip"), own[rows])
    held = own.copy()
    held[rows] = nearest
    return held


def _nearest_paired(
    j: int,
    own: np.ndarray,
    pairings: Sequence[tuple[Pairing, np.ndarray]],
    limits: tuple[np.ndarray, np.ndarray],
    allowed: np.ndarray,
) -> np.ndarray:
    """Try every choice for every row. Each pairing comes with its other column's places."""
    if len(allowed) > _MOST_CHOICES:
        paired = [rule.levels[rule.columns.index(j)].places for rule, _ in pairings]
        levels = np.intersect1d(allowed, np.concatenate(paired))
        allowed = np.union1d(evenly_spaced(allowed, _MOST_CHOICES), levels)
    nearest = own.copy()
    for part in slices(len(own), max(1, _CHOICE_CELLS // len(allowed))):
        fits = (allowed >= limits[0][part, None]) & (allowed <= limits[1][part, None])
        for rule, other in pairings:
            both = allowed, other[part, None]
            fits &= ~rule.is_broken(*(both if j == rule.columns[0] else both[::-1]))
        best = np.where(fits, np.abs(allowed - own[part, None]), np.inf).argmin(axis=1)
        nearest[part] = np.where(fits.any(axis=1), allowed[best], own[part])
    return nearest
