"""Draws one model's curve or surface, with its sliders, readout, modes and notices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.notices import MANY_UNLIKE
from pdlime_widgets.analyses.dependence.point import PointEstimate
from pdlime_widgets.charts import page
from pdlime_widgets.charts.dependence import centering_offset, surface_chart, x_coordinate
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import (
    MISSING,
    count_of,
    format_prediction,
    format_share,
    format_value,
    join_words,
)
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.query import parse_value
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import CurveSlider, Dependence, Mode, Modes, Pane, Reading
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.curves import checks_pane
from pdlime_widgets.ui.curves.state import VALUE_TRAITS, CurveState, PDState
from pdlime_widgets.ui.notices import notices_with_advice
from pdlime_widgets.ui.parsing import as_flag, as_pair, as_text, choose, invalid_value
from pdlime_widgets.ui.view import Actions, Changes, flag_actions

_FEW_NEARBY_ROWS = 5
_MOST_MENU_LEVELS = 500
_CLASSES_IN_READOUT = 3
_NO_ROW_NEAR = "No real row lies near."


# The feature menu and the sliders, which the pane of several models has too


def feature_menu(state: CurveState) -> Control:
    return controls.select("feature", "Feature", state.table.names, state.feature.position)


def slider_actions(state: CurveState) -> Actions:
    """Return the actions that choose the feature, and those that move its slider."""
    table = state.table

    def move_sliders(sent: Any) -> Changes:
        """The page sends a stop for each slider, or None for one that has not moved."""
        if not isinstance(sent, list) or len(sent) != len(state.features):
            raise invalid_value(sent)
        return {
            VALUE_TRAITS[k]: choose(state.slider_values(k), stop)
            for k, stop in enumerate(sent)
            if stop is not None
        }

    def type_value(sent: Any) -> Changes:
        k, text = as_pair(sent)
        value = parse_value(table.column_of(choose(state.features, k)), as_text(text))
        return {VALUE_TRAITS[k]: value}

    def choose_level(sent: Any) -> Changes:
        k, position = as_pair(sent)
        k = choose(range(len(state.features)), k)
        return {VALUE_TRAITS[k]: choose(_menu_levels(state, k), position)}

    return {
        "feature": lambda sent: {"feature": choose(table.keys, sent)},
        "point": move_sliders,
        "value": type_value,
        "level": choose_level,
    }


def slider(state: CurveState, k: int, chart: Chart) -> CurveSlider:
    """Return the kth feature's slider. The first runs across the chart, and the second up it."""
    column, axis, value = state.table.column_of(state.features[k]), state.axes[k], state.values[k]
    is_pair = len(state.features) > 1
    missing_x = np.nan if is_pair else x_coordinate(state.curve, np.nan)
    has_missing = not np.isnan(missing_x)
    encoded = column.encode([value])[0]
    stop = axis.nearest(encoded)
    shown = axis.labels[stop] if axis.places[stop] == encoded else format_value(value)

    label = column.name if is_pair else "Value"
    field = controls.text_field("value", label, shown, key=k)
    if axis.kind == "category":
        levels = _menu_levels(state, k)
        options = [*axis.labels, *map(format_value, levels[len(axis.x) :])]
        field = controls.select("level", label, options, levels.index(value), key=k)
    return CurveSlider(
        name=axis.name,
        labels=[*axis.labels, *[MISSING] * has_missing],
        places=(page.down if k else page.across)(chart, [*axis.x, *[missing_x] * has_missing]),
        stop=len(axis.x) if has_missing and np.isnan(encoded) else stop,
        shown=shown,
        field=field,
    )


def _menu_levels(state: CurveState, k: int) -> list[Any]:
    """Return the levels on the kth feature's axis, and then others that can be chosen."""
    column = state.table.column_of(state.features[k])
    others = column.levels[:_MOST_MENU_LEVELS] if isinstance(column, CategoryColumn) else []
    return list(dict.fromkeys([*state.axes[k].values, *others, state.values[k]]))


