"""scikit-learn's estimators, and all others that have their methods."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClusterMixin,
    DensityMixin,
    OutlierMixin,
    RegressorMixin,
    is_classifier,
    is_regressor,
)
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import plain
from pdlime_widgets.models.libraries import boosters
from pdlime_widgets.models.libraries.base import Adapter, Cutoff, adapter_after, packages
from pdlime_widgets.models.libraries.registry import library_of
from pdlime_widgets.models.libraries.wrappers import steps_of, unwrap

T = TypeVar("T")


_LARGEST_PROBABILITY_DECIDES = (
    "sklearn.calibration",
    "sklearn.ensemble.ExtraTrees",
    "sklearn.ensemble.RandomForest",
    "sklearn.neural_network",
    "sklearn.tree",
)
"""Their classifiers predict the first class with the largest output, so need not be asked."""

_LARGEST_SCORE_DECIDES = (
    "sklearn.discriminant_analysis",
    "sklearn.ensemble.GradientBoosting",
    "sklearn.ensemble.HistGradientBoosting",
    "sklearn.linear_model",
    "sklearn.naive_bayes",
)
"""These decide by the scores behind their probabilities, so are asked only where those tie."""

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_POWERS = {"poisson": 1.0, "gamma": 2.0, "PoissonRegressor": 1.0, "GammaRegressor": 2.0}


def adapt_estimator(model: Any, raw: bool) -> Adapter:
    """Read an estimator or a booster, inside any Pipelines, searches and thresholds."""
    last = steps_of(model)[-1]
    if not is_fitted(last):
        raise InputError(f"The {type(last).__name__} is not fitted. Call model.fit(X, y) first.")
    *before, scorer = steps = _scoring_steps(model)
    describe_booster = library_of(scorer).describe_booster
    booster = describe_booster(scorer) if describe_booster else None
    if booster and booster.is_native:
        adapter = adapter_after(before, boosters.native(booster, raw))
    else:
        classes = _classes(model)
        groups = isinstance(last, ClusterMixin | DensityMixin)
        if classes is None and (groups or _regresses(last) or not hasattr(model, "predict_proba")):
            adapter = _without_classes(model, last, raw)
        else:
            adapter = _classifier(model, last, classes, raw and not booster)
        if booster:
            adapter = boosters.wrapped(adapter, booster, before, raw)
    if adapter.cutoff and adapter.cutoff.measure == "decision function":
        adapter = replace(adapter, shifted=None)  # Its decision could not follow the offset.
    if booster and not before:
        return replace(adapter, columns=booster.columns, categories=booster.categories)
    return replace(
        adapter,
        columns=_if_readable(lambda: steps[0].feature_names_in_, None),
        categories=_if_readable(lambda: _categories(steps), []),
    )


def adapt_method(adapter: Adapter, owner: Any, name: str) -> Adapter:
    """Add to the adapter of a classifier's method what the classifier says of it."""
    classes = _classes(owner)
    if name == "predict_proba":
        adapter = replace(adapter, measure="probability", classes=classes)
        return adapter if classes is None else _with_own_decision(adapter, owner)
    has_codes = isinstance(classes, np.ndarray) and classes.dtype.kind in "iuf"
    # The mean of labels means nothing, unless they are 0 and 1.
    if name == "predict" and has_codes and not np.isin(classes, (0, 1)).all():
        whole = adapt_estimator(owner, raw=False)
        if whole.measure != "raw score" and _if_readable(lambda: is_classifier(owner), False):
            shares = partial(_indicators, owner, classes)
            return replace(adapter, call=shares, measure="share", classes=classes)
    return adapter


def _if_readable(read: Callable[[], T], default: T) -> T:
    """Return a fact that we can do without. Any library's estimator may use these names its way."""
    try:
        return read()
    except Exception:
        return default


def _classes(model: Any) -> Any:
    # Some regressors have an empty list of classes.
    return _if_readable(lambda: model.classes_ if len(model.classes_) else None, None)


def _regresses(last: Any) -> bool:
    if (best := library_of(last).best_model(last)) is not None:
        last = best
    return isinstance(last, RegressorMixin) or (
        isinstance(last, BaseEstimator) and _if_readable(lambda: is_regressor(last), False)
    )


def _scoring_steps(model: Any) -> list[Any]:
    """Return `steps_of`, continued into a threshold's estimator, which gives it all its numbers."""
    *before, last = steps = steps_of(model)
    if type(last) not in (FixedThresholdClassifier, TunedThresholdClassifierCV):
        return steps
    return before + _scoring_steps(getattr(last, "estimator_", last.estimator))


