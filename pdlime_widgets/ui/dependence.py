"""The curve or surface with its sliders, readout, modes and notices; and the view of it alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.notices import MANY_UNLIKE
from pdlime_widgets.analyses.dependence.point import PointEstimate
from pdlime_widgets.charts import page
from pdlime_widgets.charts.dependence import locate, shift, surface_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import (
    MISSING,
    count_of,
    format_prediction,
    format_share,
    format_value,
    join_words,
)
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.derived.columns import DerivedColumns
from pdlime_widgets.data.query import parse_value
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.ui import blocks, checks, derived
from pdlime_widgets.ui.blocks import Block, Control, Pane, Screen
from pdlime_widgets.ui.checks_state import TRAITS
from pdlime_widgets.ui.dependence_state import SETTINGS, VALUES, PDState
from pdlime_widgets.ui.derived import TabularView
from pdlime_widgets.ui.head import head_actions, head_pane
from pdlime_widgets.ui.parsing import as_flag, as_pair, as_text, choose, refuse
from pdlime_widgets.ui.view import Actions, Changes

_FEW_ROWS = 5
_MOST_LEVELS = 500
_READ_CLASSES = 3
_NOT_NEAR = "No real row lies near."


class PDView(TabularView[PDState]):
    layout = "dependence"
    traits = ("target", "feature", "second_feature", "value", "second_value", "move_with", *TRAITS)
    defaults = SETTINGS | derived.SETTINGS

    def __init__(self, context: PDContext, *, feature: Any, **traits: Any) -> None:
        table, self.instances = context.table, Rows(context.data)
        context.data.refresh()
        if feature is None:
            numbers = (f for f in table.features if table.column_of(f).kind == "number")
            feature = next(numbers, table.features[0]).key
        super().__init__(PDState.first(context, feature=feature, **traits), context.progress)

    def without_derived(self) -> Self:
        context = self.state.context.with_derived(DerivedColumns())
        return type(self)(context, feature=self.state.feature.key)

    def advance(self, changes: Changes) -> PDState:
        return self.state.changed(changes, self.progress)

    def draw(self, state: PDState) -> Screen:
        names = state.table.names
        choice = blocks.select("feature", "Feature", names, state.feature.position)
        top = blocks.controls(
            choice, pair_control(state), *checks.controls(state), more=option_controls(state)
        )
        head = head_pane(self.instances, state.target, all_classes=state.all_classes)
        return {"head": self.with_derived_switch(head), "main": [top, *pane(state)]}

    def values(self) -> dict[str, Any]:
        state = self.state
        results = {"dependence": state.estimate.mean, "result": state.result}
        return state.as_traits() | self.derived_values | results

    def actions(self) -> Actions:
        head = head_actions(self.instances, all_classes=self.state.all_classes)
        return {**head, **derived.ACTIONS, **actions(self.state)}

    def code_values(self) -> dict[str, Any]:
        return super().code_values() | ({"target": None} if self.state.is_untargeted else {})


def actions(state: PDState) -> Actions:
    table = state.table

    def point(sent: Any) -> Changes:
        if not isinstance(sent, list) or len(sent) != len(state.features):
            raise refuse(sent)
        stops = enumerate(sent)
        return {VALUES[k]: choose(_stops(state, k), at) for k, at in stops if at is not None}

    def typed(sent: Any) -> Changes:
        k, text = as_pair(sent)
        value = parse_value(table.column_of(choose(state.features, k)), as_text(text))
        return {VALUES[k]: value}

    def level(sent: Any) -> Changes:
        k, at = as_pair(sent)
        k = choose(range(len(state.features)), k)
        column = table.column_of(state.features[k])
        return {VALUES[k]: choose(levels(column, state.axes[k], state.values[k]), at)}

    def move(sent: Any) -> Changes:
        return {"move_with": "auto", "move_here": True} if as_flag(sent) else {"move_with": None}

    return {
        **checks.actions(state),
        "feature": lambda sent: {"feature": choose(table.keys, sent)},
        "second": lambda sent: {"second_feature": choose([None, *table.keys], sent)},
        "unpair": lambda _: {"second_feature": None},
        "point": point,
        "value": typed,
        "level": level,
        "move": move,
        "centred": lambda sent: {"centred": as_flag(sent)},
        "ale": lambda sent: {"ale": as_flag(sent)},
    }


def pair_control(state: PDState) -> Control:
    chosen = state.features[1].position + 1 if state.surface else 0
    return blocks.select("second", "Second feature", ["(none)", *state.table.names], chosen)


def option_controls(state: PDState) -> list[Control]:
    flags = [
        ("centred", "Start all lines from zero", state.centred),
        ("move", "Move related features with it", state.move_with is not None),
        ("ale", "Show ALE", state.ale),
    ]
    boxes = [blocks.control("checkbox", *flag) for flag in flags]
    return [] if state.surface else [*boxes, *checks.direction_control(state)]


def pane(
    state: PDState,
    *,
    live: bool = True,
    box: str | None = None,
    remedies: Sequence[Control] = (),
    **marks: Any,
) -> Pane:
    """``box`` is the action for a dragged box, and ``marks`` is what `curve_chart` may add."""
    moved = state.surface or state.move_with == "auto"
    own = [] if moved else [blocks.button("move", "Move together", True)]
    own += [] if state.surface or state.ale else [blocks.button("ale", "Show ALE", True)]
    groups = checks.group_buttons(state) if box else []
    gestures = {"box": None if state.surface or state.checks.observed else box, "groups": groups}
    return [
        checks.sentence(state),
        _reading_block(state, live, marks) | gestures,
        _modes(state, live, linked=box is not None),
        blocks.notices(checks.notices(state), [*own, *remedies] if live else None),
    ]


def _modes(state: PDState, live: bool, *, linked: bool) -> Block:
    name, found = state.feature.name, []
    if state.surface:
        text = "Two features are fixed at once; the colour is the average."
        found.append(("Pair", text, "unpair"))
    if state.move_with is not None:
        moved = state.curve.moved
        text = f"No feature is strongly related to {name}, so none moves."
        if moved:
            text = f"{join_words(moved)} follow{'s' * (len(moved) == 1)} {name}, as in the data."
        found.append(("Moving together", text, "move"))
    if state.ale:
        text = "Dashed: each row moves only a little. The readout is still the average."
        found.append(("ALE", text, "ale"))
    if state.centred and not state.surface:
        found.append(("From zero", "Each line shows its change. The readout does not.", "centred"))
    own = [blocks.mode(name, text, end if live else None) for name, text, end in found]
    return blocks.modes([*own, *checks.modes(state, linked)])


def _reading_block(state: PDState, live: bool, marks: dict[str, Any]) -> Block:
    """See ``Dependence`` in ``js/src/components/dependence.js``."""
    curve, surface, scale = state.curve, state.surface, state.result.scale
    if surface:
        chart, heights = surface_chart(surface), None
        x, y = (axis.locate(at) for axis, at in zip(surface.axes, state.places, strict=True))
        cells = zip(surface.drawn.ravel().tolist(), surface.empty.ravel().tolist(), strict=True)
        readings = [(format_prediction(mean, scale), "", _NOT_NEAR * far) for mean, far in cells]
    else:
        stops = state.stops[: len(curve.axis.x)]
        marks = {**marks, **state.added, "spread": np.array([(s.low, s.high) for s in stops]).T}
        chart = checks.chart(state, marks)
        start = shift(curve, state.centred)
        x, y = locate(curve, state.places[0]), state.estimate.mean - start
        means = np.array([stop.mean - start for stop in state.stops])
        if state.checks.observed and checks.result(state).quantity != curve.quantity:
            y, means = np.nan, means * np.nan  # The axis is in other units than the curve.
        heights = page.down(chart, means)
        readings = [_reading(stop, scale) for stop in state.stops]
    reading = _reading(state.estimate, scale)
    if classes := state.shown_classes:
        readings = _with_other_classes(readings, classes, state.target)
        if state.classes_at_value:
            reading = _with_other_classes([reading], state.classes_at_value, state.target)[0]
        else:
            reading = readings[curve.axis.nearest(state.places[0])]
    shares = chart.x.share(x), chart.y.share(y)
    cursor = (x, y if 0 <= shares[1] <= 1 else np.nan) if 0 <= shares[0] <= 1 else None
    moving = () if surface else curve.derived + curve.moved
    along = f", moving {join_words(moving)} with it" if moving else ""
    return {
        "kind": "dependence",
        "chart": replace(chart, cursor=cursor),
        "sliders": [_slider(state, k, chart, live) for k in range(len(state.features))],
        "heights": heights,
        "readings": readings,
        "reading": reading,
        "meaning": (f"average {state.result.quantity} if every row had", along),
    }


def _with_other_classes(
    readings: Sequence[tuple[str, str, str]], classes: CurveSet, target: Any
) -> list[tuple[str, str, str]]:
    """Add the averages of the likeliest other classes to the reading at each stop."""
    others = {label: curve for label, curve in classes.curves.items() if label != target}
    titles, scale = [classes.titles[label] for label in others], classes.curves[target].scale
    averages = np.array([_at_stops(curve) for curve in others.values()])
    extended = []
    for (mean, facts, doubts), means in zip(readings, averages.T, strict=False):
        likeliest = np.sort(np.argsort(-means, kind="stable")[:_READ_CLASSES])
        words = (f"{format_prediction(means[k], scale)} for {titles[k]}" for k in likeliest)
        extended.append((mean, f"{facts} The average is {join_words(words)}.", doubts))
    return extended


def _at_stops(curve: Curve) -> np.ndarray:
    """Return the average at each of the slider's stops. The last may be a missing value."""
    if not len(curve.axis.order):  # The grid is a missing value alone.
        return curve.average
    missing = [] if curve.missing is None else [curve.missing]
    return np.append(curve.average[curve.axis.order], missing)


