"""Traces each column that a Pipeline's steps put out back to the column of X that it comes from.

The fast path needs every such column to depend on one column of X, and on the same row alone. A
step that is not known to work like that raises `Unreadable`, and the model is called instead.
"""

from collections import UserList
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from pdlime_widgets.core.workers import off_cluster
from pdlime_widgets.data.containers import select_columns
from pdlime_widgets.fastpath.elementwise import elementwise_operations
from pdlime_widgets.fastpath.trees.forest import Unreadable

RAW, SCALED, OTHER = range(3)
"""What the steps have done to a column: nothing, one linear scaling, or anything else."""

LINEAGE = np.dtype([("source", np.intp), ("kind", np.int8), ("formula", float, 4)])
"""The record of one transformed column.

``source`` is its column of X. Unless ``kind`` is OTHER, a finite value x of that column becomes
(x − a) / b × c + d, where ``formula`` is (a, b, c, d).
"""

ONE_TO_ONE = frozenset(
    {
        "Binarizer",
        "MaxAbsScaler",
        "MinMaxScaler",
        "OrdinalEncoder",
        "PowerTransformer",
        "QuantileTransformer",
        "RobustScaler",
        "StandardScaler",
    }
)
"""The transformers that turn each column into exactly one column."""

_CATEGORY_ENCODERS = frozenset(
    f"{name}Encoder"
    for name in (
        *("CatBoost", "Count", "GLMM", "JamesStein", "LeaveOneOut", "MEstimate", "Ordinal"),
        *("Quantile", "Target", "WOE", "BackwardDifference", "BaseN", "Binary", "Gray"),
        *("Helmert", "OneHot", "Polynomial", "Sum"),
    )
)
"""The transformers of the category_encoders package that treat each column alone."""

_NEED_NO_FIT = ("Binarizer", "FeatureUnion", "FrozenEstimator", "FunctionTransformer")
_METHODS = frozenset({"predict", "predict_proba", "decision_function", "transform"})

_Names = Sequence[Any] | None


@dataclass(frozen=True)
class FirstColumns:
    """A step that passes on only the first ``count`` columns."""

    count: int

    def transform(self, data: Any) -> Any:
        return select_columns(data, list(range(self.count)))


@dataclass(frozen=True)
class NamedColumns:
    """A step that picks these columns of a frame, in this order. An array passes unchanged."""

    names: tuple[Any, ...]

    def transform(self, data: Any) -> Any:
        return data[list(self.names)] if hasattr(data, "columns") else data


def stock_name(thing: Any, package: str = "sklearn") -> str | None:
    """Return the name of an object's class, if the object is just as this package ships it.

    A subclass, or an object with a replaced method, may compute anything, so it gets None.
    """
    is_from_package = type(thing).__module__.partition(".")[0] == package
    return type(thing).__name__ if is_from_package and _METHODS.isdisjoint(vars(thing)) else None


def is_pipeline(model: Any) -> bool:
    """Whether this is an unmodified Pipeline, with or without resampling steps."""
    return "Pipeline" in (stock_name(model), stock_name(model, "imblearn"))


def active_steps(pipeline: Any, steps: Sequence[tuple[str, Any]]) -> list[Any]:
    """Return those of a Pipeline's steps that act when it predicts. A resampler does not."""
    may_resample = stock_name(pipeline) is None
    objects = (step for _, step in steps if step is not None and not isinstance(step, str))
    return [step for step in objects if not (may_resample and hasattr(step, "fit_resample"))]


def transformed(steps: Iterable[Any], data: Any) -> Any:
    """Return the data after these steps."""
    for step in steps:
        with off_cluster():
            data = step.transform(data)
    return data


def function_operations(step: Any) -> list[Any] | None:
    """Return the operations of an elementwise FunctionTransformer, and None for anything else."""
    if type(step).__name__ != "FunctionTransformer" or stock_name(step) is None:
        return None
    return None if step.func is None else elementwise_operations(step.func, step.kw_args)


