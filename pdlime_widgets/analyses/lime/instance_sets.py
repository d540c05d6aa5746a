"""The user's texts or images, with the model that predicts them."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.lime.ablation import PROBED, AblationExplainer
from pdlime_widgets.analyses.lime.image import mosaic
from pdlime_widgets.analyses.lime.image.pixels import in_layout_of, read_image
from pdlime_widgets.analyses.lime.text import document
from pdlime_widgets.analyses.lime.text.explainer import TextExplainer
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.data.positions import check_row_order
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.models.refit import RefitCheck
from pdlime_widgets.models.scoring import Scorer
from pdlime_widgets.models.truth import read_truth


class _Listed(InstanceSet):
    """Texts or images."""

    def __init__(self, explainer: AblationExplainer, instances: Any, y: Any) -> None:
        noun = self.noun
        if not is_listlike(instances):
            raise InputError(f"{noun}s must be a list. For one {noun}, pass [{noun}].")
        self.items = explainer.split(instances)
        if not self.items:
            raise InputError(f"There is no {noun} to show. Pass at least one.")
        self.explainer, self.given, self.noun = explainer, instances, self._noun_of(self.items[0])
        self.model, self.seed = explainer.model, explainer.seed
        self.batch = explainer.batch_size or self._batch_rows()
        first = np.array(self._batches(np.arange(min(len(self), PROBED, self.batch)))[0][0])
        self.model.probe(lambda some: self._batch(first[some]), len(first))
        self.refits = RefitCheck(self.model, self.predict, len(self))
        if y is not None and (truth := read_truth(y, len(self), self.model)) is not None:
            check_row_order("y", y, instances)
            # The model may be slow, so scoring it takes no more calls than one explanation.
            most = explainer.n_samples or explainer.default_samples
            self.refits.scorer = Scorer(
                self.model,
                self.predict,
                self.decide,
                truth,
                most=most,
                seed=self.seed,
                noun=self.noun,
            )

    def _noun_of(self, item: Any) -> str:
        return self.noun

    @abstractmethod
    def _batch_rows(self) -> int:
        """Return how many instances go into one model call, unless the user says."""

    @abstractmethod
    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        """Return new batches for the model, each with the places in ``positions`` that it holds."""

    def _batch(self, alike: np.ndarray) -> Any:
        return self._batches(alike)[0][1]

    def __len__(self) -> int:
        return len(self.items)

    def item(self, position: int) -> Any:
        return self.items[position]

    def labels(self, positions: np.ndarray) -> list[Any]:
        labelled = isinstance(self.given, pd.Series)
        return (self.given.index[positions] if labelled else positions).tolist()

    def predict(self, positions: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(positions), len(self.model.outputs)))
        for part in slices(len(positions), self.batch):
            for places, batch in self._batches(positions[part]):
                outputs[part][places] = self.model.predict(batch, len(places))
        return outputs

    def decide(self, positions: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        decisions = np.empty(len(positions), dtype=int)
        for part in slices(len(positions), self.batch):
            for places, _ in self._batches(positions[part]):
                batch = partial(self._batch, positions[part][places])
                decisions[part][places] = self.model.decide(predictions[part][places], batch)
        return decisions


class Texts(_Listed):
    noun = "text"
    explainer: TextExplainer

    def own_item(self, instance: Any) -> Any:
        return document.check_document(instance)

    def search(self, query: str) -> np.ndarray:
        return np.array([query.casefold() in as_line(item).casefold() for item in self.items])

    def has_words(self, position: int) -> bool:
        return len(self.explainer.cut(self.items[position])) > 0

    def typed(self, text: str) -> Any:
        """Return what the user typed as a document like the others."""
        if isinstance(self.items[0], str):
            return text
        lines = ([line] if line in self._tokens else line.split() for line in text.splitlines())
        return [self._tokens.get(word, word) for words in lines for word in words]

    @cached_property
    def _tokens(self) -> dict[str, Any]:
        """A known token is given back as it was: it may be a number, or a line with spaces."""
        return {str(token): token for item in self.items for token in item}

    def _noun_of(self, item: Any) -> str:
        return "text" if isinstance(item, str) else "sequence"

    def _batch_rows(self) -> int:
        return document.batch_rows(max(self.items, key=len))

    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        batch = [document.for_model(self.items[at]) for at in positions]
        return [(list(range(len(positions))), batch)]


class Images(_Listed):
    noun = "image"

    def own_item(self, instance: Any) -> Any:
        image = read_image(instance)
        return in_layout_of(instance, image[None])[0]

    def _batch_rows(self) -> int:
        return mosaic.batch_rows(read_image(self.items[0]))

    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        """Only images of one shape and dtype can share a batch."""
        images = [read_image(self.items[position]) for position in positions]
        alike = defaultdict(list)
        for place, image in enumerate(images):
            alike[image.shape, image.dtype].append(place)
        return [
            (
                places,
                in_layout_of(
                    self.items[positions[places[0]]], np.stack([images[at] for at in places])
                ),
            )
            for places in alike.values()
        ]


def as_line(text: str | Sequence[Any]) -> str:
    return text if isinstance(text, str) else " ".join(map(str, text))
