"""An offset that is a column of X, and so a value of every new row too."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.data.containers import select_columns, wrap
from pdlime_widgets.data.table import Table
from pdlime_widgets.models.libraries import adapt


class OffsetColumn(NamedTuple):
    """Where the offset lies among the ``n_columns`` of X, as the user passed it.

    ``is_input`` says whether the model takes it as a column too. If not, it is left out of X.
    ``is_read`` is false where an exposure has taken its place, so that every row's offset is 0.
    """

    key: Any
    position: int
    n_columns: int
    is_input: bool
    is_read: bool = True

    def split_row(self, row: Any) -> tuple[Any, Any]:
        """Return a dict's or a list's values for the model, and its offset, or None."""
        if isinstance(row, Mapping):
            return row, row.get(self.key) if self.is_read else None
        if len(row) != self.n_columns:
            return row, None
        others = [value for j, value in enumerate(row) if j != self.position]
        return row if self.is_input else others, row[self.position] if self.is_read else None

    def split_rows(self, rows: Any) -> tuple[Any, np.ndarray | None]:
        """Return a table's columns for the model, and its offsets, or None if it is unlike X."""
        given = wrap(rows)
        if given.n_columns != self.n_columns or (
            given.names and given.names[self.position] != self.key
        ):
            return rows, None
        offsets = given.series(self.position).to_numpy() if self.is_read else None
        others = [j for j in range(self.n_columns) if j != self.position]
        return rows if self.is_input else select_columns(rows, others), offsets


def is_fitted_on(table: Table, j: int, model: Any) -> bool:
    """Return whether a model takes column j as an input, by its names or else by their number."""
    name, fitted = str(table.keys[j]), adapt(model, raw=False).columns
    if formula := getattr(getattr(model, "model", None), "formula", None):
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", str(formula)))
    if fitted is None:
        return getattr(model, "n_features_in_", None) == table.n_columns
    # LightGBM writes a space as an underscore.
    names = {str(column).replace(" ", "_") for column in fitted}
    return name.replace(" ", "_") in names or len(fitted) == table.n_columns


def take_offset_column(
    table: Table, offset: Any, model: Any, encoded: Sequence[Any]
) -> tuple[Table, Any]:
    """Return the table that the model takes, and the offset's values if it names a column.

    ``encoded`` holds the columns that the model takes as categories.
    """
    if not isinstance(offset, str):
        return table, offset
    j = table.position(offset)
    values = table.container.series(j).to_numpy()
    column = OffsetColumn(table.keys[j], j, table.n_columns, is_fitted_on(table, j, model))
    if not column.is_input:
        if table.n_columns == 1:
            raise InputError("The offset is the only column of X, which leaves nothing to explain.")
        others = [i for i in range(table.n_columns) if i != j]
        table = Table(
            select_columns(table.container.native, others),
            feature_names=[table.names[i] for i in others],
            categorical=[i in table.chosen_categories for i in others],
            encoded=encoded,
        )
    table.offset_column = column
    return table, values
