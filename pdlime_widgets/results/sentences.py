"""States each kind of result in one short sentence, for a reader who knows no method's terms.

Screens and reports share these sentences. Every number in one is read from the result.
"""

import math
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_number, format_value, join_words
from pdlime_widgets.core.units import Units
from pdlime_widgets.results import shapes
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.image import ImageExplanation
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.results.text import TextExplanation

MOST_CURVES = 6

_GOOD_FIT, _POOR_FIT = 0.8, 0.5

_MINOR = 0.2
"""An effect below this share of the largest one is not worth a mention."""

_CLEARLY_LESS = 0.6
_STRONG_CORRELATION = 0.8
_FEW_POINTS = 5
_DAY = pd.Timedelta(days=1)


def units_of(result: Curve | CurveSet | Surface | Explanation) -> Units:
    """Return the units in which a result's numbers are written."""
    if isinstance(result, CurveSet):
        curves = list(result.curves.values())
        return Units.of(curves[0].quantity, max(curve.scale for curve in curves))
    return Units.of(result.quantity, result.scale)


# Curves


def curve_sentence(curve: Curve, *, named: bool = True) -> str:
    """Describe a curve's shape. Without ``named``, a title above it must name the feature."""
    axis, units = curve.axis, units_of(curve)
    name = axis.name if named else "this feature"
    subject = f"The {'' if curve.accumulated else 'average '}{curve.quantity}"
    y = curve.average[axis.order]
    if not len(y):
        return f"{subject} is {units.value(curve.average[0])} where {name} is missing."
    if len(y) == 1:
        only = f"{subject} is {units.value(y[0])} where {name} is {axis.labels[0]}."
        return f"Only one value of {name} is shown." if curve.accumulated else only

    negligible = _negligible(units, None if curve.accumulated else y)
    if np.ptp(y) <= negligible:
        level = "" if curve.accumulated else f": it stays near {units.value(y.mean())}"
        verb = "hardly changes" if np.ptp(y) > 1e-9 * units.scale else "does not change"
        shape = f"{verb} with {name}{level}"
    elif axis.kind == "category" or len(y) == 2:
        shape = _levels_shape(curve, axis.name if named else "")
    elif np.ptp(y) <= 3 * negligible and not curve.accumulated and not shapes.direction(y):
        span = join_words(units.distinct([y.min(), y.max()]))
        shape = f"changes little with {name}: it stays between {span}"
    else:
        shape = _ordered_shape(curve, axis.name if named else "")

    solid = y[~axis.thin]
    if np.ptp(y) > 3 * negligible and len(solid) and np.ptp(solid) < np.ptp(y) / 2:
        shape += ". That rests on few rows"
    margin = max(_MINOR * np.ptp(y), negligible)
    missing = None if curve.accumulated else curve.missing
    if missing is not None and not y.min() - margin <= missing <= y.max() + margin:
        return f"{subject} {shape}. With a missing value it is {units.value(missing)}."
    return f"{subject} {shape}."


def _negligible(units: Units, predictions: np.ndarray | None) -> float:
    """Return the largest change that counts as none. For a rare event, a point is a great deal."""
    if not units.percent or predictions is None:
        return units.scale / 1000
    level = float(predictions.mean())
    return min(0.01, 0.1 * max(min(level, 1 - level), 0))


def _levels_shape(curve: Curve, name: str) -> str:
    """Compare the highest level with the lowest. ``name`` is empty if it is not to be said."""
    first, second = (f"where {name} is", "where it is") if name else ("for", "for")
    axis, units, y = curve.axis, units_of(curve), curve.average[curve.axis.order]
    highest, lowest = (
        _or_others([axis.labels[i] for i in np.flatnonzero(np.abs(y - end) <= 1e-6 * np.ptp(y))])
        for end in (y.max(), y.min())
    )
    if curve.accumulated:
        gap = units.amount(np.ptp(y))
        return f"is {gap} higher {first} {highest} than {second} {lowest}"
    high, low = units.distinct([y.max(), y.min()])
    if len(y) == 2:
        return f"is {high} {first} {highest}, and {low} {second} {lowest}"
    return f"is highest ({high}) {first} {highest}, and lowest ({low}) for {lowest}"


