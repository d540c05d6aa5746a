"""Every feature's curve, for a report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from pdlime_widgets.core.progress import track
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence import partial_dependence
from pdlime_widgets.dependence.context import PDContext
from pdlime_widgets.dependence.overview import importance, quick_curves
from pdlime_widgets.dependence.point import PointEvaluator
from pdlime_widgets.report.charts import curve_chart, surface_chart
from pdlime_widgets.report.page import Report
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.views import blocks
from pdlime_widgets.views.overview import describe_extent, shared_extent, thumbnails_block
from pdlime_widgets.widgets.dependence.state import PDState

_MOST_FEATURES = 40


def add_charts(report: Report, state: PDState, rows: Sequence[int | Table]) -> Mapping[int, int]:
    """Add the charts, and the rows' own lines to ``report.instances``. Return column → chart."""
    study = replace(state.study, target=state.target, progress=False)
    table, opened = study.table, state.columns[0]
    columns = _columns(state, study)
    curves: dict[int, Curve] = {}
    charts: dict[int, Any] = {}
    for j in track(columns, len(columns), "Report", state.study.progress):
        movers = study.movers(table.feature_at(j), state.move_with if j == opened else None)
        curves[j] = curve = partial_dependence.curve(
            study, table.feature_at(j), ice=True, movers=movers
        )
        probe, support = PointEvaluator(study, [table.feature_at(j)], movers, curve), curve.axis
        readings = [probe.read([table.column(j).check(value)]) for value in support.values]
        start = support.nearest(state.places[0]) if j == opened else len(readings) // 2
        charts[j] = curve_chart(curve, readings, probe.lines(rows), start)

    order = sorted(columns, key=lambda j: -importance(curves[j]))
    report.charts = [charts[j][0] for j in order]
    report.chart = order.index(opened)
    for i, instance in enumerate(report.instances):
        instance["lines"] = [charts[j][1][i] for j in order]
    extent = shared_extent(list(curves.values()))
    ranked = {k: (curves[j], importance(curves[j])) for k, j in enumerate(order)}
    report.thumbnails = thumbnails_block(ranked, extent, None)
    report.head.append(blocks.sentence(describe_extent(curves[opened], extent), muted=True))
    if state.surface is not None:
        starts = list(map(GridAxis.nearest, state.supports, state.places))
        report.chart = len(order)
        report.charts = [*report.charts, surface_chart(state.surface, starts)]

    some = (
        f" for the top {len(order)} of {table.n_columns:,} features"
        if len(order) < table.n_columns
        else ""
    )
    report.made.append(
        f"Partial dependence over {len(study.rows):,} rows{some}; method: {curves[opened].method}."
    )
    report.holds.append(
        "The curves show each feature's grid values (for a category, the names of its levels) "
        "and how many rows lie near each."
    )
    return {j: k for k, j in enumerate(order)}


def _columns(state: PDState, study: PDContext) -> list[int]:
    d = study.table.n_columns
    if d <= _MOST_FEATURES:
        return list(range(d))
    curves = chain.from_iterable(step.items() for step in quick_curves(study))
    scores = {
        f.position: importance(c) for f, c in track(curves, d, "Screening", state.study.progress)
    }
    ranked = sorted(scores, key=lambda j: -scores[j])
    return list(dict.fromkeys([state.columns[0], *ranked]))[:_MOST_FEATURES]
