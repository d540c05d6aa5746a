"""The tab that shows the rows themselves, as a map of their predictions."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.predictions import dot_positions, predictions_chart
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.ui.blocks import Plot
from pdlime_widgets.ui.explorer.tabs.base import Tab, TabContent
from pdlime_widgets.ui.parsing import as_box, nearest_dot
from pdlime_widgets.ui.view import Actions, Changes

_MOST_DOTS = 600


class MapTab(Tab):
    """Each row's prediction against its value of the open feature, for a sample of the rows."""

    name, title, place, follows_feature = "map", "Map", "below", True

    @property
    def shown_title(self) -> str:
        return self.state.curves.feature.name

    def inputs(self) -> tuple[Any, ...]:
        state, table = self.state, self.state.instance_table
        return state.curves.curve, table.outcomes, table.job.status, table.selected, state.selection

    def fits_report(self, included: Collection[int], has_curves: bool) -> bool:
        return has_curves

    def actions(self) -> Actions:
        state = self.state

        def select_in_box(sent: Any) -> Changes:
            """The box selects among all the rows, and not only among those that are drawn."""
            (left, right), (bottom, top) = as_box(sent, self._chart())
            state.instance_table.job.finish(self.report_progress)
            x, y = self._coordinates(np.arange(state.table.n_rows))
            return {"selection": (x >= left) & (x <= right) & (y >= bottom) & (y <= top)}

        def open_row(sent: Any) -> Changes:
            rows = self._drawn_rows()
            dot = nearest_dot(sent, self._chart(), *self._coordinates(rows))
            return {} if dot is None else {"instance": int(rows[dot])}

        return {"select_dots": select_in_box, "pick_dot": open_row}

    def draw(self) -> TabContent:
        plot = Plot(self._chart(), click="pick_dot", box="select_dots")
        quantity = self.state.pd.curve.quantity
        note = f"Each dot is one real row's {quantity}. {self._caveat()}".strip()
        return TabContent(plot, f"{note} Click a dot to explain its row.", note)

    def _chart(self) -> Chart:
        state, rows = self.state, self._drawn_rows()
        x, y = self._coordinates(np.append(rows, state.original.instance))
        outcomes = state.instance_table.outcomes
        return predictions_chart(
            state.pd.curve,
            x[:-1],
            y[:-1],
            wrong=outcomes.mistakes()[rows],
            wrong_label="" if outcomes.truth is None else outcomes.mistakes_name,
            selected=np.isin(rows, state.selection) if state.selection else None,
            own=(x[-1], y[-1], state.original.name),
        )

    def _drawn_rows(self) -> np.ndarray:
        return sample_rows(self.state.table.n_rows, _MOST_DOTS, self.state.pd.context.data.seed)

    def _encoded_values(self, rows: np.ndarray) -> np.ndarray:
        return self.state.table.column_of(self.state.pd.feature).encoded[rows]

    def _coordinates(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = self.state.instance_table
        table.predictions.fetch(rows)
        x = dot_positions(self.state.pd.curve, rows, self._encoded_values(rows))
        return x, table.outcomes.values(rows)

    def _caveat(self) -> str:
        """Return a sentence on the rows that lie beyond the curve's axis, if there are any."""
        axis = self.state.pd.curve.axis
        values = self._encoded_values(np.append(self._drawn_rows(), self.state.original.instance))
        is_beyond = (values < axis.places.min()) | (values > axis.places.max())
        if axis.kind == "category" or not is_beyond.any():
            return ""
        such_as = ", such as the selected one," if is_beyond[-1] else ""
        return f"Rows beyond the axis{such_as} are drawn at its ends."
