"""Counts a classifier's decisions: at each of many thresholds, and against the true classes.

Nothing here calls the model. A row is selected if its value is at or above the threshold.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.cohorts.predictions import Predictions
from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import GRID
from pdlime_widgets.core.options import check_count, is_integer, is_listlike

_DEFAULT_THRESHOLDS = 101


class ThresholdCounts(NamedTuple):
    """The total weight of several kinds of row. Those with no y are neither true nor false.

    The first three arrays have the shape (cohorts, thresholds), and the others (cohorts, 1).
    """

    selected: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray
    total: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    def rates(self) -> dict[str, np.ndarray]:
        """Return each rate by its name, with NaN where it would be a share of no rows."""
        hits, false_alarms = self.true_positives, self.false_positives
        with np.errstate(invalid="ignore"):
            return {
                "selected": self.selected / self.total,
                "precision": hits / (hits + false_alarms),
                "recall": hits / self.positives,
                "false_positive_rate": false_alarms / self.negatives,
            }


def threshold_counts(predictions: Predictions, split: Split, grid: np.ndarray) -> ThresholdCounts:
    """Count the rows that each threshold selects, in one pass over the rows."""
    order, n_slots = np.argsort(grid), len(grid) + 1
    n_reached = np.searchsorted(grid[order], predictions.predicted, side="right")
    slots, truth = split.codes * n_slots + n_reached, predictions.truth
    kinds = (True, False, False) if truth is None else (True, truth == 1, truth == 0)
    selected, totals = [], []
    for is_kind in kinds:
        sums = np.bincount(slots, predictions.weights * is_kind, len(split) * n_slots)
        reaching_at_least = sums.reshape(-1, n_slots)[:, ::-1].cumsum(axis=1)[:, ::-1]
        totals.append(reaching_at_least[:, :1])
        selected.append(reaching_at_least[:, 1 + np.argsort(order)])
    return ThresholdCounts(*selected, *totals)


def thresholds_frame(predictions: Predictions, split: Split, grid: Any) -> pd.DataFrame:
    """Return the rates of each cohort at each threshold of a user's ``grid``."""
    predictions.check_classifies("thresholds")
    if predictions.outputs.measure == "share":
        raise InputError(
            "thresholds needs probabilities or scores, but the model gives only its decisions. "
            "Use metrics for the rates of those."
        )
    grid = _read_grid(predictions, grid)
    rates = threshold_counts(predictions, split, grid).rates()
    shown = ["selected"] if predictions.y is None else list(rates)
    keys = {"cohort": split.index.repeat(len(grid)), "threshold": np.tile(grid, len(split))}
    return pd.DataFrame(keys | {name: rates[name].ravel() for name in shown})


def _read_grid(predictions: Predictions, grid: Any) -> np.ndarray:
    is_probability, scores = predictions.outputs.bounded, predictions.predicted
    if grid is None or is_integer(grid):
        GRID.check(n := check_count("grid", _DEFAULT_THRESHOLDS if grid is None else grid, least=2))
        # Division gives exactly 0.35, where np.linspace gives 0.35000000000000003.
        steps = np.arange(n) / (n - 1)
        return steps if is_probability else scores.min() * (1 - steps) + scores.max() * steps
    try:
        values = np.array(list(grid) if is_listlike(grid) else [], dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not len(values) or np.isnan(values).any():
        raise InputError(
            f"grid must be a list of thresholds, or how many of them to take, not {grid!r:.80}."
        )
    GRID.check(len(values))
    if is_probability and (outside := values[np.isfinite(values) & (abs(values - 0.5) > 0.5)]).size:
        raise InputError(f"grid holds {outside[0]:g}, but a threshold is a probability, 0 to 1.")
    return values


def confusion_counts(predictions: Predictions, rows: np.ndarray | slice = slice(None)) -> Any:
    """Return the weight of these rows by true class (down) and decided class (across)."""
    predictions.check_classifies("confusion")
    if predictions.y is None:
        raise InputError("confusion needs the true labels. Pass them as y.")
    n_classes, y, weights = len(predictions.outputs), predictions.y[rows], predictions.weights[rows]
    known = ~np.isnan(y)
    cells = y[known].astype(np.intp) * n_classes + predictions.decided[rows][known]
    counts = np.bincount(cells, weights[known], n_classes**2)
    return counts.reshape(n_classes, n_classes).astype(weights.dtype)
