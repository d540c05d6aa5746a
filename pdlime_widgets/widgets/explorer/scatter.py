"""The scatter of predictions."""

from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.curve import axis_block
from pdlime_widgets.views.parsing import choose
from pdlime_widgets.views.scatter import Cloud, cloud_of
from pdlime_widgets.widgets.base import LiveWidget, box
from pdlime_widgets.widgets.charts import figure
from pdlime_widgets.widgets.charts.brush import Box, Brush
from pdlime_widgets.widgets.charts.figure import Chart, clicked_index, update
from pdlime_widgets.widgets.explorer.state import ExplorerState
from pdlime_widgets.widgets.lime.listing import Listing

_DOTS = 600
_HEIGHT = 190


class ScatterPane:
    """Draws a sample of the rows, but a brush selects among all whose prediction is known."""

    def __init__(self, host: LiveWidget[ExplorerState], actions: Any) -> None:
        self._host, self._chart = host, Chart()
        source = host._state.lime.source
        self._rows = sample_rows(len(source), _DOTS, source.seed)
        self._dots = self._chart.dots(figure.SOFT, 22, 0.6)
        self._dots.on_element_click(lambda _, event: host._guard(lambda: self._click(event)))
        self._ring = self._chart.line(figure.INK, 0, marker="circle", marker_size=110)
        self._chart.figure.marks = [self._dots, self._ring]
        self.brush = Brush(self._chart, lambda area: host._guard(lambda: self._select(area)))
        self._head, self._axis = host._panel(actions), host._panel()
        self.box = box(self._head, self._chart.figure, self._axis)
        host._spares.append(self.brush.selector)
        self._drawn: tuple[Any, ...] = (None, None, None)

    def show(self, state: ExplorerState, listing: Listing) -> None:
        outcomes = listing.outcomes
        self._state, self._outcomes = state, outcomes
        now = (state.curve, outcomes.predictions, state.selection)
        stale = [new is not old for new, old in zip(now, self._drawn, strict=True)]
        own = self._cloud(np.array([state.instance]))
        moved = stale[0] or stale[1] or not self._has_room(own)
        if moved:
            listing.predictions.fetch(np.append(self._rows, state.instance))
            self._draw_cloud()
        if moved or stale[2]:
            self._colour()
        self._drawn = now
        update(self._ring, x=own.x, y=own.y)
        self._axis.show([axis_block(state.curve.axis, self._frame.margins), self._note(own)])
        wrong = "mistakes" if outcomes.outputs.classifies else "largest errors"
        key = [
            ("right", count_of(len(self._rows), "row")),
            None if outcomes.truth is None else ("wrong", wrong),
            ("group", "selection") if state.selection else None,
        ]
        mode = ["Click picks one", "Drag selects many"]
        self._head.show(
            [
                blocks.controls(
                    blocks.control("tabs", "brush", "Mouse", int(self.brush.is_on), options=mode),
                    title="Predictions",
                ),
                blocks.legend(state.curve.quantity, key),
            ]
        )

    def _has_room(self, own: Cloud) -> bool:
        low, high = self._frame.y_range
        return bool(low < own.y[0] < high)

    def _note(self, own: Cloud) -> Block | None:
        if not self._beyond and not own.beyond[0]:
            return None
        such_as = ", such as the selected one," if own.beyond[0] else ""
        return blocks.sentence(f"Rows beyond the axis{such_as} are drawn at its ends.", muted=True)

    def _cloud(self, rows: np.ndarray) -> Cloud:
        state = self._state
        places = state.table.column(state.pd.columns[0]).axis[rows]
        values = self._outcomes.values(rows)
        if rows.shape == (1,) and np.isnan(values[0]):
            values = state.unedited[[state.output]]
        return cloud_of(state.curve, rows, places, values)

    def _draw_cloud(self) -> None:
        cloud = self._cloud(self._rows)
        # The selected row may be outside the sample, and outside its range.
        frame = self._cloud(np.append(self._rows, self._state.instance)).frame
        self._frame, self._beyond = frame, bool(cloud.beyond.any())
        self._chart.frame(
            [frame.x_range, frame.y_range], [frame.x_ticks, frame.y_ticks], frame.margins, _HEIGHT
        )
        # A level that the curve leaves out has no place, and bqplot draws no NaN.
        self._placed = self._rows[np.isfinite(cloud.x)]
        update(self._dots, x=cloud.x[np.isfinite(cloud.x)], y=cloud.y[np.isfinite(cloud.x)])

    def _colour(self) -> None:
        wrong = self._outcomes.mistakes()[self._placed]
        chosen = np.isin(self._placed, self._state.selection)
        colours = np.where(wrong, figure.DANGER, np.where(chosen, figure.GROUP, figure.SOFT))
        faded = 0.15 if self._state.selection else np.where(wrong, 0.9, 0.45)
        update(
            self._dots,
            colors=colours.tolist() or [figure.SOFT],
            opacities=np.where(chosen, 0.9, faded).tolist() or [1.0],
        )

    def _click(self, event: Any) -> None:
        self._host._change(instance=int(choose(self._placed, clicked_index(event))))

    def _select(self, area: Box) -> None:
        cloud, (x, y) = self._cloud(np.arange(self._state.table.n_rows)), area
        inside = (cloud.x >= x[0]) & (cloud.x <= x[1]) & (cloud.y >= y[0]) & (cloud.y <= y[1])
        self._host._change(selection=inside)
