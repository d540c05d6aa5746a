import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pdlime_widgets as pw
from pdlime_widgets.models.scoring import auc
from tests import cases
from tests.definitions import codes, ice_by_loop

ENGINES = [pw.PartialDependence, pw.TabularLime]


def check_curve(model, X, predict, **options):
    curve = pw.PartialDependence(model, X, method="model", **options).curve(0, ice=True)
    np.testing.assert_allclose(curve.ice, ice_by_loop(predict, X, 0, curve.grid), atol=1e-6)
    return curve


def test_an_integer_target_is_the_label_and_never_a_position():
    model, X, _ = cases.case("integer labels")
    assert check_curve(model, X, lambda X: model.predict_proba(X)[:, 1], target=7).target == 7
    assert pw.PartialDependence(model, X).curve(0).target == 3
    with pytest.raises(pw.InputError, match=r"no class 1\. Choose from 3, 7, 9"):
        pw.PartialDependence(model, X, target=1)


def test_lime_follows_the_predicted_class_and_scores_each_class_apart():
    model, X, _ = cases.case("integer labels")
    lime = pw.TabularLime(model, X)
    for label in (3, 7, 9):
        assert lime.explain(int(np.argmax(model.predict(X) == label))).target == label
    assert len({lime.explain(0, target=label).score for label in (3, 7, 9)}) == 3


def test_a_regression_has_one_signed_result():
    model, X, _ = cases.case("regression")
    lime = pw.TabularLime(model, X)
    assert (
        lime.explain(int(X[:, 0].argmin())).weights[0]
        < 0
        < lime.explain(int(X[:, 0].argmax())).weights[0]
    )
    assert lime.explain(0).target is None


def test_without_probabilities_the_decision_function_is_used_and_named():
    model, X, _ = cases.case("decision function")
    assert "decision function" in repr(check_curve(model, X, model.decision_function))
    check_curve(model, X, lambda X: -model.decision_function(X), target=0)


def test_with_labels_only_the_curve_is_the_share_predicted_as_the_target():
    model, X, _ = cases.case("labels only")
    assert "share predicted as “yes”" in repr(check_curve(model, X, lambda X: X[:, 0] > 0))


def test_each_output_of_a_multi_output_model_is_a_target():
    model, X, _ = cases.case("multi-output")
    check_curve(model, X, lambda X: model.predict(X)[:, 1], target=1)
    model, X, _ = cases.case("multi-label")
    check_curve(model, X, lambda X: model.predict_proba(X)[0][:, 1], target=0)


@pytest.mark.parametrize("name", ["grid search", "calibrated"])
def test_wrapped_models_give_their_probabilities(name):
    model, X, _ = cases.case(name)
    check_curve(model, X, lambda X: model.predict_proba(X)[:, 0], target=0)


def test_raw_is_the_margin_of_each_library_and_of_its_booster():
    _, X, y = cases.case("calibrated")
    for estimator, raw in (
        (xgboost.XGBClassifier(n_estimators=3), {"output_margin": True}),
        (lightgbm.LGBMClassifier(n_estimators=3, verbose=-1), {"raw_score": True}),
    ):
        model = estimator.fit(X, y)
        booster = model.get_booster() if hasattr(model, "get_booster") else model.booster_
        for form in (model, booster, make_pipeline(model)):
            check_curve(form, X, lambda X, m=model, raw=raw: m.predict(X, **raw), response="raw")
            check_curve(form, X, lambda X, m=model: m.predict_proba(X)[:, 1])


def test_catboost_models_give_probabilities_margins_and_numbers():
    catboost = pytest.importorskip("catboost", reason="optional: it is a large download")
    _, X, y = cases.case("calibrated")
    options = {"iterations": 3, "verbose": 0, "allow_writing_files": False}
    model = catboost.CatBoostClassifier(**options).fit(X, y)
    check_curve(model, X, lambda X: model.predict_proba(X)[:, 1])
    check_curve(model, X, lambda X: model.predict(X, "RawFormulaVal"), response="raw")
    regressor = catboost.CatBoostRegressor(**options).fit(X, y)
    check_curve(regressor, X, regressor.predict)
    with pytest.raises(pw.InputError, match="not fitted"):
        pw.PartialDependence(catboost.CatBoostClassifier(), X)


