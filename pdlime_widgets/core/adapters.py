"""How to get numbers out of each family of model."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pdlime_widgets.core.cluster import off_cluster
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.outputs import Measure

_RAW_ARGUMENTS: dict[str, dict[str, Any]] = {
    "xgboost": {"output_margin": True},
    "lightgbm": {"raw_score": True},
    "catboost": {"prediction_type": "RawFormulaVal"},
}


class Adapter(NamedTuple):
    """A call to make, what it measures (None if unknown), and the model's classes if any."""

    call: Callable[[Any], Any]
    measure: Measure | None
    classes: Any = None


def unwrap(model: Any) -> Any:
    """Return the model that a finished search or a FrozenEstimator stands for."""
    while hasattr(model, "best_estimator_") or type(model).__name__ == "FrozenEstimator":
        model = getattr(model, "best_estimator_", None) or model.estimator
    return model


def final_step(model: Any) -> Any:
    model = unwrap(model)
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def transformed(steps: Iterable[Any], data: Any) -> Any:
    """Return the data after these steps of a Pipeline."""
    with off_cluster():
        for step in steps:
            data = step.transform(data)
    return data


def library(model: Any) -> str | None:
    """Return "xgboost", "lightgbm" or "catboost" for their models, importing none of them."""
    packages = {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
    return next((name for name in _RAW_ARGUMENTS if name in packages), None)


def check_fitted(model: Any) -> None:
    last = final_step(model)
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


def adapt(model: Any, *, raw: bool) -> Adapter:
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    last = final_step(model)
    source = library(last)
    if source and type(last).__name__ == "Booster":
        return _xgboost_booster(last, raw) if source == "xgboost" else _lightgbm_booster(last, raw)
    if not any(hasattr(model, name) for name in ("predict", "predict_proba")):
        if not callable(model):
            raise InputError(
                f"The model, a {type(model).__name__}, has no predict method. Pass a fitted "
                "estimator, or a function from a batch of inputs to numbers."
            )
        owner = getattr(model, "__self__", None)
        if owner is not None and getattr(model, "__name__", "") == "predict_proba":
            return Adapter(model, "probability", getattr(owner, "classes_", None))
        return Adapter(model, None)

    classes = getattr(model, "classes_", None)
    if classes is not None and not len(classes):  # CatBoost's regressors
        classes = None
    if raw and source:
        return Adapter(
            partial(unwrap(model).predict, **_RAW_ARGUMENTS[source]), "raw score", classes
        )
    if classes is None and not hasattr(model, "predict_proba"):
        return Adapter(model.predict, "prediction" if hasattr(model, "fit") else None)
    if not raw and hasattr(model, "predict_proba"):
        return Adapter(model.predict_proba, "probability", classes)
    if hasattr(model, "decision_function"):
        if getattr(last, "decision_function_shape", None) == "ovo" and len(last.classes_) > 2:
            raise InputError(
                "The model's decision function compares pairs of classes. "
                "Set decision_function_shape='ovr'."
            )
        return Adapter(model.decision_function, "decision function", classes)
    if raw:
        raise InputError(
            f"A {type(last).__name__} has no decision function or margin. Use response='auto'."
        )
    return Adapter(partial(_indicators, model), "share", classes)


def _indicators(model: Any, batch: Any) -> np.ndarray:
    return np.reshape(model.predict(batch), (-1, 1)) == np.asarray(model.classes_)


def _xgboost_booster(booster: Any, raw: bool) -> Adapter:
    import xgboost

    learner = json.loads(booster.save_config())["learner"]
    objective = learner["objective"]["name"]
    n_classes = max(2, int(learner["learner_model_param"]["num_class"]))
    one_target = int(learner["learner_model_param"].get("num_target", 1)) == 1
    classifies = one_target and objective.startswith(("binary:", "multi:"))
    raw = raw or objective in ("binary:logitraw", "binary:hinge")
    labels_only = objective == "multi:softmax" and not raw

    def call(batch: Any) -> np.ndarray:
        matrix = xgboost.DMatrix(batch, enable_categorical=True)
        numbers = booster.predict(matrix, output_margin=raw or labels_only)
        return softmax(numbers, axis=1) if labels_only else numbers

    return _booster_adapter(call, raw, n_classes if classifies else 0)


def _lightgbm_booster(booster: Any, raw: bool) -> Adapter:
    objective = str(booster.params.get("objective", ""))
    per_round = booster.num_model_per_iteration()
    n_classes = per_round if per_round > 1 else 2 if objective.startswith("binary") else 0
    return _booster_adapter(partial(booster.predict, raw_score=raw), raw, n_classes)


def _booster_adapter(call: Callable[[Any], Any], raw: bool, n_classes: int) -> Adapter:
    measure: Measure = "raw score" if raw else "probability" if n_classes else "prediction"
    return Adapter(call, measure, range(n_classes) if n_classes else None)
