"""The containers for pandas frames."""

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
    """A pandas frame. Its batches keep every dtype, and have a fresh RangeIndex."""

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
            instance_row = with_levels_of(self.native, pool)
            donor_rows = with_levels_of(instance_row, self.native.take(rows))
            pool = pd.concat([donor_rows, instance_row], ignore_index=True)
        return self._take_cells((series for _, series in pool.items()), sources)

    def shuffle(self, donors: np.ndarray) -> pd.DataFrame:
        return self._take_cells(map(self.series, range(self.n_columns)), donors)

    def _take_cells(self, columns: Iterable[pd.Series], donors: np.ndarray) -> pd.DataFrame:
        """Return a frame whose cell (i, j) is row ``donors[i, j]`` of column j."""
        cells = (
            column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
            for column in columns
        )
        return self._frame(array.take(rows) for array, rows in zip(cells, donors.T, strict=True))

    def _filled(self, j: int, fill: Fill) -> Any:
        return _in_dtype_of(fill.values, self.series(j))[fill.order]

    def _frame(self, columns: Iterable[Any]) -> pd.DataFrame:
        # pandas would infer strings or dates in a bare array of objects.
        arrays = (_as_series(cells) if cells.dtype.kind == "O" else cells for cells in columns)
        batch = pd.DataFrame(dict(enumerate(arrays)))
        batch.columns = self.native.columns
        return batch


def is_same_type(a: Any, b: Any) -> bool:
    """Return whether two dtypes are the same, but for the levels that a category has."""
    if isinstance(a, pd.CategoricalDtype) and isinstance(b, pd.CategoricalDtype):
        return bool(a.categories.dtype == b.categories.dtype)
    return bool(a == b)


def with_levels_of(pattern: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with each category's levels as in ``pattern``, followed by any new ones."""
    given = frame
    for j, (wanted, actual) in enumerate(zip(pattern.dtypes, frame.dtypes, strict=True)):
        if not (
            isinstance(wanted, pd.CategoricalDtype) and isinstance(actual, pd.CategoricalDtype)
        ):
            continue
        if actual.ordered == wanted.ordered and actual.categories.equals(wanted.categories):
            continue
        cells = given.iloc[:, j].array
        dtype = _with_new_levels(wanted, cells.dropna().unique().tolist())
        frame = frame.copy(deep=False) if frame is given else frame
        frame.isetitem(j, cells.set_categories(dtype.categories, ordered=dtype.ordered))
    return frame


def _with_new_levels(dtype: pd.CategoricalDtype, values: list[Any]) -> pd.CategoricalDtype:
    """Add any new values as the last levels, since some models read a category by its codes."""
    new = [value for value in dict.fromkeys(values) if value not in dtype.categories]
    if not new:
        return dtype
    if dtype.categories.dtype.kind in "iu":  # A row that is a Series holds its integers as floats.
        new = [int(v) if isinstance(v, float) and v.is_integer() else v for v in new]
    return pd.CategoricalDtype(dtype.categories.append(pd.Index(new)), dtype.ordered)


def _as_series(cells: Any) -> pd.Series:
    return pd.Series(cells, dtype=cells.dtype, copy=False)


def _in_dtype_of(values: np.ndarray, like: pd.Series) -> Any:
    """Return values as an array of a column's dtype, widened only if they do not fit it."""
    dtype = like.dtype
    if dtype == object:  # noqa: E721
        return as_objects(values, like.to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind in "iubf":
        wide_enough = holding_dtype(dtype, values)
        return (as_numbers(values) if wide_enough.kind == "f" else values).astype(wide_enough)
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


class ArrowDictionaryContainer(Container):
    """A pandas frame with Arrow categories, as ``read_parquet(dtype_backend="pyarrow")`` gives.

    pandas can do little with such a column. So rows are built with pandas' own categories, and
    converted back to Arrow's for the model.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame, frame.columns.tolist())
        self._dictionaries = {j: t for j, t in enumerate(frame.dtypes) if is_dictionary(t)}
        converted = frame.copy(deep=False)
        for j in self._dictionaries:
            converted.isetitem(j, as_categorical(frame.iloc[:, j]).array)
        self.converted = PandasContainer(converted)

    def row_labels(self, rows: np.ndarray) -> list[Any]:
        return self.converted.row_labels(rows)

    def objects(self) -> np.ndarray:
        return self.converted.objects()

    def series(self, j: int) -> pd.Series:
        return self.converted.series(j)

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> pd.DataFrame:
        return self._restored(self.converted.build(rows, fills))

    def mix(self, instance: Self, donors: np.ndarray) -> pd.DataFrame:
        return self._restored(self.converted.mix(instance.converted, donors))

    def _restored(self, batch: pd.DataFrame) -> pd.DataFrame:
        batch = batch.copy(deep=False)
        for j, dtype in self._dictionaries.items():
            batch.isetitem(j, _as_dictionary(batch.iloc[:, j], dtype))
        return batch


def is_dictionary(dtype: Any) -> bool:
    """Return whether a dtype is Arrow's type for a category, which Arrow calls a dictionary."""
    if not isinstance(dtype, pd.ArrowDtype):
        return False
    import pyarrow as pa

    return bool(pa.types.is_dictionary(dtype.pyarrow_dtype))


def as_categorical(series: pd.Series) -> pd.Series:
    import pyarrow as pa

    return pd.Series(pa.array(series).to_pandas().array, index=series.index, name=series.name)


def _as_dictionary(series: pd.Series, dtype: pd.ArrowDtype) -> Any:
    import pyarrow as pa

    cells, arrow_type = pa.array(series), dtype.pyarrow_dtype
    # New levels may need wider codes than X has.
    codes = max(arrow_type.index_type, cells.type.index_type, key=lambda codes: codes.bit_width)
    wanted = pa.dictionary(codes, arrow_type.value_type, arrow_type.ordered)
    return pd.arrays.ArrowExtensionArray(cells.cast(wanted))
