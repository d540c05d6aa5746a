"""The model's own ranking, carried back through its Pipeline to the columns of X."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import evenly_spaced
from pdlime_widgets.models.libraries import library, steps_of, transformed
from pdlime_widgets.models.model_data import ModelData

_MOST_TRACED_COLUMNS = 2_000
_TRACED_CELLS = 200_000


def own_importance(data: ModelData, output: int | None) -> Steps[tuple[str, np.ndarray] | None]:
    """Return what the model's own measure is called, and each column's share of it.

    An ``output`` of None stands for all the classes. The result is None if the model has no such
    measure, or if its inputs mix several columns.
    """
    sample, (*steps, last) = data.relations.sample, steps_of(data.model.estimator)
    name, values = "Share of the model's own importance", _importances(last)
    if values is None and (coefficients := getattr(last, "coef_", None)) is not None:
        matrix = _numbers(coefficients)
        spread = None if matrix is None else _spread(transformed(steps, sample.batch()))
        if matrix is not None and spread is not None and len(spread) == matrix.shape[1]:
            name = "Share of |coefficient| × spread"
            if output is not None:
                matrix = matrix[[min(output, matrix.shape[0] - 1)]]
            values = abs(matrix).mean(axis=0) * spread
    if values is None or not values.sum() > 0:
        return None
    if steps:
        values = yield from _traced(data, steps, values)
    elif len(values) == len(sample.sources):
        values = np.bincount(sample.sources + 1, values)[1:]
    if values is None or len(values) != sample.n_columns or not values.any():
        return None
    return name, values / values.sum()


def _importances(model: Any) -> np.ndarray | None:
    if type(model).__name__ != "Booster":
        found = getattr(model, "feature_importances_", None)
        return None if found is None else np.asarray(found, dtype=float)
    if library(model) == "lightgbm":
        return model.feature_importance("gain").astype(float)
    scores = model.get_score(importance_type="total_gain")
    names = model.feature_names or [f"f{j}" for j in range(model.num_features())]
    return np.array([scores.get(name, 0.0) for name in names])


def _numbers(values: Any) -> sp.csr_array | None:
    try:
        if sp.issparse(values):
            return sp.csr_array(values, dtype=float)
        return sp.csr_array(np.nan_to_num(np.atleast_2d(np.asarray(values, dtype=float))))
    except (TypeError, ValueError):
        return None


def _spread(inputs: Any) -> np.ndarray | None:
    matrix = _numbers(inputs)
    if matrix is None:
        return None
    return np.sqrt(np.maximum(matrix.power(2).mean(axis=0) - matrix.mean(axis=0) ** 2, 0))


def _traced(data: ModelData, steps: list[Any], values: np.ndarray) -> Steps[np.ndarray | None]:
    """Vary each column alone, and credit it with the model inputs that move."""
    sample = data.relations.sample
    if sample.n_columns > _MOST_TRACED_COLUMNS:
        return None
    feeds = np.zeros((sample.n_columns, len(values)), dtype=bool)
    for j in range(sample.n_columns):
        column = sample.column(j)
        rows = np.unique(column.axis, return_index=True)[1]
        most = max(2, _TRACED_CELLS // sample.n_columns) if column.kind == "category" else 20
        rows = evenly_spaced(rows, most)
        fill = Fill(column.take(rows))
        inputs = _numbers(transformed(steps, sample.batch(np.zeros(len(rows)), {j: fill})))
        if inputs is None or inputs.shape[1] != len(values):
            return None
        feeds[j] = np.ravel((inputs.max(axis=0) - inputs.min(axis=0)).toarray()) > 0
        yield (j + 1) / sample.n_columns
    return None if (feeds.sum(axis=0) > 1).any() else feeds @ values
