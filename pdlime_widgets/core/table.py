"""X, as the engines see it: named features, typed columns, and batches for the model."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.core.column import Column, read_column
from pdlime_widgets.core.containers import Container, Fill, SparseContainer, wrap
from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.features import Feature
from pdlime_widgets.core.options import is_integer, is_listlike, plain

_CACHED_CELLS = 60_000_000


class Table:
    """A view of the user's X that never changes it.

    Attributes
    ----------
    keys : list
        What results call each column: its name, or its position where there are no names.
    names : list of str
        What people read.
    """

    def __init__(
        self, X: Any, *, feature_names: Sequence[str] | None = None, categorical: Any = None
    ) -> None:
        self.container: Container = wrap(X)
        if not self.n_rows or not self.n_columns:
            raise InputError(
                f"X has {self.n_rows} rows and {self.n_columns} columns. Pass at least one of each."
            )
        given = _check_names(feature_names, self.n_columns)
        named = self.container.names or given
        self.keys: list[Any] = named or list(range(self.n_columns))
        self.names = [str(name) for name in given or named or (f"x{j}" for j in self.keys)]
        if repeated := [name for name, n in Counter(self.keys).items() if n > 1]:
            raise InputError(f"More than one column is called {repeated[0]!r}. Rename them.")
        self._positions = {name: j for j, name in enumerate(self.names)}
        self._positions.update({key: j for j, key in enumerate(self.keys)})
        self._categorical = self._check_categorical(categorical)
        self._columns: dict[int, Column] = {}
        self._subset: tuple[np.ndarray, Table] | None = None

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {**self.__dict__, "_columns": {}, "_subset": None}
        state.pop("features", None)
        return state

    @property
    def n_rows(self) -> int:
        return self.container.n_rows

    @property
    def n_columns(self) -> int:
        return self.container.n_columns

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.container, SparseContainer)

    @cached_property
    def features(self) -> list[Feature]:
        """Listed on first use, as a sparse matrix can have a million columns."""
        return list(map(self.feature_at, range(self.n_columns)))

    def feature(self, key: Any) -> Feature:
        """Return the feature that a user names, or raise."""
        return self.feature_at(self.position(key))

    def feature_at(self, j: int) -> Feature:
        """Return the feature that holds column j."""
        return Feature(self.keys[j], self.names[j], (j,))

    def column_of(self, feature: Feature) -> Column:
        """Return a feature's values."""
        return self.column(feature.position)

    def position(self, feature: Any) -> int:
        """Return the column that a user's feature names."""
        try:
            if not isinstance(feature, bool | float):
                return self._positions[feature]
        except (KeyError, TypeError):
            by_position = is_integer(feature) and not any(map(is_integer, self.keys))
            if by_position and 0 <= feature < self.n_columns:
                return int(feature)
        raise InputError(f"X has no feature {feature!r}. {suggest(feature, self.keys)}")

    def positions(self, features: Any) -> list[int]:
        """Return the distinct columns that a list of features, or a single one, names."""
        several = is_listlike(features) and not (
            isinstance(features, tuple) and features in self.keys
        )
        return list(dict.fromkeys(map(self.position, features if several else [features])))

    def column(self, j: int) -> Column:
        column = self._columns.get(j)
        if column is None:
            series = self.container.series(j)
            column = read_column(self.names[j], series, categorical=j in self._categorical)
            if len(self._columns) * self.n_rows > _CACHED_CELLS:
                self._columns = {}
            self._columns[j] = column
        return column

    def batch(self, rows: Any = None, fills: Mapping[int, Fill] | None = None) -> Any:
        """Return rows (all by default) as the model takes them, with columns overwritten."""
        rows = np.arange(self.n_rows) if rows is None else np.asarray(rows, dtype=np.intp)
        return self.container.build(rows, fills or {})

    def take(self, rows: Any, fills: Mapping[int, Fill] | None = None) -> "Table":
        return self.like(self.batch(rows, fills))

    def subset(self, rows: np.ndarray) -> "Table":
        """Take rows. Asking again gives the same table, so what was learnt of it can be reused."""
        if len(rows) == self.n_rows and np.array_equal(rows, np.arange(self.n_rows)):
            return self
        last = self._subset
        if last is None or not np.array_equal(last[0], rows):
            self._subset = last = rows.copy(), self.take(rows)
        return last[1]

    def like(self, X: Any) -> "Table":
        """Return a table of other rows with these columns."""
        other = copy.copy(self)
        other.container = wrap(X)
        return other

    def mix(self, instance: "Table", donors: np.ndarray) -> Any:
        """Return a batch whose cell (i, j) is row ``donors[i, j]``'s, or the instance's (OWN)."""
        return self.container.mix(instance.container, donors)

    def edited(self, row: int, values: Mapping[int, Any]) -> "Table":
        """Return one row, with checked values in place of some of its own."""
        fills = {j: Fill(self.column(j).array([value])) for j, value in values.items()}
        return self.take([row], fills)

    def _check_categorical(self, categorical: Any) -> frozenset[int]:
        if categorical is None:
            return frozenset()
        flags = [plain(flag) for flag in categorical] if is_listlike(categorical) else []
        if len(flags) == self.n_columns and all(isinstance(flag, bool) for flag in flags):
            return frozenset(np.flatnonzero(flags).tolist())
        return frozenset(self.positions(categorical))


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
    """Return up to ``most`` of the rows, chosen at random but kept in order."""
    rows = np.arange(candidates) if isinstance(candidates, int) else candidates
    if most is None or len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
