"""Scores a model against y, and compares that with always predicting a constant.

The metric suits the model: accuracy and AUC, R², a deviance or the pinball loss. A model that
hardly beats the constant, or whose mean prediction is far from the mean of y, gets a notice.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from pdlime_widgets.core.formatting import count_of, format_share, format_value, join_words
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.data.table import evenly_spaced, sample_rows
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.outputs import Outputs

_WEAK_AUC, _WEAK_R2 = 0.6, 0.1
"""A model is weak below these. For a deviance, the R² limit is scaled by the share of y above 0."""

_MIN_ROWS = 10
_N_SENTINELS = 16
_MAX_LISTED_OUTPUTS = 5

_ZEROS_IN_COUNTS = 0.05
"""Whole numbers are taken as counts if at least this share of them is 0."""

_FAR_RATIO, _FAR_ODDS_RATIO = 1.5, 3.0
"""By what factor the mean of a count, or the odds of a class, may be off without a notice."""

_Verdict = tuple[str, str, str, bool]
"""The model's figures, those of a constant, both in plain words, and whether the model is weak."""


@dataclass(frozen=True)
class Score:
    """The model's ``figures`` in words, and a ``summary`` that compares them with a constant's.

    ``sentence`` says the same for a reader who knows no metric.
    """

    figures: str
    summary: str
    sentence: str
    notices: tuple[Notice, ...] = ()


@dataclass(eq=False)
class Scorer:
    """Scores a model on a sample of its instances. A `RefitCheck` decides when.

    ``rows`` holds the sample's positions. ``score``, ``predictions`` and ``decisions`` are its
    results as of the last `rescore`.
    """

    model: Model
    predict: Callable[[np.ndarray], np.ndarray]  # From positions of instances to their outputs
    decide: Callable[[np.ndarray, np.ndarray], np.ndarray]  # From both to the predicted classes
    truth: np.ndarray  # y as `read_truth` returns it, divided by any exposure
    most: int  # The largest sample
    seed: int
    noun: str  # What one instance is called, such as "row"
    weights: np.ndarray | None = None
    rates: bool = False  # Whether there is an exposure

    def __post_init__(self) -> None:
        self.score: Score | None = None
        eligible = len(self.truth) if self.weights is None else np.flatnonzero(self.weights)
        self.rows = sample_rows(eligible, self.most, self.seed)
        self._is_sample = len(self.rows) < (
            eligible if isinstance(eligible, int) else len(eligible)
        )
        self.predictions = self.decisions = np.empty(0)

    def rescore(self) -> np.ndarray:
        """Bring the score up to date, and return the instances that would best reveal a refit."""
        rows, classifies = self.rows, self.model.outputs.classifies
        self.predictions = predictions = self.predict(rows)
        self.decisions = self.decide(rows, predictions) if classifies else np.zeros(len(rows))
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        has_y = ~np.isnan(self.truth[rows].reshape(len(rows), -1)).any(axis=1)
        arrays = predictions, self.decisions, self.truth[rows], weights
        score = _score(self.model, _Sample(*(array[has_y] for array in arrays)), self.rates)
        remarks = ["weighted"] * (self.weights is not None)
        remarks += [f"scored on a random {count_of(len(rows), self.noun)}"] * self._is_sample
        if score is not None and remarks:
            score = replace(score, summary=f"{score.summary} ({', '.join(remarks)})")
        self.score = score
        # They span the range of predictions. With a rare class, most rows would never change.
        return rows[evenly_spaced(np.argsort(predictions[:, -1]), _N_SENTINELS)]


class _Sample(NamedTuple):
    """The scored instances whose y is known."""

    predictions: np.ndarray
    decisions: np.ndarray
    truth: np.ndarray
    weights: np.ndarray

    def mean(self, values: np.ndarray) -> float:
        """Return the weighted mean over the instances, and then over any outputs."""
        return float(np.mean(np.average(values, axis=0, weights=self.weights)))

    def standard_error(self, values: np.ndarray) -> float:
        """Return the standard error of the weighted mean."""
        deviations = (values - self.mean(values)) * self.weights / self.weights.sum()
        return float(np.sqrt(deviations @ deviations))


