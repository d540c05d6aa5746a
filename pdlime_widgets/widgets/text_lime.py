"""The LIME widget for texts and lists of tokens."""

from typing import Any

from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.limits import REPORT_BYTES
from pdlime_widgets.lime.text import TextLime
from pdlime_widgets.report.page import Report
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.parsing import as_text
from pdlime_widgets.views.text import text_block
from pdlime_widgets.widgets.lime.ablation import AblationWidget
from pdlime_widgets.widgets.lime.export import check_instances
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.lime.text_source import TextSource
from pdlime_widgets.widgets.panel import Actions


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
        engine = TextLime(model, **options).explainer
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
        asked = check_instances(instances, state.source)
        REPORT_BYTES.collect(asked, state.source.least_bytes)  # Before any is cut into words.
        kept = list(filter(self._texts.has_words, asked))
        report = super()._report(state, kept)
        if left_out := len(asked) - len(kept):
            report.holds.append(
                f"Left out, with no words to explain: {count_of(left_out, 'text')}."
            )
        return report
