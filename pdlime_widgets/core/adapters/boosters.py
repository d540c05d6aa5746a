"""XGBoost, LightGBM and CatBoost: what their objectives mean, and how each takes an offset."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from pdlime_widgets.core.adapters.base import Adapter, library
from pdlime_widgets.core.outputs import Measure, Task

_RAW_ARGUMENTS: dict[str | None, dict[str, Any]] = {
    "xgboost": {"output_margin": True},
    "lightgbm": {"raw_score": True},
    "catboost": {"prediction_type": "RawFormulaVal"},
}
_LINKS = {
    "log": "poisson|gamma|tweedie|^survival:",
    "logit": "^binary(:logistic)?$|logistic|^cross_?entropy$|^xentropy$|^(multi)?logloss",
    "identity": "^reg:|^regression|^l[12]$|^r?mse$|^mae$|^mape$|huber|^fair$|quantile|logitraw",
}
"""The three libraries' names for the objectives with each link, in lower case."""

_WITHOUT_CHANCES = ("binary:logitraw", "none", "custom")
"""With these, `predict_proba` gives margins. The last two are LightGBM's names for a function."""

_INVERSES: dict[str, Callable[[Any], Any]] = {"log": np.exp, "logit": expit, "identity": np.asarray}


class _Fit(NamedTuple):
    """What a booster has recorded of its training. ``objective`` is in lower case."""

    objective: str
    n_scores: int
    labels: bool
    """Whether each score is a yes or no of its own."""
    power: Any
    quantiles: Any
    columns: list[str] | None
    categories: list[int]
    plain_link: bool = True


def booster(model: Any, raw: bool) -> Adapter:
    """Read the class called Booster, of XGBoost or LightGBM."""
    fit = _read(model)
    if library(model) == "lightgbm":
        classifies = fit.n_scores > 1 or fit.objective.startswith("binary")
        margin, call = partial(model.predict, raw_score=True), partial(model.predict, raw_score=raw)
        shifted = _adding(margin, fit, raw)
    else:
        classifies = fit.objective.startswith(("binary:", "multi:")) and not fit.labels
        raw = raw or fit.objective in ("binary:logitraw", "binary:hinge")
        call = shifted = partial(_xgboost_call, model, raw, fit.objective == "multi:softmax")
    measure: Measure = "probability" if classifies or fit.labels else "prediction"
    classes = range(max(2, fit.n_scores)) if classifies else None
    adapter = Adapter(call, "raw score" if raw else measure, classes=classes, shifted=shifted)
    return _described(adapter, fit, bare=True)


def wrapped(adapter: Adapter, model: Any, last: Any, raw: bool, *, bare: bool) -> Adapter:
    """Add to the reading of an estimator, or of a Pipeline that ends with it."""
    arguments = {} if type(last).__name__ == "CatBoostRanker" else _RAW_ARGUMENTS[library(last)]
    fit, margin = _read(last), partial(model.predict, **arguments)
    if adapter.classes is not None and fit.objective in _WITHOUT_CHANCES:
        raw, adapter = True, replace(adapter, decide=model.predict)
    if raw:
        adapter = replace(adapter, call=margin, measure="raw score")
    shifted = _adding(margin, fit, raw)
    if library(last) == "xgboost":
        shifted = partial(_with_base_margin, adapter.call)
    return _described(replace(adapter, shifted=shifted), fit, bare=bare)


def _described(adapter: Adapter, fit: _Fit, *, bare: bool) -> Adapter:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, fit.objective))

    task: Task | None = "regressor" if adapter.classes is None else None
    task = "ranker" if says("rank|xendcg|pairlogit|^query|lambdamart") else task
    task = "survival model" if says("survival|^cox") else task
    powers = {"poisson": 1.0, "gamma": 2.0, "tweedie": float(fit.power)}
    return replace(
        adapter,
        task="multi-label classifier" if fit.labels else task,
        classes=None if fit.labels else adapter.classes,
        link=_link(fit).replace("identity", ""),
        shifted=adapter.shifted if fit.n_scores == 1 else None,
        power=next((power for name, power in powers.items() if says(name)), None),
        quantiles=tuple(np.ravel(fit.quantiles).astype(float).tolist()) * says("quantile"),
        columns=fit.columns if bare else adapter.columns,
        categories=fit.categories if bare else adapter.categories,
    )


