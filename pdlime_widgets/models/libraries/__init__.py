"""How to get numbers out of each library's models. No adapter imports a library unasked."""

from dataclasses import replace
from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.models.libraries import estimators, keras, mlflow, networks, statsmodels
from pdlime_widgets.models.libraries.base import Adapter, library, packages
from pdlime_widgets.models.libraries.wrappers import (
    OnFirstColumns,
    adapter_after,
    final_step,
    steps_of,
    transformed,
    unwrap,
)

__all__ = ["Adapter", "adapt", "final_step", "library", "steps_of", "transformed", "unwrap"]


def adapt(model: Any, *, raw: bool) -> Adapter:
    """Read a model. Without ``raw``, a classifier gives its probabilities if it has any."""
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    if isinstance(model, OnFirstColumns):
        return adapter_after([model.step], adapt(model.model, raw=raw))
    sources = packages(model)
    if mlflow.is_pyfunc(model):
        return _pyfunc(model, raw)
    if "keras" in sources:
        return keras.read(model)
    if "transformers" in sources and hasattr(model, "task"):
        return networks.hugging_face_pipeline(model, raw)
    if "statsmodels" in sources:
        return statsmodels.results(model, raw)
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
    return _function(model)


def _pyfunc(model: Any, raw: bool) -> Adapter:
    if (contents := mlflow.contents(model)) is None:
        return mlflow.opaque(model)
    adapter = adapt(contents.model, raw=raw)
    if not contents.steps:
        return adapter
    names = contents.steps[0].names  # The inner model's positions count these, and not X's columns.
    categories = [names[one] if isinstance(one, int) else one for one in adapter.categories]
    return replace(adapter_after(contents.steps, adapter), columns=names, categories=categories)


def _function(function: Any) -> Adapter:
    """Read a function, with what its owner says of it if it is a model's method."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    adapter = Adapter(function)
    if library(owner) or "statsmodels" in packages(owner):  # These take columns by position.
        whole = adapt(owner, raw=False)
        adapter = Adapter(function, columns=whole.columns, categories=whole.categories)
    return adapter if owner is None else estimators.method(adapter, owner, name)
