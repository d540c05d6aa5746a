"""Makes the adapter of a gradient boosting model from its library's description of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pdlime_widgets.models.libraries.base import Adapter, Booster, call_after, custom_loss
from pdlime_widgets.models.outputs import Measure


def adapt_native(booster: Booster, raw: bool) -> Adapter:
    """Return the adapter of a booster that is called through its library's own interface."""
    classifies = booster.task in ("classifier", "multi-label classifier")
    call, is_margin = _choose_call(booster, raw)
    measure: Measure = "raw score" if is_margin else "probability" if classifies else "prediction"
    adapter = Adapter(
        call,
        measure,
        booster.task,
        classes=booster.classes if booster.task == "classifier" else None,
        decide=booster.decide,
        cutoff=booster.cutoff,
        columns=booster.columns,
        categories=booster.categories,
        is_guess=booster.is_guess or booster.task is None,
    )
    if booster.task is None and not raw:
        adapter = replace(adapter, measure=None, ambiguity=custom_loss("The booster"))
    return _with_objective(adapter, booster, call)


def extend_adapter(adapter: Adapter, booster: Booster, steps: Sequence[Any], raw: bool) -> Adapter:
    """Add what a booster knows to the adapter of the scikit-learn estimator that ends in it.

    Wrappers do not pass arguments on. So for margins and offsets, we apply the ``steps`` in front
    of the booster ourselves, and call it directly.
    """
    if adapter.classes is None and booster.task is None:  # A regressor with a custom objective
        booster = replace(booster, task="regressor", response=booster.margin)
    call, is_margin = _choose_call(booster, raw)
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
    return _with_objective(adapter, booster, call)


def _choose_call(booster: Booster, raw: bool) -> tuple[Callable[..., Any], bool]:
    """Return the call to explain, and whether it gives the margin."""
    return (booster.margin, True) if raw or booster.response is None else (booster.response, False)


def _with_objective(adapter: Adapter, booster: Booster, call: Callable[..., Any]) -> Adapter:
    """Add the objective's link and loss. An offset makes sense only for a single score."""
    return replace(
        adapter,
        link=booster.link.replace("identity", ""),
        call_with_offset=call if booster.n_scores == 1 else None,
        tweedie_power=booster.tweedie_power,
        quantiles=booster.quantiles,
    )
