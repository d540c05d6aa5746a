"""What the model predicts for each instance beside what is true, to find and sort them by."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.data.column import CategoryColumn, Column, NumberColumn
from pdlime_widgets.data.query import compare
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.models.outputs import Outputs

_LARGEST_ERRORS = 0.1


class Predictions:
    """The model's outputs and decision for every instance: NaN until it has been asked."""

    def __init__(self, instances: InstanceSet) -> None:
        self._instances = instances
        self.values = np.full((len(instances), len(instances.model.outputs)), np.nan)
        self.decisions = np.full(len(instances), np.nan)
        if (scorer := instances.refits.scorer) is not None:
            self.values[scorer.rows] = scorer.predictions
            self.decisions[scorer.rows] = scorer.decisions

    def fetch(self, positions: np.ndarray) -> bool:
        """Predict these now, and return whether any was unknown."""
        unknown = positions[np.isnan(self.values[positions, 0])]
        if len(unknown):
            instances, values = self._instances, self._instances.predict(unknown)
            if instances.model.outputs.classifies:
                self.decisions[unknown] = instances.decide(unknown, values)
            self.values[unknown] = values
        return bool(len(unknown))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """``output`` is the model's column to show; None shows each instance's predicted class."""

    instances: InstanceSet
    predictions: np.ndarray
    decisions: np.ndarray
    output: int | None

    @property
    def outputs(self) -> Outputs:
        return self.instances.model.outputs

    @property
    def truth(self) -> np.ndarray | None:
        return self.instances.truth

    @cached_property
    def titles(self) -> dict[str, bool]:
        """Each column's title, and whether it holds numbers and not classes."""
        outputs, known = self.outputs, self.truth is not None
        if not outputs.classifies:
            return dict.fromkeys(["predicted", *["true", "error"] * known], True)
        value = f"{outputs.measure} of the predicted class"
        if self.output is not None:
            value = outputs.quantity(self.output)
        return dict.fromkeys(["predicted", *["true"] * known], False) | {value: True}

    @property
    def has_mistakes(self) -> bool:
        """Whether there is a way to tell them."""
        return self.truth is not None

    @property
    def mistakes_name(self) -> str:
        return "mistakes" if self.outputs.classifies else "largest errors"

    def values(self, rows: Any = slice(None)) -> np.ndarray:
        chosen = self.predictions[rows]
        if self.output is not None:
            return chosen[:, self.output]
        return chosen[np.arange(len(chosen)), np.nan_to_num(self.decisions[rows]).astype(int)]

    def columns(self, rows: Any = slice(None)) -> list[np.ndarray]:
        """Return the numbers under `titles`, a class as its position."""
        values, true = self.values(rows), [] if self.truth is None else [self.truth[rows]]
        if not self.outputs.classifies:
            true = [known[:, self.output] for known in true]
            return [values, *true, *(values - known for known in true)]
        return [self.decisions[rows], *true, values]

    def column(self, k: int) -> Column:
        """Return what stands under the kth title, to compare with."""
        (title, numeric), numbers = list(self.titles.items())[k], self.columns()[k]
        if numeric:
            return NumberColumn(title, pd.Series(numbers), integer=False)
        names = np.array([*self.outputs.names, None], dtype=object)
        classes = names[np.nan_to_num(numbers, nan=-1).astype(int)]
        known = pd.CategoricalDtype(pd.unique(names[:-1]))
        return CategoryColumn(title, pd.Series(classes, dtype=known))

    def mistakes(self) -> np.ndarray:
        """Return which are misclassified or, for numbers, in the worst tenth."""
        if self.truth is None:
            return np.zeros(len(self.predictions), dtype=bool)
        predicted, true, last = self.columns()
        if self.outputs.classifies:
            return np.abs(predicted - true) > 0
        errors = np.abs(last)
        known = errors[~np.isnan(errors)]
        return errors > (np.quantile(known, 1 - _LARGEST_ERRORS) if len(known) else 0)

    def find(self, query: str) -> tuple[np.ndarray, str]:
        """Return which instances match, and what is wrong with the query as a comparison."""
        instances, said = self.instances, list(self.titles)
        # "probability of “yes”" is awkward to type, so its first word will do.
        names = [*instances.names, *said, *(title.split()[0] for title in said)]

        def column(j: int) -> Column:
            own = len(instances.names)
            return instances.column(j) if j < own else self.column((j - own) % len(said))

        problem = ""
        try:
            if (met := compare(query, names, column)) is not None:
                return met, ""
        except InputError as error:
            problem = str(error)  # It may yet be plain text, such as the level "<=50K".
        folded, labels = query.casefold(), self._labels()
        if labels.dtype.kind in "iu":
            found = labels == (int(query) if query.isdecimal() and len(query) < 18 else np.nan)
        else:
            found = np.array([folded in str(label).casefold() for label in labels])
        if self.outputs.classifies:
            named = [k for k, name in enumerate(self.outputs.names) if name.casefold() == folded]
            classes = compress(self.columns(), [not numeric for numeric in self.titles.values()])
            found |= np.isin(list(classes), named).any(axis=0)
        return found | instances.search(query), problem

    def sort_keys(self, column: int) -> np.ndarray:
        """``column`` counts the label, then the outcomes, then the instances' own."""
        said = self.columns()
        if column > len(said):
            return self.instances.column(column - 1 - len(said)).axis
        if column:
            return said[column - 1]
        labels = self._labels()
        return pd.factorize(labels.map(str) if labels.dtype == object else labels, sort=True)[0]

    def _labels(self) -> pd.Index:
        return pd.Index(self.instances.labels(np.arange(len(self.instances))), tupleize_cols=False)
