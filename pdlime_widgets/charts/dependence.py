"""Builds the charts of a partial dependence curve and of a surface.

Wherever a function takes ``centred``, true means that each line is shifted to start at zero.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.charts.description import (
    Axis,
    Bars,
    Cells,
    Chart,
    Dots,
    Key,
    Line,
    Mark,
    Tone,
    band,
    rules,
)
from pdlime_widgets.charts.ticks import Ticks, date_ticks, number_ticks
from pdlime_widgets.core.formatting import MISSING, count_of
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.table import evenly_spaced
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface

_HALF_DASH = 0.3
_MAX_ICE_LINES, _MAX_GROUP_LINES = 100, 30
_MAX_JOINED_LEVELS = 8
"""A category's ICE lines are joined up to this many levels. With more, they would tangle."""

_MAX_STRETCH = 3
"""How many times longer the y-axis may become to hold ICE lines that are not drawn."""


@dataclass(frozen=True, eq=False)
class InstanceLine:
    """The selected instance's ICE line, with its own encoded value (``place``) and prediction."""

    label: str
    line: np.ndarray
    place: float
    prediction: float


def curve_chart(
    curve: Curve,
    *,
    centred: bool = False,
    ale: Curve | None = None,
    own: InstanceLine | None = None,
    group: Curve | None = None,
    spread: np.ndarray | None = None,
    room: Sequence[np.ndarray] = (),
    more: Sequence[Mark] = (),
    over: Sequence[Mark] = (),
    named: tuple[str, Tone] | None = None,
) -> Chart:
    """Return the chart of a curve: its average over some ICE lines, above a histogram of the rows.

    It can also show the feature's ``ale``, the selected instance's ``own`` line, and the curve of a
    selected ``group``. Extra marks in ``more`` go under the average, and those in ``over`` over it.
    The y-axis also holds the lines in ``room``, which are not drawn.

    ``spread`` holds the 10th and 90th percentiles of the ICE lines, in drawing order. That band
    replaces the lines in a report, and when the curve has none. ``named`` is the average's label
    and color, if it is one class's curve among others.
    """
    axis, average = curve.axis, in_drawing_order(curve, curve.average, centred)
    n_lines = 30 if _uses_dashes(axis) else _MAX_ICE_LINES
    name, tone = named or ("ALE" if curve.accumulated else "average", "accent")
    # The band of the rows is gray where it could be mistaken for that of the fold models.
    rows_tone = tone if curve.members is None else "soft"
    stand_in = partial(_ice_band, curve, centred, spread, label="eight rows in ten", tone=rows_tone)
    style = {"tone": tone, "opacity": 0.14} if named else {"tone": "soft"}
    marks = _ice_marks(curve, centred, n_lines, stand_in=stand_in, **style)
    if curve.ice is None and spread is not None and not centred:
        marks.append(stand_in())
    room = [*room]
    if curve.members is not None and len(curve.members) > 1:
        marks.append(_members_band(curve, curve.members, centred, tone))
        room.append(curve.members)
    marks += more
    if group is not None:
        # A band as wide as that of all the rows would cover it, and with it the whole chart.
        middle = partial(
            _ice_band, group, centred, None, 0.5, tone="group", label="half of the selection"
        )
        marks += _ice_marks(
            group, centred, _MAX_GROUP_LINES, tone="group", label="", stand_in=middle
        )
        line = in_drawing_order(group, group.average, centred)
        marks.append(along(axis, line, tone="group", width=3, label="selection", named_at_end=True))
    if ale is not None:
        # ALE is centered on zero, so it is lifted to the curve's mean to be compared with it.
        effect = np.interp(axis.places, ale.axis.places, ale.average[ale.axis.order])
        effect += -effect[0] if centred else np.average(average, weights=axis.counts + 1e-12)
        marks.append(along(axis, effect, tone="danger", width=2.5, dashed=True, label="ALE"))
    if own is not None:
        marks += instance_marks(curve, own, centred)
    if curve.missing is not None:
        marks.append(missing_dot(curve, centred, area=70, tone=tone))
    if named and is_dotted(axis):  # Join the dots, as those of the other classes are.
        marks.append(along(axis, average, tone=tone, width=3.5, label=name, named_at_end=True))
        name = ""
    marks.append(_average_mark(curve, average, tone, label=name))
    marks += over

    heights = [mark.y for mark in marks if isinstance(mark, Line | Dots)]
    heights += [] if spread is None or centred else [spread]
    extent = y_extent(
        [*heights, *(in_drawing_order(curve, line, centred) for line in room)], curve.scale
    )
    if curve.ice is not None:
        # If the axis holds every row's line, it keeps still when another row is selected. But a
        # few extreme rows must not flatten the curve.
        roomy = y_extent(
            [np.array(extent), in_drawing_order(curve, curve.ice, centred)], curve.scale
        )
        extent = roomy if np.ptp(roomy) < _MAX_STRETCH * np.ptp(extent) else extent
    y_axis = Axis.predictions(curve.quantity, *extent)
    if centred or curve.accumulated:
        title = "effect on " * curve.accumulated + "change in " * centred + curve.quantity
        y_axis = Axis.changes(curve.quantity, *extent, title)
    return over_histogram(curve, marks, y_axis)


