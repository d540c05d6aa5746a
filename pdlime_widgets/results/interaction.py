"""Finds the feature that another interacts with most, from the weights of many instances.

Instances with about the same value of a feature have about the same weight for it, unless it
interacts with another. So the best partner is the feature that explains most of what is left.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

_LEAST_EXPLAINED = 0.03
_ROWS_PER_BIN, _MOST_BINS = 20, 50
_MOST_LEVELS = 12


class WeightedFeature(NamedTuple):
    """One feature's weight and value in each instance."""

    weights: np.ndarray
    cells: pd.Series
    is_category: bool


def _ranks(cells: pd.Series, is_category: bool) -> np.ndarray:
    """Return equal numbers for equal values, in the values' order. A missing value has 0."""
    if is_category:
        return pd.factorize(cells)[0] + 1.0
    return cells.rank().to_numpy(float, na_value=0)


def _bins(ranks: np.ndarray, is_category: bool, n_bins: int) -> np.ndarray:
    """Return each instance's bin. Levels and rare distinct values each have their own."""
    distinct, inverse = np.unique(ranks, return_inverse=True)
    if is_category or len(distinct) <= n_bins:
        return inverse
    return np.unique(np.ceil(ranks * n_bins / len(ranks)), return_inverse=True)[1]


def _centered(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - (np.bincount(groups, values) / np.bincount(groups))[groups]


def _unexplained(feature: WeightedFeature) -> tuple[np.ndarray, np.ndarray]:
    """Return each instance's bin of the feature, and what its value leaves of its weight."""
    weights, cells, is_category = feature
    x = _ranks(cells, is_category)
    bins = _bins(x, is_category, int(np.clip(len(x) // _ROWS_PER_BIN, 2, _MOST_BINS)))
    if cells.dtype.kind in "iuf" and not is_category:
        x = np.nan_to_num(cells.to_numpy(float, na_value=0), posinf=0, neginf=0)
    # The trend within each bin is removed too, or any correlated feature would explain it.
    x, left = _centered(x, bins), _centered(weights, bins)
    squares = np.bincount(bins, x * x)
    return bins, left - x * (np.bincount(bins, x * left) / np.where(squares > 0, squares, 1))[bins]


def strongest_partner(own: WeightedFeature, others: Mapping[int, WeightedFeature]) -> int | None:
    """Return the key of the feature that ``own`` interacts with most, or None if there is none.

    The measure is a leave-one-out R² within bins of ``own``, so many levels are no advantage.
    """
    bins, left = _unexplained(own)
    size = left.std()
    if size <= 1e-3 * own.weights.std() + 1e-12 * np.abs(own.weights).max():
        return None
    # Each bin counts about equally, so that a few instances on a steep stretch do not decide.
    left /= np.sqrt(np.bincount(bins, left**2) / np.bincount(bins))[bins] + 0.1 * size

    best, most = None, _LEAST_EXPLAINED
    for key, other in others.items():
        ranks = _ranks(other.cells, other.is_category)
        groups = _bins(ranks, other.is_category, 2 if len(left) < 100 else 3)
        by_size = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))
        groups = np.minimum(by_size, _MOST_LEVELS)[groups]
        cells = np.unique(bins * (_MOST_LEVELS + 1) + groups, return_inverse=True)[1]
        # Centering a bin makes each instance's neighbors lean the other way, which is undone.
        neighbors = np.bincount(cells, left)[cells] - left
        counts, in_bin = np.bincount(cells)[cells], np.bincount(bins)[bins]
        predicted = (neighbors + left * (counts - 1) / np.maximum(in_bin - 1, 1)) / (counts + 1)
        explained = 1 - np.sum((left - predicted) ** 2) / (left @ left)
        # An interaction is split between both features, so the partner's weights must vary too.
        explained *= min(other.weights.std() / size, 1)
        if explained > most:
            best, most = key, explained
    return best
