"""Takes a Pipeline apart, and finds the column of X behind each column that it puts out."""

from collections import UserList
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from pdlime_widgets.core.cluster import off_cluster
from pdlime_widgets.data.containers import select_columns
from pdlime_widgets.fastpath.elementwise import operations
from pdlime_widgets.fastpath.trees.forest import Unreadable

RAW, SCALED, OTHER = range(3)
LINEAGE = np.dtype([("source", np.intp), ("kind", np.int8), ("formula", float, 4)])
"""A column's source in X. Unless its kind is OTHER, a finite x there gives (x − a) / b × c + d."""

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
_ROW_WISE = frozenset({"PolynomialFeatures"})
"""These mix their columns, which does no harm if all come from one feature."""

_CATEGORY_ENCODERS = frozenset(
    f"{name}Encoder"
    for name in (
        *("CatBoost", "Count", "GLMM", "JamesStein", "LeaveOneOut", "MEstimate", "Ordinal"),
        *("Quantile", "Target", "WOE", "BackwardDifference", "BaseN", "Binary", "Gray"),
        *("Helmert", "OneHot", "Polynomial", "Sum"),
    )
)

_NEED_NO_FIT = ("Binarizer", "FeatureUnion", "FrozenEstimator", "FunctionTransformer")
_METHODS = frozenset({"predict", "predict_proba", "decision_function", "transform"})

Names = Sequence[Any] | None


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


def transformed(steps: Iterable[Any], data: Any) -> Any:
    """Return the data after these steps of a Pipeline."""
    for step in steps:
        with off_cluster():
            data = step.transform(data)
    return data


def trace(steps: Sequence[Any], sources: np.ndarray, names: Names) -> np.ndarray:
    """Return the LINEAGE of each column that the steps put out, given the sources going in.

    Raises Unreadable unless each depends on one source alone, row by row.
    """
    columns = np.zeros(len(sources), dtype=LINEAGE)
    columns["source"], columns["formula"] = sources, (0, 1, 1, 0)
    return _trace(steps, columns, names)


def functions_done(thing: Any) -> list[Any] | None:
    """Return what a FunctionTransformer does to each number, if it is one and that is known."""
    if type(thing).__name__ != "FunctionTransformer" or stock_name(thing) is None:
        return None
    return None if thing.func is None else operations(thing.func, thing.kw_args)


def _trace(steps: Sequence[Any], columns: np.ndarray, names: Names) -> np.ndarray:
    for step in steps:
        if isinstance(step, FirstColumns):
            columns, names = columns[: step.count], names and names[: step.count]
        elif isinstance(step, NamedColumns):
            if names is not None:
                columns, names = columns[pd.Index(names).get_indexer_for(step.names)], step.names
        elif not _is_identity(step):
            # Whatever a fitted step puts out is in the order that the next one was fitted on.
            keeps_order = stock_name(step) == "FunctionTransformer"
            columns, names = _trace_step(step, columns, names), names if keeps_order else None
    return columns


def is_pipeline(model: Any) -> bool:
    return "Pipeline" in (stock_name(model), stock_name(model, "imblearn"))


def active_steps(pipeline: Any, steps: Sequence[tuple[str, Any]]) -> list[Any]:
    """Return the steps that act when predicting. imbalanced-learn's samplers do not."""
    skips_samplers = stock_name(pipeline) is None
    real = (step for _, step in steps if step is not None and not isinstance(step, str))
    return [step for step in real if not (skips_samplers and hasattr(step, "fit_resample"))]


def _is_identity(step: Any) -> bool:
    if stock_name(step) == "FunctionTransformer":
        # Histogram boosting passes the numbers beside its categories through check_array.
        return step.func is None or getattr(step.func, "func", None) is check_array
    if is_pipeline(step):
        return all(map(_is_identity, active_steps(step, step.steps)))
    return isinstance(step, str) and step == "passthrough"


