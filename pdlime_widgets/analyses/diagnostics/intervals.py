"""Weighted means of groups of rows, with 95% intervals that treat the rows as a random sample.

A share has Wilson's interval, and any other mean has Student's. With weights, both count Kish's
effective number of rows. A group with no weight gets NaN.
"""

import numpy as np
from scipy.special import stdtrit

from pdlime_widgets.results.base import Z_95


def group_means(
    codes: np.ndarray, values: np.ndarray, weights: np.ndarray, n_groups: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each group's mean, its standard error, and its effective rows.

    ``codes`` gives each row's group. Pass ``n_groups`` if the last groups may have no rows.
    """
    sums, squared_weights, totals = (
        np.bincount(codes, terms, n_groups) for terms in (weights * values, weights**2, weights)
    )
    with np.errstate(invalid="ignore"):
        means, counts = sums / totals, totals**2 / squared_weights
    squares = np.bincount(codes, (weights * (values - means[codes])) ** 2, n_groups)
    return means, np.sqrt(squares * counts / _degrees_of_freedom(counts)) / totals, counts


def student_interval(
    means: np.ndarray, stderr: np.ndarray, counts: np.ndarray, *, is_nonnegative: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return Student's 95% interval. It stops at 0 if the values that were averaged do."""
    margins = stdtrit(_degrees_of_freedom(counts), 0.975) * stderr
    return np.maximum(means - margins, 0 if is_nonnegative else -np.inf), means + margins


def wilson_interval(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's 95% interval, which stays wide even if all the outcomes are the same."""
    prior = Z_95**2 / count
    middle = (share + prior / 2) / (1 + prior)
    margin = np.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return np.clip(middle - margin, 0, share), np.clip(middle + margin, share, 1)


def _degrees_of_freedom(counts: np.ndarray) -> np.ndarray:
    return np.where(counts > 1 + 1e-9, counts - 1, np.nan)
