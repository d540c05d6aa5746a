"""What finding derived columns adds to opening the Explorer, which should be a tenth at most."""

import time

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import pdlime_widgets as pw
from tests.fitted import churn

TARGET = 0.1
ROUNDS = 7


def synthetic(shared):
    """Return 2,000 rows of 1,000 columns, each pair of which has the correlation ``shared``."""
    rng = np.random.default_rng(0)
    X = shared**0.5 * rng.normal(size=(2_000, 1)) + (1 - shared) ** 0.5 * rng.normal(
        size=(2_000, 1_000)
    )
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
        "1,000 independent columns": synthetic(0),
        "1,000 columns, correlated 0.9": synthetic(0.9),
    }
    print('| Table | derived={} | "auto" | Added |\n|---|---|---|---|')
    shares = []
    for name, case in cases.items():
        turns = [[opening(*case, derived) for derived in ({}, "auto")] for _ in range(ROUNDS)]
        without, found = np.min(turns, axis=0)
        shares.append(found / without - 1)
        print(f"| {name} | {without:.2f} s | {found:.2f} s | {shares[-1]:.0%} |")
    return max(shares) <= TARGET