def _trace_step(step: Any, columns: np.ndarray, names: Names) -> np.ndarray:
    if is_pipeline(step):
        return _trace(active_steps(step, step.steps), columns, names)
    changed = columns.copy()
    changed["kind"] = OTHER
    name = stock_name(step)
    if name not in _NEED_NO_FIT:
        _check_fitted_on(step, len(columns), names)
    match name:
        case "FrozenEstimator":
            return _trace([step.estimator], columns, names)
        case "ColumnTransformer":
            return _trace_columns(step, columns, names)
        case "FeatureUnion":
            parts = [part for _, part in step.transformer_list if part != "drop"]
            return np.concatenate([_trace([part], changed, names) for part in parts])
        case "OneHotEncoder":
            return np.repeat(changed, _one_hot_widths(step))
        case "TargetEncoder":
            return np.repeat(changed, len(step.encodings_) // len(columns))
        case "KBinsDiscretizer":
            return changed if step.encode == "ordinal" else np.repeat(changed, step.n_bins_)
        case "SplineTransformer":
            return np.repeat(changed, step.n_features_out_ // len(columns))
        case "MissingIndicator":
            return changed[step.features_]
        case "SimpleImputer":
            kept = columns if pd.isna(step.missing_values) else changed
            # A column that was empty in training has NaN for its statistic, and is dropped.
            kept = kept[(step.statistics_ == step.statistics_) | step.keep_empty_features]
            flagged = changed[step.indicator_.features_] if step.add_indicator else changed[:0]
            return np.concatenate([kept, flagged])
        case "FunctionTransformer" if functions_done(step) is not None:
            return changed
    if name in ONE_TO_ONE:
        if formula := scaling(step):
            changed["kind"][columns["kind"] == RAW] = SCALED
            for place, numbers in enumerate(formula):
                changed["formula"][:, place] = numbers
        return changed
    if name in _ROW_WISE and not np.ptp(columns["source"]):
        return np.repeat(changed[:1], step.n_output_features_)
    if name and type(step).__module__.startswith("sklearn.feature_selection."):
        return columns[step.get_support()]
    if stock_name(step, "category_encoders") in _CATEGORY_ENCODERS:
        return _trace_categories(step, columns, changed, names)
    raise _unknown(step)


def _unknown(step: Any) -> Unreadable:
    return Unreadable(f"the {type(step).__name__} step is not known to treat each column alone")


def _check_fitted_on(step: Any, n_columns: int, names: Names) -> None:
    """Raise Unreadable unless the step is fitted, and the columns that it takes are there."""
    if not (stock_name(step) or stock_name(step, "category_encoders")):
        raise _unknown(step)
    if not hasattr(step, "n_features_in_"):
        raise _unknown(step)
    if step.n_features_in_ != n_columns and not _selects_by_name(step, names):
        raise Unreadable(f"the {type(step).__name__} step was fitted on other columns")


def _selects_by_name(step: Any, names: Names) -> bool:
    """Whether X may have this step's columns in another order, or have more of them."""
    has_names = names is not None and hasattr(step, "feature_names_in_")
    return has_names and stock_name(step) == "ColumnTransformer"


def scaling(step: Any) -> tuple[Any, ...] | None:
    """Return a scaler's formula, if it has one."""
    match stock_name(step):
        case "StandardScaler":
            return step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1, 1, 0
        case "RobustScaler":
            centre = step.center_ if step.with_centering else 0
            return centre, step.scale_ if step.with_scaling else 1, 1, 0
        case "MinMaxScaler" if not step.clip:
            return 0, 1, step.scale_, step.min_
    return None


def _trace_categories(
    step: Any, columns: np.ndarray, changed: np.ndarray, names: Names
) -> np.ndarray:
    """Trace a step of category_encoders, which names what it puts out after what it takes."""
    places = {name: j for j, name in enumerate(step.feature_names_in_)}
    if names is not None and list(names) != list(places) and set(names) == set(places):
        raise Unreadable(f"the {type(step).__name__} step was fitted on another order of columns")
    found = {name: (changed if name in step.cols else columns)[j] for name, j in places.items()}
    for entry in step.mapping if isinstance(step.mapping, list) else ():
        made = getattr(entry["mapping"], "columns", ())
        if entry["col"] in places:
            found.update(dict.fromkeys(made, changed[places[entry["col"]]]))
    if getattr(step, "composite_cols", None) or not found.keys() >= set(step.feature_names_out_):
        raise Unreadable(f"the columns of the {type(step).__name__} step could not be traced")
    return np.array([found[name] for name in step.feature_names_out_], dtype=LINEAGE)


def _one_hot_widths(step: Any) -> np.ndarray:
    """Return how many columns a OneHotEncoder makes of each that it takes."""
    widths = np.array([len(levels) for levels in step.categories_])
    for j, rare in enumerate(getattr(step, "infrequent_categories_", ())):
        widths[j] -= 0 if rare is None else len(rare) - 1
    if step.drop_idx_ is not None:
        widths -= [dropped is not None for dropped in step.drop_idx_]
    return widths


def _selected(step: Any, columns: Any) -> list[int]:
    """Return the positions, when it was fitted, of the columns that a ColumnTransformer chose."""
    positions = np.arange(step.n_features_in_)
    if isinstance(columns, slice):
        if isinstance(columns.start, str) or isinstance(columns.stop, str):
            columns = pd.Index(step.feature_names_in_).slice_indexer(columns.start, columns.stop)
        return positions[columns].tolist()
    # scikit-learn 1.6 lists the remainder in a UserList, which warns when it is read.
    keys = np.ravel(columns.data if isinstance(columns, UserList) else columns).tolist()
    if isinstance(keys[0], str):
        places = {name: j for j, name in enumerate(step.feature_names_in_)}
        return [places[name] for name in keys]
    return positions[keys].tolist()


def _trace_columns(step: Any, lineage: np.ndarray, names: Names) -> np.ndarray:

    places = {name: j for j, name in enumerate(names or ())}
    parts = [lineage[:0]]
    for label, part, columns in step.transformers_:
        span = step.output_indices_[label]
        if span.stop == span.start:
            continue
        chosen, chosen_names = _selected(step, columns), None
        if _selects_by_name(step, names):
            chosen_names = step.feature_names_in_[chosen].tolist()
            if not places.keys() >= set(chosen_names):
                raise Unreadable(f"X lacks a column of the {label!r} step")
            chosen = [places[name] for name in chosen_names]
        parts.append(_trace([part], lineage[chosen], chosen_names))
        if len(parts[-1]) != span.stop - span.start:
            raise Unreadable(f"the columns of the {label!r} step could not be traced")
    traced = np.concatenate(parts)
    if step.transformer_weights:
        traced["kind"] = OTHER
    return traced
