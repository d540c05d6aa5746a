"""The user's rows, texts or images, as a widget lists and explains them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from pdlime_widgets.charts.page import SMALL_SIDE, data_uri
from pdlime_widgets.core.column import Column
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.instances import read_instance
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.options import check_position, is_integer, is_listlike
from pdlime_widgets.core.positions import warn_if_reordered
from pdlime_widgets.core.refit import RefitCheck
from pdlime_widgets.core.scoring import Score, Scorer, read_truth
from pdlime_widgets.lime.ablation import PROBED, AblationExplainer
from pdlime_widgets.lime.image import mosaic
from pdlime_widgets.lime.image.pixels import as_rgb, black_and_white, read_image, shrink
from pdlime_widgets.lime.text import document
from pdlime_widgets.lime.text.explainer import TextExplainer
from pdlime_widgets.ui.search import holds

Cell = str | dict[str, str]
"""Text, or ``{"image": data URI}``."""

_SHOWN_COLUMNS = 40
_EXCERPT = 240
_THUMBNAIL_SIDE = 96


class Header(NamedTuple):
    title: str
    numeric: bool = False
    fixed: bool = False
    """Whether the table cannot be sorted by it."""


class InstanceSet(ABC):
    """
    Attributes
    ----------
    noun : str
        What one instance is called.
    given
        The instances as the user passed them.
    batch : int
        How many to predict in one step.
    page : int
        How many the table holds at a time.
    holdings : str
        What a report gives away of each instance that it includes.
    """

    noun: str
    given: Any
    model: Model
    refits: RefitCheck
    batch: int
    seed: int
    page = 40
    holdings = "in full"
    headers: Sequence[Header]
    """The columns that show an instance itself."""
    names: Sequence[str] = ()
    """The columns to sort and compare by. Each header that is not ``fixed`` is one."""

    @property
    def truth(self) -> np.ndarray | None:
        return self.refits.scorer.truth if self.refits.scorer else None

    @property
    def score(self) -> Score | None:
        return self.refits.scorer.score if self.refits.scorer else None

    @property
    def title(self) -> str:
        return f"{self.model.name} on {count_of(len(self), self.noun)}"

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def item(self, position: int) -> Any:
        """Return what the engine takes as this instance."""

    @abstractmethod
    def own_item(self, instance: Any) -> Any:
        """Return what the engine takes as an instance from outside the data, or raise."""

    @abstractmethod
    def predict(self, positions: np.ndarray) -> np.ndarray:
        """Return the model's outputs, shape (positions, outputs)."""

    @abstractmethod
    def cells(self, positions: np.ndarray) -> list[list[Cell]]: ...

    @abstractmethod
    def labels(self, positions: np.ndarray) -> list[Any]:
        """Return the index labels."""

    def column(self, j: int) -> Column:
        raise NotImplementedError

    def search(self, query: str) -> np.ndarray:
        """Return which instances hold the query. Labels and classes are searched elsewhere."""
        return np.zeros(len(self), dtype=bool)

    def least_bytes(self, position: int) -> int:
        """Return the least room that an instance takes in a report, without calling the model."""
        return 0

    def resolve(self, instance: Any) -> tuple[Any, Any]:
        """Return a value of the ``instance`` trait, checked, and what the engine takes for it."""
        if not is_integer(instance):
            return instance, self.own_item(instance)
        position = check_position(instance, len(self))
        return position, self.item(position)

    def shown_labels(self, positions: Any) -> list[str]:
        labels = self.labels(np.asarray(positions, dtype=int))
        return [str(label) if is_integer(label) else format_value(label) for label in labels]


class Rows(InstanceSet):
    noun = "row"
    batch = 10_000

    def __init__(self, data: ModelData) -> None:
        self.data, self.table = data, data.table
        self.model, self.refits, self.seed = data.model, data.refits, data.seed
        self.given, self.names = self.table.container.native, self.table.names
        self._shown = range(min(self.table.n_columns, _SHOWN_COLUMNS))
        first = self.table.take(range(min(len(self), 200)))
        self.headers = [
            Header(self.names[j], first.column(j).kind == "number") for j in self._shown
        ]
        self.holdings = (
            "with all their values"
            if len(self._shown) == self.table.n_columns
            else f"with their first {len(self._shown)} values and any others that have a weight"
        )

    def __len__(self) -> int:
        return self.table.n_rows

    def item(self, position: int) -> int:
        return position

    def own_item(self, instance: Any) -> Any:
        return read_instance(self.table, instance)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        return self.data.predict(self.table, positions)

    def cells(self, positions: np.ndarray) -> list[list[Cell]]:
        rows = self.table.take(positions).container
        columns = [map(format_value, rows.series(j).array) for j in self._shown]
        return [list(cells) for cells in zip(*columns, strict=True)]

    def labels(self, positions: np.ndarray) -> list[Any]:
        return self.table.container.row_labels(positions)

    def column(self, j: int) -> Column:
        return self.table.column(j)

    def search(self, query: str) -> np.ndarray:
        return np.logical_or.reduce([holds(self.table.column(j), query) for j in self._shown])


