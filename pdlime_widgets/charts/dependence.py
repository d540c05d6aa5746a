"""The charts of a curve and of a surface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pdlime_widgets.charts import description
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
    rules,
)
from pdlime_widgets.core.formatting import MISSING, count_of, format_prediction
from pdlime_widgets.core.ticks import number_ticks
from pdlime_widgets.data.table import evenly_spaced

if TYPE_CHECKING:
    from pdlime_widgets.results.curve import Curve
    from pdlime_widgets.results.grid_axis import GridAxis
    from pdlime_widgets.results.surface import Surface

_LINES = 100
_MOST_JOINED_LEVELS = 8
"""Lines between a few levels show who goes up and who goes down. Between many they tangle."""

_MOST_ROOM = 3


@dataclass(frozen=True, eq=False)
class OwnLine:
    """One row's ICE line along the curve's grid, and its own place and prediction."""

    label: str
    line: np.ndarray
    place: float
    prediction: float


def curve_chart(
    curve: "Curve",
    *,
    centred: bool = False,
    ale: "Curve | None" = None,
    own: OwnLine | None = None,
    group: "Curve | None" = None,
    spread: np.ndarray | None = None,
    room: Sequence[np.ndarray] = (),
    more: Sequence[Mark] = (),
    over: Sequence[Mark] = (),
    named: tuple[str, Tone] | None = None,
) -> Chart:
    """Return the average over the rows' own lines, above a histogram of the real rows.

    ``spread`` is the rows' middle 80%, shape (2, points) in drawing order, which stands in
    for their lines. The y-axis makes ``room`` for other lines. ``more`` marks go under the average,
    and others ``over`` it. A curve that stands among other classes is ``named``, with its color.
    """
    axis, average = curve.axis, arranged(curve, curve.average, centred)
    start = shift(curve, centred)
    most = 30 if _is_apart(axis) else _LINES
    name, tone = named or ("ALE" if curve.accumulated else "average", "accent")
    stand_in = partial(_middle_rows, curve, centred, spread, label="eight rows in ten", tone=tone)
    style = {"tone": tone, "opacity": 0.14} if named else {"tone": "soft"}
    marks = _some_rows(curve, centred, most, stand_in=stand_in, **style)
    if curve.ice is None and spread is not None and not centred:
        marks.append(stand_in())
    marks += more
    if group is not None:
        marks += _some_rows(group, centred, _LINES // 2, tone="group", label="")
        line = arranged(group, group.average, centred)
        marks.append(along(axis, line, tone="group", width=3, label="selection"))
    if ale is not None:
        # ALE has no level of its own, so it is drawn about the curve's.
        effect = np.interp(axis.places, ale.axis.places, ale.average[ale.axis.order])
        effect += -effect[0] if centred else np.average(average, weights=axis.counts + 1e-12)
        marks.append(along(axis, effect, tone="danger", width=2.5, dashed=True, label="ALE"))
    if own is not None:
        marks += own_marks(curve, own, centred)
    if curve.missing is not None:
        marks.append(Dots([feature_axis(curve)[1]], [curve.missing - start], area=70, tone=tone))
    if named and is_dotted(axis):  # It is joined up, as the other classes are.
        marks.append(along(axis, average, tone=tone, width=3.5))
    marks.append(_average(curve, average, tone, label=name))
    marks += over

    heights = [mark.y for mark in marks if isinstance(mark, Line | Dots)]
    heights += [] if spread is None or centred else [spread]
    extent = y_extent([*heights, *(arranged(curve, line, centred) for line in room)], curve.scale)
    if curve.ice is not None:
        # With room for every row, selecting another does not rescale the chart. But a few extreme
        # rows, as of a rare class, must not flatten it.
        roomy = y_extent([np.array(extent), arranged(curve, curve.ice, centred)], curve.scale)
        extent = roomy if np.ptp(roomy) < _MOST_ROOM * np.ptp(extent) else extent
    title = f"{'effect on ' * curve.accumulated}{'change in ' * centred}{curve.quantity}"
    return over_histogram(curve, marks, extent, title)


def over_histogram(
    curve: "Curve", marks: Sequence[Mark], extent: tuple[float, float], title: str
) -> Chart:
    """Return the marks along a curve's feature, above its real rows, with thin ranges shaded."""
    axis, across = curve.axis, feature_axis(curve)[0]
    up, histogram = _above_histogram(axis, title, extent, 0.14)
    starts, ends = np.reshape(axis.thin_spans, (-1, 2)).T
    thin = Bars(
        starts, up.start, ends, up.end, tone="caution", opacity=0.14, label="few rows", pinned=True
    )
    under = [thin] * bool(len(starts)) + [replace(histogram, label="real rows")]
    return Chart(across, up, [*under, *marks], summary=curve.summary)


