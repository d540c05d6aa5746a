"""What the model predicts for each instance, beside what is true."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.column import CategoryColumn, Column, NumberColumn
from pdlime_widgets.core.formatting import format_prediction, format_value
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.outputs import Outputs
from pdlime_widgets.ui.instances import Header, InstanceSet
from pdlime_widgets.ui.jobs import Job, Work

_LARGEST_ERRORS = 0.1
_ARRIVALS = 20
"""How often to tell of new predictions: each time, a table filters and sorts everything again."""


class Predictions:
    """The model's outputs for every instance: those asked for at once, and the rest as a job.

    Attributes
    ----------
    values : ndarray of shape (instances, outputs)
        NaN where the model has not been asked yet.
    job : Job
        Its value is how many have arrived, from the first on.
    """

    def __init__(self, instances: InstanceSet) -> None:
        self._instances = instances
        self.values = np.full((len(instances), len(instances.model.outputs)), np.nan)
        if (scorer := instances.refits.scorer) is not None:
            self.values[scorer.rows] = scorer.predictions
        self.job = Job("Predicting; sorting and filters use what is done", self._predict_all, 0)

    def fetch(self, positions: np.ndarray) -> bool:
        """Predict these now, and return whether any was unknown."""
        unknown = positions[np.isnan(self.values[positions, 0])]
        if len(unknown):
            self.values[unknown] = self._instances.predict(unknown)
        return bool(len(unknown))

    def _predict_all(self, told: int) -> Work[int]:
        n = len(self.values)
        for part in slices(n, self._instances.batch):
            self.fetch(np.arange(part.start, part.stop))
            if part.stop == n or part.stop - told >= n / _ARRIVALS:
                told = part.stop
            self.job.done = part.stop == n
            yield part.stop / n, told


@dataclass(frozen=True, eq=False)
class Outcomes:
    """``output`` is the model's column to show; None shows each instance's predicted class."""

    outputs: Outputs
    predictions: np.ndarray
    truth: np.ndarray | None
    output: int | None

    @cached_property
    def headers(self) -> list[Header]:
        outputs, known = self.outputs, self.truth is not None
        if not outputs.classifies:
            titles = ["predicted", "true", "error"] if known else ["predicted"]
            return [Header(title, numeric=True) for title in titles]
        value = outputs.measure if self.output is None else outputs.quantity(self.output)
        return [Header("predicted"), *[Header("true")] * known, Header(value, numeric=True)]

    @property
    def mistakes_name(self) -> str:
        return "mistakes" if self.outputs.classifies else "largest errors"

    def values(self, rows: Any = slice(None)) -> np.ndarray:
        chosen = self.predictions[rows]
        if self.output is not None:
            return chosen[:, self.output]
        return chosen[np.arange(len(chosen)), self.outputs.decide(chosen)]

    def columns(self, rows: Any = slice(None)) -> list[np.ndarray]:
        """Return the numbers under `headers`, a class as its position."""
        values, true = self.values(rows), [] if self.truth is None else [self.truth[rows]]
        if not self.outputs.classifies:
            true = [known[:, self.output] for known in true]
            return [values, *true, *(values - known for known in true)]
        classes = np.where(np.isnan(values), np.nan, self.outputs.decide(self.predictions[rows]))
        return [classes, *true, values]

    def column(self, k: int) -> Column:
        """Return what stands under the kth header, to compare with."""
        header, numbers = self.headers[k], self.columns()[k]
        if header.numeric:
            return NumberColumn(header.title, pd.Series(numbers), integer=False)
        names = np.array([*self.outputs.names, None], dtype=object)
        classes = names[np.nan_to_num(numbers, nan=-1).astype(int)]
        known = pd.CategoricalDtype(pd.unique(names[:-1]))
        return CategoryColumn(header.title, pd.Series(classes, dtype=known))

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

    def cells(self, rows: np.ndarray) -> list[list[str]]:
        columns = self.columns(rows)
        sizes = np.abs(np.nan_to_num(columns[-1] if self.outputs.classifies else columns[0]))
        scale = 1.0 if self.outputs.bounded else float(sizes.max(initial=0))

        def text(number: float, header: Header) -> str:
            if np.isnan(number):
                return format_value(None)
            if header.numeric:
                return format_prediction(number, scale, signed=header.title == "error")
            return self.outputs.names[int(number)]

        return [list(map(text, row, self.headers)) for row in zip(*columns, strict=True)]
