"""Finds the estimator inside a model's wrappers, such as Pipelines and parameter searches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from pdlime_widgets.fastpath.pipeline import FirstColumns
from pdlime_widgets.models.libraries.registry import library_of


@dataclass(frozen=True)
class OnFirstColumns:
    """Wraps a model that takes only the first columns of its table.

    A comparison adds the other columns, as the sources of this model's derived columns.
    """

    model: Any
    step: FirstColumns


def contents(model: Any) -> tuple[Sequence[Any], Any] | None:
    """Return the steps and the model inside a wrapper that only selects columns, or else None."""
    if isinstance(model, OnFirstColumns):
        return [model.step], model.model
    return library_of(model).contents(model)


def unwrap(model: Any) -> Any:
    """Return the model that a finished search or a FrozenEstimator stands for."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_)
    return unwrap(model.estimator) if type(model).__name__ == "FrozenEstimator" else model


def steps_of(model: Any) -> list[Any]:
    """Return the transformers that X goes through, followed by the final estimator."""
    model = unwrap(model)
    if inside := contents(model):
        return [*inside[0], *steps_of(inside[1])]
    if not isinstance(model, Pipeline):
        return [model]
    transformers = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
    return transformers + steps_of(model.steps[-1][1])


def final_step(model: Any) -> Any:
    return steps_of(model)[-1]