@lru_cache(maxsize=1024)  # The same stops are worded again with each row that is selected.
def _reading(estimate: PointEstimate, scale: float) -> tuple[str, str, str]:
    """Return its number, the facts around it, and those that are cause for doubt."""
    mean, low, high = (
        format_prediction(value, scale) for value in (estimate.mean, estimate.low, estimate.high)
    )
    facts = [f"Eight rows in ten get {low} to {high}." if low != high else f"Most rows get {low}."]
    doubts: list[str] = []
    near = f"{count_of(estimate.near, 'real row')} lie{'s' * (round(estimate.near) == 1)} near"
    near += "." if estimate.weight is None else f", weighing {format_value(estimate.weight, 3)}."
    (doubts if estimate.near < _FEW_ROWS else facts).append(near if estimate.near else _NOT_NEAR)
    if estimate.unlike is not None:
        unlike = f"{format_share(estimate.unlike)} of the synthetic rows are unlike any real row."
        (doubts if estimate.unlike > MANY_UNLIKE else facts).append(unlike.capitalize())
    return mean, " ".join(facts), " ".join(doubts)


def _slider(state: PDState, k: int, chart: Chart, live: bool) -> dict[str, Any]:
    column, missing = state.table.column_of(state.features[k]), np.nan
    if state.surface is None:
        missing = locate(state.curve, np.nan)
    label = column.name if state.surface else "Value"
    found = slider(column, state.axes[k], state.values[k], chart, missing, k, label)
    return found if live else found | {"field": None}


