"""A synthetic table that is hard to lay out: 80 columns whose names and levels are all long."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

NAMES = [f"average_monthly_balance_across_all_linked_accounts_{j}" for j in range(77)]
SEGMENT = "Customer segment as recorded by the marketing department"
TWIN, SQUARE = f"estimate_of_the_{NAMES[0]}", f"square_of_the_{NAMES[1]}"


def long_names():
    """Return a model, X and y, with a related pair, a derived column and an interaction."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 77)).round(3) * 1000, columns=NAMES)
    X[TWIN], X[SQUARE] = X[NAMES[0]] + rng.normal(0, 100, 400).round(), X[NAMES[1]] ** 2
    X[SEGMENT] = pd.Categorical([f"a rather long level, number {k % 9}" for k in range(400)])
    score = X[NAMES[0]] * (X[NAMES[2]] > 0) * 3 - X[NAMES[1]] + rng.normal(0, 300, 400)
    y = np.where(score > 500, "will close the account", "will keep the account")
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=3, learning_rate=0.3)
    return model.fit(X, y), X, y
