"""The comparison's panes: the models' scores, their differences, curves and weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.comparison.compared_models import ComparedModel
from pdlime_widgets.analyses.comparison.differences import named_notices
from pdlime_widgets.analyses.diagnostics.observed import why_no_outcomes
from pdlime_widgets.charts import groups, page
from pdlime_widgets.charts.dependence import locate
from pdlime_widgets.charts.description import SERIES, Chart, Mark
from pdlime_widgets.charts.weights import abreast_charts, weight_tones
from pdlime_widgets.core.formatting import count_of, format_prediction, format_value, join_words
from pdlime_widgets.data.features import Feature
from pdlime_widgets.ui import blocks, weights
from pdlime_widgets.ui.blocks import Block, Pane
from pdlime_widgets.ui.comparison.state import ComparisonState
from pdlime_widgets.ui.dependence import slider
from pdlime_widgets.ui.explorer.overview import ranking

_LISTED = 100


def head(state: ComparisonState) -> Pane:
    outputs, models, choice = state.rivals.outputs, state.rivals.models, None
    if len(outputs) > 1:
        label = "Class" if outputs.classifies else "Output"
        choice = blocks.select("target", label, outputs.names, state.output)
    said = []
    for model in models:
        data = model.context.data
        score = data.score.summary.partition(", against")[0] if data.score else ""
        about = [data.model.name, count_of(data.table.n_columns, "column")] * (len(models) < 3)
        said.append(f"{model.title}: {', '.join(filter(None, [score, *about])) or data.model.name}")
    return [blocks.controls(choice, title=state.listing.instances.title, note=" · ".join(said))]


def differences(state: ComparisonState) -> tuple[Block | None, str]:
    frame, query = state.differences, state.find.casefold()
    features = enumerate(map(state.table.feature, frame.feature))
    entries = [(i, f.name, f.position) for i, f in features if query in f.name.casefold()]
    if not entries:
        return None, "Nothing matches. Clear the search."
    measures = {"Spread of the gap between the curves": frame.difference.to_numpy()}
    block = ranking("feature", entries[:_LISTED], measures, state.feature.position)
    more = f" The first {_LISTED} of {len(entries):,} features." * (len(entries) > _LISTED)
    outputs = state.rivals.outputs
    of_what = f" of the {outputs.quantity(state.output)}" * (len(outputs) > 1)
    note = f"Where the curves{of_what} differ most in shape. {frame.attrs['note']}{more}"
    return block | {"subject": state.find}, note


def stops(state: ComparisonState) -> list[Any]:
    first = next(iter(state.curves.curves.values()))
    return [*first.axis.values, *[None] * (first.missing is not None)]


def curves(state: ComparisonState) -> Pane:
    choice = blocks.select("feature", "Feature", state.table.names, state.feature.position)
    outcomes = blocks.control("checkbox", "observed", "Observed", state.observed)
    modes, sentence = [], state.curves.summary
    if state.observed:
        text = "Each line is a model's mean prediction for the real rows, unchanged."
        modes, sentence = [blocks.mode("Observed", text, "observed")], _misses(state)
    if unused := [m.title for m in state.rivals.models if not m.own(state.feature)]:
        sentence += f" It is no input of {join_words(unused)}."
    body = _reading(state) if not state.observed else blocks.chart(_observed_chart(state))
    return [
        blocks.controls(choice, None if why_no_outcomes(state.rivals.first.data) else outcomes),
        blocks.sentence(sentence),
        body,
        blocks.modes(modes),
        blocks.notices(state.curves.notices),
    ]


def _misses(state: ComparisonState) -> str:
    found = zip(state.rivals.models, state.outcomes, strict=True)
    said = join_words(f"{np.count_nonzero(one.misses)} for {model.title}" for model, one in found)
    bins = count_of(int(np.count_nonzero(~state.outcomes[0].small)), "bin")
    return f"Of {bins} with enough rows, the prediction is outside the 95% interval in {said}."


def _observed_chart(state: ComparisonState) -> Chart:
    first = state.outcomes[0]
    marks: list[Mark] = []
    for model, found, tone in zip(state.rivals.models, state.outcomes, SERIES, strict=False):
        marks = groups.predicted_marks(found, tone, model.title) + marks
    marks += groups.observed_marks(first)
    chart = groups.marks_chart(first.curve, marks, first.quantity, first.scale)
    return replace(chart, summary=_misses(state))


def _reading(state: ComparisonState) -> Block:
    """See ``Dependence`` in ``js/src/components/dependence.js``."""
    split, column = state.curves, state.table.column_of(state.feature)
    first, marks = next(iter(split.curves.values())), groups.series_marks(split)
    if state.group is not None:
        titles = {name: f"{title}, selection" for name, title in split.titles.items()}
        marks = groups.series_marks(replace(state.group, titles=titles), dashed=True) + marks
    chart = replace(groups.marks_chart(first, marks), summary=split.summary)

    def reading(means: Any) -> tuple[str, str, str]:
        said = zip(split.titles.values(), means, strict=True)
        facts = "; ".join(f"{name} {format_prediction(mean, first.scale)}" for name, mean in said)
        return format_prediction(np.ptp(means), first.scale), f"{facts}.", ""

    lines = [
        [*curve.average[curve.axis.order], *[curve.missing] * (first.missing is not None)]
        for curve in split.curves.values()
    ]
    x = locate(first, float(column.to_axis([state.value])[0]))
    return {
        "kind": "dependence",
        "chart": replace(chart, cursor=(x, np.nan) if 0 <= chart.x.share(x) <= 1 else None),
        "sliders": [slider(column, first.axis, state.value, chart, missing=locate(first, np.nan))],
        "heights": page.down(chart, np.full(len(lines[0]), np.nan)),
        "readings": list(map(reading, np.transpose(lines))),
        "reading": reading([curve.average[0] for curve in state.at_value.curves.values()]),
        "meaning": (f"between the models' average {first.quantity} if every row had", ""),
        "box": None,
    }


def row_value(state: ComparisonState, feature: Feature) -> Any:
    own = state.table.column_of(feature).value(state.originals[0].instance)
    return state.edits.get(feature, own)


def row(state: ComparisonState) -> Pane:
    lime, models, feature = state.lime, state.rivals.models, state.feature
    shown = format_value(row_value(state, feature))
    field = blocks.control("text", "type", f"What if {feature.name} =", shown, only_live=True)
    edits = ", ".join(f"{f.name} = {format_value(value)}" for f, value in state.edits.items())
    doubts = [[n for n in one.result.notices if n.code != "weak_model"] for one in state.limes]
    title = weights.question(lime, edited=bool(edits))
    return [
        blocks.controls(
            weights.kernel_switch(lime), title=title, more=weights.tuning_controls(lime)
        ),
        blocks.sentence(_predictions(state)),
        blocks.controls(field),
        blocks.modes([blocks.mode("Edited", f"{edits}.", "reset") if edits else None]),
        _weights(state),
        blocks.notices(named_notices(models, doubts)),
    ]


def _predictions(state: ComparisonState) -> str:
    said = []
    for model, lime, old in zip(state.rivals.models, state.limes, state.originals, strict=True):
        result, outputs = lime.result, lime.instances.model.outputs
        now, was = (format_prediction(one.result.prediction, result.scale) for one in (lime, old))
        remarks = [f"was {was}"] * (lime is not old)
        if outputs.classifies:
            remarks.insert(0, f"“{outputs.names[lime.explainer.decision(lime.neighborhood)]}”")
        said.append(f"{now} for {model.title}" + f" ({', '.join(remarks)})" * bool(remarks))
    return f"The {state.lime.result.quantity} is {join_words(said)}."


def _weights(state: ComparisonState) -> Block:
    """Each model's weight for each feature, on one scale, the largest first."""
    models, bars = state.rivals.models, []
    for model, lime in zip(models, state.limes, strict=True):
        result = lime.result
        found = zip(lime.weighted_features(), result.weights, weight_tones(result), strict=True)
        bars.append({_shared(model, own): (weight, tone) for own, weight, tone in found})
    sizes = {f: max(abs(own.get(f, (0,))[0]) for own in bars) for one in bars for f in one}
    order = sorted(sizes, key=lambda feature: -sizes[feature])[:_LISTED]
    scale = min(state.lime.result.scale, 20 * max(sizes.values(), default=0)) or 1.0

    def number(k: int, feature: Feature) -> str:
        if feature in bars[k]:
            return format_prediction(bars[k][feature][0], scale, signed=True)
        return "–" if models[k].own(state.table.feature_at(feature.columns[0])) else "no input"

    names = [
        f"{f.name} = {format_value(row_value(state, f))}" if len(f.columns) == 1 else f.name
        for f in order
    ]
    columns = {
        model.title: [own.get(feature, (0.0, "faint")) for feature in order]
        for model, own in zip(models, bars, strict=True)
    }
    items = [
        {
            "name": name,
            "opens": feature.columns[0],
            "selected": feature == state.feature,
            "numbers": [number(k, feature) for k in range(len(models))],
        }
        for name, feature in zip(names, order, strict=True)
    ]
    charts, subject = abreast_charts(names, columns), state.lime.title
    return {
        "kind": "ranking",
        "action": "feature",
        "charts": charts,
        "items": items,
        "subject": subject,
    }


def _shared(model: ComparedModel, own: Feature) -> Feature:
    """Return one of a model's features, or a group of them, as the whole table has it."""
    members = [model.shared(j) for j in own.columns]
    columns = tuple(member.position for member in members)
    return members[0] if len(members) == 1 else Feature(own.key, own.name, columns)
