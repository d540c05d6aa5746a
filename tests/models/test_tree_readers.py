"""Every library's trees, as read, give what the library gives."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import xgboost as xgb
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn import tree
from sklearn.base import clone, is_classifier

from pdlime_widgets.models.libraries.scikit_learn import histogram_parts
from tests.fastpath.models import (
    HGB,
    HGBR,
    LGBR,
    MODELS,
    QUIET,
    XGB,
    XGBR,
    fitted,
    synthetic,
)
from tests.fastpath.oracles import assert_all_exact, assert_close, ice, read, tolerance
from tests.fitted import SCIKIT_LEARN


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 10_000))
def test_the_trees_equal_the_model(name, seed):
    model, X = fitted(name, seed)
    assert_all_exact(model, X[:40], seed)


@pytest.mark.parametrize("name", MODELS)
def test_an_output_is_additive_unless_it_has_a_link(name):
    model, X = fitted(name, 0)
    links = ("poisson", "gamma", "tweedie", "cox", "logistic", "xent", "sqrt")
    boosted = name.startswith(("gb", "hgb", "xgb", "lgb")) and "logitraw" not in name
    linked = boosted and (is_classifier(model) or any(link in name for link in links))
    assert read(model, X)[1].additive == (not linked)


def thresholds(model):
    """Return each split's column and threshold, as the library itself lists them."""
    if hasattr(model, "get_booster"):
        nodes = model.get_booster().trees_to_dataframe().query("Feature != 'Leaf'")
        return nodes["Feature"].str[1:].astype(int), nodes["Split"].astype(np.float32)
    if hasattr(model, "booster_"):
        nodes = model.booster_.trees_to_dataframe().dropna(subset="split_feature")
        return nodes["split_feature"].str[-1].astype(int), nodes["threshold"]
    if type(model).__name__.startswith("Hist"):
        nodes = np.concatenate([tree.nodes for tree in histogram_parts(model)[0]])
        return nodes["feature_idx"], nodes["num_threshold"]
    trees = [member.tree_ for member in np.ravel(model.estimators_)]
    return np.hstack([t.feature for t in trees]), np.hstack([t.threshold for t in trees])


@pytest.mark.parametrize("name", ["forest", "extra trees", "gb", "hgb", "xgb", "lgb"])
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 10_000))
def test_values_on_and_beside_a_threshold_go_the_models_way(name, seed):
    model, X = fitted(name, seed)
    data, trees = read(model, X[:15])
    columns, cuts = thresholds(model)
    for j in range(4):
        on = np.asarray(cuts, dtype=float)[np.asarray(columns) == j]
        on = np.append(on[np.abs(on) < 1e30], 0)
        sides = [np.nextafter(on.astype(t), t(to)) for t in (np.float32, float) for to in (-9, 9)]
        values = {j: np.concatenate([on, *sides])}
        assert_close(
            trees.ice(data.table, [values], 0)[0],
            ice(data, values)[:, :, 0],
            tolerance(model),
        )


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("extra trees", sp.csr_matrix),
        ("gb", sp.csc_array),
        ("xgb", sp.csr_matrix),
        ("xgb reg:squarederror", sp.csc_matrix),
        ("lgb regression", sp.csr_matrix),
        ("lgb zero as missing", sp.csr_matrix),
    ],
)
def test_absent_and_stored_zeros_are_read_as_the_library_reads_them(name, form):
    model, task = MODELS[name]
    dense, y = synthetic(1, task, missing=False)
    X = form(dense)
    X.data[::7] = 0
    assert_all_exact(clone(model).fit(X, y), X)


@pytest.mark.parametrize("name", ["forest", "hgb", "xgb", "lgb"])
@pytest.mark.parametrize("form", ["float32", "int64", "nullable", "polars"])
def test_any_table_of_numbers_is_rounded_as_the_library_rounds_it(name, form):
    X, y = synthetic(2, "two", missing=form != "int64")
    frame = pd.DataFrame(X, columns=list("abcd"))
    X = {
        "float32": lambda: X.astype(np.float32),
        "int64": lambda: (X * 20).astype(np.int64) + 2**26,
        "nullable": lambda: frame.astype({"a": "Float64", "b": "Int64"}),
        "polars": lambda: pl.from_pandas(frame).cast({"b": pl.Int32}),
    }[form]()
    assert_all_exact(clone(MODELS[name][0]).fit(X, y), X)


def with_categories(seed, levels):
    rng = np.random.default_rng(seed)
    X, y = synthetic(seed, "number", n=400)
    codes, sizes = rng.integers(-1, len(levels), 400), rng.integers(3, size=400)
    frame = pd.DataFrame(
        {
            "a": X[:, 0],
            "kind": pd.Categorical.from_codes(codes, levels),
            "size": pd.Categorical.from_codes(sizes, [30, 10, 20], ordered=True),
        }
    )
    return frame, y + rng.normal(size=len(levels) + 1)[codes] * (1 + sizes)


