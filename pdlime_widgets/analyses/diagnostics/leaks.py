"""Columns that predict the outcome so well by themselves that they may have been made from it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import convolve1d
from scipy.stats import rankdata

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.conditions import (
    FEWEST_ROWS,
    bin_rows,
    searchable,
    searched_rows,
)
from pdlime_widgets.analyses.diagnostics.observed import Scored
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.models.scoring import auc

_LEAST_SCORE = 0.98
_LEAST_BALANCED_ACCURACY = 0.97
_MOST_ROWS = 5_000
_NEIGHBORS = 3
"""How many distinct values on each side of a row's own value vote on its class."""


class Leak(NamedTuple):
    """``evidence`` says what the feature predicts and how well. ``target`` is its one class."""

    feature: Feature
    score: float
    evidence: str
    target: Any = None


_Verdict = tuple[float, str, Any] | None


def find_leaks(context: PDContext, scored: Scored) -> Steps[list[Leak]]:
    """Return the features that may be leaks, the strongest first."""
    table, data, outputs = context.table, context.data, context.data.model.outputs
    at = sample_rows(len(scored.rows), min(_MOST_ROWS, searched_rows(table)), data.seed)
    rows, truth, weights = scored.rows[at], scored.truth[at], scored.weights[at]
    judge: Callable[[Column], _Verdict]
    if outputs.classifies and len(outputs) > 2:
        assert data.scorer is not None
        truth = data.scorer.truth[rows].astype(np.intp)
        judge = partial(_judge_classes, outputs, rows, truth, weights)
    else:
        outcome = "the outcome"
        if not outputs.classifies and len(outputs) > 1:
            outcome += f" “{outputs.names[outputs.position(context.target)]}”"
        judge = partial(_judge_outcome, outcome, rows, truth, rankdata(truth), weights)
    commonest = np.unique(truth, return_counts=True)[1].max()
    if len(truth) - commonest < FEWEST_ROWS or len(truth) < 4 * FEWEST_ROWS:
        return []
    leaks, columns = [], searchable(table, rows)
    for k, j in enumerate(columns):
        if verdict := judge(table.column(j)):
            leaks.append(Leak(table.feature_at(j), *verdict))
        if k % 10 == 9:
            yield k / len(columns)
    return sorted(leaks, key=lambda leak: -leak.score)


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    varies = len(a) > 2 * FEWEST_ROWS and a.min() < a.max() and b.min() < b.max()
    return float(np.corrcoef(rankdata(a), rankdata(b))[0, 1]) if varies else 0.0


def _judge_outcome(
    outcome: str,
    rows: np.ndarray,
    truth: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    column: Column,
) -> _Verdict:
    """Judge a column against an outcome that is a number, or one of two classes."""
    guesses = [_left_out_means(bin_rows(column, rows), ranks, weights)]
    if column.kind != "category" and not np.isnan(places := column.axis[rows]).any():
        guesses += [places, -places]
    if np.isin(truth, (0, 1)).all():
        measure, score = "AUC", max(auc(guess, truth == 1, weights) for guess in guesses)
    else:
        correlation = max(rank_correlation(guess, ranks) for guess in guesses)
        measure, score = "R² of ranks", max(correlation, 0) ** 2
    if score < _LEAST_SCORE:
        return None
    return score, f"predicts {outcome} almost perfectly ({measure} {score:.3f})", None


def _left_out_means(bins: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Guess each row from the others in its bin, so that an identifier predicts nothing."""
    total, weight = (np.bincount(bins, v)[bins] - v for v in (weights * values, weights))
    prior = 1e-3 * weights.mean()
    return (total + prior * np.average(values, weights=weights)) / (weight + prior)


def _judge_classes(
    outputs: Outputs, rows: np.ndarray, truth: np.ndarray, weights: np.ndarray, column: Column
) -> _Verdict:
    """Judge a column against three or more classes.

    An honest measurement often sets one class apart, so that is no sign of a leak. It is a sign if
    the column tells all the classes apart, or if it is a flag that marks exactly one of them.
    """
    counts = np.bincount(truth)
    accuracy = _balanced_accuracy(column, rows, truth, weights)
    if accuracy >= _LEAST_BALANCED_ACCURACY:
        evidence = f"tells all the classes apart (balanced accuracy {accuracy:.3f})"
        return accuracy, evidence, None
    flag, manner = _as_flag(column, rows)
    if flag.all() or not flag.any():
        return None
    # A flag's AUC follows from its share inside the class and its share outside.
    flagged, whole = np.bincount(truth, weights * flag), np.bincount(truth, weights)
    enough = np.flatnonzero((counts >= FEWEST_ROWS) & (len(truth) - counts >= FEWEST_ROWS))
    inside = flagged[enough] / whole[enough]
    outside = (flagged.sum() - flagged[enough]) / (whole.sum() - whole[enough])
    scores = 0.5 + np.abs(inside - outside) / 2
    # Among many classes, a flag that marks two of them has a high AUC for each.
    marked = enough[scores >= _LEAST_SCORE]
    if len(marked) != 1:
        return None
    k, score = int(marked[0]), float(scores.max())
    evidence = f"marks the class “{outputs.names[k]}” almost perfectly{manner} (AUC {score:.3f})"
    return score, evidence, outputs.labels[k]


def _as_flag(column: Column, rows: np.ndarray) -> tuple[np.ndarray, str]:
    """Return which rows have one of a column's two values; or, if it has more, which have none."""
    places = column.axis[rows]
    missing = np.isnan(places)
    if isinstance(column, CategoryColumn) and None in column.levels:
        missing = places == list(column.levels).index(None)
    if len(values := np.unique(places[~missing])) == 2 and not missing.any():
        return places == values[0], ""
    return missing, ", by whether it is missing"


def _balanced_accuracy(
    column: Column, rows: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> float:
    """Return the mean share of each class's rows that other rows with like values identify."""
    counts = np.bincount(truth)
    judged = counts[truth] > _NEIGHBORS  # A class of a few rows cannot win a vote.
    if len(np.unique(truth[judged])) < 2:
        return 0.0
    rows, weights = rows[judged], weights[judged]
    truth = np.unique(truth[judged], return_inverse=True)[1]
    values = np.unique(column.axis[rows], return_inverse=True)[1]
    tally = np.zeros((values.max() + 1, truth.max() + 1))
    np.add.at(tally, (values, truth), 1)
    tallies = [tally]
    if column.kind != "category":
        tallies.append(convolve1d(tally, np.ones(2 * _NEIGHBORS + 1), axis=0, mode="constant"))
    accuracies, own = [], (np.arange(len(truth)), truth)
    for votes in (one[values] for one in tallies):
        own_votes = votes[own] - 1  # A row does not vote for itself.
        votes[own] = 0
        right = own_votes > votes.max(axis=1)
        accuracies.append(
            np.mean(np.bincount(truth, weights * right) / np.bincount(truth, weights))
        )
    return float(max(accuracies))
