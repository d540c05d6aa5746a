"""Reads a user's choice of rows. Rows always count by position, and never by index label."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import Limit
from pdlime_widgets.core.options import check_position, is_listlike
from pdlime_widgets.data.column import object_array


def read_chosen(name: str, chosen: Any, n: int, data: Any, most: Limit | None = None) -> list[int]:
    """Return the positions that a list or a mask chooses among the ``n`` instances in ``data``.

    ``name`` is the argument's name, for errors, and ``most`` limits how many may be chosen.
    """
    if not is_listlike(chosen):
        raise InputError(f"{name} must be a list of positions, such as [0, 5], or a boolean mask.")
    if is_row(chosen, _column_names(data), data):
        return [_position_of_row(name, chosen, data)]
    chosen = chosen if hasattr(chosen, "__len__") else list(chosen)
    masked = _is_mask(chosen, n)
    if most is not None:
        most.check(sum(map(bool, chosen)) if masked else len(chosen))
    if masked:
        check_row_order(name, chosen, data)
        return np.flatnonzero(_as_array(chosen)).tolist()
    return list(dict.fromkeys(check_position(i, n) for i in _as_array(chosen).tolist()))


def _is_mask(chosen: Any, n: int) -> bool:
    if len(chosen) != n:
        return False
    given = _as_array(chosen)
    return given.ndim == 1 and pd.api.types.infer_dtype(given) == "boolean"


def _as_array(chosen: Any) -> np.ndarray:
    return np.asarray(chosen) if hasattr(chosen, "__array__") else object_array(chosen)


def check_row_order(name: str, values: Any, data: Any) -> None:
    """Refuse values that have the data's index labels in another order.

    pandas would match them by label and scikit-learn by position, and either may be meant.
    """
    if not all(isinstance(argument, pd.Series | pd.DataFrame) for argument in (values, data)):
        return
    if not _is_reordered(values.index, data.index):
        return
    by_label = f"{name}.loc[X.index]"
    remedy = f"To match them by label, pass {by_label}"
    if not (values.index.is_unique and data.index.is_unique):
        remedy = f"Some labels repeat, so give each row a label of its own, and pass {by_label}"
    raise InputError(
        f"{name} has the same index labels as the data, in another order, so it is not clear "
        f"which row each value belongs to. {remedy}; or, if the values are already in the order "
        f"of the rows, pass {name}.to_numpy()."
    )


def _is_reordered(index: pd.Index, rows: pd.Index) -> bool:
    """Return whether two indexes have the same labels in a different order."""
    if (len(index), index.nlevels) != (len(rows), rows.nlevels) or index.equals(rows):
        return False
    # Codes compare labels whatever their dtypes are, such as int64 and Int64.
    labels = np.concatenate([index.to_numpy(dtype=object), rows.to_numpy(dtype=object)])
    codes, row_codes = np.split(pd.factorize(labels)[0], 2)
    same_labels = np.array_equal(np.unique(codes), np.unique(row_codes))
    return same_labels and not np.array_equal(codes, row_codes)


def is_row(given: Any, columns: Sequence[Any], data: Any) -> bool:
    """Return whether it is a Series indexed by the columns, as ``X.iloc[0]`` or ``X.median()`` is.

    Such a Series is one row, and never a list of positions.
    """
    if not isinstance(given, pd.Series) or not len(columns):
        return False
    labels = given.index
    # A square table's rows and columns can have the same labels.
    rows = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(data.shape[0])
    if _is_mask(given, len(rows)) and (labels.equals(rows) or set(labels) == set(rows)):
        return False
    if all(isinstance(label, Number) for label in labels):
        return len(labels) == len(columns) and set(labels) == set(columns)
    # One with too few columns is a row too, so that the error can name a column that it lacks.
    return not set(labels).isdisjoint(columns)


def _column_names(data: Any) -> Sequence[Any]:
    """Return a table's column names. An Arrow table's ``columns`` would be the data itself."""
    if isinstance(data, pd.DataFrame):
        return data.columns.tolist()
    return getattr(data, "column_names", None) or getattr(data, "columns", ())


def _position_of_row(name: str, row: pd.Series, data: Any) -> int:
    """Return the position of a row that was taken from the data, or raise if it was not."""
    if isinstance(data, pd.DataFrame):
        for position in data.index.get_indexer_for([row.name]):
            if position >= 0 and data.iloc[position].equals(row):
                return int(position)
    raise InputError(
        f"{name} chooses among the rows of X, but this Series holds the values of another row. "
        "Pass a list of positions, such as [0, 5], or a boolean mask."
    )
