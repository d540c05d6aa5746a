"""pandas frames."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.data.containers.base import (
    Container,
    Fill,
    as_numbers,
    as_objects,
    gather_donors,
    holding_dtype,
)


class PandasContainer(Container):
    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame, frame.columns.tolist())
        self._series: dict[int, pd.Series] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_series": {}}

    def row_labels(self, rows: np.ndarray) -> list[Any]:
        return self.native.index.take(rows).tolist()

    def objects(self) -> np.ndarray:
        return self.native.to_numpy(dtype=object, copy=True)

    def series(self, j: int) -> pd.Series:
        if j not in self._series:
            self._series[j] = self.native.iloc[:, j]
        return self._series[j]

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> pd.DataFrame:
        if len(fills) == self.n_columns:  # Several times quicker than replacing each in turn.
            return self._frame(self._filled(j, fills[j]) for j in range(self.n_columns))
        batch = self.native.take(rows)
        batch.index = pd.RangeIndex(len(rows))
        if fills:
            batch = batch.copy(deep=False)  # pandas 2 warns on writing to the result of take.
        for j, fill in fills.items():
            batch.isetitem(j, _as_series(self._filled(j, fill)))
        return batch

    def mix(self, instance: Self, donors: np.ndarray) -> pd.DataFrame:
        rows, sources = gather_donors(donors, self.n_rows)
        pool = instance.native
        if len(rows):
            # Categories whose levels differ would be joined as objects.
            own = with_levels_of(self.native, pool)
            pool = pd.concat([with_levels_of(own, self.native.take(rows)), own], ignore_index=True)
        return self._taken((series for _, series in pool.items()), sources)

    def shuffle(self, donors: np.ndarray) -> pd.DataFrame:
        return self._taken(map(self.series, range(self.n_columns)), donors)

    def _taken(self, columns: Iterable[pd.Series], donors: np.ndarray) -> pd.DataFrame:
        cells = (
            one.to_numpy() if isinstance(one.dtype, np.dtype) else one.array for one in columns
        )
        return self._frame(own.take(rows) for own, rows in zip(cells, donors.T, strict=True))

    def _filled(self, j: int, fill: Fill) -> Any:
        return _encode(fill.values, self.series(j))[fill.order]

    def _frame(self, columns: Iterable[Any]) -> pd.DataFrame:
        # pandas would infer strings or dates in a bare array of objects.
        held = (_as_series(cells) if cells.dtype.kind == "O" else cells for cells in columns)
        batch = pd.DataFrame(dict(enumerate(held)))
        batch.columns = self.native.columns
        return batch


def is_same_type(a: Any, b: Any) -> bool:
    """Return whether two dtypes are the same, but for the levels that a category has."""
    if isinstance(a, pd.CategoricalDtype) and isinstance(b, pd.CategoricalDtype):
        return bool(a.categories.dtype == b.categories.dtype)
    return bool(a == b)


def with_levels_of(pattern: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with each category's levels as in ``pattern``, and then its new ones."""
    given = frame
    for j, (wanted, own) in enumerate(zip(pattern.dtypes, frame.dtypes, strict=True)):
        if not (isinstance(wanted, pd.CategoricalDtype) and isinstance(own, pd.CategoricalDtype)):
            continue
        if own.ordered == wanted.ordered and own.categories.equals(wanted.categories):
            continue
        cells = given.iloc[:, j].array
        dtype = _with_new_levels(wanted, cells.dropna().unique().tolist())
        frame = frame.copy(deep=False) if frame is given else frame
        frame.isetitem(j, cells.set_categories(dtype.categories, ordered=dtype.ordered))
    return frame


def _with_new_levels(dtype: pd.CategoricalDtype, values: list[Any]) -> pd.CategoricalDtype:
    """New levels go last, as some models read a category by its codes."""
    new = [value for value in dict.fromkeys(values) if value not in dtype.categories]
    if not new:
        return dtype
    if dtype.categories.dtype.kind in "iu":  # A row that is a Series holds its integers as floats.
        new = [int(v) if isinstance(v, float) and v.is_integer() else v for v in new]
    return pd.CategoricalDtype(dtype.categories.append(pd.Index(new)), dtype.ordered)


def _as_series(cells: Any) -> pd.Series:
    return pd.Series(cells, dtype=cells.dtype, copy=False)


def _encode(values: np.ndarray, like: pd.Series) -> Any:
    dtype = like.dtype
    if dtype == object:  # noqa: E721
        return as_objects(values, like.to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind in "iubf":
        held = holding_dtype(dtype, values)
        return (as_numbers(values) if held.kind == "f" else values).astype(held)
    if pd.api.types.is_integer_dtype(dtype) and hasattr(dtype, "numpy_dtype"):
        present = values[~pd.isna(values)]
        if holding_dtype(dtype.numpy_dtype, present) != dtype.numpy_dtype:
            return pd.array(as_numbers(values), dtype="Float64")
    missing = pd.isna(values)
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = _with_new_levels(dtype, values[~missing].tolist())
    if dtype.kind in "mM" and not missing.all():
        return pd.Series(list(values)).astype(dtype).array
    return pd.array(
        [None if absent else v for v, absent in zip(values.tolist(), missing, strict=True)], dtype
    )
