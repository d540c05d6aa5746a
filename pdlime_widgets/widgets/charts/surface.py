"""The live surface."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdlime_widgets.results.surface import Surface
from pdlime_widgets.views.surface import RAMP, SurfaceFrame
from pdlime_widgets.widgets.charts.cells import Cells
from pdlime_widgets.widgets.charts.figure import Chart, update


class SurfaceChart(Chart):
    def __init__(self, on_click: Callable[[Any, Any], object]) -> None:
        super().__init__(grid=False)
        self._cells = Cells(self, on_click, RAMP)
        self._empty = self.dots("white", 6, 0.8)
        self._cursor = self.dots("#e5304f", 130, stroke="white")
        self.figure.marks = [self._cells.mark, self._empty, self._cursor]
        self.figure.add_class("pdlime-surface")

    def show(self, surface: Surface, frame: SurfaceFrame) -> None:
        across, up = (np.arange(n + 1) - 0.5 for n in surface.drawn.shape)
        ranges = [(across[0], across[-1]), (up[0], up[-1])]
        self.frame(ranges, [frame.x_ticks, frame.y_ticks], frame.margins, frame.height)
        update(self._cells.colours, min=frame.extent[0], max=frame.extent[1])
        self._cells.show(across, up, surface.drawn)
        i, j = np.nonzero(surface.empty)
        update(self._empty, x=i.astype(float), y=j.astype(float))

    def point_at(self, x: float, y: float) -> None:
        update(self._cursor, x=[x], y=[y])
