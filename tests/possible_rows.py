"""A table with two planted orders, and ways to check every row that a model is given."""

import numpy as np
import pandas as pd

BICYCLE_PAIRS = [["season", "mnth"], ["holiday", "workingday"], ["weekday", "workingday"]]


class Recorder:
    """A model that keeps the rows that it is given."""

    def __init__(self, function):
        self._function, self.batches = function, []

    def __call__(self, rows):
        self.batches.append(rows.copy())
        return self._function(rows)

    @property
    def rows(self):
        return pd.concat(self.batches, ignore_index=True)


def loans(n=800):
    """Synthetic loans, in which Amount ≤ Price and Seniority ≤ Age − 14."""
    rng = np.random.default_rng(0)
    age, price = rng.integers(18, 66, n), rng.gamma(4, 350, n).round() + 100
    seniority = (rng.random(n) * (age - 13)).astype(int)
    amount = (price * np.minimum(rng.uniform(0.3, 1.05, n), 1)).round()
    income = rng.gamma(4, 35, n).round()
    columns = {"Age": age, "Seniority": seniority, "Amount": amount, "Price": price}
    return pd.DataFrame({**columns, "Income": income})


def assert_loans_are_possible(rows):
    assert len(rows) > 200
    assert (rows.Amount <= rows.Price).all()
    assert (rows.Seniority <= rows.Age - 14).all()


def assert_pairs_are_real(rows, X, pair):
    assert len(rows) > 200
    assert set(rows[pair].itertuples(index=False)) <= set(X[pair].itertuples(index=False))
