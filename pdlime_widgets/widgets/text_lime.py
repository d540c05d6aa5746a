"""The LIME widget for texts and lists of tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.lime.text import TextLime
from pdlime_widgets.lime.text.document import batch_rows, check_document, for_model
from pdlime_widgets.report.page import Report
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.instances import Cell, Header
from pdlime_widgets.views.parsing import as_text
from pdlime_widgets.views.text import as_line, excerpt, text_block
from pdlime_widgets.widgets.lime.ablation import AblationWidget, ListSource
from pdlime_widgets.widgets.lime.export import check_instances
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.panel import Actions


class TextSource(ListSource):
    noun = "text"
    engine: TextLime

    @property
    def headers(self) -> Sequence[Header]:
        return [Header("content", fixed=True)]

    def cells(self, positions: np.ndarray) -> list[list[Cell]]:
        return [[excerpt(self.items[position])] for position in positions]

    def search(self, query: str) -> np.ndarray:
        return np.array([query.casefold() in as_line(item).casefold() for item in self.items])

    def batch_rows(self) -> int:
        return batch_rows(max(self.items, key=len))

    def batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        return [(list(range(len(positions))), [for_model(self.items[at]) for at in positions])]

    def check(self, instance: Any) -> Any:
        return check_document(instance)

    def method(self, engine: Any) -> str:
        what = "words" if engine._bow else "single occurrences of words"
        return f"{what} {'removed' if engine._mask is None else f'replaced by {engine._mask}'}"

    def has_words(self, position: int) -> bool:
        return len(self.engine._cut(self.items[position])) > 0

    def typed(self, text: str) -> Any:
        """Return what the user typed as a document like the others."""
        if isinstance(self.items[0], str):
            return text
        # A known token is given back as it was: it may be a number, or a line with spaces.
        known = {str(token): token for item in self.items for token in item}
        lines = ([line] if line in known else line.split() for line in text.splitlines())
        return [known.get(word, word) for words in lines for word in words]


class TextLimeWidget(AblationWidget):
    """A list of texts with the model's predictions; selecting one highlights its weighted words.

    Clicking a word removes it and shows the new prediction.

    Parameters
    ----------
    model
        As for `TextLime`.
    texts : list, array or Series of strings, or of lists of tokens
    y : array of shape (texts,), optional
        The true labels, with which mistakes can be listed and the model scored.
    instance : int, string or list of tokens, optional
        The position to explain first, or a new text. By default, the first text with any words.
    n_features : int or None
    **options
        Passed to `TextLime`.

    Attributes
    ----------
    instance, target, n_features, kernel_width
        Traits to set and observe. Only a change of ``instance`` calls the model.
    result : Explanation
        A read-only trait.
    """

    _hint = "Click a word to remove it."

    def __init__(
        self,
        model: Any,
        texts: Any,
        y: Any = None,
        *,
        instance: Any = None,
        n_features: int | None = 10,
        **options: Any,
    ) -> None:
        engine = TextLime(model, **options)
        source = TextSource(engine, texts, y)
        if instance is None:
            instance = next(filter(source.has_words, range(len(source))), 0)
        super().__init__(engine, source, instance, n_features)

    @property
    def _texts(self) -> TextSource:
        assert isinstance(self._state.source, TextSource)
        return self._state.source

    def _instance_block(self, state: LimeState, *, live: bool) -> Block:
        if not live:
            return text_block(state.result)
        document = state.survey.whole
        parts = zip(document.tokens, document.part_of_token.tolist(), strict=True)
        return text_block(state.result, [(token.start, token.end, part) for token, part in parts])

    def _actions(self) -> Actions:
        def explain(sent: Any) -> None:
            self._change(instance=self._texts.typed(as_text(sent)))

        return {**super()._actions(), "own": explain}

    def _report(self, state: LimeState, instances: Any) -> Report:
        """A text without words must not stop the export of the others."""
        if instances is None:
            return super()._report(state, None)
        asked = check_instances(instances, len(state.source))
        kept = list(filter(self._texts.has_words, asked))
        report = super()._report(state, kept)
        if left_out := len(asked) - len(kept):
            report.holds.append(
                f"Left out, with no words to explain: {count_of(left_out, 'text')}."
            )
        return report
