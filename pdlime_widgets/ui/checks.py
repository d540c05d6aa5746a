"""The controls, marks and sentences of the checks on a curve."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.diagnostics.findings import split_sentence
from pdlime_widgets.analyses.diagnostics.observed import why_no_outcomes
from pdlime_widgets.analyses.diagnostics.reversals import has_order
from pdlime_widgets.charts import groups
from pdlime_widgets.charts.classes import curve_among_classes
from pdlime_widgets.charts.dependence import curve_chart
from pdlime_widgets.charts.description import SERIES, Chart
from pdlime_widgets.core.formatting import count_of, format_prediction, format_share, format_value
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.data.features import Feature
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control
from pdlime_widgets.ui.dependence_state import PDState
from pdlime_widgets.ui.parsing import as_flag, choose, refuse
from pdlime_widgets.ui.view import Actions, Changes

_WAYS = {None: "(either way)", "up": "only rise", "down": "only fall"}
_MOST_SPLITTERS = 2_000
"""The menu lists no more features than this. `split_by` takes any."""


def actions(state: PDState) -> Actions:
    def direct(sent: Any) -> Changes:
        ways = {**state.checks.monotone, state.feature: choose(list(_WAYS), sent)}
        return {"monotone": {feature.key: way for feature, way in ways.items() if way}}

    return {
        "split": lambda sent: choose(_splits(state), sent)[1],
        "unsplit": lambda _: {"split_by": None},
        "regions": lambda sent: {"regions": as_flag(sent)},
        "observed": lambda sent: {"observed": as_flag(sent)},
        "direction": direct,
        "undirected": lambda _: direct(0),
    }


def links(state: PDState) -> Actions:
    """Return the actions that lead to rows, for a screen that lists them."""
    checks = state.checks

    def select(sent: Any) -> Changes:
        if checks.split is None or checks.grouping is None:
            raise refuse(sent)
        return {"selection": checks.grouping.members(choose(list(checks.split.curves), sent))}

    def worst(sent: Any) -> Changes:
        if checks.reversed is None or checks.reversed.row is None:
            raise refuse(sent)
        return {"instance": checks.reversed.row, "edits": {}}

    return {"group": select, "worst": worst}


def _splits(state: PDState) -> list[tuple[str, Changes]]:
    table, checks = state.table, state.checks
    features = [*map(table.feature_at, range(min(table.n_columns, _MOST_SPLITTERS)))]
    if isinstance(by := checks.split_by, Feature) and by.position >= _MOST_SPLITTERS:
        features.append(by)
    labels = [] if checks.labels is None else [(str(checks.labels.name), checks.labels)]
    named = [*labels, *((feature.name, feature.key) for feature in features)]
    fixed: list[tuple[str, Changes]] = [("(none)", {"split_by": None})]
    return [*fixed, ("(best rules)", {"regions": True}), *((n, {"split_by": v}) for n, v in named)]


def controls(state: PDState) -> list[Control | None]:
    if state.surface:
        return []
    checks, options = state.checks, [name for name, _ in _splits(state)]
    chosen = 2 if checks.split_by is not None else int(checks.regions)
    if isinstance(by := checks.split_by, Feature):
        chosen += (checks.labels is not None) + min(by.position, _MOST_SPLITTERS)
    split = blocks.select("split", "Split by", options, 0 if checks.observed else chosen)
    outcomes = blocks.control("checkbox", "observed", "Observed", checks.observed)
    return [split, None if why_no_outcomes(state.context.data) else outcomes]


def direction_control(state: PDState) -> list[Control]:
    if not has_order(state.table, state.feature):
        return []
    chosen = list(_WAYS).index(state.checks.monotone.get(state.feature))
    return [blocks.select("direction", "Lines should", _WAYS.values(), chosen)]


def result(state: PDState) -> Any:
    """Return what the pane draws."""
    checks = state.checks
    return state.surface or (checks.outcomes if checks.observed else checks.split) or state.curve


def sentence(state: PDState) -> Block | None:
    """The names of a split's groups take its place."""
    if classes := state.shown_classes:
        return blocks.sentence(classes.summary)
    split = None if state.surface else state.checks.shown_split
    if split is None:
        return blocks.sentence(result(state).summary)
    return None if len(split.curves) > 1 else blocks.sentence(state.curve.summary)


