"""Lays out a topic as one section of a document: its heading, its blocks, and then a footnote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pdlime_widgets.charts import html
from pdlime_widgets.ui.blocks import (
    Block,
    Columns,
    Details,
    Images,
    Pane,
    every_block,
    static_pane,
)
from pdlime_widgets.ui.topics import Topic


@dataclass(frozen=True)
class Heading(Block):
    kind = "heading"
    text: str
    level: int

    def as_html(self, images: Images) -> Iterator[str]:
        yield f"<h{self.level}>{html.text(self.text)}</h{self.level}>"


@dataclass(frozen=True)
class Footnote(Block):
    """The method, in its own terms and in small print."""

    kind = "footnote"
    lines: tuple[str, ...]

    def as_html(self, images: Images) -> Iterator[str]:
        yield footnote_html(*self.lines)


def footnote_html(*lines: str) -> str:
    return f'<p class="pdlime-footnote">{html.text(" ".join(filter(None, lines)))}</p>'


def sentence_and_picture(sentence: str, picture_html: str) -> str:
    words = f'<p class="pdlime-sentence">{html.text(sentence)}</p>'
    return f'<div class="pdlime-result">{words}{picture_html}</div>'


def as_section(topic: Topic, level: int) -> Pane:
    """Return the topic's static pane. What the screen keeps under Details joins its footnote."""
    pane = static_pane(topic.blocks)
    details = (line for b in every_block(pane) if isinstance(b, Details) for line in b.lines)
    lines = tuple(filter(None, dict.fromkeys([topic.method, *details])))
    return [
        Heading(topic.heading, level) if topic.heading else None,
        *_without_details(pane),
        Footnote(lines) if lines else None,
    ]


def _without_details(pane: Pane) -> Pane:
    return [
        replace(block, parts=list(map(_without_details, block.parts)))
        if isinstance(block, Columns)
        else block
        for block in pane
        if not isinstance(block, Details)
    ]
