"""Builds the charts of counterfactuals, for one instance and for many."""

from dataclasses import replace

import numpy as np

from pdlime_widgets.charts.description import Axis, Bars, Chart, Dots, Mark, rules
from pdlime_widgets.charts.weights import ranking_chart
from pdlime_widgets.results.counterfactuals import CounterfactualSet, CounterfactualSummary


def counterfactuals_chart(result: CounterfactualSet) -> Chart:
    """Return a line for each answer, from the instance's prediction to the changed row's."""
    shown, start = result.shown, result.prediction
    ends, rows = np.array([answer.prediction for answer in shown]), np.arange(len(shown))
    bounds = [end for end in result.bounds or () if np.isfinite(end)]
    low, high = min([start, *ends, *bounds]), max([start, *ends, *bounds])
    pad, bottom = 0.06 * (high - low) or 1.0, max(len(shown), 1) - 0.5
    low, high = low - pad, high + pad
    marks: list[Mark] = []
    if result.bounds:
        left, right = np.clip(result.bounds, low, high)
        marks.append(Bars(left, -0.5, right, bottom, tone="group", opacity=0.15, label="goal"))
    marks.append(rules(start, -0.5, start, bottom, tone="soft", width=1, dashed=True, label="now"))
    unusual = np.array([answer.unusual for answer in shown], dtype=bool)
    if len(shown):
        marks.append(rules(start, rows, ends, rows, tone="faint", width=2))
    if (~unusual).any():
        label = "changed" if result.answers else "nearest attempt"
        marks.append(Dots(ends[~unusual], rows[~unusual], area=70, label=label))
    if unusual.any():
        label = "unlike any real row"
        marks.append(Dots(ends[unusual], rows[unusual], area=70, tone="caution", label=label))
    y_axis = Axis.names("", [answer.label for answer in shown], downwards=True)
    return Chart(
        Axis.predictions(result.quantity, low, high), y_axis, marks, summary=result.summary
    )


def changed_features_chart(summary: CounterfactualSummary, most: int) -> Chart:
    """Return a bar for each feature: how many instances have an answer that changes it."""
    top = summary.tallies[:most]
    rows, title = np.array([tally.rows for tally in top]), "rows with an answer that changes it"
    chart = ranking_chart(title, [tally.label for tally in top], rows, rows.max(initial=1))
    return replace(chart, summary=summary.summary)
