"""What the text and image views share: marks for the weights, and the outcome of a removal."""

from collections.abc import Sequence

import numpy as np

from pdlime_widgets.core.formatting import format_prediction, join_words
from pdlime_widgets.core.outputs import Outputs
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block, Control

_LEADING = 5
_NAMED = 4


def marks(explanation: Explanation) -> list[Block]:
    """Return how to tint each weight's part: not at all, if the weight may be zero."""
    sizes = np.abs(explanation.weights)
    scale = min(explanation.scale, 20 * sizes[0])
    return [
        {
            "direction": ("raises" if weight > 0 else "lowers") if clear else None,
            "strength": round(float(size / sizes[0]), 2) if clear else 0,
            "title": f"{label}: {format_prediction(weight, scale, signed=True)}",
        }
        for label, weight, size, clear in zip(
            explanation.labels, explanation.weights, sizes, explanation.clear, strict=True
        )
    ]


def removal_block(
    explanation: Explanation, names: Sequence[str], prediction: float | None, hint: str
) -> Block:
    """Return what the model predicts without the named parts, or the hint if there are none."""
    if prediction is None:
        return {"text": hint, "value": None}
    listed = [f"“{name}”" for name in names[:_NAMED]]
    listed += [f"{len(names) - _NAMED:,} more"] * (len(names) > _NAMED)
    after, before = (
        format_prediction(value, explanation.scale)
        for value in (prediction, explanation.prediction)
    )
    return {
        "text": f"Without {join_words(listed)}, the {explanation.quantity} goes from {before} to",
        "value": after,
    }


def leading_classes(prediction: np.ndarray) -> list[int]:
    return np.argsort(-prediction, kind="stable")[:_LEADING].tolist()


def leading_control(outputs: Outputs, prediction: np.ndarray, output: int) -> Control | None:
    """Offer the likeliest classes at one click: a list of a thousand is no way to find them."""
    if not outputs.classifies or len(outputs) < 3:
        return None
    leading = leading_classes(prediction)
    scale = 1.0 if outputs.bounded else float(np.abs(prediction).max())
    options = [f"{outputs.names[k]} · {format_prediction(prediction[k], scale)}" for k in leading]
    chosen = leading.index(output) if output in leading else -1
    return blocks.control("tabs", "leading", "Likeliest classes", chosen, options=options)
