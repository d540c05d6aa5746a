"""A user's instance, a position or a new row, as a one-row table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_position, is_integer, is_listlike, plain
from pdlime_widgets.data.containers import Container, Fill, wrap
from pdlime_widgets.data.containers.array import ArrayContainer
from pdlime_widgets.data.positions import check_row_order, is_row
from pdlime_widgets.data.table import Table
from pdlime_widgets.data.tensors import as_array, is_tensor
from pdlime_widgets.data.weighting import finite_offsets


def read_instance(table: Table, instance: Any) -> Table:
    """Return the instance in X's container, with X's names, order and dtypes."""
    if isinstance(instance, Table):
        return instance
    if is_integer(instance):
        return table.take([check_position(instance, table.n_rows)])
    given, offset = _as_values(table, instance), None
    if table.offset_column is not None:
        given, offset = table.offset_column.split_row(given)
    offsets = offsets_of_new_rows(table, None if offset is None else [offset], 1)
    row = _new_row(table, given)
    row.offset = offsets
    return row


def offsets_of_new_rows(table: Table, own: Any, n_rows: int) -> np.ndarray | None:
    """Return the rows' ``own`` offsets, or else the one that all the rows of X share."""
    if table.offset is None:
        return None
    if own is not None:
        return finite_offsets(own)
    if not np.ptp(table.offset):
        return np.full(n_rows, table.offset[0])
    remedy = "Pass a position in X, or give all rows one offset, such as offset=0."
    if table.offset_column is not None:
        remedy = f"Give it a value for {table.offset_column.key!r}."
    raise InputError(f"Each row of X has an offset of its own, and a new row has none. {remedy}")


def _new_row(table: Table, instance: Any) -> Table:
    if table.derived and isinstance(instance, Mapping):
        given = {j: instance[key] for j, key in enumerate(table.keys) if key in instance}
        if len(given) < table.n_columns and all(f.position in given for f in table.features):
            return table.edited(0, _checked(table, given))  # That computes the derived columns.
    in_features = isinstance(instance, Mapping) and all(key in instance for key in table.keys)
    if table.inputs is not table and not in_features:
        return _merged_row(table, _new_row(table.inputs, instance))
    if _is_like_a_row(table.container, instance):
        return table.like(np.array(instance, ndmin=2))
    values = _in_order(table, instance)
    if len(values) != table.n_columns:
        raise InputError(
            f"The instance has {len(values)} values, but X has {table.n_columns} columns. "
            "Pass one value for each column."
        )
    if table.is_sparse:
        return _sparse_row(table, values)
    return table.edited(0, _checked(table, dict(enumerate(values))))


def _checked(table: Table, values: Mapping[int, Any]) -> dict[int, Any]:
    # A one-hot set has no column for a new level.
    return {
        j: table.column(j).check(value, strict=table.one_hot(j) is not None)
        for j, value in values.items()
    }


def split_instances(table: Table, instances: Any, name: str = "instances") -> list[Any]:
    """Return the separate instances in a list of positions or rows, a mask, or a table of rows."""
    if is_one_row(table, instances):
        return [instances]
    if len(getattr(instances, "shape", ())) == 2:
        rows = wrap(instances)
        return [rows.build(np.array([i]), {}) for i in range(rows.n_rows)]
    if not is_listlike(instances):
        raise InputError(f"{name} must be a list of positions or rows, a mask, or a table.")
    listed = list(as_array(instances) if is_tensor(instances) else instances)
    if listed and all(isinstance(plain(item), bool) for item in listed):
        if len(listed) != table.n_rows:
            raise InputError(
                f"The mask has {len(listed):,} values, but X has {table.n_rows:,} rows. "
                "Pass one for each row."
            )
        check_row_order(name, instances, table.container.native)
        return np.flatnonzero(listed).tolist()
    return listed


def is_one_row(table: Table, given: Any) -> bool:
    """Return whether it is a Series that holds one row, and not positions or a mask."""
    if not isinstance(given, pd.Series):
        return False
    inputs = table.inputs
    if inputs.container.names is None and all(map(is_integer, inputs.keys)):
        # An array's columns have no labels, so only floats, which are no positions, can tell.
        return given.dtype.kind == "f" and len(given) == inputs.n_columns
    return is_row(given, inputs.keys, inputs.container.native)


def _is_like_a_row(container: Container, instance: Any) -> bool:
    """Whether it is floats, as X is: then it has nothing to check or to convert."""
    if type(instance) is not np.ndarray or type(container) is not ArrayContainer:
        return False
    same_type = instance.dtype == container.native.dtype and instance.dtype.kind == "f"
    return same_type and instance.shape == (container.n_columns,)


def _merged_row(table: Table, inputs: Table) -> Table:
    """Return a row that was given in the model's own columns, if its one-hot sets are such."""
    row = table.like(inputs.batch())
    for one in filter(None, map(table.one_hot, range(table.n_columns))):
        cells = [inputs.container.cell(0, j) for j in one.columns]
        if not pd.Series(cells).isin((0, 1, False, True)).all() or sum(cells) > 1:
            raise InputError(
                f"The instance's columns for {one.name} must hold 0s and at most one 1. "
                "Correct them, or pass one_hot=None."
            )
    return row


def _as_values(table: Table, instance: Any) -> Any:
    """Return a row of any kind as its values: by name in a dict, or else in order."""
    instance = as_array(instance) if is_tensor(instance) else instance
    if sp.issparse(instance) and instance.shape[:-1] in ((), (1,)):
        return instance.toarray().ravel()
    if len(getattr(instance, "shape", ())) == 2:
        row = wrap(instance)
        if row.n_rows != 1:
            raise InputError(
                f"An instance is one row, but this has {row.n_rows}. Use explain_many for several."
            )
        cells = [row.cell(0, j) for j in range(row.n_columns)]
        return dict(zip(row.names, cells, strict=True)) if row.names else cells
    if isinstance(instance, pd.Series):
        by_position = isinstance(instance.index, pd.RangeIndex) and not is_one_row(table, instance)
        return instance.tolist() if by_position else instance.to_dict()
    if isinstance(instance, Mapping) or getattr(instance, "ndim", None) == 1:
        return instance
    if not is_listlike(instance):
        raise InputError(
            f"{instance!r} is not an instance. Pass a position in X (not an index label), or a "
            "row: a one-row table, a Series, a dict or a list."
        )
    return list(instance)


def _in_order(table: Table, values: Any) -> Any:
    if not isinstance(values, Mapping):
        return values
    if absent := [key for key in table.keys if key not in values]:
        raise InputError(f"The instance has no {absent[0]!r}. Give a value for every feature.")
    return [values[key] for key in table.keys]


def _sparse_row(table: Table, values: Any) -> Table:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("X is a sparse matrix, so the instance must hold numbers.") from error
    first = sp.csr_array(table.batch([0])).indices
    stored = np.union1d(first, np.flatnonzero(numbers)).tolist()
    return table.take([0], {j: Fill(numbers[[j]]) for j in stored})
