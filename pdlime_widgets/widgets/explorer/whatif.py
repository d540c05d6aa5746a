"""Fields that edit the selected instance, each suited to its type."""

from typing import Any

import numpy as np

from pdlime_widgets.core.column import CategoryColumn
from pdlime_widgets.core.formatting import format_prediction, format_value
from pdlime_widgets.dependence.grids import make_grid
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Control
from pdlime_widgets.views.parsing import as_pair, as_text, choose, parse_value
from pdlime_widgets.widgets.base import LiveWidget
from pdlime_widgets.widgets.explorer.state import ExplorerState
from pdlime_widgets.widgets.lime.grouping import columns_of

_MOST_FIELDS = 30
_MOST_OPTIONS = 200


class WhatIf:
    """Fields come in the order of the unedited instance's weights, and stay put while editing."""

    def __init__(self, host: LiveWidget[ExplorerState]) -> None:
        self._host, self._state = host, host._state
        self._query = ""
        self._shown: object = None
        self._order: list[int] = []
        self._grids: dict[int, np.ndarray] = {}
        self.panel = host._panel(
            {
                "choose": lambda sent: self._edit(sent, lambda j, i: choose(self._choices(j), i)),
                "type": lambda sent: self._edit(
                    sent, lambda j, text: parse_value(self._state.table.column(j), text)
                ),
                "reset": lambda sent: host._change(edits={}),
                "search": self._search,
            }
        )

    def show(self, state: ExplorerState) -> None:
        old, self._state = self._state, state
        if not self._order or old.instance != state.instance:
            columns = columns_of(state.lime)
            weighted = [j for feature in state.explanation.features for j in columns[feature]]
            self._order = list(dict.fromkeys([*weighted, *range(state.table.n_columns)]))
        if self._shown is not state.explanation:
            self._shown = state.explanation
            self._draw()

    def _search(self, sent: Any) -> None:
        self._query = as_text(sent).strip()
        self._draw()

    def _edit(self, sent: Any, read: Any) -> None:
        state, (key, said) = self._state, as_pair(sent)
        j = choose(range(state.table.n_columns), key)
        column, feature = state.table.column(j), state.table.keys[j]
        edits = {**state.edits, feature: column.check(read(j, said))}
        if edits[feature] == column.value(state.instance):
            del edits[feature]
        self._host._change(edits=edits)

    def _choices(self, j: int) -> Any:
        """Return a category's levels, or the values along a number's slider."""
        column = self._state.table.column(j)
        if isinstance(column, CategoryColumn):
            return column.levels
        if j not in self._grids:
            self._grids[j] = make_grid(
                self._state.pd.study.distribution(self._state.table.feature_at(j))
            )
        return self._grids[j]

    def _controls(self, j: int) -> list[Control]:
        column, value = self._state.table.column(j), self._state.current_value(j)
        choices, place = self._choices(j), column.to_axis([value])[0]
        typed = blocks.control("text", "type", column.name, format_value(value), key=j)
        if column.kind != "category":
            point = int(np.nan_to_num(np.abs(column.to_axis(choices) - place)).argmin())
            fields = {"key": j, "max": len(choices) - 1, "hint": typed["value"]}
            return [
                blocks.control("range", "choose", f"{column.name} slider", point, **fields),
                typed,
            ]
        if len(choices) > _MOST_OPTIONS:
            return [typed]
        labels = [format_value(level) for level in choices]
        if np.isnan(place):  # A gap, set from Python, where X has none.
            labels, place = [*labels, typed["value"]], len(labels)
        return [blocks.select("choose", column.name, labels, int(place), key=j)]

    def _draw(self) -> None:
        state, table, query = self._state, self._state.table, self._query.casefold()
        matching = [j for j in self._order if query in table.names[j].casefold()]
        edited = {table.position(feature) for feature in state.edits}
        shown = [j for i, j in enumerate(matching) if i < _MOST_FIELDS or j in edited]
        rows = [
            {
                "name": table.names[j],
                "controls": self._controls(j),
                "was": format_value(table.column(j).value(state.instance)) if j in edited else None,
            }
            for j in shown
        ]
        search = blocks.control(
            "search", "search", "Find a field", self._query, hint="Find a field"
        )
        self.panel.show(
            [
                blocks.controls(
                    search if table.n_columns > _MOST_FIELDS else None,
                    blocks.control("button", "reset", "Reset", disabled=not edited),
                    title="What if…",
                ),
                blocks.sentence(describe_edits(state)),
                {"kind": "whatif", "rows": rows},
            ]
        )


def describe_edits(state: ExplorerState) -> str:
    if not state.edits:
        return "Change a value to see what the model would predict."
    outputs, explanation = state.lime.source.model.outputs, state.explanation
    before, after = (
        format_prediction(value, explanation.scale)
        for value in (state.unedited[state.output], state.prediction)
    )
    said = f"The {explanation.quantity} goes from {before} to {after}"
    if not outputs.classifies:
        return f"{said}."
    was, now = (outputs.names[p.argmax()] for p in (state.unedited, state.lime.survey.prediction))
    if was == now:
        return f"{said}, and the model still predicts “{now}”."
    return f"{said}, and the prediction flips from “{was}” to “{now}”."