def own_marks(curve: "Curve", own: OwnLine, centred: bool) -> list[Mark]:
    line = arranged(curve, own.line, centred)
    height = own.prediction - (own.line[curve.axis.order[0]] if centred else 0)
    return [
        along(curve.axis, line, tone="ink", width=1.6, label=own.label),
        Dots([locate(curve, own.place)], [height], tone="ink"),
    ]


def thumbnail_mark(curve: "Curve", tone: Tone = "accent") -> Mark:
    return _average(curve, curve.average[curve.axis.order], tone, small=True)


def thumbnail_chart(
    curve: "Curve", extent: tuple[float, float], lines: Sequence[Mark] = ()
) -> Chart:
    """Return the average or other ``lines``, with no ticks, on a y-axis shared with others."""
    axis = curve.axis
    up, histogram = _above_histogram(axis, "", extent, 0.24)
    marks = [histogram, *(lines or [thumbnail_mark(curve)])]
    across = Axis("", axis.edges[0], axis.edges[-1], [])
    return Chart(across, replace(up, ticks=[]), marks, title=axis.name)


def surface_chart(surface: "Surface") -> Chart:
    """Return a heat map, with a dot on each cell that is far from any real row."""
    (a, b), extent = surface.axes, y_extent([surface.average], surface.scale)
    low, high = (format_prediction(end, surface.scale) for end in extent)
    cells = Cells(
        a.edges, b.edges, surface.drawn, extent=extent, ends=(low, high), label=surface.quantity
    )
    i, j = np.nonzero(surface.empty)
    return Chart(
        _grid_axis(a),
        _grid_axis(b),
        [cells, Dots(a.x[i], b.x[j], tone="white", area=7, opacity=0.8)],
        more_keys=[Key("dot", "faint", "no real rows nearby")] * bool(len(i)),
        summary=surface.summary,
    )


def arranged(curve: "Curve", lines: np.ndarray, centred: bool) -> np.ndarray:
    """Return lines in drawing order, starting from zero if ``centred``."""
    lines = lines[..., curve.axis.order]
    return lines - lines[..., :1] if centred else lines


def shift(curve: "Curve", centred: bool) -> float:
    """Return how far the average is lowered to start from zero."""
    return float(curve.average[curve.axis.order[0]]) if centred else 0.0


def y_extent(values: Sequence[Any], scale: float) -> tuple[float, float]:
    """Return a range holding the values, never so narrow that rounding error looks like shape."""
    every = np.concatenate([np.ravel(part) for part in values])
    low, high = np.nanmin(every), np.nanmax(every)
    spare = max(0.0, 0.01 * (scale or 1.0) - (high - low)) / 2
    below = min(spare, low) if low >= 0 else spare  # Nothing here is negative, so nor is the axis.
    return float(low - below), float(high + 2 * spare - below)


def feature_axis(curve: "Curve") -> tuple[Axis, float]:
    """Return the x-axis, and where a missing value is drawn on it: NaN if nowhere."""
    axis = _grid_axis(curve.axis)
    if curve.missing is None:
        return axis, np.nan
    beside = axis.value(1.11)
    clear = [(at, text) for at, text in axis.ticks if axis.share(at) < 0.96]
    return replace(
        axis, end=axis.value(1.2), ticks=[*clear, (beside, MISSING)], units="slots"
    ), beside


def locate(curve: "Curve", place: float) -> float:
    """Return where a place on the column's axis is drawn: NaN if nowhere."""
    return feature_axis(curve)[1] if np.isnan(place) else curve.axis.locate(place)


