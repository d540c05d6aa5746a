"""Fits a chart onto Matplotlib axes that already hold something, or that share an axis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pdlime_widgets.charts.description import Axis, Chart, Key, Mark
from pdlime_widgets.core.ticks import Ticks, date_ticks, number_ticks

Name = Literal["x", "y"]


class _Record(Artist):
    """An invisible note of a chart that was drawn. Clearing the axes removes it with the marks."""

    def __init__(self, given: Chart, placed: Chart) -> None:
        super().__init__()
        self.given = {"x": given.x, "y": given.y}
        self.placed = {"x": placed.x, "y": placed.y}
        self.keys = given.keys
        self.set(visible=False, in_layout=False)


def _records(axes: Sequence[Axes]) -> list[_Record]:
    return [child for ax in axes for child in ax.get_children() if isinstance(child, _Record)]


def _sharing(ax: Axes, name: Name) -> list[Axes]:
    return (ax.get_shared_x_axes() if name == "x" else ax.get_shared_y_axes()).get_siblings(ax)


def place(chart: Chart, ax: Axes) -> tuple[Chart, Axis, Axis]:
    """Return the chart as it must be drawn, and an x-axis and a y-axis that hold everything.

    A place on an axis can mean only one thing. So a chart whose levels differ from those that are
    there already is moved to lie beside them.
    """
    placed = _moved(_moved(chart, "x", _shift(chart.x, ax, "x")), "y", _shift(chart.y, ax, "y"))
    used = {name: _used_limits(ax, name) for name in ("x", "y")}
    ax.add_artist(_Record(chart, placed))
    return placed, _whole_axis(ax, "x", used["x"]), _whole_axis(ax, "y", used["y"])


def keys_on(ax: Axes) -> list[Key]:
    """Return the keys of all the charts that have been placed on the axes."""
    records = _records([ax])
    keys = [key for record in records for key in record.keys]
    return keys if len(records) == 1 else list(dict.fromkeys(keys))


def _used_limits(ax: Axes, name: Name) -> tuple[float, float] | None:
    sharing = _sharing(ax, name)
    if not _records(sharing) and not any(one.has_data() for one in sharing):
        return None
    return ax.get_xlim() if name == "x" else ax.get_ylim()


def _shift(axis: Axis, ax: Axes, name: Name) -> float:
    records = _records(_sharing(ax, name))
    for record in records:
        if _coincide(axis, record.given[name]):
            return record.placed[name].start - record.given[name].start
    if not records:
        return 0.0
    taken = max(max(record.placed[name].start, record.placed[name].end) for record in records)
    return taken - min(axis.start, axis.end)


def _coincide(a: Axis, b: Axis) -> bool:
    """Return whether each place means the same on both axes."""
    if a.units != b.units:
        return False
    return a.units != "slots" or (a.start, a.end, a.ticks) == (b.start, b.end, b.ticks)


def _moved(chart: Chart, name: Name, shift: float) -> Chart:
    if not shift:
        return chart

    def moved(mark: Mark) -> Mark:
        fields = [field for field in (name, f"{name}0", f"{name}1") if hasattr(mark, field)]
        return replace(mark, **{field: np.add(getattr(mark, field), shift) for field in fields})

    axis = chart.x if name == "x" else chart.y
    ticks = [(at + shift, text) for at, text in axis.ticks]
    axis = replace(axis, start=axis.start + shift, end=axis.end + shift, ticks=ticks)
    x, y = (axis, chart.y) if name == "x" else (chart.x, axis)
    return replace(chart, x=x, y=y, marks=list(map(moved, chart.marks)))


def _whole_axis(ax: Axes, name: Name, used: tuple[float, float] | None) -> Axis:
    own = [record.placed[name] for record in _records([ax])]
    axis = replace(own[-1], title="; ".join(dict.fromkeys(one.title for one in own if one.title)))
    if used is None:
        return axis
    low, high = min(*used, axis.start, axis.end), max(*used, axis.start, axis.end)
    start, end = (low, high) if axis.start < axis.end else (high, low)
    ticks = _whole_ticks(_records(_sharing(ax, name)), name, low, high)
    return replace(axis, start=start, end=end, ticks=ticks)


def _whole_ticks(records: Sequence[_Record], name: Name, low: float, high: float) -> Ticks:
    axes = [record.placed[name] for record in records]
    units = {axis.units for axis in axes}
    for axis in axes:
        if sorted((axis.start, axis.end)) == [low, high] and len(units) == 1:
            return axis.ticks
    if units == {"number"} and any(axis.ticks for axis in axes):
        return number_ticks(low, high, 6)
    if units == {"date"}:
        return date_ticks(low, high)
    return sorted({tick for axis in axes for tick in axis.ticks})
