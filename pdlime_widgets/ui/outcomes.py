"""The prediction and the truth for each instance, by which the list is searched and sorted."""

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
"""The share of a regressor's instances that count as its mistakes."""


class Predictions:
    """A cache of the model's outputs and predicted class for each instance. NaN means not yet."""

    def __init__(self, instances: InstanceSet) -> None:
        self._instances = instances
        self.values = np.full((len(instances), len(instances.model.outputs)), np.nan)
        self.decisions = np.full(len(instances), np.nan)
        if (scorer := instances.refits.scorer) is not None:
            self.values[scorer.rows] = scorer.predictions
            self.decisions[scorer.rows] = scorer.decisions

    def fetch(self, positions: np.ndarray) -> bool:
        """Predict those of these instances that are not cached. Return whether there were any."""
        missing = positions[np.isnan(self.values[positions, 0])]
        if len(missing):
            instances, values = self._instances, self._instances.predict(missing)
            if instances.model.outputs.classifies:
                self.decisions[missing] = instances.decide(missing, values)
            self.values[missing] = values
        return bool(len(missing))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The list's outcome columns, such as "predicted", "true" and "error".

    ``output`` is the model's output to show. None shows that of each instance's predicted class.
    """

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
        """Maps each column's title to True if it holds numbers, and to False for classes."""
        outputs, has_y = self.outputs, self.truth is not None
        if not outputs.classifies:
            return dict.fromkeys(["predicted", *["true", "error"] * has_y], True)
        value = f"{outputs.measure} (predicted)"
        if self.output is not None:
            value = outputs.quantity(self.output)
        return dict.fromkeys(["predicted", *["true"] * has_y], False) | {value: True}

    @property
    def has_mistakes(self) -> bool:
        """Whether mistakes can be identified, which needs y."""
        return self.truth is not None

    @property
    def mistakes_name(self) -> str:
        return "mistakes" if self.outputs.classifies else "largest errors"

    def values(self, rows: Any = slice(None)) -> np.ndarray:
        """Return the shown output for these instances."""
        predictions = self.predictions[rows]
        if self.output is not None:
            return predictions[:, self.output]
        classes = np.nan_to_num(self.decisions[rows]).astype(int)
        return predictions[np.arange(len(predictions)), classes]

    def columns(self, rows: Any = slice(None)) -> list[np.ndarray]:
        """Return an array for each of the `titles`. A class is given as its position."""
        values = self.values(rows)
        if self.outputs.classifies:
            true = [] if self.truth is None else [self.truth[rows]]
            return [self.decisions[rows], *true, values]
        if self.truth is None:
            return [values]
        y = self.truth[rows][:, self.output]
        return [values, y, values - y]

    def column(self, k: int) -> Column:
        """Return outcome column k as a `Column`, so that a query can compare with it."""
        (title, is_numeric), numbers = list(self.titles.items())[k], self.columns()[k]
        if is_numeric:
            return NumberColumn(title, pd.Series(numbers), integer=False)
        names = np.array([*self.outputs.names, None], dtype=object)
        classes = names[np.nan_to_num(numbers, nan=-1).astype(int)]
        dtype = pd.CategoricalDtype(pd.unique(names[:-1]))
        return CategoryColumn(title, pd.Series(classes, dtype=dtype))

    def mistakes(self) -> np.ndarray:
        """Return a mask of the misclassified instances, or of a regressor's worst tenth."""
        if self.truth is None:
            return np.zeros(len(self.predictions), dtype=bool)
        if self.outputs.classifies:
            predicted, true, _ = self.columns()
            return np.abs(predicted - true) > 0  # Unlike !=, this is false where either is NaN.
        errors = np.abs(self.columns()[-1])
        known = errors[~np.isnan(errors)]
        return errors > (np.quantile(known, 1 - _LARGEST_ERRORS) if len(known) else 0)

    def find(self, query: str) -> tuple[np.ndarray, str]:
        """Return a mask of the instances that match a query, and an error message or "".

        The query is first tried as a comparison, such as ``age > 40``. Failing that, it is looked
        for in the index labels, the classes and the instances' content. The message says what was
        wrong with it as a comparison.
        """
        instances, titles = self.instances, list(self.titles)
        # A title such as "probability of “yes”" is awkward to type, so its first word will do.
        names = [*instances.names, *titles, *(title.split()[0] for title in titles)]

        def column(j: int) -> Column:
            k = j - len(instances.names)
            return instances.column(j) if k < 0 else self.column(k % len(titles))

        problem = ""
        try:
            if (matches := compare(query, names, column)) is not None:
                return matches, ""
        except InputError as error:
            problem = str(error)  # It may still be plain text, such as the level "<=50K".
        text, labels = query.casefold(), self._labels()
        if labels.dtype.kind in "iu":
            matches = labels == (int(query) if query.isdecimal() and len(query) < 18 else np.nan)
        else:
            matches = np.array([text in str(label).casefold() for label in labels])
        if self.outputs.classifies:
            named = [k for k, name in enumerate(self.outputs.names) if name.casefold() == text]
            classes = compress(self.columns(), [not numeric for numeric in self.titles.values()])
            matches |= np.isin(list(classes), named).any(axis=0)
        return matches | instances.search(query), problem

    def sort_keys(self, column: int) -> np.ndarray:
        """Return the numbers by which a column of the list sorts.

        Column 0 is the index label. The outcome columns follow, and then the instances' own.
        """
        outcomes = self.columns()
        if column > len(outcomes):
            return self.instances.column(column - 1 - len(outcomes)).encoded
        if column:
            return outcomes[column - 1]
        labels = self._labels()
        return pd.factorize(labels.map(str) if labels.dtype == object else labels, sort=True)[0]

    def _labels(self) -> pd.Index:
        return pd.Index(self.instances.labels(np.arange(len(self.instances))), tupleize_cols=False)
