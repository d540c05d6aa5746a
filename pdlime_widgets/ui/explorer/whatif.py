"""The side pane: the selected row's weights, and the fields that edit its values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.comparison.compared_models import ComparedModel, ComparedModels
from pdlime_widgets.analyses.comparison.differences import named_notices
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import make_grid
from pdlime_widgets.analyses.realism.unrealistic_rows import Realism
from pdlime_widgets.charts.attribution import REST
from pdlime_widgets.charts.description import SERIES
from pdlime_widgets.charts.weights import side_by_side_charts, weight_tones
from pdlime_widgets.core.formatting import format_value, join_words
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.query import parse_value
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results import sentences
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import (
    Details,
    Entry,
    Mode,
    Modes,
    Pane,
    Ranking,
    Sentence,
    Toolbar,
    WeightRow,
)
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.explorer.editing import changes_for_edit, edited_row_notices
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.notices import notice_details, notices_with_advice, notices_without_advice
from pdlime_widgets.ui.parsing import as_pair, as_text, choose
from pdlime_widgets.ui.view import Actions, Changes, flag_actions
from pdlime_widgets.ui.weights import pane as weights
from pdlime_widgets.ui.weights.state import LimeState

_MOST_FIELDS = 30
_MOST_MENU_LEVELS = 200
_MOST_COMPARED_WEIGHTS = 100


class RowPane:
    """The pane for one model. Each weight stands beside the field that edits its feature."""

    def __init__(self, context: PDContext) -> None:
        self._context, self._table = context, context.table
        self._cached_choices: dict[Feature, tuple[Any, Any]] = {}
        self._realism = Realism(context.data)

    def inputs(self, state: ExplorerState) -> tuple[Any, ...]:
        """Return what the pane is drawn from."""
        return state.lime, state.find_field, state.counterfactuals, state.cutoff

    def actions(self, state: ExplorerState) -> Actions:
        table = self._table

        def edit(sent: Any, is_text: bool) -> Changes:
            j, entered = as_pair(sent)
            feature = table.feature(choose(table.keys, j))
            column, choices = table.column_of(feature), self._choices(feature)[0]
            value = parse_value(column, as_text(entered)) if is_text else choose(choices, entered)
            return changes_for_edit(state, feature, column.check(value))

        return {
            **(state.counterfactuals.actions() if state.counterfactuals else {}),
            **flag_actions("grouped"),
            "choose": lambda sent: edit(sent, is_text=False),
            "type": lambda sent: edit(sent, is_text=True),
            "find_field": lambda sent: {"find_field": as_text(sent)},
            "all_fields": lambda _: {"find_field": ""},
            "open": lambda sent: {"feature": choose(table.keys, sent)},
        }

    def draw(self, state: ExplorerState) -> Pane:
        lime, is_wide = state.lime, self._table.n_columns > _MOST_FIELDS
        search = controls.search("find_field", "Find a field", state.find_field)
        # The curve beside this pane already shows the notices that hold for every result.
        general = self._context.data.notices
        notices = [notice for notice in weights.shown_notices(lime) if notice not in general]
        notices = list(dict.fromkeys([*edited_row_notices(state, self._realism), *notices]))
        modes = [*weights.group_modes(lime)]
        if state.edits:
            modes.insert(0, _edited_mode(state))
        if state.find_field:
            text = f"Only the fields with “{state.find_field}” in their names are listed."
            modes.append(Mode.ended_by("all_fields", "Filtered", text))
        answers = state.counterfactuals
        return [
            weights.toolbar(lime, weights.question(lime), *[search] * is_wide, can_group=True),
            _effect_of_edits(state) if state.edits else weights.prediction_sentence(lime),
            weights.row_weights_block(lime, self._rows(state), f"{lime.title} {state.find_field}"),
            Modes(modes) if modes else None,
            *(answers.blocks(state.edits) if answers else ()),
            weights.details(lime, beside=not (answers and answers.is_open), said=general),
            notices_with_advice(notices, weights.group_buttons(lime)),
        ]

    def _rows(self, state: ExplorerState) -> list[WeightRow]:
        lime, query = state.lime, state.find_field.casefold()
        bars = dict(zip(lime.weighted_features(), weights.weight_rows(lime.result), strict=False))
        edited = {feature.position for feature in state.edits}
        matching = (feature for feature in self._order(state) if query in feature.name.casefold())
        rows = []
        for k, feature in enumerate(matching):
            is_edited = not edited.isdisjoint(feature.columns)
            if k >= _MOST_FIELDS and feature not in bars and not is_edited:
                continue
            row = bars.get(feature) or WeightRow(feature.name)
            row = replace(row, opens=feature.columns[0])
            members = list(map(self._table.feature_at, feature.columns[:_MOST_FIELDS]))
            if len(members) == 1:
                rows.append(self._editable(state, members[0], row))
                continue
            rows.append(replace(row, value=""))
            for member in members:
                row = WeightRow(member.name, opens=member.position, member=True)
                rows.append(self._editable(state, member, row))
        return rows

    def _order(self, state: ExplorerState) -> list[Feature]:
        """Return the features that have a weight or an edit, and then the others.

        They keep the order of the unedited weights, so that no row moves under the mouse. One that
        has lost its weight to an edit gives its place to one that has gained a weight.
        """
        before, now = state.original.weighted_features(), state.lime.weighted_features()
        features, edited = state.lime.explainer.features, {f.position for f in state.edits}
        touched = [f for f in features if not edited.isdisjoint(f.columns)] if edited else []
        newcomers = (f for f in now if f not in before and f not in touched)
        places = [f if f in now or f in touched else next(newcomers, None) for f in before]
        derived = [feature for feature in state.edits if feature.position in self._table.derived]
        return list(
            dict.fromkeys([*filter(None, places), *newcomers, *touched, *derived, *features])
        )

    def _editable(self, state: ExplorerState, feature: Feature, row: WeightRow) -> WeightRow:
        """Return the row with the controls that edit the feature's value."""
        value = state.value(feature)
        shown = format_value(value)
        original = format_value(state.original_value(feature)) if state.edits else shown
        is_edited = feature in state.edits or original != shown
        field, slider = self._controls(feature, value, shown)
        return replace(
            row,
            # With bins, a weight is of a range, which then differs from the value.
            note="" if row.value in (None, shown) else row.value,
            was=original if is_edited else None,
            now=shown if is_edited else None,
            field=field,
            slider=slider,
            lock=state.counterfactuals.lock_checkbox(feature) if state.counterfactuals else None,
        )

    def _controls(self, feature: Feature, value: Any, shown: str) -> tuple[Control, Control | None]:
        """Return a text field and a slider for a number, and a menu for a few levels."""
        column, name, j = self._table.column_of(feature), feature.name, feature.position
        encoded, field = column.encode([value])[0], controls.text_field("type", name, shown, key=j)
        if column.kind != "category":
            grid, encoded_grid = self._choices(feature)
            stop = int(np.nan_to_num(np.abs(encoded_grid - encoded)).argmin())
            label, last = f"{name} slider", len(grid) - 1
            return field, Control("range", "choose", label, stop, key=j, max=last, hint=shown)
        levels, labels = self._choices(feature)
        if len(levels) > _MOST_MENU_LEVELS:
            return field, None
        if np.isnan(encoded):  # Python can set a missing value where X has none.
            labels, encoded = [*labels, shown], len(labels)
        return controls.select("choose", name, labels, encoded, key=j), None

    def _choices(self, feature: Feature) -> tuple[Any, Any]:
        """Return a category's levels and their labels, or a slider's values and their encoding."""
        if feature not in self._cached_choices:
            column = self._table.column_of(feature)
            if isinstance(column, CategoryColumn):
                labels = list(map(format_value, column.levels[:_MOST_MENU_LEVELS]))
                self._cached_choices[feature] = column.levels, labels
            else:
                grid = make_grid(self._context.distribution(feature))
                self._cached_choices[feature] = grid, column.encode(grid)
        return self._cached_choices[feature]


