"""The result of LIME for a text or a list of tokens."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pdlime_widgets.charts import html
from pdlime_widgets.charts.overlay import tints
from pdlime_widgets.results.explanation import Explanation


def cut(
    document: str | Sequence[Any], marks: Iterable[tuple[int, int, int]]
) -> Iterator[tuple[str, int | None]]:
    """Yield a document in pieces, with the number of each ``(start, end, number)`` that marks one.

    A list of tokens reads as its tokens with spaces between them.
    """
    if not isinstance(document, str):
        numbers = {start: number for start, _, number in marks}
        for at, token in enumerate(document):
            if at:
                yield " ", None
            yield str(token), numbers.get(at)
        return
    cursor = 0
    for start, end, number in sorted(marks):
        if start > cursor:
            yield document[cursor:start], None
        yield document[start:end], number
        cursor = end
    if cursor < len(document):
        yield document[cursor:], None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TextExplanation(Explanation):
    """An `Explanation` whose features are tokens.

    Attributes
    ----------
    spans : tuple of tuples of (start, end)
        For each feature, where it occurs: ``text[start:end]``, also for a list of tokens.
    """

    spans: tuple[tuple[tuple[int, int], ...], ...]
    text: str | tuple[Any, ...]

    @property
    def baseline_name(self) -> str:
        return "with no words"

    def _in_a_sentence(self, label: str) -> str:
        return f"“{label}”"

    def _picture_html(self) -> str:
        tinted = tints(self)
        marks = [(*span, rank) for rank in tinted for span in self.spans[rank]]
        pieces = cut(self.text, marks)
        text = html.tinted(
            (piece, None if rank is None else tinted[rank]) for piece, rank in pieces
        )
        return text + super()._picture_html()