def over_histogram(curve: Curve, marks: Sequence[Mark], y_axis: Axis) -> Chart:
    """Return a chart of the marks along a curve's feature, above a histogram of the real rows.

    ``y_axis`` spans the marks alone, and is extended. Ranges with few real rows are shaded.
    """
    axis, x_axis = curve.axis, feature_axis(curve)[0]
    y_axis, histogram = _y_axis_and_histogram(axis, y_axis, 0.14)
    starts, ends = np.reshape(axis.thin_spans, (-1, 2)).T
    thin = Bars(
        starts,
        y_axis.start,
        ends,
        y_axis.end,
        tone="caution",
        opacity=0.14,
        label="few rows",
        pinned=True,
    )
    shading = [thin] if len(starts) else []
    marks = [*shading, replace(histogram, label="real rows"), *marks]
    return Chart(x_axis, y_axis, marks, summary=curve.summary)


def instance_marks(curve: Curve, own: InstanceLine, centred: bool) -> list[Mark]:
    """Return the selected instance's ICE line, and a dot at its own value and prediction."""
    line = in_drawing_order(curve, own.line, centred)
    height = own.prediction - (own.line[curve.axis.order[0]] if centred else 0)
    return [
        along(curve.axis, line, tone="ink", width=1.6, label=own.label),
        Dots([x_coordinate(curve, own.place)], [height], tone="ink"),
    ]


def missing_dot(curve: Curve, centred: bool, **style: Any) -> Dots:
    """Return the dot beside a curve that shows its average when the feature is missing."""
    height = np.array([curve.missing]) - centering_offset(curve, centred)
    return Dots([feature_axis(curve)[1]], height, **style)


def thumbnail_mark(curve: Curve, tone: Tone = "accent") -> Mark:
    return _average_mark(curve, curve.average[curve.axis.order], tone, small=True)


def thumbnail_chart(curve: Curve, extent: tuple[float, float], lines: Sequence[Mark] = ()) -> Chart:
    """Return a small chart of the average, or of ``lines``, with a given y range and no ticks."""
    axis = curve.axis
    y_axis, histogram = _y_axis_and_histogram(axis, Axis.numbers("", *extent), 0.24)
    marks = [histogram, *(lines or [thumbnail_mark(curve)])]
    x_axis = Axis("", axis.edges[0], axis.edges[-1], [])
    return Chart(x_axis, replace(y_axis, ticks=[], notation=None), marks, title=axis.name)


def surface_chart(surface: Surface) -> Chart:
    """Return a heat map, with a dot on each cell that is far from any real row."""
    (a, b), extent = surface.axes, y_extent([surface.average], surface.scale)
    units = Units.of(surface.quantity, surface.scale)
    low, high = units.distinct(extent)
    cells = Cells(
        a.edges,
        b.edges,
        surface.drawn,
        extent=extent,
        ends=(low, high),
        label=surface.quantity,
        notation="percent" if units.percent else "plain",
    )
    i, j = np.nonzero(surface.empty)
    return Chart(
        _grid_axis(a),
        _grid_axis(b),
        [cells, Dots(a.x[i], b.x[j], tone="white", area=7, opacity=0.8)],
        more_keys=[Key("dot", "faint", "no real rows nearby")] if len(i) else [],
        summary=surface.summary,
    )


