"""Every feature's curve, for a report."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from pdlime_widgets.core.progress import track
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.overview import quick_curves
from pdlime_widgets.dependence.plan import importance
from pdlime_widgets.dependence.probe import Probe
from pdlime_widgets.report.charts import curve_chart, surface_chart
from pdlime_widgets.report.page import Report
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.views import blocks
from pdlime_widgets.views.overview import describe_extent, shared_extent, thumbnails_block
from pdlime_widgets.widgets.dependence.pane import nearest_point
from pdlime_widgets.widgets.dependence.state import PDState

_MOST_FEATURES = 40


def add_charts(report: Report, state: PDState, rows: Sequence[int | Table]) -> Mapping[int, int]:
    """Add the charts, and the rows' own lines to ``report.instances``. Return column → chart."""
    engine = state.engine._variant(target=state.target, progress=False)
    table, opened = engine._table, state.columns[0]
    columns = _columns(state, engine)
    curves: dict[int, Curve] = {}
    charts: dict[int, Any] = {}
    for j in track(columns, len(columns), "Report", state.engine._progress):
        move_with = state.move_with if j == opened else None
        curves[j] = curve = engine.curve(table.features[j], ice=True, move_with=move_with)
        probe, support = Probe(engine, [j], engine._movers(j, move_with), curve), curve._support
        column = table.column(j)
        readings = [probe.read([column.check(value)]) for value in support.values]
        start = (
            nearest_point(support, column.to_axis([state.value])[0])
            if j == opened
            else len(readings) // 2
        )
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
        places = (
            table.column(j).to_axis([v])[0]
            for j, v in zip(state.columns, state.values, strict=True)
        )
        report.chart = len(order)
        report.charts = [
            *report.charts,
            surface_chart(state.surface, list(map(nearest_point, state.supports, places))),
        ]

    some = (
        f" for the top {len(order)} of {table.n_columns:,} features"
        if len(order) < table.n_columns
        else ""
    )
    report.made.append(
        f"Partial dependence over {len(engine._rows):,} rows{some}; "
        f"method: {curves[opened].method}."
    )
    report.holds.append(
        "The curves show each feature's grid values (for a category, the names of its levels) "
        "and how many rows lie near each."
    )
    return {j: k for k, j in enumerate(order)}


def _columns(state: PDState, engine: Any) -> list[int]:
    d = engine._table.n_columns
    if d <= _MOST_FEATURES:
        return list(range(d))
    curves = chain.from_iterable(step.items() for step in quick_curves(engine))
    scores = {j: importance(c) for j, c in track(curves, d, "Screening", state.engine._progress)}
    ranked = sorted(scores, key=lambda j: -scores[j])
    return list(dict.fromkeys([state.columns[0], *ranked]))[:_MOST_FEATURES]
