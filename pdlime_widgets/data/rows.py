"""Many of a user's instances, positions or new rows, as one table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import Limit
from pdlime_widgets.core.options import check_position, is_integer
from pdlime_widgets.data.containers import Fill, wrap
from pdlime_widgets.data.containers.pandas_frame import is_same_type, with_levels_of
from pdlime_widgets.data.instances import (
    is_one_row,
    offsets_of_new_rows,
    read_instance,
    split_instances,
)
from pdlime_widgets.data.table import Table


class LabelledRows(NamedTuple):
    rows: Table
    index: pd.Index
    """Their labels in X or in the user's own table; else their places in the user's list."""


def read_rows(
    table: Table, given: Any, name: str = "instances", *, limit: Limit | None = None, each: int = 1
) -> LabelledRows:
    """Read a table, a mask, or a list of positions or rows. None is all of X.

    Every row counts ``each`` towards the ``limit``, which is checked before any is read.
    """

    def check(n_rows: int) -> None:
        if limit is not None:
            limit.check(n_rows * each)

    if given is None:
        check(table.n_rows)
        return LabelledRows(table, _index(table.container.native, np.arange(table.n_rows)))
    if is_table := len(getattr(given, "shape", ())) == 2:
        check(given.shape[0])
    if is_table and given.shape[0] and (rows := _as_they_are(table, given)) is not None:
        return LabelledRows(rows, _index(given, np.arange(rows.n_rows)))
    if not (items := split_instances(table, given, name)):
        raise InputError(f"{name} is empty. Pass at least one row.")
    check(len(items))
    if all(map(is_integer, items)):
        positions = np.array([check_position(item, table.n_rows) for item in items])
        return LabelledRows(table.take(positions), _index(table.container.native, positions))
    rows = _stacked(table, [read_instance(table, item) for item in items])
    if is_one_row(table, given) and given.name is not None:
        return LabelledRows(rows, pd.Index([given.name]))
    return LabelledRows(rows, _index(given, np.arange(len(items))))


def read_row(table: Table, instance: Any) -> Table:
    """`read_instance`, which a row that already has the types of X is spared."""
    row = _as_they_are(table, instance) if getattr(instance, "shape", ())[:-1] == (1,) else None
    return read_instance(table, instance) if row is None else row


def _as_they_are(table: Table, given: Any) -> Table | None:
    """Return a table's rows without reading each cell, or None if they differ from X in type."""
    offsets = None
    if table.offset_column is not None:
        given, offsets = table.offset_column.split_rows(given)
    if not _has_types_of(table, given):
        return None
    own = wrap(given).copy().native
    if isinstance(own, pd.DataFrame):
        own = with_levels_of(table.container.native, own)
    rows = table.like(own)
    rows.offset = offsets_of_new_rows(table, offsets, rows.n_rows)
    return rows


def _index(native: Any, positions: np.ndarray) -> pd.Index:
    return native.index[positions] if isinstance(native, pd.DataFrame) else pd.Index(positions)


def _has_types_of(table: Table, given: Any) -> bool:
    """Whether the rows can be taken as they are. One-hot sets need a closer look."""
    own = table.container.native
    if type(given) is not type(own) or given.shape[1] != own.shape[1]:
        return False
    if any(map(table.one_hot, range(table.n_columns * (table.inputs is not table)))):
        return False
    if isinstance(own, pd.DataFrame):
        return own.columns.equals(given.columns) and all(
            map(is_same_type, own.dtypes, given.dtypes)
        )
    return table.container.names is None and own.dtype == given.dtype


def _stacked(table: Table, singles: list[Table]) -> Table:
    if table.inputs.is_sparse:
        rows = table.like(sp.vstack([one.batch() for one in singles], table.batch([0]).format))
    else:
        inputs, fills = table.inputs, {}
        held = [inputs.container.like(one.batch()) for one in singles]
        for j in range(inputs.n_columns):
            column = inputs.column(j)
            values = (column.check(one.cell(0, j), strict=False) for one in held)
            fills[j] = Fill(column.array(values))
        rows = table.like(inputs.batch(np.zeros(len(singles)), fills))
    if table.offset is not None:
        rows.offset = np.concatenate([one.offset for one in singles if one.offset is not None])
    return rows