def _with_own_decision(adapter: Adapter, model: Any) -> Adapter:
    """Have `predict` decide, unless it is known to choose the largest output."""
    inner, predict = unwrap(model), getattr(model, "predict", None)
    while type(inner) is Pipeline and "predict" not in vars(inner):
        inner = unwrap(inner.steps[-1][1])
    name = ".".join([*type(inner).__module__.split(".")[:2], type(inner).__name__])
    # The probabilities of SGD's classes are each clipped or saturated apart, so they often tie.
    often_ties = name.endswith(".SGDClassifier") and len(adapter.labels) > 2
    if "predict" not in getattr(inner, "__dict__", ()) and not often_ties:
        library = library_of(inner)
        if library.largest_output_decides and name.startswith(library.package):  # No subclass
            return adapter
        if name.startswith(_LARGEST_PROBABILITY_DECIDES):
            return adapter
        if name.startswith(_LARGEST_SCORE_DECIDES):
            return replace(adapter, break_ties=predict)
    return replace(adapter, decide=predict)


def is_fitted(estimator: Any) -> bool:
    """Return False only if the estimator is known not to be fitted."""
    library = library_of(estimator)
    if library.is_fitted(estimator) is False:
        return False
    # Users' own estimators need not follow the convention by which scikit-learn tells.
    is_conventional = library.describe_booster or type(estimator).__module__.startswith("sklearn.")
    if is_conventional and isinstance(estimator, BaseEstimator):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            return False
    return True


def _classifier(model: Any, last: Any, classes: Any, raw: bool) -> Adapter:
    if hasattr(model, "predict_proba") and not raw:
        adapter = Adapter(model.predict_proba, "probability", classes=classes)
    elif hasattr(model, "decision_function"):
        if getattr(last, "decision_function_shape", None) == "ovo" and len(last.classes_) > 2:
            raise InputError(
                "The model's decision function compares pairs of classes. "
                "Set decision_function_shape='ovr'."
            )
        adapter = Adapter(model.decision_function, "decision function", classes=classes)
    elif raw:
        raise _no_margin(last)
    else:
        return Adapter(partial(_indicators, model, classes), "share", classes=classes)
    if classes is None:
        return adapter
    cutoff = _if_readable(lambda: _cutoff(last), None)
    return _with_own_decision(replace(adapter, cutoff=cutoff), model)


def _cutoff(last: Any) -> Cutoff | None:
    if isinstance(last, TunedThresholdClassifierCV):
        value, label = last.best_threshold_, _positive_label(last)
    elif isinstance(last, FixedThresholdClassifier) and last.threshold != "auto":
        value = last.threshold
        label = last.classes_[1] if last.pos_label is None else last.pos_label
    else:
        return None
    by_chance = last.response_method != "decision_function" and hasattr(last, "predict_proba")
    return Cutoff(float(value), "probability" if by_chance else "decision function", label)


def _positive_label(tuner: TunedThresholdClassifierCV) -> Any:
    """Return the class that a tuned threshold is for, which its scorer chose.

    No public attribute holds it. So a copy is asked to predict with a threshold that any score
    passes, around a dummy estimator that needs no real row.
    """
    stand_in = copy.copy(tuner)
    stand_in.estimator_ = DummyClassifier().fit([[0], [0]], tuner.classes_)
    stand_in.response_method, stand_in.best_threshold_ = "predict_proba", -np.inf
    return stand_in.predict([[0]])[0]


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
    library = library_of(last)
    if library.task:
        return Adapter(model.predict, "prediction", library.task)
    if _regresses(last) or library.describe_booster:
        plainly = Adapter(model.predict, "prediction")
        return replace(_if_readable(lambda: _fitted_loss(model, last), plainly), task="regressor")
    return Adapter(model.predict, otherwise="prediction" if hasattr(model, "fit") else "score")


def _fitted_loss(model: Any, last: Any) -> Adapter:
    """Return a regressor, with the deviance or the quantile that it was fitted to."""
    name = type(last).__name__
    if members := _members(last):
        first, *others = (adapt_estimator(member, False) for member in members)
        same = all((one.power, one.quantiles) == (first.power, first.quantiles) for one in others)
        same &= first.measure == "prediction"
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
        case "StackingRegressor":
            return [last.final_estimator_]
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
    for label, part, columns in step.transformers_ if isinstance(step, ColumnTransformer) else ():
        span = step.output_indices_[label]
        for column in _categories(steps_of(part)) if span.stop > span.start else ():
            found.append(column if isinstance(column, str) else plain(taken[columns][column]))
    return found