def _or_others(labels: Sequence[str]) -> str:
    return " or ".join(labels) if len(labels) < 3 else f"{labels[0]} or {len(labels) - 1} others"


def _ordered_shape(curve: Curve, name: str) -> str:
    """Describe a curve along a number or a date. ``name`` is empty if it is not to be said."""
    axis, units, y = curve.axis, units_of(curve), curve.average[curve.axis.order]
    points, trend = shapes.turning_points(y), shapes.correlation(axis.x, y)
    at = f"where {name} is" if name else "at"
    low, high = int(y.argmin()), int(y.argmax())

    if len(points) == 3:
        start, turn, end = points
        is_peak = y[turn] > y[start]
        there, top, back = ("rises", "peak", "falls") if is_peak else ("falls", "low", "rises")
        where = _where_it_turns(axis, y, turn, at)
        if curve.accumulated:
            first, second = units.amount(y[turn] - y[start]), units.amount(y[end] - y[turn])
            return f"{there} by {first} to a {top} {where}, then {back} by {second}"
        (first, middle), last = units.distinct(y[[start, turn]]), units.distinct(y[[end, turn]])[0]
        return f"{there} from {first} to a {top} of {middle} {where}, then {back} to {last}"

    if len(points) == 2:
        (start, end), manner = shapes.without_level_ends(axis.x, y, *points), ""
    elif abs(trend) >= _STRONG_CORRELATION and (high - low) * trend > 0:
        (start, end), manner = sorted((low, high)), " unevenly"
    else:
        top = f"is highest {at} {_point(axis, high)}"
        if curve.accumulated:
            return f"goes up and down by as much as {units.amount(np.ptp(y))}, and {top}"
        return f"goes up and down between {join_words(units.distinct(y[[low, high]]))}, and {top}"

    rises = y[end] > y[start]
    verb, left, right = "rises" if rises else "falls", _point(axis, start), _point(axis, end)
    if end == start + 1 and len(y) > _FEW_POINTS:
        # The step may lie anywhere between the two points, so they are rounded away from it.
        verb = "jumps" if rises else "drops"
        left, right = _point(axis, start, math.floor), _point(axis, end, math.ceil)
    size = "from {} to {}".format(*units.distinct(y[[start, end]]))
    if curve.accumulated:
        size = f"by {units.amount(y[end] - y[start])}"
    span = f"as {name} goes from {left} to {right}" if name else f"between {left} and {right}"
    return f"{verb}{manner} {size} {span}"


def _where_it_turns(axis: GridAxis, y: np.ndarray, turn: int, at: str) -> str:
    """Say where a curve turns: at one point, or along a run of points of the same height."""
    last = turn + int((y[turn:] != y[turn]).argmax()) - 1
    return f"{at} {_point(axis, turn)}" + (f" to {_point(axis, last)}" if last > turn else "")


def _point(axis: GridAxis, i: int, rounding: Callable[[float], int] = round) -> str:
    """Write a grid point with as few digits as keep it much nearer than its neighbours."""
    if axis.kind == "category" or len(axis.places) < 2:
        return axis.labels[i]
    if axis.kind != "number":
        points = pd.Index(axis.values)
        if isinstance(points, pd.DatetimeIndex):
            points = points.tz_localize(None)
        if points.dtype.kind not in "mM" or (points[1:] - points[:-1]).min() < 2 * _DAY:
            return axis.labels[i]
        return format_value(points[i].ceil("D") if rounding is math.ceil else points[i].floor("D"))
    value = float(axis.values[i])
    if value.is_integer() and abs(value) < 10_000:  # It may be a year or a count.
        return format_number(value)
    tolerance = np.diff(axis.places[max(i - 1, 0) : i + 2]).min() / 5
    for digits in range(2, 16):
        unit = 10.0 ** (math.floor(math.log10(max(abs(value), tolerance))) + 1 - digits)
        if abs((rounded := rounding(round(value / unit, 6)) * unit) - value) <= tolerance:
            return format_number(rounded, digits)
    return axis.labels[i]


def largest_groups(rows: Mapping[Any, Sized]) -> list[Any]:
    """Return the labels of the groups that a chart has room for, in their own order."""
    largest = set(sorted(rows, key=lambda label: -len(rows[label]))[:MOST_CURVES])
    return [label for label in rows if label in largest]