def notices(state: PDState) -> list[Notice]:
    """The key says which bins are small."""
    return [
        n for n in result(state).notices if n.code != "small_group" or not state.checks.observed
    ]


def chart(state: PDState, marks: dict[str, Any]) -> Chart:
    """``marks`` is what `curve_chart` may add."""
    checks, curve, more = state.checks, state.curve, []
    if checks.observed and checks.outcomes:
        return groups.observed_chart(checks.outcomes, ale=state.effects)
    if checks.reversed and checks.reversed.worst:
        more += groups.reversal_marks(curve, checks.reversed.sizes, state.centred)
    if checks.split and len(checks.split.curves) > 1:
        more += groups.series_marks(checks.split, state.centred)
        curve, marks = replace(curve, ice=None), marks | {"spread": None}
        if group := marks.get("group"):  # A selected group keeps its own colour.
            known = any(np.allclose(group.average, c.average) for c in checks.split.curves.values())
            marks["group"] = None if known else replace(group, ice=None)
    marks = marks | {"centred": state.centred, "ale": state.effects, "more": more}
    if classes := state.shown_classes:
        return curve_among_classes(curve, classes, **marks)
    return curve_chart(curve, **marks)


def group_buttons(state: PDState) -> list[Control]:
    """Return a button for each group, to stand in for its entry in the chart's key."""
    split = state.checks.shown_split
    if state.surface or split is None or len(split.curves) == 1:
        return []
    at = {label: k for k, label in enumerate(split.curves)}
    return [
        blocks.button("group", groups.key_of(split, label), at[label], tone=tone)
        for label, tone in groups.tones_of(split).items()
    ]


def modes(state: PDState, linked: bool) -> list[dict[str, Any]]:
    """A pane that is ``linked`` to a list of rows can open one."""
    checks, split, found = state.checks, state.checks.shown_split, []
    if state.surface:
        return []
    if checks.observed:
        text = "Dots and “predicted” are of the real rows, unchanged."
        found.append(blocks.mode("Observed", text, "observed"))
    elif split is not None:
        n, share = len(split.curves), format_share(split.explained)
        text = f"It explains {share} of how the lines differ."
        if n == 1:
            text = f"No rule sets apart rows where {state.feature.name} acts differently."
            text = text if checks.regions else "All the rows are in one group."
        text = f"The {len(SERIES)} largest of {n} groups are drawn. " * (n > len(SERIES)) + text
        found.append(blocks.mode("Split", text, "unsplit"))
    elif checks.offer.explained:
        context = replace(state.context, target=state.target)
        offer = blocks.mode("", split_sentence(context, "It", checks.offer), None)
        found.append(offer | {"action": blocks.button("regions", "Split", True)})
    if checks.reversed is not None:
        found.append(_reversal_mode(state, linked))
    return found


def _reversal_mode(state: PDState, linked: bool) -> dict[str, Any]:
    found, rises = state.checks.reversed, state.checks.monotone[state.feature] == "up"
    assert found is not None
    name, wrong = ("Should rise", "fall") if rises else ("Should fall", "rise")
    if found.row is None:
        rows = count_of(int(np.count_nonzero(state.context.row_weights)), "row")
        return blocks.mode(name, f"None of the lines of {rows} {wrong}s anywhere.", "undirected")
    worst, usual = (
        format_prediction(v, state.curve.scale) for v in (found.worst, found.of_average)
    )
    start, end = format_value(found.start, 4), format_value(found.end, 4)
    text = (
        f"{format_share(found.share).capitalize()} of the lines {wrong} somewhere: the worst by "
        f"{worst} from {start} to {end}, the average by {usual}."
    )
    opens = blocks.button("worst", "Worst row") if linked else None
    return blocks.mode(name, text, "undirected") | {"action": opens}
