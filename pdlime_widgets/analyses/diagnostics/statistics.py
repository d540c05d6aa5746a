"""The statistical tests and measures that the diagnostics share."""

import numpy as np
from scipy.special import stdtr
from scipy.stats import pearson3, rankdata

from pdlime_widgets.analyses.dependence.groups import effective_rows
from pdlime_widgets.analyses.diagnostics.splitter import MIN_ROWS


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Return Spearman's correlation, or 0 if there are too few values or one side is constant."""
    varies = len(a) > 2 * MIN_ROWS and a.min() < a.max() and b.min() < b.max()
    return float(np.corrcoef(rankdata(a), rankdata(b))[0, 1]) if varies else 0.0


def welch_p_value(
    values: np.ndarray, weights: np.ndarray, inside: np.ndarray, outside: np.ndarray
) -> float:
    """Test whether the mean is higher ``inside`` than ``outside``, by a weighted Welch's test.

    Neither group is taken to vary less than both together do, as a few rows may agree by chance.
    """
    counts = [effective_rows(weights[group]) for group in (inside, outside)]
    if min(counts) < MIN_ROWS / 2:
        return 1.0
    both = inside | outside
    pooled = weights[both] * (values[both] - np.average(values[both], weights=weights[both]))
    means, variance = [], 0.0
    for group in (inside, outside):
        x, w = values[group], weights[group]
        means.append(np.average(x, weights=w))
        squares = np.sum((w * (x - means[-1])) ** 2)
        variance += max(squares, len(x) * np.mean(pooled**2)) / w.sum() ** 2
    if not variance:
        return 1.0
    return float(stdtr(min(counts) - 1, (means[1] - means[0]) / np.sqrt(variance)))


def permutation_p_value(values: np.ndarray, weights: np.ndarray, inside: np.ndarray) -> float:
    """Test whether the mean is higher ``inside`` than elsewhere, against permutations of the rows.

    No permutation is drawn. A Pearson type III distribution with the exact first three moments
    stands in for them, so that p-values far in the tail can be read.
    """
    weights = weights / weights.mean()
    share, mean = np.average(inside, weights=weights), np.average(values, weights=weights)
    excess = weights[inside] @ (values[inside] - mean)
    # A row's weight may go with its group or with its value. The more cautious answer counts.
    return max(
        _upper_tail(excess, weights * (inside - share), values - values.mean()),
        _upper_tail(excess, inside - inside.mean(), weights * (values - mean)),
    )


def _upper_tail(statistic: float, a: np.ndarray, b: np.ndarray) -> float:
    """Return the probability that ``a @ b`` exceeds the statistic, over all orders of ``b``.

    Both arrays must sum to zero.
    """
    n = len(a)
    deviation = float(np.sqrt((a @ a) * (b @ b) / (n - 1)))
    if not deviation:
        return 0.5
    third_moment = n * (a * a @ a) * (b * b @ b) / ((n - 1) * (n - 2))
    # A negative skewness would cut off the upper tail, which is the one that is tested.
    return float(pearson3.sf(statistic / deviation, max(float(third_moment) / deviation**3, 0.0)))
