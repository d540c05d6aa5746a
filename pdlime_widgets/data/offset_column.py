"""An offset that is a column of X, and that new rows therefore have to supply too."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.data.containers import select_columns, wrap


class OffsetColumn(NamedTuple):
    """Says where the offset is in X as the user passed it, and takes it out of new rows."""

    key: Any
    position: int
    n_columns: int  # How many columns X has, including this one
    is_input: bool  # Whether the model takes it as a column too. If not, the table leaves it out.
    is_read: bool = True  # False if an exposure has replaced it, so that every offset is 0

    def split_row(self, row: Any) -> tuple[Any, Any]:
        """Split a dict or a list into the model's values and the offset, which may be None."""
        if isinstance(row, Mapping):
            return row, row.get(self.key) if self.is_read else None
        if len(row) != self.n_columns:
            return row, None
        others = [value for j, value in enumerate(row) if j != self.position]
        return row if self.is_input else others, row[self.position] if self.is_read else None

    def split_rows(self, rows: Any) -> tuple[Any, np.ndarray | None]:
        """Split a table into the model's columns and the offsets, or None if it lacks them."""
        given = wrap(rows)
        if given.n_columns != self.n_columns or (
            given.names and given.names[self.position] != self.key
        ):
            return rows, None
        offsets = given.series(self.position).to_numpy() if self.is_read else None
        others = [j for j in range(self.n_columns) if j != self.position]
        return rows if self.is_input else select_columns(rows, others), offsets
