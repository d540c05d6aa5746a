"""The row's weights, each beside the field that edits its value."""

from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import make_grid
from pdlime_widgets.analyses.dependence.realism import Realism
from pdlime_widgets.core.formatting import format_prediction, format_value
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.query import parse_value
from pdlime_widgets.ui import blocks, weights
from pdlime_widgets.ui.blocks import Pane
from pdlime_widgets.ui.explorer.editing import after_edit, doubts
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.parsing import as_pair, as_text, choose
from pdlime_widgets.ui.view import Actions, Changes

_MOST_FIELDS = 30
_MOST_OPTIONS = 200


class WhatIf:
    def __init__(self, context: PDContext) -> None:
        self._context, self._table = context, context.table
        self._known: dict[Feature, tuple[Any, Any]] = {}
        self._realism = Realism(context.data)

    def actions(self, state: ExplorerState) -> Actions:
        def edit(sent: Any, typed: bool) -> Changes:
            j, said = as_pair(sent)
            feature = self._table.feature(choose(self._table.keys, j))
            column, choices = self._table.column_of(feature), self._choices(feature)[0]
            value = parse_value(column, as_text(said)) if typed else choose(choices, said)
            return after_edit(state, feature, column.check(value))

        return {
            **state.flips.actions(),
            "choose": lambda sent: edit(sent, False),
            "type": lambda sent: edit(sent, True),
            "reset": lambda _: {"edits": {}},
            "find_field": lambda sent: {"find_field": as_text(sent)},
        }

    def pane(self, state: ExplorerState) -> Pane:
        lime, wide = state.lime, self._table.n_columns > _MOST_FIELDS
        search = blocks.search("find_field", "Find a field", state.find_field) if wide else None
        more = [*weights.tuning_controls(lime), weights.group_checkbox(lime)]
        subject = f"{lime.title} {state.find_field}"
        # The dependence pane beside this one already says what holds for every result.
        said = self._context.data.notices
        notices = [notice for notice in weights.notices_of(lime) if notice not in said]
        notices = list(dict.fromkeys([*doubts(state, self._realism), *notices]))
        return [
            *weights.heading(lime, weights.question(lime, edited=bool(state.edits)), more),
            blocks.modes([edit_mode(state), weights.group_mode(lime)]),
            search and blocks.controls(search),
            weights.row_weights_block(lime, self._rows(state), subject),
            *state.flips.pane(state.edits),
            blocks.notices(notices, weights.group_buttons(lime)),
        ]

    def _rows(self, state: ExplorerState) -> list[dict[str, Any]]:
        """They come in the order of the unedited row's weights, and so stay put while editing."""
        lime, query = state.lime, state.find_field.casefold()
        bars = dict(zip(lime.weighted_features(), weights.weight_rows(lime.result), strict=False))
        edited = {feature.position for feature in state.edits}
        derived = [feature for feature in state.edits if feature.position in self._table.derived]
        order = dict.fromkeys(
            [*state.original.weighted_features(), *lime.explainer.features, *derived]
        )
        matching = (feature for feature in order if query in feature.name.casefold())
        rows = []
        for at, feature in enumerate(matching):
            if at >= _MOST_FIELDS and feature not in bars and edited.isdisjoint(feature.columns):
                continue
            bar = {"name": feature.name, "opens": feature.columns[0], **bars.get(feature, {})}
            members = list(map(self._table.feature_at, feature.columns[:_MOST_FIELDS]))
            if len(members) == 1:
                rows.append(self._editable(state, members[0], bar))
                continue
            rows.append(bar | {"value": ""})
            for member in members:
                named = {"name": member.name, "opens": member.position, "member": True}
                rows.append(self._editable(state, member, named))
        return rows

    def _editable(
        self, state: ExplorerState, feature: Feature, row: dict[str, Any]
    ) -> dict[str, Any]:
        column, value, key = self._table.column_of(feature), state.value(feature), feature.position
        (choices, places), shown = self._choices(feature), format_value(value)
        place, name = column.to_axis([value])[0], feature.name
        # With bins, a weight is of a range and not of the value.
        row = row | {"note": row["value"] if row.get("value", shown) != shown else ""}
        was = format_value(column.value(state.original.instance))
        if feature in state.edits or was != shown:
            row |= {"was": was, "now": shown}
        row |= {"lock": lock} if (lock := state.flips.lock(feature)) else {}
        row["field"] = blocks.control("text", "type", name, shown, key=key)
        if column.kind != "category":
            stop = int(np.nan_to_num(np.abs(places - place)).argmin())
            fields = {"key": key, "max": len(choices) - 1, "hint": shown}
            row["slider"] = blocks.control("range", "choose", f"{name} slider", stop, **fields)
        elif len(choices) <= _MOST_OPTIONS:
            # A missing value may be set from Python where X has none.
            labels, at = ([*places, shown], len(places)) if np.isnan(place) else (places, place)
            row["field"] = blocks.select("choose", name, labels, at, key=key)
        return row

    def _choices(self, feature: Feature) -> tuple[Any, Any]:
        """Return a category's levels and their labels, or a slider's values and their places."""
        if feature not in self._known:
            column = self._table.column_of(feature)
            if isinstance(column, CategoryColumn):
                labels = list(map(format_value, column.levels[:_MOST_OPTIONS]))
                self._known[feature] = column.levels, labels
            else:
                grid = make_grid(self._context.distribution(feature))
                self._known[feature] = grid, column.to_axis(grid)
        return self._known[feature]


def edit_mode(state: ExplorerState, *, live: bool = True) -> dict[str, Any]:
    lime, original = state.lime, state.original
    if not state.edits:
        text = f"Change a value of {lime.name} below to see what the model would predict."
        return blocks.mode("What if…", text, None)
    before, after = (
        format_prediction(one.result.prediction, lime.result.scale) for one in (original, lime)
    )
    text = f"{lime.name[0].upper()}{lime.name[1:]} goes from {before} to {after}"
    if len(outputs := lime.instances.model.outputs) > 1:
        text += f" in its {lime.result.quantity}"
    if outputs.classifies:
        was, now = (
            outputs.names[one.explainer.decision(one.neighborhood)] for one in (original, lime)
        )
        flip = f"the prediction flips from “{was}” to “{now}”"
        text += f", and {f'the model still predicts “{now}”' if was == now else flip}"
    mode = blocks.mode("Edited", f"{text}.", "reset" if live else None)
    return mode | {"end": mode["end"] and mode["end"] | {"hint": "Edited: reset"}}
