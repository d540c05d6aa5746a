"""The views of texts and of images, in which a click removes a word or hides a segment."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.attribution.instance_sets import Texts
from pdlime_widgets.analyses.attribution.pixels import as_shown
from pdlime_widgets.charts import page
from pdlime_widgets.charts.overlay import image_chart, segment_outlines, tints
from pdlime_widgets.core.formatting import list_a_few
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.tensors import as_array
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.sentences import units_of
from pdlime_widgets.results.text import split_at_spans
from pdlime_widgets.ui import blocks, controls, instance_table
from pdlime_widgets.ui.blocks import Block, Screen, Toolbar
from pdlime_widgets.ui.lime import LimeView
from pdlime_widgets.ui.notices import notices_with_advice
from pdlime_widgets.ui.parsing import as_text, choose
from pdlime_widgets.ui.view import Actions, Changes
from pdlime_widgets.ui.weights import pane as weights
from pdlime_widgets.ui.weights.state import LimeState

_OFFERED_CLASSES = 5
_PART_NOUNS = {"text": "word", "sequence": "token", "image": "segment"}


class MediaView(LimeView):
    """What the views of texts and of images share. A "part" is a word or a segment."""

    layout, table_pane, instance_panes = "media", "foot", ("main", "side")
    defaults = {"removed": ()} | instance_table.SETTINGS

    @abstractmethod
    def marked_instance(self, state: LimeState) -> tuple[Block, list[int]]:
        """Return the instance with its parts tinted, and the part that each weight is of."""

    def change(self, changes: Changes, *, check_refit: bool = True) -> None:
        # These models are often slow, so only a change that calls one anyway checks for a refit.
        calls_model = "instance" in changes or "kernel" in changes
        super().change(changes, check_refit=check_refit and calls_model)

    def explanation_panes(self, state: LimeState) -> Screen:
        result, score = state.result, self.instances.score
        instance, parts = self.marked_instance(state)
        rows = [
            # A segment's number is on the picture, so its description can wait for a hover.
            replace(row, value=None, opens=part, removed=part in state.removed)
            for row, part in zip(weights.weight_rows(result), parts, strict=False)
        ]
        notices = [*result.notices, *(score.notices if score else ())]
        noun = state.instances.noun
        return {
            "main": [
                Toolbar(title=weights.question(state)),
                weights.prediction_sentence(state, with_reasons=True),
                _likeliest_classes_toolbar(state),
                _removal(state),
                instance,
            ],
            "side": [
                weights.toolbar(state, f"Main {_PART_NOUNS[noun]}s"),
                weights.row_weights_block(state, rows, state.title, linked=True),
                weights.details(state, beside=True),
                notices_with_advice(notices),
            ],
        }

    def actions(self) -> Actions:
        state, outputs = self.state.lime, self.instances.model.outputs

        def remove_or_restore(sent: Any) -> Changes:
            part = choose(range(len(state.evidence.instance)), sent)
            others = [other for other in state.removed if other != part]
            return {"removed": others if part in state.removed else [*others, part]}

        def choose_class(sent: Any) -> Changes:
            return {"target": outputs.target(choose(_likeliest_classes(state), sent))}

        return {
            **super().actions(),
            "open": remove_or_restore,
            "leading": choose_class,
            "restore": lambda _: {"removed": ()},
        }


class TextView(MediaView):
    instances: Texts

    def marked_instance(self, state: LimeState) -> tuple[Block, list[int]]:
        # The page gets pieces and not offsets, since JavaScript counts characters differently.
        result, document = state.result, state.evidence.instance
        starts = [token.start for token in document.tokens]
        part_at = dict(zip(starts, document.part_of_token.tolist(), strict=True))
        rank_at = {start: rank for rank, spans in enumerate(result.spans) for start, _ in spans}
        spans = [(token.start, token.end, token.start) for token in document.tokens]
        pieces = [
            piece if start is None else (piece, part_at[start], rank_at.get(start))
            for piece, start in split_at_spans(result.text, spans)
        ]
        is_token_list = not isinstance(result.text, str)
        block = blocks.MarkedText(pieces, is_token_list, _tints(result), state.removed)
        return block, [part_at[spans[0][0]] for spans in result.spans]

    def actions(self) -> Actions:
        def explain_typed_text(sent: Any) -> Changes:
            return {"instance": self.instances.typed(as_text(sent))}

        return {**super().actions(), "own": explain_typed_text}


class ImageView(MediaView):
    def marked_instance(self, state: LimeState) -> tuple[Block, list[int]]:
        result, mosaic, picture = state.result, state.evidence.instance, None
        ids, ranks = mosaic.ids.tolist(), {key: rank for rank, key in enumerate(result.features)}
        if state.removed:
            picture = as_shown(mosaic.variants(state.kept_mask)[0], mosaic.image)
        chart = image_chart(result, picture=picture, hidden=[ids[part] for part in state.removed])
        outlines = segment_outlines(result.segments)
        segments = [
            blocks.Segment(
                part=part,
                rank=ranks.get(segment),
                label=mosaic.part(part).label,
                x=page.across(chart, outlines[segment][0]),
                y=page.down(chart, outlines[segment][1]),
            )
            for part, segment in enumerate(ids)
            if segment in outlines
        ]
        block = blocks.MarkedImage(chart, segments, _tints(result), state.removed)
        return block, [ids.index(segment) for segment in result.features]

    def code_values(self) -> dict[str, Any]:
        values, lime = super().code_values(), self.state.lime
        if lime.position is None:
            values["instance"] = as_array(lime.item)
        return values


def _removal(state: LimeState) -> blocks.Removal:
    """Return how the prediction changes without the removed parts, or a hint if there are none."""
    noun, result, instance = (
        _PART_NOUNS[state.instances.noun],
        state.result,
        state.evidence.instance,
    )
    if state.outputs_after_removal is None:
        return blocks.Removal(f"Click a {noun} to see the prediction without it.", None)
    names = [instance.part(part).name for part in state.removed]
    removed = list_a_few(names if noun == "segment" else [f"“{name}”" for name in names])
    predictions = result.prediction, state.outputs_after_removal[state.explained_output]
    before, after = map(units_of(result).value, predictions)
    change = "stays at" if before == after else f"goes from {before} to"
    return blocks.Removal(f"Without {removed}, the {result.quantity} {change}", after)


def _tints(explanation: Explanation) -> list[blocks.Tint]:
    colors, units, by_rank = tints(explanation), weights.weight_units(explanation), []
    for rank, label in enumerate(explanation.labels):
        tone, opacity = colors.get(rank, (None, 0))
        by_rank.append(
            blocks.Tint(tone, opacity, f"{label}: {units.change(explanation.weights[rank])}")
        )
    return by_rank


def _likeliest_classes(state: LimeState) -> list[int]:
    return np.argsort(-state.evidence.prediction, kind="stable")[:_OFFERED_CLASSES].tolist()


def _likeliest_classes_toolbar(state: LimeState) -> Toolbar | None:
    """Return tabs for the likeliest classes, which are hard to find in a menu of a thousand."""
    outputs, prediction = state.instances.model.outputs, state.evidence.prediction
    if not outputs.classifies or len(outputs) < 3:
        return None
    units = Units(outputs.bounded, float(np.abs(prediction).max()) or 1)
    titles = {
        k: f"{outputs.names[k]} ({units.value(prediction[k])})" for k in _likeliest_classes(state)
    }
    return Toolbar.of(controls.tabs("leading", "Likeliest classes", titles, state.explained_output))
