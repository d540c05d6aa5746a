"""Draws any chart with Matplotlib: for ``plot()``, rich reprs and saved notebooks."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, blended_transform_factory

from pdlime_widgets.charts.description import (
    COLORS,
    Area,
    Axis,
    Bars,
    Cells,
    Chart,
    Dots,
    Image,
    Key,
    Line,
    Mark,
    ShadedDots,
)
from pdlime_widgets.charts.shared_axes import legend_entries, place_chart

_POINTS_PER_PIXEL = 0.75
_CJK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "IPAexGothic")
_MAX_PER_ROW = 4
_THUMBNAILS_PER_ROW = 6
_LEGEND_WIDTH, _LEGEND_GAP = 104, 8  # In characters.
_LEGEND_STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--"},
    "dot": {"linestyle": "", "marker": "o"},
    "ring": {"linestyle": "", "marker": "o", "fillstyle": "none"},
    "area": {"linestyle": "", "marker": "s"},
}


def plot(charts: Sequence[Chart], ax: Axes | None) -> Axes:
    """Draw the charts on ``ax``, or in a new figure. Several charts divide it into a grid."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=_figure_size(charts), layout="constrained").add_subplot()
    if len(charts) == 1:
        return draw(charts[0], ax)
    columns, rows = min(len(charts), _MAX_PER_ROW), math.ceil(len(charts) / _MAX_PER_ROW)
    ax.set_axis_off()
    for position, chart in enumerate(charts):
        row, column = divmod(position, columns)
        cell = (column / columns, 1 - (row + 1) / rows, 0.95 / columns, 0.8 / rows)
        draw(chart, ax.inset_axes(cell)).title.set_fontsize(8)
    return ax


def figure_of(charts: Sequence[Chart], small: Sequence[Chart] = ()) -> Figure:
    """Return a figure with the charts two to a row, above rows of the ``small`` ones."""
    from matplotlib import pyplot

    rows = [charts[i : i + 2] for i in range(0, len(charts), 2)]
    heights = [max(_figure_size([chart])[1] for chart in row) for row in rows]
    thumbnails = [
        small[i : i + _THUMBNAILS_PER_ROW] for i in range(0, len(small), _THUMBNAILS_PER_ROW)
    ]
    heights += [1.3] * len(thumbnails)
    width = 6.5 * min(len(charts), 2)
    # A notebook can show a figure only once pyplot is loaded, and shows an open one twice.
    figure = pyplot.figure(figsize=(width, sum(heights)), layout="constrained")
    pyplot.close(figure)
    strips = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for i, (strip, row) in enumerate(zip(strips, [*rows, *thumbnails], strict=True)):
        columns = len(row) if i < len(rows) else _THUMBNAILS_PER_ROW
        for k, chart in enumerate(row):
            draw(chart, strip.add_subplot(1, columns, k + 1))
    return figure


def add_caption(figure: Figure, caption: str) -> None:
    figure.set_figheight(figure.get_figheight() + 0.17 * len(caption.splitlines()))
    figure.supxlabel(caption, x=0.01, ha="left", fontsize=9, **_literal_text())


def data_uri(charts: Sequence[Chart]) -> str:
    """Return the charts as an SVG picture in a data URI."""
    figure, buffer = Figure(figsize=_figure_size(charts), layout="constrained"), io.BytesIO()
    # Text stays text, so the reader's browser finds fonts that Matplotlib may lack.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "pdlime"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot(charts, figure.add_subplot())
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _figure_size(charts: Sequence[Chart]) -> tuple[float, float]:
    if len(charts) > 1:
        return 8.0, 2.4 * math.ceil(len(charts) / _MAX_PER_ROW)
    chart = charts[0]
    if chart.square and not chart.x.ticks:
        return 4.5, 4.5
    if chart.y.levels:
        # A color bar needs height for its title.
        fewest = 7 if any(isinstance(mark, Cells) for mark in chart.marks) else 3
        return 7.0, 1.2 + min(0.3 * max(len(chart.y.ticks), fewest), 12)
    return 7.0, 3.8 + 0.2 * max(_legend_layout(chart.keys)[2] - 2, 0)


def draw(chart: Chart, ax: Axes) -> Axes:
    """Draw one chart on the axes, beside whatever they already hold."""
    chart, x, y = place_chart(chart, ax)
    # The topmost mark is added first, so that it is what `ax.lines[0]` gives.
    for order, mark in reversed(list(enumerate(chart.marks))):
        _draw_mark(mark, chart, ax, {"alpha": mark.opacity, "zorder": 1 + order / len(chart.marks)})
    if chart.cursor is not None:
        ax.axvline(chart.cursor[0], color=COLORS["accent"], linewidth=0.9, zorder=2.1)
        ax.plot(*chart.cursor, "o", color=COLORS["accent"], markeredgecolor="white", zorder=2.2)
    _draw_axis(x, ax.xaxis, upright=sum(len(text) + 2 for _, text in x.ticks) > 80)
    _draw_axis(y, ax.yaxis, upright=False)
    # Autoscaling stays on, so that the limits also grow to hold what the user draws afterwards.
    ax.update_datalim([(chart.x.start, chart.y.start), (chart.x.end, chart.y.end)])
    ax.set_xlim(x.start, x.end, auto=None)
    ax.set_ylim(y.start, y.end, auto=None)
    ax.set_aspect("equal" if chart.square else "auto")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_visible(bool(chart.x.ticks or chart.y.ticks))
    rows = _draw_legend(legend_entries(ax), ax)
    if chart.title:
        title = _wrapped(chart.title, 60 if chart.x.ticks else 28)
        ax.set_title(title, fontsize=9, pad=5 + 14 * rows, **_literal_text())
    return ax


