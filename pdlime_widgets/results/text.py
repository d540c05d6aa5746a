"""The result of LIME or of Shapley values for a text or a list of tokens."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pdlime_widgets.results.explanation import Explanation


def split_at_spans(
    document: str | Sequence[Any], spans: Iterable[tuple[int, int, int]]
) -> Iterator[tuple[str, int | None]]:
    """Split a document into consecutive pieces at the given ``(start, end, number)`` spans.

    Yield the text of each piece with its span's number, or with None if it lies between spans.
    A list of tokens is split into its tokens and the spaces between them.
    """
    if not isinstance(document, str):
        numbers = {start: number for start, _, number in spans}
        for position, token in enumerate(document):
            if position:
                yield " ", None
            yield str(token), numbers.get(position)
        return
    cursor = 0
    for start, end, number in sorted(spans):
        if start > cursor:
            yield document[cursor:start], None
        yield document[start:end], number
        cursor = end
    if cursor < len(document):
        yield document[cursor:], None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TextExplanation(Explanation):
    """An `Explanation` of a text, whose features are its tokens.

    Attributes
    ----------
    spans : tuple of tuples of (start, end)
        For each feature, everywhere that it occurs, as slices ``text[start:end]``.
    text : str or tuple
        The text, or the list of tokens, that is explained.
    """

    spans: tuple[tuple[tuple[int, int], ...], ...]
    text: str | tuple[Any, ...]

    @property
    def baseline_name(self) -> str:
        """What a waterfall chart calls the prediction for the text with every word removed."""
        return "with no words"

    def _quoted(self, label: str) -> str:
        return f"“{label}”"
