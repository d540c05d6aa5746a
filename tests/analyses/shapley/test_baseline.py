"""With no background given, Shapley weights are those against all of X, whatever the seed."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.fastpath.trees import shapley as forest_shapley
from pdlime_widgets.fastpath.trees.compiler import Compiler
from tests.definitions import shapley_by_loop, shapley_of_row

ROWS = np.random.default_rng(0).normal(size=(6_000, 5))
WEIGHTS = np.random.default_rng(1).lognormal(size=len(ROWS)) * (ROWS[:, 0] > -1)
IGNORED = 4


def risk(X):
    return expit(X[:, 0] * X[:, 1] * X[:, 2] + np.abs(X[:, 3]) - 2)


def blind(X):
    """Return X with a constant in the ignored column, so that no model can learn to use it."""
    return X * (np.arange(X.shape[1]) != IGNORED)


@cache
def fitted(kind):
    """Return a model, and the function that gives the output to explain."""
    X, y = blind(ROWS[:1_000]), risk(ROWS[:1_000])
    forest = RandomForestRegressor(3, max_depth=6, random_state=0)
    if kind == "function":
        return risk, risk
    if kind == "steps":
        return (lambda X: 2.0 * (X[:, 0] > 0) + (X[:, 1] > 0.5),) * 2
    if kind == "sigmoid":
        model = LGBMClassifier(n_estimators=4, num_leaves=12, verbose=-1).fit(X, y > 0.3)
        return model, model.booster_.predict
    vote = VotingRegressor([("forest", forest), ("ridge", Ridge())])
    model = {"forest": forest, "vote": vote, "linear": Ridge()}[kind].fit(X, y)
    return model, model.predict


def by_definition(predict, row, X, weights=None):
    def worth(players):
        mixed = np.where(np.isin(np.arange(len(row)), players), row, X)
        return np.average(predict(mixed), weights=weights)

    return shapley_by_loop(worth, len(row))


def engine(model, X, **options):
    return pw.TabularLime(model, X, kernel="shapley", **options)


def assert_starts_from_the_mean(summary, predict, X, rows, weights=None):
    assert summary.intercepts == pytest.approx(np.average(predict(X), weights=weights), abs=1e-12)
    ends = summary.intercepts + summary.matrix.sum(axis=1)
    assert ends == pytest.approx(predict(X[rows]), abs=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "n_rows"), [("forest", 5_000), ("vote", 700), ("linear", 6_000), ("function", 120)]
)
def test_exact_weights_are_the_definitions_over_all_rows_for_any_seed(kind, n_rows, weighted):
    (model, predict), X = fitted(kind), ROWS[:n_rows]
    weights = WEIGHTS[:n_rows] if weighted else None
    first, second = (
        engine(model, X, sample_weight=weights, random_state=seed).summarize([3]) for seed in (0, 1)
    )
    assert first.matrix[0] == pytest.approx(by_definition(predict, X[3], X, weights), abs=1e-12)
    assert_starts_from_the_mean(first, predict, X, [3], weights)
    assert (first.matrix == second.matrix).all()
    assert not first.errors.any()


@pytest.mark.parametrize(
    ("kind", "weighted"),
    [
        ("function", False),
        ("function", True),
        ("steps", False),
        ("sigmoid", False),
        ("forest", False),
        ("vote", False),
    ],
)
def test_sampled_weights_add_up_from_the_mean_and_their_intervals_cover(kind, weighted):
    (model, predict), rows = fitted(kind), [0, 1]
    weights = WEIGHTS if weighted else None
    exact = np.array([by_definition(predict, ROWS[row], ROWS, weights) for row in rows])
    errors, stderr = [], []
    for seed in range(25):
        summary = engine(model, ROWS, sample_weight=weights, random_state=seed).summarize(rows)
        assert_starts_from_the_mean(summary, predict, ROWS, rows, weights)
        assert not summary.matrix[:, IGNORED].any()
        assert not summary.errors[:, IGNORED].any()
        errors.append((summary.matrix - exact)[exact != 0])
        stderr.append(summary.errors[exact != 0])
    assert np.mean(np.abs(errors) <= 1.96 * np.array(stderr)) >= 0.92
    # Intervals must not cover merely by being wide. For steps, the strata leave almost no error.
    assert np.mean(stderr) < (0.01 if kind == "steps" else 3 * np.abs(errors).mean())


def test_one_extreme_row_of_thousands_is_not_missed():
    X = ROWS.copy()
    X[17, 1] = 1e6
    for seed in range(5):
        summary = engine(lambda X: X[:, 0] + X[:, 1], X, random_state=seed).summarize([0])
        assert summary.matrix[0, :2] == pytest.approx(
            (X[0] - X.mean(axis=0))[:2], rel=0.02, abs=0.5
        )


@pytest.mark.parametrize("kind", ["function", "softmax", "forest"])
def test_each_of_three_classes_starts_from_its_own_mean(kind):
    def chances(X):
        return softmax(np.column_stack([X[:, 0] * X[:, 1], X[:, 2], X[:, 3]]), axis=1)

    model, predict, X = chances, chances, ROWS[:, :4]
    if kind != "function":
        model = {
            "softmax": LGBMClassifier(n_estimators=2, num_leaves=8, verbose=-1),
            "forest": RandomForestClassifier(2, max_depth=5, random_state=0),
        }[kind].fit(X[:500], chances(X[:500]).argmax(axis=1))
        predict = model.booster_.predict if kind == "softmax" else model.predict_proba
    shapley = engine(model, X)
    for k in range(3):

        def one_class(X, k=k):
            return predict(X)[:, k]

        summary = shapley.summarize([2], target=k)
        assert_starts_from_the_mean(summary, one_class, X, [2])
        errors = np.abs(summary.matrix - by_definition(one_class, X[2], X))
        assert (errors <= 4 * summary.errors + 1e-12).all()


def test_groups_and_one_hot_sets_are_players_against_all_rows():
    shops = pd.get_dummies(pd.cut(ROWS[:900, 4], 3, labels=list("abc")), prefix="shop", dtype=int)
    X = pd.concat([shops, pd.DataFrame(ROWS[:900, :3], columns=["x", "y", "z"])], axis=1)

    def predict(X):
        return expit(X.shop_b * X.x + X.y * X.z - X.shop_c).to_numpy()

    summary = engine(predict, X, one_hot="auto", groups={"xy": ["x", "y"]}).summarize([0])
    players = {"shop": list(shops), "xy": ["x", "y"], "z": ["z"]}
    exact = shapley_of_row(predict, X[:1], X, [players[name] for name in summary.features])
    assert summary.intercepts == pytest.approx(predict(X).mean())
    assert summary.errors.all()
    assert (np.abs(summary.matrix - exact) <= 4 * summary.errors).all()


@pytest.mark.parametrize("response", ["raw", "auto"])
def test_a_long_sparse_matrix_starts_from_its_mean(response):
    dense = ROWS * (np.abs(ROWS) > 1)
    model = LogisticRegression().fit(sp.csr_array(dense), risk(ROWS) > 0.3)
    predict = (
        model.decision_function if response == "raw" else lambda X: model.predict_proba(X)[:, 1]
    )
    summary = engine(model, sp.csr_array(dense), response=response).summarize([2])
    assert_starts_from_the_mean(summary, predict, dense, [2])
    errors = np.abs(summary.matrix - by_definition(predict, dense[2], dense))
    assert (errors <= 4 * summary.errors + 1e-12).all()
    assert summary.errors.any() == (response == "auto")


@pytest.mark.parametrize(
    ("method", "response"), [("auto", "auto"), ("model", "auto"), ("auto", "raw")]
)
def test_the_baseline_is_the_mean_at_the_instances_own_offset(method, response):
    offset, y = ROWS[:, IGNORED] / 2, risk(ROWS) > 0.3
    model = LGBMClassifier(n_estimators=3, verbose=-1).fit(ROWS, y, init_score=offset)
    summary = engine(model, ROWS, offset=offset, method=method, response=response).summarize([1, 2])
    raw = model.booster_.predict(ROWS, raw_score=True) + offset[[1, 2], None]
    outputs = raw if response == "raw" else expit(raw)
    assert summary.intercepts == pytest.approx(outputs.mean(axis=1))
    assert summary.intercepts + summary.matrix.sum(axis=1) == pytest.approx(outputs[[0, 1], [1, 2]])


@pytest.mark.parametrize("method", ["auto", "model"])
def test_a_refitted_model_gets_its_own_baseline(method):
    X, model = ROWS[:2_000], LGBMRegressor(n_estimators=3, verbose=-1)
    shapley = engine(model.fit(X, risk(X)), X, method=method)
    shapley.summarize(range(9))
    model.fit(X, 5 + X[:, 1] * X[:, 4])
    summary = shapley.summarize([0])
    assert_starts_from_the_mean(summary, model.booster_.predict, X, [0])
    assert (summary.matrix == engine(model, X, method=method).summarize([0]).matrix).all()


def test_x_is_predicted_once_and_an_instance_takes_no_more_rows_than_against_100():
    X, calls = np.random.default_rng(0).normal(size=(3_000, 14)), []

    def counted(X):
        calls.append(len(X))
        return risk(X)

    def rows_for_two(shapley):
        shapley.explain(0)
        calls.clear()
        shapley.summarize([1, 2])
        return sum(calls)

    assert rows_for_two(engine(counted, X)) <= rows_for_two(engine(counted, X, background=100))


@pytest.mark.parametrize("kind", ["function", "forest"])
def test_workers_and_their_copies_of_the_engine_give_the_same_weights(kind):
    model, rows = fitted(kind)[0], range(1_030 if kind == "forest" else 3)
    shapley, alone = engine(model, ROWS, n_jobs=2), engine(model, ROWS).summarize(rows).matrix
    with parallel_config(backend="threading"):
        assert (shapley.summarize(rows).matrix == alone).all()
    assert (pickle.loads(pickle.dumps(shapley)).summarize([2]).matrix == alone[2]).all()


def test_a_number_still_means_that_many_random_rows():
    summary = engine(risk, ROWS, background=100, random_state=3).summarize([0])
    drawn = ROWS[np.random.default_rng(3).choice(len(ROWS), 100, replace=False)]
    assert summary.matrix[0] == pytest.approx(by_definition(risk, ROWS[0], drawn))
    assert summary.intercepts == pytest.approx(risk(drawn).mean())
    assert not summary.errors.any()


@pytest.mark.parametrize("n_rows", [800, 6_000])
def test_trees_give_the_same_weights_however_the_background_is_tallied(n_rows, monkeypatch):
    model, X = fitted("forest")[0], ROWS[:n_rows]
    kept = engine(model, X).summarize(range(20)).matrix
    assert (engine(model, X).summarize([7]).matrix == kept[7]).all()
    monkeypatch.setattr(forest_shapley, "_TALLY_NUMBERS", 64)
    monkeypatch.setattr(forest_shapley, "_KEPT_BYTES", 0)
    assert (engine(model, X).summarize(range(20)).matrix == kept).all()
    monkeypatch.setattr(Compiler, "kernels", lambda *_: None)
    assert engine(model, X).summarize([7]).matrix[0] == pytest.approx(kept[7], abs=1e-12)


@pytest.mark.parametrize("n_rows", [300, 6_000])
def test_paths_through_dozens_of_features_give_each_rare_flag_its_own_effect(n_rows):
    """Each row has one flag at most, and the tree tests them in a chain of 40."""
    X = np.eye(41)[np.arange(n_rows) % 41, :40]
    model = DecisionTreeRegressor().fit(X, X @ 1.3 ** np.arange(40))
    summary = engine(model, X).summarize([40] * 5)
    assert model.get_depth() > 30
    errors = np.abs(summary.matrix + 1.3 ** np.arange(40) * X.mean(axis=0))
    assert (errors <= 4 * summary.errors + 1e-9).all()
