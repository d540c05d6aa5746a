"""The views of texts and of images, whose words or segments can be taken away."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from pdlime_widgets.analyses.lime.image.mosaic import as_shown
from pdlime_widgets.analyses.lime.instance_sets import Texts
from pdlime_widgets.charts import page
from pdlime_widgets.charts.overlay import image_chart, segment_outlines, tints
from pdlime_widgets.core.formatting import format_prediction, join_words
from pdlime_widgets.core.tensors import as_array
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.text import cut
from pdlime_widgets.ui import blocks, listing, weights
from pdlime_widgets.ui.blocks import Block, Control, Screen
from pdlime_widgets.ui.lime import ListView
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.parsing import as_text, choose
from pdlime_widgets.ui.view import Actions, Changes

_LEADING = 5
_NAMED = 4


class MediaView(ListView):
    layout, list_pane = "media", "foot"
    defaults = {"removed": ()} | listing.SETTINGS
    hints: ClassVar[dict[str, str]]  # By what an instance is called.

    @abstractmethod
    def instance_block(self, state: LimeState, *, live: bool) -> tuple[Block, list[int]]:
        """Return the instance with its parts marked, and the part that each weight is of."""

    def change(self, changes: Changes, *, recheck: bool = True) -> None:
        # These models are often slow, so only a change that calls one anyway looks for a refit.
        super().change(changes, recheck=recheck and bool({"instance", "kernel"} & {*changes}))

    def explanation_panes(self, state: LimeState, *, live: bool) -> Screen:
        result, score = state.result, self.instances.score
        block, parts = self.instance_block(state, live=live)
        block |= {"tints": _tints(result), "removed": state.removed if live else None}
        rows = weights.weight_rows(result)
        for row, part in zip(rows, parts if live else (), strict=False):
            row |= {"opens": part, "removed": part in state.removed}
        leading = _leading_control(state) if live else None
        tuning = weights.tuning_controls(state) if live else []
        notices = (*weights.notices_of(state), *(score.notices if score else ()))
        return {
            "main": [
                blocks.controls(title=f"Why {state.title}?"),
                leading and blocks.controls(leading),
                self._removal(state) if live or state.removed else None,
                block,
            ],
            "side": [
                *weights.heading(state, "Weights", tuning),
                weights.weights_block(result, rows, subject=state.title, linked=True),
                blocks.notices(notices, [] if live else None),
            ],
        }

    def actions(self) -> Actions:
        state = self.state.lime

        def toggle(sent: Any) -> Changes:
            part, before = choose(range(len(state.neighborhood.whole)), sent), state.removed
            return {"removed": [p for p in before if p != part] + [part] * (part not in before)}

        def follow(sent: Any) -> Changes:
            return {"target": self.instances.model.outputs.target(choose(_leading(state), sent))}

        restore = {"restore": lambda _: {"removed": ()}}
        return {**super().actions(), "open": toggle, "leading": follow, **restore}

    def _removal(self, state: LimeState) -> Block:
        if state.without is None:
            return {"kind": "removal", "text": self.hints[self.instances.noun], "value": None}
        result, around = state.result, state.neighborhood
        listed = [f"“{around.whole.part(part).name}”" for part in state.removed[:_NAMED]]
        listed += [f"{len(state.removed) - _NAMED:,} more"] * (len(state.removed) > _NAMED)
        output = state.explainer.output(around, state.target)
        before = format_prediction(result.prediction, result.scale)
        return {
            "kind": "removal",
            "text": f"Without {join_words(listed)}, the {result.quantity} goes from {before} to",
            "value": format_prediction(state.without[output], result.scale),
        }


class TextView(MediaView):
    hints: ClassVar = {
        "text": "Click a word to remove it.",
        "sequence": "Click a token to remove it.",
    }
    instances: Texts

    def instance_block(self, state: LimeState, *, live: bool) -> tuple[Block, list[int]]:
        """The page gets pieces rather than offsets, since it counts characters differently."""
        result = state.result
        tokens = [(*span, rank) for rank, spans in enumerate(result.spans) for span in spans]
        rank_at = {start: rank for start, _, rank in tokens}
        if live:
            whole = state.neighborhood.whole
            parts = zip(whole.tokens, whole.part_of_token.tolist(), strict=True)
            tokens = [(token.start, token.end, part) for token, part in parts]
        part_at = {start: part for start, _, part in tokens}
        pieces = [
            piece if start is None else [piece, part_at[start], rank_at.get(start)]
            for piece, start in cut(result.text, [(start, end, start) for start, end, _ in tokens])
        ]
        block = {"kind": "text", "pieces": pieces, "trace": not isinstance(result.text, str)}
        return block, [part_at[spans[0][0]] for spans in result.spans]

    def actions(self) -> Actions:
        typed = self.instances.typed
        return {**super().actions(), "own": lambda sent: {"instance": typed(as_text(sent))}}


class ImageView(MediaView):
    hints: ClassVar = {"image": "Click a segment to hide it."}

    def instance_block(self, state: LimeState, *, live: bool) -> tuple[Block, list[int]]:
        result, mosaic = state.result, state.neighborhood.whole
        ids, ranks = mosaic.ids.tolist(), {key: rank for rank, key in enumerate(result.features)}
        picture = as_shown(mosaic.variants(state.kept)[0], mosaic.image) if state.removed else None
        chart = image_chart(result, picture=picture, hidden=[ids[part] for part in state.removed])
        paths = segment_outlines(result.segments)
        segments = [
            {
                "part": part,
                "rank": ranks.get(segment),
                "label": mosaic.part(part).label,
                "x": page.across(chart, paths[segment][0]),
                "y": page.down(chart, paths[segment][1]),
            }
            for part, segment in enumerate(ids)
            if segment in paths and (live or segment in ranks)
        ]
        block = {"kind": "image", "chart": chart, "segments": segments}
        return block, [ids.index(segment) for segment in result.features]

    def code_values(self) -> dict[str, Any]:
        lime = self.state.lime
        return super().code_values() | (
            {"instance": as_array(lime.item)} if lime.position is None else {}
        )


def _tints(explanation: Explanation) -> list[dict[str, Any]]:
    tinted, texts = tints(explanation), weights.weight_texts(explanation)
    return [
        dict(zip(("tone", "opacity"), tinted.get(rank, (None, 0)), strict=True))
        | {"title": f"{label}: {texts[rank]}"}
        for rank, label in enumerate(explanation.labels)
    ]


def _leading(state: LimeState) -> list[int]:
    return np.argsort(-state.neighborhood.prediction, kind="stable")[:_LEADING].tolist()


def _leading_control(state: LimeState) -> Control | None:
    """Offer the likeliest classes at one click: a list of a thousand is no way to find them."""
    outputs, prediction = state.instances.model.outputs, state.neighborhood.prediction
    if not outputs.classifies or len(outputs) < 3:
        return None
    scale = 1.0 if outputs.bounded else float(np.abs(prediction).max())
    leading, output = _leading(state), state.explainer.output(state.neighborhood, state.target)
    titles = {k: f"{outputs.names[k]} · {format_prediction(prediction[k], scale)}" for k in leading}
    return blocks.tabs("leading", "Likeliest classes", titles, output)
