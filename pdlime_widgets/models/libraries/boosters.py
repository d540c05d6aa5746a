"""What XGBoost, LightGBM and CatBoost have in common: a margin, a link and an offset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pdlime_widgets.models.libraries.base import Adapter, Booster, call_after, unknown_loss
from pdlime_widgets.models.outputs import Measure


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
