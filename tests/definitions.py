"""The methods as plain loops, to test the engines against."""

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
