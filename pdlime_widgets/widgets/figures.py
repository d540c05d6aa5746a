"""The bqplot renderer, which draws the marks of any chart description.

The page's own script draws the axes and the legend around the figure, and handles the mouse.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import bqplot
import ipywidgets
import numpy as np
import traitlets

from pdlime_widgets.charts.description import (
    Area,
    Bars,
    Cells,
    Chart,
    Dots,
    Image,
    Line,
    Mark,
    ShadedDots,
)
from pdlime_widgets.charts.page import image_file


# ipywidgets 7 refuses a CSS variable as a colour, although the page can draw one.
class _Lines(bqplot.Lines):
    colors: Any = traitlets.List().tag(sync=True)
    fill_colors: Any = traitlets.List().tag(sync=True)


class _Scatter(bqplot.Scatter):
    colors: Any = traitlets.List().tag(sync=True)


class _Figure(bqplot.Figure):
    display_toolbar = traitlets.Bool(False).tag(sync=True)  # bqplot 0.12 has no such option.


class Figure:
    """A bqplot figure that is reused for one chart after another, and sends only what changed."""

    def __init__(self) -> None:
        self._x, self._y = (bqplot.LinearScale(allow_padding=False) for _ in "xy")
        self.widget = _Figure(
            scale_x=self._x,
            scale_y=self._y,
            padding_y=0,
            fig_margin=dict.fromkeys(("top", "bottom", "left", "right"), 0),
            layout=ipywidgets.Layout(width="100%", height="100%", min_width="0"),
        )
        self._parts: dict[tuple[Any, int], Any] = {}
        """Every mark, scale and image made so far, for reuse. Unused marks are off the figure."""

    def show(self, chart: Chart) -> None:
        for scale, axis in ((self._x, chart.x), (self._y, chart.y)):
            low, high = sorted([float(axis.start), float(axis.end)])
            _update(scale, min=low, max=high, reverse=bool(axis.start > axis.end))
        counts: Counter[Any] = Counter()

        def part(kind: type, role: str = "", **traits: Any) -> Any:
            """Return a widget with these traits, reusing one of the same kind and role."""
            key = (kind, role), counts[kind, role]
            counts[kind, role] += 1
            if key not in self._parts:
                self._parts[key] = kind(**traits)
            else:
                _update(self._parts[key], **traits)
            return self._parts[key]

        marks = [drawn for mark in chart.marks for drawn in self._marks(mark, chart, part)]
        self.widget.marks = marks

    def close(self) -> None:
        for part in (self.widget, self.widget.layout, *self._parts.values(), self._x, self._y):
            part.close()
            if isinstance(part, ipywidgets.Image):
                part.layout.close()

    def _marks(self, mark: Mark, chart: Chart, part: Any) -> Iterator[bqplot.Mark]:
        """Yield the bqplot marks that draw one of the chart's marks.

        An empty mark yields none, because a bqplot mark with no data keeps showing its old data.
        """
        # bqplot sets colours as CSS styles, so a CSS variable lets them follow the theme.
        colours, opacities = [f"var(--pdlime-{mark.tone})"], [float(mark.opacity)]
        scales = {"x": self._x, "y": self._y}
        common = {"scales": scales, "colors": colours, "opacities": opacities}
        style: dict[str, Any]
        match mark:
            case Line() if np.isfinite(mark.y).any():
                # Many lines draw twice as fast when joined into one, with NaN between them.
                x, y = mark.points
                end = len(y) - (np.isfinite(x) & np.isfinite(y))[::-1].argmax()
                x, y = x[:end], y[:end]  # bqplot logs errors if a line ends in NaN.
                style = {"stroke_width": mark.width, "line_style": ("solid", "dashed")[mark.dashed]}
                yield part(_Lines, mark.tone, x=x, y=y, **common, **style)
            case Area() if np.size(mark.y):
                (x, y), fill = mark.points, {"fill_colors": colours, "fill_opacities": opacities}
                style = {"scales": scales, "stroke_width": 0, "fill": "inside", **fill}
                yield part(_Lines, "area", x=x, y=y, **style)
            case Bars():
                for outline in mark.areas():
                    yield from self._marks(outline, chart, part)
            case Dots() if len(mark.drawn[0]):
                x, y, area = mark.drawn
                style = {"default_size": round(area.max()), "fill": not mark.hollow}
                style["stroke_width"] = 2.0 * mark.hollow
                if np.ndim(mark.area):
                    scales["size"] = part(bqplot.LinearScale, min=0.0, max=1.0)
                    style["size"] = area / style["default_size"]
                if isinstance(mark, ShadedDots):
                    common["colors"] = mark.colors(mark.values).tolist()
                role = f"{type(mark).__name__} {mark.tone} {mark.hollow} {np.ndim(mark.area)}"
                yield part(_Scatter, role, x=x, y=y, **common, **style)
            case Cells():
                low, high = mark.extent
                ramp = part(bqplot.ColorScale, colors=list(mark.ramp), min=low, max=high)
                # bqplot squeezes away an axis of length one, so one cell is drawn as two halves.
                x, y = (np.linspace(e[0], e[1], 3) if len(e) == 2 else e for e in (mark.x, mark.y))
                values = np.broadcast_to(mark.values, (len(x) - 1, len(y) - 1)).T.copy()
                scales = {"column": self._x, "row": self._y, "color": ramp}
                style = {"scales": scales, "stroke": None, "opacity": mark.opacity}
                yield part(bqplot.GridHeatMap, column=x, row=y, color=values, **style)
            case Image():
                kind, content = image_file(mark.shown)
                picture = part(ipywidgets.Image, format=kind, value=content)
                x, y = (np.array([axis.start, axis.end]) for axis in (chart.x, chart.y))
                yield part(bqplot.Image, image=picture, x=x, y=y, scales=scales)


def _update(widget: ipywidgets.Widget, **traits: Any) -> None:
    """Set the traits that differ, in one message."""

    def is_same(old: Any, new: Any) -> bool:
        if isinstance(new, np.ndarray):
            return np.array_equal(np.squeeze(old), np.squeeze(new), equal_nan=True)
        return bool(old == new)

    if changed := {k: new for k, new in traits.items() if not is_same(getattr(widget, k), new)}:
        with widget.hold_sync(), widget.hold_trait_notifications():
            for name, value in changed.items():
                setattr(widget, name, value)
