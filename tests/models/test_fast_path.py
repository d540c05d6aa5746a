"""When the fast path is declined, read again, or shared."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostRegressor, RandomForestRegressor
from sklearn.impute import KNNImputer
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.fastpath import links, pipeline
from pdlime_widgets.fastpath.descriptions import LinearModel
from pdlime_widgets.fastpath.trees import forest
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.libraries import registry, scikit_learn
from pdlime_widgets.models.libraries.base import Library, Reader
from tests.fastpath.models import (
    GBR,
    HGB,
    HGBR,
    LGB,
    LGBR,
    QUIET,
    XGB,
    XGBR,
    fit,
    fitted,
    mixed_frame,
    synthetic,
)
from tests.fastpath.oracles import assert_close, data_of, ice, read
from tests.fitted import churn

X, Y = synthetic(0, "two", missing=False)
OTHER_X, OTHER_Y = synthetic(1, "two", missing=False)
GRID = {0: np.linspace(-2, 2, 9)}


class Capped(DecisionTreeRegressor):
    def predict(self, X):
        return np.minimum(super().predict(X), 99)


class OwnPipeline(Pipeline):
    pass


def patched():
    model = DecisionTreeRegressor()
    model.predict = lambda X: DecisionTreeRegressor.predict(model, X)
    return model


def behind(step):
    return make_pipeline(step, DecisionTreeRegressor())


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (AdaBoostRegressor(n_estimators=2), "AdaBoostRegressor is not"),
        (CalibratedClassifierCV(KNeighborsClassifier(), cv=2), "KNeighborsClassifier is not"),
        (Capped(), "Capped is not"),
        (patched(), "unmodified"),
        (OwnPipeline([("tree", DecisionTreeRegressor())]), "OwnPipeline is not"),
        (behind(PCA()), "PCA step"),
        (behind(Normalizer()), "Normalizer step"),
        (behind(KNNImputer()), "KNNImputer step"),
        (
            behind(FunctionTransformer(lambda X: X / X.sum(axis=1)[:, None])),
            "FunctionTransformer step",
        ),
        (GBR(init=LinearRegression()), "init"),
        (XGBR(booster="dart", rate_drop=0.5), "dart"),
        (XGBR(booster="gblinear"), "gblinear"),
        (XGB(objective="binary:hinge"), "binary:hinge"),
        (LGBR(linear_tree=True), "linear_tree"),
        (LGB(pred_early_stop=True), "pred_early_stop"),
    ],
)
def test_what_cannot_be_proved_goes_through_the_model(model, reason):
    model.fit(X, Y)
    assert pw.PartialDependence(model, X[:20]).curve(0).method == "model"
    with pytest.raises(pw.InputError, match=f"method='trees' cannot be used: .*{reason}"):
        pw.PartialDependence(model, X[:20], method="trees").curve(0)


def test_insisting_on_the_other_way_to_read_a_model_is_refused():
    with pytest.raises(pw.InputError, match="read by its coefficients"):
        pw.PartialDependence(LinearRegression().fit(X, Y), X, method="trees").curve(0)
    with pytest.raises(pw.InputError, match="read by its trees"):
        pw.PartialDependence(HGB().fit(X, Y), X, method="linear").curve(0)


def test_a_reader_that_disagrees_with_the_model_is_not_trusted(monkeypatch):
    monkeypatch.setitem(scikit_learn.LINKS, "LogitLink", links.exp)
    with pytest.raises(pw.InputError, match="does not reproduce"):
        read(HGB().fit(X, Y), X)


@pytest.mark.parametrize("function", ["check_size", "as_float32", "_tree_estimators"])
def test_a_bug_in_a_reader_is_raised_and_not_taken_for_an_unreadable_model(monkeypatch, function):
    def buggy(*_):
        raise KeyError("a bug")

    monkeypatch.setattr(scikit_learn, function, buggy)
    model = DecisionTreeRegressor().fit(X, Y)
    with pytest.raises(KeyError, match="a bug"):
        pw.PartialDependence(model, X).curve(0)
    assert pw.PartialDependence(model, X, method="model").curve(0).method == "model"


def test_a_regressors_outputs_can_be_named_before_it_is_first_called():
    model = LinearRegression().fit(X, np.column_stack([Y, 2 * Y]))
    engine = pw.PartialDependence(model, X, class_names=["once", "twice"], target="twice")
    assert engine.curve(0).target == "twice"


def test_one_entry_in_the_registry_puts_a_new_library_on_the_fast_path(monkeypatch):
    class RowSum:
        __module__ = "new_library"

        def predict(self, rows):
            return rows.sum(axis=1)

    def read_sum(model, raw):
        return LinearModel(np.ones((1, X.shape[1])), np.zeros(1), links.identity, model.predict)

    library = Library("new_library", find_reader=lambda model: Reader(read_sum, id))
    monkeypatch.setattr(registry, "LIBRARIES", (library, *registry.LIBRARIES))
    assert pw.PartialDependence(RowSum(), X).curve(0).method == "linear"


def test_a_step_that_mixes_columns_is_caught_even_if_it_is_listed(monkeypatch):
    monkeypatch.setattr(pipeline, "ONE_TO_ONE", {"Normalizer"})
    with pytest.raises(pw.InputError, match="each column alone"):
        read(behind(Normalizer()).fit(X, Y), X)


def test_trees_too_large_to_copy_are_refused(monkeypatch):
    monkeypatch.setattr(forest, "TREE_BYTES", 100)
    with pytest.raises(pw.InputError, match="too much memory"):
        read(HGB().fit(X, Y), X)


@pytest.mark.parametrize(("value", "complaint"), [(np.nan, "NaN"), (1e300, "too large")])
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_value_that_the_model_refuses_gets_no_answer(value, complaint):
    data, trees = read(GBR().fit(X, Y), X)
    with pytest.raises(ValueError, match=complaint):
        trees.ice(data.table, [{0: np.array([value])}], 0)


def refit(model):
    model.fit(OTHER_X, OTHER_Y)


def lightgbm_booster():
    return lgb.train(QUIET, lgb.Dataset(X, Y), 4, keep_training_booster=True)


def load_over(booster):
    booster.load_model(XGBR().fit(OTHER_X, OTHER_Y).get_booster().save_raw())


def scaled():
    return behind(StandardScaler()).fit(X, Y)


CHANGES = {
    "tree refitted": (lambda: DecisionTreeRegressor().fit(X, Y), refit),
    "forest refitted": (lambda: RandomForestRegressor(3).fit(X, Y), refit),
    "gb refitted": (lambda: GBR().fit(X, Y), refit),
    "hgb refitted": (lambda: HGBR().fit(X, Y), refit),
    "xgb refitted": (lambda: XGBR().fit(X, Y), refit),
    "lgb refitted": (lambda: LGBR().fit(X, Y), refit),
    "pipeline refitted": (scaled, refit),
    "forest warm start": (
        lambda: RandomForestRegressor(3, warm_start=True).fit(X, Y),
        lambda model: refit(model.set_params(n_estimators=5)),
    ),
    "hgb warm start": (
        lambda: HGBR(warm_start=True).fit(X, Y),
        lambda model: model.set_params(max_iter=9).fit(X, Y),
    ),
    "tree removed": (lambda: RandomForestRegressor(3).fit(X, Y), lambda m: m.estimators_.pop()),
    "learning rate set": (lambda: GBR().fit(X, Y), lambda m: m.set_params(learning_rate=0.5)),
    "scaler refitted": (scaled, lambda model: model[0].fit(3 * X)),
    "scaler edited": (scaled, lambda model: model[0].mean_.fill(1)),
    "scaler swapped": (scaled, lambda model: model.set_params(standardscaler="passthrough")),
    "xgb best iteration": (
        lambda: XGBR().fit(X, Y),
        lambda model: model.get_booster().set_attr(best_iteration="1"),
    ),
    "xgb missing set": (lambda: XGBR().fit(X, Y), lambda model: model.set_params(missing=0)),
    "xgb trained on": (
        lambda: XGBR().fit(X, Y).get_booster(),
        lambda booster: booster.update(xgb.DMatrix(X, Y), 5),
    ),
    "xgb loaded over": (lambda: XGBR().fit(X, Y).get_booster(), load_over),
    "lgb best iteration": (lightgbm_booster, lambda model: setattr(model, "best_iteration", 2)),
    "lgb leaf set": (lightgbm_booster, lambda booster: booster.set_leaf_output(1, 0, 2.0)),
    "lgb trained on": (lightgbm_booster, lambda booster: booster.update()),
    "lgb loaded over": (
        lambda: LGBR().fit(X, Y).booster_,
        lambda b: b.model_from_string(LGBR().fit(OTHER_X, OTHER_Y).booster_.model_to_string()),
    ),
}


@pytest.mark.parametrize("case", CHANGES)
def test_trees_are_kept_until_the_model_changes_and_no_longer(case):
    make, change = CHANGES[case]
    data = data_of(model := make(), X)
    fast_path = FastPath(data.model, data.table, data.refits, "trees")
    before = fast_path.ensemble().ice(data.table, [GRID], 0)[0]
    first = fast_path.ensemble()
    assert (data.refresh(), fast_path.ensemble()) == (0, first)
    change(model)
    assert data.refresh() == 1
    expected = ice(data, GRID)[:, :, 0]
    assert np.abs(before - expected).max() > 1e-3
    assert_close(fast_path.ensemble().ice(data.table, [GRID], 0)[0], expected, 1e-5)


def test_a_step_swapped_for_an_unknown_one_sends_the_engine_to_the_model_and_back():
    model = scaled()
    engine, scaler = pw.PartialDependence(model, X), model[0]
    methods = [engine.curve(0).method]
    for step in (PCA().fit(X), scaler):
        model.set_params(standardscaler=step)
        methods.append(engine.curve(0).method)
    assert methods == ["trees", "model", "trees"]


@pytest.mark.parametrize("name", ["gb exponential", "xgb", "lgb", "forest"])
def test_a_fast_path_and_its_ensemble_survive_pickling(name):
    data = data_of(*fitted(name, 0))
    fast_path = FastPath(data.model, data.table, data.refits, "trees")
    expected = fast_path.ensemble().ice(data.table, [GRID], 1)
    copies = pickle.loads(pickle.dumps((fast_path, fast_path.ensemble())))
    for trees in (copies[0].ensemble(), copies[1]):
        np.testing.assert_array_equal(trees.ice(data.table, [GRID], 1), expected)


def test_threads_may_share_a_fast_path_and_none_is_left_behind():
    frame, y = mixed_frame(0, n=1200)
    data = data_of(fit("one-hot", "forest", frame, y), frame)
    fast_path, threads = (
        FastPath(data.model, data.table, data.refits, "trees"),
        threading.active_count(),
    )

    def ask(row):
        trees, table = fast_path.ensemble(), data.table
        weights = trees.lime(table.take([row]), np.full(4, 0.8), None)[1]
        return np.append(trees.ice(table, [{3: np.array([row])}], 0)[0], weights)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(ask, range(8)))
    np.testing.assert_array_equal(together, list(map(ask, range(8))))
    assert threading.active_count() == threads


@pytest.mark.parametrize("kind", ["forest", "light"])
def test_gaussian_samples_score_the_same_from_the_trees_as_from_the_model(kind):
    model, X, _ = churn(kind)
    read, called = (
        pw.TabularLime(model, X, sampling="gaussian", method=method).explain(3)
        for method in ("auto", "model")
    )
    assert read.features == called.features
    np.testing.assert_allclose(read.weights, called.weights, atol=1e-9)
    assert read.prediction == pytest.approx(model.predict_proba(X[3:4])[0, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_of_an_array_is_explained_as_the_same_row_in_a_list(dtype):
    X = np.random.default_rng(0).normal(size=(200, 3)).round(1).astype(dtype)
    model = RandomForestRegressor(5, random_state=0).fit(X, X[:, 0] * X[:, 1])
    engine, row = pw.TabularLime(model, X, categorical=[2]), np.array([0.55, np.nan, 9], dtype)
    assert engine.explain(row).as_list() == engine.explain(row.tolist()).as_list()
