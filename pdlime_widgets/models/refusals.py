"""Finds the cell of X that a model refuses, since the model's own error seldom says which."""

from collections.abc import Callable

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.data.containers import OWN
from pdlime_widgets.data.table import Table

_FIRST_ROWS = 4
_LEVELS = 200
_COLUMNS = 2_000


def refused_cell(predict: Callable[..., np.ndarray], table: Table) -> InputError | None:
    """Return an error that names a row and a column, or None if no cell is to blame."""

    def failure(rows: Table) -> Exception | None:
        try:
            predict(rows.batch(), rows.n_rows, rows.offset)
        except Exception as error:
            return error
        return None

    first = (table.take([row]) for row in range(min(_FIRST_ROWS, table.n_rows)))
    good = next((row for row in first if not failure(row)), None)
    if good is None or table.n_columns > _COLUMNS:
        return None
    row = _culprit(_suspects(table), lambda rows: failure(table.take(rows)))
    if row is None:
        return None

    def only(columns: np.ndarray) -> Exception | None:
        donors = np.where(np.isin(np.arange(table.n_columns), columns), row, OWN)
        return failure(good.like(table.mix(good, donors[None])))

    if (j := _culprit(np.arange(table.n_columns), only)) is None:
        return None
    error, value = only(np.array([j])), table.column(j).value(row)
    label = table.container.row_labels(np.array([row]))[0]
    where = f"row {row}" if label == row else f"row {format_value(label)} (position {row})"
    what = "missing" if value is None else f"{value!r:.60}"
    return InputError(
        f"The model cannot predict {where} of X, where {table.names[j]} is {what} "
        f"({type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}). "
        "Fill or correct such values, or leave out those rows."
    )


def _suspects(table: Table) -> np.ndarray:
    """Return a row with each kind of odd value: missing, extreme, or a rare level."""
    found = []
    for column in map(table.column, range(table.n_columns)):
        if column.kind == "category":
            _, rows, counts = np.unique(column.axis, return_index=True, return_counts=True)
            # Text sorts after digits, and a missing value last of all.
            found += [*rows[np.argsort(counts, kind="stable")[:_LEVELS]], *rows[[0]], *rows[-5:]]
        else:
            known = np.nan_to_num(column.axis)
            found += [np.isnan(column.axis).argmax(), known.argmin(), known.argmax()]
    return np.unique(found)


def _culprit(items: np.ndarray, fails: Callable[[np.ndarray], object]) -> int | None:
    """Return, by halving, the first of the items that fails by itself."""
    while len(items) > 1:
        first, rest = np.array_split(items, 2)
        items = first if fails(first) else rest
    return int(items[0]) if fails(items) else None
