"""An explanation as a table of signed bars, with the controls that tune it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.charts.weights import weights_chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_prediction, format_value
from pdlime_widgets.core.limits import WEIGHTS
from pdlime_widgets.core.query import parse_number
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.parsing import as_flag, as_text
from pdlime_widgets.ui.view import Actions, Changes

_MOST_BARS = 200
_COUNT, _WIDTH = "Weights (K)", "Kernel width (σ)"
_FIT = (
    "The share of the variation among the samples that the weights explain. It is low when "
    "what replaces a value matters more than the fact that it was replaced."
)


def weight_texts(explanation: Explanation) -> list[str]:
    scale = explanation.scale
    if explanation.clear.any():
        scale = min(scale, 20 * float(np.abs(explanation.weights).max()))
    return [
        format_prediction(weight, scale, signed=True) for weight in explanation.weights.tolist()
    ]


def weight_rows(explanation: Explanation) -> list[dict[str, Any]]:
    """See ``Row`` in ``js/src/components/weights.js``."""
    columns = explanation.names, explanation.values, explanation.labels, weight_texts(explanation)
    return [
        {"rank": rank, "name": name, "value": value, "label": label, "weight": weight}
        for rank, name, value, label, weight in zip(range(_MOST_BARS), *columns, strict=False)
    ]


def weights_block(
    explanation: Explanation,
    rows: Sequence[dict[str, Any]] | None = None,
    *,
    subject: str = "",
    linked: bool = False,
) -> Block:
    """``linked`` rows light up with their words or segments."""
    samples, count = explanation.n_samples, len(explanation.weights)
    note = f"95% intervals from {samples:,} samples" if samples else "exact weights"
    model, surrogate, baseline = (
        format_prediction(value, explanation.scale)
        for value in (explanation.prediction, explanation.local_prediction, explanation.intercept)
    )
    about = f"The linear surrogate at this instance; its intercept is {baseline}"
    return {
        "kind": "weights",
        "figures": [
            (model, "model", f"The model's {explanation.quantity}"),
            (surrogate, "surrogate", about),
            (f"{explanation.score:.2f}", "fit (R²)", _FIT),
        ],
        "chart": weights_chart(explanation, _MOST_BARS),
        "rows": weight_rows(explanation) if rows is None else rows,
        "note": note + f"; the largest {_MOST_BARS} of {count:,}" * (count > _MOST_BARS),
        "subject": subject,
        "linked": linked,
    }


def tuning_controls(state: LimeState) -> list[Control]:
    most = "all" if state.n_features is None else str(state.n_features)
    return [
        blocks.control("text", "n_features", _COUNT, most),
        blocks.control("text", "kernel_width", _WIDTH, format_value(state.kernel_width, 4)),
    ]


def _typed_count(sent: Any) -> Changes:
    if as_text(sent).strip() in ("", "all"):
        return {"n_features": None}
    count = parse_number(_COUNT, as_text(sent))
    if not isinstance(count, int) or not 1 <= count <= WEIGHTS.most:
        raise InputError(f"{_COUNT} takes a whole number from 1 to {WEIGHTS.most:,}, or “all”.")
    return {"n_features": count}


def _typed_width(sent: Any) -> Changes:
    width = parse_number(_WIDTH, as_text(sent)) if as_text(sent).strip() else None
    if width is not None and not 0 < width < np.inf:
        raise InputError(f"{_WIDTH} takes a number above 0. Leave it empty for the usual one.")
    return {"kernel_width": width}


TUNING: Actions = {"n_features": _typed_count, "kernel_width": _typed_width}
GROUPING: Actions = {"grouped": lambda sent: {"grouped": as_flag(sent)}}


def group_checkbox(state: LimeState) -> Control:
    return blocks.control("checkbox", "grouped", "Group related features", state.grouped)


def group_buttons(state: LimeState, label: str = "Group") -> list[Control]:
    return [] if state.grouped else [blocks.button("grouped", label, True)]


def group_mode(state: LimeState, *, live: bool = True) -> dict[str, Any] | None:
    if not state.grouped:
        return None
    text = "Related features are kept or replaced as one, and share a weight."
    if all(len(feature.columns) == 1 for feature in state.explainer.features):
        text = "No features are strongly related, so each keeps its own weight."
    return blocks.mode("Grouped", text, "grouped" if live else None)
