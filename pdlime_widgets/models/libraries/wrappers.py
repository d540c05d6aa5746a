"""The way through a model's wrappers to the estimator inside: searches, Pipelines and the like."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.pipeline import Pipeline

from pdlime_widgets.core.cluster import off_cluster
from pdlime_widgets.data.containers import select_columns
from pdlime_widgets.models.libraries import mlflow
from pdlime_widgets.models.libraries.base import Adapter


@dataclass(frozen=True)
class FirstColumns:
    """A step that passes on only the first few columns."""

    count: int

    def transform(self, data: Any) -> Any:
        return select_columns(data, list(range(self.count)))


@dataclass(frozen=True)
class OnFirstColumns:
    """A model whose table ends in columns that it does not take: the sources of its own."""

    model: Any
    step: FirstColumns


def contents(model: Any) -> tuple[Sequence[Any], Any] | None:
    """Return the steps and the model inside a wrapper that only chooses columns, if it is one."""
    return (
        ([model.step], model.model) if isinstance(model, OnFirstColumns) else mlflow.contents(model)
    )


def unwrap(model: Any) -> Any:
    """Return the model that a finished search or a FrozenEstimator stands for."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_)
    return unwrap(model.estimator) if type(model).__name__ == "FrozenEstimator" else model


def steps_of(model: Any) -> list[Any]:
    """Return the transformers that X goes through, and last the estimator."""
    model = unwrap(model)
    if inside := contents(model):
        return [*inside[0], *steps_of(inside[1])]
    if not isinstance(model, Pipeline):
        return [model]
    own = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
    return own + steps_of(model.steps[-1][1])


def final_step(model: Any) -> Any:
    return steps_of(model)[-1]


def transformed(steps: Iterable[Any], data: Any) -> Any:
    """Return the data after these steps of a Pipeline."""
    for step in steps:
        with off_cluster():
            data = step.transform(data)
    return data


def call_after(steps: Sequence[Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that sends its batch through the steps first."""
    return lambda batch, *arguments: function(transformed(steps, batch), *arguments)


def adapter_after(steps: Sequence[Any], adapter: Adapter) -> Adapter:
    """Return an adapter whose every call sends its batch through the steps first."""
    calls = {name: getattr(adapter, name) for name in ("call", "shifted", "decide", "break_ties")}
    changes: dict[str, Any] = {name: one and call_after(steps, one) for name, one in calls.items()}
    return replace(adapter, **changes)