def in_drawing_order(curve: Curve, lines: np.ndarray, centred: bool) -> np.ndarray:
    """Return lines over the curve's grid with their points sorted from left to right."""
    lines = lines[..., curve.axis.order]
    return lines - lines[..., :1] if centred else lines


def centering_offset(curve: Curve, centred: bool) -> float:
    """Return what is subtracted from the average so that it starts at zero, if ``centred``."""
    return float(curve.average[curve.axis.order[0]]) if centred else 0.0


def y_extent(values: Sequence[Any], scale: float) -> tuple[float, float]:
    """Return the lowest and highest of the values, as a range for the y-axis.

    The range spans at least 1% of ``scale``, so that rounding error does not look like a shape.
    """
    every = np.concatenate([np.ravel(part) for part in values])
    low, high = np.nanmin(every), np.nanmax(every)
    spare = max(0.0, 0.01 * (scale or 1.0) - (high - low)) / 2
    below = min(spare, low) if low >= 0 else spare  # Keep a non-negative range non-negative.
    return float(low - below), float(high + 2 * spare - below)


def feature_axis(curve: Curve) -> tuple[Axis, float]:
    """Return the x-axis, and the x of its tick for a missing value (NaN if it has none)."""
    axis = _grid_axis(curve.axis)
    if curve.missing is None:
        return axis, np.nan
    # The axis is extended to the right, and a tick that would touch the new one is dropped.
    missing_x = axis.value(1.11)
    ticks = [(x, text) for x, text in axis.ticks if axis.share(x) < 0.96]
    ticks.append((missing_x, MISSING))
    return replace(axis, end=axis.value(1.2), ticks=ticks, units="slots", notation=None), missing_x


def x_coordinate(curve: Curve, encoded: float) -> float:
    """Return the x at which an encoded value is drawn, or NaN if it is not on the chart."""
    return feature_axis(curve)[1] if np.isnan(encoded) else curve.axis.locate(encoded)


def lines_through(
    curve: Curve, centred: bool, x: Sequence[float], y: Sequence[float]
) -> np.ndarray:
    """Return which ICE lines cross the box from ``x[0]`` to ``x[1]`` and ``y[0]`` to ``y[1]``."""
    grid, lines = curve.axis.x, in_drawing_order(curve, np.asarray(curve.ice), centred)
    if _uses_dashes(curve.axis):
        heights = lines[:, (grid + _HALF_DASH >= x[0]) & (grid - _HALF_DASH <= x[1])]
        return np.count_nonzero((heights >= y[0]) & (heights <= y[1]), axis=1) > 0
    if x[1] < grid[0] or x[0] > grid[-1]:
        return np.zeros(len(lines), dtype=bool)
    # A line is straight between grid points, so within the box's width it is lowest and highest
    # at the box's sides or at a grid point.
    steps = np.interp([*x, *grid[(grid > x[0]) & (grid < x[1])]], grid, np.arange(len(grid)))
    below, share = np.floor(steps).astype(int), steps % 1
    heights = lines[:, below] * (1 - share) + lines[:, np.ceil(steps).astype(int)] * share
    return (heights.max(axis=1) >= y[0]) & (heights.min(axis=1) <= y[1])


def _grid_axis(axis: GridAxis) -> Axis:
    if axis.kind == "category" or not len(axis.x):
        return Axis.names(axis.title, axis.labels)
    drawn = Axis(axis.title, axis.edges[0], axis.edges[-1], _ticks(axis))
    if axis.by_rank or axis.kind not in ("number", "date"):
        return replace(drawn, units="slots")
    if axis.kind == "date":
        return replace(drawn, units="date")
    return replace(drawn, notation="plain", least_step=axis.step)


