"""How to get numbers out of each family of model. No adapter imports a library unasked."""

from dataclasses import replace
from typing import Any

from pdlime_widgets.core.adapters import boosters, estimators, networks, statsmodels
from pdlime_widgets.core.adapters.base import (
    Adapter,
    final_step,
    library,
    packages,
    steps_of,
    transformed,
    unwrap,
)
from pdlime_widgets.core.errors import InputError

__all__ = ["Adapter", "adapt", "final_step", "library", "steps_of", "transformed", "unwrap"]


def adapt(model: Any, *, raw: bool) -> Adapter:
    """Read a model. Without ``raw``, a classifier gives its probabilities if it has any."""
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    sources = packages(model)
    if "keras" in sources:
        return networks.keras_model(model)
    if "transformers" in sources and hasattr(model, "task"):
        return networks.hugging_face_pipeline(model, raw)
    if "statsmodels" in sources:
        return statsmodels.results(model, raw)
    if library(model) and type(model).__name__ == "Booster":
        return boosters.booster(model, raw)
    if any(hasattr(model, name) for name in ("predict", "predict_proba")):
        return estimators.estimator(model, raw)
    if "torch" in sources:
        return Adapter(networks.ModuleCall(model), logits=None)
    if hasattr(model, "fit_predict"):
        remedy = (
            "Fit it with novelty=True"
            if hasattr(model, "novelty")
            else "Fit a classifier to its labels, and pass that"
        )
        raise InputError(
            f"A {type(model).__name__} labels only the rows that it was fitted on. {remedy}."
        )
    if not callable(model):
        raise InputError(
            f"The model, a {type(model).__name__}, has no predict method. Pass a fitted "
            "estimator, or a function from a batch of inputs to numbers."
        )
    owner = getattr(model, "__self__", None)
    adapter = Adapter(model)
    if library(owner) or "statsmodels" in packages(owner):  # These take columns by position.
        whole = adapt(owner, raw=False)
        adapter = Adapter(model, columns=whole.columns, categories=whole.categories)
    if owner is not None and getattr(model, "__name__", "") == "predict_proba":
        classes = getattr(owner, "classes_", None)
        decide = None if classes is None else estimators.own_decision(owner)
        return replace(adapter, measure="probability", classes=classes, decide=decide)
    return adapter
