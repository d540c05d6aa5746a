"""Draws one model's curve or surface, with its sliders, readout, modes and notices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.notices import MANY_UNLIKE
from pdlime_widgets.analyses.dependence.point import PointEstimate
from pdlime_widgets.analyses.diagnostics.wording import observed_sentence
from pdlime_widgets.charts import page
from pdlime_widgets.charts.dependence import centering_offset, surface_chart, x_coordinate
from pdlime_widgets.charts.description import Chart, Dots, Mark
from pdlime_widgets.core.formatting import (
    MISSING,
    count_of,
    format_share,
    format_value,
    join_words,
)
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.query import parse_value
from pdlime_widgets.data.table import Feature, evenly_spaced
from pdlime_widgets.results import sentences
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import (
    CurveSlider,
    Dependence,
    Details,
    Mode,
    Modes,
    Pane,
    Reading,
    Sentence,
    Toolbar,
)
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.curves import checks_pane
from pdlime_widgets.ui.curves.state import VALUE_TRAITS, CurveState, PDState
from pdlime_widgets.ui.notices import notice_details, notices_with_advice
from pdlime_widgets.ui.parsing import as_flag, as_pair, as_text, choose, invalid_value
from pdlime_widgets.ui.view import Actions, Changes, flag_actions

_FEW_NEARBY_ROWS = 5
_MOST_MENU_LEVELS = 500
_CLASSES_IN_READOUT = 3
_LONGEST_REPEATED_NAME = 30
_LONGEST_QUOTED_GROUP = 40
_MOST_SELECTED_DOTS = 300
_JITTER_STEPS = (0.754877666, 0.569840291)  # Their multiples fill a square evenly.
_MEANING = "on average if every row had"
_NO_ROW_NEAR = "No real row lies nearby."


# The feature menu and the sliders, which the pane of several models has too


def feature_menu(state: CurveState) -> Control:
    return controls.select("feature", "Feature", state.table.names, state.feature.position)


def is_short(feature: Feature) -> bool:
    """Return whether a sentence has room to repeat the name that is in the pane's title."""
    return len(feature.name) <= _LONGEST_REPEATED_NAME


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
    # A surface has a coarser grid than the curve from which it takes its first value.
    grids = [axis] if k else [axis, state.curve.axis]
    labels = (grid.labels[grid.nearest(encoded)] for grid in grids if encoded in grid.places)
    shown = next(labels, format_value(value))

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


def toolbar(state: PDState, *items: Control | None, has_feature_list: bool = False) -> Toolbar:
    """Return the pane's title and its menu. Without a list of features, the title chooses one."""
    title = " × ".join(feature.name for feature in state.features)
    more = [*checks_pane.main_controls(state), _second_feature_menu(state), *_options(state)]
    if has_feature_list:
        return Toolbar.of(*items, title=title, more=[feature_menu(state), *more])
    return Toolbar.of(*items, title=title, title_menu=feature_menu(state), more=more)


def _second_feature_menu(state: PDState) -> Control:
    chosen = state.features[1].position + 1 if state.surface else 0
    return controls.optional_select("second", "Second feature", state.table.names, chosen)


def _options(state: PDState) -> list[Control]:
    if state.surface:
        return []
    return [
        controls.checkbox("centred", "Start all lines from zero", state.centred),
        controls.checkbox("move", "Move related features with it", state.move_with is not None),
        controls.checkbox("ale", "Show ALE", state.ale),
        *checks_pane.direction_controls(state),
    ]


