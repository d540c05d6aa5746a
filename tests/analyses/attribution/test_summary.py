import pickle

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from tests import fitted
from tests.definitions import weights_of

X = pd.DataFrame(
    {"debt": [10, 90, 50, 50], "income": [50, 30, 40, 40], "job": list("abab")},
    index=pd.Index(list("wxyz"), name="applicant"),
)


def risk(X):
    return X.debt - X.income + 4.0 * (X.job == "b")


@pytest.mark.parametrize("kernel", ["exponential", "shapley"])
def test_each_row_of_the_table_is_that_rows_explanation_for_its_predicted_class(kernel):
    model, X, _ = fitted.penguins()
    engine = pw.TabularLime(model, X, kernel=kernel, background=10)
    summary = pickle.loads(pickle.dumps(engine.summarize([300, 3, 200])))
    assert summary.weights.index.tolist() == X.index[[300, 3, 200]].tolist()
    assert summary.targets == tuple(model.predict(X.iloc[[300, 3, 200]]))
    many = engine.explain_many([300, 3, 200], n_features=None)
    for at, one in enumerate(many):
        assert summary.weights.iloc[at].to_dict() == pytest.approx(weights_of(one))
        assert (summary.intercepts[at], summary.predictions[at]) == pytest.approx(
            (one.intercept, one.prediction)
        )
    sizes = summary.weights.abs().mean().sort_values(ascending=False)
    assert summary.importance().importance.tolist() == pytest.approx(sizes.tolist())
    assert summary.importance().feature[0] == sizes.index[0]


def test_reasons_are_the_features_that_push_towards_the_target_under_the_index_of_x():
    reasons = pw.TabularLime(risk, X, kernel="shapley").summarize(risk(X) > 12).reasons(2)
    assert reasons.index.equals(X.index[[1, 3]])
    assert reasons.loc["x"].tolist() == ["debt", 90, 40, "income", 30, 10, False]
    assert reasons.loc["z"].tolist()[:5] == ["job", "b", 2, None, None]


def test_a_last_place_within_the_noise_is_flagged():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    engine = pw.TabularLime(lambda X: X.sum(axis=1), rows - rows.mean(axis=0))
    reasons = engine.summarize([[2, 2, -1], [2, 1, -1]]).reasons(1)
    assert reasons.uncertain.tolist() == [True, False]


def test_a_table_of_new_rows_keeps_its_own_index_in_any_column_order():
    engine, new = (
        pw.TabularLime(risk, X, kernel="shapley"),
        X[:2].assign(debt=[0.5, 7]).set_axis([8, 9]),
    )
    for given in (new, new.iloc[:, ::-1]):
        assert engine.summarize(given).weights.debt.to_dict() == {8: -49.5, 9: -43}
    assert engine.summarize([1, new.iloc[0].to_dict()]).weights.debt.tolist() == [40, -49.5]


def test_progress_is_told():
    told = []
    pw.TabularLime(risk, X, progress=lambda *step: told.append(step)).summarize()
    assert told == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_no_rows_and_too_many_weights_are_refused():
    with pytest.raises(pw.InputError, match="instances is empty"):
        pw.TabularLime(risk, X).summarize(X.debt > 100)
    wide = pw.TabularLime(lambda X: X[:, 0], np.eye(1000), kernel="shapley")
    with pytest.raises(pw.InputError, match="limit is 50,000,000"):
        wide.summarize([0] * 50_001)
