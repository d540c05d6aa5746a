"""The charts of counterfactuals: where each takes one instance, and what moves a whole set."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pdlime_widgets.charts.description import Axis, Bars, Chart, Dots, Mark, rules
from pdlime_widgets.charts.weights import ranking_chart

if TYPE_CHECKING:
    from pdlime_widgets.results.counterfactuals import CounterfactualSet, CounterfactualSummary


def counterfactuals_chart(found: "CounterfactualSet") -> Chart:
    """Return a line for each answer, from the instance's prediction to the changed row's."""
    shown, start = found.shown, found.prediction
    ends, rows = np.array([one.prediction for one in shown]), np.arange(len(shown))
    bounds = [end for end in found.bounds or () if np.isfinite(end)]
    low, high = min([start, *ends, *bounds]), max([start, *ends, *bounds])
    pad, last = 0.06 * (high - low) or 1.0, max(len(shown), 1) - 0.5
    low, high = low - pad, high + pad
    marks: list[Mark] = []
    if found.bounds:
        left, right = np.clip(found.bounds, low, high)
        marks.append(Bars(left, -0.5, right, last, tone="group", opacity=0.15, label="goal"))
    marks.append(rules(start, -0.5, start, last, tone="soft", width=1, dashed=True, label="now"))
    unusual = np.array([one.unusual for one in shown], dtype=bool)
    if len(shown):
        marks.append(rules(start, rows, ends, rows, tone="faint", width=2))
    if (~unusual).any():
        label = "changed" if found.answers else "nearest attempt"
        marks.append(Dots(ends[~unusual], rows[~unusual], area=70, label=label))
    if unusual.any():
        label = "unlike any real row"
        marks.append(Dots(ends[unusual], rows[unusual], area=70, tone="caution", label=label))
    up = Axis.names("", [one.label for one in shown], downwards=True)
    return Chart(Axis.numbers(found.quantity, low, high), up, marks, summary=found.summary)


def flips_chart(summary: "CounterfactualSummary", most: int) -> Chart:
    """Return a bar for each feature: how many instances have an answer that changes it."""
    top = summary.tallies[:most]
    rows, title = np.array([one.rows for one in top]), "rows with an answer that changes it"
    chart = ranking_chart(title, [one.label for one in top], rows, rows.max(initial=1))
    return replace(chart, summary=summary.summary)