def curve_blocks(state: PDState, *, box_action: str | None = None, **marks: Any) -> Pane:
    """Return the pane below its toolbar.

    On a screen that can select rows, a box dragged over the chart sends ``box_action``. ``marks``
    are further arguments of `curve_chart`; of these, a surface takes only the selected ``rows``.
    """
    selected = marks.pop("rows", ())
    surface, can_select = state.surface, box_action is not None
    block = _surface_block(state, surface, selected) if surface else _curve_block(state, marks)
    box = None if state.checks.observed and not surface else box_action
    groups = checks_pane.group_buttons(state) if can_select else []
    remedies = []
    if not surface and state.move_with != "auto":
        remedies.append(controls.button("move", "Move together", True))
    if not surface and not state.ale:
        remedies.append(controls.button("ale", "Show ALE", True))
    notices = notices_with_advice(checks_pane.shown_notices(state), remedies)
    modes = [*_modes(state), *checks_pane.modes(state, can_open_rows=can_select)]
    if any(notice.actions for notice in notices.items):  # One suggestion at a time is enough.
        modes = [mode for mode in modes if mode.end]
    text = next((mode.text for mode in modes if mode.is_result), None) or _sentence(state)
    is_introduced = not surface and block.chart.y.title in text
    return [
        Sentence(text),
        replace(block, box=box, groups=groups, is_introduced=is_introduced),
        Modes(modes),
        Details(_details(state, block, modes), beside=True),
        notices,
    ]


def _sentence(state: PDState) -> str:
    shown = state.shown_classes or checks_pane.shown_result(state)
    if isinstance(shown, Surface):
        return sentences.surface_sentence(shown)
    # A sentence on a curve that rises or falls reads well without the feature's name.
    named = is_short(state.feature) and (
        isinstance(shown, CurveSet) or state.curve.axis.kind == "category"
    )
    is_split = shown is state.checks.split
    if is_split and max(map(len, shown.titles.values())) > _LONGEST_QUOTED_GROUP:
        return _range_of_effects(shown)
    if isinstance(shown, CurveSet):
        return sentences.curves_sentence(shown, named=named)
    if isinstance(shown, Observed):
        return observed_sentence(shown)
    return sentences.curve_sentence(shown, named=named)


def _range_of_effects(split: CurveSet) -> str:
    """Compare the groups without their long names, which the key spells out just below."""
    drawn = sentences.largest_groups(split.positions)
    effects = [np.ptp(split.curves[label].average) for label in drawn]
    least, most = map(sentences.units_of(split).amount, (min(effects), max(effects)))
    if least == most:
        return f"The effect of this feature is {most} in each of these groups."
    return (
        f"The effect of this feature runs from {least} in one of these groups to {most} in another."
    )


