"""How LIME cuts a text into words, and samples them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.ablation import AblationExplainer, cosine_distance
from pdlime_widgets.analyses.lime.coalitions import Draw, draw
from pdlime_widgets.analyses.lime.explainer import Evidence
from pdlime_widgets.analyses.lime.text.document import Document, check_document
from pdlime_widgets.analyses.lime.text.tokenizers import lacks_janome, read_tokenizer
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.results.explanation import Explanation


class TextExplainer(AblationExplainer):
    default_samples = 5_000

    def __init__(
        self,
        model: Any,
        *,
        tokenizer: Any,
        bow: bool,
        mask_string: str | None,
        kernel_width: float | None,
        **options: Any,
    ) -> None:
        if not isinstance(bow, bool | np.bool_):
            raise InputError(f"bow must be True or False, not {bow!r}.")
        if not isinstance(mask_string, str | None):
            raise InputError(f"mask_string must be a string or None, not {mask_string!r}.")
        self._tokenizer = read_tokenizer(tokenizer)
        self._own_tokenizer = tokenizer is not None
        self._bow = bow
        self._mask = mask_string
        width = 25 * math.sqrt(2) if kernel_width is None else kernel_width
        super().__init__(model, kernel_width=width, **options)

    @property
    def description(self) -> str:
        what = "words" if self._bow else "single occurrences of words"
        return f"{what} {'removed' if self._mask is None else f'replaced by {self._mask}'}"

    def cut(self, instance: Any) -> Document:
        return Document(instance, self._tokenizer, bow=self._bow, mask=self._mask)

    def read(self, instance: Any) -> Document:
        document = self.cut(instance)
        if not len(document):
            raise InputError(
                f"There is nothing to explain: {instance!r:.60} has no words. "
                "Pass a text with at least one."
            )
        return document

    def fit(self, neighborhood: Evidence, n_features: int | None, target: Any) -> Explanation:
        found: Any = super().fit(neighborhood, n_features, target)
        if self._own_tokenizer or not isinstance(found.text, str):
            return found
        return replace(found, notices=found.notices + _on_words(found.text, found.features))

    def _draw(self, parts: int, n: int, rng: np.random.Generator) -> Draw:
        """Remove from one to all of the words, each number as often."""
        return draw(np.append(0, np.full(parts, 1 / parts)), n, rng, singles=True)

    def _distances(self, removed: np.ndarray, parts: int) -> np.ndarray:
        return 100 * cosine_distance(removed, parts)

    def split(self, instances: Any) -> list[Any]:
        if hasattr(instances, "columns"):
            raise InputError("Pass the one column that holds the texts, not the whole table.")
        return [check_document(instance) for instance in super().split(instances)]

    def _candidates(self, instances: Any) -> tuple[list[Any], Sequence[int], tuple[Notice, ...]]:
        """A text without words covers nothing, and must not stop a pick among the others."""
        items, _, notices = super()._candidates(instances)
        positions = [at for at, item in enumerate(items) if len(self.cut(item))]
        return [items[at] for at in positions], positions, notices


def _on_words(text: str, words: Sequence[str]) -> tuple[Notice, ...]:
    """Say where the default tokenizer may have cut the text otherwise than its reader would."""
    notices, first = [], {word.casefold(): word for word in reversed(words)}
    if twin := next((word for word in words if first[word.casefold()] != word), None):
        finding = f"“{first[twin.casefold()]}” and “{twin}” have a weight each"
        joined = "tokenizer=lambda text: re.findall(r'\\w+', text.lower())"
        advice = f"if the model ignores case, join them with {joined}"
        notices.append(with_advice("tokens", finding, advice))
    if lacks_janome(text):
        finding = "Japanese is cut at changes of script, as Janome is not installed"
        notices.append(with_advice("tokens", finding, "for better words, pip install janome"))
    return tuple(notices)
