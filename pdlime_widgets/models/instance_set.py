"""One interface to a model and its instances, whether those are rows, texts or images.

The screens and the report use it to list, search and predict instances. `Rows` implements it for
tables. Texts and images implement it in the LIME package.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import count_of, format_label, format_value, join_words
from pdlime_widgets.core.options import check_position, is_integer
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.instances import read_instance
from pdlime_widgets.data.query import holds
from pdlime_widgets.data.table import Table
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.refit import RefitCheck
from pdlime_widgets.models.scoring import Score

_LISTED_COLUMNS = 40
_MAX_NAMED = 3


class InstanceSet(ABC):
    """A model, and the instances that the user has passed with it."""

    noun: str  # What one instance is called, such as "row"
    given: Any  # The instances as the user passed them
    model: Model
    refits: RefitCheck
    batch: int  # How many instances to predict in one step
    seed: int
    names: Sequence[str] = ()  # The columns by which the instances can be sorted and searched

    @property
    def truth(self) -> np.ndarray | None:
        """y as `read_truth` returns it, or None if there is none to compare with."""
        return self.refits.scorer.truth if self.refits.scorer else None

    @property
    def score(self) -> Score | None:
        return self.refits.scorer.score if self.refits.scorer else None

    @property
    def name(self) -> str:
        """The model's name."""
        return self.model.name

    @property
    def title(self) -> str:
        return f"{self.name} on {count_of(len(self), self.noun)}"

    @property
    def reading(self) -> str:
        """One line that says how we have understood the model, for the user to check."""
        return describe_model(self.model)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def item(self, position: int) -> Any:
        """Return the instance at a position, in the form that the engine takes."""

    @abstractmethod
    def external_item(self, instance: Any) -> Any:
        """Check an instance from outside the set, and return it in the form the engine takes."""

    @abstractmethod
    def predict(self, positions: np.ndarray) -> np.ndarray:
        """Return the model's outputs for these instances, with shape (positions, outputs)."""

    @abstractmethod
    def decide(self, positions: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Return the position of each instance's predicted class, given the model's outputs."""

    @abstractmethod
    def labels(self, positions: np.ndarray) -> list[Any]:
        """Return the index labels of these instances."""

    def column(self, j: int) -> Column:
        """Return the column that is called ``names[j]``."""
        raise NotImplementedError

    def search(self, query: str) -> np.ndarray:
        """Return a mask of the instances whose content holds the query's text."""
        return np.zeros(len(self), dtype=bool)

    def resolve(self, instance: Any) -> tuple[Any, Any]:
        """Check a position or a new instance. Return it, and the form that the engine takes."""
        if not is_integer(instance):
            return instance, self.external_item(instance)
        position = check_position(instance, len(self))
        return position, self.item(position)

    def shown_labels(self, positions: Any) -> list[str]:
        """Return the index labels as text."""
        labels = self.labels(np.asarray(positions, dtype=int))
        return list(map(format_label, labels))


class Rows(InstanceSet):
    """The rows of X. To show more columns than the model takes, pass those rows as ``table``."""

    noun = "row"
    batch = 10_000

    def __init__(self, data: ModelData, table: Table | None = None) -> None:
        self.data, self.table = data, table or data.table
        self.model, self.refits, self.seed = data.model, data.refits, data.seed
        self.given, self.names = self.table.container.native, self.table.names
        self.listed_columns = range(min(self.table.n_columns, _LISTED_COLUMNS))

    def __len__(self) -> int:
        return self.table.n_rows

    def item(self, position: int) -> int:
        return position

    def external_item(self, instance: Any) -> Any:
        return read_instance(self.table, instance)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        return self.data.predict(self.table, positions)

    def decide(self, positions: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return self.data.decide(self.table, positions, predictions)

    @property
    def reading(self) -> str:
        return describe_model(self.model, self.data)

    def labels(self, positions: np.ndarray) -> list[Any]:
        return self.table.container.row_labels(positions)

    def column(self, j: int) -> Column:
        return self.table.column(j)

    def search(self, query: str) -> np.ndarray:
        return np.logical_or.reduce([holds(self.column(j), query) for j in self.listed_columns])


def describe_model(model: Model, data: ModelData | None = None) -> str:
    """Return one line on the model's task, outputs, link and decision rule, and on X's columns."""
    outputs, adapter = model.outputs, model.adapter
    task = outputs.task.capitalize()
    if outputs.task == "classifier" and len(outputs) <= _MAX_NAMED:
        task += f" of {join_words(f'“{name}”' for name in outputs.names)}"
    elif len(outputs) > 1:
        nouns = {"classifier": "classes", "clusterer": "clusters"}
        task += f" with {len(outputs):,} {nouns.get(outputs.task, 'outputs')}"
    facts = [_describe_measure(model)]
    if adapter.link and not outputs.classifies:
        facts.append(f"{adapter.link} link")
    if outputs.task == "classifier" and outputs.measure != "share":
        facts.append(_describe_decision(model))
    if model.inconsistency:
        facts.append("answers vary")
    if data:
        facts += _describe_columns(data)
    return f"{task}: {'; '.join(facts)}"


def _describe_measure(model: Model) -> str:
    outputs, adapter = model.outputs, model.adapter
    measure: str = outputs.measure
    if outputs.task == "outlier detector" and measure == "prediction":
        measure = "−1 for an outlier, else 1"
    elif adapter.quantiles and measure == "prediction":
        measure = f"quantile {join_words(map(format_value, adapter.quantiles))}"
    elif measure == "share":
        measure = "share of rows predicted as each"
    if adapter.outcome:
        measure += f" of {adapter.outcome}"
    return f"{measure} from logits" if adapter.logits else measure


def _describe_decision(model: Model) -> str:
    outputs, adapter = model.outputs, model.adapter
    if model.threshold is not None:
        name = outputs.names[outputs.position(model.target)]
        return f"“{name}” from a probability of {format_value(model.threshold, 3)}"
    if adapter.decide is None:
        return "the likeliest class wins" if outputs.bounded else "the highest score wins"
    if adapter.cutoff is None:
        return "its own predict decides"
    value, measure, label = adapter.cutoff
    name = outputs.names[outputs.position(label)]
    return f"“{name}” from a {measure} of {format_value(value, 3)}"


def _describe_columns(data: ModelData) -> list[str]:
    """Return phrases on how many columns there are, and on those that were read specially."""
    table, facts = data.table, [count_of(data.table.inputs.n_columns, "column")]
    one_hot = np.flatnonzero(np.bincount(table.sources[table.sources >= 0]) > 1).tolist()
    codes = [
        j for j in sorted(table.model_categories) if table.container.series(j).dtype.kind in "iuf"
    ]
    for columns, how in ((one_hot, "one-hot"), (codes, "as categories")):
        names = [table.names[j] for j in columns[:_MAX_NAMED]]
        if len(columns) > _MAX_NAMED:
            names.append(f"{len(columns) - _MAX_NAMED:,} more")
        if names:
            facts.append(f"{join_words(names)} {how}")
    if data.exposure is not None:
        facts.append("per unit of exposure")
    if table.offset is not None:
        varies = np.ptp(table.offset)
        facts.append(
            "each row's offset" if varies else f"offset {format_value(table.offset[0], 3)}"
        )
    return facts
