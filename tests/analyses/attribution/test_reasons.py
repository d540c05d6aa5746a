"""No reason and no weight is given without its class."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import pdlime_widgets as pw

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)), columns=["debt", "income", "age"])
SCORE = X.income - X.debt + X.age / 3 + RNG.logistic(size=200) / 2
TWO = LogisticRegression().fit(X, np.where(SCORE > 0, "good", "bad"))
THREE = LogisticRegression().fit(X, pd.qcut(SCORE, 3, labels=["low", "middle", "high"]))
ROWS = X[:12]


@pytest.mark.parametrize("kernel", ["shapley", "exponential"])
@pytest.mark.parametrize("response", ["auto", "raw"])
@pytest.mark.parametrize("model", [TWO, THREE])
def test_with_no_target_the_reasons_are_those_for_each_rows_own_decision(model, kernel, response):
    engine = pw.TabularLime(model, X, kernel=kernel, response=response)
    reasons, decisions = engine.summarize(ROWS).reasons(2), model.predict(ROWS)
    assert reasons.target.tolist() == decisions.tolist()
    for decision in model.classes_:
        own = decisions == decision
        expected = engine.summarize(ROWS[own], target=decision).reasons(2)
        pd.testing.assert_frame_equal(reasons[own], expected)


def test_a_declined_applicant_is_given_the_bad_point_and_the_weights_stay_as_they_were():
    applicant = pd.DataFrame({"debt": [3.0], "income": [1.0], "age": [0.0]})
    summary = pw.TabularLime(TWO, X, kernel="shapley").summarize(applicant)
    assert summary.reasons(1).iloc[0][["reason_1", "target"]].tolist() == ["debt", "bad"]
    assert summary.target == "good"
    assert summary.weights.debt[0] < 0


def test_reasons_follow_the_threshold_and_a_given_target():
    strict = pw.TabularLime(TWO, X, kernel="shapley", threshold=0.9)
    expected = np.where(TWO.predict_proba(ROWS)[:, 1] >= 0.9, "good", "bad")
    assert strict.summarize(ROWS).reasons(1).target.tolist() == expected.tolist()
    assert set(strict.summarize(ROWS, target="good").reasons(1).target) == {"good"}


def test_weights_for_different_classes_in_one_table_or_chart_each_name_their_class():
    engine = pw.TabularLime(THREE, X)
    weights = engine.summarize(ROWS).to_frame()
    assert weights.target.tolist() == THREE.predict(X.loc[weights.instance]).tolist()
    pick = engine.pick(3, range(12), n_features=1)
    picked = pick.to_frame()
    assert picked.target.tolist() == THREE.predict(X.loc[picked.position]).tolist()
    names = [label.get_text().replace("\n", " ") for label in pick.plot().get_xticklabels()]
    assert names == [
        f"{row.position}: probability of “{row.target}”" for row in picked.itertuples()
    ]


def test_weights_for_one_class_keep_their_columns_and_name_it_in_a_note():
    engine = pw.TabularLime(TWO, X)
    for result in (engine.explain(0), engine.summarize([0, 1]), engine.pick(2, [0, 1])):
        assert "target" not in result.to_frame()
        assert "probability of “good”" in result.to_frame().attrs["note"]