def lines_through(
    curve: "Curve", centred: bool, x: Sequence[float], y: Sequence[float]
) -> np.ndarray:
    """Return which ICE lines pass through a box on the chart, as they are drawn."""
    grid, lines = curve.axis.x, arranged(curve, np.asarray(curve.ice), centred)
    if _is_apart(curve.axis):
        heights = lines[:, (grid + 0.3 >= x[0]) & (grid - 0.3 <= x[1])]
        return np.count_nonzero((heights >= y[0]) & (heights <= y[1]), axis=1) > 0
    if x[1] < grid[0] or x[0] > grid[-1]:
        return np.zeros(len(lines), dtype=bool)
    at = np.interp([*x, *grid[(grid > x[0]) & (grid < x[1])]], grid, np.arange(len(grid)))
    below, share = np.floor(at).astype(int), at % 1
    heights = lines[:, below] * (1 - share) + lines[:, np.ceil(at).astype(int)] * share
    return (heights.max(axis=1) >= y[0]) & (heights.min(axis=1) <= y[1])


def _grid_axis(axis: "GridAxis") -> Axis:
    if axis.kind == "category" or not len(axis.x):
        return Axis.names(axis.title, axis.labels)
    drawn = Axis(axis.title, axis.edges[0], axis.edges[-1], axis.ticks())
    if axis.by_rank or axis.kind not in ("number", "date"):
        return replace(drawn, units="slots")
    return replace(drawn, units="date") if axis.kind == "date" else drawn


def is_dotted(axis: "GridAxis") -> bool:
    return axis.kind == "category" or len(axis.x) == 1


def _is_apart(axis: "GridAxis") -> bool:
    return len(axis.x) == 1 or (is_dotted(axis) and len(axis.x) > _MOST_JOINED_LEVELS)


def _average(
    curve: "Curve", heights: np.ndarray, tone: Tone, label: str = "", small: bool = False
) -> Mark:
    x = curve.axis.x
    if is_dotted(curve.axis):
        area = (70 if len(x) <= _MOST_JOINED_LEVELS else 30) / (5 if small else 1)
        return Dots(x, heights, area=area, tone=tone, label=label)
    return Line(x, heights, width=1.8 if small else 3.5, tone=tone, label=label)


def along(axis: "GridAxis", lines: np.ndarray, **style: Any) -> Line:
    """Return lines along the axis; or, where its points stand apart, a dash for each."""
    if not _is_apart(axis):
        return Line(axis.x, lines, **style)
    x, y = np.broadcast_to(axis.x, lines.shape).ravel(), lines.ravel()
    return rules(x - 0.3, y, x + 0.3, y, **style)


def _some_rows(curve: "Curve", centred: bool, most: int, **style: Any) -> list[Mark]:
    if curve.ice is None:
        return []
    lines = arranged(curve, evenly_spaced(curve.ice, most), centred)
    style = {"width": 0.7, "opacity": 0.3, "label": count_of(len(lines), "row"), **style}
    style.setdefault("stand_in", partial(_middle_rows, curve, centred, None, tone=style["tone"]))
    return [along(curve.axis, lines, **style)]


def _middle_rows(curve: "Curve", centred: bool, spread: np.ndarray | None, **style: Any) -> Mark:
    """Return the band that holds eight in ten of the rows' lines."""
    if spread is None or centred:
        spread = np.quantile(arranged(curve, np.asarray(curve.ice), centred), [0.1, 0.9], axis=0)
    x, (low, high) = curve.axis.x, spread
    if is_dotted(curve.axis):
        return rules(x, low, x, high, width=7, opacity=0.16, **style)
    return description.band(x, low, high, opacity=0.16, **style)


def _above_histogram(
    axis: "GridAxis", title: str, extent: tuple[float, float], share: float
) -> tuple[Axis, Bars]:
    """Return a y-axis whose lowest ``share`` is given to the histogram, and that."""
    pad = 0.04 * (extent[1] - extent[0])
    low, high = extent[0] - pad, extent[1] + pad
    height = (high - low) * share / (1 - share)
    base, gap = low - height, 0.15 * np.diff(axis.edges) * is_dotted(axis)
    left, right, top = axis.edges[:-1] + gap, axis.edges[1:] - gap, base + axis.heights * height
    histogram = Bars(left, base, right, top, tone="faint", pinned=True)
    return Axis(title, base, high, number_ticks(low, high, 6)), histogram