def _draw_mark(mark: Mark, chart: Chart, ax: Axes, style: dict[str, Any]) -> None:
    color = COLORS[mark.tone]
    match mark:
        case Line():
            style |= {"color": color, "linewidth": mark.width * _POINTS_PER_PIXEL}
            style["linestyle"] = "dashed" if mark.dashed else "solid"
            if np.ndim(mark.y) == 1:
                ax.plot(mark.x, mark.y, **style)
            else:
                lines = np.stack(np.broadcast_arrays(mark.x, mark.y), axis=-1)
                ax.add_collection(LineCollection(list(lines), **style))
        case Area():
            path = Path(np.column_stack(mark.points))  # A NaN starts another loop.
            ax.add_artist(PathPatch(path, facecolor=color, linewidth=0, **style))
        case Bars():
            x0, y0, x1, y1 = mark.corners
            colors = [COLORS[tone] for tone in mark.tones] if mark.tones else color
            if mark.pinned:
                height = chart.y.end - chart.y.start
                share = Affine2D().translate(0, -chart.y.start).scale(1, 1 / height)
                style["transform"] = blended_transform_factory(ax.transData, share + ax.transAxes)
            ax.bar(x0, y1 - y0, x1 - x0, y0, align="edge", color=colors, **style)
        case ShadedDots():
            ax.scatter(mark.x, mark.y, 9, mark.colors(mark.values), linewidths=0, **style)
        case Dots():
            x, y, area = mark.drawn
            widths = 2 * np.sqrt(area / np.pi) * _POINTS_PER_PIXEL
            if np.ndim(mark.area):
                # As vectors, dots of many sizes would each need an outline: megabytes in all.
                ax.scatter(x, y, widths**2, color, linewidths=0, rasterized=True, **style)
            elif len(x):
                style |= {"fillstyle": "none"} if mark.hollow else {"markeredgewidth": 0}
                ax.plot(x, y, "o", color=color, markersize=widths[0], **style)
        case Cells():
            ramp = LinearSegmentedColormap.from_list("ramp", list(mark.ramp))
            style |= {"cmap": ramp, "vmin": mark.extent[0], "vmax": mark.extent[1]}
            mesh = ax.pcolormesh(mark.x, mark.y, mark.values.T, rasterized=True, **style)
            ax.figure.colorbar(mesh, ax=ax).set_label(_wrapped(mark.label, 36), **_literal_text())
        case Image():
            extent = (chart.x.start, chart.x.end, chart.y.start, chart.y.end)
            ax.imshow(mark.shown, extent=extent, interpolation="nearest", **style)


def _draw_axis(axis: Axis, target: Any, *, upright: bool) -> None:
    target.set_ticks(
        [tick for tick, _ in axis.ticks],
        [_wrapped(text, 44) for _, text in axis.ticks],
        rotation=90 * upright,
        fontsize="x-small" if len(axis.ticks) > 20 else None,
        **_literal_text(),
    )
    target.set_label_text(
        _wrapped(axis.title, 80 if target.axis_name == "x" else 36), **_literal_text()
    )


def _draw_legend(keys: Sequence[Key], ax: Axes) -> int:
    """Draw the legend above the axes, and return how many lines of text it takes."""
    if not keys:
        return 0
    handles = [Line2D([], [], color=COLORS[key.tone], **_LEGEND_STYLES[key.shape]) for key in keys]
    corner: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    labels, columns, rows = _legend_layout(keys)
    legend = ax.legend(handles, labels, ncols=columns, frameon=False, fontsize=8, **corner)
    for text in legend.get_texts():
        text.set(**_literal_text())
    return rows


def _legend_layout(keys: Sequence[Key]) -> tuple[list[str], int, int]:
    """Return the wrapped labels, the number of columns, and the number of lines of text."""
    labels = [_wrapped(key.label, _LEGEND_WIDTH - _LEGEND_GAP) for key in keys]
    widest = max((len(label) * (1 if label.isascii() else 2) for label in labels), default=0)
    columns = min(max(_LEGEND_WIDTH // (widest + _LEGEND_GAP), 1), _MAX_PER_ROW)
    breaks = sum(label.count("\n") for label in labels)
    return labels, columns, math.ceil(len(labels) / columns) + breaks


@cache
def _installed_cjk_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]


def _literal_text() -> dict[str, Any]:
    """Return text options that show dollar signs as typed, and give Japanese a font."""
    return {
        "parse_math": False,
        "family": [*matplotlib.rcParams["font.family"], *_installed_cjk_fonts()],
    }


def _wrapped(text: str, width: int) -> str:
    """Wrap text to a width. Text that is not ASCII wraps sooner, as it may have wide letters."""
    return textwrap.fill(text, width if text.isascii() else width * 2 // 3)
