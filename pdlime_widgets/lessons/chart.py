"""A lesson's plot as a bqplot figure."""

from collections.abc import Callable
from typing import Any

import bqplot
import numpy as np

from pdlime_widgets.lessons.page import Layer, Plot
from pdlime_widgets.views.curve import RIGHT_MARGIN, left_margin
from pdlime_widgets.widgets.charts.figure import Chart, update

_DRAG_TOLERANCE = 0.006
"""A dragged point is rounded to hundredths. Sending that back would fight the mouse."""


def margins(plot: Plot) -> tuple[int, int]:
    return left_margin(plot.y.ticks), RIGHT_MARGIN


class PlotChart(Chart):
    """``on_drag`` gets the draggable dot's x and y, unchecked."""

    def __init__(self, plot: Plot, on_drag: Callable[[Any, Any], object]) -> None:
        super().__init__(grid=plot.draggable is None)
        self._axes_shown: Any = None
        self.figure.marks = [self._mark(layer) for layer in plot.layers]
        self.handle = self.figure.marks[-1] if plot.draggable else None
        if self.handle is not None:
            style = {"stroke": "var(--pdlime-paper)", "stroke_width": 2.5, "drag_size": 1.5}
            update(self.handle, enable_move=True, update_on_move=True, **style)
            self.handle.observe(lambda _: on_drag(self.handle.x, self.handle.y), ["x", "y"])
            self.figure.add_class("pdlime-draggable")

    def show(self, plot: Plot) -> None:
        if self._axes_shown != (plot.x, plot.y):
            self._axes_shown = axes = plot.x, plot.y
            ranges = [(axis.low, axis.high) for axis in axes]
            self.frame(ranges, [axis.ticks for axis in axes], margins(plot), plot.height)
        for mark, layer in zip(self.figure.marks, plot.layers, strict=True):
            x, y = np.asarray(layer.x, dtype=float), np.asarray(layer.y, dtype=float)
            if mark is not self.handle or not self._handle_is_at(x, y):
                update(mark, x=x, y=y, **({} if layer.weights is None else {"size": layer.weights}))

    def _handle_is_at(self, x: np.ndarray, y: np.ndarray) -> bool:
        pairs = zip((self.figure.marks[-1].x, self.figure.marks[-1].y), (x, y), strict=True)
        return all(np.shape(a) == (1,) and abs(a[0] - b[0]) < _DRAG_TOLERANCE for a, b in pairs)

    def _mark(self, layer: Layer) -> bqplot.Mark:
        colour = f"var(--pdlime-{layer.tone})"
        if layer.kind == "area":
            fill: Any = {"fill_colors": [colour], "fill_opacities": [layer.opacity]}
            return self.line(colour, 0, fill="inside", **fill)
        if layer.kind != "dots":
            style = "solid" if layer.kind == "line" else layer.kind
            return self.line(colour, layer.size, layer.opacity, line_style=style)
        dots = self.dots(colour, int(layer.size), layer.opacity, stroke_width=0)
        if layer.weights is not None:
            dots.scales = {**self.scales, "size": bqplot.LinearScale(min=0, max=1)}
        return dots
