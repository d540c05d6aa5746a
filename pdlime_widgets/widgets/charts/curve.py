"""The live curve: the average over ICE lines, above a histogram."""

from collections.abc import Callable
from typing import Any

import bqplot
import numpy as np

from pdlime_widgets.results.curve import Curve
from pdlime_widgets.views.curve import HISTOGRAM_SHARE
from pdlime_widgets.views.drawing import Drawing
from pdlime_widgets.widgets.charts import figure
from pdlime_widgets.widgets.charts.cells import Cells
from pdlime_widgets.widgets.charts.figure import Chart, joined, update

_HEIGHT = 260
_MOST_JOINED_LEVELS = 8


class CurveChart(Chart):
    def __init__(self, on_click: Callable[[Any], object]) -> None:
        super().__init__()
        self._thin = self._area(figure.CAUTION, 0.13)
        self._histogram = self._area(figure.INK, 0.2)
        self._rows = self.line(figure.SOFT, 0.7, 0.3)
        self._group_rows = self.line(figure.GROUP, 0.7, 0.35)
        self._group = self.line(figure.GROUP, 3)
        self._ale = self.line(figure.DANGER, 2.5, line_style="dashed")
        self._own = self.line(figure.INK, 1.6)
        self._average = self.line(figure.ACCENT, 3.5)
        self._levels = self.dots(figure.ACCENT, 70)
        self._own_dot = self.dots(figure.INK, 40)
        self._cursor = self.line(figure.ACCENT, 1.2, marker="circle", marker_size=110)
        # bqplot reports no position for a click on the background, so clear cells lie on top.
        self._cells = Cells(self, lambda across, up: on_click(across), ["transparent"] * 2)
        self.figure.marks = [
            *(self._thin, self._histogram, self._rows, self._group_rows, self._group, self._ale),
            *(
                self._own,
                self._average,
                self._levels,
                self._own_dot,
                self._cursor,
                self._cells.mark,
            ),
        ]

    def show(self, curve: Curve, drawing: Drawing) -> None:
        support, frame = curve.axis, drawing.frame
        (bottom, top), x, edges = frame.y_range, support.x, support.edges
        self.frame(
            [frame.x_range, frame.y_range], [frame.x_ticks, frame.y_ticks], frame.margins, _HEIGHT
        )
        levels = support.kind == "category" or len(x) == 1
        gap = 0.15 * np.diff(edges) * levels
        heights = support.heights * (top - bottom) * HISTOGRAM_SHARE
        self._boxes(self._histogram, edges[:-1] + gap, edges[1:] - gap, bottom, bottom + heights)
        starts, ends = np.reshape(support.thin_spans, (-1, 2)).T
        self._boxes(self._thin, starts, ends, bottom, top)
        # Lines between a few levels show who goes up and who goes down. Between many they tangle.
        apart = len(x) == 1 or (levels and len(x) > _MOST_JOINED_LEVELS)
        self._lines(self._rows, support.x, edges, drawing.rows, apart)
        self._lines(self._average, x, edges, None if levels else drawing.average, False)
        self._lines(self._ale, x, edges, drawing.ale, apart)
        self._apart = x, edges, apart
        dots = [(x, drawing.average)] * levels + [([frame.missing_x], [drawing.missing])] * (
            frame.missing_x is not None
        )
        update(
            self._levels,
            x=[v for d in dots for v in d[0]],
            y=[v for d in dots for v in d[1]],
            default_size=30 if apart and len(x) > 1 else 70,
        )
        columns = edges if frame.missing_x is None else np.append(edges, frame.x_range[1])
        self._cells.show(columns, np.array([bottom, top]), np.zeros((len(columns) - 1, 1)))
        self._reach = bottom - (top - bottom), top + (top - bottom)

    def highlight(self, drawing: Drawing) -> None:
        x, edges, apart = self._apart
        self._lines(self._group_rows, x, edges, drawing.group_rows, apart)
        self._lines(self._group, x, edges, drawing.group, apart)
        self._lines(self._own, x, edges, drawing.own, apart)
        dot = [drawing.own_point] if drawing.own_point else []
        update(self._own_dot, x=[at for at, _ in dot], y=[height for _, height in dot])

    def point_at(self, x: float, y: float) -> None:
        """Move the cursor: one mark, so one message. Its ends lie outside the chart."""
        update(self._cursor, x=np.full(3, x), y=np.array([self._reach[0], y, self._reach[1]]))

    def _area(self, colour: str, opacity: float) -> bqplot.Lines:
        return self.line(colour, 0, fill="inside", fill_colors=[colour], fill_opacities=[opacity])

    @staticmethod
    def _boxes(
        mark: bqplot.Lines, left: np.ndarray, right: np.ndarray, low: float, high: Any
    ) -> None:
        base, top = np.full(len(left), low), np.broadcast_to(high, len(left))
        x, y = np.column_stack([left, left, right, right]), np.column_stack([base, top, top, base])
        update(mark, x=x.ravel(), y=y.ravel())

    @staticmethod
    def _lines(
        mark: bqplot.Lines, x: np.ndarray, edges: np.ndarray, lines: Any, apart: bool
    ) -> None:
        """Draw lines along x; or, ``apart``, a dash for each of their points."""
        if lines is None or not np.size(lines):
            xs = ys = np.empty(0)
        elif apart:
            lines = np.atleast_2d(lines)
            dashes = x[:, None] + np.array([-0.3, 0.3]) * (edges[1] - edges[0])
            xs, ys = joined(
                np.tile(dashes, (len(lines), 1)), np.repeat(lines.reshape(-1, 1), 2, axis=1)
            )
        else:
            xs, ys = joined(x, np.atleast_2d(lines))
        update(mark, x=xs, y=ys)
