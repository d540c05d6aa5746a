"""Reads the instances that a user asks about into a `Table` with the columns and dtypes of X.

An instance is a position in X, or a new row: a dict, a list, a Series, an array or a one-row table.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.core.errors import InputError, SeveralInstancesError
from pdlime_widgets.core.limits import Limit
from pdlime_widgets.core.options import check_position, is_integer, is_listlike, plain
from pdlime_widgets.data.containers import Container, Fill, wrap
from pdlime_widgets.data.containers.array import ArrayContainer
from pdlime_widgets.data.containers.pandas_frame import is_same_type, with_levels_of
from pdlime_widgets.data.positions import check_row_order, is_row
from pdlime_widgets.data.table import Table
from pdlime_widgets.data.tensors import as_array, is_tensor
from pdlime_widgets.data.weighting import finite_offsets


def read_instance(table: Table, instance: Any) -> Table:
    """Return one instance as a table of one row."""
    if isinstance(instance, Table):
        return instance
    if is_integer(instance):
        return table.take([check_position(instance, table.n_rows)])
    given, offset = _as_values(table, instance), None
    if table.offset_column is not None:
        given, offset = table.offset_column.split_row(given)
    offsets = _offsets_of_new_rows(table, None if offset is None else [offset], 1)
    row = _new_row(table, given)
    row.offset = offsets
    return row


def read_row(table: Table, instance: Any) -> Table:
    """Do as `read_instance`, but check no cells if the row already has the types of X."""
    is_one_row_table = getattr(instance, "shape", ())[:-1] == (1,)
    row = _without_conversion(table, instance) if is_one_row_table else None
    return read_instance(table, instance) if row is None else row


class LabelledRows(NamedTuple):
    """Several instances, and the index for results about them."""

    rows: Table
    index: pd.Index
    """The rows' labels in X or in the user's own table, or else their positions in a list."""


def read_rows(
    table: Table, given: Any, name: str = "instances", *, limit: Limit | None = None, each: int = 1
) -> LabelledRows:
    """Read many instances: a table, a mask, or a list of positions or rows. None is all of X.

    ``name`` is the argument's name, for errors. Every row counts ``each`` towards the ``limit``,
    which is checked before any row is read.
    """

    def check_limit(n_rows: int) -> None:
        if limit is not None:
            limit.check(n_rows * each)

    if given is None:
        check_limit(table.n_rows)
        return LabelledRows(table, _index(table.container.native, np.arange(table.n_rows)))
    if is_table := len(getattr(given, "shape", ())) == 2:
        check_limit(given.shape[0])
    if is_table and given.shape[0] and (rows := _without_conversion(table, given)) is not None:
        return LabelledRows(rows, _index(given, np.arange(rows.n_rows)))
    if not (items := split_instances(table, given, name)):
        raise InputError(f"{name} is empty. Pass at least one row.")
    check_limit(len(items))
    if all(map(is_integer, items)):
        positions = np.array([check_position(item, table.n_rows) for item in items])
        return LabelledRows(table.take(positions), _index(table.container.native, positions))
    rows = _stacked(table, [read_instance(table, item) for item in items])
    if _is_one_row(table, given) and given.name is not None:
        return LabelledRows(rows, pd.Index([given.name]))
    return LabelledRows(rows, _index(given, np.arange(len(items))))


def split_instances(table: Table, instances: Any, name: str = "instances") -> list[Any]:
    """Return the separate instances in a list of positions or rows, a mask, or a table of rows."""
    if _is_one_row(table, instances):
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


def _is_one_row(table: Table, given: Any) -> bool:
    """Return whether ``given`` is a Series that holds one row, and not positions or a mask."""
    if not isinstance(given, pd.Series):
        return False
    inputs = table.inputs
    if inputs.container.names is None and all(map(is_integer, inputs.keys)):
        # An array's columns have no labels to match. But floats cannot be positions.
        return given.dtype.kind == "f" and len(given) == inputs.n_columns
    return is_row(given, inputs.keys, inputs.container.native)


def _offsets_of_new_rows(table: Table, given: Any, n_rows: int) -> np.ndarray | None:
    """Return the offsets that came with new rows, or else the one that all rows of X share."""
    if table.offset is None:
        return None
    if given is not None:
        return finite_offsets(given)
    if not np.ptp(table.offset):
        return np.full(n_rows, table.offset[0])
    remedy = "Pass a position in X, or give all rows one offset, such as offset=0."
    if table.offset_column is not None:
        remedy = f"Give it a value for {table.offset_column.key!r}."
    raise InputError(f"Each row of X has an offset of its own, and a new row has none. {remedy}")


def _new_row(table: Table, instance: Any) -> Table:
    """Build a row from a dict or a list, which has either the table's columns or the model's."""
    if table.derived and isinstance(instance, Mapping):
        given = {j: instance[key] for j, key in enumerate(table.keys) if key in instance}
        if len(given) < table.n_columns and all(f.position in given for f in table.features):
            return table.edited(0, _checked(table, given))  # That computes the derived columns.
    has_all_keys = isinstance(instance, Mapping) and all(key in instance for key in table.keys)
    if table.inputs is not table and not has_all_keys:
        return _merged_row(table, _new_row(table.inputs, instance))
    if _is_float_row_of(table.container, instance):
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
    # A real row may have a new level, except in a one-hot set, which has no column for one.
    return {
        j: table.column(j).check(value, strict=table.one_hot(j) is not None)
        for j, value in values.items()
    }


def _is_float_row_of(container: Container, instance: Any) -> bool:
    """Return whether both are float arrays of one dtype, so that nothing needs converting."""
    if type(instance) is not np.ndarray or type(container) is not ArrayContainer:
        return False
    same_type = instance.dtype == container.native.dtype and instance.dtype.kind == "f"
    return same_type and instance.shape == (container.n_columns,)


def _merged_row(table: Table, inputs: Table) -> Table:
    """Check the one-hot sets of a row that has the model's columns, and merge them as in X."""
    row = table.like(inputs.batch())
    for one_hot in filter(None, map(table.one_hot, range(table.n_columns))):
        cells = [inputs.container.cell(0, j) for j in one_hot.columns]
        if not pd.Series(cells).isin((0, 1, False, True)).all() or sum(cells) > 1:
            raise InputError(
                f"The instance's columns for {one_hot.name} must hold 0s and at most one 1. "
                "Correct them, or pass one_hot=None."
            )
    return row


