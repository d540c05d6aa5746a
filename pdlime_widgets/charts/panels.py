"""Makes the charts of one figure agree with each other: in their scales, colors and legend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pdlime_widgets.charts.description import SERIES, Axis, Bars, Cells, Chart, Key, Mark

Scale = tuple[str, str, str | None]
"""Where a chart shows its quantity ("x", "y" or "color"), and its title and notation there."""


def shared_scale(chart: Chart) -> Scale | None:
    """Return what a chart measures. Charts for which this is equal can share that scale."""
    if isinstance(cells := chart.shaded, Cells):
        return "color", cells.label, cells.notation
    name, axis = ("x", chart.x) if chart.y.levels else ("y", chart.y)
    return (name, axis.title, axis.notation) if axis.notation else None


def with_shared_scales(charts: Sequence[Chart]) -> list[Chart]:
    """Return the charts with one range for all those that measure the same quantity."""
    alike: dict[Scale | None, list[Chart]] = defaultdict(list)
    for chart in charts:
        alike[shared_scale(chart)].append(chart)
    return [
        chart
        if (scale := shared_scale(chart)) is None
        else _rescaled(chart, scale[0], alike[scale])
        for chart in charts
    ]


def _rescaled(chart: Chart, where: str, alike: Sequence[Chart]) -> Chart:
    if where == "color":
        ends = [end for other in alike if other.shaded for end in other.shaded.extent]
        extent = min(ends), max(ends)
        marks = [replace(m, extent=extent) if isinstance(m, Cells) else m for m in chart.marks]
        return replace(chart, marks=marks)
    if where == "x":
        start, end = min(other.x.start for other in alike), max(other.x.end for other in alike)
        return replace(chart, x=chart.x.spanning(start, end))
    axes = [other.y for other in alike]
    low, high = min(axis.value(axis.blank) for axis in axes), max(axis.end for axis in axes)
    blank = max(axis.blank for axis in axes)
    y_axis = replace(chart.y, blank=blank).spanning(low - (high - low) * blank / (1 - blank), high)
    return replace(
        chart, y=y_axis, marks=[_repinned(mark, chart.y, y_axis) for mark in chart.marks]
    )


def _repinned(mark: Mark, old: Axis, new: Axis) -> Mark:
    if not isinstance(mark, Bars) or not mark.pinned:
        return mark
    y0, y1 = (new.start + old.share(y) * (new.end - new.start) for y in (mark.y0, mark.y1))
    return replace(mark, y0=y0, y1=y1)


def with_common_tones(charts: Sequence[Chart]) -> tuple[list[Chart], bool]:
    """Give each group, class or model one color in all the charts, and say whether that worked.

    It fails if there are more of them than colors. Each chart then needs a legend of its own.
    """
    named = [{key.tone: key.label for key in chart.keys if key.tone in SERIES} for chart in charts]
    names = list(dict.fromkeys(name for by_tone in named for name in by_tone.values()))
    if len(names) > len(SERIES):
        return list(charts), False
    recolored = []
    for chart, by_tone in zip(charts, named, strict=True):
        tones = {tone: SERIES[names.index(name)] for tone, name in by_tone.items()}
        marks = [replace(mark, tone=tones.get(mark.tone, mark.tone)) for mark in chart.marks]
        recolored.append(replace(chart, marks=marks))
    return recolored, True


def common_keys(charts: Sequence[Chart]) -> list[tuple[str, Key]]:
    """Return the text and the sample of each entry in one legend for all the charts.

    A label is listed once, as a line if it is ever one. Labels of the same sample are joined.
    """
    samples: dict[tuple[str, str], Key] = {}
    for key in (key for chart in charts for key in chart.keys):
        if key.shape == "line" or (key.label, key.tone) not in samples:
            samples[key.label, key.tone] = key
    alike: dict[tuple[str, str], list[Key]] = defaultdict(list)
    for key in samples.values():
        alike[key.shape, key.tone].append(key)
    return [(" / ".join(key.label for key in keys), keys[0]) for keys in alike.values()]
