"""Which columns follow which, and how synthetic rows are kept true to that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.data.column import Column
from pdlime_widgets.data.containers import Container, Fill

_FEW_VALUES = 50
_WIDEST_PLATEAU = 0.02
"""Rounding may give one derived value to this share of the source's range, but to no more."""

_HALVINGS = 40


@dataclass(frozen=True, eq=False)
class Derivation:
    """One derived column. ``compute`` takes rows, and returns the column's value for each.

    Attributes
    ----------
    column : int
        Its position in the table.
    sources : tuple of int
        The columns that it is computed from. They may be derived too.
    in_x : dict of int → Column
        It and its sources, as they are in X.
    """

    column: int
    sources: tuple[int, ...]
    compute: Callable[[Container], Fill]
    in_x: Mapping[int, Column]


class DerivedColumns:
    """The derived columns of a table, in an order in which they can be computed.

    Attributes
    ----------
    roots : dict of int → tuple of int
        For each derived column, the columns behind it that are not derived themselves.
    """

    def __init__(self, derivations: Iterable[Derivation] = ()) -> None:
        by_column = {derivation.column: derivation for derivation in derivations}
        order = TopologicalSorter({j: by_column[j].sources for j in sorted(by_column)})
        self.derivations = [by_column[j] for j in order.static_order() if j in by_column]
        self._in_x = {j: c for one in self.derivations for j, c in one.in_x.items()}
        self.roots: dict[int, tuple[int, ...]] = {}
        for derivation in self.derivations:
            behind = {root for j in derivation.sources for root in self.roots.get(j, (j,))}
            self.roots[derivation.column] = tuple(sorted(behind))

    def __bool__(self) -> bool:
        return bool(self.roots)

    def __contains__(self, column: int) -> bool:
        return column in self.roots

    @property
    def of_several_sources(self) -> list[int]:
        return [j for j, roots in self.roots.items() if len(roots) > 1]

    def owners(self, n_columns: int) -> np.ndarray:
        """Return each column's own position, or for a derived column that of its first root."""
        owners = np.arange(n_columns)
        owners[list(self.roots)] = [roots[0] for roots in self.roots.values()]
        return owners

    def followers(self, changed: Iterable[int]) -> list[int]:
        """Return the derived columns that have to be computed again when these are changed."""
        return [derivation.column for derivation in self._stale(changed)]

    def _stale(self, changed: Iterable[int]) -> list[Derivation]:
        moved, stale = set(changed), []
        for derivation in self.derivations:
            if derivation.column not in moved and not moved.isdisjoint(derivation.sources):
                moved.add(derivation.column)
                stale.append(derivation)
        return stale

    def fills(
        self, table: Container, rows: np.ndarray, changes: Mapping[int, Fill]
    ) -> dict[int, Fill]:
        """Return the values of the columns that follow these changes to some rows of a table."""
        fills: dict[int, Fill] = {}
        changed_rows: Container | None = None
        written: set[int] = set()
        for derivation in self._stale(changes):
            if changed_rows is None or (fills.keys() - written) & set(derivation.sources):
                changed_rows = table.like(table.build(rows, {**changes, **fills}))
                written = set(fills)
            fills[derivation.column] = derivation.compute(changed_rows)
        return fills

    def one_to_one_source(self, j: int) -> int | None:
        roots = self.roots.get(j, ())
        is_alone = len(roots) == 1 and _is_one_to_one(self._in_x[roots[0]], self._in_x[j])
        return roots[0] if is_alone else None

    def with_sources(self, table: Container, changes: Mapping[int, Fill]) -> dict[int, Fill]:
        """Where a derived column is set and is one-to-one with its source, set the source too."""
        fills = dict(changes)
        for j in changes.keys() & self.roots.keys():
            is_free = fills.keys().isdisjoint(self.roots[j])
            if is_free and (source := self.one_to_one_source(j)) is not None:
                fills[source] = self._source_fill(table, source, j, fills[j])
        return fills

    def _source_fill(self, table: Container, source: int, j: int, fill: Fill) -> Fill:
        source_column, column = self._in_x[source], self._in_x[j]

        def forward(places: np.ndarray) -> np.ndarray:
            changes = {source: fill_at(source_column, places)}
            values, order = self.fills(table, np.zeros(len(places), dtype=np.intp), changes)[j]
            return column.encode(values)[order]

        places = _invert(source_column, column, forward, column.encode(fill.values))
        values, order = fill_at(source_column, places)
        return Fill(values[order], fill.order)

    def mix(self, table: Container, mix: Callable[[np.ndarray], Any], donors: np.ndarray) -> Any:
        """Return ``mix(donors)``, a batch of cells from several rows, with no contradiction.

        A derived cell comes from the same row as its sources. Where they come from different rows,
        it is computed.
        """
        if not self:
            return mix(donors)
        donors = donors[:, self.owners(donors.shape[1])]
        batch, every_row = mix(donors), np.arange(len(donors))
        for derivation in self.derivations:
            of_roots = donors[:, self.roots[derivation.column]]
            is_mixed = (of_roots != of_roots[:, :1]).any(axis=1)
            if is_mixed.any():
                rows = table.like(batch)
                values, order = derivation.compute(rows)
                copied = rows.series(derivation.column).to_numpy()
                cells = np.where(is_mixed, values[order], copied)
                batch = rows.build(every_row, {derivation.column: Fill(cells)})
        return batch


