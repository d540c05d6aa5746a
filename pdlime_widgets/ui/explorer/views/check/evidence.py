"""The page of one finding, and the way from it to its curve or its rows in Explain."""

from dataclasses import replace
from typing import assert_never

from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.classes import covers_every_class
from pdlime_widgets.analyses.diagnostics.collinearity import CollinearPair
from pdlime_widgets.analyses.diagnostics.findings import Finding
from pdlime_widgets.analyses.diagnostics.leaks import Leak
from pdlime_widgets.analyses.diagnostics.observed import Scored
from pdlime_widgets.analyses.diagnostics.regions import StrongSplit
from pdlime_widgets.analyses.diagnostics.unhelpful import Unhelpful
from pdlime_widgets.analyses.diagnostics.weak_spots import ABSOLUTE_ERROR, Spot
from pdlime_widgets.charts.checks import pair_chart, weak_spot_chart
from pdlime_widgets.charts.dependence import curve_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.groups import curve_set_chart
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.progress import finish
from pdlime_widgets.models.mismatches import Mismatch
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Block, Plot
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.explorer.views.check.importance import unhelpful_table
from pdlime_widgets.ui.explorer.views.check.outcomes import outcomes_along, outcomes_plot
from pdlime_widgets.ui.explorer.views.check.page import Page, in_explain
from pdlime_widgets.ui.view import Changes

_HEADINGS = {
    "empty column": "An empty column",
    "unseen level": "Values that the model has never seen",
    "leak": "A possible leak",
    "weak spot": "A weak spot",
    "unhelpful": "A feature that does not help",
    "split": "An effect that differs between groups",
    "twins": "Twin features",
}


def finding_page(component: Component, finding: Finding, position: int) -> Page:
    label = "Open in Explain"
    if finding.positions is not None:
        label = f"Show these {count_of(len(finding.positions), 'row')}"
    evidence = _evidence(component, finding)
    if isinstance(evidence, Chart):
        evidence = Plot(evidence)  # A report cannot redact a chart's text, so it quotes no rule.
    button = controls.button("evidence", label, position)
    title = _HEADINGS[finding.kind]
    return Page(title, finding.sentence, [evidence], finding.details, controls=[button])


def _evidence(component: Component, finding: Finding) -> Block | Chart | None:
    """Return what shows a finding to be true, or None if a report may not hold that."""
    context, redact = replace(finding.context, progress=False), component.redact
    match finding.evidence:
        case Mismatch() as mismatch:
            curve = partial_dependence.curve(context, context.table.feature_at(mismatch.columns[0]))
            return (shown := redact(curve)) and curve_chart(shown)
        case Leak() as leak:
            context = context if leak.target is None else replace(context, target=leak.target)
            bins = redact(
                outcomes_along(context, leak.feature, finish(Scored.of(context, "Check")))
            )
            return bins and outcomes_plot(bins)
        case Spot() as spot:
            return _spot_chart(finding, spot)
        case Unhelpful() as unhelpful:
            return unhelpful_table(unhelpful, can_open=not component.state.compared)
        case StrongSplit() as split:
            return (curves := redact(split.curves())) and curve_set_chart(curves)
        case CollinearPair() as pair:
            grids = dict.fromkeys(pair.features)
            a, b = map(redact, partial_dependence.curves(context, grids, quiet=True))
            values = [context.table.column_of(f).encoded[context.rows] for f in pair.features]
            return a and b and pair_chart((a, b), values)
        case other:
            assert_never(other)


def _spot_chart(finding: Finding, spot: Spot) -> Chart:
    outputs, measure = finding.context.data.model.outputs, spot.measure
    title = "average error" if measure == ABSOLUTE_ERROR else measure.name
    kinds = ["prediction too low", "prediction too high"]
    if spot.confusion:
        k, names, title = finding.context.output, outputs.names, "share of wrong decisions"
        pairs = [(k, 1 - k), (1 - k, k)] if len(names) == 2 else [spot.confusion[:2]]
        kinds = [f"says “{names[said]}”, truly “{names[true]}”" for true, said in pairs]
        kinds = [*kinds, "other mistakes"][:2]
    groups = f"these {count_of(len(spot.positions), 'row')}", "the other rows"
    totals = [measure.format(error) for error in (spot.error, spot.elsewhere)]
    return weak_spot_chart(spot.parts, groups, kinds, totals, title, is_rate=measure.is_rate)


def opened_in_explain(state: ExplorerState, finding: Finding) -> Changes:
    """Return the changes that put a finding on the curve, and select a weak spot's rows."""
    first, *others = (feature.key for feature in finding.features)
    changes: dict = {"feature": first, "observed": finding.kind == "leak"}
    if state.compared:
        return in_explain(
            finding.positions, **changes | {"observed": finding.kind in ("leak", "weak spot")}
        )
    changes["regions"] = finding.kind == "split"
    if finding.kind == "twins":
        changes["second_feature"] = others[0]
    if finding.target is not None and covers_every_class(state.pd.overview_context):
        changes |= {"target": finding.target, "all_classes": True}
    return in_explain(finding.positions, **changes)
