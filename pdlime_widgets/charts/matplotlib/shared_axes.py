"""Fits a chart onto Matplotlib axes that already hold something, or that share an axis.

The limits and ticks grow to cover everything. A coordinate can mean only one thing, so a chart
whose levels differ from those on the axis is moved to lie beside them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pdlime_widgets.charts.description import Axis, Chart, Mark
from pdlime_widgets.charts.ticks import Notation, Ticks, date_ticks

AxisName = Literal["x", "y"]


class _Record(Artist):
    """An invisible artist that remembers a chart's axes, as given and as placed.

    It is stored among the artists so that clearing the axes removes it together with the marks.
    """

    def __init__(self, given: Chart, placed: Chart) -> None:
        super().__init__()
        self.given = {"x": given.x, "y": given.y}
        self.placed = {"x": placed.x, "y": placed.y}
        self.set(visible=False, in_layout=False)


def _records(axes: Sequence[Axes]) -> list[_Record]:
    return [child for ax in axes for child in ax.get_children() if isinstance(child, _Record)]


def _axes_sharing(ax: Axes, name: AxisName) -> list[Axes]:
    return (ax.get_shared_x_axes() if name == "x" else ax.get_shared_y_axes()).get_siblings(ax)


def place_chart(chart: Chart, ax: Axes) -> tuple[Chart, Axis, Axis]:
    """Return the chart as it must be drawn, and an x-axis and a y-axis that hold everything."""
    placed = _moved(
        _moved(chart, "x", _offset_for(chart.x, ax, "x")), "y", _offset_for(chart.y, ax, "y")
    )
    used = {name: _used_limits(ax, name) for name in ("x", "y")}
    ax.add_artist(_Record(chart, placed))
    return placed, _combined_axis(ax, "x", used["x"]), _combined_axis(ax, "y", used["y"])


def n_charts_on(ax: Axes) -> int:
    return len(_records([ax]))


def _used_limits(ax: Axes, name: AxisName) -> tuple[float, float] | None:
    """Return the limits of an axis, or None if nothing has been drawn along it yet."""
    sharing = _axes_sharing(ax, name)
    if not _records(sharing) and not any(other.has_data() for other in sharing):
        return None
    return ax.get_xlim() if name == "x" else ax.get_ylim()


def _offset_for(axis: Axis, ax: Axes, name: AxisName) -> float:
    """Return how far to move a chart: onto an earlier one with a like axis, or else past all."""
    records = _records(_axes_sharing(ax, name))
    for record in records:
        if _same_meaning(axis, record.given[name]):
            return record.placed[name].start - record.given[name].start
    if not records:
        return 0.0
    taken = max(max(record.placed[name].start, record.placed[name].end) for record in records)
    return taken - min(axis.start, axis.end)


def _same_meaning(a: Axis, b: Axis) -> bool:
    """Return whether each coordinate means the same on both axes."""
    if a.units != b.units:
        return False
    return a.units != "slots" or (a.start, a.end, a.ticks) == (b.start, b.end, b.ticks)


def _moved(chart: Chart, name: AxisName, shift: float) -> Chart:
    if not shift:
        return chart

    def moved(mark: Mark) -> Mark:
        fields = [field for field in (name, f"{name}0", f"{name}1") if hasattr(mark, field)]
        return replace(mark, **{field: np.add(getattr(mark, field), shift) for field in fields})

    axis = chart.x if name == "x" else chart.y
    ticks = [(tick + shift, text) for tick, text in axis.ticks]
    axis = replace(axis, start=axis.start + shift, end=axis.end + shift, ticks=ticks)
    x, y = (axis, chart.y) if name == "x" else (chart.x, axis)
    labels = [label._replace(**{name: getattr(label, name) + shift}) for label in chart.labels]
    return replace(chart, x=x, y=y, marks=list(map(moved, chart.marks)), labels=labels)


def _combined_axis(ax: Axes, name: AxisName, used: tuple[float, float] | None) -> Axis:
    """Return the newest chart's axis, extended to cover the limits that are already in use."""
    placed = [record.placed[name] for record in _records([ax])]
    axis = replace(
        placed[-1], title="; ".join(dict.fromkeys(other.title for other in placed if other.title))
    )
    if used is None:
        return axis
    low, high = min(*used, axis.start, axis.end), max(*used, axis.start, axis.end)
    start, end = (low, high) if axis.start < axis.end else (high, low)
    records = _records(_axes_sharing(ax, name))
    notations = {record.placed[name].notation for record in records}
    if notations == {"percent", "points"}:
        axis = replace(axis, notation="percent")
    elif len(notations) > 1:
        notation: Notation | None = None if None in notations else "plain"
        axis = replace(axis, notation=notation, title=axis.title.replace(" (points)", ""))
    ticks = _combined_ticks(records, name, low, high)
    blank = axis.blank * ((start, end) == (axis.start, axis.end))
    least_step = min(record.placed[name].least_step for record in records)
    return replace(axis, start=start, end=end, ticks=ticks, blank=blank, least_step=least_step)


def _combined_ticks(records: Sequence[_Record], name: AxisName, low: float, high: float) -> Ticks:
    axes = [record.placed[name] for record in records]
    units = {axis.units for axis in axes}
    for axis in axes:
        if sorted((axis.start, axis.end)) == [low, high] and len(units) == 1:
            return axis.ticks
    if units == {"number"} and any(axis.ticks for axis in axes):
        return replace(axes[-1], blank=0).spanning(low, high).ticks
    if units == {"date"}:
        return date_ticks(low, high)
    return sorted({tick for axis in axes for tick in axis.ticks})
