"""One check notices a model that is refitted in place."""

import pickle

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.refit import RefitCheck
from pdlime_widgets.models.scoring import Scorer
from tests.definitions import codes

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0]


class Line:
    """A model that counts its calls."""

    def __init__(self, offset=0.0):
        self.offset, self.slope, self.calls = offset, 1.0, 0

    def __call__(self, X):
        self.calls += 1
        return self.offset + self.slope * X[:, 0]


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("y", [None, Y])
def test_the_version_rises_once_for_each_refit(y, offset):
    model = Line(offset)
    data = pw.PartialDependence(model, X, y=y).context.data
    versions = [data.refresh(), data.refresh()]
    for model.slope in (1.001, 1.0):
        versions += [data.refresh(), data.refresh()]
    assert versions == [0, 0, 1, 1, 2, 2]


def test_a_model_that_changes_only_off_the_data_is_noticed():
    model = KNeighborsRegressor(2, weights="distance").fit(X, Y)
    data = pw.PartialDependence(model, X).context.data
    data.refresh()
    model.set_params(n_neighbors=5).fit(X, Y)
    np.testing.assert_array_equal(model.predict(X), Y)
    assert data.refresh() == 1


def test_a_model_that_refuses_synthetic_rows_is_checked_on_real_ones():
    line = Line()

    def picky(X):
        if (X[:, 1] != X[:, 2]).any():
            raise ValueError("the last two columns must agree")
        return line(X)

    engine = pw.PartialDependence(picky, X[:, [0, 1, 1]], y=Y)
    assert "weak_model" not in codes(engine.curve(0))
    line.slope = 0.0
    assert "weak_model" in codes(engine.curve(0))


def test_a_tree_model_is_checked_without_being_called(monkeypatch):
    model = DecisionTreeRegressor(max_depth=3).fit(X, Y)
    data = pw.PartialDependence(model, X).context.data
    monkeypatch.setattr(Model, "predict", None)
    assert [data.refresh(), data.refresh()] == [0, 0]
    model.fit(X, -Y)
    assert data.refresh() == 1


@pytest.mark.parametrize(
    ("engine", "ask"),
    [
        (pw.PartialDependence, lambda engine: engine.curve(0)),
        (pw.TabularLime, lambda engine: engine.explain(0)),
    ],
)
def test_an_engine_that_keeps_nothing_spends_no_call_on_checking(engine, ask):
    engine = engine(model := Line(), X)
    for _ in range(2):
        model.calls = 0
        ask(engine)
        assert model.calls == 1


def test_a_pickled_engine_still_follows_its_model():
    model = DecisionTreeRegressor(max_depth=3).fit(X, Y)
    engine = pw.PartialDependence(model, X, y=Y)
    before = engine.curve(0).average
    model, engine = pickle.loads(pickle.dumps((model, engine)))
    np.testing.assert_array_equal(engine.curve(0).average, before)
    model.fit(X, -Y)
    after = engine.curve(0)
    np.testing.assert_allclose(after.average, -before)
    assert "weak_model" in codes(after)


def test_a_list_of_instances_is_rescored_after_a_refit():
    model = Model(line := Line())

    def predict(positions):
        return model.predict(X[positions], len(positions))

    refits = RefitCheck(model, predict, len(X))
    refits.scorer = scorer = Scorer(model, predict, None, Y[:, None], most=30, seed=0, noun="text")
    assert (refits.refresh(), scorer.score.notices) == (0, ())
    assert "a random 30 texts" in scorer.score.summary
    line.slope = 0.0
    assert (refits.refresh(), codes(scorer.score)) == (1, ["weak_model"])


def test_a_model_that_never_answers_twice_alike_is_refitted_only_beyond_its_noise():
    line, rng = Line(), np.random.default_rng(0)
    data = pw.PartialDependence(lambda X: line(X) + rng.normal(0, 0.01, len(X)), X).context.data
    assert {data.refresh() for _ in range(20)} == {0}
    line.slope = 2.0
    assert {data.refresh() for _ in range(20)} == {1}
