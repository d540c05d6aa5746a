"""Each cohort's means and rates, with the 95% intervals of `diagnostics.intervals`."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from pdlime_widgets.analyses.cohorts.predictions import Predictions
from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.analyses.diagnostics.intervals import (
    group_means,
    student_interval,
    wilson_interval,
)
from pdlime_widgets.models.losses import Loss
from pdlime_widgets.models.model_data import ModelData

_ROUNDING = 1e-18
"""A variance below this share of another is only rounding error."""


class Estimate(NamedTuple):
    """A number for each cohort, the ends of its interval, and the effective rows behind it."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    effective_rows: np.ndarray


def metrics_frame(data: ModelData, predictions: Predictions, split: Split) -> pd.DataFrame:
    """Return a row for each cohort: its size, its estimates, and then their intervals."""
    estimates = cohort_estimates(data, predictions, split)
    columns = {"rows": split.rows} | {name: each.value for name, each in estimates.items()}
    columns["small"] = split.small
    for name, estimate in estimates.items():
        columns |= {f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return pd.DataFrame(columns, index=split.index)


def cohort_estimates(
    data: ModelData, predictions: Predictions, split: Split
) -> dict[str, Estimate]:
    """Return every metric that applies to the model, by its name."""
    outputs, weights, truth = predictions.outputs, 1.0 * predictions.weights, predictions.truth
    estimates = {"prediction": _mean_of(split, predictions.predicted, weights, outputs.bounded)}
    is_selected = predictions.decided == predictions.output
    if outputs.classifies:
        estimates["selected"] = selected = _share_of(split, is_selected, weights)
        estimates["ratio"] = _ratio_to_highest(selected)
    if truth is None:
        return estimates
    known = predictions.has_truth
    weights, truth = weights * known, np.where(known, truth, 0)
    is_share = data.exposure is None and np.isin(truth, (0, 1)).all()
    estimates["observed"] = (_share_of if is_share else _mean_of)(split, truth, weights)
    if known.any():
        estimates["loss"] = _mean_of(split, _row_losses(data, predictions), weights)
    if outputs.classifies:
        estimates["precision"] = _share_of(split, truth, weights * is_selected)
        estimates["recall"] = _share_of(split, is_selected, weights * truth)
        estimates["false_positive_rate"] = _share_of(split, is_selected, weights * (1 - truth))
    return estimates


def loss_of(data: ModelData, predictions: Predictions) -> Loss:
    """Return the loss that suits the model. Some of the rows must have a known y."""
    assert predictions.y is not None
    known = predictions.has_truth
    model = data.model if predictions.not_raw is None else data.model.not_raw
    values, y = predictions.scored[known], predictions.y[known]
    return Loss.of(model, predictions.output, values, y, rates=data.exposure is not None)


def _row_losses(data: ModelData, predictions: Predictions) -> np.ndarray:
    """Return each row's loss, or 0 where its y is unknown."""
    assert predictions.y is not None
    loss, known = loss_of(data, predictions), predictions.has_truth
    y = (
        predictions.y[known]
        if predictions.y.ndim == 1
        else predictions.y[known, predictions.output]
    )
    losses = np.zeros(len(known))
    if loss.kind == "error rate":  # These are the mistakes of the decisions at any threshold.
        losses[known] = predictions.decided[known] != y
    else:
        losses[known] = loss(loss.select(predictions.scored[known]), y)
    return losses


def chance_gap(split: Split, values: np.ndarray, weights: np.ndarray, pair: Sequence[int]) -> float:
    """Return how far apart chance alone could put two cohorts' means, by Welch's test at 95%.

    Bonferroni's correction allows for picking the pair among all the cohorts. Neither cohort is
    taken to vary less than the two do on average, as a few rows may agree by chance. If neither
    varies at all, they are taken to vary as their rows do together.
    """
    means, all_errors, all_counts = group_means(split.codes, values, weights, len(split))
    errors, counts = all_errors[list(pair)], all_counts[list(pair)]
    if np.isnan(errors).any():
        return np.inf
    pooled = np.average(errors**2 * counts, weights=counts - 1)
    together = (means[pair[0]] - means[pair[1]]) ** 2 * counts.prod() / counts.sum() ** 2
    if pooled < _ROUNDING * together:
        pooled = together
    variances = np.maximum(errors**2, pooled / counts)
    if not (variance := variances.sum()):
        return 0.0
    degrees_of_freedom = 1 / np.sum((variances / variance) ** 2 / (counts - 1))
    n_pairs = comb(int(np.count_nonzero(all_counts > 0)), 2)
    return float(stdtrit(degrees_of_freedom, 1 - 0.025 / n_pairs) * np.sqrt(variance))


def _share_of(split: Split, is_counted: np.ndarray, weights: np.ndarray) -> Estimate:
    shares, _, counts = group_means(split.codes, is_counted, weights, len(split))
    shares = shares.clip(0, 1)
    return Estimate(shares, *wilson_interval(shares, counts), counts)


def _mean_of(
    split: Split, values: np.ndarray, weights: np.ndarray, bounded: bool = False
) -> Estimate:
    """Return each cohort's weighted mean. If ``bounded``, its interval stays from 0 to 1."""
    means, stderr, counts = group_means(split.codes, values, weights, len(split))
    low, high = student_interval(means, stderr, counts, is_nonnegative=values.min() >= 0)
    return Estimate(means, low, np.minimum(high, 1 if bounded else np.inf), counts)


def _ratio_to_highest(selected: Estimate) -> Estimate:
    """Return each share over the highest one. Its interval allows that another is truly highest.

    Each pair of cohorts has Katz's interval for the log of a ratio. The highest of several equal
    shares stands out by chance, so the upper ends have Bonferroni's correction.
    """
    shares, counts = selected.value, selected.effective_rows
    hits, trials = shares * counts + 0.5, counts + 0.5
    logs, variances = np.log(hits / trials), 1 / hits - 1 / trials
    contrasts, errors = logs[:, None] - logs, np.sqrt(variances[:, None] + variances)
    np.fill_diagonal(errors, 0)
    low = np.fmin.reduce(contrasts - ndtri(0.975) * errors, axis=1)
    high = np.fmin.reduce(contrasts + ndtri(1 - 0.025 / max(len(shares) - 1, 1)) * errors, axis=1)
    with np.errstate(invalid="ignore"):
        ratios = shares / np.nanmax(shares)
    return Estimate(
        ratios, np.minimum(np.exp(low), ratios), np.maximum(np.exp(high), ratios), counts
    )