def places_in(column: Column, series: pd.Series) -> np.ndarray:
    """Return where some values of a column lie on its axis."""
    if column.kind == "number":
        return series.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(series)
    # A missing value has the code -1, and so takes the last place.
    return column.encode([*(column.check(value, strict=False) for value in distinct), None])[codes]


def fill_at(column: Column, places: np.ndarray) -> Fill:
    """Return a column's values at these places on its axis. NaN stands for a missing value."""
    if column.kind == "number":
        return Fill(column.decode(places))
    distinct, order = np.unique(places, return_inverse=True)
    known = distinct[~np.isnan(distinct)]
    missing = [None] * (len(distinct) - len(known))
    return Fill(column.array([*column.decode(known), *missing]), order)


def _is_one_to_one(source: Column, derived: Column) -> bool:
    """Whether a value of the derived column tells the source's value, but for rounding."""
    x, y = _distinct_pairs(source, derived)
    if "category" in (source.kind, derived.kind) or len(x) <= _FEW_VALUES:
        return len(np.unique(y)) == len(y)
    rises = np.diff(y)
    if rises.min() < 0 < rises.max():
        return False
    firsts = np.flatnonzero(np.append(True, rises != 0))
    lasts = np.append(firsts[1:], len(x)) - 1
    return bool((x[lasts] - x[firsts]).max() <= _WIDEST_PLATEAU * np.ptp(x))


def _invert(
    source: Column, derived: Column, forward: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray
) -> np.ndarray:
    """Return the source's places at which a one-to-one derived column has the wanted ones.

    ``forward`` goes the other way. A value that X holds gets its real source; any other is found
    by bisection, or where the column does not only rise or fall, from the nearest real value.
    """
    x, y = _distinct_pairs(source, derived)
    order = np.argsort(y, kind="stable")
    midpoints = (y[order][1:] + y[order][:-1]) / 2
    nearest = order[np.searchsorted(midpoints, wanted)]
    places = np.where(np.isnan(wanted), np.nan, x[nearest])
    unseen = np.flatnonzero(np.isfinite(wanted) & (y[nearest] != wanted))
    rises = np.diff(y)
    if "category" in (source.kind, derived.kind) or rises.min() < 0 < rises.max():
        return places
    if len(unseen):
        sign = np.sign(y[-1] - y[0])
        places[unseen] = _bisect(lambda at: sign * forward(at), sign * wanted[unseen], x, sign * y)
    return places


def _bisect(
    rising: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Rounding makes each value a short plateau, so find both of its ends and take the middle."""
    # Beyond X a positive source stays positive, which a logarithm or a root needs.
    least = x[0] / 1e6 if x[0] >= 0 else x[0] - 10 * np.ptp(x)
    ends = np.concatenate([[least], x, [x[-1] + 10 * np.ptp(x)]])
    above = np.tile(np.searchsorted(y, wanted), 2)
    low, high = ends[above], ends[above + 1]
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        at_start, at_end = np.split(rising(middle), 2)
        is_below = np.concatenate([at_start < wanted, at_end <= wanted])
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return np.mean(np.split((low + high) / 2, 2), axis=0)


def _distinct_pairs(source: Column, derived: Column) -> Sequence[np.ndarray]:
    """Return the source's distinct places in X, ascending, and the derived column's at each."""
    known = np.isfinite(source.encoded) & np.isfinite(derived.encoded)
    x, first = np.unique(source.encoded[known], return_index=True)
    return x, derived.encoded[known][first]