def _link(fit: _Fit) -> str:
    found = (link for link, names in _LINKS.items() if re.search(names, fit.objective))
    return next(found, "") if fit.plain_link else ""


def _adding(margin: Callable[[Any], Any], fit: _Fit, raw: bool) -> Callable[..., Any] | None:
    """LightGBM and CatBoost leave it to the caller to add the offset and invert the link."""
    inverse = _INVERSES.get("identity" if raw else _link(fit))
    return None if inverse is None else lambda batch, offset: inverse(margin(batch) + offset)


def _with_base_margin(call: Callable[..., Any], batch: Any, offset: np.ndarray) -> Any:
    return call(batch, base_margin=np.array(offset))


def _xgboost_call(model: Any, raw: bool, labels_only: bool, batch: Any, offset: Any = None) -> Any:
    import xgboost

    margin = None if offset is None else np.array(offset)
    matrix = xgboost.DMatrix(batch, enable_categorical=True, base_margin=margin)
    numbers = model.predict(matrix, output_margin=raw or labels_only)
    return softmax(numbers, axis=1) if labels_only and not raw else numbers


def _read(model: Any) -> _Fit:
    readers = {"xgboost": _xgboost, "lightgbm": _lightgbm, "catboost": _catboost}
    return readers[str(library(model))](model)


def _xgboost(model: Any) -> _Fit:
    model = model.get_booster() if hasattr(model, "get_booster") else model
    learner = json.loads(model.save_config())["learner"]
    objective, shape = learner["objective"], learner["learner_model_param"]
    targets = int(shape.get("num_target", 1))
    alphas = objective.get("quantile_loss_param", {}).get("quantile_alpha", "")
    return _Fit(
        objective=objective["name"],
        n_scores=max(targets, int(shape["num_class"])),
        labels=targets > 1 and objective["name"] == "binary:logistic",
        power=objective.get("tweedie_regression_param", {}).get("tweedie_variance_power", 1.5),
        quantiles=re.findall(r"\d[\d.eE-]*", alphas),
        columns=model.feature_names,
        categories=[j for j, kind in enumerate(model.feature_types or ()) if kind == "c"],
    )


def _lightgbm(model: Any) -> _Fit:
    model = getattr(model, "booster_", model)
    settings = model.params
    listed = settings.get("categorical_column", settings.get("categorical_feature", ()))
    return _Fit(
        objective=str(settings.get("objective", "regression")).lower(),
        n_scores=model.num_model_per_iteration(),
        labels=False,
        power=settings.get("tweedie_variance_power", 1.5),
        quantiles=settings.get("alpha", 0.9),
        columns=model.feature_name(),
        categories=[int(j) for j in re.findall(r"\d+", str(listed)) if "name:" not in str(listed)],
        plain_link=settings.get("sigmoid", 1) == 1 and not settings.get("reg_sqrt"),
    )


def _catboost(model: Any) -> _Fit:
    objective, _, options = model.get_all_params().get("loss_function", "").lower().partition(":")
    settings = dict(option.partition("=")[::2] for option in options.split(";"))
    return _Fit(
        objective=objective,
        n_scores=2 if objective.startswith("multi") or "uncertainty" in objective else 1,
        labels=objective in ("multilogloss", "multicrossentropy"),
        power=settings.get("variance_power", 1.5),
        quantiles=settings.get("alpha", "0.5").split(","),
        columns=model.feature_names_,
        categories=model.get_cat_feature_indices(),
    )
