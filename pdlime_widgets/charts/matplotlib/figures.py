"""Makes Matplotlib figures of one chart or of many, in the size that ``rcParams`` ask for."""

import base64
import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from pdlime_widgets.charts.description import Cells, Chart
from pdlime_widgets.charts.matplotlib.axes import draw
from pdlime_widgets.charts.matplotlib.frame import NAMES_SHARE, FittedLegend, frames
from pdlime_widgets.charts.matplotlib.style import Style, is_default
from pdlime_widgets.charts.matplotlib.text import Ruler, families, is_truetype, literal
from pdlime_widgets.charts.matplotlib.ticks import least_gap
from pdlime_widgets.charts.panels import common_keys, shared_scale, with_common_tones

_MAX_PER_ROW, _THUMBNAILS_PER_ROW = 4, 6
# Sizes of a panel in a grid, in units of the font's size. One with names at its side is wider.
_PANEL_WIDTH, _LEAST_PANEL_WIDTH, _PANEL_HEIGHT, _WITH_NAMES = 18, 12, 16, 1.7


class _FittingLayout(ConstrainedLayoutEngine):
    """Constrained layout, which also fits the words again whenever the figure's size changes."""

    legend: FittedLegend | None = None
    _fitted_size: tuple[float, float] | None = None

    def execute(self, fig: Figure) -> Any:
        if (size := tuple(fig.get_size_inches())) != self._fitted_size:
            self._fitted_size = size
            if self.legend:
                self.legend.fit(fig, 0.95 * 72 * size[0])
            for is_laid_out in (False, True):
                if is_laid_out:
                    super().execute(fig)
                for ax in fig.axes:
                    for frame in frames(ax):
                        frame.fit(is_laid_out=is_laid_out)
        return super().execute(fig)


class TextFigure(Figure):
    """A figure whose PDF and SVG files hold text as text, which can be searched and edited."""

    def savefig(self, fname: Any, **options: Any) -> None:
        from matplotlib.backends.backend_pdf import PdfPages

        as_text: Any = {"svg.fonttype": "none"}
        # PdfPages embeds its fonts later, by the user's own setting.
        if not isinstance(fname, PdfPages) and all(map(is_truetype, self.findobj(Text))):
            as_text["pdf.fonttype"] = 42
        with matplotlib.rc_context(as_text):
            super().savefig(fname, **options)


def _new_figure(size: tuple[float, float], layout: _FittingLayout | None = None) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout=layout or _FittingLayout(), FigureClass=TextFigure)


def _em() -> float:
    """Return the font's size in inches."""
    return matplotlib.rcParams["font.size"] / 72


def _has_names(chart: Chart) -> bool:
    return chart.y.levels and not isinstance(chart.shaded, Cells)


def _height(chart: Chart, width: float, usual: float) -> float:
    """Return the height in inches that a chart needs. One with a row for each name has its own."""
    if chart.square and not chart.x.ticks:
        return min(width, usual)
    if not chart.y.levels:
        return usual
    ruler = Ruler(FontProperties(family=families(), size=matplotlib.rcParams["ytick.labelsize"]))
    small = ruler.resized(0.8 * ruler.size)
    names = [small.fitted(name, NAMES_SHARE * 72 * width, 3) for _, name in chart.y.ticks]
    row = max((2.8 if chart.shaded else 1.9) * ruler.size, 1.1 * least_gap(names, small)) / 72
    rows = max(abs(chart.y.end - chart.y.start), 3 if chart.shaded is None else 7)
    needed = min(rows * row, 90 * _em()) + _em() * (
        4.5 + 2 * bool(chart.keys) + 2 * bool(chart.title)
    )
    return needed if _has_names(chart) else max(needed, usual)


def _figure_size(charts: Sequence[Chart]) -> tuple[float, float]:
    width, height = matplotlib.rcParams["figure.figsize"]
    if not is_default("figure.figsize"):
        return width, max(height, _height(charts[0], width, height))
    if len(charts) > 1:
        return 8.0, 2.4 * math.ceil(len(charts) / _MAX_PER_ROW)
    return width, _height(charts[0], width, height)


def plot(charts: Sequence[Chart], ax: Axes | None, style: Style | None = None) -> Axes:
    """Draw the charts on ``ax``, or in a new figure. Several charts divide it into a grid."""
    if ax is None:
        ax = _new_figure(_figure_size(charts)).add_subplot()
    if len(charts) == 1:
        return draw(charts[0], ax, style)
    columns, rows = min(len(charts), _MAX_PER_ROW), math.ceil(len(charts) / _MAX_PER_ROW)
    ax.set_axis_off()
    for position, chart in enumerate(charts):
        row, column = divmod(position, columns)
        cell = (column / columns, 1 - (row + 1) / rows, 0.95 / columns, 0.8 / rows)
        draw(chart, ax.inset_axes(cell), style)
    return ax


