"""The model's score beside a constant's, by the measure that suits what it predicts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from pdlime_widgets.core.formatting import count_of, format_value, join_words
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.data.table import evenly_spaced, sample_rows
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.outputs import Outputs

_WEAK_AUC = 0.6
_WEAK_R2 = 0.1
_FEWEST_ROWS = 10
_SENTINELS = 16
_LISTED_OUTPUTS = 5
_ZEROS_IN_COUNTS = 0.05
_FAR_RATIO = 1.5
_FAR_ODDS = 3.0


@dataclass(frozen=True)
class Score:
    """A sentence on how well the model predicts, and notices if it hardly does."""

    summary: str
    notices: tuple[Notice, ...] = ()


@dataclass(eq=False)
class Scorer:
    """Scores a model on up to ``most`` instances. A `RefitCheck` says when to.

    Attributes
    ----------
    predict : function from positions to outputs
    decide : function from positions and their outputs to classes
    truth : ndarray
        From `read_truth`; for a rate, per unit of exposure.
    noun : str
        What one instance is called.
    rates : bool
        Whether there is an exposure.
    predictions, decisions : ndarray
        For `rows`, as of the last `rescore`.
    """

    model: Model
    predict: Callable[[np.ndarray], np.ndarray]
    decide: Callable[[np.ndarray, np.ndarray], np.ndarray]
    truth: np.ndarray
    most: int
    seed: int
    noun: str
    weights: np.ndarray | None = None
    rates: bool = False

    def __post_init__(self) -> None:
        self.score: Score | None = None
        counted = len(self.truth) if self.weights is None else np.flatnonzero(self.weights)
        self.rows = sample_rows(counted, self.most, self.seed)
        self._sampled = len(self.rows) < (counted if isinstance(counted, int) else len(counted))
        self.predictions = self.decisions = np.empty(0)

    def rescore(self) -> np.ndarray:
        """Bring `score` up to date, and return the positions that would best show a refit."""
        rows, classifies = self.rows, self.model.outputs.classifies
        self.predictions = predictions = self.predict(rows)
        self.decisions = self.decide(rows, predictions) if classifies else np.zeros(len(rows))
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        known = ~np.isnan(self.truth[rows].reshape(len(rows), -1)).any(axis=1)
        parts = predictions, self.decisions, self.truth[rows], weights
        score = _score(self.model, _Scored(*(part[known] for part in parts)), self.rates)
        remarks = ["weighted"] * (self.weights is not None)
        remarks += [f"scored on a random {count_of(len(rows), self.noun)}"] * self._sampled
        if score is not None and remarks:
            score = replace(score, summary=f"{score.summary} ({', '.join(remarks)})")
        self.score = score
        # From the lowest prediction to the highest: with a rare class, most rows never change.
        return rows[evenly_spaced(np.argsort(predictions[:, -1]), _SENTINELS)]


class _Scored(NamedTuple):
    predictions: np.ndarray
    decisions: np.ndarray
    truth: np.ndarray
    weights: np.ndarray

    def mean(self, values: np.ndarray) -> float:
        return float(np.mean(np.average(values, axis=0, weights=self.weights)))

    def error_of_mean(self, values: np.ndarray) -> float:
        pulls = (values - self.mean(values)) * self.weights / self.weights.sum()
        return float(np.sqrt(pulls @ pulls))


def auc(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """The chance that a positive outranks a negative, a tie counting as half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    good, bad = (np.bincount(ranks, weights * side) for side in (positive, ~positive))
    return float(good @ (np.cumsum(bad) - bad / 2) / (good.sum() * bad.sum()))


def deviances(truth: np.ndarray, means: np.ndarray | float, power: float) -> np.ndarray:
    """Each instance's Tweedie deviance: 1 is Poisson, and 2 is gamma."""
    if power == 1:
        return 2 * (xlogy(truth, truth / means) - truth + means)
    if power == 2:
        return 2 * (np.log(means / truth) + truth / means - 1)
    a, b = 1 - power, 2 - power
    return 2 * (truth**b / (a * b) - truth * means**a / a + means**b / b)