def _details(state: PDState, block: Dependence, modes: Sequence[Mode]) -> list[str]:
    """Return what the chart shows in the method's own terms, and the facts at the slider."""
    result, rows = state.result, count_of(len(state.context.rows), "row")
    method = f"This is the partial dependence of the {result.quantity} over {rows}"
    lines = [f"{method}; method: {result.method}."]
    if not state.surface:
        lines.append(
            "A thin line is one row's prediction as this feature alone changes (an ICE line). "
            "The grey bars count the real rows."
        )
    if followers := () if state.surface else state.curve.derived:
        lines.append(f"{join_words(followers)} move{'s' * (len(followers) == 1)} with it.")
    where = " and ".join(f"{slider.name} = {slider.shown}" for slider in block.sliders)
    lines += notice_details(checks_pane.shown_notices(state))
    lines.append(f"At {where}: {' '.join(filter(None, block.reading[1:]))}")
    return lines + [
        f"{mode.name}: {mode.text}" for mode in modes if mode.end and not mode.is_result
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


def surface_coordinates(state: PDState, rows: np.ndarray) -> list[np.ndarray]:
    """Return where real rows lie across and up the surface. One beyond it is put at its edge."""
    coordinates = []
    for feature, axis, step in zip(state.features, state.axes, _JITTER_STEPS, strict=True):
        encoded = state.table.column_of(feature).encoded[rows]
        if axis.kind == "category":
            levels, inverse = np.unique(encoded, return_inverse=True)
            # Rows are spread over their level's cell, so that they do not hide each other.
            spread = 0.7 * (rows * step % 1 - 0.5)
            coordinates.append(np.array(list(map(axis.locate, levels)))[inverse] + spread)
        else:
            coordinates.append(np.interp(encoded, axis.places, axis.x))
    return coordinates


def _selection_marks(state: PDState, selected: Sequence[int]) -> list[Mark]:
    """Return a rimmed dot for some of the selected rows. A report leaves them out."""
    x, y = surface_coordinates(state, evenly_spaced(np.array(selected), _MOST_SELECTED_DOTS))
    hidden = partial(Dots, [], [])
    return [
        Dots(x, y, tone="white", area=36, stand_in=hidden),
        Dots(x, y, tone="group", area=16, label="selection", stand_in=hidden),
    ]


def _surface_block(state: PDState, surface: Surface, selected: Sequence[int]) -> Dependence:
    chart, units = surface_chart(surface), sentences.units_of(surface)
    if len(selected):
        chart = replace(chart, marks=[*chart.marks, *_selection_marks(state, selected)])
    x, y = (axis.locate(v) for axis, v in zip(surface.axes, state.encoded_values, strict=True))
    cells = zip(surface.drawn.ravel().tolist(), surface.empty.ravel().tolist(), strict=True)
    return Dependence(
        with_cursor(chart, x, y),
        sliders=[slider(state, k, chart) for k in (0, 1)],
        heights=None,
        readings=[
            (units.value(average), "", _NO_ROW_NEAR if is_empty else "")
            for average, is_empty in cells
        ],
        reading=_reading(state.estimate, units, _warns_of_realism(surface)),
        meaning=(_MEANING, ""),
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

    units = sentences.units_of(curve)
    has_notice = _warns_of_realism(curve)
    readings = [_reading(estimate, units, has_notice) for estimate in state.estimates]
    reading = _reading(state.estimate, units, has_notice)
    if classes := state.shown_classes:
        readings = _with_other_classes(readings, classes, state.target)
        if state.classes_at_value:
            reading = _with_other_classes([reading], state.classes_at_value, state.target)[0]
        else:
            reading = readings[curve.axis.nearest(encoded)]

    # Among the curves of several classes, the readout must say which it is of.
    of_class = f"for {classes.titles[state.target]} " if classes else ""
    return Dependence(
        with_cursor(chart, x_coordinate(curve, encoded), height),
        sliders=[slider(state, 0, chart)],
        heights=page.down(chart, heights),
        readings=readings,
        reading=reading,
        meaning=(of_class + _MEANING, ""),
    )


def _warns_of_realism(result: Curve | Surface) -> bool:
    return any(notice.code == "correlated" and not notice.minor for notice in result.notices)


@lru_cache(maxsize=1024)  # The same stops are worded again each time that a row is selected.
def _reading(estimate: PointEstimate, units: Units, has_notice: bool) -> Reading:
    """Return the readout at one point. A fact that is a reason for doubt is set apart.

    ``has_notice`` says that a notice already warns of unrealistic rows.
    """
    mean, low, high = map(units.value, (estimate.mean, estimate.low, estimate.high))
    facts = [f"Eight rows in ten get {low} to {high}." if low != high else f"Most rows get {low}."]
    doubts: list[str] = []
    near = f"{count_of(estimate.near, 'real row')} lie{'s' * (round(estimate.near) == 1)} nearby"
    near += "." if estimate.weight is None else f", weighing {format_value(estimate.weight, 3)}."
    near = near if estimate.near else _NO_ROW_NEAR
    (doubts if estimate.near < _FEW_NEARBY_ROWS else facts).append(near)
    if estimate.unlike is not None:
        unlike = f"{format_share(estimate.unlike)} of such rows are unrealistic."
        (doubts if estimate.unlike > MANY_UNLIKE and not has_notice else facts).append(
            unlike.capitalize()
        )
    return mean, " ".join(facts), " ".join(doubts)


def _with_other_classes(
    readings: Sequence[Reading], classes: CurveSet, target: Any
) -> list[Reading]:
    """Add the averages of the likeliest other classes to the readout at each stop."""
    others = {label: curve for label, curve in classes.curves.items() if label != target}
    titles, units = [classes.titles[label] for label in others], sentences.units_of(classes)
    by_stop = np.array([averages_at_stops(curve) for curve in others.values()]).T
    extended = []
    for (number, facts, doubts), averages in zip(readings, by_stop, strict=False):
        likeliest = np.sort(np.argsort(-averages, kind="stable")[:_CLASSES_IN_READOUT])
        phrases = (f"{units.value(averages[k])} for {titles[k]}" for k in likeliest)
        extended.append((number, f"{facts} The average is {join_words(phrases)}.", doubts))
    return extended