def slider(
    column: Column,
    axis: GridAxis,
    value: Any,
    chart: Chart,
    missing: float,
    k: int = 0,
    label: str = "Value",
) -> dict[str, Any]:
    """``missing`` is where a missing value is drawn, or NaN. Slider ``k`` = 1 runs up the chart."""
    place, has_missing = column.to_axis([value])[0], not np.isnan(missing)
    stop = axis.nearest(place)
    shown = axis.labels[stop] if axis.places[stop] == place else format_value(value)
    field = blocks.control("text", "value", label, shown, key=k)
    if axis.kind == "category":
        choices = levels(column, axis, value)
        options = [*axis.labels, *map(format_value, choices[len(axis.x) :])]
        field = blocks.select("level", label, options, choices.index(value), key=k)
    return {
        "name": axis.name,
        "labels": [*axis.labels, *[MISSING] * has_missing],
        "places": (page.down if k else page.across)(chart, [*axis.x, *[missing] * has_missing]),
        "stop": len(axis.x) if has_missing and np.isnan(place) else stop,
        "shown": shown,
        "field": field,
    }


def _stops(state: PDState, k: int) -> list[Any]:
    missing = state.surface is None and state.curve.missing is not None
    return [*state.axes[k].values, *[None] * missing]


def levels(column: Column, axis: GridAxis, value: Any) -> list[Any]:
    """Return the levels on the axis, and then others that can be chosen."""
    others = column.levels[:_MOST_LEVELS] if isinstance(column, CategoryColumn) else []
    return list(dict.fromkeys([*axis.values, *others, value]))
