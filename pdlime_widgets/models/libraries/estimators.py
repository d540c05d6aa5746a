"""Makes the adapter of a gradient booster, or of any model with scikit-learn's methods."""

import copy
from collections.abc import Callable, Sequence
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
from pdlime_widgets.models.libraries.base import (
    Adapter,
    Booster,
    Cutoff,
    call_after,
    custom_loss,
    packages,
)
from pdlime_widgets.models.libraries.registry import library_of
from pdlime_widgets.models.libraries.wrappers import final_step, steps_of, unwrap
from pdlime_widgets.models.outputs import Measure

T = TypeVar("T")

_LARGEST_PROBABILITY_DECIDES = (
    "sklearn.calibration",
    "sklearn.ensemble.ExtraTrees",
    "sklearn.ensemble.RandomForest",
    "sklearn.neural_network",
    "sklearn.tree",
)
"""These predict the first class with the largest probability, so `predict` need not be called."""

_LARGEST_SCORE_DECIDES = (
    "sklearn.discriminant_analysis",
    "sklearn.ensemble.GradientBoosting",
    "sklearn.ensemble.HistGradientBoosting",
    "sklearn.linear_model",
    "sklearn.naive_bayes",
)
"""These decide by their raw scores, so `predict` is needed only where the probabilities tie."""

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_TWEEDIE_POWERS = {"poisson": 1.0, "gamma": 2.0, "PoissonRegressor": 1.0, "GammaRegressor": 2.0}


def adapt_estimator(model: Any, raw: bool) -> Adapter:
    """Adapt an estimator or a booster, which may be inside Pipelines, searches and thresholds."""
    last = final_step(model)
    if not is_fitted(last):
        raise InputError(f"The {type(last).__name__} is not fitted. Call model.fit(X, y) first.")
    *transformers, innermost = steps = _steps_through_thresholds(model)
    describe_booster = library_of(innermost).describe_booster
    booster = describe_booster(innermost) if describe_booster else None
    if booster and booster.is_native:
        adapter = _adapt_native_booster(booster, raw).after_steps(transformers)
    else:
        classes = _classes(model)
        is_not_classifier = classes is None and (
            isinstance(last, ClusterMixin | DensityMixin)
            or _is_regressor(last)
            or not hasattr(model, "predict_proba")
        )
        if is_not_classifier:
            adapter = _adapt_non_classifier(model, last, raw)
        else:
            adapter = _adapt_classifier(model, last, classes, raw and not booster)
        if booster:
            adapter = _with_booster(adapter, booster, transformers, raw)
    if adapter.cutoff and adapter.cutoff.measure == "decision function":
        adapter = replace(adapter, call_with_offset=None)  # Its decisions would ignore an offset.
    if booster and not transformers:
        return replace(adapter, columns=booster.columns, categories=booster.categories)
    return replace(
        adapter,
        columns=optional(lambda: steps[0].feature_names_in_, None),
        categories=optional(lambda: _category_columns(steps), []),
    )


def adapt_method(adapter: Adapter, owner: Any, name: str) -> Adapter:
    """Add what a classifier knows to the adapter of its method, such as ``model.predict_proba``."""
    classes = _classes(owner)
    if name == "predict_proba":
        adapter = replace(adapter, measure="probability", classes=classes)
        return adapter if classes is None else _with_decision_rule(adapter, owner)
    has_numeric_labels = isinstance(classes, np.ndarray) and classes.dtype.kind in "iuf"
    # The mean of labels means nothing unless they are 0 and 1, so we explain each class's share.
    if name == "predict" and has_numeric_labels and not np.isin(classes, (0, 1)).all():
        gives_labels = adapt_estimator(owner, raw=False).measure != "raw score"
        if gives_labels and optional(lambda: is_classifier(owner), False):
            call = partial(_one_hot_predictions, owner, classes)
            return replace(adapter, call=call, measure="share", classes=classes)
    return adapter


def is_fitted(estimator: Any) -> bool:
    """Return False only if the estimator is known not to be fitted."""
    library = library_of(estimator)
    if library.is_fitted(estimator) is False:
        return False
    # A user's own estimator need not follow the convention by which scikit-learn tells.
    is_conventional = library.describe_booster or type(estimator).__module__.startswith("sklearn.")
    if is_conventional and isinstance(estimator, BaseEstimator):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            return False
    return True


def optional(read: Callable[[], T], default: T) -> T:
    """Return a fact about a model that we can do without, or the default if reading it fails.

    Another library's estimator may use scikit-learn's attribute names in its own way, and its
    properties may raise anything.
    """
    try:
        return read()
    except Exception:
        return default


def _classes(model: Any) -> Any:
    # Some regressors have an empty list of classes.
    return optional(lambda: model.classes_ if len(model.classes_) else None, None)


def _is_regressor(estimator: Any) -> bool:
    if (best := library_of(estimator).best_model(estimator)) is not None:
        estimator = best
    return isinstance(estimator, RegressorMixin) or (
        isinstance(estimator, BaseEstimator) and optional(lambda: is_regressor(estimator), False)
    )


