"""A model's built-in feature importance, traced back through its Pipeline to the columns of X."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table, evenly_spaced
from pdlime_widgets.fastpath.pipeline import transformed
from pdlime_widgets.models.libraries import library_of, steps_of
from pdlime_widgets.models.model_data import ModelData

_MAX_TRACED_COLUMNS = 2_000
_TRACED_CELLS = 200_000
_TRACED_NUMBERS = 20


def builtin_importance(data: ModelData, output: int | None) -> Steps[tuple[str, np.ndarray] | None]:
    """Return the name of the model's built-in measure, and each column's share of it.

    The measure is the model's importances, or else its absolute coefficients times the standard
    deviations of their inputs. An ``output`` of None averages over all the classes. The result is
    None if the model has neither, or if one of its inputs mixes several columns, as after PCA.
    """
    sample, (*steps, model) = data.relations.sample, steps_of(data.model.estimator)
    name, values = "Share of the model's own importance", _importances(model)
    if values is None and (coefficients := getattr(model, "coef_", None)) is not None:
        matrix = _as_matrix(coefficients)
        deviations = None if matrix is None else _deviations(transformed(steps, sample.batch()))
        if matrix is not None and deviations is not None and len(deviations) == matrix.shape[1]:
            name = "Share of |coefficient| × spread"
            if output is not None:
                matrix = matrix[[min(output, matrix.shape[0] - 1)]]
            values = abs(matrix).mean(axis=0) * deviations
    if values is None or not values.sum() > 0:
        return None
    if steps:
        values = yield from _trace_to_columns(sample, steps, values)
    elif len(values) == len(sample.sources):
        # Add up the columns of a one-hot set. An input that is no feature has the source −1.
        values = np.bincount(sample.sources + 1, values)[1:]
    if values is None or len(values) != sample.n_columns or not values.any():
        return None
    return name, values / values.sum()


def _importances(model: Any) -> np.ndarray | None:
    values = library_of(model).importances(model)
    if values is None:
        values = getattr(model, "feature_importances_", None)
    return None if values is None else np.asarray(values, dtype=float)


def _as_matrix(values: Any) -> sp.csr_array | None:
    """Return the values as a matrix of floats, or None if they are not numbers."""
    try:
        if sp.issparse(values):
            return sp.csr_array(values, dtype=float)
        return sp.csr_array(np.nan_to_num(np.atleast_2d(np.asarray(values, dtype=float))))
    except (TypeError, ValueError):
        return None


def _deviations(inputs: Any) -> np.ndarray | None:
    """Return the standard deviation of each of the model's inputs."""
    matrix = _as_matrix(inputs)
    if matrix is None:
        return None
    return np.sqrt(np.maximum(matrix.power(2).mean(axis=0) - matrix.mean(axis=0) ** 2, 0))


def _trace_to_columns(
    sample: Table, steps: list[Any], values: np.ndarray
) -> Steps[np.ndarray | None]:
    """Vary each column alone, and credit it with the values of the model inputs that change."""
    if sample.n_columns > _MAX_TRACED_COLUMNS:
        return None
    max_levels = max(2, _TRACED_CELLS // sample.n_columns)
    feeds = np.zeros((sample.n_columns, len(values)), dtype=bool)
    # A derived column follows its source, which gets the credit for both.
    for j in (j for j in range(sample.n_columns) if j not in sample.derived):
        column = sample.column(j)
        rows = np.unique(column.encoded, return_index=True)[1]
        rows = evenly_spaced(rows, max_levels if column.kind == "category" else _TRACED_NUMBERS)
        batch = sample.batch(np.zeros(len(rows)), {j: Fill(column.take(rows))})
        inputs = _as_matrix(transformed(steps, batch))
        if inputs is None or inputs.shape[1] != len(values):
            return None
        feeds[j] = np.ravel((inputs.max(axis=0) - inputs.min(axis=0)).toarray()) > 0
        yield (j + 1) / sample.n_columns
    return None if (feeds.sum(axis=0) > 1).any() else feeds @ values
