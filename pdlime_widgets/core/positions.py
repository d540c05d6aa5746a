"""Rows that a user chooses or labels. They count by position, never by index label."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.column import object_array
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import Limit
from pdlime_widgets.core.options import check_position, is_listlike


def read_positions(chosen: Any, n: int) -> list[int]:
    """Return the distinct positions in a list of them, or in a mask over n rows."""
    given = _as_array(chosen)
    if is_mask(given, n):
        return np.flatnonzero(given).tolist()
    return list(dict.fromkeys(check_position(position, n) for position in given.tolist()))


def read_chosen(name: str, chosen: Any, n: int, data: Any, most: Limit | None = None) -> list[int]:
    """Return the positions that the argument ``name`` chooses among the n instances in ``data``."""
    if not is_listlike(chosen):
        raise InputError(f"{name} must be a list of positions, such as [0, 5], or a boolean mask.")
    chosen = chosen if hasattr(chosen, "__len__") else list(chosen)
    masked = is_mask(chosen, n)
    if most is not None:
        most.check(sum(map(bool, chosen)) if masked else len(chosen))
    if masked:
        warn_if_reordered(name, chosen, data)
    return read_positions(chosen, n)


def is_mask(chosen: Any, n: int) -> bool:
    if len(chosen) != n:
        return False
    given = _as_array(chosen)
    return given.ndim == 1 and pd.api.types.infer_dtype(given) == "boolean"


def _as_array(chosen: Any) -> np.ndarray:
    return np.asarray(chosen) if hasattr(chosen, "__array__") else object_array(chosen)


def warn_if_reordered(name: str, values: Any, data: Any) -> None:
    """Warn where pandas users would expect the values to be matched to the data by label."""
    if not all(isinstance(thing, pd.Series | pd.DataFrame) for thing in (values, data)):
        return
    own, rows = values.index, data.index
    alike = (len(own), own.nlevels) == (len(rows), rows.nlevels)
    if alike and not own.equals(rows) and own.is_unique and own.isin(rows).all():
        warnings.warn(
            f"{name} has the same index labels as the data, in another order, but rows are "
            f"matched by position. To match by label, pass {name}.loc[X.index]; if the positions "
            f"are right, pass {name}.to_numpy().",
            stacklevel=2,
        )
