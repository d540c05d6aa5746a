"""The walks at their edges: long grids, many rows, small budgets, deep trees."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.fastpath import encoder, ensemble
from tests.fastpath.models import (
    XGBR,
    fit,
    fitted,
    mixed_frame,
    synthetic,
)
from tests.fastpath.oracles import (
    assert_close,
    assert_exact,
    assert_exact_lime,
    ice,
    read,
)
from tests.fitted import churn


@given(
    rows=st.sampled_from([1, 63, 64, 65, 256, 257, 600]),
    lengths=st.lists(st.sampled_from([1, 2, 63, 64, 65, 130]), min_size=1, max_size=4),
    seed=st.integers(0, 10_000),
)
def test_any_number_of_rows_and_of_points_is_exact(rows, lengths, seed):
    rng = np.random.default_rng(seed)
    X, y = synthetic(seed, "number", n=600)
    data, trees = read(DecisionTreeRegressor(random_state=0).fit(X, y), X[:rows])
    asked = [
        {j: rng.normal(size=length) for j in rng.permutation(4)[: rng.integers(1, 3)].tolist()}
        for length in lengths
    ]
    for found, values in zip(trees.ice(data.table, asked, 0), asked, strict=True):
        assert_close(found, ice(data, values)[:, :, 0], 1e-9)


def test_a_surface_wider_than_a_word_is_exact():
    model, X = fitted("hgb, 3 classes", 0)
    data, trees = read(model, X[:5])
    down, across, weights = np.linspace(-2, 2, 70), np.linspace(2, -2, 131), np.arange(5.0)
    crossed = ice(data, {0: np.repeat(down, 131), 3: np.tile(across, 70)})[:, :, 2]
    found = trees.surface(data.table, weights, {0: down}, {3: across}, 2)
    assert_close(found.ravel(), weights @ crossed, 1e-9)


def test_small_memory_budgets_change_no_answer(monkeypatch):
    X, y = mixed_frame(0, n=700)
    model, keep = fit("a column used thrice", "forest", X, y), np.full(4, 0.7)
    row_bins = np.arange(700 * 4).reshape(700, 4) % 3

    def effects():
        data, trees = read(model, X)
        options = (None, (row_bins, row_bins[0]))
        return [trees.lime(data.table.take([0]), keep, bins)[1] for bins in options]

    at_once = effects()
    monkeypatch.setattr(encoder, "NUMBERS", 1)
    monkeypatch.setattr(ensemble, "CELLS", 5)
    assert_exact(model, X)
    assert_close(effects(), at_once, 1e-12)


def test_a_tree_hundreds_deep_is_exact():
    X = np.random.default_rng(0).permuted(np.tile(np.arange(300.0), (3, 1)), axis=1).T
    model = DecisionTreeRegressor().fit(X[:, [0, 0, 0]] * [1, 0, 0], X[:, 0] % 2)
    assert model.get_depth() > 200
    assert_exact(model, X)
    assert_exact_lime(model, X)


@pytest.mark.parametrize("model", [RandomForestRegressor(3, random_state=0), XGBR()])
def test_a_wide_sparse_matrix_is_never_made_dense(model, monkeypatch):
    X = sp.random_array((300, 20_000), density=0.002, format="csr", random_state=0)
    X = sp.csr_matrix(sp.hstack([X, sp.random_array((300, 1), density=0.3, random_state=1)]))
    model.fit(X, X[:, -1].toarray().ravel())
    monkeypatch.setattr(sp.csr_matrix, "toarray", None)
    curves = [pw.PartialDependence(model, X, method=m).curve(20_000) for m in ("trees", "model")]
    assert_close(curves[0].average, curves[1].average, 1e-5)
    assert (
        pw.TabularLime(model, X, method="trees").explain(int(X[:, -1].argmax())).features[0]
        == 20_000
    )


def test_the_trees_give_the_definition_and_not_the_training_counts():
    X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [45, 5, 5, 45], axis=0)
    model = DecisionTreeRegressor().fit(X, X[:, 0] * X[:, 1])
    for feature in (0, 1):
        curve = pw.PartialDependence(model, X, method="trees").curve(feature)
        assert_close(curve.average, [0, 0.5], 1e-12)


def test_the_engines_read_a_pipeline_unasked_and_answer_as_the_model_does():
    model, X, _ = churn()
    auto, plain = (pw.PartialDependence(model, X[:60], method=m) for m in ("auto", "model"))
    for ask in (
        lambda engine: engine.curve("state"),
        lambda engine: engine.ale("total_day_minutes"),
        lambda engine: engine.surface("international_plan", "total_intl_calls"),
    ):
        found, expected = ask(auto), ask(plain)
        assert (found.method, expected.method) == ("trees", "model")
        assert_close(found.average, expected.average, 1e-9)
    calls = "number_customer_service_calls"
    assert auto.at(calls, 3.5) == pytest.approx(plain.at(calls, 3.5), abs=1e-9)


@pytest.mark.parametrize("sampling", ["local", "bins"])
def test_sampled_lime_tends_to_exact_lime(sampling):
    model, X = fitted("forest", 0)
    exact, sampled = (
        pw.TabularLime(model, X, sampling=sampling, method=method, n_samples=40_000).explain(3)
        for method in ("trees", "model")
    )
    assert not exact.stderr.any()
    weights = dict(zip(exact.features, exact.weights, strict=True))
    gaps = sampled.weights - [weights[feature] for feature in sampled.features]
    assert (np.abs(gaps) < 4 * sampled.stderr).all()


def test_a_column_that_is_constant_in_x_has_no_weight_at_all():
    model, X = fitted("forest", 0)
    X = np.where([True, False, False, False], 0.3, X[:49])
    data, trees = read(model, X)
    assert not trees.lime(data.table.take([0]), np.full(4, 0.8), None)[1][0].any()