def scaling_formula(step: Any) -> tuple[Any, ...] | None:
    """Return a linear scaler's (a, b, c, d), as in LINEAGE, and None for any other step."""
    match stock_name(step):
        case "StandardScaler":
            return step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1, 1, 0
        case "RobustScaler":
            center = step.center_ if step.with_centering else 0
            return center, step.scale_ if step.with_scaling else 1, 1, 0
        case "MinMaxScaler" if not step.clip:
            return 0, 1, step.scale_, step.min_
    return None


def trace(steps: Sequence[Any], sources: np.ndarray, names: _Names) -> np.ndarray:
    """Return the LINEAGE record of each column that the steps put out, or raise Unreadable.

    ``sources`` and ``names`` describe the columns that go in. An array has no names.
    """
    columns = np.zeros(len(sources), dtype=LINEAGE)
    columns["source"], columns["formula"] = sources, (0, 1, 1, 0)
    return _trace_steps(steps, columns, names)


def _trace_steps(steps: Sequence[Any], columns: np.ndarray, names: _Names) -> np.ndarray:
    for step in steps:
        if isinstance(step, FirstColumns):
            columns, names = columns[: step.count], names and names[: step.count]
        elif isinstance(step, NamedColumns):
            if names is not None:
                columns, names = columns[pd.Index(names).get_indexer_for(step.names)], step.names
        elif not _is_identity(step):
            # A fitted step puts its columns out in the order that the next step was fitted on, so
            # names no longer matter. A function keeps whatever order X has.
            keeps_names = stock_name(step) == "FunctionTransformer"
            columns, names = _trace_step(step, columns, names), names if keeps_names else None
    return columns


def _is_identity(step: Any) -> bool:
    if stock_name(step) == "FunctionTransformer":
        # Histogram boosting passes its numeric columns through check_array.
        return step.func is None or getattr(step.func, "func", None) is check_array
    if is_pipeline(step):
        return all(map(_is_identity, active_steps(step, step.steps)))
    return isinstance(step, str) and step == "passthrough"