def _edited_mode(state: ExplorerState) -> Mode:
    edits = ", ".join(f"{f.name} = {format_value(new)}" for f, new in state.edits.items())
    return Mode.ended_by("reset", "Edited", f"{edits}.", verb="reset")


def _effect_of_edits(state: ExplorerState) -> Sentence:
    lime, original = state.lime, state.original
    predictions = original.result.prediction, lime.result.prediction
    before, after = sentences.units_of(lime.result).distinct(predictions)
    move = f"stays at {after}" if before == after else f"goes from {before} to {after}"
    text = f"The {lime.result.quantity} {move}"
    if lime.instances.model.outputs.classifies:
        was, now = state.predicted_class(original), state.predicted_class(lime)
        text += f": still “{now}”" if was == now else f": the prediction flips to “{now}”"
    return Sentence(f"{text}.", emphasis=after)


class ComparedRowPane:
    """The pane for several models: their weights side by side, and the open feature's field."""

    def __init__(self, compared: ComparedModels) -> None:
        self._models = compared.models

    def inputs(self, state: ExplorerState) -> tuple[Any, ...]:
        """Return what the pane is drawn from."""
        return state.limes, state.curves.feature, state.edits

    def actions(self, state: ExplorerState) -> Actions:
        feature = state.curves.feature

        def edit(sent: Any) -> Changes:
            value = parse_value(state.table.column_of(feature), as_text(sent))
            edits = {**state.edits, feature: value}
            if value == state.original_value(feature):
                del edits[feature]
            return {"edits": {edited.key: new for edited, new in edits.items()}}

        return {"type": edit}

    def draw(self, state: ExplorerState) -> Pane:
        lime, feature = state.lime, state.curves.feature
        label, value = f"What if {feature.name} were", format_value(state.value(feature))
        # The curves beside this pane already say if a model is weak.
        by_model = [[n for n in m.result.notices if n.code != "weak_model"] for m in state.limes]
        notices = list(named_notices(self._models, by_model))
        return [
            weights.toolbar(lime, weights.question(lime)),
            Sentence(self._describe_predictions(state)),
            Toolbar.of(controls.text_field("type", label, value, in_reports="hidden")),
            self._weights(state),
            Modes([_edited_mode(state)] if state.edits else []),
            self._details(state, notices),
            notices_without_advice(notices),
        ]

    def _describe_predictions(self, state: ExplorerState) -> str:
        phrases = []
        for model, lime, original in zip(self._models, state.limes, state.originals, strict=True):
            units, remarks = sentences.units_of(lime.result), []
            if lime.instances.model.outputs.classifies:
                remarks.append(f"“{lime.predicted_class}”")
            if lime is not original:
                remarks.append(f"was {units.value(original.result.prediction)}")
            phrase = f"{units.value(lime.result.prediction)} for {model.title}"
            phrases.append(f"{phrase} ({', '.join(remarks)})" if remarks else phrase)
        return f"The {state.lime.result.quantity} is {join_words(phrases)}."

    def _details(self, state: ExplorerState, notices: Sequence[Notice]) -> Details:
        fits = [
            f"{model.title}: {sentences.fit_sentence(lime.result, lime.additivity)}"
            for model, lime in zip(self._models, state.limes, strict=True)
        ]
        unit = "in points of" if sentences.units_of(state.lime.result).percent else "in units of"
        key = f"A bar to the right raises it. Weights are {unit} the {state.lime.result.quantity}."
        return Details(
            [key, *fits, *notice_details(notices), f"This is {state.lime.title}."], beside=True
        )

    def _weights(self, state: ExplorerState) -> Ranking:
        """Return every model's weight for each feature, on one scale, the largest first."""
        bars = {m: _bars(m, lime) for m, lime in zip(self._models, state.limes, strict=True)}
        sizes: dict[Feature, float] = {}
        for model_bars in bars.values():
            for feature, (weight, _) in model_bars.items():
                sizes[feature] = max(sizes.get(feature, 0), abs(weight))
        features = sorted(sizes, key=lambda feature: -sizes[feature])[:_MOST_COMPARED_WEIGHTS]
        scale = min(state.lime.result.scale, 20 * max(sizes.values(), default=0))
        units = Units.of(state.lime.result.quantity, scale)

        def number(model: ComparedModel, feature: Feature) -> str:
            if feature in bars[model]:
                return units.signed(bars[model][feature][0])
            return (
                "–"
                if model.model_feature(state.table.feature_at(feature.columns[0]))
                else "no input"
            )

        entries = [
            Entry(
                f"{f.name} = {format_value(state.value(f))}" if len(f.columns) == 1 else f.name,
                opens=f.columns[0],
                selected=f == state.curves.feature,
                numbers=[number(model, f) for model in bars],
            )
            for f in features
        ]
        values = [[bars[m].get(f, (0.0, "faint")) for f in features] for m in bars]
        if state.lime.kernel == "shapley":  # Each model's weights add up from its own average.
            results = [lime.result for lime in state.limes]
            starts = [sentences.units_of(result).value(result.intercept) for result in results]
            entries.insert(0, Entry("Starting from the average", None, numbers=starts))
            values = [[(0.0, "faint"), *own] for own in values]
            rests = [
                result.prediction - result.intercept - sum(weight for weight, _ in own)
                for result, own in zip(results, values, strict=True)
            ]
            if set(numbers := list(map(units.signed, rests))) != {"0"}:
                entries.append(Entry(REST, None, numbers=numbers))
                values = [[*own, (rest, "ink")] for own, rest in zip(values, rests, strict=True)]
        # A bar has its model's colour, as the curves do, unless it cannot be told from zero.
        tones = SERIES[: len(bars)]
        columns: dict[str, Any] = {
            model.title: [(weight, tone if tone == "faint" else colour) for weight, tone in own]
            for model, own, colour in zip(bars, values, tones, strict=True)
        }
        charts = side_by_side_charts([entry.name for entry in entries], columns)
        return Ranking(entries, charts, tones=tones, action="feature", subject=state.lime.title)


def _bars(model: ComparedModel, lime: LimeState) -> dict[Feature, tuple[float, Any]]:
    """Return a model's weights and their colours, by feature or group of the whole table."""

    def in_whole_table(feature: Feature) -> Feature:
        members = [model.table_feature(j) for j in feature.columns]
        columns = tuple(member.position for member in members)
        return members[0] if len(members) == 1 else Feature(feature.key, feature.name, columns)

    bars = zip(lime.result.weights, weight_tones(lime.result), strict=True)
    return dict(zip(map(in_whole_table, lime.weighted_features()), bars, strict=True))
