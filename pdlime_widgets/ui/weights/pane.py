"""Draws an explanation as a table of signed bars, with the controls that tune it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.charts.attribution import remaining_weight, waterfall_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.weights import weights_chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.limits import WEIGHTS
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.query import parse_number
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.results import sentences
from pdlime_widgets.results.explanation import REST, Explanation
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Details, Mode, Pane, Sentence, Toolbar, WeightRow, Weights
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.notices import notice_details
from pdlime_widgets.ui.parsing import as_text, choose
from pdlime_widgets.ui.view import Actions, Changes
from pdlime_widgets.ui.weights.state import LimeState

_MOST_BARS = 200
_COUNT_LABEL, _WIDTH_LABEL = "Weights (K)", "Kernel width (σ)"
_FIT_TOOLTIP = "The share of the variation among the samples that the weights explain"
_ADDITIVITY_MEANING = "it is 1 if the features act one at a time, and lower if they interact"
_KERNEL_TITLES = {"exponential": "LIME", "shapley": "Shapley"}
_KERNELS_COMPARED = "LIME: what matters nearby. Shapley: what adds up from the average."


def weight_units(explanation: Explanation) -> Units:
    """Return the units of the weights. Small ones that are not mere noise deserve more digits."""
    scale = explanation.scale
    if explanation.clear.any():
        scale = min(scale, 20 * float(np.abs(explanation.weights).max()))
    return Units.of(explanation.quantity, scale)


def format_weights(explanation: Explanation, weights: Sequence[float] | None = None) -> list[str]:
    """Return the explanation's weights, or others on its scale, as signed and rounded text."""
    weights = explanation.weights.tolist() if weights is None else weights
    return list(map(weight_units(explanation).signed, weights))


def weight_rows(explanation: Explanation) -> list[WeightRow]:
    """Return a row for each weight, the largest first."""
    columns = explanation.names, explanation.values, explanation.labels, format_weights(explanation)
    return [
        WeightRow(name, rank=rank, value=value, label=label, weight=weight)
        for rank, name, value, label, weight in zip(range(_MOST_BARS), *columns, strict=False)
    ]


def weights_block(
    explanation: Explanation,
    rows: Sequence[WeightRow] | None = None,
    *,
    subject: str = "",
    linked: bool = False,
) -> Weights:
    """Return LIME's weights as bars from zero, or Shapley's as a waterfall, under its key figures.

    See `Weights` for ``subject`` and ``linked``.
    """
    units, n_weights = sentences.units_of(explanation), len(explanation.weights)
    remarks = ["percentage points"] * units.percent
    remarks += ["not to be added up"] * (explanation.kernel != "shapley")
    notes = [f"({', '.join(remarks)})"] * bool(remarks)
    notes += [f"the largest {_MOST_BARS} of {n_weights:,}"] * (n_weights > _MOST_BARS)
    rows = weight_rows(explanation) if rows is None else rows
    model = (units.value(explanation.prediction), "model", f"The model's {explanation.quantity}")
    if explanation.kernel == "shapley":
        tooltip = "The weights add up from this to the model's output"
        figures = [(units.value(explanation.intercept), explanation.baseline_name, tooltip), model]
        chart, rows = _waterfall(explanation, rows)
    else:
        surrogate = units.value(explanation.local_prediction)
        figures = [
            model,
            (surrogate, "surrogate", "The linear surrogate at this instance"),
            (f"{explanation.score:.2f}", "fit (R²)", _FIT_TOOLTIP),
        ]
        chart = weights_chart(explanation, _MOST_BARS)
    note = "; ".join(notes)
    return Weights(chart, figures=figures, rows=rows, note=note, subject=subject, linked=linked)


def row_weights_block(
    state: LimeState, rows: Sequence[WeightRow] | None, subject: str, *, linked: bool = False
) -> Weights:
    """Return the weights of a widget, whose only figure is the average that a waterfall leaves."""
    block = weights_block(state.result, rows, subject=subject, linked=linked)
    if state.kernel != "shapley":
        return replace(block, figures=[])
    (baseline, name, tooltip), _ = block.figures
    if isinstance(state.instances, Rows):
        n_rows = state.active_explainer.shapley.background.rows.n_rows
        if n_rows != len(state.instances):  # A sample's average can be far from that of X.
            name += f" of {count_of(n_rows, 'background row')}"
    return replace(block, figures=[(baseline, name, tooltip)])


def details(state: LimeState, *, beside: bool = False, said: Collection[Notice] = ()) -> Details:
    """Return how far the weights can be relied on, and how they were computed."""
    result, noun, units = state.result, state.instances.noun, sentences.units_of(state.result)
    lines = [sentences.fit_sentence(result, state.additivity, noun)]
    if state.kernel == "shapley":
        lines.append("The bars are Shapley values.")
    else:
        lines.append(
            f"Each bar is an average effect among {noun}s like this one. Effects can overlap, so "
            "the bars need not add up to the prediction."
        )
        fit = f"an R² of {result.score:.2f}"
        if state.additivity is not None:
            fit = f"an additive fit of {state.additivity:.2f} ({_ADDITIVITY_MEANING})"
        surrogate, intercept = map(units.value, (result.local_prediction, result.intercept))
        lines.append(
            f"LIME's linear surrogate gives {surrogate} here, from an intercept of {intercept}, "
            f"with {fit}."
        )
    sampled = f"The thin lines are 95% intervals, from {result.n_samples:,} samples."
    lines.append(sampled if result.n_samples else "These are exact weights.")
    if state.title != state.name:
        lines.append(f"This is {state.title}.")
    return Details([*lines, *notice_details(shown_notices(state), said=said)], beside)