def deviance_power(model: Model, predictions: np.ndarray, truth: np.ndarray, rates: bool) -> float:
    """Return the power of the deviance that suits one output and its y, or 0 for squared error."""
    power = model.adapter.power
    if power is None:
        counts = (
            not (truth % 1).any() and truth.max() > 1 and np.mean(truth == 0) >= _ZEROS_IN_COUNTS
        )
        power = float(rates or counts)
    possible = predictions.min() > 0 and (truth.min() > 0 or (truth.min() == 0 and power < 2))
    return power if possible and power >= 1 else 0.0


def _score(model: Model, scored: _Scored, rates: bool) -> Score | None:
    """Compare with a constant prediction, or return None where these rows cannot tell."""
    outputs, (predictions, _, truth, _) = model.outputs, scored
    if len(truth) < _FEWEST_ROWS or (truth == truth[0]).all():
        return None
    notices = []
    if outputs.classifies:
        summary, weak = _of_classes(outputs, scored)
        if len(outputs) == 2 and outputs.bounded and model.adapter.shifted:
            notices = _level(model, scored, predictions[:, 1], truth, _odds_are_far)
    elif outputs.task == "multi-label classifier":
        summary, weak = _of_labels(scored)
    elif outputs.measure == "raw score" and model.adapter.link == "log" and model.adapter.quantiles:
        on_scale_of_y = scored._replace(predictions=np.exp(predictions))
        summary, weak = _of_quantiles(np.array(model.adapter.quantiles), on_scale_of_y)
    elif outputs.measure in ("raw score", "linear predictor"):
        return None
    elif len(model.adapter.quantiles) == len(outputs):
        summary, weak = _of_quantiles(np.array(model.adapter.quantiles), scored)
    elif len(outputs) > 1:
        if (truth == truth[:, :1]).all():  # Nothing says which of them estimates y itself.
            return None
        summary, weak = _of_outputs(scored)
    else:
        predicted, true = predictions[:, 0], truth[:, 0]
        power = deviance_power(model, predicted, true, rates)
        summary, weak = _of_counts(power, scored) if power else _of_numbers(scored)
        notices = _level(model, scored, predicted, true, _ratio_is_far if power else None)
    if weak:
        message = (
            f"The model does little or no better than a constant ({summary}), "
            "so improve it before reading meaning into its behaviour."
        )
        notices.append(Notice("weak_model", message))
    return Score(summary, tuple(notices))


def _of_classes(outputs: Outputs, scored: _Scored) -> tuple[str, bool]:
    predictions, decisions, truth, weights = scored
    counts = np.bincount(truth.astype(int), weights)
    # Accuracy alone would call a useful model of a rare class weak.
    ranking = np.mean([auc(predictions[:, k], truth == k, weights) for k in np.flatnonzero(counts)])
    accuracy, usual = scored.mean(decisions == truth), counts.max() / counts.sum()
    decimals = int(np.clip(-np.log10(1 - usual) - 0.3, 0, 3))
    summary = (
        f"accuracy {accuracy:.{decimals}%} and AUC {ranking:.2f}, "
        f"against {usual:.{decimals}%} and 0.50 for always predicting "
        f"“{outputs.names[counts.argmax()]}”"
    )
    return summary, bool(ranking < _WEAK_AUC)


def _of_labels(scored: _Scored) -> tuple[str, bool]:
    pairs = zip(scored.predictions.T, scored.truth.T, strict=True)
    ranking = np.mean([auc(p, true == 1, scored.weights) for p, true in pairs if np.ptp(true)])
    summary = f"mean AUC {ranking:.2f} over the labels, against 0.50 for a constant"
    return summary, bool(ranking < _WEAK_AUC)


def _of_numbers(scored: _Scored) -> tuple[str, bool]:
    predictions, _, truth, weights = scored
    error = np.sqrt(scored.mean((predictions - truth) ** 2))
    spread = np.sqrt(scored.mean((truth - np.average(truth, axis=0, weights=weights)) ** 2))
    r2 = 1 - (error / spread) ** 2
    summary = (
        f"R² {r2:.2f} and RMS error {format_value(error, 3)}, against 0 and "
        f"{format_value(spread, 3)} for always predicting the mean"
    )
    # Even the true chance of a rare event has an R² near 0.
    events = np.isin(truth, (0, 1)).all()
    ranks_well = events and auc(predictions[:, 0], truth[:, 0] == 1, weights) >= _WEAK_AUC
    return summary, bool(r2 < _WEAK_R2 and not ranks_well)


