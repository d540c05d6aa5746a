"""Predicts every row of X once. All the cohorts' metrics are then sums over these arrays."""

from dataclasses import dataclass, replace

import numpy as np

from pdlime_widgets.analyses.diagnostics.observed import predict_rows, why_no_outcomes
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.outputs import Outputs


@dataclass(frozen=True, eq=False)
class Predictions:
    """What one version of the model says of each row of X, beside the row's true outcome.

    Attributes
    ----------
    output : int
        The position of the target among the model's ``outputs``.
    values : ndarray of shape (rows, outputs)
    decided : ndarray of int, shape (rows,)
        The position of the class that a classifier picks.
    y : ndarray, or None
        As `read_truth` returns it, with NaN where unknown. None if there is nothing to compare.
    weights : ndarray of shape (rows,)
        In the user's own units. Without any, they are integer ones, so that sums are counts.
    not_raw : ndarray of shape (rows, outputs), or None
        Where ``values`` are margins, the outputs with ``response="auto"``, which a loss needs.
    """

    outputs: Outputs
    output: int
    values: np.ndarray
    decided: np.ndarray
    y: np.ndarray | None
    weights: np.ndarray
    not_raw: np.ndarray | None = None

    @classmethod
    def of(cls, data: ModelData, output: int) -> Steps["Predictions"]:
        table, rows = data.table, np.arange(data.table.n_rows)
        values, decided = yield from predict_rows(data, rows)
        predictions = cls.given(data, output, values, decided)
        if not data.model.raw or predictions.y is None:
            return predictions
        model, batches = data.model.not_raw, [rows[p] for p in slices(len(rows), data.batch_rows)]
        parts = [model.predict(table.batch(b), len(b), table.offsets(b)) for b in batches]
        return replace(predictions, not_raw=np.vstack(parts))

    @classmethod
    def given(
        cls, data: ModelData, output: int, values: np.ndarray, decided: np.ndarray
    ) -> "Predictions":
        """Do as `of`, with outputs and decisions that the caller has already."""
        y = None if data.scorer is None or why_no_outcomes(data) else data.scorer.truth
        weights = data.given_weights
        weights = np.ones(len(values), dtype=np.int64) if weights is None else weights
        decided = np.nan_to_num(decided).astype(np.intp)
        return cls(data.model.outputs, output, values, decided, y, weights)

    @property
    def predicted(self) -> np.ndarray:
        """Each row's prediction for the target."""
        return self.values[:, self.output]

    @property
    def scored(self) -> np.ndarray:
        """The outputs that a loss compares with y."""
        return self.values if self.not_raw is None else self.not_raw

    @property
    def truth(self) -> np.ndarray | None:
        """Each row's y for the target, or NaN. For a classifier, it is 1 for that class, or 0."""
        if self.y is None:
            return None
        if not self.outputs.classifies:
            return self.y[:, self.output]
        return np.where(np.isnan(self.y), np.nan, self.y == self.output)

    @property
    def has_truth(self) -> np.ndarray:
        """Which rows have both a known y and some weight."""
        truth = self.truth
        return (self.weights > 0) & (truth is not None and ~np.isnan(truth))

    def check_classifies(self, caller: str) -> None:
        if not self.outputs.classifies:
            raise InputError(
                f"{caller} needs a classifier's decisions, but the model is a {self.outputs.task}. "
                "Use metrics; or, if it returns the probability of one of two classes, name them "
                "with class_names."
            )
