"""scikit-learn's estimators, and all others that have their methods."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, DensityMixin, OutlierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pdlime_widgets.core.adapters import boosters
from pdlime_widgets.core.adapters.base import Adapter, Cutoff, library, packages, steps_of, unwrap
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import plain

_LARGEST_DECIDES = (
    "sklearn.calibration",
    "sklearn.discriminant_analysis",
    "sklearn.linear_model",
    "sklearn.naive_bayes",
    "sklearn.neural_network",
    "sklearn.tree",
    "lightgbm",
    "xgboost",
)
"""Their classifiers predict the class with the largest output, so `predict` need not be asked."""

_AVERAGED = ("RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting")
_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_POWERS = {"poisson": 1.0, "gamma": 2.0, "PoissonRegressor": 1.0, "GammaRegressor": 2.0}


def estimator(model: Any, raw: bool) -> Adapter:
    first, last = (steps := steps_of(model))[0], steps[-1]
    _check_fitted(last)
    classes = getattr(model, "classes_", None)
    if classes is not None and not len(classes):  # CatBoost's regressors
        classes = None
    groups = isinstance(last, ClusterMixin | DensityMixin)
    if classes is None and (groups or not hasattr(model, "predict_proba")):
        adapter = _without_classes(model, last, raw)
    else:
        adapter = _classifier(model, last, classes, raw)
    names = getattr(first, "feature_names_in_", None)
    adapter = replace(adapter, columns=names, categories=_categories(steps))
    if library(last):
        return boosters.wrapped(adapter, unwrap(model), last, raw, bare=first is last)
    return adapter


def own_decision(model: Any) -> Callable[[Any], Any] | None:
    """Return `predict`, unless it is known to choose the largest output."""
    inner = unwrap(model)
    if isinstance(inner, Pipeline):
        is_stock = type(inner) is Pipeline and "predict" not in vars(inner)
        follows = is_stock and not own_decision(inner.steps[-1][1])
    else:
        module, name = type(inner).__module__, type(inner).__name__
        averaged = module.startswith("sklearn.ensemble") and name.startswith(_AVERAGED)
        follows = (averaged or module.startswith(_LARGEST_DECIDES)) and "predict" not in vars(inner)
    return None if follows else getattr(model, "predict", None)


def _check_fitted(last: Any) -> None:
    fitted = not (library(last) == "catboost" and not last.is_fitted())
    # Users' own estimators need not follow the convention by which scikit-learn tells.
    if isinstance(last, BaseEstimator) and (
        library(last) or type(last).__module__.startswith("sklearn.")
    ):
        try:
            check_is_fitted(last)
        except NotFittedError:
            fitted = False
    if not fitted:
        raise InputError(f"The {type(last).__name__} is not fitted. Call model.fit(X, y) first.")


def _classifier(model: Any, last: Any, classes: Any, raw: bool) -> Adapter:
    decide = None if classes is None else own_decision(model)
    known = partial(Adapter, classes=classes, decide=decide, cutoff=_cutoff(last))
    if hasattr(model, "predict_proba") and (not raw or library(last)):
        return known(model.predict_proba, "probability")
    if hasattr(model, "decision_function"):
        if getattr(last, "decision_function_shape", None) == "ovo" and len(last.classes_) > 2:
            raise InputError(
                "The model's decision function compares pairs of classes. "
                "Set decision_function_shape='ovr'."
            )
        return known(model.decision_function, "decision function")
    if raw:
        raise _no_margin(last)
    return Adapter(partial(_indicators, model, classes), "share", classes=classes)


def _cutoff(last: Any) -> Cutoff | None:
    if isinstance(last, TunedThresholdClassifierCV):
        # A scorer may be for the first class, and does not say so.
        value, label = last.best_threshold_, None if callable(last.scoring) else last.classes_[1]
    elif isinstance(last, FixedThresholdClassifier) and last.threshold != "auto":
        value = last.threshold
        label = last.classes_[1] if last.pos_label is None else last.pos_label
    else:
        return None
    by_chance = last.response_method != "decision_function" and hasattr(last, "predict_proba")
    return Cutoff(float(value), "probability" if by_chance else "decision function", label)


def _without_classes(model: Any, last: Any, raw: bool) -> Adapter:
    if isinstance(last, OutlierMixin):
        if raw:
            return Adapter(model.decision_function, "decision function", "outlier detector")
        return Adapter(model.predict, "prediction", "outlier detector")
    if isinstance(last, ClusterMixin | DensityMixin):
        if raw:
            raise _no_margin(last)
        if hasattr(model, "predict_proba"):
            return Adapter(model.predict_proba, "probability", "clusterer")
        centres = getattr(last, "cluster_centers_", None)
        clusters = np.unique(last.labels_) if centres is None else np.arange(len(centres))
        return Adapter(partial(_indicators, model, clusters), "share", "clusterer", clusters)
    if "sksurv" in packages(last):
        return Adapter(model.predict, "prediction", "survival model")
    if isinstance(last, RegressorMixin) or library(last):
        return replace(_fitted_loss(model, last), task="regressor")
    return Adapter(model.predict, otherwise="prediction" if hasattr(model, "fit") else "score")


def _fitted_loss(model: Any, last: Any) -> Adapter:
    """Return a regressor, with the deviance or the quantile that it was fitted to."""
    name = type(last).__name__
    if members := _members(last):
        first, *others = (estimator(member, False) for member in members)
        same = all((one.power, one.quantiles) == (first.power, first.quantiles) for one in others)
        # A transform of y keeps its quantiles, but not its law.
        power = first.power if same and name != "TransformedTargetRegressor" else None
        return Adapter(model.predict, "prediction", power=power, quantiles=first.quantiles * same)
    loss = str(getattr(last, "loss", None) or getattr(last, "criterion", name))
    power = _POWERS.get(loss)
    quantiles: tuple[float, ...] = ()
    if name == "TweedieRegressor" and last.power >= 1:
        power = float(last.power)
    link = "log" if power and not hasattr(last, "criterion") else ""
    if loss in ("quantile", "QuantileRegressor"):
        quantiles = (getattr(last, "quantile", None) or last.alpha,)
    link = link if getattr(last, "link", "log") in ("auto", "log") else ""
    return Adapter(model.predict, "prediction", link=link, power=power, quantiles=quantiles)


def _members(last: Any) -> list[Any]:
    """Return the regressors whose loss a wrapper inherits. Clones of one count once."""
    match type(last).__name__ if type(last).__module__.startswith("sklearn.") else "":
        case "TransformedTargetRegressor":
            return [last.regressor_]
        case "BaggingRegressor":
            return list(last.estimators_[:1])
        case "VotingRegressor":
            return list(last.estimators_)
    return []


def _no_margin(last: Any) -> InputError:
    name = type(last).__name__
    return InputError(f"A {name} has no decision function or margin. Use response='auto'.")


def _indicators(model: Any, classes: Any, batch: Any) -> np.ndarray:
    return np.reshape(model.predict(batch), (-1, 1)) == np.asarray(classes)


def _categories(steps: list[Any]) -> list[Any]:
    """Return the columns that are encoded as categories, with nothing but imputing before."""
    taken = np.arange(getattr(steps[0], "n_features_in_", 0))
    taken = np.asarray(getattr(steps[0], "feature_names_in_", taken))
    step = next((step for step in steps if type(step).__name__ != "SimpleImputer"), steps[-1])
    if getattr(step, "n_features_in_", None) != len(taken):
        return []
    if "category_encoders" in packages(step):
        return list(step.cols)
    if type(step).__name__ in _ENCODERS:
        return taken.tolist()
    if getattr(step, "is_categorical_", None) is not None:
        return taken[step.is_categorical_].tolist()
    found = []
    for label, part, columns in getattr(step, "transformers_", ()):
        span = step.output_indices_[label]
        for column in _categories(steps_of(part)) if span.stop > span.start else ():
            found.append(column if isinstance(column, str) else plain(taken[columns][column]))
    return found
