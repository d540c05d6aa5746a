"""XGBoost: what its objectives mean, and how it is called."""

import json
import re
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from pdlime_widgets.models.libraries.base import Booster, Cutoff
from pdlime_widgets.models.outputs import Task

LINKS = {
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "logit"),
    **dict.fromkeys(("multi:softmax", "multi:softprob"), "softmax"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), "log"),
    **dict.fromkeys(("survival:aft", "survival:cox"), "log"),
    **dict.fromkeys(("binary:logitraw", "rank:map", "rank:ndcg", "rank:pairwise"), "identity"),
    **dict.fromkeys(("reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"), "identity"),
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror"), "identity"),
}
"""Each objective's link."""

_TASKS: dict[str, Task] = {
    "binary": "classifier",
    "count": "regressor",
    "multi": "classifier",
    "rank": "ranker",
    "reg": "regressor",
    "survival": "survival model",
}
"""Each objective's task, by the part of its name before the colon."""


def booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def describe(model: Any) -> Booster:
    """Describe a Booster, or one of XGBoost's scikit-learn classes."""
    booster = booster_of(model)
    learner = json.loads(booster.save_config())["learner"]
    objective, settings = learner["objective"], learner["learner_model_param"]
    name, n_targets = objective["name"], int(settings.get("num_target", 1))
    n_scores, task = max(n_targets, int(settings["num_class"])), _TASKS.get(name.partition(":")[0])
    if task == "classifier" and n_targets > 1:
        task = "multi-label classifier"

    is_classifier, is_multiclass = hasattr(model, "predict_proba"), name.startswith("multi:")
    predict = partial(_predict_by_booster, model) if model is booster else model.predict
    margin = partial(_call, partial(predict, output_margin=True))
    response: Any = partial(_call, model.predict_proba if is_classifier else predict)
    if name == "multi:softmax":  # Its `predict` gives labels.
        response = partial(_softmax_of, margin)
    lacks_probability = name in ("binary:logitraw", "binary:hinge")
    if (lacks_probability and model is booster) or (name == "binary:logitraw" and is_classifier):
        response = None
    # XGBClassifier compares this margin with 0.5, as if it were a probability.
    has_cutoff = name == "binary:logitraw" and is_classifier and n_scores == 1

    variance_power = objective.get("tweedie_regression_param", {}).get("tweedie_variance_power", 0)
    alphas = objective.get("quantile_loss_param", {}).get("quantile_alpha", "")
    return Booster(
        task=task,
        link=LINKS.get(name, ""),
        n_scores=n_scores,
        margin=margin,
        response=response,
        is_native=model is booster or (is_multiclass and not is_classifier),
        columns=booster.feature_names,
        categories=[j for j, kind in enumerate(booster.feature_types or ()) if kind == "c"],
        classes=range(max(2, n_scores)),
        decide=model.predict if has_cutoff else None,
        cutoff=Cutoff(0.5, "raw score", 1) if has_cutoff else None,
        tweedie_power={"count:poisson": 1.0, "reg:gamma": 2.0}.get(
            name, float(variance_power) or None
        ),
        quantiles=tuple(map(float, re.findall(r"\d[\d.eE-]*", alphas))),
        # A Booster that was trained with a custom objective reports the default one.
        is_guess=name == "reg:squarederror",
    )


def _call(predict: Any, batch: Any, offset: Any = None) -> Any:
    return predict(batch) if offset is None else predict(batch, base_margin=np.array(offset))


def _predict_by_booster(booster: Any, batch: Any, base_margin: Any = None, **options: Any) -> Any:
    import xgboost

    matrix = xgboost.DMatrix(batch, enable_categorical=True, base_margin=base_margin)
    return booster.predict(matrix, **options)


def _softmax_of(margin: Any, batch: Any) -> np.ndarray:
    return softmax(margin(batch), axis=1)


def importances(model: Any) -> np.ndarray | None:
    """Return a Booster's total gain for each column. The other classes have an attribute for it."""
    if type(model).__name__ != "Booster":
        return None
    gains = model.get_score(importance_type="total_gain")
    names = model.feature_names or [f"f{j}" for j in range(model.num_features())]
    return np.array([gains.get(name, 0.0) for name in names])
