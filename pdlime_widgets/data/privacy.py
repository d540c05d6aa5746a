"""Which category levels and subgroups are too rare for an exported page to show."""

from typing import Any

import numpy as np

from pdlime_widgets.data.column import CategoryColumn, Column

FEWEST_SHARED_ROWS = 5
"""An exported page names no level, and shows no subgroup, that has fewer rows than this."""

RARE_LEVEL = "(a rare level)"
"""What a page says in place of such a level's name."""


def level_rows(column: CategoryColumn) -> np.ndarray:
    """Count the rows at each level. Weights are ignored, as a heavy row is still one person."""
    return np.bincount(column.encoded.astype(np.intp), minlength=len(column.levels))


def is_rare(column: Column, value: Any) -> bool:
    """Return whether the value is a level that only a few rows of the column have."""
    if not isinstance(column, CategoryColumn):
        return False
    rows = int(np.count_nonzero(column.encoded == column.encode([value])[0]))
    return 0 < rows < FEWEST_SHARED_ROWS
