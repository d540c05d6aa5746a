"""Finds leaks: columns that predict the outcome so well alone that they may be made from it.

With two classes or a numeric outcome, a leak is a column with an AUC, or an R² of ranks, of 0.98 or
more. With three or more classes, an honest measurement often sets one class apart, so that is no
sign of a leak. A leak then has to tell all the classes apart, or be a flag for exactly one of them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.ndimage import convolve1d
from scipy.stats import rankdata

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.observed import Scored
from pdlime_widgets.analyses.diagnostics.splitter import (
    MIN_ROWS,
    bin_rows,
    searchable_columns,
    searched_rows,
)
from pdlime_widgets.analyses.diagnostics.statistics import rank_correlation
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.table import Feature, sample_rows
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.models.scoring import auc

_MIN_SCORE = 0.98
_MIN_BALANCED_ACCURACY = 0.97
_MAX_ROWS = 5_000
_NEIGHBORS = 3
"""How many distinct values on each side of a row's own value vote on its class."""


class Leak(NamedTuple):
    """A feature that predicts the ``pattern`` with a ``score`` so high that it may be a leak.

    If it marks one class, that is ``target``. ``by_missing`` says that it does so by being missing
    or not, rather than by its value.
    """

    feature: Feature
    pattern: Literal["outcome", "all classes", "one class"]
    measure: str
    score: float
    target: Any = None
    by_missing: bool = False


def find_leaks(context: PDContext, scored: Scored) -> Steps[list[Leak]]:
    """Return the features that may be leaks, the strongest first."""
    table, data, outputs = context.table, context.data, context.data.model.outputs
    sample = sample_rows(len(scored.rows), min(_MAX_ROWS, searched_rows(table)), data.seed)
    rows, truth, weights = scored.rows[sample], scored.truth[sample], scored.weights[sample]
    check: Callable[[Feature, Column], Leak | None]
    if outputs.classifies and len(outputs) > 2:
        assert data.scorer is not None
        truth = data.scorer.truth[rows].astype(np.intp)
        check = partial(_check_against_classes, outputs, rows, truth, weights)
    else:
        check = partial(_check_against_outcome, rows, truth, rankdata(truth), weights)
    commonest = np.unique(truth, return_counts=True)[1].max()
    if len(truth) - commonest < MIN_ROWS or len(truth) < 4 * MIN_ROWS:
        return []
    leaks, columns = [], searchable_columns(table, rows)
    for k, j in enumerate(columns):
        if leak := check(table.feature_at(j), table.column(j)):
            leaks.append(leak)
        if k % 10 == 9:
            yield k / len(columns)
    return sorted(leaks, key=lambda leak: -leak.score)


def _check_against_outcome(
    rows: np.ndarray,
    truth: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    feature: Feature,
    column: Column,
) -> Leak | None:
    """Check a column against an outcome that is a number, or one of two classes."""
    guesses = [_leave_one_out_means(bin_rows(column, rows), ranks, weights)]
    if column.kind != "category" and not np.isnan(values := column.encoded[rows]).any():
        guesses += [values, -values]
    if np.isin(truth, (0, 1)).all():
        measure, score = "AUC", max(auc(guess, truth == 1, weights) for guess in guesses)
    else:
        correlation = max(rank_correlation(guess, ranks) for guess in guesses)
        measure, score = "R² of ranks", max(correlation, 0) ** 2
    return None if score < _MIN_SCORE else Leak(feature, "outcome", measure, score)


def _leave_one_out_means(bins: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Guess each row from the other rows in its bin, so that an identifier predicts nothing."""
    total, weight = (np.bincount(bins, v)[bins] - v for v in (weights * values, weights))
    prior = 1e-3 * weights.mean()
    return (total + prior * np.average(values, weights=weights)) / (weight + prior)


def _check_against_classes(
    outputs: Outputs,
    rows: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    feature: Feature,
    column: Column,
) -> Leak | None:
    """Check a column against three or more classes."""
    accuracy = _balanced_accuracy(column, rows, truth, weights)
    if accuracy >= _MIN_BALANCED_ACCURACY:
        return Leak(feature, "all classes", "balanced accuracy", accuracy)
    flag, by_missing = _as_flag(column, rows)
    if flag.all() or not flag.any():
        return None
    # A flag's AUC follows from how often it is set inside the class, and how often outside.
    counts = np.bincount(truth)
    flagged, totals = np.bincount(truth, weights * flag), np.bincount(truth, weights)
    classes = np.flatnonzero((counts >= MIN_ROWS) & (len(truth) - counts >= MIN_ROWS))
    inside = flagged[classes] / totals[classes]
    outside = (flagged.sum() - flagged[classes]) / (totals.sum() - totals[classes])
    scores = 0.5 + np.abs(inside - outside) / 2
    # Among many classes, a flag that marks two of them has a high AUC for each.
    marked = classes[scores >= _MIN_SCORE]
    if len(marked) != 1:
        return None
    label = outputs.labels[int(marked[0])]
    return Leak(feature, "one class", "AUC", float(scores.max()), label, by_missing)


def _as_flag(column: Column, rows: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return a column as a true-or-false flag, and whether that flag is "the value is missing".

    A column with just two values, and none missing, is a flag as it stands.
    """
    values = column.encoded[rows]
    missing = np.isnan(values)
    if isinstance(column, CategoryColumn) and None in column.levels:
        missing = values == list(column.levels).index(None)
    if len(distinct := np.unique(values[~missing])) == 2 and not missing.any():
        return values == distinct[0], False
    return missing, True


def _balanced_accuracy(
    column: Column, rows: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> float:
    """Return the balanced accuracy of a leave-one-out vote among rows with similar values."""
    judged = np.bincount(truth)[truth] > _NEIGHBORS  # A class of a few rows cannot win a vote.
    if len(np.unique(truth[judged])) < 2:
        return 0.0
    rows, weights = rows[judged], weights[judged]
    truth = np.unique(truth[judged], return_inverse=True)[1]
    values = np.unique(column.encoded[rows], return_inverse=True)[1]
    counts = np.zeros((values.max() + 1, truth.max() + 1))
    np.add.at(counts, (values, truth), 1)
    tallies = [counts]
    if column.kind != "category":
        tallies.append(convolve1d(counts, np.ones(2 * _NEIGHBORS + 1), axis=0, mode="constant"))
    accuracies, true_class = [], (np.arange(len(truth)), truth)
    for votes in (tally[values] for tally in tallies):
        votes_for_truth = votes[true_class] - 1  # A row does not vote for itself.
        votes[true_class] = 0
        correct = votes_for_truth > votes.max(axis=1)
        recalls = np.bincount(truth, weights * correct) / np.bincount(truth, weights)
        accuracies.append(np.mean(recalls))
    return float(max(accuracies))
