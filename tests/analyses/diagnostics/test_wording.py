"""A finding's sentence states what was planted, with its size and its direction."""

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from tests.analyses.dependence.planted import people

X = people(2000)[["dose", "age", "visits"]]
NOISE = np.random.default_rng(2).normal(size=len(X))


@pytest.mark.parametrize(
    ("slopes", "sentence"),
    [
        (
            (0, 1),
            "only where age is over 70: there it moves the prediction by up to 10.",
        ),
        ((1, 0), "dose matters only where age is at most 70: there it moves"),
        (
            (1, 4),
            "most where age is over 70: it moves the prediction by up to 40 there, against 10",
        ),
        ((-1, 2), "by 20 where age is over 70, but lowers it by 10 where age is at most 70."),
    ],
)
def test_a_split_says_where_the_feature_matters_and_how_much(slopes, sentence):
    table = X.assign(dose=X.dose.round())
    engine = pw.PartialDependence(lambda X: X.dose * np.where(X.age > 70, *slopes[::-1]), table)
    assert sentence in engine.findings().sentence[0]


@pytest.mark.parametrize(
    ("error", "direction"), [(5, "too low"), (-5, "too high"), (5 * NOISE[::-1], "both")]
)
def test_a_regressors_weak_spot_says_which_way_it_errs(error, direction):
    engine = pw.PartialDependence(lambda X: X.dose, X, y=X.dose + NOISE + error * (X.visits == 3))
    assert engine.weak_spots().direction.tolist() == [direction]
    (sentence,) = engine.findings().sentence
    assert sentence.startswith(f"Where visits is 3 ({(X.visits == 3).sum()} rows)")
    assert ("both too high" if direction == "both" else f"mostly {direction}") in sentence


@pytest.mark.parametrize("names", [["well", "ill"], ["well", "ill", "gone"]])
def test_a_classifiers_weak_spot_names_its_commonest_mistake(names):
    def model(X):
        return np.eye(len(names))[1 * (X.dose > 5)] * 0.97 + 0.03 / len(names)

    y = np.where(X.age > 85, names[-1], np.array(names)[1 * (X.dose > 5)])
    y[(X.age > 85) & (X.dose > 5)] = "ill"
    engine = pw.PartialDependence(model, X, y=y, class_names=names, target=names[-1])
    assert engine.weak_spots().direction.tolist() == ["too low"]
    mistake = f"In 100% of these mistakes, it says “well” when the truth is “{names[-1]}”."
    assert engine.findings().sentence[0].endswith(mistake)


@pytest.mark.parametrize("seed", range(3))
def test_no_weak_spot_lies_inside_another(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((3000, 3)), columns=list("abc"))
    spread = 1 + 2 * (table.a > 0.5) + 12 * (table.a > 0.9) + 6 * (table.b < 0.1)
    y = rng.normal(size=3000) * spread
    spots = pw.PartialDependence(lambda X: np.zeros(len(X)), table, y=y).weak_spots()
    assert sorted(rule[0] for rule in spots.rule) == ["a", "b"]
