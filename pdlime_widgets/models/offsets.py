"""Takes an offset out of X, when the user gives it as the name of a column."""

import re
from collections.abc import Sequence
from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.data.containers import select_columns
from pdlime_widgets.data.offset_column import OffsetColumn
from pdlime_widgets.data.table import Table
from pdlime_widgets.models.libraries import adapt, comparable_name
from pdlime_widgets.models.libraries.folds import as_folds


def is_fitted_on(table: Table, j: int, model: Any) -> bool:
    """Whether the model takes column j as an input.

    This is judged by the model's formula, by its columns' names, or else by their number.
    """
    model = folds.models[0] if (folds := as_folds(model)) else model
    name, adapter = str(table.keys[j]), adapt(model, raw=False)
    if adapter.formula:
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", adapter.formula))
    if adapter.columns is None:
        return getattr(model, "n_features_in_", None) == table.n_columns
    names = set(map(comparable_name, adapter.columns))
    return comparable_name(name) in names or len(adapter.columns) == table.n_columns


def take_offset_column(
    table: Table, offset: Any, model: Any, model_categories: Sequence[Any]
) -> tuple[Table, Any]:
    """Return the table that the model takes, and the offset's values.

    If ``offset`` is not a column's name, both are returned unchanged. ``model_categories`` lists
    the columns that the model takes as categories.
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
            model_categories=model_categories,
        )
    table.offset_column = column
    return table, values
