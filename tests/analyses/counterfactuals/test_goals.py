"""Narrow goals, one class of several, and one label of several."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.svm import LinearSVC

import pdlime_widgets as pw
from tests import fitted

_RNG = np.random.default_rng(0)
FLATS = pd.DataFrame({"area": _RNG.uniform(30, 900, 300), "rooms": _RNG.integers(1, 9, 300)})


@given(st.integers(100, 2_500), st.sampled_from([1_000, 10, 0.01]), st.sampled_from([0, 700]))
def test_a_narrow_goal_is_reached_by_the_one_change_that_is_enough(thousands, width, per_room):
    low, own = 1_000 * thousands + 7, FLATS.iloc[0]
    engine = pw.Counterfactuals(lambda X: 3_000 * X.area + per_room * (X.rooms - own.rooms), FLATS)
    found = engine.find(0, goal=(low, low + width), n=1)
    assert found.features in ([("area",)], [("rooms",)])
    assert low <= found.predictions[0] <= low + width
    if found.features == [("area",)]:
        assert low <= 3_000 * found.changes[0]["area"] <= low + width


def test_where_whole_numbers_step_over_a_goal_a_second_feature_lands_on_it():
    X = FLATS.assign(area=FLATS.area / 900)
    engine = pw.Counterfactuals(lambda X: 10 * X.rooms + 10 * X.area, X)
    (changes,) = engine.find({"rooms": 1, "area": 0.5}, goal=(62, 62.001)).changes
    assert changes == {"rooms": 6, "area": pytest.approx(0.20005, abs=5.1e-5)}


def test_a_narrow_class_between_two_others_is_reached():
    def grade(X):
        return np.eye(3)[np.digitize(X.area, [500.3, 500.4])]

    (changes,) = pw.Counterfactuals(grade, FLATS).find([100.0, 2], goal=1).changes
    assert 500.3 <= changes["area"] < 500.4


def test_a_goal_that_the_model_jumps_over_is_not_found():
    engine = pw.Counterfactuals(lambda X: 10.0 * (X.area > 500), FLATS)
    assert engine.find([100.0, 2], goal=(4, 6)).changes == []


@pytest.mark.parametrize(
    ("target", "goal", "reported"),
    [(None, "Chinstrap", "Chinstrap"), (None, None, "Adelie"), ("Gentoo", "Chinstrap", "Gentoo")],
)
def test_of_three_classes_each_probability_names_its_class(target, goal, reported):
    model, X, _ = fitted.penguins()
    found = pw.Counterfactuals(model, X, target=target).find(0, goal=goal)
    after = model.predict_proba(X.iloc[[0]].assign(**found.changes[0]))[0]
    assert found.predictions[0] == pytest.approx(after[list(model.classes_).index(reported)])
    assert f"probability of “{reported}”" in found.summary
    assert set(found.to_frame().target) == {reported}


LABELLERS = {
    "one each": lambda: MultiOutputClassifier(LogisticRegression()),
    "own threshold": lambda: MultiOutputClassifier(
        FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    ),
    "one against the rest": lambda: OneVsRestClassifier(LogisticRegression()),
    "margins": lambda: OneVsRestClassifier(LinearSVC()),
    "forest": lambda: RandomForestClassifier(10, random_state=0),
}


@pytest.mark.parametrize("name", LABELLERS)
def test_one_label_of_a_multi_label_classifier_flips(name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)), columns=list("abc"))
    model = LABELLERS[name]().fit(X, (X > 0).to_numpy(int))
    engine, before = pw.Counterfactuals(model, X, target=1), model.predict(X)[:, 1]
    for at in (int(before.argmin()), int(before.argmax())):
        found = engine.find(at, n=1)
        assert found.features == [("b",)]
        assert model.predict(X.iloc[[at]].assign(**found.changes[0]))[0, 1] == 1 - before[at]
        assert found.answers[0].decision == 1 - before[at]
        assert engine.find(at, goal=1 - before[at], n=1).changes == found.changes
        assert engine.find(at, goal=bool(before[at])).changes == [{}]
    assert "the model does not predict the label “1”" in found.summary
    with pytest.raises(pw.InputError, match="Pass 1 to gain the label"):
        engine.find(0, goal=2)
