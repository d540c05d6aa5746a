"""What the checks add to a curve's pane: controls, marks on the chart, modes and actions."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.diagnostics.observed import why_no_outcomes
from pdlime_widgets.analyses.diagnostics.reversals import Reversals, has_order
from pdlime_widgets.analyses.diagnostics.wording import split_sentence
from pdlime_widgets.charts import groups
from pdlime_widgets.charts.classes import curve_among_classes
from pdlime_widgets.charts.dependence import curve_chart
from pdlime_widgets.charts.description import SERIES, Chart
from pdlime_widgets.core.formatting import count_of, format_share, format_value
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.sentences import units_of
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Mode
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.curves.state import PDState
from pdlime_widgets.ui.parsing import choose, invalid_value
from pdlime_widgets.ui.view import Actions, Changes, flag_actions

_DIRECTIONS = {None: "(either way)", "up": "only rise", "down": "only fall"}

_MOST_SPLIT_FEATURES = 2_000
"""The menu lists no more features than this, although the trait ``split_by`` takes any."""


def actions(state: PDState) -> Actions:
    def set_direction(sent: Any) -> Changes:
        directions = {**state.checks.monotone, state.feature: choose(list(_DIRECTIONS), sent)}
        return {"monotone": {feature.key: way for feature, way in directions.items() if way}}

    def split(sent: Any) -> Changes:
        return choose([{"split_by": None}, *(changes for _, changes in _splits(state))], sent)

    return {
        **flag_actions("regions", "observed"),
        "split": split,
        "unsplit": lambda _: {"split_by": None},
        "direction": set_direction,
        "undirected": lambda _: set_direction(0),
    }


def row_actions(state: PDState) -> Actions:
    """Return the actions that select rows, for a screen that has a table of them."""
    checks = state.checks

    def select_group(sent: Any) -> Changes:
        if checks.split is None or checks.grouping is None:
            raise invalid_value(sent)
        return {"selection": checks.grouping.members(choose(list(checks.split.curves), sent))}

    def open_worst_row(sent: Any) -> Changes:
        if checks.reversals is None or checks.reversals.row is None:
            raise invalid_value(sent)
        return {"instance": checks.reversals.row, "edits": {}}

    return {"group": select_group, "worst": open_worst_row}


def _splits(state: PDState) -> list[tuple[str, Changes]]:
    """Return each way to split the rows: its name in the menu, and the changes that it makes."""
    table, split_by, labels = state.table, state.checks.split_by, state.checks.last_labels
    features = [*map(table.feature_at, range(min(table.n_columns, _MOST_SPLIT_FEATURES)))]
    if isinstance(split_by, Feature) and split_by.position >= _MOST_SPLIT_FEATURES:
        features.append(split_by)
    splits: list[tuple[str, Changes]] = [("(where it differs most)", {"regions": True})]
    if labels is not None:
        splits.append((str(labels.name), {"split_by": labels}))
    return splits + [(feature.name, {"split_by": feature.key}) for feature in features]


def main_controls(state: PDState) -> list[Control]:
    """Return the menu of splits, and the checkbox for the observed outcomes if y is known."""
    if state.surface:
        return []
    checks = state.checks
    # The menu has "(none)", the best rules, any labels from outside X, and then the features.
    chosen = 2 if checks.split_by is not None else int(checks.regions)
    if isinstance(checks.split_by, Feature):
        chosen += checks.last_labels is not None
        chosen += min(checks.split_by.position, _MOST_SPLIT_FEATURES)
    names = (name for name, _ in _splits(state))
    menu = controls.optional_select("split", "Split by", names, 0 if checks.observed else chosen)
    if why_no_outcomes(state.context.data):
        return [menu]
    return [menu, controls.checkbox("observed", "Observed", checks.observed)]


def direction_controls(state: PDState) -> list[Control]:
    """Return the menu of directions, if the feature's values have an order."""
    if not has_order(state.table, state.feature):
        return []
    chosen = list(_DIRECTIONS).index(state.checks.monotone.get(state.feature))
    return [controls.select("direction", "Lines should", _DIRECTIONS.values(), chosen)]


def shown_result(state: PDState) -> Any:
    """Return the surface, the observed outcomes, the split or the curve: whichever is drawn."""
    checks = state.checks
    return state.surface or (checks.outcomes if checks.observed else checks.split) or state.curve


