"""The container for Polars frames, Arrow tables, and any other frame that narwhals supports."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.data.containers.base import (
    Container,
    Fill,
    as_numbers,
    gather_donors,
    holding_dtype,
)


def wrap_frame(X: Any) -> Container:
    try:
        frame = nw.from_native(X, eager_only=True)
    except TypeError as error:
        remedy = (
            "Call .collect() on it first."
            if hasattr(X, "collect")
            else "Pass a pandas or Polars frame, a NumPy array or a SciPy sparse matrix."
        )
        raise InputError(f"X is a {type(X).__name__}, not a table in memory. {remedy}") from error
    return FrameContainer(frame.to_native(), frame.columns)


class FrameContainer(Container):
    names: list[str]

    @property
    def _frame(self) -> Any:
        return nw.from_native(self.native, eager_only=True)

    def copy(self) -> Container:
        return self.like(self._frame.clone().to_native())

    def like(self, batch: Any) -> Container:
        return FrameContainer(batch, self.names)

    def series(self, j: int) -> pd.Series:
        column = self._frame.get_column(self.names[j])
        dtype = column.dtype
        if dtype == nw.Enum:
            return pd.Series(pd.Categorical(column.to_list(), dtype.categories, ordered=True))
        if dtype == nw.Categorical and column.null_count():
            # Arrow's conversion to NumPy would put a level in place of each missing value.
            return pd.Series(column.to_list(), dtype=object)
        if dtype == nw.Datetime and dtype.time_zone:
            utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
            return pd.Series(utc).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
        if dtype.is_integer() and column.null_count():
            return pd.Series(column.to_numpy()).astype("Int64")
        values = column.to_numpy()
        return pd.Series(values, dtype=object if values.dtype.kind in "OU" else None)

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> Any:
        columns = [self._in_dtype_of(j, values)[index] for j, (values, index) in fills.items()]
        return self._frame[rows].with_columns(*columns).to_native()

    def mix(self, instance: Self, donors: np.ndarray) -> Any:
        rows, sources = gather_donors(donors, self.n_rows)
        instance_row, drawn = instance._frame, self._frame[rows]
        schema = drawn.schema
        widened = [
            _cast(name, _holding_both(schema[name], dtype))
            for name, dtype in instance_row.schema.items()
            if dtype != schema[name]
        ]
        pool = nw.concat([drawn.with_columns(*widened), instance_row.with_columns(*widened)])
        columns = [pool.get_column(name)[sources[:, j]] for j, name in enumerate(self.names)]
        return pool[sources[:, 0]].with_columns(*columns).to_native()

    def _in_dtype_of(self, j: int, values: np.ndarray) -> Any:
        """Return values as a series of column j's dtype, widened only if they do not fit it."""
        like = self._frame.get_column(self.names[j])
        dtype, missing = like.dtype, pd.isna(values)
        if dtype.is_integer():
            numpy_dtype = like.head(0).to_numpy().dtype
            wide_enough = holding_dtype(numpy_dtype, values[~missing])
            if wide_enough != numpy_dtype:
                dtype = nw.Float64() if wide_enough.kind == "f" else nw.Int64()
        if dtype.is_integer():
            cells = [
                None if absent else int(value)
                for value, absent in zip(values, missing, strict=True)
            ]
        elif dtype.is_numeric():
            # Polars has two kinds of missing value; use NaN only where the column does.
            uses_nan = like.dtype.is_float() and missing.any() and like.is_nan().any()
            cells = np.where(missing & (not uses_nan), None, as_numbers(values)).tolist()  # type: ignore[call-overload]
        else:
            pairs = zip(values, missing, strict=True)
            cells = [None if absent else _python_cell(value, dtype) for value, absent in pairs]
        if dtype == nw.Categorical and like.implementation.is_pyarrow():
            return _as_dictionary(like, cells)
        if dtype == nw.Enum:
            dtype = _with_new_levels(dtype, values[~missing])
        if dtype.is_decimal():
            return nw.new_series(like.name, cells, nw.Float64, backend=like.implementation).cast(
                dtype
            )
        return nw.new_series(like.name, cells, dtype, backend=like.implementation)


def _as_dictionary(like: Any, cells: list[Any]) -> Any:
    """Build an Arrow category of exactly the column's type, since Arrow joins no others."""
    import pyarrow as pa

    arrow_type = like.to_native().type
    dictionary = pa.array(cells, arrow_type.value_type).dictionary_encode()
    encoded = pa.chunked_array([dictionary.cast(arrow_type)])
    return nw.from_native(encoded, series_only=True).alias(like.name)


def _with_new_levels(enum: Any, values: Iterable[str]) -> Any:
    """Add any new values as the last levels, since some models read a category by its codes."""
    return nw.Enum(list(dict.fromkeys([*enum.categories, *values])))


def _holding_both(drawn: Any, of_instance: Any) -> Any:
    """Return a dtype for both the donors' cells and the instance's. Either may be the wider."""
    if drawn == nw.Enum and of_instance == nw.Enum:
        return _with_new_levels(drawn, of_instance.categories)
    return drawn if drawn.is_float() and of_instance.is_integer() else of_instance


def _cast(name: str, dtype: Any) -> Any:
    """Return an expression that casts a column. Polars casts between enums only by way of text."""
    return (nw.col(name).cast(nw.String) if dtype == nw.Enum else nw.col(name)).cast(dtype)


def _python_cell(value: Any, dtype: Any) -> Any:
    if dtype == nw.Date:
        return pd.Timestamp(value).date()
    if dtype == nw.Datetime:
        return pd.Timestamp(value).to_pydatetime(warn=False)
    return pd.Timedelta(value).to_pytimedelta() if dtype == nw.Duration else value