def _as_values(table: Table, instance: Any) -> Any:
    """Return a row of any kind as a mapping by name, or else as a sequence in column order."""
    instance = as_array(instance) if is_tensor(instance) else instance
    if sp.issparse(instance) and instance.shape[:-1] in ((), (1,)):
        return instance.toarray().ravel()
    if len(getattr(instance, "shape", ())) == 2:
        row = wrap(instance)
        if row.n_rows != 1:
            raise SeveralInstancesError(
                f"An instance is one row, but this has {row.n_rows}. Pass one row."
            )
        cells = [row.cell(0, j) for j in range(row.n_columns)]
        return dict(zip(row.names, cells, strict=True)) if row.names else cells
    if isinstance(instance, pd.Series):
        by_position = isinstance(instance.index, pd.RangeIndex) and not _is_one_row(table, instance)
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
    # The row is built on X's first, so that row's stored cells must be overwritten too.
    first = sp.csr_array(table.batch([0])).indices
    stored = np.union1d(first, np.flatnonzero(numbers)).tolist()
    return table.take([0], {j: Fill(numbers[[j]]) for j in stored})


def _without_conversion(table: Table, given: Any) -> Table | None:
    """Return a table's rows without reading each cell, or None if its types differ from X's."""
    offsets = None
    if table.offset_column is not None:
        given, offsets = table.offset_column.split_rows(given)
    if not _has_types_of(table, given):
        return None
    copied = wrap(given).copy().native
    if isinstance(copied, pd.DataFrame):
        copied = with_levels_of(table.container.native, copied)
    rows = table.like(copied)
    rows.offset = _offsets_of_new_rows(table, offsets, rows.n_rows)
    return rows


def _index(native: Any, positions: np.ndarray) -> pd.Index:
    return native.index[positions] if isinstance(native, pd.DataFrame) else pd.Index(positions)


def _has_types_of(table: Table, given: Any) -> bool:
    """Return whether a table can be used unchecked. One with one-hot sets never can."""
    X = table.container.native
    if type(given) is not type(X) or given.shape[1] != X.shape[1]:
        return False
    if table.inputs is not table and any(map(table.one_hot, range(table.n_columns))):
        return False
    if isinstance(X, pd.DataFrame):
        return X.columns.equals(given.columns) and all(map(is_same_type, X.dtypes, given.dtypes))
    return table.container.names is None and X.dtype == given.dtype


def _stacked(table: Table, single_rows: list[Table]) -> Table:
    if table.inputs.is_sparse:
        rows = table.like(sp.vstack([one.batch() for one in single_rows], table.batch([0]).format))
    else:
        inputs, fills = table.inputs, {}
        containers = [inputs.container.like(one.batch()) for one in single_rows]
        for j in range(inputs.n_columns):
            column = inputs.column(j)
            values = (column.check(one.cell(0, j), strict=False) for one in containers)
            fills[j] = Fill(column.array(values))
        rows = table.like(inputs.batch(np.zeros(len(single_rows)), fills))
    if table.offset is not None:
        rows.offset = np.concatenate([one.offset for one in single_rows if one.offset is not None])
    return rows
