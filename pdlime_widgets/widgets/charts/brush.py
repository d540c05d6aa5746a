"""Dragging a box over a chart."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bqplot.interacts import BrushSelector

from pdlime_widgets.widgets.charts.figure import Chart

Box = tuple[tuple[float, float], tuple[float, float]]
"""The ranges of x and y."""


class Brush:
    """While it is on, it covers the marks and takes their clicks."""

    def __init__(self, chart: Chart, on_box: Callable[[Box], object]) -> None:
        self._chart, self._on_box = chart, on_box
        self.selector = BrushSelector(x_scale=chart.x, y_scale=chart.y, color="#12a087")
        self.selector.observe(self._changed, ["brushing", "selected_x", "selected_y"])
        self._last: Box | None = None

    @property
    def is_on(self) -> bool:
        return self._chart.figure.interaction is not None

    def switch(self, on: bool) -> None:
        self._chart.figure.interaction = self.selector if on else None

    def _changed(self, change: Any) -> None:
        x, y = self.selector.selected_x, self.selector.selected_y
        if self.selector.brushing or np.shape(x) != (2,) or np.shape(y) != (2,):
            return
        box = (min(x), max(x)), (min(y), max(y))
        if box != self._last:
            self._last = box
            self._on_box(box)
