"""What XGBoost, LightGBM and CatBoost have in common: a margin, a link and an offset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from pdlime_widgets.models.libraries.base import Adapter, Cutoff, unknown_loss
from pdlime_widgets.models.libraries.wrappers import call_after
from pdlime_widgets.models.outputs import Measure, Task

INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": np.asarray,
    "log": np.exp,
    "logit": expit,
    "softplus": lambda margin: np.logaddexp(0, margin),
    "square root": lambda margin: margin * np.abs(margin),
}
"""For the links of one margin. The libraries also name "softmax", which joins several."""


@dataclass(frozen=True)
class Booster:
    """What a library says of one of its fitted models.

    Attributes
    ----------
    task : Task or None
        What its objective is for. None for a custom objective that does not say.
    link : str
        Its objective's link, or "" if that is not known.
    margin, response : function of a batch and, optionally, its offsets
        The response is the probability or the prediction. None if the model gives only margins.
    is_native : bool
        Whether it must be called by these, because it lacks the methods of a scikit-learn
        estimator of its task.
    classes
        The labels of a native classifier.

    The others are as in `Adapter`.
    """

    task: Task | None
    link: str
    n_scores: int
    margin: Callable[..., Any]
    response: Callable[..., Any] | None
    is_native: bool
    columns: Sequence[str] | None
    categories: Sequence[int]
    classes: Any = None
    decide: Callable[[Any], Any] | None = None
    cutoff: Cutoff | None = None
    power: float | None = None
    quantiles: tuple[float, ...] = ()
    presumed: bool = False


def native(booster: Booster, raw: bool) -> Adapter:
    """Return the adapter of a model that is called through its library's own interface."""
    classifies = booster.task in ("classifier", "multi-label classifier")
    call, is_margin = _chosen_call(booster, raw)
    measure: Measure = "raw score" if is_margin else "probability" if classifies else "prediction"
    adapter = Adapter(
        call,
        measure,
        booster.task,
        classes=booster.classes if booster.task == "classifier" else None,
        shifted=call,
        decide=booster.decide,
        cutoff=booster.cutoff,
        columns=booster.columns,
        categories=booster.categories,
        presumed=booster.presumed or booster.task is None,
    )
    if booster.task is None and not raw:
        adapter = replace(adapter, measure=None, unknown=unknown_loss("The booster"))
    return _with_objective(adapter, booster)


def wrapped(adapter: Adapter, booster: Booster, steps: Sequence[Any], raw: bool) -> Adapter:
    """Add to the adapter of a scikit-learn estimator that is a booster after these steps.

    Margins and offsets go straight to the booster, since wrappers do not pass arguments on.
    """
    if adapter.classes is None and booster.task is None:  # The user's choice of class settles it.
        booster = replace(booster, task="regressor", response=booster.margin)
    call, is_margin = _chosen_call(booster, raw)
    call = call_after(steps, call)
    if is_margin:
        adapter = replace(adapter, call=call, measure="raw score")
    if booster.task == "multi-label classifier":
        adapter = replace(adapter, task=booster.task, classes=None)
    elif adapter.classes is not None:
        adapter = replace(adapter, task="classifier", cutoff=adapter.cutoff or booster.cutoff)
    elif booster.task != "classifier":
        adapter = replace(adapter, task=booster.task)
    if adapter.decide is None and booster.decide is not None:
        adapter = replace(adapter, decide=call_after(steps, booster.decide))
    return _with_objective(replace(adapter, shifted=call), booster)


def _chosen_call(booster: Booster, raw: bool) -> tuple[Callable[..., Any], bool]:
    """Return the call to explain, and whether it gives the margin."""
    return (booster.margin, True) if raw or booster.response is None else (booster.response, False)


def _with_objective(adapter: Adapter, booster: Booster) -> Adapter:
    return replace(
        adapter,
        link=booster.link.replace("identity", ""),
        shifted=adapter.shifted if booster.n_scores == 1 else None,
        power=booster.power,
        quantiles=booster.quantiles,
    )
