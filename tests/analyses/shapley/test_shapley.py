"""The Shapley kernel against the definition: every subset, in a plain loop."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.special import expit

import pdlime_widgets as pw
from pdlime_widgets.charts.attribution import waterfall_chart
from pdlime_widgets.charts.beeswarm import beeswarm_chart
from tests import cases, fitted
from tests.definitions import codes, shapley_by_loop, shapley_of_row, weights_of


def total(explanation):
    return explanation.intercept + explanation.weights.sum() + explanation.rest


def in_order(explanation, features, field="weights"):
    return np.array([weights_of(explanation, field)[feature] for feature in features])


def tangled(X):
    X = np.asarray(X, dtype=float)
    return expit(X[:, 0] * X[:, 1] * X[:, 2] + np.abs(X[:, 3:]).max(axis=1) - X[:, -1])


def numbers(n, d, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, d))).add_prefix("x")


@pytest.mark.parametrize("method", ["model", "auto"])
def test_a_pipeline_with_strings_and_missing_values_gets_the_definitions_weights(method):
    model, X, _ = fitted.penguins()
    background, target = X.iloc[[3, 8, 150, 200, 271, 300]], model.classes_[1]
    engine = pw.TabularLime(model, X, kernel="shapley", background=background, method=method)
    assert X.iloc[3].isna().any()
    for row in (3, 290):
        found = engine.explain(row, n_features=None, target=target)
        expected = shapley_of_row(lambda t: model.predict_proba(t)[:, 1], X.iloc[[row]], background)
        assert in_order(found, X.columns) == pytest.approx(expected, abs=1e-12)
        assert found.intercept == pytest.approx(model.predict_proba(background)[:, 1].mean())
        assert (found.n_samples, found.stderr.any()) == (0, False)


def test_a_group_is_one_player_and_not_the_sum_of_its_columns():
    X, players = numbers(5, 4), [["x0", "x1"], ["x2"], ["x3"]]
    found = pw.TabularLime(tangled, X, kernel="shapley", groups={"g": players[0]}).explain(0)
    expected = shapley_of_row(tangled, X[:1], X, players)
    assert in_order(found, ["g", "x2", "x3"]) == pytest.approx(expected)
    assert expected[0] != pytest.approx(shapley_of_row(tangled, X[:1], X)[:2].sum())


def test_a_one_hot_set_is_one_player():
    shops = pd.get_dummies(pd.Series(list("abcabc")), prefix="shop", dtype=int)
    X = pd.concat([shops, numbers(6, 2)], axis=1)
    engine = pw.TabularLime(tangled, X, kernel="shapley", one_hot="auto", background=X[1:5])
    expected = shapley_of_row(tangled, X[:1], X[1:5], [list(shops), ["x0"], ["x1"]])
    assert in_order(engine.explain(0), ["shop", "x0", "x1"]) == pytest.approx(expected)


def test_weighted_rows_count_as_repeated_ones():
    X, counts = numbers(4, 4), [3, 0, 1, 2]
    found = pw.TabularLime(tangled, X, kernel="shapley", sample_weight=counts).explain(1)
    expected = shapley_of_row(tangled, X[1:2], X.loc[X.index.repeat(counts)])
    assert in_order(found, X.columns) == pytest.approx(expected)


def test_a_sparse_matrix_gets_the_weights_of_its_dense_copy():
    X = sp.random(12, 9, density=0.4, format="csr", random_state=0)
    sparse = pw.TabularLime(lambda X: tangled(X.toarray()), X, kernel="shapley").summarize(X[:3])
    dense = pw.TabularLime(tangled, X.toarray(), kernel="shapley").summarize([0, 1, 2])
    pd.testing.assert_frame_equal(sparse.weights, dense.weights)


@given(st.integers(4, 25), st.integers(1, 8), st.integers(2, 900), st.integers(1, 9))
def test_the_weights_always_add_up(d, n_rows, n_samples, k):
    X = numbers(10, d, n_samples).round()
    engine = pw.TabularLime(
        tangled, X, kernel="shapley", background=X[-n_rows:], n_samples=n_samples
    )
    found = engine.explain(0, n_features=k)
    assert len(found.weights) == min(k, d)
    assert found.intercept == pytest.approx(tangled(X[-n_rows:]).mean())
    assert total(found) == pytest.approx(tangled(X[:1])[0], abs=1e-12)


@pytest.mark.parametrize(("n_rows", "n_samples"), [(1, 200), (40, 1000)])
def test_the_intervals_cover_the_exact_weights_about_95_times_in_100(n_rows, n_samples):
    X = numbers(41, 9)
    exact, hits = shapley_of_row(tangled, X[:1], X[-n_rows:]), []
    options = {"kernel": "shapley", "background": X[-n_rows:].to_numpy(), "n_samples": n_samples}
    for seed in range(100):
        engine = pw.TabularLime(tangled, X.to_numpy(), random_state=seed, **options)
        found = engine.explain(0)
        assert found.n_samples
        errors = np.abs(in_order(found, range(9)) - exact)
        hits.append(errors <= 1.96 * in_order(found, range(9), "stderr") + 1e-12)
    assert 0.9 <= np.mean(hits) <= 0.99


def test_a_feature_that_the_model_ignores_gets_exactly_nothing_even_when_sampled():
    X = numbers(30, 20)
    found = pw.TabularLime(lambda X: tangled(X.iloc[:, 1:]), X, kernel="shapley").explain(
        0, n_features=None
    )
    assert found.n_samples
    assert weights_of(found)["x0"] == weights_of(found, "stderr")["x0"] == 0


def test_words_get_the_definitions_weights_from_the_empty_text():
    def liking(texts):
        return [0.1 + ("good" in t) * (1 - 2 * ("not" in t)) * (1 + ("very" in t)) for t in texts]

    words = ["not", "very", "good", "food"]
    found = pw.TextLime(liking, kernel="shapley").explain(" ".join(words))
    expected = shapley_by_loop(lambda kept: liking([" ".join(words[k] for k in kept)])[0], 4)
    assert in_order(found, words) == pytest.approx(expected)
    assert (found.intercept, found.spans[found.features.index("very")]) == (0.1, ((4, 8),))
    long = pw.TextLime(liking, kernel="shapley").explain(" ".join([*words, *map(str, range(40))]))
    assert long.n_samples
    assert total(long) == pytest.approx(-1.9)
    assert in_order(long, words[:3]) == pytest.approx(expected[:3], abs=0.2)


def test_segments_get_the_definitions_weights_from_the_hidden_image():
    def corners(images):
        return images[:, 0, 0] * images[:, 0, 7] * images[:, 7, 7] + images[:, 7, 0]

    engine = pw.ImageLime(corners, segmenter="grid", n_segments=4, hide=0, kernel="shapley")
    found = engine.explain(np.ones((8, 8)))
    assert in_order(found, range(4)) == pytest.approx([1 / 3, 1 / 3, 1, 1 / 3])
    assert found.segments.shape == (8, 8)


@pytest.mark.parametrize("name", cases.EVERY_CASE)
def test_every_awkward_input_adds_up_and_is_summarised(name):
    model, X, _ = cases.case(name)
    engine = pw.TabularLime(model, X, kernel="shapley", background=6, n_samples=64)
    found, summary = engine.explain(0, n_features=None), engine.summarize([0, -1])
    assert total(found) == pytest.approx(found.prediction)
    assert summary.weights.iloc[0].to_dict() == pytest.approx(weights_of(found))
    assert len(summary.reasons(2)) == 2
    assert beeswarm_chart(summary, 5).marks


def test_the_waterfall_steps_from_the_average_to_the_prediction():
    found = pw.TabularLime(tangled, numbers(9, 5), kernel="shapley").explain(0, n_features=2)
    chart = waterfall_chart(found, [0, 1])
    ax = pickle.loads(pickle.dumps(found)).plot(Figure().subplots())
    assert ax.get_yticklabels()[-1].get_text() == "all the others"
    starts, _, ends, _ = next(mark for mark in chart.marks if hasattr(mark, "tones")).corners
    assert [name for _, name in chart.y.ticks] == [*found.labels, "all the others"]
    assert starts == pytest.approx([found.intercept, *ends[:-1]])
    assert ends[-1] == pytest.approx(found.prediction)
    assert (ends - starts)[:2] == pytest.approx(found.weights)


def test_the_exponential_kernels_rest_is_what_the_other_weights_would_add():
    engine = pw.TabularLime(lambda X: X @ [5, 4, 1, 1], numbers(200, 4))
    whole, short = (engine.explain([2, 2, 2, 2], n_features=k) for k in (None, 2))
    assert (whole.rest, short.rest) == (0, pytest.approx(whole.weights[2:].sum(), rel=0.1))


def test_weights_that_are_mostly_noise_say_so():
    def jagged(X):
        return np.sin(100 * X.sum(axis=1))

    engine = pw.TabularLime(jagged, numbers(3, 40), kernel="shapley", n_samples=10)
    assert "few_samples" in codes(engine.explain(0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"background": numbers(0, 4)}, "background is empty"),
        ({"background": []}, "background is empty"),
        ({"background": 0}, "background must be a whole number of at least 1"),
        ({"background": "all"}, "number of X's rows, or a table"),
        ({"background": numbers(3, 2)}, "has no 'x2'"),
        ({"background": numbers(10_001, 4)}, "10,001 background rows; the limit is 10,000"),
        ({"kernel": "shap"}, "shapley"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, message):
    with pytest.raises(pw.InputError, match=message):
        pw.TabularLime(tangled, numbers(9, 4), **{"kernel": "shapley", **options})


def test_too_many_cells_are_refused_before_the_model_is_called():
    calls = []
    X = numbers(100, 1500).to_numpy()
    engine = pw.TabularLime(lambda X: calls.append(len(X)) or X[:, 0], X, kernel="shapley")
    with pytest.raises(pw.InputError, match="cells for Shapley weights"):
        engine.explain(0)
    assert sum(calls) < 100
