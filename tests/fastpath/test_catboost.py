"""CatBoost's trees and counters, as read, give what CatBoost gives."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from catboost import CatBoostClassifier, CatBoostRanker, CatBoostRegressor
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import pdlime_widgets as pw
from tests.fastpath.models import synthetic
from tests.fastpath.oracles import assert_all_exact, assert_close, read

SMALL = {"iterations": 6, "depth": 4, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
CAT, CATR = partial(CatBoostClassifier, **SMALL), partial(CatBoostRegressor, **SMALL)
MODELS = {
    "regression": (CATR, "number"),
    "missing is largest": (partial(CATR, nan_mode="Max"), "number"),
    "poisson": (partial(CATR, loss_function="Poisson"), "number"),
    "2 outputs": (partial(CATR, loss_function="MultiRMSE"), "labels"),
    "2 classes": (CAT, "two"),
    "3 classes": (CAT, "three"),
    "one against all": (partial(CAT, loss_function="MultiClassOneVsAll"), "three"),
    "by depth": (partial(CAT, grow_policy="Depthwise"), "three"),
    "by loss": (partial(CATR, grow_policy="Lossguide", max_leaves=7), "number"),
}
KINDS = ["Borders:TargetBorderCount=2", "Buckets", "BinarizedTargetMeanValue", "Counter"]
seeded = settings(max_examples=2, phases=[Phase.generate])


def with_categories(seed, task, n=300):
    rng = np.random.default_rng(seed)
    X, y = synthetic(seed, task, n=n)
    towns = np.array(["", "Zürich", "東京", "a long name, " * 9, *map(str, range(8))])
    noisy = np.where(rng.random(n) < 0.5, rng.integers(12, size=n), y.reshape(n, -1)[:, 0] * 3 % 12)
    columns = {
        "town": towns[noisy.astype(int)],
        "id": pd.Categorical(np.nan_to_num(X[:, 1]).astype(int)),
    }
    return pd.DataFrame({"size": X[:, 0], **columns, "member": X[:, 3] > 0}), y


@pytest.mark.parametrize("name", MODELS)
@seeded
@given(seed=st.integers(0, 10_000))
def test_trees_of_numbers_equal_the_model(name, seed):
    make, task = MODELS[name]
    X, y = synthetic(seed, task)
    assert_all_exact(make(random_seed=seed).fit(X, y), X[:30], seed)


@pytest.mark.parametrize("name", ["regression", "2 classes", "3 classes", "by loss"])
@seeded
@given(seed=st.integers(0, 10_000), most=st.sampled_from([1, 4]), few=st.sampled_from([2, 6]))
def test_trees_of_categories_equal_the_model(name, seed, most, few):
    make, task = MODELS[name]
    X, y = with_categories(seed, task)
    options = {"max_ctr_complexity": most, "one_hot_max_size": few, "iterations": 12}
    model = make(random_seed=seed, **options).fit(X[20:], y[20:], cat_features=[1, 2, 3])
    X.loc[:3, "town"] = "unseen"
    assert_all_exact(model, X[:30], seed)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_counter_is_read_alone_and_in_combinations(kind):
    X, y = with_categories(0, "number")
    options = {"simple_ctr": kind, "combinations_ctr": kind, "max_ctr_complexity": 4}
    model = CATR(iterations=40, model_size_reg=0, **options).fit(X, y, cat_features=[1, 2, 3])
    assert not read(model, X)[1].members[0].separable
    assert_all_exact(model, X[:30])


def test_a_scale_a_bias_a_ranker_and_a_sparse_matrix_are_read():
    X, y = synthetic(0, "three", missing=False)
    model = CatBoostRanker(**SMALL).fit(X, y, group_id=np.arange(150) // 50)
    model.set_scale_and_bias(2.5, -1.0)
    assert_all_exact(model, sp.csr_matrix(X[:30]))


def test_an_offset_keeps_the_trees():
    X, y = synthetic(1, "number")
    model = CATR(loss_function="Poisson").fit(X, y, baseline=X[:, 3] / 4)
    found, expected = (
        pw.PartialDependence(model, X, offset=X[:, 3] / 4, method=method).curve(0, ice=True)
        for method in ("trees", "model")
    )
    assert_close(found.ice, expected.ice, 1e-9)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.shrink(3),
        lambda model: model.set_leaf_values(model.get_leaf_values()[::-1].copy()),
        lambda model: model.set_scale_and_bias(2.0, 0.0),
    ],
)
def test_an_edited_model_is_read_again(change):
    X, y = synthetic(2, "number")
    engine = pw.PartialDependence(model := CATR().fit(X, y), X)
    engine.curve(0)
    change(model)
    expected = pw.PartialDependence(model, X, method="model").curve(0)
    assert_close(engine.curve(0).average, expected.average, 1e-9)