def curves_sentence(curves: CurveSet, *, named: bool = True) -> str:
    """Describe the curves of several classes, of several models, or of groups of rows."""
    first = next(iter(curves.curves.values()))
    if len(curves.curves) == 1 or len(first.axis.order) < 2:
        return curve_sentence(first, named=named)
    if curves.class_quantity:
        return _classes_sentence(curves, named)
    drawn = largest_groups(curves.positions)
    trusted = [label for label in drawn if label not in curves.small]
    labels = trusted if len(trusted) > 1 else drawn
    lines = np.array([curves.curves[label].average[first.axis.order] for label in labels])
    titles, units = [curves.titles[label] for label in labels], units_of(curves)
    name = first.axis.name if named else "this feature"
    noun = "models" if curves.overall is None else "groups"
    noun = noun if len(labels) == len(curves.curves) else f"larger {noun}"

    gaps = np.ptp(lines, axis=0)
    if gaps.max() <= max(_negligible(units, lines), _MINOR / 2 * np.ptp(lines)):
        if units.signed(gaps.max()) == "0":
            return f"The {noun} have the same curve for {name}."
        return f"The {noun} agree on {name} to within {units.amount(gaps.max())}."
    if curves.overall is not None and (contrast := _contrast(first, lines, titles, units)):
        return f"The effect of {name} {contrast}."
    widest = int(gaps.argmax())
    low, high = lines[:, widest].argmin(), lines[:, widest].argmax()
    if np.ptp(lines - lines.mean(axis=1, keepdims=True), axis=0).max() <= _MINOR / 2 * gaps.max():
        gap = units.amount((lines[high] - lines[low]).mean())
        return (
            f"The {first.quantity} is about {gap} higher for {titles[high]} than for "
            f"{titles[low]}, whatever {name} is."
        )
    most, least = units.distinct(lines[[high, low], widest])
    at = f"where {name} is" if named else "for" if first.axis.kind == "category" else "at"
    return (
        f"The {noun} differ most {at} {_point(first.axis, widest)}: {most} for "
        f"{titles[high]}, and {least} for {titles[low]}."
    )


def _contrast(first: Curve, lines: np.ndarray, titles: Sequence[str], units: Units) -> str:
    """Say how a feature's effect differs between groups, or return "" if it is much the same."""
    effects = np.ptp(lines, axis=1)
    most, least = int(effects.argmax()), int(effects.argmin())
    if effects[most] <= _negligible(units, lines):
        return ""
    if first.axis.kind != "category":
        signs = np.array([shapes.direction(line) for line in lines])
        signs[effects < _MINOR * effects[most]] = 0
        if signs.min() < 0 < signs.max():
            up, down = int((signs * effects).argmax()), int((signs * effects).argmin())
            return (
                f"is a rise of {units.amount(effects[up])} for {titles[up]}, but a fall of "
                f"{units.amount(effects[down])} for {titles[down]}"
            )
    if effects[least] > _CLEARLY_LESS * effects[most]:
        return ""
    small = (
        "none" if units.signed(effects[least]) == "0" else f"only {units.amount(effects[least])}"
    )
    return f"is {units.amount(effects[most])} for {titles[most]}, but {small} for {titles[least]}"


def _classes_sentence(classes: CurveSet, named: bool) -> str:
    leader, runner_up, *_ = classes.most_changing
    a, b = classes.curves[leader], classes.curves[runner_up]
    sentence = curve_sentence(a, named=named)
    is_clear = np.ptp(b.average) > _negligible(units_of(b), b.average)
    if is_clear and shapes.correlation(a.average, b.average) < -_STRONG_CORRELATION:
        return f"{sentence} {classes.titles[runner_up]} does the opposite."
    return sentence


