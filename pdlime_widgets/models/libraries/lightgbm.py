"""LightGBM: what its objectives mean, and how it is called.

All is read from the model's text. Its `params` may be empty, and may hold any of many aliases.
"""

import re
from typing import Any, NamedTuple

from pdlime_widgets.models.libraries.boosters import INVERSE_LINKS, Booster
from pdlime_widgets.models.outputs import Task

_OBJECTIVES: dict[str, tuple[Task | None, str]] = {
    **dict.fromkeys(("regression", "regression_l1", "huber"), ("regressor", "identity")),
    **dict.fromkeys(("fair", "quantile", "mape"), ("regressor", "identity")),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), ("regressor", "log")),
    **dict.fromkeys(("binary", "multiclassova"), ("classifier", "logit")),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), ("ranker", "identity")),
    "multiclass": ("classifier", "softmax"),
    "cross_entropy": ("regressor", "logit"),
    "cross_entropy_lambda": ("regressor", "softplus"),
    "custom": (None, "identity"),
}


class Objective(NamedTuple):
    """``link`` is "" if it is not known. The margin is multiplied by ``slope`` before it."""

    name: str
    task: Task | None
    link: str
    slope: float


def read_objective(line: str | None) -> Objective:
    """Read the objective's line of a model's text, which a custom objective leaves out."""
    name, *options = (line or "custom").split()
    settings = dict(option.partition(":")[::2] for option in options)
    task, link = _OBJECTIVES.get(name, (None, ""))
    link = "square root" if "sqrt" in settings else link
    return Objective(name, task, link, float(settings.get("sigmoid", 1)))


def read(model: Any) -> Booster:
    """Read a Booster or one of the scikit-learn classes."""
    inner = getattr(model, "booster_", model)
    text = inner.model_to_string(num_iteration=1)
    head = text.partition("\nTree=")[0]
    header = dict(line.partition("=")[::2] for line in head.split("\n"))
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))
    objective = read_objective(header.get("objective"))
    n_scores = int(header["num_tree_per_iteration"])

    def margin(batch: Any, offset: Any = None) -> Any:
        scores = model.predict(batch, raw_score=True)
        return scores if offset is None else scores + offset

    def response(batch: Any, offset: Any = None) -> Any:
        if offset is None:
            return model.predict(batch)
        # A random forest's raw score is the sum of its trees, but it predicts from their mean.
        n_trees = inner.best_iteration if inner.best_iteration > 0 else inner.current_iteration()
        scores = margin(batch) / (n_trees if "average_output" in header else 1)
        return INVERSE_LINKS[objective.link](objective.slope * (scores + offset))

    powers = {"poisson": 1, "gamma": 2, "tweedie": settings.get("tweedie_variance_power", 1.5)}
    has_quantile = objective.name == "quantile" and "alpha" in settings
    return Booster(
        task="classifier" if n_scores > 1 else objective.task,
        link=objective.link,
        n_scores=n_scores,
        margin=margin,
        response=None if objective.name == "custom" else response,
        is_native=model is inner or (n_scores > 1 and not hasattr(model, "predict_proba")),
        columns=inner.feature_name(),
        # A number is described by its range, "[low:high]", and a category by its codes.
        categories=[
            j
            for j, values in enumerate(header["feature_infos"].split())
            if values != "none" and not values.startswith("[")
        ],
        classes=range(max(2, n_scores)),
        power=float(powers[objective.name]) if objective.name in powers else None,
        quantiles=(float(settings["alpha"]),) if has_quantile else (),
    )
