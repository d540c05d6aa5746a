"""An explanation as a table of signed bars, with the controls that tune it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.charts.attribution import REST, rest_of, waterfall_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.weights import weights_chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_prediction, format_value
from pdlime_widgets.core.limits import WEIGHTS
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.data.query import parse_number
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control, Pane
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.parsing import as_flag, as_text, choose
from pdlime_widgets.ui.view import Actions, Changes

_MOST_BARS = 200
_COUNT, _WIDTH = "Weights (K)", "Kernel width (σ)"
_FIT = "The share of the variation among the samples that the weights explain"
_ADDITIVE = (
    "How much of the variation near this row comes from features acting one at a time. It is 1 "
    "for an additive model; the lower it is, the more the weights leave out interactions."
)
_KERNELS = {"exponential": "LIME", "shapley": "Shapley"}
_QUESTIONS = "LIME: what matters nearby. Shapley: what adds up from the average."


def weight_texts(explanation: Explanation, weights: Sequence[float] | None = None) -> list[str]:
    scale = explanation.scale
    if explanation.clear.any():
        scale = min(scale, 20 * float(np.abs(explanation.weights).max()))
    weights = explanation.weights.tolist() if weights is None else weights
    return [format_prediction(weight, scale, signed=True) for weight in weights]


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
    additivity: float | None = None,
    background: str = "",
) -> Block:
    """``linked`` rows light up with their words or segments. ``additivity`` replaces the R².

    ``background`` says what Shapley's average is of.
    """
    samples, count = explanation.n_samples, len(explanation.weights)
    note = f"95% intervals from {samples:,} samples" if samples else "exact weights"
    model, surrogate, baseline = (
        format_prediction(value, explanation.scale)
        for value in (explanation.prediction, explanation.local_prediction, explanation.intercept)
    )
    rows = weight_rows(explanation) if rows is None else rows
    predicted = (model, "model", f"The model's {explanation.quantity}")
    if explanation.kernel == "shapley":
        about = "The weights add up from this to the model's output"
        figures = [(baseline, explanation.baseline_name + background, about), predicted]
        chart, rows = _waterfall(explanation, rows)
    else:
        about = f"The linear surrogate at this instance; its intercept is {baseline}"
        fit = (f"{explanation.score:.2f}", "fit (R²)", _FIT)
        fit = fit if additivity is None else (f"{additivity:.2f}", "additive fit", _ADDITIVE)
        figures = [predicted, (surrogate, "surrogate", about), fit]
        chart = weights_chart(explanation, _MOST_BARS)
    return {
        "kind": "weights",
        "figures": figures,
        "chart": chart,
        "rows": rows,
        "note": note + f"; the largest {_MOST_BARS} of {count:,}" * (count > _MOST_BARS),
        "subject": subject,
        "linked": linked,
    }


def row_weights_block(
    state: LimeState, rows: Sequence[dict[str, Any]] | None, subject: str
) -> Block:
    """`weights_block` for a row of a table."""
    background = ""
    if state.kernel == "shapley":  # A sample's average can be well off that of X.
        count = state.active.shapley.background.rows.n_rows
        background = f" of {count_of(count, 'background row')}" * (count != len(state.instances))
    return weights_block(
        state.result, rows, subject=subject, additivity=state.additivity, background=background
    )


def _waterfall(
    explanation: Explanation, rows: Sequence[dict[str, Any]]
) -> tuple[Chart, list[dict[str, Any]]]:
    """The steps follow the rows, in whatever order those are. One more row holds the rest."""
    rows, barred = list(rows), [at for at, row in enumerate(rows) if "rank" in row]
    shown = [rows[at]["rank"] for at in barred]
    for step, at in enumerate(barred):
        rows[at] = rows[at] | {"rank": step}
    if rest := rest_of(explanation, shown):
        end = barred[-1] + 1 if barred else 0
        while end < len(rows) and rows[end].get("member"):
            end += 1
        (weight,) = weight_texts(explanation, [rest])
        rows.insert(end, {"rank": len(shown), "name": REST, "label": REST, "weight": weight})
    return waterfall_chart(explanation, shown), rows


def kernel_switch(state: LimeState) -> Control:
    return blocks.tabs("kernel", "Kind of weights", _KERNELS, state.kernel)


def question(state: LimeState, *, edited: bool = False) -> str:
    return f"Why {state.name}, as edited?" if edited else f"Why {state.title}?"


def heading(state: LimeState, title: str, more: Sequence[Control]) -> Pane:
    """Return the top of a pane of weights: the switch between the kernels, and the result."""
    return [
        blocks.controls(kernel_switch(state), title=title, more=more),
        blocks.sentence(_QUESTIONS, "aside"),
        blocks.sentence(state.result.summary),
    ]


def notices_of(state: LimeState) -> list[Notice]:
    """The Shapley kernel has no width, so the usual advice on few samples would not help."""
    bare = "few_samples" if state.kernel == "shapley" else None
    return [replace(n, message=n.finding) if n.code == bare else n for n in state.result.notices]


def tuning_controls(state: LimeState) -> list[Control]:
    most = "all" if state.n_features is None else str(state.n_features)
    width = blocks.control("text", "kernel_width", _WIDTH, format_value(state.kernel_width, 4))
    return [
        blocks.control("text", "n_features", _COUNT, most),
        *[width] * (state.kernel != "shapley"),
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


TUNING: Actions = {
    "n_features": _typed_count,
    "kernel_width": _typed_width,
    "kernel": lambda sent: {"kernel": choose(list(_KERNELS), sent)},
}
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