def _of_outputs(scored: _Scored) -> tuple[str, bool]:
    """Each output may have a unit of its own, so their errors are not pooled."""
    predictions, _, truth, weights = scored
    errors, spreads = (
        np.average((guess - truth) ** 2, axis=0, weights=weights)
        for guess in (predictions, np.average(truth, axis=0, weights=weights))
    )
    varies = np.ptp(truth, axis=0) > 0
    r2 = 1 - errors[varies] / spreads[varies]
    figures = f"from {r2.min():.2f} to {r2.max():.2f} over the outputs"
    if varies.all() and len(r2) <= _LISTED_OUTPUTS:
        figures = f"{join_words(f'{one:.2f}' for one in r2)} for the outputs in turn"
    return f"R² {figures}, against 0 for always predicting the mean", bool(r2.max() < _WEAK_R2)


def _of_counts(power: float, scored: _Scored) -> tuple[str, bool]:
    predicted, true = scored.predictions[:, 0], scored.truth[:, 0]
    own, constant = (deviances(true, mean, power) for mean in (predicted, scored.mean(true)))
    gain, law = scored.mean(constant - own), {1.0: "Poisson", 2.0: "gamma"}.get(power, "Tweedie")
    summary = (
        f"{law} deviance {format_value(scored.mean(own), 3)}, against "
        f"{format_value(scored.mean(constant), 3)} for always predicting the mean; "
        f"actual over expected {scored.mean(true) / scored.mean(predicted):.2f}"
    )
    # The rarer the events, the more of the deviance is chance that no model could explain.
    least = _WEAK_R2 * scored.mean(true > 0) * scored.mean(constant)
    return summary, gain <= max(least, scored.error_of_mean(constant - own))


def _of_quantiles(levels: np.ndarray, scored: _Scored) -> tuple[str, bool]:
    predictions, _, truth, weights = scored
    constants = np.quantile(truth[:, 0], levels, weights=weights, method="inverted_cdf")
    own, constant = (
        scored.mean(np.maximum(levels * (truth - guess), (levels - 1) * (truth - guess)))
        for guess in (predictions, constants)
    )
    below = ", ".join(f"{scored.mean(column):.0%}" for column in (truth <= predictions).T)
    summary = (
        f"pinball loss {format_value(own, 3)}, against {format_value(constant, 3)} for a "
        f"constant; {below} of y lies below"
    )
    return summary, own > (1 - _WEAK_R2 / 2) * constant


def _ratio_is_far(predicted: float, true: float) -> bool:
    return not true / _FAR_RATIO < predicted < true * _FAR_RATIO


def _odds_are_far(predicted: float, true: float) -> bool:
    own, real = predicted * (1 - true), true * (1 - predicted)
    return not real / _FAR_ODDS < own < real * _FAR_ODDS


def _level(
    model: Model,
    scored: _Scored,
    predicted: np.ndarray,
    true: np.ndarray,
    is_far: Callable[[float, float], bool] | None,
) -> list[Notice]:
    """Say if the mean prediction is far from the mean of y; by default, by half of y's spread."""
    own, real = scored.mean(predicted), scored.mean(true)
    far = is_far(own, real) if is_far else (own - real) ** 2 > scored.mean((true - real) ** 2) / 4
    if not far or abs(own - real) < 4 * scored.error_of_mean(predicted - true):
        return []
    finding = (
        f"The model predicts {format_value(own, 3)} on average where y averages "
        f"{format_value(real, 3)}, so the level of its predictions is off"
    )
    advice = "if it predicts a rate and y is a total, pass exposure"
    if model.adapter.outcome:
        advice = f"pass {model.adapter.outcome} as y, since that is what it predicts"
    elif model.adapter.shifted:
        advice = (
            f"if it was fitted with an offset, base_margin or init_score, pass offset; {advice}"
        )
    return [with_advice("miscalibrated", finding, advice)]
