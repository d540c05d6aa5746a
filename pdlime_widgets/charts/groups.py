"""Builds the marks that share a curve's axis: the curves of groups or models, and outcomes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.charts.dependence import (
    along,
    curve_chart,
    in_drawing_order,
    is_dotted,
    missing_dot,
    over_histogram,
    x_coordinate,
    y_extent,
)
from pdlime_widgets.charts.description import SERIES, Axis, Chart, Dots, Line, Mark, Tone, rules
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import evenly_spaced
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed

_MAX_ICE_LINES = 60
_MAX_REVERSED_LINES = 12


def group_tones(split: CurveSet) -> dict[Any, Tone]:
    """Return a color for each of the largest groups. Groups with no color are not drawn."""
    sizes = {label: len(rows) for label, rows in split.positions.items()}
    largest = set(sorted(sizes, key=lambda label: -sizes[label])[: len(SERIES)])
    return dict(zip((label for label in sizes if label in largest), SERIES, strict=False))


def _hidden_in_reports(mark: Mark) -> Mark:
    return replace(mark, stand_in=partial(Dots, [], []))


def _group_label(split: CurveSet, label: Any, counted: bool) -> str:
    """Return a curve's title, with a group's number of rows if ``counted``, or if they are few."""
    if split.overall is None or not (counted or label in split.small):
        return split.titles[label]
    rows = "few rows" if label in split.small else count_of(len(split.positions[label]), "row")
    return f"{split.titles[label]} ({rows})"


def series_marks(
    split: CurveSet, centred: bool = False, *, dashed: bool = False, counted: bool = True
) -> list[Mark]:
    """Return each group's curve above a few of its ICE lines. A small group's curve is dashed."""
    tones, ice_marks, average_marks = group_tones(split), [], []
    for label, tone in tones.items():
        curve, small = split.curves[label], dashed or label in split.small
        if curve.ice is not None:
            lines = in_drawing_order(
                curve, evenly_spaced(curve.ice, _MAX_ICE_LINES // len(tones)), centred
            )
            ice_marks.append(
                _hidden_in_reports(along(curve.axis, lines, tone=tone, width=0.7, opacity=0.22))
            )
        marks = series(curve, centred, tone, _group_label(split, label, counted), small=small)
        is_private = len(split.positions[label]) < FEWEST_SHARED_ROWS
        average_marks += list(map(_hidden_in_reports, marks)) if is_private else marks
    return [*ice_marks, *average_marks[::-1]]  # The legend starts with the topmost mark.


def reversal_marks(curve: Curve, sizes: np.ndarray, centred: bool) -> list[Mark]:
    """Return the ICE lines with the largest ``sizes`` of moves against the expected direction."""
    worst = np.argsort(-sizes)[: min(_MAX_REVERSED_LINES, np.count_nonzero(sizes))]
    lines = in_drawing_order(curve, np.asarray(curve.ice)[worst], centred)
    style: dict[str, Any] = {"width": 1, "opacity": 0.6, "label": "worst reversals"}
    return [_hidden_in_reports(along(curve.axis, lines, tone="danger", **style))]


def series(
    curve: Curve,
    centred: bool,
    tone: Tone,
    label: str,
    *,
    small: bool = False,
    width: float = 2.8,
) -> list[Mark]:
    """Return the marks of one curve among several. That of a ``small`` group is dashed."""
    heights = in_drawing_order(curve, curve.average, centred)
    style: dict[str, Any] = {
        "width": 1.6 if small else width,
        "dashed": small,
        "named_at_end": True,
    }
    marks: list[Mark] = [along(curve.axis, heights, tone=tone, label=label, **style)]
    if is_dotted(curve.axis):
        marks.append(Dots(curve.axis.x, heights, tone=tone, area=30, hollow=small))
    if curve.missing is not None:
        marks.append(missing_dot(curve, centred, tone=tone, hollow=small))
    return marks


def curve_set_chart(split: CurveSet) -> Chart:
    marks = series_marks(split, counted=False)
    if split.overall is None:
        chart = marks_chart(next(iter(split.curves.values())), marks)
    else:
        whole = replace(split.overall, ice=None)
        chart = curve_chart(whole, more=marks if len(split.curves) > 1 else [])
    n_groups = len(split.curves)
    title = f"The {len(SERIES)} largest of {n_groups} groups" if n_groups > len(SERIES) else ""
    return replace(chart, summary=split.summary, title=title)


def marks_chart(curve: Curve, marks: list[Mark], quantity: str = "", scale: float = 0) -> Chart:
    """Return a chart of the marks on a curve's axis and histogram, without the curve itself."""
    heights = [mark.y for mark in marks if isinstance(mark, Line | Dots)] or [curve.average]
    extent = y_extent(heights, scale or curve.scale)
    return over_histogram(curve, marks, Axis.predictions(quantity or curve.quantity, *extent))


def observed_marks(observed: Observed) -> list[Mark]:
    """Return the mean outcomes as dots with 95% intervals. A bin with few rows is a ring."""
    x, trusted, marks = _bin_x(observed), ~observed.small, []
    if not trusted.all():
        ring: dict[str, Any] = {"area": 26, "hollow": True, "label": "observed, few rows"}
        y = np.where(trusted, np.nan, observed.observed)
        marks.append(_hide_tiny_bins(observed, Dots(x, y, tone="soft", **ring)))
    if trusted.any():
        x, low, high = x[trusted], observed.low[trusted], observed.high[trusted]
        marks.append(rules(x, low, x, high, tone="ink", width=1))
        marks.append(Dots(x, observed.observed[trusted], tone="ink", label="observed ± 95%"))
    return marks


def predicted_marks(
    observed: Observed, tone: Tone = SERIES[1], label: str = "predicted"
) -> list[Mark]:
    """Return the bins' mean predictions as dots, joined up unless the feature is a category."""
    x, y = _bin_x(observed), observed.predicted
    if is_dotted(observed.curve.axis):
        return [_hide_tiny_bins(observed, Dots(x, y, tone=tone, area=110, label=label))]
    line = Line(x, np.where(np.isnan(observed.places), np.nan, y), tone=tone, label=label)
    return [_hide_tiny_bins(observed, mark) for mark in (Dots(x, y, tone=tone, area=18), line)]


def _hide_tiny_bins(observed: Observed, mark: Line | Dots) -> Mark:
    """Return the mark with a stand-in for reports, which omits bins of only a few rows."""
    shown = np.where(observed.rows >= FEWEST_SHARED_ROWS, mark.y, np.nan)
    return replace(mark, stand_in=partial(replace, mark, y=shown))


def observed_chart(observed: Observed, ale: Curve | None = None) -> Chart:
    """Return the chart of outcomes and predictions, with the curve if it is in the same units."""
    marks = [*predicted_marks(observed), *observed_marks(observed)]
    if observed.quantity == observed.curve.quantity:
        chart = curve_chart(observed.curve, ale=ale, over=marks)
    else:
        chart = marks_chart(observed.curve, marks, observed.quantity, observed.scale)
    return replace(chart, summary=observed.summary)


def _bin_x(observed: Observed) -> np.ndarray:
    """Return each bin's x. A bin beyond the curve's range is drawn at its edge."""
    axis, encoded = observed.curve.axis, observed.places
    if axis.kind != "category" and len(axis.places):
        encoded = np.clip(encoded, axis.places[0], axis.places[-1])
    return np.array([x_coordinate(observed.curve, value) for value in encoded])