def _grid_size(charts: Sequence[Chart], n_columns: int | None) -> tuple[int, float, list[float]]:
    """Return the number of columns, the figure's width, and each row's height, in inches."""
    n, (width, height) = len(charts), matplotlib.rcParams["figure.figsize"]
    is_wide = any(chart.y.levels or chart.shaded for chart in charts)
    unit = _em() * (_WITH_NAMES if is_wide else 1)
    if n_columns is None:
        most = 2 if is_wide else 3 if n < 10 else _MAX_PER_ROW
        if not is_default("figure.figsize"):
            most = min(max(int(width / unit / _LEAST_PANEL_WIDTH), 1), _MAX_PER_ROW)
        n_columns = math.ceil(n / math.ceil(n / most))  # As few rows, with fewer gaps.
    n_columns = min(n_columns, n)
    if n == 1:
        width, height = _figure_size(charts)
        return 1, width, [height]
    rows = [charts[i : i + n_columns] for i in range(0, n, n_columns)]
    usual = _em() * (_PANEL_HEIGHT + 4 * is_wide + 2 * any(chart.title for chart in charts))
    if is_default("figure.figsize"):
        width = max(width, n_columns * _PANEL_WIDTH * unit)
    else:
        usual = max(0.8 * usual, height / len(rows))
    heights = [max(usual, *(_height(one, width / n_columns, usual) for one in row)) for row in rows]
    return n_columns, width, heights


def grid(charts: Sequence[Chart], n_columns: int | None, *, share: bool) -> Figure:
    """Return a figure with a panel for each chart, and one legend.

    With ``share``, the axes that measure the same quantity are linked.
    """
    charts, has_one_legend = with_common_tones(charts)
    n_columns, width, heights = _grid_size(charts, n_columns)
    layout = _FittingLayout()
    figure = _new_figure((width, sum(heights)), layout)
    cells = figure.add_gridspec(len(heights), n_columns, height_ratios=heights)
    places = [cells[k] for k in range(len(charts))]
    if len({(chart.y.levels, chart.shaded is None) for chart in charts}) > 1:
        # Each row is laid out alone, or one panel's names would narrow its whole column.
        rows = [cells[row, :].subgridspec(1, n_columns) for row in range(len(heights))]
        places = [rows[k // n_columns][k % n_columns] for k in range(len(charts))]
    axes = list(map(figure.add_subplot, places))
    style = Style.of_user(charts, axes[0])
    scales = [shared_scale(chart) if share else None for chart in charts]
    for k, (chart, ax, scale) in enumerate(zip(charts, axes, scales, strict=True)):
        is_shared_y = scale is not None and scale[0] == "y"
        if is_shared_y and k % n_columns and scales[k - 1] == scale:
            ax.tick_params(labelleft=False)
            draw(
                replace(chart, y=replace(chart.y, title="")),
                ax,
                style,
                with_legend=not has_one_legend,
            )
        else:
            draw(chart, ax, style, with_legend=not has_one_legend)
    for k, (ax, scale) in enumerate(zip(axes, scales, strict=True)):
        if scale is not None and scale[0] in ("x", "y") and (first := scales.index(scale)) < k:
            (ax.sharey if scale[0] == "y" else ax.sharex)(axes[first])

    handles = {key: one for chart in charts for key, one in style.legend_handles(chart).items()}
    if has_one_legend and handles:
        layout.legend = FittedLegend([(text, handles[key]) for text, key in common_keys(charts)])
        layout.legend.fit(figure, 0.95 * 72 * width)
        if is_default("figure.figsize"):
            figure.set_figheight(sum(heights) + layout.legend.height(0.95 * 72 * width) / 72)
    return figure


def figure_of(charts: Sequence[Chart], small: Sequence[Chart] = ()) -> Figure:
    """Return a closed figure with the charts two to a row, above rows of the ``small`` ones."""
    from matplotlib import pyplot

    width, n_columns = matplotlib.rcParams["figure.figsize"][0], min(max(len(charts), 1), 2)
    if is_default("figure.figsize"):
        width *= n_columns
    elif width < 2 * _LEAST_PANEL_WIDTH * _WITH_NAMES * _em():
        n_columns = 1
    per_row = min(_THUMBNAILS_PER_ROW, max(int(width / _em() / 7), 1))
    rows = [charts[i : i + n_columns] for i in range(0, len(charts), n_columns)]
    heights = [max(_height(one, width / len(row), 27 * _em()) for one in row) for row in rows]
    thumbnails = [small[i : i + per_row] for i in range(0, len(small), per_row)]
    heights = [*heights, *[9 * _em()] * len(thumbnails)] or [_em()]
    # A notebook can show a figure only once pyplot is loaded, and shows an open one twice.
    figure = _new_figure((width, sum(heights)))
    pyplot.close(figure)
    strips = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for i, (strip, row) in enumerate(zip(strips, [*rows, *thumbnails], strict=False)):
        for k, chart in enumerate(row):
            draw(chart, strip.add_subplot(1, len(row) if i < len(rows) else per_row, k + 1))
    return figure


def add_caption(figure: Figure, caption: str) -> None:
    font = FontProperties(family=families(), size="small")
    lines = [Ruler(font).wrapped(line, 70 * figure.get_figwidth()) for line in caption.splitlines()]
    caption = "\n".join(lines)
    figure.set_figheight(figure.get_figheight() + Ruler(font).height(caption) / 72)
    figure.supxlabel(caption, x=0.01, ha="left", fontproperties=font, **literal(caption))


def data_uri(charts: Sequence[Chart]) -> str:
    """Return the charts as an SVG picture in a data URI. It looks like the page that shows it."""
    page: Any = {"svg.hashsalt": "pdlime"}
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", page]), warnings.catch_warnings():
        # Text stays text, so the reader's browser finds fonts that Matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        height = _height(charts[0], 7.0, 3.9)
        if len(charts) > 1:
            height = 2.2 * math.ceil(len(charts) / _MAX_PER_ROW)
        figure = TextFigure(figsize=(7.0, height), layout="constrained")
        plot(charts, figure.add_subplot(), Style())
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
