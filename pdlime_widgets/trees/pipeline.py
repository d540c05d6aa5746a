"""Takes a Pipeline apart, and finds the column of X behind each column that it puts out."""

from collections import UserList
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from pdlime_widgets.trees.forest import Unreadable

_METHODS = frozenset({"predict", "predict_proba", "decision_function", "transform"})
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

Names = Sequence[Any] | None


def stock_name(thing: Any, package: str = "sklearn") -> str | None:
    """Return the name of a package's own class. A subclass or a patched object may do anything."""
    own = type(thing).__module__.partition(".")[0] == package
    return type(thing).__name__ if own and _METHODS.isdisjoint(vars(thing)) else None


def split(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers that X goes through, and the estimator at their end."""
    name = stock_name(model) or ""
    if name == "FrozenEstimator":
        return split(model.estimator)
    if name.endswith("SearchCV") and hasattr(model, "best_estimator_"):
        return split(model.best_estimator_)
    if name != "Pipeline":
        return [], model
    steps, last = split(model.steps[-1][1])
    return _active(model.steps[:-1]) + steps, last


def trace(steps: Sequence[Any], sources: np.ndarray, names: Names) -> np.ndarray:
    """Return the source of each column that the steps put out, given those of the columns going in.

    Raises Unreadable unless each depends on one source alone, row by row.
    """
    for step in steps:
        if not _is_identity(step):
            # Whatever a fitted step puts out is in the order that the next one was fitted on.
            sources, names = _trace_step(step, sources, names), None
    return sources


def _active(steps: Sequence[tuple[str, Any]]) -> list[Any]:
    return [step for _, step in steps if step is not None and not isinstance(step, str)]


def _is_identity(step: Any) -> bool:
    if stock_name(step) == "FunctionTransformer":
        # Histogram boosting passes the numbers beside its categories through check_array.
        return step.func is None or getattr(step.func, "func", None) is check_array
    if stock_name(step) == "Pipeline":
        return all(map(_is_identity, _active(step.steps)))
    return isinstance(step, str) and step == "passthrough"


def _trace_step(step: Any, sources: np.ndarray, names: Names) -> np.ndarray:
    match name := stock_name(step):
        case "FrozenEstimator":
            return trace([step.estimator], sources, names)
        case "Pipeline":
            return trace(_active(step.steps), sources, names)
        case "ColumnTransformer":
            return _trace_columns(step, sources, names)
        case "FeatureUnion":
            parts = [part for _, part in step.transformer_list if part != "drop"]
            return np.concatenate([trace([part], sources, names) for part in parts])
        case "OneHotEncoder":
            return np.repeat(sources, _one_hot_widths(step))
        case "TargetEncoder":
            return np.repeat(sources, len(step.encodings_) // len(sources))
        case "KBinsDiscretizer":
            return sources if step.encode == "ordinal" else np.repeat(sources, step.n_bins_)
        case "SplineTransformer":
            return np.repeat(sources, step.n_features_out_ // len(sources))
        case "MissingIndicator":
            return sources[step.features_]
        case "SimpleImputer":
            # A column that was empty in training has NaN for its statistic, and is dropped.
            kept = sources[(step.statistics_ == step.statistics_) | step.keep_empty_features]
            flagged = sources[step.indicator_.features_] if step.add_indicator else sources[:0]
            return np.concatenate([kept, flagged])
    if name in ONE_TO_ONE:
        return sources
    if name and type(step).__module__.startswith("sklearn.feature_selection."):
        return sources[step.get_support()]
    raise Unreadable(f"the {type(step).__name__} step is not known to treat each column alone")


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


def _trace_columns(step: Any, sources: np.ndarray, names: Names) -> np.ndarray:
    fitted_names = getattr(step, "feature_names_in_", None)
    places = {name: j for j, name in enumerate(names or ())}
    by_name = fitted_names is not None and names is not None
    parts = [sources[:0]]
    for label, part, columns in step.transformers_:
        span = step.output_indices_[label]
        if span.stop == span.start:
            continue
        chosen, chosen_names = _selected(step, columns), None
        if by_name:  # X may then have its columns in another order, or more of them.
            chosen_names = step.feature_names_in_[chosen].tolist()
            chosen = [places[name] for name in chosen_names]
        parts.append(trace([part], sources[chosen], chosen_names))
        if len(parts[-1]) != span.stop - span.start:
            raise Unreadable(f"the columns of the {label!r} step could not be traced")
    return np.concatenate(parts)