def _steps_through_thresholds(model: Any) -> list[Any]:
    """Return `steps_of`, continued into a threshold classifier, which changes only the decision."""
    *transformers, last = steps = steps_of(model)
    if type(last) not in (FixedThresholdClassifier, TunedThresholdClassifierCV):
        return steps
    return transformers + _steps_through_thresholds(getattr(last, "estimator_", last.estimator))


def _adapt_classifier(model: Any, last: Any, classes: Any, raw: bool) -> Adapter:
    """Explain the probabilities if there are any, else the decision function, else the labels."""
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
        raise _no_margin_error(last)
    else:
        return Adapter(partial(_one_hot_predictions, model, classes), "share", classes=classes)
    if classes is None:
        return adapter
    cutoff = optional(lambda: _cutoff(last), None)
    return _with_decision_rule(replace(adapter, cutoff=cutoff), model)


def _with_decision_rule(adapter: Adapter, model: Any) -> Adapter:
    """Let the model's `predict` decide the class, unless it is known to take the largest output."""
    inner, predict = unwrap(model), getattr(model, "predict", None)
    while type(inner) is Pipeline and "predict" not in vars(inner):
        inner = unwrap(inner.steps[-1][1])
    name = ".".join([*type(inner).__module__.split(".")[:2], type(inner).__name__])
    # SGD clips or saturates each class's probability separately, so they often tie.
    often_ties = name.endswith(".SGDClassifier") and len(adapter.labels) > 2
    if "predict" not in getattr(inner, "__dict__", ()) and not often_ties:
        library = library_of(inner)
        if library.largest_output_decides and name.startswith(library.package):  # Not a subclass
            return adapter
        if name.startswith(_LARGEST_PROBABILITY_DECIDES):
            return adapter
        if name.startswith(_LARGEST_SCORE_DECIDES):
            return replace(adapter, break_ties=predict)
    return replace(adapter, decide=predict)


def _cutoff(classifier: Any) -> Cutoff | None:
    """Return the threshold of one of scikit-learn's two threshold classifiers."""
    if isinstance(classifier, TunedThresholdClassifierCV):
        value, label = classifier.best_threshold_, _positive_label(classifier)
    elif isinstance(classifier, FixedThresholdClassifier) and classifier.threshold != "auto":
        value = classifier.threshold
        label = classifier.classes_[1] if classifier.pos_label is None else classifier.pos_label
    else:
        return None
    if classifier.response_method != "decision_function" and hasattr(classifier, "predict_proba"):
        return Cutoff(float(value), "probability", label)
    return Cutoff(float(value), "decision function", label)


def _positive_label(tuner: TunedThresholdClassifierCV) -> Any:
    """Return the class that a tuned threshold is for, which its scorer chose.

    No public attribute holds it. So a copy is asked to predict with a threshold that any score
    passes, around a dummy estimator that needs no real row.
    """
    stand_in = copy.copy(tuner)
    stand_in.estimator_ = DummyClassifier().fit([[0], [0]], tuner.classes_)
    stand_in.response_method, stand_in.best_threshold_ = "predict_proba", -np.inf
    return stand_in.predict([[0]])[0]


def _adapt_non_classifier(model: Any, last: Any, raw: bool) -> Adapter:
    """Adapt an outlier detector, a clusterer, a regressor, or a model that does not say."""
    if isinstance(last, OutlierMixin):
        if raw:
            return Adapter(model.decision_function, "decision function", "outlier detector")
        return Adapter(model.predict, "prediction", "outlier detector")
    if isinstance(last, ClusterMixin | DensityMixin):
        if raw:
            raise _no_margin_error(last)
        if hasattr(model, "predict_proba"):
            return Adapter(model.predict_proba, "probability", "clusterer")
        centers = getattr(last, "cluster_centers_", None)
        labels = np.unique(last.labels_) if centers is None else np.arange(len(centers))
        return Adapter(partial(_one_hot_predictions, model, labels), "share", "clusterer", labels)
    library = library_of(last)
    if library.task:
        return Adapter(model.predict, "prediction", library.task)
    if _is_regressor(last) or library.describe_booster:
        adapter = Adapter(model.predict, "prediction", "regressor")
        return optional(lambda: _with_loss(adapter, last), adapter)
    default_measure: Measure = "prediction" if hasattr(model, "fit") else "score"
    return Adapter(model.predict, default_measure=default_measure)


def _with_loss(adapter: Adapter, regressor: Any) -> Adapter:
    """Add the deviance or the quantile that a regressor was fitted to, if it shows one."""
    name = type(regressor).__name__
    if inner := _inner_regressors(regressor):
        first, *others = (adapt_estimator(one, False) for one in inner)
        losses = {(one.tweedie_power, one.quantiles) for one in (first, *others)}
        if len(losses) > 1 or first.measure != "prediction":
            return adapter
        # A transform of y preserves its quantiles, but not the family of its distribution.
        power = None if name == "TransformedTargetRegressor" else first.tweedie_power
        return replace(adapter, tweedie_power=power, quantiles=first.quantiles)
    loss = str(getattr(regressor, "loss", None) or getattr(regressor, "criterion", name))
    if loss in ("quantile", "QuantileRegressor"):
        quantile = getattr(regressor, "quantile", None) or regressor.alpha
        return replace(adapter, quantiles=(quantile,))
    power = _TWEEDIE_POWERS.get(loss)
    if name == "TweedieRegressor" and regressor.power >= 1:
        power = float(regressor.power)
    has_log_link = (
        power
        and not hasattr(regressor, "criterion")  # Trees and forests have no link.
        and getattr(regressor, "link", "log") in ("auto", "log")
    )
    return replace(adapter, link="log" if has_log_link else "", tweedie_power=power)


