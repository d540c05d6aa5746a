"""The tab that the main pane opens on: the open feature's curve, or a pair's surface."""

from typing import Any

import numpy as np

from pdlime_widgets.analyses.comparison.compared_models import MOST_MODELS
from pdlime_widgets.charts.dependence import lines_through
from pdlime_widgets.ui.blocks import Dependence, Pane
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.curves import checks_pane, compared, pane
from pdlime_widgets.ui.curves.compared import ComparedCurves
from pdlime_widgets.ui.explorer.tabs.base import Tab, TabContent
from pdlime_widgets.ui.parsing import as_box
from pdlime_widgets.ui.view import Actions, Changes


class CurveTab(Tab):
    name, title, place, n_models = "curve", "Curve", "below", range(1, MOST_MODELS + 1)
    follows_feature = is_usual = True

    def inputs(self) -> tuple[Any, ...]:
        state = self.state
        return state.curves, state.own_line, state.selection_curve

    def actions(self) -> Actions:
        curves = self.state.curves
        if isinstance(curves, ComparedCurves):
            return compared.actions(curves)
        return {
            **pane.actions(curves),
            **checks_pane.row_actions(curves),
            "select_lines": self._select_in_box,
        }

    def draw(self) -> TabContent:
        return TabContent(next(block for block in self.pane(None) if isinstance(block, Dependence)))

    def pane(self, tabs: Control | None) -> Pane:
        state, curves = self.state, self.state.curves
        if isinstance(curves, ComparedCurves):
            return compared.pane(curves, state.selection_curve, tabs)
        marks = {"own": state.own_line, "group": state.selection_curve, "rows": state.selection}
        return [
            pane.toolbar(curves, tabs, has_feature_list=True),
            *pane.curve_blocks(curves, box_action="select_lines", **marks),
        ]

    def _select_in_box(self, sent: Any) -> Changes:
        """Select the rows whose lines cross the box, or on a surface the rows that lie in it."""
        curves, block = self.state.pd, self.draw().body
        assert isinstance(block, Dependence)
        across, up = as_box(sent, block.chart)
        if not curves.surface:
            crossing = lines_through(curves.curve, curves.centred, across, up)
            return {"selection": curves.context.rows[crossing]}
        x, y = pane.surface_coordinates(curves, np.arange(curves.table.n_rows))
        return {"selection": (x >= across[0]) & (x <= across[1]) & (y >= up[0]) & (y <= up[1])}
