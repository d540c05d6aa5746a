"""An explanation as signed bars."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.explanation import Z_95, Explanation
from pdlime_widgets.views.blocks import Block

_MOST_BARS = 200
_FIT = (
    "The share of the variation among the samples that the weights explain. It is low when "
    "what replaces a value matters more than the fact that it was replaced."
)


def weights_block(
    explanation: Explanation, opens: Callable[[Any], int | None] = lambda feature: None
) -> Block:
    """``opens`` gives what a click on a feature's name sends, or None if it does nothing."""
    weights = explanation.weights[:_MOST_BARS]
    margins, clear = Z_95 * explanation.stderr[:_MOST_BARS], explanation.clear[:_MOST_BARS]
    low, high = (weights - margins).min(initial=0), (weights + margins).max(initial=0)
    # Rounding error must not be stretched to fill the chart.
    low, high = (low, high) if high - low > 1e-9 * explanation.scale else (-1.0, 1.0)
    largest = float(np.abs(weights).max(initial=0))
    scale = min(explanation.scale, 20 * largest) if clear.any() else explanation.scale

    def ends(*values: float) -> list[float]:
        return sorted(round(float((value - low) / (high - low)), 4) for value in values)

    rows = [
        {
            "name": explanation.names[i],
            "value": explanation.values[i],
            "label": explanation.labels[i],
            "weight": format_prediction(weight, scale, signed=True),
            "direction": "raises" if weight > 0 else "lowers",
            "clear": bool(clear[i]),
            "bar": ends(0, weight),
            "interval": ends(weight - margins[i], weight + margins[i]) if margins[i] else None,
            "opens": opens(explanation.features[i]),
        }
        for i, weight in enumerate(weights)
    ]
    key = [("raises", "raises it"), ("lowers", "lowers it")]
    if not clear.all():
        key.append(("unclear", "cannot be told from zero"))
    samples = explanation.n_samples
    key.append(("", f"95% intervals from {samples:,} samples" if samples else "exact weights"))
    if len(explanation.weights) > _MOST_BARS:
        key.append(("", f"the largest {_MOST_BARS} of {len(explanation.weights):,}"))
    return {
        "kind": "weights",
        "figures": _figures(explanation),
        "rows": rows,
        "zero": ends(0)[0],
        "key": key if rows else [],
    }


def _figures(explanation: Explanation) -> list[tuple[str, str, str]]:
    model, surrogate, baseline = (
        format_prediction(value, explanation.scale)
        for value in (explanation.prediction, explanation.local_prediction, explanation.intercept)
    )
    return [
        (model, "model", f"The model's {explanation.quantity}"),
        (
            surrogate,
            "surrogate",
            f"The linear surrogate at this instance; its intercept is {baseline}",
        ),
        (f"{explanation.score:.2f}", "fit (R²)", _FIT),
    ]
