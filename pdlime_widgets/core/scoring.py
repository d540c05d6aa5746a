"""The model's predictions beside the true labels, and its score beside a constant's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.outputs import Outputs
from pdlime_widgets.core.table import evenly_spaced, sample_rows

_WEAK_AUC = 0.6
_WEAK_R2 = 0.1
_FEWEST_ROWS = 10
_SENTINELS = 16


@dataclass(frozen=True)
class Score:
    """A sentence on how well the model predicts, and a notice if it hardly does."""

    summary: str
    notices: tuple[Notice, ...] = ()


class Scorer:
    """Scores a model on up to ``most`` instances. A `RefitCheck` says when to.

    ``predict`` gives the outputs for positions, ``truth`` is from `read_truth`, and ``noun`` is
    what one instance is called.
    """

    def __init__(
        self,
        model: Model,
        predict: Callable[[np.ndarray], np.ndarray],
        truth: np.ndarray,
        *,
        most: int,
        seed: int,
        noun: str,
    ) -> None:
        self.truth = truth
        self.score: Score | None = None
        self._model, self._predict = model, predict
        self.rows, self._noun = sample_rows(len(truth), most, seed), noun
        self.predictions: np.ndarray | None = None
        """For `rows`, as of the last `rescore`."""

    def rescore(self) -> np.ndarray:
        """Bring `score` up to date, and return the positions that would best show a refit."""
        rows = self.rows
        self.predictions = predictions = self._predict(rows)
        score = score_model(predictions, self.truth[rows], self._model.outputs)
        if score is not None and len(rows) < len(self.truth):
            sample = f"scored on a random {count_of(len(rows), self._noun)}"
            score = replace(score, summary=f"{score.summary} ({sample})")
        self.score = score
        # From the lowest prediction to the highest: with a rare class, most rows never change.
        return rows[evenly_spaced(np.argsort(predictions[:, -1]), _SENTINELS)]


def read_truth(y: Any, n: int, outputs: Outputs) -> np.ndarray:
    """Return y as class positions, shape (n,), or as numbers, shape (n, outputs). NaN: unknown."""
    values = y.to_numpy() if hasattr(y, "to_numpy") else np.asarray(y)
    if isinstance(y, str):
        raise InputError(
            f"y takes the true labels, not the name {y!r:.60}. Pass that column's values; or, to "
            "open a feature, name the option: feature=…"
        )
    if values.ndim not in (1, 2) or len(values) != n:
        raise InputError(
            f"y has shape {values.shape}, but there are {n:,} instances. Pass one each."
        )
    values = values.reshape(n, -1)
    if outputs.classifies and values.shape[1] == 1:
        return _class_positions(values[:, 0], outputs)
    try:
        numbers = np.where(pd.isna(values), np.nan, values).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            "The model returns one number for each instance, but y holds labels. Pass y as "
            "numbers, or name the two classes with class_names."
        ) from error
    if numbers.shape[1] != len(outputs):
        raise InputError(
            f"y has {numbers.shape[1]} columns, but the model has {len(outputs)} outputs. "
            "Pass the y that it was fitted to."
        )
    if not outputs.classifies:
        return numbers
    if not (np.isin(numbers, (0, 1)).all() and (numbers.sum(axis=1) == 1).all()):
        raise InputError(
            "The model's columns are taken as rival classes, but y does not give one class for "
            "each instance. Pass labels, or a function for one output with that column of y."
        )
    return numbers @ np.arange(len(outputs))


def _class_positions(labels: np.ndarray, outputs: Outputs) -> np.ndarray:
    codes, found = pd.factorize(labels)
    positions = [outputs.find(label) for label in found]
    if None in positions:
        stranger = found.tolist()[positions.index(None)]
        raise InputError(
            f"y holds {stranger!r}, which is not a class of the model. "
            f"{suggest(stranger, outputs.labels)} If y names the classes differently, "
            "pass class_names in the model's order."
        )
    return np.array([*positions, np.nan], dtype=float)[codes]


def auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outranks a negative (Mann and Whitney's U, scaled)."""
    n_positive, n_negative = positive.sum(), (~positive).sum()
    u = rankdata(scores)[positive].sum() - n_positive * (n_positive + 1) / 2
    return float(u / (n_positive * n_negative))


def score_model(predictions: np.ndarray, truth: np.ndarray, outputs: Outputs) -> Score | None:
    """Compare with a constant prediction, or return None where these rows cannot tell."""
    known = ~np.isnan(truth.reshape(len(truth), -1)).any(axis=1)
    predictions, truth = predictions[known], truth[known]
    if len(truth) < _FEWEST_ROWS or (truth == truth[0]).all():
        return None
    if outputs.classifies:
        counts = np.bincount(truth.astype(int))
        # Accuracy alone would call a useful model of a rare class weak.
        ranking = np.mean([auc(predictions[:, k], truth == k) for k in np.flatnonzero(counts)])
        weak = ranking < _WEAK_AUC
        accuracy, usual = np.mean(outputs.decide(predictions) == truth), counts.max() / len(truth)
        decimals = int(np.clip(-np.log10(1 - usual) - 0.3, 0, 3))
        summary = (
            f"accuracy {accuracy:.{decimals}%} and AUC {ranking:.2f}, "
            f"against {usual:.{decimals}%} and 0.50 for always predicting "
            f"“{outputs.names[counts.argmax()]}”"
        )
    elif outputs.measure == "raw score":
        return None
    else:
        error = np.sqrt(np.mean((predictions - truth) ** 2))
        spread = np.sqrt(np.mean((truth - truth.mean(axis=0)) ** 2))
        r2 = 1 - (error / spread) ** 2
        weak = r2 < _WEAK_R2
        summary = (
            f"R² {r2:.2f} and RMS error {format_value(error, 3)}, against 0 and "
            f"{format_value(spread, 3)} for always predicting the mean"
        )
    message = (
        f"The model does little or no better than a constant ({summary}), "
        "so improve it before reading meaning into its behaviour."
    )
    return Score(summary, (Notice("weak_model", message),) if weak else ())
