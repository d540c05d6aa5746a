import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from lime.lime_tabular import LimeTabularExplainer
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import pdlime_widgets as pw
from tests import cases
from tests.definitions import codes, weights_of
from tests.fitted import churn

SLOPES = np.array([3.0, -2.0, 1.0, 0.5, 0.0, 0.0])
X = cases.rng().normal(size=(400, 6)) * [1, 2, 1, 3, 1, 1]


def linear(batch):
    return batch @ SLOPES


def curved(batch):
    return batch[:, 0] * batch[:, 1] + np.maximum(batch[:, 2], 0) ** 2


def in_column_order(explanation, field="weights"):
    return getattr(explanation, field)[np.argsort(explanation.features)]


def explain(model, row=0, X=X, **options):
    return pw.TabularLime(model, X, **options).explain(row, n_features=None)


def test_local_weights_of_a_linear_model_are_slope_times_distance_from_the_mean():
    found = explain(linear, n_samples=100_000)
    np.testing.assert_allclose(in_column_order(found), SLOPES * (X[0] - X.mean(axis=0)), atol=0.05)
    assert found.local_prediction == pytest.approx(found.prediction, abs=0.05)
    assert found.local_prediction == pytest.approx(found.intercept + found.weights.sum())
    assert (np.diff(np.abs(found.weights)) <= 0).all()


def test_gaussian_weights_of_a_linear_model_are_slope_times_standard_deviation():
    found = explain(linear, sampling="gaussian")
    np.testing.assert_allclose(in_column_order(found), SLOPES * X.std(axis=0), atol=1e-9)
    assert found.score == pytest.approx(1)
    assert found.local_prediction == pytest.approx(found.prediction)


def test_gaussian_slopes_are_those_at_the_instance_and_counts_stay_whole():
    counts = cases.rng().integers(0, 9, (300, 1))

    def square(batch):
        assert batch.dtype == counts.dtype
        return batch[:, 0] ** 2

    found = explain(square, [4], counts, sampling="gaussian", kernel_width=0.2)
    assert found.weights[0] == pytest.approx(8 * counts.std(), rel=0.03)


def bins_truth():
    same = np.column_stack([pd.qcut(column, 4, labels=False) for column in X.T])
    same = same == same[0]
    return SLOPES * [X[same[:, j], j].mean() - X[~same[:, j], j].mean() for j in range(6)]


def curved_truth(width):
    keep, (a, b, c), mean = 1 / (1 + np.exp(-1 / width**2)), X[0, :3], X.mean(axis=0)
    blended = keep * X[0] + (1 - keep) * mean
    bend = max(c, 0) ** 2 - np.mean(np.maximum(X[:, 2], 0) ** 2)
    return [(a - mean[0]) * blended[1], (b - mean[1]) * blended[0], bend, 0, 0, 0]


@pytest.mark.parametrize(
    ("model", "options", "truth"),
    [
        (linear, {}, SLOPES * (X[0] - X.mean(axis=0))),
        (curved, {}, curved_truth(0.85)),
        (linear, {"kernel_width": 0.5}, SLOPES * (X[0] - X.mean(axis=0))),
        (linear, {"sampling": "bins"}, bins_truth()),
    ],
)
def test_95_percent_intervals_cover_the_true_weights_about_as_often(model, options, truth):
    runs = [explain(model, random_state=seed, **options) for seed in range(120)]
    covered = [
        np.abs(in_column_order(e) - truth) <= 1.96 * in_column_order(e, "stderr") for e in runs
    ]
    assert 0.90 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("width", [1e-200, 0.01, 0.3])
def test_at_a_tiny_width_each_weight_is_its_columns_effect_alone(width):
    found = explain(curved, kernel_width=width, n_samples=40_000)
    np.testing.assert_allclose(in_column_order(found), curved_truth(0.05), atol=0.03)
    assert "few_samples" not in codes(found)


@pytest.mark.parametrize("sampling", ["bins", "gaussian"])
def test_a_width_that_leaves_one_sample_is_widened_and_said(sampling):
    found = explain(linear, sampling=sampling, kernel_width=0.01)
    assert "few_samples" in codes(found)
    assert abs(found.weights[0]) > 0.1


def test_too_few_samples_are_said():
    assert "few_samples" in codes(explain(linear, n_samples=12))
    assert codes(explain(linear)) == []


def test_a_surrogate_far_from_the_model_is_said():
    def spike(batch):
        return (batch == X[0]).all(axis=1).astype(float)

    assert "low_fidelity" in codes(explain(spike, sampling="bins"))


@pytest.mark.parametrize("method", ["model", "auto"])
def test_the_features_on_a_shallow_trees_path_are_found(method):
    data = cases.rng().normal(size=(1500, 30))
    tree = DecisionTreeClassifier(max_depth=4, random_state=0)
    tree.fit(data, data[:, :6].sum(axis=1) > 0)
    lime, found = pw.TabularLime(tree, data, method=method), []
    for row in range(40):
        path = set(tree.tree_.feature[tree.decision_path(data[[row]]).indices[:-1]])
        found.append(len(path & set(lime.explain(row).features)) / len(path))
    assert np.mean(found) > 0.9


