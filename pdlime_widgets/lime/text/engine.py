"""The LIME engine for texts and lists of tokens."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.lime.ablation import AblationLime, cosine_distance
from pdlime_widgets.lime.shells import Draw, draw
from pdlime_widgets.lime.text.document import Document, check_document
from pdlime_widgets.lime.text.tokenizers import read_tokenizer


class TextLime(AblationLime):
    """Explains single predictions of a model on texts, by removing words.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a list of documents to numbers
        It gets strings, or lists where the document explained is a list of tokens.
    tokenizer : {"words", "ja"}, compiled regular expression or function, optional
        "words" needs no dictionary, and "ja" is Janome. By default, Janome for Japanese if it is
        installed, and else "words". A function takes a text and returns its tokens: strings,
        which may be stems or lemmas, or ``(start, end)``, or ``(token, start, end)``.
    bow : bool
        Whether a word goes with all its occurrences. If False, each has its own weight.
    mask_string : str, optional
        What takes a removed word's place, such as "[MASK]". By default, nothing.
    kernel_width : float, optional
        σ in exp(−D² / σ²), where D is 100 × the cosine distance. By default √2 × 25.
    n_samples : int, optional
        The most texts to score; by default 5,000. If that covers every variant, the weights
        are exact.
    selection, ridge, target, response, class_names, batch_size, n_jobs, progress, random_state
        As for `TabularLime`.
    """

    _default_samples = 5_000

    def __init__(
        self,
        model: Any,
        *,
        tokenizer: Any = None,
        bow: bool = True,
        mask_string: str | None = None,
        kernel_width: float | None = None,
        n_samples: int | None = None,
        selection: str = "lasso_path",
        ridge: float = 0.0,
        target: Any = None,
        response: str = "auto",
        class_names: Sequence[str] | None = None,
        batch_size: int | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
        random_state: Any = 0,
    ) -> None:
        if not isinstance(bow, bool | np.bool_):
            raise InputError(f"bow must be True or False, not {bow!r}.")
        if not isinstance(mask_string, str | None):
            raise InputError(f"mask_string must be a string or None, not {mask_string!r}.")
        self._tokenizer = read_tokenizer(tokenizer)
        self._bow = bow
        self._mask = mask_string
        super().__init__(
            model,
            kernel_width=25 * math.sqrt(2) if kernel_width is None else kernel_width,
            n_samples=n_samples,
            selection=selection,
            ridge=ridge,
            target=target,
            response=response,
            class_names=class_names,
            batch_size=batch_size,
            n_jobs=n_jobs,
            progress=progress,
            random_state=random_state,
        )

    def _cut(self, instance: Any) -> Document:
        return Document(instance, self._tokenizer, bow=self._bow, mask=self._mask)

    def _read(self, instance: Any) -> Document:
        document = self._cut(instance)
        if not len(document):
            raise InputError(
                f"There is nothing to explain: {instance!r:.60} has no words. "
                "Pass a text with at least one."
            )
        return document

    def _draw(self, parts: int, n: int, rng: np.random.Generator) -> Draw:
        """Remove from one to all of the words, each number as often."""
        return draw(np.append(0, np.full(parts, 1 / parts)), n, rng, singles=True)

    def _distances(self, removed: np.ndarray, parts: int) -> np.ndarray:
        return 100 * cosine_distance(removed, parts)

    def _split(self, instances: Any) -> list[Any]:
        if hasattr(instances, "columns"):
            raise InputError("Pass the one column that holds the texts, not the whole table.")
        return [check_document(instance) for instance in super()._split(instances)]

    def _candidates(self, instances: Any) -> tuple[list[Any], Sequence[int], tuple[Notice, ...]]:
        """A text without words covers nothing, and must not stop a pick among the others."""
        items, _, notices = super()._candidates(instances)
        positions = [at for at, item in enumerate(items) if len(self._cut(item))]
        return [items[at] for at in positions], positions, notices
