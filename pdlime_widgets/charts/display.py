"""Says how each kind of result is shown, by ``plot()``, in a notebook and in a report.

The package imports this module at its start, which connects it to `Result`. To show a new kind of
result, add a case to `charts_of`.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from pdlime_widgets.charts import html
from pdlime_widgets.charts.attribution import waterfall_chart
from pdlime_widgets.charts.beeswarm import beeswarm_chart
from pdlime_widgets.charts.classes import classes_chart
from pdlime_widgets.charts.cohorts import gap_chart
from pdlime_widgets.charts.counterfactuals import changed_features_chart, counterfactuals_chart
from pdlime_widgets.charts.dependence import curve_chart, surface_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.groups import curve_set_chart, observed_chart
from pdlime_widgets.charts.overlay import image_chart, tints
from pdlime_widgets.charts.scatter import scatter_chart
from pdlime_widgets.charts.weights import pick_chart, top_features, weights_chart
from pdlime_widgets.results.base import Result, as_html, plot_result
from pdlime_widgets.results.counterfactuals import CAVEAT, CounterfactualSet, CounterfactualSummary
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.gap import Gap
from pdlime_widgets.results.image import ImageExplanation, ImagePick
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.pick import Pick
from pdlime_widgets.results.summary import FeatureWeights, Summary
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.results.text import TextExplanation, split_at_spans

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_WEIGHTS = 40
_MAX_FEATURES = 20


def charts_of(result: Result) -> list[Chart]:
    """Return a result's chart, or several charts that stand side by side."""
    match result:
        case Curve():
            return [curve_chart(result)]
        case CurveSet():
            return [classes_chart(result) if result.class_quantity else curve_set_chart(result)]
        case Surface():
            return [surface_chart(result)]
        case Observed():
            return [observed_chart(result)]
        case ImageExplanation():
            return [image_chart(result)]
        case Explanation():
            return [_explanation_chart(result)]
        case ImagePick():
            return [
                replace(image_chart(explanation), title=f"{position}: {explanation.quantity}")
                for position, explanation in zip(result.positions, result.explanations, strict=True)
            ]
        case Pick():
            return [pick_chart(result)]
        case Summary():
            most, title = top_features(abs(result.matrix).mean(axis=0))
            return [replace(beeswarm_chart(result, most), title=title)]
        case Gap():
            return [gap_chart(result)]
        case CounterfactualSet():
            return [counterfactuals_chart(result)]
        case CounterfactualSummary():
            return [changed_features_chart(result, _MAX_FEATURES)]
    raise TypeError(f"A {type(result).__name__} has no chart.")


def _explanation_chart(explanation: Explanation) -> Chart:
    if explanation.kernel == "shapley":
        shown = range(min(len(explanation.weights), _MAX_WEIGHTS))
        return waterfall_chart(explanation, shown, numbered=True)
    return weights_chart(explanation, _MAX_WEIGHTS)


@plot_result.register(Result)
def _plot(result: Result, ax: "Axes | None") -> "Axes":
    from pdlime_widgets.charts.matplotlib import plot  # Matplotlib is slow to import.

    return plot(charts_of(result), ax)


@plot_result.register(FeatureWeights)
def _plot_scatter(weights: FeatureWeights, ax: "Axes | None") -> "Axes":
    from pdlime_widgets.charts.matplotlib import plot

    return plot([scatter_chart(*weights)], ax)


@as_html.register(Result)
def _html(result: Result, *, exported: bool) -> str:
    charts = charts_of(result)
    if exported:
        charts = [html.with_stand_ins(chart) for chart in charts]
    parts = [html.picture(charts, result.summary)]
    match result:
        case TextExplanation():
            parts.insert(0, _tinted_text(result))
        case ImageExplanation():
            parts.append(html.picture([_explanation_chart(result)], "The segments' weights"))
        case CounterfactualSet() | CounterfactualSummary():
            parts.append(html.paragraph(CAVEAT))
    notices = [notice.finding if exported else notice.message for notice in result.notices]
    if not exported:  # A report has a sentence of its own, and the summary as a footnote.
        parts.insert(0, html.paragraph(result.summary))
    return html.document(*parts, *map(html.notice, notices))


def _tinted_text(explanation: TextExplanation) -> str:
    tint_of_rank = tints(explanation)
    spans = [(*span, rank) for rank in tint_of_rank for span in explanation.spans[rank]]
    return html.tinted(
        (piece, None if rank is None else tint_of_rank[rank])
        for piece, rank in split_at_spans(explanation.text, spans)
    )
