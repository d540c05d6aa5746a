"""Finds the category encoders inside a model, and the levels that each was fitted on.

A step in front of an encoder may tidy the values, for example by stripping spaces. So rows are put
through those steps before they are compared with the encoder's levels.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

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
from pdlime_widgets.fastpath.descriptions import category_columns
from pdlime_widgets.fastpath.pipeline import transformed
from pdlime_widgets.models.libraries import library_of
from pdlime_widgets.models.libraries.base import unreadable_on_error
from pdlime_widgets.models.libraries.estimators import optional
from pdlime_widgets.models.libraries.folds import Folds
from pdlime_widgets.models.libraries.wrappers import contents, unwrap

_VOTES_AND_STACKS = (StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor)


class _Batch(NamedTuple):
    """Rows at some stage of a Pipeline, and the names of their columns at that stage."""

    data: Any
    names: list[str]


_Path = tuple[Callable[[_Batch], _Batch], ...]


class CategoryEncoder(NamedTuple):
    """A fitted encoder inside a model. It ``encodes`` some or all of the columns that reach it."""

    levels: Any  # The encoder's own record, with an entry for each column that it encodes
    path: _Path  # The steps that X goes through to reach it
    encodes: Literal["all", "named", "category dtypes"]

    def inputs(self, rows: Any, names: Sequence[str]) -> list[tuple[int, pd.Series, list[Any]]]:
        """Return each encoded column's position in X, its values on arrival, and its known levels.

        ``names`` are those of X's columns. Raises Unreadable if the steps cannot be followed.
        """
        positions = {name: j for j, name in enumerate(names)}
        columns = []
        with unreadable_on_error("the steps before the encoder could not be followed"):
            batch = _Batch(rows, list(names))
            for step in self.path:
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
        if self.encodes == "named":
            return [(batch.names.index(str(e["col"])), e["mapping"].index) for e in self.levels]
        columns = range(len(batch.names)) if self.encodes == "all" else category_columns(batch.data)
        return list(zip(columns, self.levels, strict=True))


def find_encoders(model: Any, path: _Path = ()) -> list[CategoryEncoder]:
    """Return the first fitted encoder on each of the branches that X takes through the model."""
    model = unwrap(getattr(model, "__self__", model))
    if inside := contents(model):
        steps, inner = inside
        return find_encoders(inner, (*path, *(partial(_transform, step) for step in steps)))
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if encoders := find_encoders(step, path):
                return encoders
            path += (partial(_transform, step),) if hasattr(step, "transform") else ()
        return []
    if isinstance(model, ColumnTransformer):
        return [
            encoder
            for _, part, selection in getattr(model, "transformers_", ())
            for encoder in find_encoders(part, (*path, partial(_select, selection)))
        ]
    if isinstance(levels := _attribute(model, "categories_"), list):  # scikit-learn's encoders
        return [CategoryEncoder(levels, path, "all")]
    ordinal_encoder = _attribute(model, "ordinal_encoder", model)  # The category_encoders package
    if isinstance(levels := _attribute(ordinal_encoder, "mapping"), list):
        return [CategoryEncoder(levels, path, "named")]
    if levels := library_of(model).category_levels(model):
        return [CategoryEncoder(levels, path, "category dtypes")]
    return [encoder for inner in _inner_models(model) for encoder in find_encoders(inner, path)]


def _inner_models(model: Any) -> list[Any]:
    """Return the fitted models to which a meta-estimator passes its input unchanged."""
    if isinstance(model, Folds):
        return list(model.models)
    if isinstance(model, FeatureUnion):
        return [part for _, part in model.transformer_list]
    if isinstance(model, _VOTES_AND_STACKS):
        return list(getattr(model, "estimators_", ()))
    if calibrated := _attribute(model, "calibrated_classifiers_"):
        return [calibrated[0].estimator]
    wrapped = (_attribute(model, name) for name in ("estimator_", "regressor_"))
    return [inner for inner in wrapped if inner is not None and inner is not model]


def _attribute(model: Any, name: str, default: Any = None) -> Any:
    return optional(partial(getattr, model, name, default), default)


def _transform(step: Any, batch: _Batch) -> _Batch:
    data = transformed([step], batch.data)
    names = wrap(data).names or step.get_feature_names_out(batch.names)
    return _Batch(data, list(map(str, names)))


def _select(selection: Any, batch: _Batch) -> _Batch:
    """Select columns as a ColumnTransformer does: by names, positions, a mask or a slice."""
    positions = pd.Series(range(len(batch.names)), index=batch.names)
    selection = selection if isinstance(selection, slice) else list(selection)
    keys = [selection.start, selection.stop] if isinstance(selection, slice) else selection
    by_name = any(isinstance(key, str) for key in keys)
    selected = (positions.loc if by_name else positions.iloc)[selection]
    return _Batch(select_columns(batch.data, selected.tolist()), selected.index.tolist())