def _inner_regressors(regressor: Any) -> list[Any]:
    """Return the regressors whose loss a meta-estimator inherits. Clones of one count once."""
    match type(regressor).__name__ if type(regressor).__module__.startswith("sklearn.") else "":
        case "TransformedTargetRegressor":
            return [regressor.regressor_]
        case "BaggingRegressor":
            return list(regressor.estimators_[:1])
        case "VotingRegressor":
            return list(regressor.estimators_)
        case "StackingRegressor":
            return [regressor.final_estimator_]
    return []


def _no_margin_error(estimator: Any) -> InputError:
    name = type(estimator).__name__
    return InputError(f"A {name} has no decision function or margin. Use response='auto'.")


def _one_hot_predictions(model: Any, classes: Any, batch: Any) -> np.ndarray:
    return np.reshape(model.predict(batch), (-1, 1)) == np.asarray(classes)


def _category_columns(steps: list[Any]) -> list[Any]:
    """Return the names or positions of the columns that reach a category encoder.

    A column counts only if nothing but an imputer comes before that encoder.
    """
    keys = np.arange(getattr(steps[0], "n_features_in_", 0))
    keys = np.asarray(getattr(steps[0], "feature_names_in_", keys))
    step = next((step for step in steps if type(step).__name__ != "SimpleImputer"), steps[-1])
    if getattr(step, "n_features_in_", None) != len(keys):
        return []
    if "category_encoders" in packages(type(step)):
        return list(step.cols)
    if type(step).__name__ in _ENCODERS:
        return keys.tolist()
    if getattr(step, "is_categorical_", None) is not None:
        return keys[step.is_categorical_].tolist()
    categories = []
    for label, part, selection in step.transformers_ if isinstance(step, ColumnTransformer) else ():
        span = step.output_indices_[label]
        for key in _category_columns(steps_of(part)) if span.stop > span.start else ():
            categories.append(key if isinstance(key, str) else plain(keys[selection][key]))
    return categories


def _adapt_native_booster(booster: Booster, raw: bool) -> Adapter:
    """Return the adapter of a booster that is called through its library's own interface."""
    classifies = booster.task in ("classifier", "multi-label classifier")
    call, is_margin = _choose_call(booster, raw)
    measure: Measure = "raw score" if is_margin else "probability" if classifies else "prediction"
    adapter = Adapter(
        call,
        measure,
        booster.task,
        classes=booster.classes if booster.task == "classifier" else None,
        decide=booster.decide,
        cutoff=booster.cutoff,
        is_guess=booster.is_guess or booster.task is None,
    )
    if booster.task is None and not raw:
        adapter = replace(adapter, measure=None, ambiguity=custom_loss("The booster"))
    return _with_objective(adapter, booster, call)


def _with_booster(adapter: Adapter, booster: Booster, steps: Sequence[Any], raw: bool) -> Adapter:
    """Add what a booster knows to the adapter of the scikit-learn estimator that ends in it.

    Wrappers do not pass arguments on. So for margins and offsets, we apply the ``steps`` in front
    of the booster ourselves, and call it directly.
    """
    if adapter.classes is None and booster.task is None:  # A regressor with a custom objective
        booster = replace(booster, task="regressor", response=booster.margin)
    call, is_margin = _choose_call(booster, raw)
    call = call_after(steps, call)
    if is_margin:
        adapter = replace(adapter, call=call, measure="raw score")
    if booster.task == "multi-label classifier":
        adapter = replace(adapter, task=booster.task, classes=None)
    elif adapter.classes is not None:
        adapter = replace(adapter, task="classifier", cutoff=adapter.cutoff or booster.cutoff)
    elif booster.task != "classifier":
        adapter = replace(adapter, task=booster.task)
    if adapter.decide is None and booster.decide is not None:
        adapter = replace(adapter, decide=call_after(steps, booster.decide))
    return _with_objective(adapter, booster, call)


def _choose_call(booster: Booster, raw: bool) -> tuple[Callable[..., Any], bool]:
    """Return the call to explain, and whether it gives the margin."""
    return (booster.margin, True) if raw or booster.response is None else (booster.response, False)


def _with_objective(adapter: Adapter, booster: Booster, call: Callable[..., Any]) -> Adapter:
    """Add the objective's link and loss. An offset makes sense only for a single score."""
    return replace(
        adapter,
        link=booster.link.replace("identity", ""),
        call_with_offset=call if booster.n_scores == 1 else None,
        tweedie_power=booster.tweedie_power,
        quantiles=booster.quantiles,
    )
