"""What is known of a model before it is called, and the way through its wrappers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from pdlime_widgets.core.cluster import off_cluster
from pdlime_widgets.core.outputs import Measure, Task

_BOOSTERS = ("xgboost", "lightgbm", "catboost")


class Cutoff(NamedTuple):
    """``label`` is the decision from this value of its ``measure`` on; None if that is unknown."""

    value: float
    measure: Measure
    label: Any


@dataclass(frozen=True)
class Adapter:
    """A call that returns a model's numbers, and all that the model itself says of them.

    Attributes
    ----------
    measure, task
        None where the model does not say. Its first answer then does.
    classes
        Its labels. For several outputs of several classes each, a list of arrays.
    numbered : bool
        Whether a position names a class too, as it does in the model's own answers.
    outcome : str
        What it predicts, where that is a transform of y, such as ``np.log(price)``.
    otherwise
        The measure of several unexplained columns that do not sum to 1.
    logits : bool or None
        Whether the call returns logits. None: it may well, so the user is asked.
    link : str
        Such as "log", where there is one.
    shifted : function of a batch and its offsets, or None if the model takes none
    decide : function from a batch to labels, or None if the largest output is the decision
    cutoff : Cutoff or None
        Where it decides, if it names the place.
    power : float or None
        That of the Tweedie deviance that it was fitted to: 1 is Poisson, 2 is gamma.
    quantiles : tuple of float
        Those that its outputs estimate.
    columns : list, or None
        The names of the columns that it was fitted on, in order.
    categories : list
        The names or positions of the columns that it takes as categories.
    """

    call: Callable[[Any], Any]
    measure: Measure | None = None
    task: Task | None = None
    classes: Any = None
    numbered: bool = False
    outcome: str = ""
    otherwise: Measure = "score"
    logits: bool | None = False
    link: str = ""
    shifted: Callable[[Any, Any], Any] | None = None
    decide: Callable[[Any], Any] | None = None
    cutoff: Cutoff | None = None
    power: float | None = None
    quantiles: tuple[float, ...] = ()
    columns: Sequence[Any] | None = None
    categories: Sequence[Any] = ()

    @property
    def has_several_targets(self) -> bool:
        classes = self.classes
        return isinstance(classes, list) and bool(classes) and isinstance(classes[0], np.ndarray)

    @property
    def labels(self) -> list[Any]:
        """Those of its columns, where it has any."""
        return [] if self.classes is None or self.has_several_targets else list(self.classes)


def unwrap(model: Any) -> Any:
    """Return the model that a finished search or a FrozenEstimator stands for."""
    while hasattr(model, "best_estimator_") or type(model).__name__ == "FrozenEstimator":
        model = getattr(model, "best_estimator_", None) or model.estimator
    return model


def steps_of(model: Any) -> list[Any]:
    """Return the transformers that X goes through, and last the estimator."""
    model = unwrap(model)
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


def packages(thing: Any) -> set[str]:
    """Return the packages that a thing's class comes from, importing none of them."""
    return {cls.__module__.partition(".")[0] for cls in type(thing).__mro__}


def library(model: Any) -> str | None:
    """Return "xgboost", "lightgbm" or "catboost" for their models."""
    return next(iter(packages(model).intersection(_BOOSTERS)), None)