def auc(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """Return the probability that a positive scores above a negative. A tie counts as half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives, negatives = (np.bincount(ranks, weights * side) for side in (positive, ~positive))
    outranked = np.cumsum(negatives) - negatives / 2
    return float(positives @ outranked / (positives.sum() * negatives.sum()))


def deviances(truth: np.ndarray, means: np.ndarray | float, power: float) -> np.ndarray:
    """Return each instance's Tweedie deviance. A power of 1 is Poisson, and 2 is gamma."""
    if power == 1:
        return 2 * (xlogy(truth, truth / means) - truth + means)
    if power == 2:
        return 2 * (np.log(means / truth) + truth / means - 1)
    a, b = 1 - power, 2 - power
    return 2 * (truth**b / (a * b) - truth * means**a / a + means**b / b)


def deviance_power(model: Model, predictions: np.ndarray, truth: np.ndarray, rates: bool) -> float:
    """Return the Tweedie power that suits one output and its y, or 0 for squared error.

    If the model names no power, rates and counts get Poisson's.
    """
    power = model.adapter.tweedie_power
    if power is None:
        are_counts = (
            not (truth % 1).any() and truth.max() > 1 and np.mean(truth == 0) >= _ZEROS_IN_COUNTS
        )
        power = float(rates or are_counts)
    is_defined = predictions.min() > 0 and (truth.min() > 0 or (truth.min() == 0 and power < 2))
    return power if is_defined and power >= 1 else 0.0


def _score(model: Model, sample: _Sample, rates: bool) -> Score | None:
    """Return the score, or None if there are too few instances or no metric applies."""
    outputs, adapter, (predictions, _, truth, _) = model.outputs, model.adapter, sample
    if len(truth) < _MIN_ROWS or (truth == truth[0]).all():
        return None
    notices = []
    if outputs.classifies:
        verdict = _score_classes(outputs, sample)
        if len(outputs) == 2 and outputs.bounded and adapter.call_with_offset:
            notices = _calibration_notices(model, sample, predictions[:, 1], truth, _odds_are_far)
    elif outputs.task == "multi-label classifier":
        verdict = _score_labels(sample)
    elif outputs.measure == "raw score" and adapter.link == "log" and adapter.quantiles:
        on_scale_of_y = sample._replace(predictions=np.exp(predictions))
        verdict = _score_quantiles(np.array(adapter.quantiles), on_scale_of_y)
    elif outputs.measure in ("raw score", "linear predictor"):
        return None
    elif len(adapter.quantiles) == len(outputs):
        verdict = _score_quantiles(np.array(adapter.quantiles), sample)
    elif len(outputs) > 1:
        if (truth == truth[:, :1]).all():  # There is one y, and no telling which output it is for.
            return None
        verdict = _score_several_outputs(sample)
    else:
        predicted, true = predictions[:, 0], truth[:, 0]
        power = deviance_power(model, predicted, true, rates)
        verdict = _score_deviance(power, sample) if power else _score_regression(sample)
        is_far = _ratio_is_far if power else None
        notices = _calibration_notices(model, sample, predicted, true, is_far)
    figures, baseline, sentence, is_weak = verdict
    summary = f"{figures}, against {baseline}"
    if is_weak:
        finding = (
            "The model does little or no better than giving the same answer every time, so what "
            "it shows here may be noise"
        )
        advice = f"it scores {summary}; improve it before reading meaning into it"
        notices.append(with_advice("weak_model", finding, advice))
    return Score(figures, summary, sentence, tuple(notices))


def _error_sentence(of_model: float, of_constant: float) -> str:
    """Compare the model's loss with a constant's, in plain words."""
    if of_model >= of_constant:
        return "The model's errors are no smaller than if it gave the same answer every time."
    gain = format_share(1 - of_model / of_constant)
    return f"The model's errors are {gain} smaller than if it gave the same answer every time."


def _score_classes(outputs: Outputs, sample: _Sample) -> _Verdict:
    predictions, decisions, truth, weights = sample
    counts = np.bincount(truth.astype(int), weights)
    # The verdict goes by AUC, since accuracy would call a useful model of a rare class weak.
    aucs = [auc(predictions[:, k], truth == k, weights) for k in np.flatnonzero(counts)]
    mean_auc = np.mean(aucs)
    accuracy, majority = sample.mean(decisions == truth), counts.max() / counts.sum()
    decimals = int(np.clip(-np.log10(1 - majority) - 0.3, 0, 3))  # More of them for a rarer class
    figures = f"accuracy {accuracy:.{decimals}%} and AUC {mean_auc:.2f}"
    commonest = outputs.names[counts.argmax()]
    baseline = f"{majority:.{decimals}%} and 0.50 for always predicting “{commonest}”"
    sentence = (
        f"The model is right {accuracy:.{decimals}%} of the time; always saying “{commonest}” "
        f"would be right {majority:.{decimals}%} of the time."
    )
    return figures, baseline, sentence, bool(mean_auc < _WEAK_AUC)


def _score_labels(sample: _Sample) -> _Verdict:
    pairs = zip(sample.predictions.T, sample.truth.T, strict=True)
    mean_auc = np.mean([auc(p, true == 1, sample.weights) for p, true in pairs if np.ptp(true)])
    figures = f"mean AUC {mean_auc:.2f} over the labels"
    sentence = (
        f"The model ranks a case with a label above one without it {mean_auc:.0%} of the time; "
        "guessing would do so half the time."
    )
    return figures, "0.50 for a constant", sentence, bool(mean_auc < _WEAK_AUC)


def _score_regression(sample: _Sample) -> _Verdict:
    predictions, _, truth, weights = sample
    error = np.sqrt(sample.mean((predictions - truth) ** 2))
    spread = np.sqrt(sample.mean((truth - np.average(truth, axis=0, weights=weights)) ** 2))
    r2 = 1 - (error / spread) ** 2
    figures = f"R² {r2:.2f} and RMS error {format_value(error, 3)}"
    baseline = f"0 and {format_value(spread, 3)} for always predicting the mean"
    # Even the true probability of a rare event has an R² near 0.
    is_binary = np.isin(truth, (0, 1)).all()
    ranks_well = is_binary and auc(predictions[:, 0], truth[:, 0] == 1, weights) >= _WEAK_AUC
    sentence = (
        f"The model is typically off by {format_value(error, 2)}; always predicting the average "
        f"would be off by {format_value(spread, 2)}."
    )
    return figures, baseline, sentence, bool(r2 < _WEAK_R2 and not ranks_well)


def _score_several_outputs(sample: _Sample) -> _Verdict:
    """Give each output its own R². They may have different units, so errors are not pooled."""
    predictions, _, truth, weights = sample
    errors, variances = (
        np.average((estimate - truth) ** 2, axis=0, weights=weights)
        for estimate in (predictions, np.average(truth, axis=0, weights=weights))
    )
    varies = np.ptp(truth, axis=0) > 0
    r2 = 1 - errors[varies] / variances[varies]
    figures = f"from {r2.min():.2f} to {r2.max():.2f} over the outputs"
    if varies.all() and len(r2) <= _MAX_LISTED_OUTPUTS:
        figures = f"{join_words(f'{value:.2f}' for value in r2)} for the outputs in turn"
    sentence = _error_sentence(float(np.sqrt(1 - r2).mean()), 1)
    return f"R² {figures}", "0 for always predicting the mean", sentence, bool(r2.max() < _WEAK_R2)


def _score_deviance(power: float, sample: _Sample) -> _Verdict:
    predicted, true = sample.predictions[:, 0], sample.truth[:, 0]
    of_model, of_constant = (
        deviances(true, mean, power) for mean in (predicted, sample.mean(true))
    )
    family = {1.0: "Poisson", 2.0: "gamma"}.get(power, "Tweedie")
    figures = f"{family} deviance {format_value(sample.mean(of_model), 3)}"
    baseline = (
        f"{format_value(sample.mean(of_constant), 3)} for always predicting the mean; "
        f"actual over expected {sample.mean(true) / sample.mean(predicted):.2f}"
    )
    # The rarer the events, the more of the deviance is chance that no model could explain.
    least_gain = _WEAK_R2 * sample.mean(true > 0) * sample.mean(of_constant)
    gains = of_constant - of_model
    is_weak = sample.mean(gains) <= max(least_gain, sample.standard_error(gains))
    sentence = _error_sentence(sample.mean(of_model), sample.mean(of_constant))
    return figures, baseline, sentence, is_weak


def _score_quantiles(levels: np.ndarray, sample: _Sample) -> _Verdict:
    predictions, _, truth, weights = sample
    constants = np.quantile(truth[:, 0], levels, weights=weights, method="inverted_cdf")
    of_model, of_constant = (
        sample.mean(np.maximum(levels * (truth - estimate), (levels - 1) * (truth - estimate)))
        for estimate in (predictions, constants)
    )
    below = ", ".join(f"{sample.mean(column):.0%}" for column in (truth <= predictions).T)
    figures = f"pinball loss {format_value(of_model, 3)}"
    baseline = f"{format_value(of_constant, 3)} for a constant; {below} of y lies below"
    sentence = _error_sentence(of_model, of_constant)
    return figures, baseline, sentence, of_model > (1 - _WEAK_R2 / 2) * of_constant


def _ratio_is_far(predicted: float, true: float) -> bool:
    return not true / _FAR_RATIO < predicted < true * _FAR_RATIO


def _odds_are_far(predicted: float, true: float) -> bool:
    # Both odds are multiplied by their two denominators, either of which may be 0.
    predicted_odds, true_odds = predicted * (1 - true), true * (1 - predicted)
    return not true_odds / _FAR_ODDS_RATIO < predicted_odds < true_odds * _FAR_ODDS_RATIO


def _calibration_notices(
    model: Model,
    sample: _Sample,
    predicted: np.ndarray,
    true: np.ndarray,
    is_far: Callable[[float, float], bool] | None,
) -> list[Notice]:
    """Return a notice if the mean prediction is far from the mean of y, and not by chance.

    ``is_far`` compares the two means. Without it, far means half of y's standard deviation.
    """
    mean_predicted, mean_true = sample.mean(predicted), sample.mean(true)
    gap = mean_predicted - mean_true
    if is_far:
        far = is_far(mean_predicted, mean_true)
    else:
        far = gap**2 > sample.mean((true - mean_true) ** 2) / 4
    if not far or abs(gap) < 4 * sample.standard_error(predicted - true):
        return []
    finding = (
        f"The model predicts {format_value(mean_predicted, 3)} on average, but the truth averages "
        f"{format_value(mean_true, 3)}, so its predictions are too {'high' if gap > 0 else 'low'}"
    )
    advice = "if it predicts a rate and y is a total, pass exposure"
    if model.adapter.outcome:
        advice = f"pass {model.adapter.outcome} as y, since that is what it predicts"
    elif model.adapter.call_with_offset:
        advice = (
            f"if it was fitted with an offset, base_margin or init_score, pass offset; {advice}"
        )
    return [with_advice("miscalibrated", finding, advice)]