class _Listed(InstanceSet):
    """Texts or images."""

    def __init__(self, explainer: AblationExplainer, instances: Any, y: Any) -> None:
        noun = self.noun
        if not is_listlike(instances):
            raise InputError(f"{noun}s must be a list. For one {noun}, pass [{noun}].")
        self.items = explainer.split(instances)
        if not self.items:
            raise InputError(f"There is no {noun} to show. Pass at least one.")
        self.explainer, self.given = explainer, instances
        self.model, self.seed = explainer.model, explainer.seed
        self.batch = explainer.batch_size or self._batch_rows()
        first, batch = self._batches(np.arange(min(len(self), PROBED, self.batch)))[0]
        self.model.probe(batch, len(first))
        self.refits = RefitCheck(self.predict, len(self))
        if y is not None:
            truth = read_truth(y, len(self), self.model.outputs)
            warn_if_reordered("y", y, instances)
            # The model may be slow, so scoring it takes no more calls than one explanation.
            most = explainer.n_samples or explainer.default_samples
            self.refits.scorer = Scorer(
                self.model, self.predict, truth, most=most, seed=self.seed, noun=noun
            )

    @abstractmethod
    def _batch_rows(self) -> int:
        """Return how many instances go into one model call, unless the user says."""

    @abstractmethod
    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        """Return new batches for the model, each with the places in ``positions`` that it holds."""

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


class Texts(_Listed):
    noun = "text"
    headers = (Header("content", fixed=True),)
    explainer: TextExplainer

    def own_item(self, instance: Any) -> Any:
        return document.check_document(instance)

    def cells(self, positions: np.ndarray) -> list[list[Cell]]:
        lines = (" ".join(_as_line(self.items[at][: 4 * _EXCERPT]).split()) for at in positions)
        return [[line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}…"] for line in lines]

    def search(self, query: str) -> np.ndarray:
        return np.array([query.casefold() in _as_line(item).casefold() for item in self.items])

    def least_bytes(self, position: int) -> int:
        return len(_as_line(self.items[position]))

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

    def _batch_rows(self) -> int:
        return document.batch_rows(max(self.items, key=len))

    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        batch = [document.for_model(self.items[at]) for at in positions]
        return [(list(range(len(positions))), batch)]


class Images(_Listed):
    noun = "image"
    page = 12
    holdings = "as pictures"
    headers = (Header("picture", fixed=True),)

    def own_item(self, instance: Any) -> Any:
        return read_image(instance)

    def cells(self, positions: np.ndarray) -> list[list[Cell]]:
        return [[{"image": _thumbnail(read_image(self.items[at]))}] for at in positions]

    def least_bytes(self, position: int) -> int:
        image = read_image(self.items[position])
        return len(data_uri(mosaic.as_shown(image, image)))

    def _batch_rows(self) -> int:
        return mosaic.batch_rows(read_image(self.items[0]))

    def _batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        """Only images of one shape and dtype can share a batch."""
        images = [read_image(self.items[position]) for position in positions]
        alike = defaultdict(list)
        for place, image in enumerate(images):
            alike[image.shape, image.dtype].append(place)
        return [(places, np.stack([images[at] for at in places])) for places in alike.values()]


def _as_line(text: str | Sequence[Any]) -> str:
    return text if isinstance(text, str) else " ".join(map(str, text))


def _thumbnail(image: np.ndarray) -> str:
    picture = Image.fromarray(as_rgb(shrink(image, 4 * _THUMBNAIL_SIDE), black_and_white(image)))
    ratio, small = _THUMBNAIL_SIDE / max(picture.size), max(picture.size) <= SMALL_SIDE
    width, height = (max(1, round(side * ratio)) for side in picture.size)
    method = Image.Resampling.NEAREST if small else Image.Resampling.LANCZOS
    return data_uri(np.asarray(picture.resize((width, height), method)))
