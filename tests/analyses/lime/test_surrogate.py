import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, lars_path

import pdlime_widgets as pw
from pdlime_widgets.analyses.lime.selection import select
from pdlime_widgets.analyses.lime.surrogate import Samples, kernel, least_squares
from pdlime_widgets.analyses.lime.tables import replacement_rate
from tests import cases

SEEDS = st.integers(0, 999)


def problem(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(120, 8)) + rng.normal(size=(120, 1)) > rng.normal(size=8) / 2
    f, weights = z @ rng.normal(size=8) + rng.normal(size=120), rng.random(120)
    return z, f, weights, Samples(z, f[:, None], weights).moments()


def r2(z, f, weights):
    return Ridge(1e-12).fit(z, f, weights).score(z, f, weights)


def test_the_kernel_is_one_at_the_instance_and_matches_the_replacement_rate():
    np.testing.assert_allclose(kernel(np.array([0.0, 1.0, 4.0]), 2.0), np.exp([0, -0.25, -1]))
    rate = replacement_rate(0.85)
    assert rate / (1 - rate) == pytest.approx(np.exp(-1 / 0.85**2))


@given(SEEDS, st.sampled_from([0.0, 1.0, 30.0]))
def test_the_fit_equals_scikit_learns_weighted_ridge(seed, ridge):
    z, f, weights, moments = problem(seed)
    found, intercept, _ = least_squares(moments, np.arange(8), 0, ridge)
    theirs = Ridge(ridge or 1e-12).fit(z * 1.0, f, weights)
    np.testing.assert_allclose([*found, intercept], [*theirs.coef_, theirs.intercept_], atol=1e-8)


@given(SEEDS, st.integers(1, 7))
def test_k_lasso_takes_the_parts_in_use_before_the_path_exceeds_k(seed, k):
    z, f, weights, moments = problem(seed)
    root = np.sqrt(weights)
    centred = (
        (z - np.average(z, 0, weights)) * root[:, None],
        (f - np.average(f, 0, weights)) * root,
    )
    active = lars_path(*centred, method="lasso")[2] != 0
    expected = np.flatnonzero(active[:, np.argmax(active.sum(axis=0) > k) - 1])
    assert set(expected) <= set(select(moments.gram, moments.cross[:, 0], k, "lasso_path"))


@given(SEEDS)
def test_forward_selection_adds_the_part_that_most_raises_r2(seed):
    z, f, weights, moments = problem(seed)
    chosen = []
    for _ in range(3):
        chosen.append(
            max(set(range(8)) - set(chosen), key=lambda j: r2(z[:, [*chosen, j]] * 1.0, f, weights))
        )
    assert select(moments.gram, moments.cross[:, 0], 3, "forward").tolist() == chosen


@given(SEEDS)
def test_largest_takes_the_largest_weights_of_the_full_fit(seed):
    z, f, weights, moments = problem(seed)
    expected = np.argsort(-np.abs(Ridge(1e-12).fit(z * 1.0, f, weights).coef_))[:3]
    assert select(moments.gram, moments.cross[:, 0], 3, "largest").tolist() == expected.tolist()


@pytest.mark.parametrize("selection", ["lasso_path", "forward", "largest"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_selection_does_not_depend_on_the_outputs_units(selection, scale):
    X = cases.rng().normal(size=(100, 12))
    X[0] = 2
    lime = pw.TabularLime(lambda X: scale * (X[:, 9] - 2 * X[:, 4]), X, selection=selection)
    assert lime.explain(0, n_features=2).features == (4, 9)


def test_the_rest_sums_each_left_out_words_fit_to_the_residuals():
    # Words are often removed together, so the chosen one already explains some of the others.
    effects = {"a": 5.0, "b": 2.0, "c": -1.0, "d": 0.5}

    def model(batch):
        return [sum(effects[word] for word in text.split()) for text in batch]

    engine = pw.TextLime(model, kernel_width=100)
    samples = engine.explainer.lime.examine("a b c d", None, False).samples
    z, f, weights = samples.design * 1.0, samples.outputs[:, 0], samples.weights
    residuals = f - Ridge(1e-12).fit(z[:, :1], f, weights).predict(z[:, :1])
    alone = [Ridge(1e-12).fit(z[:, [j]], residuals, weights).coef_[0] for j in (1, 2, 3)]
    explanation = engine.explain("a b c d", n_features=1)
    assert (explanation.features, explanation.rest) == (("a",), pytest.approx(sum(alone)))
