"""The Explain view: what drives the model, and why one row gets its prediction.

It has four panes: the features, the curve, the row's weights, and the table of rows. The first two
can each show another tab instead.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pdlime_widgets.analyses.comparison.compared_models import MOST_MODELS
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.units import Units
from pdlime_widgets.ui import blocks, controls
from pdlime_widgets.ui.blocks import Mode, Pane, Screen, Sentence, Toolbar
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.explorer.tabs import TABS
from pdlime_widgets.ui.explorer.tabs.base import Tab
from pdlime_widgets.ui.explorer.views.base import TopView
from pdlime_widgets.ui.explorer.whatif import ComparedRowPane, RowPane
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.parsing import as_text, choose
from pdlime_widgets.ui.view import Actions, Changes
from pdlime_widgets.ui.weights import pane as weights

PLACES = {"overview": "List", "below": "Chart"}
"""The two places for tabs, each with the name that screen readers give its menu."""

_FEATURES_WITHOUT_SEARCH = 12


def tabs_for(n_models: int, place: str) -> dict[str, type[Tab]]:
    """Return the tabs that one place offers, by name. It opens on the first."""
    return {tab.name: tab for tab in TABS if tab.place == place and n_models in tab.n_models}


class ExplainView(TopView):
    name, title, n_models = "explain", "Explain", range(1, MOST_MODELS + 1)

    @property
    def row_pane(self) -> RowPane | ComparedRowPane:
        if compared := self.state.compared:
            return ComparedRowPane(compared)
        return self.cache.get("row pane", (), lambda: RowPane(self.state.pd.context))

    def tabs(self, place: str) -> list[Tab]:
        return list(map(self.other, tabs_for(len(self.state.limes), place).values()))

    def open_tab(self, place: str) -> Tab:
        return self.other(tabs_for(len(self.state.limes), place)[getattr(self.state, place)])

    def jobs(self) -> Sequence[Job]:
        return [*self.open_tab("below").jobs(), *self.open_tab("overview").jobs()]

    def actions(self) -> Actions:
        table = self.state.instance_table

        def choose_tab(place: str, sent: Any) -> Changes:
            return {place: choose(self.tabs(place), sent).name}

        return {
            **self.row_pane.actions(self.state),
            **weights.ACTIONS,
            **table.actions(),
            **{place: partial(choose_tab, place) for place in PLACES},
            **dict.fromkeys(("feature", "open"), self._open_feature),
            "overview_page": lambda sent: {"overview_page": choose(range(10_000), sent)},
            "find": lambda sent: {"find": as_text(sent)},
            "select": lambda _: {"selection": table.all_listed(self.report_progress)},
            "clear": lambda _: {"selection": []},
            "reset": lambda _: {"edits": {}},
            "own_threshold": lambda _: {"threshold": None},
        }

    def _open_feature(self, sent: Any) -> Changes:
        changes = {"feature": choose(self.state.table.keys, sent)}
        if self.open_tab("below").follows_feature:
            return changes
        return {**changes, "below": self.tabs("below")[0].name}

    def panes(self) -> Screen:
        state, row_pane, chart = self.state, self.row_pane, self.open_tab("below")
        draw_main = partial(chart.pane, self._tab_menu("below"))
        return {
            "list": self._list_pane(),
            "main": self.cache.get("main", chart.every_input(), draw_main),
            "side": self.cache.get("side", row_pane.inputs(state), partial(row_pane.draw, state)),
            "foot": self._table_pane(),
        }

    def _tab_menu(self, place: str) -> Control | None:
        tabs = self.tabs(place)
        chosen = [tab.name for tab in tabs].index(getattr(self.state, place))
        titles = [tab.title for tab in tabs]
        menu = controls.select(place, PLACES[place], titles, chosen, in_reports="hidden")
        return menu if len(tabs) > 1 else None

    def _list_pane(self) -> Pane:
        state, tab = self.state, self.open_tab("overview")

        def draw() -> Pane:
            content, search = tab.draw(), controls.search("find", "Find a feature", state.find)
            body = content.body
            if isinstance(body, blocks.EntryList):
                body = replace(body, subject=f"{tab.name} {state.find} {content.page}")
            is_long = state.find or state.table.n_columns > _FEATURES_WITHOUT_SEARCH
            return [
                Toolbar.of(
                    *content.controls, title=tab.title, title_menu=self._tab_menu("overview")
                ),
                Toolbar.of(search) if is_long else None,
                body,
                Sentence(content.note, "muted", content.static_note) if content.note else None,
            ]

        return self.cache.get("list", (state.find, state.overview_page, *tab.every_input()), draw)

    def _table_pane(self) -> Pane:
        state, table = self.state, self.state.instance_table

        def draw() -> Pane:
            toolbar = Toolbar.of(*table.filter_controls(), *self._table_buttons(), note=table.count)
            rows = [toolbar, table.block(), *table.progress()]
            if state.selection and not state.compared:
                return [blocks.Columns([rows, self.selection_column()], widths=(3, 2))]
            return [blocks.Columns([rows])]

        filters = table.search, table.mistakes, table.sort, state.selection
        return self.cache.get(
            "foot", (table.rows, table.selected, table.job.status, *filters), draw
        )

    def _table_buttons(self) -> list[Control]:
        state, table, buttons = self.state, self.state.instance_table, []
        if (table.search or table.mistakes) and len(table.listed):
            label = "Draw their curves" if state.compared else "Select these"
            buttons.append(controls.button("select", label))
        if state.compared and state.selection:  # One model's selection has a column of its own.
            label = f"{len(state.selection):,} selected ✕"
            buttons.append(controls.button("clear", label, hint="Selection: remove"))
        if state.cutoff:
            label = f"Threshold {Units(percent=True).value(state.cutoff.threshold)} ✕"
            buttons.append(controls.button("own_threshold", label, hint="Threshold: reset"))
        return buttons

    def selection_column(self) -> Pane:
        """Return how many rows are selected, and what sets them apart from the others."""
        name = f"{count_of(len(self.state.selection), 'row')} selected"
        contrasts = [
            blocks.SelectionContrast(c.feature.name, c.feature.position, f"{c.words} in the rest")
            for c in self.state.contrasts
        ]
        verdict = "What sets them apart:" if contrasts else "No feature clearly sets them apart."
        mode = Mode.ended_by("clear", name, "")
        return [blocks.Modes([mode]), Sentence(verdict, "muted"), *contrasts]
