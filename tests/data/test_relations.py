"""Which features go together, against the correlation ratio as a plain loop."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pdlime_widgets.data.relations import STRONG, Relations
from pdlime_widgets.data.table import Table

N = 400
KINDS = {
    "number": lambda x: x,
    "count": lambda x: x.round().clip(-3, 3),
    "level": lambda x: x.round().clip(-3, 3).astype(str),
    "gaps": lambda x: np.where(x > 1, np.nan, x),
    "constant": np.zeros_like,
}


def bins_and_values(column):
    if not pd.api.types.is_numeric_dtype(column):
        return column, pd.get_dummies(column).astype(float)
    ranks = (column.rank(na_option="bottom") - 0.5) / N
    bins = ranks if ranks.nunique() <= 10 else (ranks * 10).astype(int)
    return bins, ranks.where(column.notna(), 0.5).to_frame()


def eta(binned, explained):
    bins, values = bins_and_values(binned)[0], bins_and_values(explained)[1]
    if bins.nunique() == 1 or explained.nunique() == 1:
        return 0.0
    left = ((values - values.groupby(bins).transform("mean")) ** 2).to_numpy().sum()
    adjusted = 1 - left / (N - bins.nunique()) / values.var().sum()
    return np.sqrt(max(adjusted, 0))


@given(st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=5), st.integers(0, 999))
def test_partners_are_those_with_a_strong_correlation_ratio_either_way(kinds, seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=N)
    noisy = (shared + rng.uniform(0.1, 1.2) * rng.normal(size=N) for _ in kinds)
    X = pd.DataFrame({j: KINDS[kinds[j]](x) for j, x in enumerate(noisy)})
    others = {j: max(eta(X[0], X[j]), eta(X[j], X[0])) for j in X.columns[1:]}
    found = Relations(Table(X), 0).partners(0)
    assert all(
        abs(others[j] - STRONG) < 1e-4 or (j in found) == (others[j] > STRONG) for j in others
    )
    assert (np.diff([others[j] for j in found]) < 1e-4).all()
