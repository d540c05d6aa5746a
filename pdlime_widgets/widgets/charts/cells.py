"""A grid of clickable cells."""

from collections.abc import Callable, Sequence
from typing import Any

import bqplot
import numpy as np

from pdlime_widgets.widgets.charts.figure import Chart, clicked_index, update


class Cells:
    """``on_click`` gets the cell's position across and up, unchecked."""

    def __init__(
        self, chart: Chart, on_click: Callable[[Any, Any], object], ramp: Sequence[str]
    ) -> None:
        self.colours = bqplot.ColorScale(colors=list(ramp))
        scales = {"column": chart.x, "row": chart.y, "color": self.colours}
        self.mark = bqplot.GridHeatMap(color=np.zeros((2, 2)), scales=scales, stroke=None)
        self._shape: tuple[int, ...] = (2, 2)

        def clicked(mark: Any, event: Any) -> None:
            sent = zip(("columnNum", "rowNum"), self._shape, strict=True)
            on_click(*(0 if size == 1 else clicked_index(event, key) for key, size in sent))

        self.mark.on_element_click(clicked)

    def show(self, across: np.ndarray, up: np.ndarray, values: np.ndarray) -> None:
        """Draw ``values[i, j]`` between the edges ``across[i : i + 2]`` and ``up[j : j + 2]``."""
        self._shape = values.shape
        # bqplot squeezes away an axis of length one, so a lone cell is drawn as two halves.
        across, up = (np.linspace(e[0], e[1], 3) if len(e) == 2 else e for e in (across, up))
        values = np.broadcast_to(values, (len(across) - 1, len(up) - 1))
        with self.mark.hold_sync(), self.mark.hold_trait_notifications():
            update(self.mark, column=across, row=up, color=values.T.copy())
