"""The levels that a model's encoders were fitted on, beside the values that reach them.

A step in front of an encoder may tidy the values, so the rows are put through those steps, and
are compared with the known levels only where the encoder would see them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.pipeline import FeatureUnion, Pipeline

from pdlime_widgets.data.containers import select_columns, wrap
from pdlime_widgets.models.libraries import library_of, transformed, unwrap
from pdlime_widgets.models.libraries.base import unreadable_on_error
from pdlime_widgets.models.libraries.wrappers import contents

_COMMITTEES = (StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor)


class _Batch(NamedTuple):
    """Rows on their way through a model, and what each of their columns is called there."""

    data: Any
    names: list[str]


class Encoder(NamedTuple):
    """``way`` is what X goes through to reach it, and ``levels`` has a list for each column.

    The lists are for the columns that are ``named``; else for all, or for the ``declared``
    categories only.
    """

    levels: Any
    way: tuple[Callable[[_Batch], _Batch], ...]
    named: bool = False
    declared: bool = False

    def inputs(self, rows: Any, names: Sequence[str]) -> list[tuple[int, pd.Series, list[Any]]]:
        """Return each encoded column's position in X, its values here, and its known levels."""
        positions = {name: j for j, name in enumerate(names)}
        columns = []
        with unreadable_on_error("the steps before the encoder could not be followed"):
            batch = _Batch(rows, list(names))
            for step in self.way:
                batch = step(batch)
            arrived = wrap(batch.data)
            for k, levels in self._levels_by_column(batch):
                # A ColumnTransformer puts its own prefix before each name.
                name = batch.names[k]
                j = positions.get(name, positions.get(name.partition("__")[2]))
                if j is not None:
                    columns.append((j, arrived.series(k), list(levels)))
        return columns

    def _levels_by_column(self, batch: _Batch) -> list[tuple[int, Any]]:
        if self.named:
            return [(batch.names.index(str(m["col"])), m["mapping"].index) for m in self.levels]
        columns = list(range(len(batch.names)))
        if self.declared:
            dtypes = enumerate(batch.data.dtypes)
            columns = [at for at, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)]
        return list(zip(columns, self.levels, strict=True))


def find_encoders(model: Any, way: tuple[Callable[[_Batch], _Batch], ...] = ()) -> list[Encoder]:
    """Return the fitted encoders that X meets first on each of its ways through the model."""
    model = unwrap(getattr(model, "__self__", model))
    if inside := contents(model):
        return find_encoders(inside[1], (*way, *(partial(_transform, step) for step in inside[0])))
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if encoders := find_encoders(step, way):
                return encoders
            way += (partial(_transform, step),) if hasattr(step, "transform") else ()
        return []
    if isinstance(model, ColumnTransformer):
        return [
            encoder
            for _, part, columns in getattr(model, "transformers_", ())
            for encoder in find_encoders(part, (*way, partial(_select, columns)))
        ]
    # scikit-learn's encoders.
    if isinstance(levels := _attribute(model, "categories_"), list):
        return [Encoder(levels, way)]
    # Those of category_encoders.
    ordinal = _attribute(model, "ordinal_encoder", model)
    if isinstance(levels := _attribute(ordinal, "mapping"), list):
        return [Encoder(levels, way, named=True)]
    if levels := library_of(model).category_levels(model):
        return [Encoder(levels, way, declared=True)]
    return [encoder for inner in _inner_models(model) for encoder in find_encoders(inner, way)]


def _inner_models(model: Any) -> list[Any]:
    """Return the fitted models to which a wrapper passes X as it is."""
    if isinstance(model, FeatureUnion):
        return [part for _, part in model.transformer_list]
    if isinstance(model, _COMMITTEES):
        return list(getattr(model, "estimators_", ()))
    if calibrated := _attribute(model, "calibrated_classifiers_"):
        return [calibrated[0].estimator]
    wrapped = (_attribute(model, name) for name in ("estimator_", "regressor_"))
    return [inner for inner in wrapped if inner is not None and inner is not model]


def _attribute(model: Any, name: str, default: Any = None) -> Any:
    """Return an attribute that the model may lack. A user's own property may raise anything."""
    try:
        return getattr(model, name)
    except Exception:
        return default


def _transform(step: Any, batch: _Batch) -> _Batch:
    data = transformed([step], batch.data)
    names = wrap(data).names or step.get_feature_names_out(batch.names)
    return _Batch(data, list(map(str, names)))


def _select(columns: Any, batch: _Batch) -> _Batch:
    """``columns`` is what a ColumnTransformer takes: names, positions, a mask or a slice."""
    positions = pd.Series(range(len(batch.names)), index=batch.names)
    columns = columns if isinstance(columns, slice) else list(columns)
    labels = [columns.start, columns.stop] if isinstance(columns, slice) else columns
    by_name = any(isinstance(label, str) for label in labels)
    chosen = (positions.loc if by_name else positions.iloc)[columns]
    return _Batch(select_columns(batch.data, chosen.tolist()), chosen.index.tolist())
