"""Compares the real rows' outcomes with their predictions, in bins of a feature or of those.

No value is changed, so the two means should agree in every bin. The 95% interval of the observed
mean is Wilson's for a share, and Student's for anything else.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import POINTS
from pdlime_widgets.analyses.dependence.groups import (
    ENOUGH_ROWS,
    Grouping,
    effective_rows,
    small_notice,
)
from pdlime_widgets.analyses.diagnostics.intervals import (
    group_means,
    student_interval,
    wilson_interval,
)
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.core.units import Quantity, Units
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.base import Z_95
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.observed import Observed

_STEP_ROWS = 10_000
_MAX_UNBINNED_VALUES = 30
"""A number with up to this many distinct values has a bin for each."""

_ROWS_PER_BIN = 100
_BINS = (4, 20)
_CALIBRATION_BINS = 10


def why_no_outcomes(data: ModelData) -> str:
    """Return why predictions cannot be compared with outcomes, or "" if they can.

    The reason lacks a subject, which the caller supplies: "Observed needs the true outcomes."
    """
    outputs = data.model.outputs
    if outputs.task not in ("classifier", "multi-label classifier", "regressor"):
        return f"needs a model that estimates y, which a {outputs.task} does not."
    if data.scorer is None:
        return "needs the true outcomes. Pass them as y."
    if np.isnan(data.scorer.truth).all():
        return "needs the true outcomes, but every value of y is missing."
    if not outputs.classifies and outputs.measure not in ("prediction", "probability", "share"):
        remedy = "response='auto'" if data.model.raw else "a function that converts them"
        return f"needs predictions in y's units, not a {outputs.measure}. Pass {remedy}."
    return ""


@dataclass(frozen=True, eq=False)
class Scored:
    """The ``rows`` of X that have a known outcome and a positive weight, with their predictions.

    For a classifier, ``truth`` is 1 for the target class. ``true_classes`` and ``decided`` are
    positions of classes, and ``probabilities`` has a column for each, if the model gives any.
    ``weights`` are in the user's own units, and ``quantity`` says in words what is predicted.
    """

    rows: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    quantity: str
    notices: tuple[Notice, ...]
    true_classes: np.ndarray | None = None
    decided: np.ndarray | None = None
    probabilities: np.ndarray | None = None

    @classmethod
    def of(cls, context: PDContext, caller: str) -> Steps["Scored"]:
        """Predict the rows. If there are no outcomes, the error names the ``caller``."""
        data, outputs = context.data, context.data.model.outputs
        if problem := why_no_outcomes(data):
            raise InputError(f"{caller} {problem}")
        assert data.scorer is not None
        k = context.output
        truth = data.scorer.truth if outputs.classifies else data.scorer.truth[:, k]
        weights = np.ones(len(truth)) if data.given_weights is None else data.given_weights
        known = np.flatnonzero(~np.isnan(truth) & (weights > 0))
        if not len(known):
            raise InputError(f"{caller} needs rows with both a known y and some weight.")
        # Under max_rows, make as many predictions as one curve does.
        limit = POINTS * len(context.rows) if context.sampling else None
        rows = sample_rows(known, limit, data.seed)
        notices: tuple[Notice, ...] = ()
        if len(rows) < len(known):
            finding = f"The outcomes are those of a random {len(rows):,} of {len(known):,} rows"
            notices = (with_advice("sampled_rows", finding, "raise max_rows to use more"),)
        values, decided = yield from predict_rows(data, rows)
        scored = cls(rows, truth[rows], values[:, k], weights[rows], outputs.quantity(k), notices)
        if not outputs.classifies:
            return scored
        classes = truth[rows].astype(np.intp)
        scored = replace(scored, truth=1.0 * (classes == k), true_classes=classes, decided=decided)
        if outputs.measure == "probability":
            return replace(scored, probabilities=values)
        # A margin cannot be compared with a share of outcomes, so the decisions are used.
        quantity = Quantity(f"share predicted as “{outputs.names[k]}”", is_share=True)
        return replace(scored, predicted=1.0 * (decided == k), quantity=quantity)

    @property
    def units(self) -> Units:
        """How the predictions and their errors are written."""
        return Units.of(self.quantity, float(np.ptp(self.predicted) or np.ptp(self.truth)))


def predict_rows(data: ModelData, rows: np.ndarray) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Return the model's outputs for these rows of X, and the classes that a classifier picks."""
    scorer, values, decided = data.scorer, [], np.zeros(len(rows), dtype=np.intp)
    if scorer is not None and len(scorer.predictions) and np.array_equal(scorer.rows, rows):
        return scorer.predictions, scorer.decisions.astype(np.intp)
    for part in slices(len(rows), _STEP_ROWS):
        values.append(data.predict(data.table, rows[part]))
        if data.model.outputs.classifies:
            decided[part] = data.decide(data.table, rows[part], values[-1])
        yield part.stop / len(rows)
    return np.vstack(values), decided