def with_cursor(chart: Chart, x: float, y: float) -> Chart:
    """Return the chart with its cursor at a point, as far as that lies within the axes."""
    if not 0 <= chart.x.share(x) <= 1:
        return replace(chart, cursor=None)
    return replace(chart, cursor=(x, y if 0 <= chart.y.share(y) <= 1 else np.nan))


def averages_at_stops(curve: Curve) -> np.ndarray:
    """Return the curve's height at each of the slider's stops. The last may be a missing value."""
    if not len(curve.axis.order):  # The grid holds nothing but a missing value.
        return curve.average
    at_missing = [] if curve.missing is None else [curve.missing]
    return np.append(curve.average[curve.axis.order], at_missing)


# The pane of one model


def actions(state: PDState) -> Actions:
    def move_together(sent: Any) -> Changes:
        return {"move_with": "auto", "move_here": True} if as_flag(sent) else {"move_with": None}

    return {
        **checks_pane.actions(state),
        **slider_actions(state),
        **flag_actions("centred", "ale"),
        "second": lambda sent: {"second_feature": choose([None, *state.table.keys], sent)},
        "unpair": lambda _: {"second_feature": None},
        "move": move_together,
    }


def second_feature_menu(state: PDState) -> Control:
    chosen = state.features[1].position + 1 if state.surface else 0
    return controls.optional_select("second", "Second feature", state.table.names, chosen)


def option_controls(state: PDState) -> list[Control]:
    """Return the controls that fold away under Options. A surface has none."""
    if state.surface:
        return []
    return [
        controls.checkbox("centred", "Start all lines from zero", state.centred),
        controls.checkbox("move", "Move related features with it", state.move_with is not None),
        controls.checkbox("ale", "Show ALE", state.ale),
        *checks_pane.direction_controls(state),
    ]


def curve_blocks(
    state: PDState,
    *,
    box_action: str | None = None,
    remedies: Sequence[Control] = (),
    **marks: Any,
) -> Pane:
    """Return the pane below its toolbar.

    On a screen that can select rows, a box dragged over the lines sends ``box_action``.
    ``remedies`` are more buttons for a notice on correlated features, and ``marks`` are further
    arguments of `curve_chart`.
    """
    block = _surface_block(state, state.surface) if state.surface else _curve_block(state, marks)
    has_lines = not (state.surface or state.checks.observed)
    groups = checks_pane.group_buttons(state) if box_action else []
    buttons = []
    if not state.surface and state.move_with != "auto":
        buttons.append(controls.button("move", "Move together", True))
    if not state.surface and not state.ale:
        buttons.append(controls.button("ale", "Show ALE", True))
    return [
        checks_pane.summary(state),
        replace(block, box=box_action if has_lines else None, groups=groups),
        Modes([*_modes(state), *checks_pane.modes(state, can_open_rows=box_action is not None)]),
        notices_with_advice(checks_pane.shown_notices(state), [*buttons, *remedies]),
    ]


def _modes(state: PDState) -> list[Mode]:
    name, modes = state.feature.name, []
    if state.surface:
        text = "Two features are fixed at once; the colour is the average."
        modes.append(Mode.ended_by("unpair", "Pair", text))
    if state.move_with is not None:
        text = f"No feature is strongly related to {name}, so none moves."
        if moved := state.curve.moved:
            text = f"{join_words(moved)} follow{'s' * (len(moved) == 1)} {name}, as in the data."
        modes.append(Mode.ended_by("move", "Moving together", text))
    if state.ale:
        text = "Dashed: each row moves only a little. The readout is still the average."
        modes.append(Mode.ended_by("ale", "ALE", text))
    if state.centred and not state.surface:
        text = "Each line shows its change. The readout does not."
        modes.append(Mode.ended_by("centred", "From zero", text))
    return modes


