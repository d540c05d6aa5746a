"""The Explorer opens on the most important feature and on a typical row, and does so quickly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import pdlime_widgets as pw
from tests.fitted import penguins
from tests.widgets.screens import listed, panes, settle, thumbnail_names

X = np.random.default_rng(0).normal(size=(300, 3))
OPTIONS = {"n_samples": 64, "renderer": "svg"}


def chance(batch):
    return expit(2 * batch[:, 1] - 2)


@settings(max_examples=6, derandomize=True)
@given(seed=st.integers(0, 99), n_columns=st.sampled_from([2, 8, 80]))
def test_the_open_feature_is_the_one_whose_term_varies_most(seed, n_columns):
    rng = np.random.default_rng(seed)
    rows, slopes = (
        rng.uniform(-1, 1, (200, n_columns)),
        rng.permutation(0.8 ** np.arange(n_columns)),
    )

    def terms(batch):  # Half of them are U-shaped, which no correlation would find.
        return np.where(np.arange(n_columns) % 2, 2 * batch**2, batch) * slopes

    explorer = pw.explore(lambda batch: terms(batch).sum(axis=1), rows, **OPTIONS)
    assert explorer.feature == terms(rows).std(axis=0).argmax()
    explorer.close()


@pytest.mark.parametrize("target", [None, "Gentoo"])
def test_the_open_feature_heads_the_list_and_nothing_else_changes_as_it_arrives(target, opened):
    explorer = opened(pw.explore(*penguins(), target=target, **OPTIONS))
    before = panes(explorer)
    settle(explorer)
    assert thumbnail_names(explorer)[0] == explorer.feature
    for name in ("main", "side", "foot"):
        assert panes(explorer)[name] == before[name]


@pytest.mark.parametrize("target", ["no", "yes"])
def test_the_open_row_is_the_median_of_those_rightly_given_the_class(target, opened):
    y = np.where(chance(X) + X[:, 0] / 5 > 0.5, "yes", "no")
    explorer = opened(pw.explore(chance, X, y, class_names=["no", "yes"], target=target, **OPTIONS))
    probability = chance(X) if target == "yes" else 1 - chance(X)
    right = np.sort(probability[(probability > 0.5) & (y == target)])
    assert explorer.prediction == pytest.approx(right[len(right) // 2])
    assert explorer.instance in listed(explorer)


@pytest.mark.parametrize("names", [None, ["no", "yes"]], ids=["regression", "never predicted"])
def test_without_rows_of_the_class_it_opens_on_a_high_prediction(names, opened):
    explorer = opened(pw.explore(lambda X: chance(X) / 3, X, class_names=names, **OPTIONS))
    assert np.mean(chance(X) / 3 < explorer.prediction) == pytest.approx(0.9, abs=0.01)


def test_a_row_of_no_weight_is_not_typical(opened):
    weights = (X[:, 1] < 0).astype(float)
    assert weights[opened(pw.explore(chance, X, sample_weight=weights, **OPTIONS)).instance]


def test_the_users_own_feature_and_row_are_kept(opened):
    explorer = opened(pw.explore(chance, X, feature=2, instance=0, **OPTIONS))
    assert (explorer.feature, explorer.instance) == (2, 0)


def test_choosing_the_feature_of_a_wide_table_costs_less_than_its_curve(opened):
    wide, rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 300))), []

    def model(batch):
        rows.append(len(batch))
        return batch[217] + batch[5] / 3

    opened(pw.explore(model, wide, feature=217, derived={}, **OPTIONS))
    when_given = sum(rows)
    assert opened(pw.explore(model, wide, derived={}, **OPTIONS)).feature == 217
    assert sum(rows) - 2 * when_given < 1000 * 50 / 2
