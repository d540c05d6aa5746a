"""A model with the instances that it is asked about: rows here, texts and images in ``lime``."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.options import check_position, is_integer
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.instances import read_instance
from pdlime_widgets.data.query import holds
from pdlime_widgets.data.table import Table
from pdlime_widgets.models.description import reading
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.refit import RefitCheck
from pdlime_widgets.models.scoring import Score

_LISTED_COLUMNS = 40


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
    names : list of str
        The columns to sort and compare by.
    """

    noun: str
    given: Any
    model: Model
    refits: RefitCheck
    batch: int
    seed: int
    names: Sequence[str] = ()

    @property
    def truth(self) -> np.ndarray | None:
        return self.refits.scorer.truth if self.refits.scorer else None

    @property
    def score(self) -> Score | None:
        return self.refits.scorer.score if self.refits.scorer else None

    @property
    def name(self) -> str:
        """The model's."""
        return self.model.name

    @property
    def title(self) -> str:
        return f"{self.name} on {count_of(len(self), self.noun)}"

    @property
    def reading(self) -> str:
        """What the model was taken to be, in one line."""
        return reading(self.model)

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
    def decide(self, positions: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Return the classes that a classifier decides on, as positions, given its outputs."""

    @abstractmethod
    def labels(self, positions: np.ndarray) -> list[Any]:
        """Return the index labels."""

    def column(self, j: int) -> Column:
        raise NotImplementedError

    def search(self, query: str) -> np.ndarray:
        """Return which instances hold the query. Labels and classes are searched elsewhere."""
        return np.zeros(len(self), dtype=bool)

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

    def __init__(self, data: ModelData, table: Table | None = None) -> None:
        """``table`` has the same rows, if there are more columns to show than the model's."""
        self.data, self.table = data, table or data.table
        self.model, self.refits, self.seed = data.model, data.refits, data.seed
        self.given, self.names = self.table.container.native, self.table.names
        self.listed_columns = range(min(self.table.n_columns, _LISTED_COLUMNS))

    def __len__(self) -> int:
        return self.table.n_rows

    def item(self, position: int) -> int:
        return position

    def own_item(self, instance: Any) -> Any:
        return read_instance(self.table, instance)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        return self.data.predict(self.table, positions)

    def decide(self, positions: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return self.data.decide(self.table, positions, predictions)

    @property
    def reading(self) -> str:
        return reading(self.model, self.data)

    def labels(self, positions: np.ndarray) -> list[Any]:
        return self.table.container.row_labels(positions)

    def column(self, j: int) -> Column:
        return self.table.column(j)

    def search(self, query: str) -> np.ndarray:
        return np.logical_or.reduce([holds(self.column(j), query) for j in self.listed_columns])