def shown_notices(state: PDState) -> list[Notice]:
    notices = list(shown_result(state).notices)
    if state.checks.observed:  # The chart's key already says which bins are small.
        return [notice for notice in notices if notice.code != "small_group"]
    return notices


def chart_with_checks(state: PDState, marks: dict[str, Any]) -> Chart:
    """Return the curve's chart. ``marks`` are further arguments of `curve_chart`."""
    checks, curve, check_marks = state.checks, state.curve, []
    if checks.observed and checks.outcomes:
        return groups.observed_chart(checks.outcomes, ale=state.ale_curve)
    if checks.reversals and checks.reversals.worst:
        check_marks += groups.reversal_marks(curve, checks.reversals.sizes, state.centred)
    if checks.split and len(checks.split.curves) > 1:
        check_marks += groups.series_marks(checks.split, state.centred)
        curve, marks = replace(curve, ice=None), marks | {"spread": None}
        if selection := marks.get("group"):
            # A selection that is one of the groups is drawn already, in that group's colour.
            averages = (group.average for group in checks.split.curves.values())
            is_a_group = any(np.allclose(selection.average, average) for average in averages)
            marks["group"] = None if is_a_group else replace(selection, ice=None)
    marks = marks | {"centred": state.centred, "ale": state.ale_curve, "more": check_marks}
    if classes := state.shown_classes:
        return curve_among_classes(curve, classes, **marks)
    return curve_chart(curve, **marks)


def group_buttons(state: PDState) -> list[Control]:
    """Return a button that selects each group, to take the place of its entry in the key."""
    split = state.checks.shown_split
    if state.surface or split is None or len(split.curves) == 1:
        return []
    assert state.checks.grouping is not None
    labels, buttons = list(split.curves), []
    for label, tone in groups.group_tones(split).items():
        rows = count_of(len(state.checks.grouping.members(label)), "row")
        text = f"{split.titles[label]} ({rows}{', too few' * (label in split.small)})"
        buttons.append(controls.button("group", text, labels.index(label), tone=tone))
    return buttons


def modes(state: PDState, can_open_rows: bool) -> list[Mode]:
    """Return a mode for each check that is on, or else an offer to split the curve."""
    checks, modes = state.checks, []
    if state.surface:
        return []
    if checks.observed:
        text = "Dots and “predicted” are of the real rows, unchanged."
        modes.append(Mode.ended_by("observed", "Observed", text))
    elif checks.split is not None:
        modes.append(Mode.ended_by("unsplit", "Split", _describe_split(state, checks.split)))
    elif checks.offered_regions.explained:
        context = replace(state.context, target=state.target)
        text = split_sentence(context, "It", state.curve, checks.offered_regions)
        offer = controls.button("regions", "Show for whom it differs", True)
        modes.append(Mode("", text, None, offer))
    if checks.reversals is not None:
        modes.append(_reversal_mode(state, checks.reversals, can_open_rows))
    return modes


def _describe_split(state: PDState, split: CurveSet) -> str:
    n_groups = len(split.curves)
    if n_groups == 1 and state.checks.regions:
        return f"No group was found in which {state.feature.name} has another effect."
    if n_groups == 1:
        return "All the rows are in one group."
    text = f"The groups account for {format_share(split.explained)} of how its effect varies."
    if n_groups > len(SERIES):
        return f"The {len(SERIES)} largest of {n_groups} groups are drawn. {text}"
    return text


def _reversal_mode(state: PDState, reversals: Reversals, can_open_rows: bool) -> Mode:
    should_rise = state.checks.monotone[state.feature] == "up"
    name, wrong_way = ("Should rise", "fall") if should_rise else ("Should fall", "rise")
    quantity, units = state.curve.quantity, units_of(state.curve)
    if reversals.row is None:
        rows = count_of(int(np.count_nonzero(state.context.row_weights)), "row")
        text = f"The {quantity} never {wrong_way}s, for any of {rows}."
        return replace(Mode.ended_by("undirected", name, text), is_result=True)
    start, end = format_value(reversals.start, 4), format_value(reversals.end, 4)
    text = (
        f"The {quantity} {wrong_way}s somewhere for {format_share(reversals.share)} of the rows: "
        f"at worst by {units.amount(reversals.worst)}, between {start} and {end}."
    )
    open_row = controls.button("worst", "Worst row") if can_open_rows else None
    return replace(Mode.ended_by("undirected", name, text), action=open_row, is_result=True)
