"""The outcomes of the real rows beside their predictions, and along one feature."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import POINTS
from pdlime_widgets.analyses.dependence.groups import (
    ENOUGH_ROWS,
    Grouping,
    effective_rows,
    small_notice,
)
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.observed import Observed

_STEP_ROWS = 10_000
_OWN_BINS = 30
"""A number with up to this many values has a bin for each."""

_BIN_ROWS = 100
_BINS = (4, 20)
_Z = 1.959964


def why_no_outcomes(data: ModelData) -> str:
    """Return what keeps the predictions from being compared with outcomes, if anything does."""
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


def compared_rows(context: PDContext, candidates: np.ndarray) -> np.ndarray:
    """Return as many of the candidates as cost what one curve does."""
    most = POINTS * len(context.rows) if context.sampling else None
    return sample_rows(candidates, most, context.data.seed)


@dataclass(frozen=True, eq=False)
class Scored:
    """The ``rows`` of X with a known outcome and some weight. For a class, ``truth`` is 0 or 1.

    Attributes
    ----------
    weights : ndarray
        In the user's own units.
    wrong, doubt : ndarray, or None
        Whether a classifier's decision is wrong, and the chance that it gives to that itself.
    """

    rows: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    quantity: str
    notices: tuple[Notice, ...]
    wrong: np.ndarray | None = None
    doubt: np.ndarray | None = None

    @classmethod
    def of(cls, context: PDContext, asker: str) -> Steps["Scored"]:
        """``asker`` is what to call the caller, if there are no outcomes."""
        data, outputs = context.data, context.data.model.outputs
        if problem := why_no_outcomes(data):
            raise InputError(f"{asker} {problem}")
        assert data.scorer is not None
        k, every = outputs.position(context.target), data.scorer.truth
        truth = every if outputs.classifies else every[:, k]
        weights = np.ones(len(truth)) if data.given_weights is None else data.given_weights
        known = np.flatnonzero(~np.isnan(truth) & (weights > 0))
        if not len(known):
            raise InputError(f"{asker} needs rows with both a known y and some weight.")
        rows = compared_rows(context, known)
        finding = f"The outcomes are those of a random {len(rows):,} of {len(known):,} rows"
        sampled = [with_advice("sampled_rows", finding, "raise max_rows to use more")]
        notices = tuple(sampled * (len(rows) < len(known)))
        values, decided = yield from predictions_of(data, rows)
        scored = cls(rows, truth[rows], values[:, k], weights[rows], outputs.quantity(k), notices)
        if outputs.classifies:
            scored = replace(scored, truth=1.0 * (truth[rows] == k), wrong=decided != truth[rows])
            if outputs.measure == "probability":
                return replace(scored, doubt=1 - values[np.arange(len(rows)), decided])
            quantity = f"share predicted as “{outputs.names[k]}”"
            return replace(scored, predicted=1.0 * (decided == k), quantity=quantity)
        return scored


def predictions_of(data: ModelData, rows: np.ndarray) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Return the outputs for rows of X, and a classifier's decisions."""
    scorer, values, decided = data.scorer, [], np.zeros(len(rows), dtype=np.intp)
    if scorer is not None and len(scorer.predictions) and np.array_equal(scorer.rows, rows):
        return scorer.predictions, scorer.decisions.astype(np.intp)
    for part in slices(len(rows), _STEP_ROWS):
        values.append(data.predict(data.table, rows[part]))
        if data.model.outputs.classifies:
            decided[part] = data.decide(data.table, rows[part], values[-1])
        yield part.stop / len(rows)
    return np.vstack(values), decided


def observed(
    context: PDContext, column: Column, curve: Curve, scored: Scored, bins: int | None = None
) -> Observed:
    data = context.data
    most = _OWN_BINS if bins is None else bins
    bins = bins or int(np.clip(round(effective_rows(scored.weights)) // _BIN_ROWS, *_BINS))
    grouping = Grouping.of_column(column, context.weights, most, bins)
    held, first, codes = np.unique(
        grouping.codes[scored.rows], return_index=True, return_inverse=True
    )
    truth, weights, weight = scored.truth, scored.weights, np.bincount(codes, scored.weights)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(codes, weights * values) / weight

    means, effective = mean(truth), weight**2 / np.bincount(codes, weights**2)
    squares = mean(weights * (truth - means[codes]) ** 2) / weight
    free = np.where(effective > 1 + 1e-9, effective - 1, np.nan)
    stderr = np.sqrt(squares * effective / free)
    is_share = data.exposure is None and bool(np.isin(truth, (0, 1)).all())
    if is_share:
        low, high = _wilson(means, effective)
    else:
        reach = stdtrit(free, 0.975) * stderr
        low, high = np.maximum(means - reach, 0 if truth.min() >= 0 else -np.inf), means + reach
    # Where nothing has happened yet, a rate's spread says nothing of its error.
    small = (effective < ENOUGH_ROWS - 1e-9) | ((high == 0) & (data.exposure is not None))
    places, value = column.axis[scored.rows[first]], column.take(scored.rows[first])
    if grouping.labels is grouping.titles:
        finite = np.isfinite(own := column.axis[scored.rows])
        with np.errstate(invalid="ignore"):
            places = mean(np.where(finite, own, 0)) / mean(finite)
        known = column.from_axis(np.nan_to_num(places))
        value = column.array(
            None if np.isnan(at) else v for at, v in zip(places, known, strict=True)
        )
    labels, predicted = [grouping.titles[k] for k in held], mean(scored.predicted)
    doubts = small_notice([labels[k] for k in np.flatnonzero(small)], "observed value")
    largest = float(np.abs([means, predicted]).max())
    return Observed(
        feature=curve.feature,
        value=value,
        observed=means,
        predicted=predicted,
        weight=weight,
        stderr=stderr,
        low=low,
        high=high,
        rows=np.bincount(codes),
        small=small,
        places=places,
        labels=tuple(labels),
        curve=replace(curve, ice=None),
        quantity=scored.quantity,
        scale=probability_scale(largest) if is_share else max(np.ptp(means), largest / 10),
        method=curve.method,
        notices=(*doubts, *scored.notices, *curve.notices),
    )


def _wilson(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, which stays wide where every outcome so far is the same."""
    prior = _Z**2 / count
    middle = (share + prior / 2) / (1 + prior)
    reach = np.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)
