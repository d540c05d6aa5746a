"""A text in pieces, with its weighted words marked."""

from collections.abc import Sequence
from typing import Any

from pdlime_widgets.results.text import TextExplanation, cut
from pdlime_widgets.views.ablation import marks
from pdlime_widgets.views.blocks import Block

_EXCERPT = 160


def as_line(document: str | Sequence[Any]) -> str:
    return document if isinstance(document, str) else " ".join(map(str, document))


def excerpt(document: str | Sequence[Any]) -> str:
    line = " ".join(as_line(document[: 4 * _EXCERPT]).split())
    return line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}…"


def text_block(
    explanation: TextExplanation, tokens: Sequence[tuple[int, int, int]] | None = None
) -> Block:
    """``tokens`` holds every ``(start, end, part)``, in a live widget, where each takes a click.

    The browser gets pieces rather than offsets, since it counts characters differently.
    """
    ranked = [(*span, rank) for rank, spans in enumerate(explanation.spans) for span in spans]
    rank_at = {start: rank for start, _, rank in ranked}
    tokens = ranked if tokens is None else tokens
    part_at = {start: part for start, _, part in tokens}
    pieces = cut(explanation.text, [(start, end, start) for start, end, _ in tokens])
    return {
        "kind": "text",
        "pieces": [
            piece if start is None else [piece, part_at[start], rank_at.get(start)]
            for piece, start in pieces
        ],
        "marks": marks(explanation),
        "parts": [part_at[spans[0][0]] for spans in explanation.spans],
        "trace": not isinstance(explanation.text, str),
    }
