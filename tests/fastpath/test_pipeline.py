"""Column-wise steps ahead of the trees, and the containers that go through them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn import preprocessing as prep
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from pdlime_widgets.fastpath.pipeline import trace
from pdlime_widgets.models.fast_path import FastPath
from tests.fastpath.models import (
    HGBR,
    STEPS,
    XGBR,
    fit,
    mixed_frame,
    synthetic,
)
from tests.fastpath.oracles import assert_all_exact, assert_close, data_of, ice, read
from tests.fitted import SCIKIT_LEARN


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("steps", "last"),
    [
        *((steps, "forest") for steps in STEPS),
        *(("one-hot", last) for last in ("hgb", "xgb", "lgb")),
        *(("sparse one-hot", last) for last in ("xgb", "lgb")),
        ("frames all the way", "xgb"),
    ],
)
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 10_000))
def test_a_column_wise_pipeline_equals_the_model(steps, last, seed):
    X, y = mixed_frame(seed)
    assert_all_exact(fit(steps, last, X, y), X[:30], seed)


@pytest.mark.parametrize(
    "columns",
    [slice(1, 3), slice("b", "c"), [-1, 0], [False, True, True, False], ["d", "a"]],
    ids=str,
)
def test_every_way_to_choose_columns_is_traced(columns):
    X, y = synthetic(0, "number", missing=False)
    X = pd.DataFrame(X, columns=list("abcd"))
    scale = make_column_transformer((prep.StandardScaler(), columns), remainder="passthrough")
    assert_all_exact(make_pipeline(scale, HGBR(max_iter=10)).fit(X, y), X[:30])


@pytest.mark.parametrize("drop", [None, "first", "if_binary"])
@pytest.mark.parametrize("rare", [{}, {"min_frequency": 2}, {"max_categories": 2}], ids=str)
def test_one_hot_columns_are_traced_with_levels_dropped_or_merged(drop, rare):
    X = np.array([list("aaabbcd"), list("xxxxyyy"), list("ppppppp"), list("klmnopq")]).T
    encoder = prep.OneHotEncoder(drop=drop, **rare).fit(X)
    sources = [int(name[1]) for name in encoder.get_feature_names_out()]
    assert trace([encoder], np.arange(4), None)["source"].tolist() == sources


def test_columns_chosen_by_name_may_come_in_another_order_among_others():
    X, y = mixed_frame(0)
    assert_all_exact(fit("one-hot", "forest", X, y), X.iloc[:30, ::-1].assign(spare=1.0))


@pytest.mark.skipif(SCIKIT_LEARN < (1, 7), reason="scikit-learn cannot fit this frame")
def test_polars_goes_through_a_pipeline():
    X, y = mixed_frame(1)
    X = pl.from_pandas(X)
    assert_all_exact(fit("one-hot", "forest", X, y), X[:30])


def test_a_target_encoder_gives_a_column_for_each_class():
    X, y = mixed_frame(2)
    model = make_pipeline(clone(STEPS["target"]), XGBR())
    model[0].set_params(targetencoder__target_type="multiclass")
    assert_all_exact(model.fit(X, np.digitize(y, [1.5, 3])), X[:30])


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_an_imputer_may_drop_a_column_that_was_empty():
    X, y = synthetic(3, "number")
    training = np.where([True, False, False, False], np.nan, X)
    assert_all_exact(make_pipeline(SimpleImputer(), HGBR()).fit(training, y), X[:30])


def test_searches_and_frozen_models_are_read_through():
    X, y = mixed_frame(4)
    model = make_pipeline(
        clone(STEPS["ordinal"]), GridSearchCV(HGBR(), {"max_depth": [1, 3]}, cv=2)
    )
    assert_all_exact(FrozenEstimator(model.fit(X, y)), X[:30])


def test_a_fraction_in_a_narrow_integer_column_changes_rounding_as_it_does_in_the_model():
    # The scaler works in float32 until the fraction arrives, and XGBoost splits on data values.
    X, y = synthetic(5, "number", missing=False)
    X = pd.DataFrame({"a": X[:, 0].astype(np.float32), "b": X[:, 1].astype(np.int8)})
    data, trees = read(make_pipeline(prep.StandardScaler(), XGBR(n_estimators=20)).fit(X, y), X)
    asked = [{1: np.array([0.5, 1])}, {1: np.array([0, 1])}, {0: np.array([0.25])}]
    for found, values in zip(trees.ice(data.table, asked, 0), asked, strict=True):
        assert_close(found, ice(data, values)[:, :, 0], 1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("steps", STEPS)
def test_using_a_pipeline_does_not_make_it_look_refitted(steps):
    X, y = mixed_frame(6)
    data = data_of(fit(steps, "forest", X, y), X)
    fast_path = FastPath(data.model, data.table, data.refits, "trees")
    first = fast_path.ensemble()
    first.ice(data.table, [{3: np.arange(3)}], 0)
    assert data.refresh() == 0
    assert fast_path.ensemble() is first