NATIVE = [HGBR(), XGBR(enable_categorical=True), LGBR()]
NAMES = [f"level {i}" for i in range(40)]


@pytest.mark.parametrize("model", NATIVE, ids=["hgb", "xgb", "lgb"])
@pytest.mark.parametrize("levels", [NAMES, ["b", "a", "c"], ["東京", "Zürich", "Oslo", "京都"]])
def test_native_categories_are_exact(model, levels):
    X, y = with_categories(3, levels)
    assert_all_exact(clone(model).fit(X, y), X[:60])


@pytest.mark.parametrize("model", NATIVE, ids=["hgb", "xgb", "lgb"])
def test_categories_are_matched_by_name_not_by_code(model):
    X, y = with_categories(4, NAMES)
    shuffled = X.assign(kind=X["kind"].cat.set_categories(NAMES[:4:-1]))
    assert_all_exact(clone(model).fit(X, y), shuffled[:60])


@pytest.mark.parametrize("model", NATIVE[:2], ids=["hgb", "xgb"])
@pytest.mark.skipif(SCIKIT_LEARN < (1, 7), reason="scikit-learn cannot fit this frame")
def test_polars_categories_are_exact(model):
    X, y = with_categories(5, NAMES)
    X = pl.from_pandas(X[["a", "kind"]].fillna({"kind": NAMES[0]})).cast({"kind": pl.Enum(NAMES)})
    assert_all_exact(clone(model).fit(X, y), X[:60])


@pytest.mark.parametrize("library", ["hgb", "xgb", "lgb"])
def test_unseen_negative_and_fractional_codes_go_the_models_way(library):
    frame, y = with_categories(6, NAMES[:9])
    X = np.column_stack([frame["a"], frame["kind"].cat.codes.replace(-1, np.nan)])
    model = {
        "hgb": lambda: HGBR(categorical_features=[1]).fit(X, y),
        "xgb": lambda: XGBR(feature_types=["q", "c"], enable_categorical=True).fit(X, y),
        "lgb": lambda: LGBR().fit(X, y, categorical_feature=[1]),
    }[library]()
    X[:12, 1] = [-3, -1, -0.5, 0.5, 1.5, 2.5, 7.9, 9, 31, 32, 1000, 1e9]
    assert_all_exact(model, X[:14])


def test_early_stopping_leaves_out_the_trees_that_the_model_leaves_out():
    X, y = synthetic(7, "three", n=300)
    train, held = (X[:200], y[:200]), (X[200:], y[200:])
    fast = {"n_estimators": 200, "learning_rate": 0.9}
    wrapped = XGB(early_stopping_rounds=4, **fast).fit(*train, eval_set=[held], verbose=False)
    assert wrapped.best_iteration + 1 < wrapped.get_booster().num_boosted_rounds()
    booster = lgb.train(
        {"objective": "multiclass", "num_class": 3, **fast, **QUIET},
        lgb.Dataset(*train),
        valid_sets=[lgb.Dataset(*held)],
        callbacks=[lgb.early_stopping(4, verbose=False)],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.current_iteration()
    histogram = HGB(max_iter=200, early_stopping=True, n_iter_no_change=2, random_state=0)
    for model in (wrapped, wrapped.get_booster(), booster, histogram.fit(X, y)):
        assert_all_exact(model, X[:30])


@pytest.mark.parametrize(
    "name",
    ["xgb", "xgb softmax", "xgb logitraw", "xgb count:poisson", "lgb", "lgb forest", "lgb gamma"],
)
def test_boosters_are_read_like_their_wrappers(name):
    model, X = fitted(name, 8)
    assert_all_exact(model.get_booster() if name.startswith("xgb") else model.booster_, X[:30])


def test_rankers_are_read():
    X, y = synthetic(9, "three")
    assert_all_exact(xgb.XGBRanker(n_estimators=3, n_jobs=1).fit(X, y, group=[50] * 3), X[:30])
    assert_all_exact(lgb.LGBMRanker(n_estimators=3, **QUIET).fit(X, y, group=[50] * 3), X[:30])


@pytest.mark.parametrize("model", [tree.DecisionTreeRegressor(), HGBR(), XGBR(), LGBR()])
def test_trees_without_a_split_give_a_flat_curve_and_no_weight(model):
    X, _ = synthetic(0, "two")
    data, trees = read(clone(model).fit(X, np.full(len(X), 2.5)), X)
    assert (trees.ice(data.table, [{1: np.arange(3.0)}], 0)[0] == 2.5).all()
    mean, weights = trees.lime(data.table.take([0]), np.full(4, 0.8), None)
    assert mean == 2.5
    assert not weights.any()
