"""Reads the numbers that a user gives for each row of X: weights, exposures and offsets."""

from numbers import Real
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.data.positions import check_row_order
from pdlime_widgets.data.table import Table
from pdlime_widgets.data.tensors import as_array


def read_weights(name: str, given: Any, table: Table) -> np.ndarray:
    weights = _number_per_row(name, given, table)
    if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError(f"{name} must be finite, not negative, and not all zero.")
    return weights


def read_exposure(exposure: Any, table: Table) -> tuple[np.ndarray | None, int | None]:
    """Return each row's exposure, and the column of X that holds it, if one does."""
    if exposure is None:
        return None, None
    if is_listlike(exposure) and not (isinstance(exposure, tuple) and exposure in table.keys):
        return read_weights("exposure", exposure, table), None
    j = table.position(exposure)
    if table.n_columns == 1:
        raise InputError("The exposure is the only column of X, which leaves nothing to explain.")
    return read_weights("exposure", table.container.series(j).to_numpy(), table), j


def read_offset(offset: Any, table: Table, exposure: np.ndarray | None) -> np.ndarray | None:
    """Return each row's offset, or None if there is none.

    With an exposure, results are rates for an exposure of 1. So an offset that is the log of the
    exposure becomes 0, and the table is told to ignore that column in new rows.
    """
    if offset is None:
        return None
    if isinstance(offset, Real):
        offsets = np.full(table.n_rows, float(offset))
    else:
        offsets = _number_per_row("offset", offset, table)
    offsets = finite_offsets(offsets)
    if exposure is not None and exposure.all() and np.allclose(offsets, np.log(exposure)):
        if table.offset_column is not None:
            table.offset_column = table.offset_column._replace(is_read=False)
        return np.zeros(table.n_rows)
    return offsets


def finite_offsets(given: Any) -> np.ndarray:
    try:
        offsets = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("offset must hold numbers, one for each row.") from error
    if not np.isfinite(offsets).all():
        raise InputError(
            f"offset is not finite at position {np.isfinite(offsets).argmin()}. If it is the log "
            "of an exposure of 0, leave that row out."
        )
    return offsets


def scale_to_effective_rows(weights: np.ndarray) -> np.ndarray:
    """Scale weights so that they sum to Kish's effective number of rows.

    Whole numbers are no exception: a survey's weight of 300 is still one observation.
    """
    weights = weights / weights.max()
    return weights * weights.sum() / (weights @ weights)


def _number_per_row(name: str, given: Any, table: Table) -> np.ndarray:
    try:
        numbers = as_array(given).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers, one for each row of X.") from error
    if numbers.shape != (table.n_rows,):
        raise InputError(
            f"{name} has shape {numbers.shape}, but X has {table.n_rows:,} rows. "
            "Pass one number for each row."
        )
    check_row_order(name, given, table.container.native)
    return numbers