def test_a_functions_classes_can_be_named():
    model, X, _ = cases.case("calibrated")
    for function in (lambda X: model.predict_proba(X), lambda X: model.predict_proba(X)[:, 1]):
        lime = pw.TabularLime(function, X, class_names=["stay", "leave"])
        assert lime.explain(0).target == "leave"
        assert lime.explain(0, target=0).prediction == pytest.approx(model.predict_proba(X)[0, 0])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LogisticRegression(), {}, "not fitted"),
        (make_pipeline(StandardScaler(), LinearRegression()), {}, "not fitted"),
        (GridSearchCV(LogisticRegression(), {}), {}, "not fitted"),
        (xgboost.XGBClassifier(), {}, "not fitted"),
        (LogisticRegression, {}, "is the class"),
        ("forest", {}, "no predict method"),
        (LinearRegression().fit(pd.DataFrame({"z": [1, 2]}), [1, 2]), {}, "same columns"),
        (lambda X: np.full(len(X), np.nan), {}, "NaN"),
        (lambda X: np.zeros(len(X) + 1), {}, "returned shape"),
        (lambda X: ["cat"] * len(X), {}, "other than numbers"),
        (lambda X: X, {"class_names": ["a", "b"]}, "class_names lists 2"),
        (lambda X: X, {"response": "logit"}, "Choose from 'auto', 'raw'"),
        (lambda X: X, {"batch_size": 0}, "at least 1"),
        (lambda X: X, {"y": [0, 1]}, "one each"),
        (lambda X: X, {"y": list("abcd")}, "not a class of the model"),
    ],
)
def test_an_unusable_model_or_option_is_named_at_once(engine, model, options, message):
    with pytest.raises(pw.InputError, match=message):
        engine(model, pd.DataFrame(np.ones((4, 3)), columns=list("abc")), **options)


def test_a_forest_has_no_raw_response():
    with pytest.raises(pw.InputError, match="no decision function"):
        pw.PartialDependence(*cases.case("integer labels")[:2], response="raw")


@pytest.mark.parametrize("error", [RuntimeError("down"), KeyboardInterrupt()])
def test_engines_recover_from_a_model_that_raises_midway(error):
    model, X = cases.Flaky(), cases.rng().normal(size=(30, 2))
    engine, lime = pw.PartialDependence(model, X), pw.TabularLime(model, X, sampling="bins")
    model.error = error
    for call in (engine.curves, lambda: lime.explain(0)):
        with pytest.raises(type(error)):
            call()
    model.error = None
    assert engine.at(0, 1.0) == pytest.approx(1 + 2 * X[:, 1].mean())
    assert (
        lime.explain(0).as_list() == pw.TabularLime(model, X, sampling="bins").explain(0).as_list()
    )


def test_no_call_is_larger_than_batch_size():
    sizes = []

    def model(batch):
        sizes.append(len(batch))
        return batch.sum(axis=1)

    X = cases.rng().normal(size=(20, 3))
    engine = pw.PartialDependence(model, X, y=X[:, 0], batch_size=7)
    np.testing.assert_allclose(
        engine.curve(0).average, np.sort(X[:, 0]) + X[:, 1:].sum(axis=1).mean()
    )
    engine.ale(0)
    pw.TabularLime(model, X, batch_size=7, n_samples=50).explain(0)
    assert max(sizes) == 7


@pytest.mark.parametrize("regress", [False, True])
def test_only_a_model_no_better_than_a_constant_is_called_weak(regress):
    X = cases.rng().normal(size=(1200, 3))
    for signal, weak in ((X[:, 0], False), (np.random.default_rng(1).normal(size=1200), True)):
        y = signal if regress else signal > 1.3
        model = LinearRegression() if regress else RandomForestClassifier(10, random_state=0)
        model.fit(X[:400], y[:400])
        curve = pw.PartialDependence(model, X[400:], y=y[400:]).curve(0)
        explanation = pw.TabularLime(model, X[400:], y=y[400:]).explain(0)
        assert ("weak_model" in codes(curve)) == ("weak_model" in codes(explanation)) == weak


def test_auc_equals_scikit_learns():
    scores, positive = cases.rng().integers(5, size=50), np.arange(50) % 3 == 0
    assert auc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))


def test_classes_that_share_a_name_are_told_apart():
    lime = pw.TabularLime(lambda X: X, np.eye(3), class_names=["crane", "cat", "crane"])
    assert lime.explain(2).target == "crane (2)"


def test_several_numbers_for_each_row_are_not_mistaken_for_one_hot_labels():
    with pytest.raises(pw.InputError, match="one class for each instance"):
        pw.TabularLime(lambda X: X, np.eye(3), y=np.eye(3) * 2.5)
