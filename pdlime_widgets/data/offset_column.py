"""An offset that is a column of X, and so a value of every new row too."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.data.containers import select_columns, wrap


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