def _surface_block(state: PDState, surface: Surface) -> Dependence:
    chart = surface_chart(surface)
    x, y = (axis.locate(v) for axis, v in zip(surface.axes, state.encoded_values, strict=True))
    cells = zip(surface.drawn.ravel().tolist(), surface.empty.ravel().tolist(), strict=True)
    return Dependence(
        with_cursor(chart, x, y),
        sliders=[slider(state, k, chart) for k in (0, 1)],
        heights=None,
        readings=[
            (format_prediction(average, surface.scale), "", _NO_ROW_NEAR if is_empty else "")
            for average, is_empty in cells
        ],
        reading=_reading(state.estimate, surface.scale),
        meaning=(f"average {surface.quantity} if every row had", ""),
    )


def _curve_block(state: PDState, marks: dict[str, Any]) -> Dependence:
    curve, encoded = state.curve, state.encoded_values[0]
    spread = np.array([(e.low, e.high) for e in state.estimates[: len(curve.axis.x)]]).T
    chart = checks_pane.chart_with_checks(state, {**marks, **state.report_marks, "spread": spread})

    origin = centering_offset(curve, state.centred)
    height = state.estimate.mean - origin
    heights = np.array([estimate.mean - origin for estimate in state.estimates])
    if state.checks.observed and checks_pane.shown_result(state).quantity != curve.quantity:
        height, heights = np.nan, heights * np.nan  # The y-axis is not in the curve's units.

    readings = [_reading(estimate, curve.scale) for estimate in state.estimates]
    reading = _reading(state.estimate, curve.scale)
    if classes := state.shown_classes:
        readings = _with_other_classes(readings, classes, state.target)
        if state.classes_at_value:
            reading = _with_other_classes([reading], state.classes_at_value, state.target)[0]
        else:
            reading = readings[curve.axis.nearest(encoded)]

    followers = curve.derived + curve.moved
    moving = f", moving {join_words(followers)} with it" if followers else ""
    return Dependence(
        with_cursor(chart, x_coordinate(curve, encoded), height),
        sliders=[slider(state, 0, chart)],
        heights=page.down(chart, heights),
        readings=readings,
        reading=reading,
        meaning=(f"average {curve.quantity} if every row had", moving),
    )


@lru_cache(maxsize=1024)  # The same stops are worded again each time that a row is selected.
def _reading(estimate: PointEstimate, scale: float) -> Reading:
    """Return the readout at one point. A fact that is a reason for doubt is set apart."""
    mean, low, high = (
        format_prediction(value, scale) for value in (estimate.mean, estimate.low, estimate.high)
    )
    facts = [f"Eight rows in ten get {low} to {high}." if low != high else f"Most rows get {low}."]
    doubts: list[str] = []
    near = f"{count_of(estimate.near, 'real row')} lie{'s' * (round(estimate.near) == 1)} near"
    near += "." if estimate.weight is None else f", weighing {format_value(estimate.weight, 3)}."
    near = near if estimate.near else _NO_ROW_NEAR
    (doubts if estimate.near < _FEW_NEARBY_ROWS else facts).append(near)
    if estimate.unlike is not None:
        unlike = f"{format_share(estimate.unlike)} of the synthetic rows are unlike any real row."
        (doubts if estimate.unlike > MANY_UNLIKE else facts).append(unlike.capitalize())
    return mean, " ".join(facts), " ".join(doubts)


def _with_other_classes(
    readings: Sequence[Reading], classes: CurveSet, target: Any
) -> list[Reading]:
    """Add the averages of the likeliest other classes to the readout at each stop."""
    others = {label: curve for label, curve in classes.curves.items() if label != target}
    titles, scale = [classes.titles[label] for label in others], classes.curves[target].scale
    by_stop = np.array([averages_at_stops(curve) for curve in others.values()]).T
    extended = []
    for (number, facts, doubts), averages in zip(readings, by_stop, strict=False):
        likeliest = np.sort(np.argsort(-averages, kind="stable")[:_CLASSES_IN_READOUT])
        phrases = (f"{format_prediction(averages[k], scale)} for {titles[k]}" for k in likeliest)
        extended.append((number, f"{facts} The average is {join_words(phrases)}.", doubts))
    return extended
