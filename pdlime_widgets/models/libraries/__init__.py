"""What we know of each model library, and `adapt`, which works out how to call any model.

Each library has a module or a package of its own name. That defines a `base.Library`, and imports
the library only once it is given one of its models. `registry` lists them all.

Three modules hold what many libraries share: `estimators` for boosters and for models with
scikit-learn's methods, `wrappers` for Pipelines and searches, and `folds` for lists of models.
"""

from dataclasses import replace
from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.fastpath.pipeline import NamedColumns
from pdlime_widgets.models.libraries import estimators
from pdlime_widgets.models.libraries.base import Adapter
from pdlime_widgets.models.libraries.folds import as_folds
from pdlime_widgets.models.libraries.registry import (
    LIBRARIES,
    comparable_name,
    libraries_of,
    library_of,
)
from pdlime_widgets.models.libraries.wrappers import contents, final_step, steps_of

__all__ = [
    "LIBRARIES",
    "Adapter",
    "adapt",
    "comparable_name",
    "final_step",
    "library_of",
    "steps_of",
]


def adapt(model: Any, *, raw: bool) -> Adapter:
    """Return how to call a model, and what it says about its outputs.

    A classifier gives its probabilities if it has any. With ``raw``, it gives its margin.
    """
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    if folds := as_folds(model):  # `MeanModel` checks that the others are like the first.
        return adapt(folds.models[0], raw=raw)
    if inside := contents(model):
        return _adapt_wrapper(*inside, raw)
    for library in libraries_of(model):
        if adapter := library.adapt(model, raw):
            return adapter
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return estimators.adapt_estimator(model, raw)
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
    return _adapt_function(model)


def _adapt_wrapper(steps: Any, model: Any, raw: bool) -> Adapter:
    """Adapt a model that sits behind steps which select its columns."""
    adapter = replace(adapt(model, raw=raw).after_steps(steps), formula="")
    if not steps or not isinstance(steps[0], NamedColumns):
        return adapter
    names = steps[0].names  # The inner model's positions count these, and not X's columns.
    categories = [names[key] if isinstance(key, int) else key for key in adapter.categories]
    return replace(adapter, columns=names, categories=categories)


def _adapt_function(function: Any) -> Adapter:
    """Adapt a function. If it is a model's method, add what that model says about it."""
    owner = getattr(function, "__self__", None)
    adapter = Adapter(function)
    if owner is None:
        return adapter
    if library_of(owner).ignores_column_names:  # Then we must check their order ourselves.
        of_owner = adapt(owner, raw=False)
        adapter = Adapter(function, columns=of_owner.columns, categories=of_owner.categories)
    return estimators.adapt_method(adapter, owner, getattr(function, "__name__", ""))
