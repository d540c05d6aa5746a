"""Fits a chart's ticks, titles and legend to the size of its axes. All lengths are in points.

They are fitted again when a figure of ours is resized, except for any that the user has replaced.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from pdlime_widgets.charts.description import Axis, Label
from pdlime_widgets.charts.matplotlib import ticks
from pdlime_widgets.charts.matplotlib.style import is_default, setting
from pdlime_widgets.charts.matplotlib.text import Ruler, families, literal

NAMES_SHARE = 0.4
"""The most of a panel's width that the names along its y-axis may take."""

LABEL_OFFSET = 3.0
_HANDLE_LENGTH, _HANDLE_PAD, _COLUMN_GAP = 1.5, 0.5, 1.2  # In units of the font's size.


class FittedLegend:
    """A legend in as few rows as fit: above some axes, or at the foot of a figure."""

    def __init__(self, entries: Sequence[tuple[str, Line2D]]) -> None:
        self.entries = entries
        self._font = FontProperties(family=families(), size=setting("legend.fontsize", "small"))
        self._may_shrink = is_default("legend.fontsize")
        self._options = {
            "frameon": setting("legend.frameon", False),
            "labelcolor": setting("legend.labelcolor", matplotlib.rcParams["text.color"]),
        }
        self._layout: tuple[list[str], int, float] | None = None
        self._legend: Legend | None = None
        self._spacer: Axes | None = None

    def layout(self, width: float) -> tuple[list[str], int, float]:
        """Return the labels, wrapped, the number of columns, and the font's size."""
        ruler = Ruler(self._font)
        labels, n_columns = self._columns(ruler, width)
        if len(labels) > 2 * n_columns and self._may_shrink:
            ruler = ruler.resized(min(max(0.8 * ruler.size, ticks.SMALLEST_FONT), ruler.size))
            labels, n_columns = self._columns(ruler, width)
        return labels, n_columns, ruler.size

    def _columns(self, ruler: Ruler, width: float) -> tuple[list[str], int]:
        n = len(self.entries)
        handle = (_HANDLE_LENGTH + _HANDLE_PAD) * ruler.size
        labels = [ruler.fitted(label, width - handle, 3) for label, _ in self.entries]
        for rows in range(1, n + 1):
            n_columns = -(-n // rows)
            # Matplotlib fills the columns in turn, and the first ones take any remainder.
            ends = [k * (n // n_columns) + min(k, n % n_columns) for k in range(n_columns + 1)]
            widths = [
                max(map(ruler.width, labels[ends[k] : ends[k + 1]])) for k in range(n_columns)
            ]
            if (
                sum(widths) + n_columns * handle + (n_columns - 1) * _COLUMN_GAP * ruler.size
                <= width
            ):
                break
        return labels, n_columns

    def height(self, width: float) -> float:
        if not self.entries:
            return 0.0
        labels, n_columns, size = self.layout(width)
        lines = -(-len(labels) // n_columns) + sum(label.count("\n") for label in labels)
        return 1.1 * lines * Ruler(self._font, size).height("")

    def fit(self, parent: Any, width: float) -> None:
        is_gone = self._legend is not None and self._legend not in parent.get_children()
        if not self.entries or is_gone or (layout := self.layout(width)) == self._layout:
            return
        self.remove(parent)
        self._layout, (labels, n_columns, size) = layout, layout
        font = self._font.copy()
        font.set_size(size)
        place: dict[str, Any] = {"loc": "outside lower center"}
        if isinstance(parent, Axes):
            place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
        self._legend = legend = parent.legend(
            [handle for _, handle in self.entries],
            labels,
            ncols=n_columns,
            prop=font,
            handlelength=_HANDLE_LENGTH,
            handletextpad=_HANDLE_PAD,
            columnspacing=_COLUMN_GAP,
            labelspacing=0.25,
            borderpad=0.2,
            **place,
            **self._options,
        )
        for text in legend.get_texts():
            text.set(**literal(text.get_text()))
        if isinstance(parent, Axes):
            # Matplotlib lifts a title above inset axes but not above a legend. So invisible axes
            # as tall as the legend keep any title clear of it, even one that the user sets later.
            in_axes: Any = parent.transAxes
            inches = parent.figure.dpi_scale_trans + ScaledTranslation(0, 1, in_axes)
            self._spacer = parent.inset_axes((0, 0, 0.1, self.height(width) / 72), transform=inches)
            self._spacer.set(visible=False, in_layout=False, xticks=[], yticks=[])

    def remove(self, parent: Any) -> None:
        for artist in (self._legend, self._spacer):
            if artist is not None and artist in parent.get_children():
                artist.remove()


class _Title:
    """The title of some axes, of an axis or of a color bar."""

    def __init__(self, artist: Text, words: str) -> None:
        self._artist, self._words, self._written = artist, words, words
        artist.set(text=words, family=families(), **literal(words))

    def fit(self, width: float) -> float:
        """Wrap the title, and return its height."""
        ruler = Ruler(self._artist.get_fontproperties())
        if self._artist.get_text() == self._written:
            self._written = ruler.fitted(self._words, width, 4)
            self._artist.set_text(self._written)
        return ruler.height(self._artist.get_text())


class AxisTicks:
    """The ticks of one Matplotlib axis."""

    def __init__(self, target: Any, described: Axis, name: str) -> None:
        self.target, self.described = target, described
        target.set_tick_params(labelfontfamily=families())
        first = target.get_major_ticks(1)[0]  # Later ticks are copies of it.
        for label in (first.label1, first.label2):
            label.set_usetex(False)
        size = matplotlib.rcParams["xtick.labelsize" if name == "x" else "ytick.labelsize"]
        self.ruler = Ruler(FontProperties(family=families(), size=size))
        self.size = self.ruler.size  # That of the labels as they were last fitted.
        if described.notation:
            target.set_major_locator(ticks.RoundNumbers(described, self.ruler))
            target.set_major_formatter(ticks.InNotation(described.notation))
        else:
            target.set_minor_locator(NullLocator())
        self._ours = self._tickers()

    def _tickers(self) -> tuple[Any, Any]:
        return self.target.get_major_locator(), self.target.get_major_formatter()

    def fit(self, length: float, room: float) -> float:
        """Fit the labels along this length, and return how far from the axis they reach."""
        is_x, ruler = self.target.axis_name == "x", self.ruler
        if self.described.notation or self._tickers() != self._ours:
            return ruler.size * (1.5 if is_x else 2.5)
        fitted = (ticks.in_a_row if is_x else ticks.stacked)(self.described, ruler, length, room)
        texts = [text for _, text in fitted.ticks]
        self.target.set_ticks(
            [at for at, _ in fitted.ticks],
            texts,
            fontsize=fitted.size,
            rotation=fitted.rotation,
            **literal(*texts),
        )
        self._ours, self.size, ruler = self._tickers(), fitted.size, ruler.resized(fitted.size)
        return max(
            map(ruler.height if is_x and not fitted.rotation else ruler.width, texts), default=0
        )


class Frame(Artist):
    """An invisible artist that holds what surrounds the marks. Clearing the axes removes it."""

    def __init__(
        self,
        ax: Axes,
        x: Axis,
        y: Axis,
        *,
        title: str,
        labels: Mapping[Text, Label],
        legend: FittedLegend,
        color_bar: tuple[Text, str] | None,
    ) -> None:
        super().__init__()
        self.set(visible=False, in_layout=False)
        self.labels, self.legend = labels, legend
        self._x, self._y = AxisTicks(ax.xaxis, x, "x"), AxisTicks(ax.yaxis, y, "y")
        self._across = [_Title(ax.xaxis.label, x.title)]
        self._upright = [_Title(ax.yaxis.label, y.title)]
        self._upright += [_Title(*color_bar)] if color_bar else []
        if title:
            size = setting("axes.titlesize", "medium" if x.ticks else "small")
            self._across.append(_Title(ax.set_title(title, fontsize=size), title))
        ax.add_artist(self)

    def fit(self, *, is_laid_out: bool) -> None:
        """Fit everything. Until a layout engine has run, the size of the axes is estimated."""
        ax: Any = self.axes
        width, height = ax.bbox.size * 72 / ax.figure.dpi
        panel_width, panel_height = _panel_size(ax)
        em = self._y.ruler.size
        names_room = NAMES_SHARE * panel_width
        if not is_laid_out:
            names = self._y.fit(panel_height, names_room)
            width = max(panel_width - names - em * (3 + 4 * (len(self._upright) - 1)), 4 * em)
            height = panel_height - 2 * em - self._x.fit(0.97 * width, 0.3 * panel_height)
            height -= sum(title.fit(0.97 * (width + em)) for title in self._across)
            height = max(height - self.legend.height(0.97 * width + names), 4 * em)
        names = self._y.fit(0.97 * height, names_room)
        if self.labels and self._y.described.levels:
            self._fit_labels(ax, 0.97 * width, height, names)
        self._x.fit(0.97 * width, 0.3 * panel_height)
        for titles, length in ((self._across, width + em), (self._upright, height + 0.5 * em)):
            for title in titles:
                title.fit(0.97 * length)
        self.legend.fit(ax, 0.97 * width + names)

    def _fit_labels(self, ax: Axes, width: float, height: float, names_width: float) -> None:
        """Extend the x-axis to hold the labels. One across its point may reach over the names."""
        y = self._y.described
        size = min(0.9 * self._y.ruler.size, self._y.size, 0.75 * height / abs(y.end - y.start))
        ruler, widths = self._y.ruler.resized(size), []
        for text, label in self.labels.items():
            room = width + names_width if label.side == "across" else 0.35 * width
            is_number = not any(letter.isalpha() for letter in label.text)
            words = label.text if is_number else ruler.fitted(label.text, room - LABEL_OFFSET, 1)
            text.set(text=words, fontsize=size)
            widths.append((ruler.width(words) + 1.5 * LABEL_OFFSET) / width)
        x = Axis.numbers("", *ax.get_xlim())
        if ax.get_autoscalex_on():  # Otherwise the user has chosen the limits.
            x = x.with_room_for([*self.labels.values()], widths)
            ax.set_xlim(x.start, x.end, auto=None)
        for text, label in self.labels.items():
            if label.side == "across":
                share, length = float(x.share(label.x)), ruler.width(text.get_text())
                text.set_position((min(-share * length, (1 - share) * width - length), 0))


def frames(ax: Axes) -> list[Frame]:
    return [child for child in ax.get_children() if isinstance(child, Frame)]


def _panel_size(ax: Any) -> tuple[float, float]:
    """Return the size of the part of the figure that holds the axes with their labels."""
    if (spec := ax.get_subplotspec()) is None:
        return tuple(1.3 * ax.bbox.size * 72 / ax.figure.dpi)
    width, height = ax.figure.bbox.size * 72 / ax.figure.dpi
    for cell in {spec, spec.get_topmost_subplotspec()}:
        grid = cell.get_gridspec()
        widths, heights = grid.get_width_ratios(), grid.get_height_ratios()
        width *= sum(widths[k] for k in cell.colspan) / sum(widths)
        height *= sum(heights[k] for k in cell.rowspan) / sum(heights)
    return width, height