def _trace_step(step: Any, columns: np.ndarray, names: _Names) -> np.ndarray:
    if is_pipeline(step):
        return _trace_steps(active_steps(step, step.steps), columns, names)
    changed = columns.copy()  # The same sources, but with no formula for their values
    changed["kind"] = OTHER
    name = stock_name(step)
    if name not in _NEED_NO_FIT:
        _check_fitted_on(step, len(columns), names)
    match name:
        case "FrozenEstimator":
            return _trace_steps([step.estimator], columns, names)
        case "ColumnTransformer":
            return _trace_column_transformer(step, columns, names)
        case "FeatureUnion":
            parts = [part for _, part in step.transformer_list if part != "drop"]
            return np.concatenate([_trace_steps([part], changed, names) for part in parts])
        case "OneHotEncoder":
            return np.repeat(changed, _one_hot_widths(step))
        case "TargetEncoder":
            return np.repeat(changed, len(step.encodings_) // len(columns))
        case "KBinsDiscretizer":
            return changed if step.encode == "ordinal" else np.repeat(changed, step.n_bins_)
        case "SplineTransformer":
            return np.repeat(changed, step.n_features_out_ // len(columns))
        case "PolynomialFeatures" if not np.ptp(columns["source"]):  # All from one feature
            return np.repeat(changed[:1], step.n_output_features_)
        case "MissingIndicator":
            return changed[step.features_]
        case "SimpleImputer":
            imputed = columns if pd.isna(step.missing_values) else changed
            # A column that was empty in training has NaN for its statistic, and is dropped.
            imputed = imputed[(step.statistics_ == step.statistics_) | step.keep_empty_features]
            indicators = changed[step.indicator_.features_] if step.add_indicator else changed[:0]
            return np.concatenate([imputed, indicators])
        case "FunctionTransformer" if function_operations(step) is not None:
            return changed
    if name in ONE_TO_ONE:
        if formula := scaling_formula(step):
            changed["kind"][columns["kind"] == RAW] = SCALED
            for i, numbers in enumerate(formula):
                changed["formula"][:, i] = numbers
        return changed
    if name and type(step).__module__.startswith("sklearn.feature_selection."):
        return columns[step.get_support()]
    if stock_name(step, "category_encoders") in _CATEGORY_ENCODERS:
        return _trace_category_encoder(step, columns, changed, names)
    raise _unknown_step(step)


def _unknown_step(step: Any) -> Unreadable:
    return Unreadable(f"the {type(step).__name__} step is not known to treat each column alone")


def _check_fitted_on(step: Any, n_columns: int, names: _Names) -> None:
    """Raise Unreadable unless the step is unmodified, and was fitted on these columns."""
    is_stock = stock_name(step) or stock_name(step, "category_encoders")
    if not is_stock or not hasattr(step, "n_features_in_"):
        raise _unknown_step(step)
    if step.n_features_in_ != n_columns and not _selects_by_name(step, names):
        raise Unreadable(f"the {type(step).__name__} step was fitted on other columns")


def _selects_by_name(step: Any, names: _Names) -> bool:
    """Whether the step finds its columns by name, so that X may have more or another order."""
    has_names = names is not None and hasattr(step, "feature_names_in_")
    return has_names and stock_name(step) == "ColumnTransformer"


def _one_hot_widths(encoder: Any) -> np.ndarray:
    """Return how many columns a OneHotEncoder makes of each column that it takes."""
    widths = np.array([len(levels) for levels in encoder.categories_])
    for j, rare_levels in enumerate(getattr(encoder, "infrequent_categories_", ())):
        widths[j] -= 0 if rare_levels is None else len(rare_levels) - 1
    if encoder.drop_idx_ is not None:
        widths -= [dropped is not None for dropped in encoder.drop_idx_]
    return widths


def _trace_category_encoder(
    step: Any, columns: np.ndarray, changed: np.ndarray, names: _Names
) -> np.ndarray:
    """Trace a step of the category_encoders package, by the names of the columns that it makes."""
    positions = {name: j for j, name in enumerate(step.feature_names_in_)}
    if names is not None and list(names) != list(positions) and set(names) == set(positions):
        raise Unreadable(f"the {type(step).__name__} step was fitted on another order of columns")
    records = {
        name: (changed if name in step.cols else columns)[j] for name, j in positions.items()
    }
    for entry in step.mapping if isinstance(step.mapping, list) else ():
        new_names = getattr(entry["mapping"], "columns", ())
        if entry["col"] in positions:
            records.update(dict.fromkeys(new_names, changed[positions[entry["col"]]]))
    if getattr(step, "composite_cols", None) or not records.keys() >= set(step.feature_names_out_):
        raise Unreadable(f"the columns of the {type(step).__name__} step could not be traced")
    return np.array([records[name] for name in step.feature_names_out_], dtype=LINEAGE)


def _trace_column_transformer(step: Any, columns: np.ndarray, names: _Names) -> np.ndarray:
    positions = {name: j for j, name in enumerate(names or ())}
    parts = [columns[:0]]
    for label, transformer, selection in step.transformers_:
        span = step.output_indices_[label]
        if span.stop == span.start:
            continue
        selected, selected_names = _selected_positions(step, selection), None
        if _selects_by_name(step, names):
            selected_names = step.feature_names_in_[selected].tolist()
            if not positions.keys() >= set(selected_names):
                raise Unreadable(f"X lacks a column of the {label!r} step")
            selected = [positions[name] for name in selected_names]
        parts.append(_trace_steps([transformer], columns[selected], selected_names))
        if len(parts[-1]) != span.stop - span.start:
            raise Unreadable(f"the columns of the {label!r} step could not be traced")
    traced = np.concatenate(parts)
    if step.transformer_weights:
        traced["kind"] = OTHER
    return traced


def _selected_positions(step: Any, selection: Any) -> list[int]:
    """Return the positions, in the training data, of a ColumnTransformer's selection of columns."""
    positions = np.arange(step.n_features_in_)
    if isinstance(selection, slice):
        start, stop = selection.start, selection.stop
        if isinstance(start, str) or isinstance(stop, str):
            selection = pd.Index(step.feature_names_in_).slice_indexer(start, stop)
        return positions[selection].tolist()
    # scikit-learn 1.6 lists the remainder in a UserList, which warns when it is read.
    keys = np.ravel(selection.data if isinstance(selection, UserList) else selection).tolist()
    if isinstance(keys[0], str):
        by_name = {name: j for j, name in enumerate(step.feature_names_in_)}
        return [by_name[name] for name in keys]
    return positions[keys].tolist()
