"""What is drawn on a curve's axis besides: groups' and models' curves, and the outcomes."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pdlime_widgets.charts.dependence import (
    along,
    arranged,
    curve_chart,
    feature_axis,
    is_dotted,
    locate,
    over_histogram,
    shift,
    y_extent,
)
from pdlime_widgets.charts.description import SERIES, Chart, Dots, Line, Mark, Tone, rules
from pdlime_widgets.data.table import evenly_spaced

if TYPE_CHECKING:
    from pdlime_widgets.results.curve import Curve
    from pdlime_widgets.results.curve_set import CurveSet
    from pdlime_widgets.results.observed import Observed

_LINES = 60
_REVERSED_LINES = 12
_PRIVATE_ROWS = 5
"""An exported file leaves out the mean of fewer rows."""


def tones_of(split: "CurveSet") -> dict[Any, Tone]:
    """Return a colour for each of the largest groups. No others are drawn."""
    sizes = {label: len(rows) for label, rows in split.positions.items()}
    largest = set(sorted(sizes, key=lambda label: -sizes[label])[: len(SERIES)])
    return dict(zip((label for label in sizes if label in largest), SERIES, strict=False))


def _private(mark: Mark) -> Mark:
    return replace(mark, stand_in=partial(Dots, [], []))


def key_of(split: "CurveSet", label: Any) -> str:
    return split.titles[label] + " (few rows)" * (label in split.small)


def series_marks(split: "CurveSet", centred: bool = False, *, dashed: bool = False) -> list[Mark]:
    """Return each group's curve, dashed if the group is small, over some of its rows' lines."""
    tones, under, over = tones_of(split), [], []
    for label, tone in tones.items():
        curve, small = split.curves[label], dashed or label in split.small
        if curve.ice is not None:
            some = arranged(curve, evenly_spaced(curve.ice, _LINES // len(tones)), centred)
            under.append(_private(along(curve.axis, some, tone=tone, width=0.7, opacity=0.22)))
        marks = series(curve, centred, tone, key_of(split, label), small=small)
        is_private = len(split.positions[label]) < _PRIVATE_ROWS
        over += list(map(_private, marks)) if is_private else marks
    return [*under, *over[::-1]]  # The key starts from the topmost mark.


def reversal_marks(curve: "Curve", sizes: np.ndarray, centred: bool) -> list[Mark]:
    """Return the lines that go furthest the wrong way. ``sizes`` has a number for each."""
    worst = np.argsort(-sizes)[: min(_REVERSED_LINES, np.count_nonzero(sizes))]
    lines = arranged(curve, np.asarray(curve.ice)[worst], centred)
    style: dict[str, Any] = {"width": 1, "opacity": 0.6, "label": "worst reversals"}
    return [_private(along(curve.axis, lines, tone="danger", **style))]


def series(
    curve: "Curve",
    centred: bool,
    tone: Tone,
    label: str,
    *,
    small: bool = False,
    width: float = 2.8,
) -> list[Mark]:
    """Return one curve of several. That of a ``small`` group is dashed."""
    heights = arranged(curve, curve.average, centred)
    style: dict[str, Any] = {"width": 1.6 if small else width, "dashed": small}
    marks: list[Mark] = [along(curve.axis, heights, tone=tone, label=label, **style)]
    if is_dotted(curve.axis):
        marks.append(Dots(curve.axis.x, heights, tone=tone, area=30, hollow=small))
    if curve.missing is not None:
        height = curve.missing - shift(curve, centred)
        marks.append(Dots([feature_axis(curve)[1]], [height], tone=tone, hollow=small))
    return marks


def curve_set_chart(split: "CurveSet") -> Chart:
    marks = series_marks(split)
    if split.overall is None:
        chart = marks_chart(next(iter(split.curves.values())), marks)
    else:
        whole = replace(split.overall, ice=None)
        chart = curve_chart(whole, more=marks if len(split.curves) > 1 else [])
    hidden = len(split.curves) - len(SERIES)
    title = f"The {len(SERIES)} largest of {len(split.curves)} groups" * (hidden > 0)
    return replace(chart, summary=split.summary, title=title)


def marks_chart(curve: "Curve", marks: list[Mark], title: str = "", scale: float = 0) -> Chart:
    """Return the marks on a curve's axis and over its histogram, without the curve."""
    heights = [mark.y for mark in marks if isinstance(mark, Line | Dots)] or [curve.average]
    extent = y_extent(heights, scale or curve.scale)
    return over_histogram(curve, marks, extent, title or curve.quantity)


def observed_marks(found: "Observed") -> list[Mark]:
    """Return the outcomes as dots with their intervals. A bin with few rows is a ring."""
    x, sure, marks = _places(found), ~found.small, []
    if not sure.all():
        ring: dict[str, Any] = {"area": 26, "hollow": True, "label": "observed, few rows"}
        y = np.where(sure, np.nan, found.observed)
        marks.append(_of_bins(found, Dots(x, y, tone="soft", **ring)))
    if sure.any():
        x, low, high = x[sure], found.low[sure], found.high[sure]
        marks.append(rules(x, low, x, high, tone="ink", width=1))
        marks.append(Dots(x, found.observed[sure], tone="ink", label="observed ± 95%"))
    return marks


def predicted_marks(
    found: "Observed", tone: Tone = SERIES[1], label: str = "predicted"
) -> list[Mark]:
    x, y = _places(found), found.predicted
    if is_dotted(found.curve.axis):
        return [_of_bins(found, Dots(x, y, tone=tone, area=110, label=label))]
    line = Line(x, np.where(np.isnan(found.places), np.nan, y), tone=tone, label=label)
    return [_of_bins(found, mark) for mark in (Dots(x, y, tone=tone, area=18), line)]


def _of_bins(found: "Observed", mark: Line | Dots) -> Mark:
    shown = np.where(found.rows >= _PRIVATE_ROWS, mark.y, np.nan)
    return replace(mark, stand_in=partial(replace, mark, y=shown))


def observed_chart(found: "Observed", ale: "Curve | None" = None) -> Chart:
    marks = [*predicted_marks(found), *observed_marks(found)]
    if found.quantity == found.curve.quantity:
        chart = curve_chart(found.curve, ale=ale, over=marks)
    else:
        chart = marks_chart(found.curve, marks, found.quantity, found.scale)
    return replace(chart, summary=found.summary)


def _places(found: "Observed") -> np.ndarray:
    """Return each bin's x. One beyond the curve's range is held at its edge."""
    axis, places = found.curve.axis, found.places
    if axis.kind != "category" and len(axis.places):
        places = np.clip(places, axis.places[0], axis.places[-1])
    return np.array([locate(found.curve, place) for place in places])
