"""Lays out the Explorer's panes and links them."""

from typing import Any

from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.drawing import lines_through
from pdlime_widgets.views.parsing import as_flag, choose
from pdlime_widgets.views.weights import weights_block
from pdlime_widgets.widgets.base import LiveWidget, box
from pdlime_widgets.widgets.charts.brush import Box, Brush
from pdlime_widgets.widgets.dependence.pane import DependencePane
from pdlime_widgets.widgets.explorer.overview import Overview
from pdlime_widgets.widgets.explorer.scatter import ScatterPane
from pdlime_widgets.widgets.explorer.selection import selection_blocks
from pdlime_widgets.widgets.explorer.state import ExplorerState
from pdlime_widgets.widgets.explorer.whatif import WhatIf
from pdlime_widgets.widgets.lime.grouping import columns_of, group_button, group_checkbox
from pdlime_widgets.widgets.lime.listing import Listing
from pdlime_widgets.widgets.lime.pane import WeightsPane, heading, tuning_controls
from pdlime_widgets.widgets.lime.state import LimeState


class ExplorerScreen:
    def __init__(self, host: LiveWidget[ExplorerState]) -> None:
        self._host, self._state = host, host._state
        change, features = host._change, host._state.table.keys
        actions = {
            "open": lambda sent: change(feature=choose(features, sent), second_feature=None),
            "grouped": lambda sent: change(grouped=as_flag(sent)),
            "clear": lambda sent: change(selection=[]),
            "select": lambda sent: change(selection=self._listing.listed),
            "brush": self._switch_brushes,
        }
        self.overview = Overview(host)
        self._dependence = DependencePane(host, actions, "On average")
        self._weights = WeightsPane(host, self._weight_blocks, actions)
        self._listing: Listing = Listing(host, host._state.lime.source, actions)
        self._whatif = WhatIf(host)
        self._scatter = ScatterPane(host, actions)
        self._selection = host._panel(actions)
        self._brush = Brush(
            self._dependence.curve_chart, lambda area: host._guard(lambda: self._select_lines(area))
        )
        host._spares.append(self._brush.selector)
        rows = [
            (self._dependence.box, self._weights.panel),
            (self._listing.panel, self._whatif.panel),
            (self._scatter.box, self._selection),
        ]
        self.children = [
            self.overview.panel,
            *(box(*row, classes="pdlime-columns pdlime-section") for row in rows),
        ]

    def show(self, state: ExplorerState) -> None:
        old, self._state = self._state, state
        remedies = group_button(state.lime, "Group in LIME")
        self._weights.show(state.lime)
        self._dependence.show(state.pd, remedies=remedies, extra=state.highlight)
        self._listing.show(state.lime, state.selection)
        self._whatif.show(state)
        self._scatter.show(state, self._listing)
        self._selection.show(selection_blocks(state))
        self.overview.show(state, refitted=state.refits != old.refits)

    @staticmethod
    def _weight_blocks(state: LimeState) -> list[Block | None]:
        title = heading(state) if state.detail is None else f"Why {state.title}, as edited?"
        columns = columns_of(state)
        # The dependence pane beside this one already says so of a weak model.
        notices = [notice for notice in state.result.notices if notice.code != "weak_model"]
        return [
            blocks.controls(title=title, more=[*tuning_controls(state), group_checkbox(state)]),
            blocks.sentence(state.result.summary),
            weights_block(state.result, lambda feature: columns[feature][0]),
            blocks.notices(notices, {"correlated": group_button(state)}),
        ]

    def _switch_brushes(self, sent: Any) -> None:
        for brush in (self._brush, self._scatter.brush):
            brush.switch(choose([False, True], sent))
        self.show(self._state)

    def _select_lines(self, area: Box) -> None:
        pd = self._state.pd
        self._host._change(selection=pd.study.rows[lines_through(pd.curve, pd.centred, *area)])
