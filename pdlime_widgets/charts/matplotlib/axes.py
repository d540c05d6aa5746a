"""Draws one chart on Matplotlib axes."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, blended_transform_factory

from pdlime_widgets.charts.description import (
    Area,
    Axis,
    Bars,
    Cells,
    Chart,
    Dots,
    Image,
    Label,
    Line,
    Mark,
    Shaded,
    ShadedDots,
)
from pdlime_widgets.charts.matplotlib.frame import (
    LABEL_OFFSET,
    AxisTicks,
    FittedLegend,
    Frame,
    frames,
)
from pdlime_widgets.charts.matplotlib.shared_axes import n_charts_on, place_chart
from pdlime_widgets.charts.matplotlib.style import Style
from pdlime_widgets.charts.matplotlib.text import families, literal

_MOST_VECTOR_DOTS, _MOST_VECTOR_DOTS_ON_A_PAGE = 50_000, 1_000
_MARKERS_PER_LINE = 6
_LABEL_PLACES = {
    "left": (-1, "right"),
    "center": (0, "center"),
    "right": (1, "left"),
    "across": (0, "left"),
}


def draw(chart: Chart, ax: Axes, style: Style | None = None, *, with_legend: bool = True) -> Axes:
    """Draw one chart on the axes, beside whatever they already hold."""
    style = style or Style.of_user([chart], ax, n_charts_on(ax))
    chart, x, y = place_chart(chart, ax)
    # The topmost mark is added first, so that it is what `ax.lines[0]` gives. All of them lie above
    # a grid, and below any line that the user adds.
    for order, mark in reversed(list(enumerate(chart.marks))):
        options = {"alpha": mark.opacity, "zorder": 1.55 + 0.4 * order / len(chart.marks)}
        _draw_mark(mark, chart, ax, style, options)
    if chart.cursor is not None:
        color = style.colors["accent"]
        ax.axvline(chart.cursor[0], color=color, linewidth=0.9, zorder=2.1)
        ax.plot(*chart.cursor, "o", color=color, markeredgecolor=style.paper, zorder=2.2)
    # Autoscaling stays on, so that the limits also grow to hold what the user draws afterwards.
    ax.update_datalim([(chart.x.start, chart.y.start), (chart.x.end, chart.y.end)])
    ax.set_xlim(x.start, x.end, auto=None)
    ax.set_ylim(y.start, y.end, auto=None)
    ax.set_aspect("equal" if chart.square else "auto")
    _hide_spines(chart, ax)

    labels = {_draw_label(label, ax, style): label for label in chart.labels}
    handles = style.legend_handles(chart) if with_legend else {}
    entries = [(key.label, handle) for key, handle in handles.items()]
    for earlier in frames(ax):
        listed = [(label, handle.get_color()) for label, handle in earlier.legend.entries]
        entries = [(label, one) for label, one in entries if (label, one.get_color()) not in listed]
        entries, labels = [*earlier.legend.entries, *entries], {**earlier.labels, **labels}
        earlier.legend.remove(ax)
        earlier.remove()
    color_bar = None if chart.shaded is None else _draw_color_bar(chart.shaded, ax, style)
    frame = Frame(
        ax,
        x,
        y,
        title=chart.title,
        labels=labels,
        legend=FittedLegend(entries),
        color_bar=color_bar,
    )
    frame.fit(is_laid_out=ax.figure.get_layout_engine() is None or ax.get_subplotspec() is None)
    return ax


def _hide_spines(chart: Chart, ax: Axes) -> None:
    """Hide the lines around the axes that carry no scale."""
    if not (chart.x.ticks or chart.y.ticks):
        ax.spines[:].set_visible(False)
    elif not (matplotlib.rcParams["xtick.top"] or matplotlib.rcParams["ytick.right"]):
        ax.spines[["top", "right"]].set_visible(False)
        if chart.y.levels and not isinstance(chart.shaded, Cells):
            ax.spines["left"].set_visible(False)
            ax.tick_params(axis="y", length=0)


def _draw_mark(mark: Mark, chart: Chart, ax: Axes, style: Style, options: dict[str, Any]) -> None:
    color = style.colors[mark.tone]
    if mark.label and not isinstance(mark, Shaded):  # For a legend that the user makes.
        options["label"] = mark.label.replace("$", r"\$")
    match mark:
        case Line() if np.ndim(mark.y) == 1:
            ax.plot(mark.x, mark.y, **style.line(mark), **_markers(mark, chart, style), **options)
        case Line():
            lines = np.stack(np.broadcast_arrays(mark.x, mark.y), axis=-1)
            ax.add_collection(LineCollection(list(lines), **style.line(mark), **options))
        case Area():
            path = Path(np.column_stack(mark.points))  # A NaN starts another loop.
            ax.add_artist(PathPatch(path, facecolor=color, linewidth=0, **options))
        case Bars():
            x0, y0, x1, y1 = mark.corners
            colors = [style.colors[tone] for tone in mark.tones] if mark.tones else color
            if mark.pinned:
                height = chart.y.end - chart.y.start
                share = Affine2D().translate(0, -chart.y.start).scale(1, 1 / height)
                options["transform"] = blended_transform_factory(ax.transData, share + ax.transAxes)
            ax.bar(x0, y1 - y0, x1 - x0, y0, align="edge", color=colors, linewidth=0, **options)
        case Dots():
            _draw_dots(mark, ax, style, options)
        case Cells():
            # A thin edge closes the seams that PDF viewers show between cells.
            options |= {"edgecolors": "face", "linewidth": 0.3, "rasterized": style.for_page}
            ax.pcolormesh(mark.x, mark.y, mark.values.T, **_color_scale(mark, style), **options)
        case Image():
            extent = (chart.x.start, chart.x.end, chart.y.start, chart.y.end)
            ax.imshow(mark.shown, extent=extent, origin="upper", interpolation="nearest", **options)


def _markers(line: Line, chart: Chart, style: Style) -> dict[str, Any]:
    """Return the options that put a few of its series' markers on a line, unless it has dots."""
    dots = (mark for mark in chart.marks if isinstance(mark, Dots) and mark.tone == line.tone)
    if line.tone not in style.markers or not line.label or any(np.size(m.x) > 1 for m in dots):
        return {"marker": ""}
    step = max(len(line.y) // _MARKERS_PER_LINE, 1)
    first = 3 * list(style.markers).index(line.tone) % step  # Lines that coincide all stay in view.
    marker = style.markers[line.tone]
    return {"marker": marker, "markevery": (first, step), "markersize": style.diameters(30)}


def _draw_dots(mark: Dots, ax: Axes, style: Style, options: dict[str, Any]) -> None:
    x, y, area = mark.drawn
    most = _MOST_VECTOR_DOTS_ON_A_PAGE if style.for_page else _MOST_VECTOR_DOTS
    options["rasterized"] = len(x) > most
    if isinstance(mark, ShadedDots):
        options |= _color_scale(mark, style)
        ax.scatter(x, y, style.diameters(area[:1]) ** 2, mark.values, linewidths=0, **options)
    elif np.ndim(mark.area):
        options["rasterized"] |= style.for_page  # Each size would need an outline: megabytes.
        ax.scatter(
            x, y, style.diameters(area) ** 2, style.colors[mark.tone], linewidths=0, **options
        )
    elif len(x):
        ax.plot(x, y, **style.dots(mark, area[0]), **options)


def _color_scale(mark: Shaded, style: Style) -> dict[str, Any]:
    return {"cmap": style.colormap(mark), "norm": matplotlib.colors.Normalize(*mark.extent)}


def _draw_color_bar(mark: Shaded, ax: Axes, style: Style) -> tuple[Text, str]:
    """Draw the bar beside the axes, and return the artist of its title, and that title."""
    scale = ScalarMappable(**_color_scale(mark, style))
    bar = ax.figure.colorbar(scale, ax=ax, aspect=32, pad=0.03, fraction=0.06)
    bar.ax.spines[:].set_visible(False)
    if mark.notation:
        AxisTicks(bar.ax.yaxis, Axis.numbers("", *mark.extent, mark.notation), "y")
    else:
        bar.set_ticks(mark.extent, labels=mark.ends, family=families(), **literal(*mark.ends))
        bar.ax.tick_params(which="both", length=0)
        if mark.ends == ("low", "high"):  # The title fits between such short labels.
            bar.ax.yaxis.labelpad = (
                -1.5 * bar.ax.get_yticklabels()[0].get_fontproperties().get_size_in_points()
            )
    return bar.ax.yaxis.label, mark.label


def _draw_label(label: Label, ax: Axes, style: Style) -> Text:
    offset, align = _LABEL_PLACES[label.side]
    backing = {"facecolor": style.paper, "alpha": 0.75, "linewidth": 0, "pad": 1}
    return ax.annotate(
        label.text,
        (label.x, label.y),
        (offset * LABEL_OFFSET, 0),
        textcoords="offset points",
        ha=align,
        va="center",
        color=style.text_color(label.tone),
        family=families(),
        fontsize="small",
        bbox=backing if label.side == "center" else None,
        in_layout=False,
        **literal(label.text),
    )