@pytest.mark.parametrize("model", [linear, curved])
def test_bins_agree_with_the_lime_package(model):
    theirs = LimeTabularExplainer(X, mode="regression", random_state=0)
    for row in (0, 5):
        pairs = theirs.explain_instance(
            X[row], model, num_features=6, num_samples=20_000
        ).local_exp[1]
        a = np.array([weight for _, weight in sorted(pairs)])
        b = in_column_order(explain(model, row, sampling="bins", n_samples=20_000, ridge=1.0))
        assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) >= 0.95


@pytest.mark.parametrize(("kind", "most"), [("forest", 0.05), ("boosted", 0.05), ("net", 0.10)])
def test_on_predicted_churners_the_surrogate_is_close_to_the_model(kind, most):
    model, data, _ = churn(kind)
    found = pw.TabularLime(model, data).explain_many(
        np.flatnonzero(model.predict(data) == "yes")[:30]
    )
    assert np.mean([abs(e.prediction - e.local_prediction) for e in found]) <= most


def test_values_on_either_side_of_a_step_differ_in_a_column_of_mostly_zeros():
    column = np.append(np.zeros(850), np.linspace(1, 99, 150))[:, None]
    low, high = (explain(lambda X: X[:, 0] > 50, [v], column).weights[0] for v in (1.0, 99.0))
    assert (low, high) == pytest.approx((-0.075, 0.925), abs=0.02)


def test_bins_draw_only_values_that_occur():
    column, seen = np.append(np.zeros(85), np.arange(15) * 7.5)[:, None], set()

    def model(batch):
        seen.update(batch[:, 0])
        return batch[:, 0]

    assert explain(model, 0, column, sampling="bins").labels == ("x0 ≤ 0",)
    assert seen == set(column[:, 0])


def test_bins_give_a_weight_to_a_level_that_x_lacks():
    data = pd.DataFrame({"c": ["a", "b"] * 20})
    found = explain(lambda X: X.c == "new", {"c": "new"}, data, sampling="bins")
    assert found.weights[0] == pytest.approx(1)


@pytest.mark.parametrize("sampling", ["local", "bins", "gaussian"])
def test_the_same_call_gives_the_same_answer_in_any_order(sampling):
    first, second = (pw.TabularLime(curved, X, sampling=sampling, n_samples=300) for _ in "ab")
    forwards = [e.as_list() for e in first.explain_many(range(10))]
    assert [second.explain(row).as_list() for row in reversed(range(10))] == forwards[::-1]
    assert [e.as_list() for e in first.explain_many(X[[3] * 10])] == [forwards[3]] * 10


def test_bins_reuse_one_scored_pool_until_the_model_is_refitted():
    model, sizes = LinearRegression().fit(X, linear(X)), []

    def counted(batch):
        sizes.append(len(batch))
        return model.predict(batch)

    lime = pw.TabularLime(counted, X, sampling="bins")
    before = lime.explain_many(range(5))[0]
    assert sum(sizes) < 5300
    model.fit(X, -linear(X))
    np.testing.assert_allclose(lime.explain(0).weights, -before.weights, atol=1e-9)


@pytest.mark.parametrize("sampling", ["local", "bins", "gaussian"])
@pytest.mark.parametrize(
    ("groups", "name"), [([[0, 1]], (0, 1)), ({"both": [0, 1]}, "both"), ("auto", (0, 1))]
)
def test_a_group_is_replaced_together_from_one_row(groups, name, sampling):
    data = np.column_stack([X[:, 0], 2 * X[:, 0], X[:, 2]])

    def model(batch):
        np.testing.assert_array_equal(batch[:, 1], 2 * batch[:, 0])
        return batch.sum(axis=1)

    found = explain(model, 3, data, groups=groups, sampling=sampling)
    assert set(found.features) == {name, 2}
    assert "correlated" not in codes(found)
    assert "correlated" in codes(explain(lambda X: X[:, 0], 3, data))


def test_a_thousand_columns_are_screened_down_to_those_that_matter():
    data = cases.rng().normal(size=(200, 1000))
    data[0, [5, 500, 900]] = 2
    found = pw.TabularLime(lambda X: X[:, [5, 500, 900]] @ [3, -2, 1], data).explain(
        0, n_features=3
    )
    assert weights_of(found) == pytest.approx({5: 6, 500: -4, 900: 2}, abs=0.5)


def test_screening_finds_a_rare_sparse_column_in_which_the_instance_is_zero():
    data = sp.random(1000, 3000, density=0.03, format="lil", random_state=0, data_rvs=np.ones)
    data[0, 77] = 0
    found = pw.TabularLime(lambda X: X[:, [77]].toarray().ravel(), data.tocsr()).explain(0)
    assert found.features[0] == 77
    assert found.weights[0] == pytest.approx(-data[:, 77].mean(), abs=0.025)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampling": "bin"}, "Did you mean 'bins'"),
        ({"selection": "best"}, "lasso_path"),
        ({"kernel_width": 0}, "above 0"),
        ({"ridge": -1}, "0 or more"),
        ({"n_samples": 10**8}, "limit is 2,000,000"),
        ({"groups": [[0, 1], [1, 2]]}, "in two groups"),
        ({"groups": [0, 1]}, "list of lists"),
    ],
)
def test_a_bad_option_names_its_remedy(options, message):
    with pytest.raises(pw.InputError, match=message):
        pw.TabularLime(linear, X, **options)
