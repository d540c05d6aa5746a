"""The time that the search for derived columns adds to opening the Explorer.

The Explorer opens with `derived={}` and with `derived="auto"` in turn, and each time is the
shortest of seven. The wide tables are synthetic, and have 2,000 rows.
"""

import time

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import pdlime_widgets as pw
from benchmarks.measure import duration, print_table
from tests.fitted import churn

ROUNDS = 7


def wide_case(correlation):
    """Return a model, X and y, where every pair of X's 1,000 columns has this correlation."""
    rng = np.random.default_rng(0)
    common = rng.normal(size=(2_000, 1))
    X = correlation**0.5 * common + (1 - correlation) ** 0.5 * rng.normal(size=(2_000, 1_000))
    X = pd.DataFrame(X).add_prefix("x")
    y = X.iloc[:, :20].sum(axis=1)
    return HistGradientBoostingRegressor(max_iter=30, max_features=0.2).fit(X, y), X, y


def opening(model, X, y, derived):
    start = time.perf_counter()
    explorer = pw.explore(model, X, y, derived=derived)
    seconds = time.perf_counter() - start
    explorer.close()
    return seconds


def run():
    cases = {
        "Churn, forest": churn("forest"),
        "1,000 independent columns": wide_case(0),
        "1,000 columns, correlated 0.9": wide_case(0.9),
    }
    rows = []
    for name, case in cases.items():
        runs = [[opening(*case, derived) for derived in ({}, "auto")] for _ in range(ROUNDS)]
        without, with_search = np.min(runs, axis=0)
        added = with_search / without - 1
        rows.append((name, duration(without), duration(with_search), f"{added:.0%}"))
    print_table(("Table", "derived={}", 'derived="auto"', "Added"), rows)
