"""CatBoost: what its losses mean, and how it is called."""

import json
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.fastpath.links import inverse_of
from pdlime_widgets.models.libraries.base import Booster, Cutoff
from pdlime_widgets.models.outputs import Task

_LOSSES: dict[str, tuple[Task | None, str]] = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal"), ("classifier", "logit")),
    "MultiClass": ("classifier", "softmax"),
    "MultiClassOneVsAll": ("classifier", "logit"),
    **dict.fromkeys(("MultiLogloss", "MultiCrossEntropy"), ("multi-label classifier", "logit")),
    **dict.fromkeys(("RMSE", "RMSPE", "MAE", "MAPE", "Lq", "Huber"), ("regressor", "identity")),
    **dict.fromkeys(("LogCosh", "Expectile", "Quantile"), ("regressor", "identity")),
    **dict.fromkeys(("MultiQuantile", "MultiRMSE"), ("regressor", "identity")),
    "MultiRMSEWithMissingValues": ("regressor", "identity"),
    **dict.fromkeys(("Poisson", "Tweedie", "LogLinQuantile"), ("regressor", "log")),
    "RMSEWithUncertainty": ("regressor", ""),
    **dict.fromkeys(("Cox", "SurvivalAft"), ("survival model", "identity")),
    **dict.fromkeys(("PairLogit", "PairLogitPairwise", "LambdaMart"), ("ranker", "identity")),
    **dict.fromkeys(("YetiRank", "YetiRankPairwise", "GroupQuantile"), ("ranker", "identity")),
    **dict.fromkeys(("QueryRMSE", "QuerySoftMax", "QueryCrossEntropy"), ("ranker", "identity")),
    **dict.fromkeys(("StochasticFilter", "StochasticRank"), ("ranker", "identity")),
}
"""Each loss's task and link."""

_PREDICTION_TYPES = {
    "identity": "RawFormulaVal",
    "log": "Exponent",
    "logit": "Probability",
    "softmax": "Probability",
    "": "RMSEWithUncertainty",
}
"""The ``prediction_type`` that applies the inverse of each link."""


def describe(model: Any) -> Booster:
    """Describe a CatBoost, as `catboost.train` returns it, or one of its three subclasses."""
    import catboost

    metadata = model.get_metadata()
    loss, settings = _loss(model)
    n_scores, classes = np.size(model.get_scale_and_bias()[1]), model.classes_
    # With a custom loss, CatBoost records classes if it took the task for classification.
    task, link = _LOSSES.get(loss, (None, "identity"))
    if task is None and len(classes):
        task, link = "classifier", "logit" if n_scores == 1 else "softmax"
    is_ranker = isinstance(model, catboost.CatBoostRanker)
    if is_ranker:  # Its `predict` gives the margin, and takes no prediction type.
        task, link = task or "ranker", "identity"

    def margin(batch: Any, offset: Any = None) -> Any:
        scores = model.predict(batch, **({} if is_ranker else {"prediction_type": "RawFormulaVal"}))
        return scores if offset is None else scores + offset

    def response(batch: Any, offset: Any = None) -> Any:
        if offset is None:
            return model.predict(batch, prediction_type=_PREDICTION_TYPES[link])
        return inverse_of(link)(margin(batch, offset))

    # A regressor made from a sum of models or from a classifier predicts without the link.
    is_converted = "params" not in metadata or len(classes) > 0
    is_regressor = isinstance(model, catboost.CatBoostRegressor)
    threshold = float(metadata.get("binclass_probability_threshold", 0.5))
    has_cutoff = task == "classifier" and n_scores == 1 and threshold != 0.5
    has_quantiles = loss in ("Quantile", "MultiQuantile", "LogLinQuantile")
    alphas = settings.get("alpha", "0.5").split(",") if has_quantiles else ()
    power = 1.0 if loss == "Poisson" else float(settings.get("variance_power", 0))
    return Booster(
        task=task,
        link=link,
        n_scores=n_scores,
        margin=margin,
        # With LogLinQuantile, CatBoost predicts only the logarithm of the quantile.
        response=None if loss == "LogLinQuantile" else response,
        is_native=type(model).predict is catboost.CatBoost.predict
        or (is_regressor and is_converted and task is not None),
        columns=model.feature_names_,
        categories=model.get_cat_feature_indices(),
        classes=classes,
        decide=partial(model.predict, prediction_type="Class") if has_cutoff else None,
        cutoff=Cutoff(threshold, "probability", classes[1]) if has_cutoff else None,
        tweedie_power=power or None,
        quantiles=tuple(map(float, alphas)),
    )


def _loss(model: Any) -> tuple[str, dict[str, str]]:
    """Return the name of the model's loss, or "" if it records none, and the loss's settings."""
    metadata = model.get_metadata()
    if "params" not in metadata:  # `sum_models` keeps only the loss, if its models share one.
        loss = json.loads(metadata.get("loss_function", "{}"))
        return loss.get("type", ""), loss.get("params", {})
    name, _, options = model.get_all_params().get("loss_function", "").partition(":")
    return name, dict(option.partition("=")[::2] for option in options.split(";"))
