"""X as the analyses see it: named features and typed columns, from which batches are built."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.copying import copy_with
from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import is_missing, printable
from pdlime_widgets.core.options import is_integer, is_listlike, plain
from pdlime_widgets.data.column import CategoryColumn, Column, read_column
from pdlime_widgets.data.containers import OWN, Container, Fill, SparseContainer, wrap
from pdlime_widgets.data.containers.one_hot import DROPPED, OneHot, OneHotContainer
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.offset_column import OffsetColumn

_CACHED_CELLS = 60_000_000
"""The cache of a table's columns is emptied when it holds more cells than this."""


@dataclass(frozen=True)
class Feature:
    """One or more columns of X that an analysis sets, keeps or replaces together."""

    key: Any  # What users and results call it: a column's name or position, or a group's name
    name: str  # The name that is shown to people
    columns: tuple[int, ...]  # Its positions in the table

    @property
    def position(self) -> int:
        """The position of its only column. This raises `InputError` for a group."""
        if len(self.columns) > 1:
            raise InputError(f"{self.name} is a group of columns. Choose one of them.")
        return self.columns[0]


class Table:
    """A copy of the user's X, or of some rows with the same columns.

    After `merged`, the table's columns are not quite the model's: a one-hot set is one column, and
    an exposure column is hidden. Batches always have the model's columns, in X's own container.

    Attributes
    ----------
    keys : list
        What results call each column: its name, or its position if there are no names.
    names : list of str
        The names that are shown to people.
    chosen_categories, model_categories : set of int
        The columns that the user, and the model, take as categories.
    derived : DerivedColumns
        The columns that are computed from others. Every method that builds rows recomputes them.
    weights : ndarray of shape (rows,), or None
        Only X itself has weights. Tables made from it have none.
    offset : ndarray of shape (rows,), or None
        What is added to each row's score. A row keeps its offset in any table.
    """

    def __init__(
        self,
        X: Any,
        *,
        feature_names: Sequence[str] | None = None,
        categorical: Any = None,
        model_categories: Sequence[Any] = (),
    ) -> None:
        self.container: Container = wrap(X).copy()
        if not self.n_rows or not self.n_columns:
            raise InputError(
                f"X has {self.n_rows} rows and {self.n_columns} columns. Pass at least one of each."
            )
        given_names = _check_names(feature_names, self.n_columns)
        labels = self.container.names or given_names
        self.keys: list[Any] = labels or list(range(self.n_columns))
        self.names = [
            printable(str(n)) for n in given_names or labels or (f"x{j}" for j in self.keys)
        ]
        if repeated := [name for name, n in Counter(self.keys).items() if n > 1]:
            raise InputError(f"More than one column is called {repeated[0]!r}. Rename them.")
        self.weights: np.ndarray | None = None
        self.offset: np.ndarray | None = None
        self.offset_column: OffsetColumn | None = None
        self.derived = DerivedColumns()
        self._unmerged: Table | None = None
        self._positions = {_lookup_key(name): j for j, name in enumerate(self.names)}
        self._positions.update({_lookup_key(key): j for j, key in enumerate(self.keys)})
        # A column may be labelled None, but elsewhere a feature of None means "no feature".
        self.keys = ["None" if key is None else key for key in self.keys]
        self.chosen_categories = self._check_categorical(categorical)
        positions = (
            j if is_integer(j) else self._positions.get(_lookup_key(j), -1)
            for j in model_categories
        )
        self.model_categories = {int(j) for j in positions if 0 <= j < self.n_columns}
        self._columns: dict[int, Column] = {}
        self._last_subset: tuple[np.ndarray, Table] | None = None
        self._taken_from: tuple[Table, np.ndarray] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # `copy.copy` uses this too, so a copy starts with empty caches.
        state = dict(vars(self))
        state.update(_columns={}, _last_subset=None, _taken_from=None)
        state.pop("features", None)
        return state

    @property
    def n_rows(self) -> int:
        return self.container.n_rows

    @property
    def n_columns(self) -> int:
        return self.container.n_columns

    @property
    def inputs(self) -> "Table":
        """The same rows with the model's own columns, as they were before `merged`."""
        return self._unmerged or self

    @property
    def sources(self) -> np.ndarray:
        """For each of the model's columns, its column in this table; −1 for the exposure."""
        merged = self.container
        return merged.sources if isinstance(merged, OneHotContainer) else np.arange(self.n_columns)

    def one_hot(self, j: int) -> OneHot | None:
        """Return the one-hot set that column j stands for, or None if it is an ordinary column."""
        part = self.container.parts[j] if isinstance(self.container, OneHotContainer) else None
        return part if isinstance(part, OneHot) else None

    def merged(self, sets: Sequence[OneHot], exposure: int | None) -> "Table":
        """Return the table with each one-hot set as one column, and the exposure hidden."""
        if not sets and exposure is None:
            return self
        if any(exposure in one_hot.columns for one_hot in sets):
            raise InputError(f"{self.names[exposure or 0]} is the exposure, and no one-hot column.")
        merged = OneHotContainer(self.container, sets, exposure)
        parts, sources = merged.parts, merged.sources
        return copy_with(
            self,
            container=merged,
            keys=[p.name if isinstance(p, OneHot) else self.keys[p] for p in parts],
            names=[
                printable(str(p.name)) if isinstance(p, OneHot) else self.names[p] for p in parts
            ],
            chosen_categories={int(sources[j]) for j in self.chosen_categories} - {-1},
            model_categories={int(sources[j]) for j in self.model_categories} - {-1},
            _positions={_lookup_key(one_hot.name): parts.index(one_hot) for one_hot in sets},
            _unmerged=self,
        )

    def with_derived(self, derived: DerivedColumns) -> "Table":
        return copy_with(self, derived=derived, _columns=dict(self._columns))

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.container, SparseContainer)

    @cached_property
    def features(self) -> list[Feature]:
        """Every column but the derived ones. It is lazy, as a sparse matrix may have a million."""
        return [self.feature_at(j) for j in range(self.n_columns) if j not in self.derived]

    def feature(self, key: Any) -> Feature:
        return self.feature_at(self.position(key))

    def feature_at(self, j: int) -> Feature:
        return Feature(self.keys[j], self.names[j], (j,))

    def column_of(self, feature: Feature) -> Column:
        return self.column(feature.position)

    def position(self, feature: Any) -> int:
        """Return the column that a user names. The name of a dummy column gives its one-hot set."""
        if (j := self._find(feature)) is None:
            raise InputError(f"X has no feature {feature!r}. {suggest(feature, self.keys)}")
        if j < 0:
            raise InputError(f"{feature!r} is the exposure, which is held at 1. Choose another.")
        return j

    def _find(self, feature: Any) -> int | None:
        with suppress(KeyError, TypeError):
            return self._positions[_lookup_key(feature)]
        if self._unmerged is not None:
            with suppress(InputError):
                return int(self.sources[self._unmerged.position(feature)])
        elif is_integer(feature) and not any(map(is_integer, self.keys)):
            return int(feature) if 0 <= feature < self.n_columns else None
        return None

    def dummy_level(self, key: Any) -> str | None:
        """Return the level that a dummy column's name stands for, or None for any other name."""
        one_hot = self.one_hot(self.position(key))
        if one_hot is None or _lookup_key(key) in self._positions:
            return None
        return one_hot.levels[one_hot.columns.index(self.inputs.position(key))]

    def checked(self, key: Any, value: Any, otherwise: Any = None) -> Any:
        """Check a user's value for a feature, and return it as `Column.check` does.

        The feature may be a dummy column. Then 1 means its level, and 0 means another level:
        ``otherwise`` if that is a different one, or else the level that has no column.
        """
        column, level = self.column(self.position(key)), self.dummy_level(key)
        if level is None or isinstance(value, str) or is_missing(value) or value not in (0, 1):
            return column.check(value)
        assert isinstance(column, CategoryColumn)
        if value or otherwise not in (None, level):
            return level if value else otherwise
        return column.check(DROPPED) if DROPPED in column.levels else None

    def positions(self, features: Any) -> list[int]:
        """Return the distinct columns that a list of features, or a single one, names."""
        is_label = isinstance(features, tuple) and features in self.keys
        several = is_listlike(features) and not is_label
        return list(dict.fromkeys(map(self.position, features if several else [features])))

    def column(self, j: int) -> Column:
        column = self._columns.get(j)
        if column is None:
            series = self.container.series(j)
            column = read_column(
                self.names[j],
                series,
                categorical=j in self.chosen_categories,
                model_category=j in self.model_categories,
            )
            if len(self._columns) * self.n_rows > _CACHED_CELLS:
                self._columns = {}
            self._columns[j] = column
        return column

    def batch(self, rows: Any = None, fills: Mapping[int, Fill] | None = None) -> Any:
        """Return some rows (all by default) as the model takes them, with ``fills`` written in."""
        rows = np.arange(self.n_rows) if rows is None else np.asarray(rows, dtype=np.intp)
        fills = self.with_sources(fills or {})
        return self.container.build(rows, fills | self.derived.fills(self.container, rows, fills))

    def one_to_one_source(self, j: int) -> int | None:
        return self.derived.one_to_one_source(j)

    def with_sources(self, fills: Mapping[int, Fill]) -> dict[int, Fill]:
        return self.derived.with_sources(self.container, fills)

    def derived_fills(self, rows: Any, fills: Mapping[int, Fill]) -> dict[int, Fill]:
        return self.derived.fills(self.container, np.asarray(rows, dtype=np.intp), fills)

    def take(self, rows: Any, fills: Mapping[int, Fill] | None = None) -> "Table":
        """Do as `batch`, but return a table."""
        other = self.like(self.batch(rows, fills))
        other.offset = self.offsets(slice(None) if rows is None else np.asarray(rows, np.intp))
        if rows is not None and not fills:
            other._taken_from = self, np.array(rows, dtype=np.intp)  # noqa: SLF001
        return other

    def rows_in(self, other: "Table") -> np.ndarray | None:
        """Return these rows' positions in another table, if they were taken from it unchanged."""
        if self._taken_from is not None and self._taken_from[0] is other:
            return self._taken_from[1]
        return None

    def offsets(self, rows: np.ndarray | slice) -> np.ndarray | None:
        return None if self.offset is None else self.offset[rows]

    def subset(self, rows: np.ndarray) -> "Table":
        """Do as `take`, but return the same table as last time if the rows are the same.

        Caches that are keyed by the table, such as that of its encoded rows, then stay valid.
        """
        if len(rows) == self.n_rows and np.array_equal(rows, np.arange(self.n_rows)):
            return self
        last = self._last_subset
        if last is None or not np.array_equal(last[0], rows):
            self._last_subset = last = rows.copy(), self.take(rows)
        return last[1]

    def like(self, batch: Any) -> "Table":
        """Return a batch as a table with these columns. Its rows get the first row's offset."""
        other = copy_with(self, container=self.container.like(batch), weights=None)
        other.offset = self.offsets(np.zeros(other.n_rows, dtype=np.intp))
        return other

    def mix(self, instance: "Table", donors: np.ndarray) -> Any:
        """Return a batch whose cell (i, j) comes from row ``donors[i, j]`` of this table.

        Where that is `OWN`, the cell comes from ``instance``, a table of one row.
        """
        mix = partial(self.container.mix, instance.container)
        return self.derived.mix(self.container, mix, donors)

    def mix_rows(self, instance: "Table", rows: np.ndarray, kept: np.ndarray) -> Any:
        """Return a batch of these rows, with the instance's cells where ``kept`` is true."""
        if self.derived:
            return self.mix(instance, np.where(kept, OWN, rows[:, None]))
        return self.container.mix_rows(instance.container, rows, kept)

    def with_mixed_rows(self, donors: np.ndarray) -> Any:
        """Return a batch of all the rows, followed by rows that are mixed as in `mix`."""
        unchanged = np.broadcast_to(np.arange(self.n_rows)[:, None], (self.n_rows, self.n_columns))
        donors = np.vstack([unchanged, donors])
        return self.derived.mix(self.container, self.container.shuffle, donors)

    def edited(self, row: int, values: Mapping[int, Any]) -> "Table":
        """Return one row as a table, with checked values in some of its columns."""
        fills = {j: Fill(self.column(j).array([value])) for j, value in values.items()}
        return self.take([row], fills)

    def _check_categorical(self, categorical: Any) -> frozenset[int]:
        if categorical is None:
            return frozenset()
        # A mask such as X.dtypes == int says by its labels which column each flag is for.
        if isinstance(categorical, pd.Series) and set(categorical.index) == set(self.keys):
            categorical = categorical.loc[self.keys]
        flags = [plain(flag) for flag in categorical] if is_listlike(categorical) else []
        if len(flags) == self.n_columns and all(isinstance(flag, bool) for flag in flags):
            return frozenset(np.flatnonzero(flags).tolist())
        return frozenset(self.positions(categorical))


def _lookup_key(key: Any) -> Any:
    """Return a dict key for a column's label, under which 1, 1.0 and True differ and NaN works."""
    key = plain(key)
    return (type(key), repr(key)) if isinstance(key, bool | float) else key


def _check_names(feature_names: Any, n_columns: int) -> list[Any] | None:
    if feature_names is None:
        return None
    names = [plain(name) for name in feature_names] if is_listlike(feature_names) else []
    if len(names) != n_columns:
        raise InputError(
            f"feature_names lists {len(names)} names, but X has {n_columns} columns. "
            "Pass one name for each column."
        )
    return names


def evenly_spaced(items: np.ndarray, most: int) -> np.ndarray:
    """Return up to ``most`` of the items, from the first to the last."""
    return items[np.unique(np.linspace(0, len(items) - 1, most).astype(int))]


def sample_rows(candidates: int | np.ndarray, most: int | None, seed: int) -> np.ndarray:
    """Return up to ``most`` random rows, in order. ``candidates`` is their number, or a list."""
    rows = np.arange(candidates) if isinstance(candidates, int) else candidates
    if most is None or len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
