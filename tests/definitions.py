"""The methods as plain loops, to test the engines against."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd


def with_value(X, feature, value):
    changed = X.copy()
    if isinstance(X, pd.DataFrame):
        changed[feature] = pd.Series([value] * len(X), index=X.index, dtype=X[feature].dtype)
    else:
        changed[:, feature] = value
    return changed


def ice_by_loop(predict, X, feature, grid):
    return np.column_stack([predict(with_value(X, feature, value)) for value in grid])


def codes(result):
    return [notice.code for notice in result.notices]


def weights_of(explanation, field="weights"):
    return dict(zip(explanation.features, getattr(explanation, field), strict=True))


def shapley_by_loop(worth, n_players):
    """Each player's mean gain over all subsets. ``worth`` takes a tuple of the players present."""
    subsets = (s for k in range(n_players + 1) for s in combinations(range(n_players), k))
    worths, values = {subset: worth(subset) for subset in subsets}, np.zeros(n_players)
    for subset, before in worths.items():
        for player in set(range(n_players)) - set(subset):
            gain = worths[tuple(sorted((*subset, player)))] - before
            values[player] += gain / (n_players * comb(n_players - 1, len(subset)))
    return values


def shapley_of_row(predict, row, background, players=None):
    """``row`` is a one-row DataFrame, and each of ``players`` a list of its columns."""
    players = players or [[name] for name in row.columns]
    subsets = [s for k in range(len(players) + 1) for s in combinations(range(len(players)), k)]
    pool, n = pd.concat([background, row], ignore_index=True), len(background)
    columns = {}
    for player, names in enumerate(players):
        rows = np.concatenate([np.full(n, n) if player in s else np.arange(n) for s in subsets])
        columns |= {name: pool[name].take(rows).reset_index(drop=True) for name in names}
    means = np.asarray(predict(pd.DataFrame(columns)[row.columns])).reshape(-1, n).mean(axis=1)
    return shapley_by_loop(dict(zip(subsets, means, strict=True)).get, len(players))
