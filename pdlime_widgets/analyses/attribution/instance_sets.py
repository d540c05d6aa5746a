"""The list of texts or images that a widget shows, with the model that predicts them."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.attribution.image import images_per_batch
from pdlime_widgets.analyses.attribution.media import TRIAL_BATCH, MediaMasker
from pdlime_widgets.analyses.attribution.pixels import in_layout_of, read_image
from pdlime_widgets.analyses.attribution.text import TextMasker, check_document, texts_per_batch
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.data.positions import check_row_order
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.models.refit import RefitCheck
from pdlime_widgets.models.scoring import Scorer
from pdlime_widgets.models.truth import read_truth


class _MediaSet(InstanceSet):
    """A list of texts or of images."""

    def __init__(self, masker: MediaMasker, instances: Any, y: Any) -> None:
        noun = self.noun
        if not is_listlike(instances):
            raise InputError(f"{noun}s must be a list. For one {noun}, pass [{noun}].")
        self.items = masker.split(instances)
        if not self.items:
            raise InputError(f"There is no {noun} to show. Pass at least one.")
        self.masker, self.given, self.noun = masker, instances, self._noun_for(self.items[0])
        self.model, self.seed = masker.model, masker.seed
        self.batch = masker.batch_size or self._default_batch_size()
        trial = np.array(self._batches(np.arange(min(len(self), TRIAL_BATCH, self.batch)))[0][0])
        self.model.probe(lambda rows: self._one_batch(trial[rows]), len(trial))
        self.refits = RefitCheck(self.model, self.predict, len(self))
        if y is not None and (truth := read_truth(y, len(self), self.model)) is not None:
            check_row_order("y", y, instances)
            # The model may be slow, so its score may cost no more than one explanation does.
            self.refits.scorer = Scorer(
                self.model,
                self.predict,
                self.decide,
                truth,
                most=masker.n_samples,
                seed=self.seed,
                noun=self.noun,
            )

    def _noun_for(self, item: Any) -> str:
        """Return what the screen calls items like this one."""
        return self.noun

    @abstractmethod
    def _default_batch_size(self) -> int: ...

    @abstractmethod
    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        """Return these items as batches for the model, each with its indices into ``positions``."""

    def _one_batch(self, positions: np.ndarray) -> Any:
        """Return the batch for items that are known to fit into a single one."""
        return self._batches(positions)[0][1]

    def __len__(self) -> int:
        return len(self.items)

    def item(self, position: int) -> Any:
        return self.items[position]

    def labels(self, positions: np.ndarray) -> list[Any]:
        has_index = isinstance(self.given, pd.Series)
        return (self.given.index[positions] if has_index else positions).tolist()

    def predict(self, positions: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(positions), len(self.model.outputs)))
        for span in slices(len(positions), self.batch):
            for indices, batch in self._batches(positions[span]):
                outputs[span][indices] = self.model.predict(batch, len(indices))
        return outputs

    def decide(self, positions: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        decisions = np.empty(len(positions), dtype=int)
        for span in slices(len(positions), self.batch):
            for indices, _ in self._batches(positions[span]):
                build = partial(self._one_batch, positions[span][indices])
                decisions[span][indices] = self.model.decide(predictions[span][indices], build)
        return decisions


class Texts(_MediaSet):
    """A list of strings, or of lists of tokens."""

    noun = "text"
    masker: TextMasker

    def external_item(self, instance: Any) -> Any:
        return check_document(instance)

    def search(self, query: str) -> np.ndarray:
        return np.array([query.casefold() in as_line(item).casefold() for item in self.items])

    def has_words(self, position: int) -> bool:
        return self.masker.has_words(self.items[position])

    def typed(self, text: str) -> Any:
        """Return what the user typed in the form of the other items: a string, or tokens."""
        if isinstance(self.items[0], str):
            return text
        known = self._tokens_by_spelling
        lines = ([line] if line in known else line.split() for line in text.splitlines())
        return [known.get(word, word) for words in lines for word in words]

    @cached_property
    def _tokens_by_spelling(self) -> dict[str, Any]:
        """The items' own tokens, which may be numbers or may contain spaces."""
        return {str(token): token for item in self.items for token in item}

    def _noun_for(self, item: Any) -> str:
        return "text" if isinstance(item, str) else "sequence"

    def _default_batch_size(self) -> int:
        return texts_per_batch(max(self.items, key=len))

    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        items = (self.items[position] for position in positions)
        batch = [item if isinstance(item, str) else list(item) for item in items]
        return [(list(range(len(positions))), batch)]


class Images(_MediaSet):
    """A list of images, which may differ in size."""

    noun = "image"

    def external_item(self, instance: Any) -> Any:
        return in_layout_of(instance, read_image(instance)[None])[0]

    def _default_batch_size(self) -> int:
        return images_per_batch(read_image(self.items[0]))

    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        images = [read_image(self.items[position]) for position in positions]
        # Only images of one shape and dtype can share a batch.
        by_format = defaultdict(list)
        for index, image in enumerate(images):
            by_format[image.shape, image.dtype].append(index)
        batches = []
        for indices in by_format.values():
            stacked = np.stack([images[index] for index in indices])
            batches.append((indices, in_layout_of(self.items[positions[indices[0]]], stacked)))
        return batches


def as_line(text: str | Sequence[Any]) -> str:
    """Return a text, or a list of tokens, as one string."""
    return text if isinstance(text, str) else " ".join(map(str, text))