class BinnedOutcomes(NamedTuple):
    """Each bin's mean outcome, with its 95% interval, and its mean prediction."""

    observed: np.ndarray
    predicted: np.ndarray
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray
    small: np.ndarray


def _bin_outcomes(codes: np.ndarray, scored: Scored, has_exposure: bool) -> BinnedOutcomes:
    truth, weights = scored.truth, scored.weights
    means, stderr, effective = group_means(codes, truth, weights)
    predicted = np.bincount(codes, weights * scored.predicted) / np.bincount(codes, weights)
    if not has_exposure and np.isin(truth, (0, 1)).all():
        low, high = wilson_interval(means, effective)
    else:
        low, high = student_interval(means, stderr, effective, is_nonnegative=truth.min() >= 0)
    # A bin with no events has a rate with no spread, which says nothing about its error.
    small = (effective < ENOUGH_ROWS - 1e-9) | ((high == 0) & has_exposure)
    return BinnedOutcomes(means, predicted, stderr, low, high, small)


def calibration(scored: Scored, has_exposure: bool) -> BinnedOutcomes:
    """Compare outcomes with predictions in groups of rows whose predictions are alike.

    Groups of equal size would put all the likely cases of a rare event into one. So the groups are
    cut halfway between equal sizes and equal widths. One of only a few rows joins its neighbor.
    """
    predicted = scored.predicted
    ranks = pd.Series(predicted).rank(pct=True).to_numpy()
    spans = (predicted - predicted.min()) / (np.ptp(predicted) or 1)
    order = np.argsort(predicted, kind="stable")
    cuts = np.searchsorted((ranks + spans)[order] / 2, np.linspace(0, 1, _CALIBRATION_BINS + 1))
    starts = [0]
    for cut in cuts:
        if min(cut - starts[-1], len(order) - cut) >= ENOUGH_ROWS:
            starts.append(cut)
    codes = np.searchsorted(predicted[order][starts], predicted, side="right") - 1
    return _bin_outcomes(codes, scored, has_exposure)


def clearest_miss(bins: BinnedOutcomes | Observed) -> int | None:
    """Return the bin whose prediction is furthest from its outcomes, if any is beyond chance.

    The intervals are widened for their number, since one in twenty misses by chance alone.
    """
    widening = ndtri(1 - 0.025 / max(int((~bins.small).sum()), 1)) / Z_95
    gaps = bins.predicted - bins.observed
    margins = np.where(gaps > 0, bins.high - bins.observed, bins.observed - bins.low)
    rounding = 1e-6 * np.abs(bins.predicted).max(initial=0)
    beyond = np.where(bins.small, 0, np.abs(gaps) - widening * margins)
    return int(beyond.argmax()) if beyond.max(initial=0) > rounding else None


def observed(
    context: PDContext, column: Column, curve: Curve, scored: Scored, bins: int | None = None
) -> Observed:
    """Return the mean outcome and prediction in each bin of a column, to draw beside its curve."""
    has_exposure = context.data.exposure is not None
    max_values = _MAX_UNBINNED_VALUES if bins is None else bins
    bins = bins or int(np.clip(round(effective_rows(scored.weights)) // _ROWS_PER_BIN, *_BINS))
    grouping = Grouping.of_column(column, context.weights, max_values, bins)
    groups, first, codes = np.unique(
        grouping.codes[scored.rows], return_index=True, return_inverse=True
    )
    means, predicted, stderr, low, high, small = _bin_outcomes(codes, scored, has_exposure)
    bin_weights = np.bincount(codes, scored.weights)
    is_share = not has_exposure and bool(np.isin(scored.truth, (0, 1)).all())

    encoded, value = column.encoded[scored.rows[first]], column.take(scored.rows[first])
    if grouping.is_binned:  # A range is drawn at the mean of its rows.
        finite = np.isfinite(of_rows := column.encoded[scored.rows])
        with np.errstate(invalid="ignore"):
            totals = np.bincount(codes, scored.weights * np.where(finite, of_rows, 0))
            encoded = totals / np.bincount(codes, scored.weights * finite)
        pairs = zip(encoded, column.decode(np.nan_to_num(encoded)), strict=True)
        value = column.array(None if np.isnan(center) else decoded for center, decoded in pairs)

    labels = [grouping.titles[k] for k in groups]
    doubts = small_notice([labels[k] for k in np.flatnonzero(small)], "observed value")
    largest = float(np.abs([means, predicted]).max())
    return Observed(
        feature=curve.feature,
        value=value,
        observed=means,
        predicted=predicted,
        weight=bin_weights,
        stderr=stderr,
        low=low,
        high=high,
        rows=np.bincount(codes),
        small=small,
        places=encoded,
        labels=tuple(labels),
        curve=replace(curve, ice=None),
        quantity=scored.quantity,
        scale=probability_scale(largest) if is_share else max(np.ptp(means), largest / 10),
        method=curve.method,
        notices=(*doubts, *scored.notices, *curve.notices),
    )
