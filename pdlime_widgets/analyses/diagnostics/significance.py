"""Tests of whether a value is higher in one group of rows than in the others."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr
from scipy.stats import pearson3

from pdlime_widgets.analyses.dependence.groups import effective_rows
from pdlime_widgets.analyses.diagnostics.conditions import FEWEST_ROWS


def welch_p_value(
    values: np.ndarray, weights: np.ndarray, here: np.ndarray, there: np.ndarray
) -> float:
    """Return the p-value of a higher mean ``here``, by Welch's test with weights.

    Neither side is taken to vary less than both together, as a few rows may agree by luck.
    """
    counts = [effective_rows(weights[at]) for at in (here, there)]
    if min(counts) < FEWEST_ROWS / 2:
        return 1.0
    means, variance = [], 0.0
    both = here | there
    pulls = weights[both] * (values[both] - np.average(values[both], weights=weights[both]))
    for at in (here, there):
        own, weight = values[at], weights[at]
        means.append(np.average(own, weights=weight))
        squares = np.sum((weight * (own - means[-1])) ** 2)
        variance += max(squares, len(own) * np.mean(pulls**2)) / weight.sum() ** 2
    if not variance:
        return 1.0
    return float(stdtr(min(counts) - 1, (means[1] - means[0]) / np.sqrt(variance)))


class _Shuffled(NamedTuple):
    """The spread and skewness of ``a @ b`` over all orders of ``b``, where both sum to zero."""

    deviation: float
    skewness: float

    @classmethod
    def of(cls, a: np.ndarray, b: np.ndarray) -> "_Shuffled":
        n = len(a)
        deviation = float(np.sqrt((a @ a) * (b @ b) / (n - 1)))
        if not deviation:
            return cls(np.inf, 0.0)
        third_moment = n * (a * a @ a) * (b * b @ b) / ((n - 1) * (n - 2))
        # A negative skewness would cut off the upper tail, which is the one that is tested.
        return cls(deviation, max(float(third_moment) / deviation**3, 0.0))


def _shuffles(values: np.ndarray, weights: np.ndarray, inside: np.ndarray) -> list[_Shuffled]:
    """Shuffle the values alone, and with their weights: a weight may go with either side."""
    share, mean = np.average(inside, weights=weights), np.average(values, weights=weights)
    return [
        _Shuffled.of(weights * (inside - share), values - values.mean()),
        _Shuffled.of(inside - inside.mean(), weights * (values - mean)),
    ]


def permutation_p_value(values: np.ndarray, weights: np.ndarray, inside: np.ndarray) -> float:
    """Return the p-value of a higher mean ``inside``, against shuffles of the rows.

    No shuffle is drawn. A Pearson type III distribution with the exact first three moments stands
    in for them, so that p-values far in the tail can be read.
    """
    weights = weights / weights.mean()
    excess = weights[inside] @ (values[inside] - np.average(values, weights=weights))
    shuffles = _shuffles(values, weights, inside)
    return max(float(pearson3.sf(excess / one.deviation, one.skewness)) for one in shuffles)
