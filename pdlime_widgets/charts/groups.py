"""What is drawn on a curve's axis besides: groups' and models' curves, and the outcomes."""

from dataclasses import replace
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
from pdlime_widgets.core.table import evenly_spaced

if TYPE_CHECKING:
    from pdlime_widgets.results.curve import Curve
    from pdlime_widgets.results.curve_set import CurveSet
    from pdlime_widgets.results.observed import Observed

_LINES = 60


def tones_of(split: "CurveSet", fewest: int = 0) -> dict[Any, Tone]:
    """Return a colour for each of the largest groups with ``fewest`` rows. No others are drawn."""
    sizes = {label: len(rows) for label, rows in split.positions.items() if len(rows) >= fewest}
    largest = set(sorted(sizes, key=lambda label: -sizes[label])[: len(SERIES)])
    return dict(zip((label for label in sizes if label in largest), SERIES, strict=False))


def key_of(split: "CurveSet", label: Any) -> str:
    return split.titles[label] + " (few rows)" * (label in split.small)


def series_marks(
    split: "CurveSet", centred: bool = False, *, lines: bool = True, fewest: int = 0
) -> list[Mark]:
    """Return each group's curve, dashed if the group is small, over some of its rows' ``lines``."""
    tones, under, over = tones_of(split, fewest), [], []
    for label, tone in tones.items():
        curve, small = split.curves[label], label in split.small
        if lines and curve.ice is not None:
            some = arranged(curve, evenly_spaced(curve.ice, _LINES // len(tones)), centred)
            under.append(along(curve.axis, some, tone=tone, width=0.7, opacity=0.22))
        over += _series(curve, centred, tone, key_of(split, label), small)
    return [*under, *over[::-1]]  # The key starts from the topmost mark.


def _series(curve: "Curve", centred: bool, tone: Tone, label: str, small: bool) -> list[Mark]:
    heights = arranged(curve, curve.average, centred)
    style: dict[str, Any] = {"width": 1.6 if small else 2.8, "dashed": small}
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


def observed_marks(found: "Observed", fewest: int = 0) -> list[Mark]:
    """Return the outcomes as dots with their intervals. A bin with few rows is a ring."""
    x = np.where(found.rows >= fewest, _places(found), np.nan)
    sure, unsure = ~found.small & ~np.isnan(x), found.small & ~np.isnan(x)
    marks: list[Mark] = []
    if unsure.any():
        ring: dict[str, Any] = {"area": 26, "hollow": True, "label": "observed, few rows"}
        marks.append(Dots(x[unsure], found.observed[unsure], tone="soft", **ring))
    if sure.any():
        marks.append(
            rules(x[sure], found.low[sure], x[sure], found.high[sure], tone="ink", width=1)
        )
        marks.append(Dots(x[sure], found.observed[sure], tone="ink", label="observed ± 95%"))
    return marks


def predicted_marks(
    found: "Observed", tone: Tone = SERIES[1], label: str = "predicted", fewest: int = 0
) -> list[Mark]:
    x, y = np.where(found.rows >= fewest, _places(found), np.nan), found.predicted
    joined = ~np.isnan(found.places) & ~np.isnan(x)
    if is_dotted(found.curve.axis) or joined.sum() < 2:
        return [Dots(x, y, tone=tone, area=55, label=label)]
    line = Line(x[joined], y[joined], tone=tone, label=label)
    return [Dots(x, y, tone=tone, area=18), line]


def observed_chart(found: "Observed", fewest: int = 0) -> Chart:
    marks = [*predicted_marks(found, fewest=fewest), *observed_marks(found, fewest)]
    if found.quantity == found.curve.quantity:
        chart = curve_chart(replace(found.curve, ice=None), more=marks)
    else:
        chart = marks_chart(found.curve, marks, found.quantity, found.scale)
    return replace(chart, summary=found.summary)


def _places(found: "Observed") -> np.ndarray:
    """Return each bin's x. One beyond the curve's range is held at its edge."""
    axis, places = found.curve.axis, found.places
    if axis.kind != "category" and len(axis.places):
        places = np.clip(places, axis.places[0], axis.places[-1])
    return np.array([locate(found.curve, place) for place in places])
