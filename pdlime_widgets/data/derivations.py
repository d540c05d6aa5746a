"""Keeps derived columns consistent with their sources in synthetic rows.

A derived column is a function of other columns, as ``age_sq`` is of ``age``. When an analysis
changes a source, the derived column is recomputed before the model sees the row. The package
`derived` finds such columns, or reads them from the user.
"""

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
"""A rounded column is still one-to-one if no value covers more of its source's range than this."""

_BISECTION_STEPS = 40


@dataclass(frozen=True, eq=False)
class Derivation:
    """How one derived column is computed."""

    column: int  # Its position in the table
    sources: tuple[int, ...]  # The columns that it is computed from. They may be derived too.
    compute: Callable[[Container], Fill]  # It takes rows, and returns the column's value for each.
    in_table: Mapping[int, Column]  # The column and its sources, with their values in X


class DerivedColumns:
    """The derived columns of a table. ``j in derived`` says whether column j is one.

    Attributes
    ----------
    derivations : list of Derivation
        They are sorted so that each comes after those that it is computed from.
    roots : dict of int → tuple of int
        For each derived column, its ultimate sources: those that are not derived themselves.
    """

    def __init__(self, derivations: Iterable[Derivation] = ()) -> None:
        by_column = {derivation.column: derivation for derivation in derivations}
        order = TopologicalSorter({j: by_column[j].sources for j in sorted(by_column)})
        self.derivations = [by_column[j] for j in order.static_order() if j in by_column]
        self._in_table: dict[int, Column] = {}
        self.roots: dict[int, tuple[int, ...]] = {}
        for derivation in self.derivations:
            self._in_table.update(derivation.in_table)
            self.roots[derivation.column] = tuple(sorted(self.roots_of(derivation.sources)))

    def __bool__(self) -> bool:
        return bool(self.roots)

    def __contains__(self, column: int) -> bool:
        return column in self.roots

    def roots_of(self, columns: Iterable[int]) -> list[int]:
        """Return the distinct roots of some columns. One that is not derived is its own root."""
        return list(dict.fromkeys(root for j in columns for root in self.roots.get(j, (j,))))

    @property
    def of_several_sources(self) -> list[int]:
        """The derived columns that have more than one root, such as a ratio."""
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
        """Recompute the derived columns that depend on some changes to some rows of a table."""
        fills: dict[int, Fill] = {}
        changed_rows: Container | None = None
        written: set[int] = set()
        for derivation in self._stale(changes):
            # Build the rows again only if this column reads one that has just been recomputed.
            if changed_rows is None or (fills.keys() - written) & set(derivation.sources):
                changed_rows = table.like(table.build(rows, {**changes, **fills}))
                written = set(fills)
            fills[derivation.column] = derivation.compute(changed_rows)
        return fills

    def one_to_one_source(self, j: int) -> int | None:
        """Return derived column j's only root, if j's value determines it, or else None."""
        roots = self.roots.get(j, ())
        if len(roots) == 1 and _is_one_to_one(self._in_table[roots[0]], self._in_table[j]):
            return roots[0]
        return None

    def with_sources(self, table: Container, changes: Mapping[int, Fill]) -> dict[int, Fill]:
        """Return the changes, plus a change to the source of each one-to-one column in them."""
        fills = dict(changes)
        for j in changes.keys() & self.roots.keys():
            sources_are_unset = fills.keys().isdisjoint(self.roots[j])
            if sources_are_unset and (source := self.one_to_one_source(j)) is not None:
                fills[source] = self._source_fill(table, source, j, fills[j])
        return fills

    def _source_fill(self, table: Container, source: int, j: int, fill: Fill) -> Fill:
        """Return the values of the source at which derived column j has the values in ``fill``."""
        source_column, column = self._in_table[source], self._in_table[j]

        def forward(encoded: np.ndarray) -> np.ndarray:
            changes = {source: decoded_fill(source_column, encoded)}
            values, order = self.fills(table, np.zeros(len(encoded), dtype=np.intp), changes)[j]
            return column.encode(values)[order]

        encoded = _invert(source_column, column, forward, column.encode(fill.values))
        values, order = decoded_fill(source_column, encoded)
        return Fill(values[order], fill.order)

    def mix(self, table: Container, mix: Callable[[np.ndarray], Any], donors: np.ndarray) -> Any:
        """Return ``mix(donors)``, a batch of cells from several rows, with derived cells to match.

        A derived cell comes from the same row as its sources. Where they come from different rows,
        it is recomputed.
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


def encode_series(column: Column, series: pd.Series) -> np.ndarray:
    """Encode a Series of values as a column would. They may include levels that it lacks."""
    if column.kind == "number":
        return series.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(series)
    # A missing value has the code -1, and so takes the None at the end.
    return column.encode([*(column.check(value, strict=False) for value in distinct), None])[codes]


def decoded_fill(column: Column, encoded: np.ndarray) -> Fill:
    """Return the fill that writes these encoded values to a column. NaN means missing."""
    if column.kind == "number":
        return Fill(column.decode(encoded))
    distinct, order = np.unique(encoded, return_inverse=True)
    present = distinct[~np.isnan(distinct)]
    missing = [None] * (len(distinct) - len(present))
    return Fill(column.array([*column.decode(present), *missing]), order)


def _is_one_to_one(source: Column, derived: Column) -> bool:
    """Return whether the derived column's value determines the source's, apart from rounding."""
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
    """Return the source's encoded values at which a one-to-one derived column has the ``wanted``.

    ``forward`` computes the derived column from the source. A value that X holds gets its real
    source. Any other is found by bisection, or, if the function is not monotonic, is given the
    source of the nearest real value.
    """
    x, y = _distinct_pairs(source, derived)
    order = np.argsort(y, kind="stable")
    midpoints = (y[order][1:] + y[order][:-1]) / 2
    nearest = order[np.searchsorted(midpoints, wanted)]
    encoded = np.where(np.isnan(wanted), np.nan, x[nearest])
    unseen = np.flatnonzero(np.isfinite(wanted) & (y[nearest] != wanted))
    rises = np.diff(y)
    if "category" in (source.kind, derived.kind) or rises.min() < 0 < rises.max():
        return encoded
    if len(unseen):
        sign = np.sign(y[-1] - y[0])
        encoded[unseen] = _bisect(lambda at: sign * forward(at), sign * wanted[unseen], x, sign * y)
    return encoded


def _bisect(
    rising: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Solve ``rising(source) = wanted``, starting from the known points ``x`` and ``y``.

    Rounding makes the function flat around each value, so this finds both ends of the flat part,
    and returns its middle.
    """
    # Beyond the range of X, a positive source stays positive, which a logarithm or a root needs.
    least = x[0] / 1e6 if x[0] >= 0 else x[0] - 10 * np.ptp(x)
    ends = np.concatenate([[least], x, [x[-1] + 10 * np.ptp(x)]])
    above = np.tile(np.searchsorted(y, wanted), 2)
    low, high = ends[above], ends[above + 1]
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        at_start, at_end = np.split(rising(middle), 2)
        is_below = np.concatenate([at_start < wanted, at_end <= wanted])
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return np.mean(np.split((low + high) / 2, 2), axis=0)


def _distinct_pairs(source: Column, derived: Column) -> Sequence[np.ndarray]:
    """Return the source's distinct encoded values, ascending, and the derived column's at each."""
    known = np.isfinite(source.encoded) & np.isfinite(derived.encoded)
    x, first = np.unique(source.encoded[known], return_index=True)
    return x, derived.encoded[known][first]