def _ticks(axis: GridAxis) -> Ticks:
    """Return ticks at round numbers or dates, or else at up to six of the grid's own points."""
    ticks: Ticks = []
    if not axis.by_rank and axis.kind == "number":
        ticks = number_ticks(axis.x[0], axis.x[-1], 7, least_step=axis.step)
    elif not axis.by_rank and axis.kind == "date":
        ticks = date_ticks(axis.x[0], axis.x[-1], 6)
    if len(ticks) > 1:
        return ticks
    every = math.ceil(len(axis.x) / 6)
    return list(zip(axis.x[::every].tolist(), axis.labels[::every], strict=True))


def is_dotted(axis: GridAxis) -> bool:
    """Return whether the average is drawn as separate dots, and not as a line."""
    return axis.kind == "category" or len(axis.x) == 1


def _uses_dashes(axis: GridAxis) -> bool:
    """Return whether a line is drawn as a short dash at each point, and not joined up."""
    return len(axis.x) == 1 or (is_dotted(axis) and len(axis.x) > _MAX_JOINED_LEVELS)


def _average_mark(
    curve: Curve, heights: np.ndarray, tone: Tone, label: str = "", small: bool = False
) -> Mark:
    x = curve.axis.x
    if is_dotted(curve.axis):
        area = (70 if len(x) <= _MAX_JOINED_LEVELS else 30) / (5 if small else 1)
        return Dots(x, heights, area=area, tone=tone, label=label)
    return Line(x, heights, width=1.8 if small else 3.5, tone=tone, label=label, named_at_end=True)


def along(axis: GridAxis, lines: np.ndarray, **style: Any) -> Line:
    """Return lines, given in drawing order, as a mark along the feature's axis."""
    if not _uses_dashes(axis):
        return Line(axis.x, lines, **style)
    x, y = np.broadcast_to(axis.x, lines.shape).ravel(), lines.ravel()
    return rules(x - _HALF_DASH, y, x + _HALF_DASH, y, **style)


def _ice_marks(curve: Curve, centred: bool, most: int, **style: Any) -> list[Mark]:
    """Return a mark of up to ``most`` ICE lines, if the curve has any. A report shows a band."""
    if curve.ice is None:
        return []
    lines = in_drawing_order(curve, evenly_spaced(curve.ice, most), centred)
    style = {"width": 0.7, "opacity": 0.3, "label": count_of(len(lines), "row"), **style}
    style.setdefault("stand_in", partial(_ice_band, curve, centred, None, tone=style["tone"]))
    return [along(curve.axis, lines, **style)]


def _ice_band(
    curve: Curve, centred: bool, spread: np.ndarray | None, share: float = 0.8, **style: Any
) -> Mark:
    """Return the band that holds the middle ``share`` of the ICE lines at each point."""
    if spread is None or centred:
        lines = in_drawing_order(curve, np.asarray(curve.ice), centred)
        spread = np.quantile(lines, [0.5 - share / 2, 0.5 + share / 2], axis=0)
    x, (low, high) = curve.axis.x, spread
    if is_dotted(curve.axis):
        return rules(x, low, x, high, width=7, opacity=0.16, **style)
    return band(x, low, high, opacity=0.16, **style)


def _members_band(curve: Curve, members: np.ndarray, centred: bool, tone: Tone) -> Mark:
    """Return the band from the lowest to the highest of the fold models' curves."""
    x, lines = curve.axis.x, in_drawing_order(curve, members, centred)
    low, high, label = lines.min(axis=0), lines.max(axis=0), f"range of {len(lines):,} models"
    if is_dotted(curve.axis):
        return rules(x, low, x, high, width=5, opacity=0.45, tone=tone, label=label)
    return band(x, low, high, opacity=0.3, tone=tone, label=label)


def _y_axis_and_histogram(axis: GridAxis, y_axis: Axis, share: float) -> tuple[Axis, Bars]:
    """Return a y-axis with room at the bottom, ``share`` of its height, and the histogram there."""
    low, high = y_axis.value(-0.04), y_axis.value(1.04)
    height = (high - low) * share / (1 - share)
    base, gap = low - height, 0.15 * np.diff(axis.edges) * is_dotted(axis)
    left, right, top = axis.edges[:-1] + gap, axis.edges[1:] - gap, base + axis.heights * height
    histogram = Bars(left, base, right, top, tone="faint", pinned=True)
    return replace(y_axis, blank=share).spanning(base, high), histogram