def surface_sentence(surface: Surface) -> str:
    """Say how one feature's effect depends on the other, or else where the surface is highest."""
    (a, b), drawn, units = surface.axes, surface.drawn, units_of(surface)
    subject, negligible = f"The average {surface.quantity}", _negligible(units, drawn)
    if np.ptp(drawn) <= negligible:
        return (
            f"{subject} stays near {units.value(drawn.mean())} whatever {a.name} and {b.name} are."
        )
    for varied, fixed, lines in ((a, b, drawn.T), (b, a, drawn)):
        effects = np.ptp(lines, axis=1)
        most, least = int(effects.argmax()), int(effects.argmin())
        gap = effects[most] - effects[least]
        if effects[least] <= _CLEARLY_LESS * effects[most] and gap > _MINOR * np.ptp(drawn):
            is_none = units.signed(effects[least]) == "0"
            small = "none" if is_none else f"only {units.amount(effects[least])}"
            return (
                f"The effect of {varied.name} is {units.amount(effects[most])} where {fixed.name} "
                f"is {_point(fixed, most)}, but {small} where it is {_point(fixed, least)}."
            )
    i, j = map(int, np.unravel_index(drawn.argmax(), drawn.shape))
    low, high = units.distinct([drawn.min(), drawn.max()])
    return (
        f"{subject} runs from {low} up to {high}, where {a.name} is {_point(a, i)} and {b.name} "
        f"is {_point(b, j)}."
    )


# One row, text or image


def prediction_sentence(explanation: Explanation, truth: str | float | None = None) -> str:
    """Give an instance's prediction, and its true class (by name) or its true value."""
    units = units_of(explanation)
    sentence = f"The {explanation.quantity} is {units.value(explanation.prediction)}"
    if isinstance(truth, str):
        return f"{sentence}; the truth is “{truth}”."
    if truth is None or math.isnan(truth):
        return f"{sentence}."
    return f"{sentence}; the truth is {format_number(truth)}."


def reasons_sentence(explanation: Explanation) -> str:
    """Name what raises a prediction most and what lowers it most. It follows the prediction."""
    units, weights = units_of(explanation), np.where(explanation.clear, explanation.weights, 0)
    top = int(np.abs(weights).argmax()) if len(weights) else None
    if top is None or units.signed(weights[top]) == "0":
        return "Nothing here clearly raises or lowers it."

    def label(k: int) -> str:
        if isinstance(explanation, ImageExplanation):  # The picture shows its number.
            return explanation.names[k].capitalize() if k == top else explanation.names[k]
        text = explanation.labels[k]
        return f"“{text}”" if isinstance(explanation, TextExplanation) else text

    verb, opposite_verb = ("raises", "lowers") if weights[top] > 0 else ("lowers", "raises")
    # LIME's weights are those of an approximation, whereas Shapley values add up exactly.
    about = "" if explanation.kernel == "shapley" else "about "
    sentence = f"{label(top)} {verb} it most, by {about}{units.amount(weights[top])}"
    opposite = int((weights / weights[top]).argmin())
    if weights[opposite] / weights[top] <= -_MINOR:
        sentence += f"; {label(opposite)} {opposite_verb} it by {units.amount(weights[opposite])}"
    return f"{sentence}."


def fit_sentence(
    explanation: Explanation, additivity: float | None = None, noun: str = "row"
) -> str:
    """Say how far the weights can be relied on. ``additivity`` is used in place of R² if given."""
    if explanation.kernel == "shapley":
        start, end = units_of(explanation).distinct([explanation.intercept, explanation.prediction])
        return f"The bars add up from {start} ({explanation.baseline_name}) to this {noun}'s {end}."
    fit = explanation.score if additivity is None else additivity
    quality = "well" if fit >= _GOOD_FIT else "roughly" if fit >= _POOR_FIT else "poorly"
    return f"This explanation matches the model {quality} near this {noun}."


# The whole model


def drivers_sentence(names: Sequence[str], importances: Sequence[float], quantity: str) -> str:
    """Name the features that matter most, given every feature's importance of any kind."""
    sizes = np.nan_to_num(np.asarray(importances, dtype=float))
    order = [i for i in np.argsort(-sizes, kind="stable") if sizes[i] > 0]
    if not order:
        return f"No feature changes the {quantity} on average."
    leaders = [names[i] for i in order if sizes[i] >= _MINOR * sizes[order[0]]]
    if len(leaders) == 1:
        degree = "far more on {} than on any other feature" if len(names) > 1 else "on {}"
        return f"The {quantity} depends {degree.format(leaders[0])}."
    return f"The {quantity} depends most on {leaders[0]}, then on {join_words(leaders[1:3])}."