def _waterfall(
    explanation: Explanation, rows: Sequence[WeightRow]
) -> tuple[Chart, list[WeightRow]]:
    """Return a waterfall whose steps are in the rows' order, and the rows ranked to match.

    If the weights shown do not reach the prediction, one more row holds the rest.
    """
    rows, ranks, end = list(rows), list[int](), 0
    for k, row in enumerate(rows):
        if row.rank is not None:
            rows[k], end = replace(row, rank=len(ranks)), k + 1
            ranks.append(row.rank)
    if rest := remaining_weight(explanation, ranks):
        while end < len(rows) and rows[end].member:
            end += 1
        (weight,) = format_weights(explanation, [rest])
        rows.insert(end, WeightRow(REST, rank=len(ranks), label=REST, weight=weight))
    return waterfall_chart(explanation, ranks), rows


def question(state: LimeState) -> str:
    return f"Why {state.name}?"


def toolbar(state: LimeState, title: str, *more: Control, can_group: bool = False) -> Toolbar:
    """Return the switch between LIME and Shapley, and a menu of the options and of ``more``."""
    count = "all" if state.n_features is None else str(state.n_features)
    options = [*more, controls.text_field("n_features", _COUNT_LABEL, count)]
    if state.kernel != "shapley":
        width = format_value(state.kernel_width, 4)
        options.append(controls.text_field("kernel_width", _WIDTH_LABEL, width))
    if can_group:
        options.append(controls.checkbox("grouped", "Group related features", state.grouped))
    switch = controls.tabs("kernel", "Kind of weights", _KERNEL_TITLES, state.kernel)
    return Toolbar.of(replace(switch, hint=_KERNELS_COMPARED), title=title, more=options)


def prediction_sentence(state: LimeState, *, with_reasons: bool = False) -> Sentence:
    """Return the instance's prediction, with the truth if it is known."""
    result, instances, truth = state.result, state.instances, None
    if instances.truth is not None and state.position is not None:
        truth, outputs = instances.truth[state.position], instances.model.outputs
        if not outputs.classifies:
            truth = float(truth[state.explained_output])
        else:
            truth = None if np.isnan(truth) else outputs.names[int(truth)]
    text = sentences.prediction_sentence(result, truth)
    text += f" {sentences.reasons_sentence(result)}" if with_reasons else ""
    return Sentence(text, emphasis=sentences.units_of(result).value(result.prediction))


def heading(state: LimeState, title: str, *, can_group: bool = False) -> Pane:
    """Return the top of a pane of weights: the toolbar, and the result in words."""
    return [
        toolbar(state, title, can_group=can_group),
        prediction_sentence(state, with_reasons=True),
    ]


def shown_notices(state: LimeState) -> list[Notice]:
    """Return the result's notices, without the advice to widen a kernel that has no width."""
    if state.kernel != "shapley":
        return list(state.result.notices)
    return [
        replace(notice, message=notice.finding) if notice.code == "few_samples" else notice
        for notice in state.result.notices
    ]


def group_buttons(state: LimeState) -> list[Control]:
    """Return the button that groups related features, unless they are grouped already."""
    return [] if state.grouped else [controls.button("grouped", "Group", True)]


def group_modes(state: LimeState) -> list[Mode]:
    """Return the mode that says that related features are grouped, if they are."""
    if not state.grouped:
        return []
    text = "Related features are kept or replaced as one, and share a weight."
    if all(len(feature.columns) == 1 for feature in state.explainer.features):
        text = "No features are strongly related, so each keeps its own weight."
    return [Mode.ended_by("grouped", "Grouped", text)]


def _type_count(sent: Any) -> Changes:
    if as_text(sent).strip() in ("", "all"):
        return {"n_features": None}
    count = parse_number(_COUNT_LABEL, sent)
    if not isinstance(count, int) or not 1 <= count <= WEIGHTS.most:
        raise InputError(
            f"{_COUNT_LABEL} takes a whole number from 1 to {WEIGHTS.most:,}, or “all”."
        )
    return {"n_features": count}


def _type_width(sent: Any) -> Changes:
    width = parse_number(_WIDTH_LABEL, sent) if as_text(sent).strip() else None
    if width is not None and not 0 < width < np.inf:
        raise InputError(
            f"{_WIDTH_LABEL} takes a number above 0. Leave it empty for the usual one."
        )
    return {"kernel_width": width}


ACTIONS: Actions = {
    "n_features": _type_count,
    "kernel_width": _type_width,
    "kernel": lambda sent: {"kernel": choose(list(_KERNEL_TITLES), sent)},
}
