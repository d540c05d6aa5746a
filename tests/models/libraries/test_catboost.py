"""Every loss of CatBoost is read as CatBoost defines it, whichever class holds the model."""

import catboost
import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import mean_pinball_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pdlime_widgets as pw
from tests.models.libraries.checks import (
    AMOUNTS,
    BINARY,
    OFFSET,
    THREE,
    WORDS,
    X,
    check,
    decisions,
    described,
    last_column,
    read,
)

SMALL = {"iterations": 4, "depth": 2, "learning_rate": 0.5}
SMALL |= {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
TWO_AMOUNTS = np.column_stack([AMOUNTS, AMOUNTS + 1])
LABELS = (X > 0).to_numpy(int)


def train(loss, y, **pool):
    return catboost.train(catboost.Pool(X, y, **pool), {**SMALL, "loss_function": loss})


@pytest.mark.parametrize(
    ("loss", "y"),
    [
        ("Logloss", WORDS),
        ("CrossEntropy", BINARY),
        ("Focal:focal_alpha=0.5;focal_gamma=1", BINARY),
        ("MultiClass", THREE + 1),
        ("MultiClass", BINARY),
        ("MultiClassOneVsAll", THREE),
    ],
)
def test_a_trained_classifier_is_read_as_catboostclassifier_is(loss, y):
    model = train(loss, y)
    twin = catboost.to_classifier(model)
    for taken in (model, twin):
        check(taken, lambda rows: twin.predict_proba(rows)[:, -1], "trees", target=max(y))
        np.testing.assert_array_equal(decisions(taken), twin.predict(X).ravel())
        assert described(taken).startswith("Classifier of")
    check(model, lambda rows: last_column(model.predict(rows)), target=max(y), response="raw")


@pytest.mark.parametrize("loss", ["MultiLogloss", "MultiCrossEntropy"])
def test_a_trained_multi_label_model_gives_each_labels_probability(loss):
    model = train(loss, LABELS)
    check(model, lambda rows: expit(model.predict(rows)[:, 0]), "trees", target=0)
    assert described(model).startswith("Multi-label classifier with 3 outputs: probability")


@pytest.mark.parametrize(
    "loss",
    [
        *("RMSE", "MAE", "MAPE", "LogCosh", "Lq:q=2", "Huber:delta=1", "Expectile:alpha=0.3"),
        *("Quantile", "LogLinQuantile", "Poisson", "Tweedie:variance_power=1.5"),
        *("MultiQuantile:alpha=0.2,0.8", "MultiRMSE", "MultiRMSEWithMissingValues"),
        "RMSEWithUncertainty",
    ],
)
def test_a_trained_regressor_is_read_as_catboostregressor_is(loss):
    y = TWO_AMOUNTS if loss.startswith("MultiRMSE") else AMOUNTS
    model, twin = train(loss, y), catboost.CatBoostRegressor(loss_function=loss, **SMALL).fit(X, y)
    fast = None if loss == "RMSEWithUncertainty" else "trees"
    target = 1 if twin.predict(X).ndim == 2 else None
    check(model, lambda rows: last_column(twin.predict(rows)), fast, target=target)
    assert described(model) == described(twin)
    assert described(model).startswith("Regressor")


@pytest.mark.parametrize(
    "loss",
    [
        *("PairLogit", "PairLogitPairwise", "YetiRank", "YetiRankPairwise", "LambdaMart"),
        *("QueryRMSE", "QuerySoftMax", "StochasticFilter", "StochasticRank:metric=DCG"),
        *("Cox", "SurvivalAft"),
    ],
)
def test_ranks_and_risks_are_not_taken_for_estimates_of_y(loss):
    y = TWO_AMOUNTS if loss == "SurvivalAft" else AMOUNTS
    model = train(loss, y, group_id=np.arange(len(X)) // 10)
    check(model, lambda rows: model.predict(rows) + OFFSET, "trees", offset=OFFSET)
    task = "survival model" if loss in ("Cox", "SurvivalAft") else "ranker"
    data = read(model, AMOUNTS)
    assert (data.model.outputs.task, data.score) == (task, None)


def test_a_log_quantile_is_scored_on_the_scale_of_y():
    options = {**SMALL, "iterations": 60, "learning_rate": 0.1}
    model = catboost.CatBoostRegressor(loss_function="LogLinQuantile:alpha=0.8", **options)
    model.fit(X, AMOUNTS)
    summary = read(model, AMOUNTS).score.summary
    expected = mean_pinball_loss(AMOUNTS, np.exp(model.predict(X)), alpha=0.8)
    assert float(summary.split()[2].rstrip(",")) == pytest.approx(expected, rel=0.01)
    assert described(model).startswith("Regressor: raw score; log link")


@pytest.mark.parametrize(
    ("loss", "y", "kind"), [("Logloss", BINARY, "Probability"), ("Poisson", AMOUNTS, "Exponent")]
)
def test_a_sum_of_models_and_a_baseline_go_through_the_link(loss, y, kind):
    model = catboost.sum_models([train(loss, y), train(loss, y[::-1])], [0.7, 0.3])

    def predict(rows, baseline=None):
        pool = catboost.Pool(rows, baseline=baseline)
        return last_column(model.predict(pool, prediction_type=kind))

    check(model, predict, "trees")
    check(model, lambda rows: predict(rows, OFFSET), "trees", offset=OFFSET)
    if loss == "Poisson":
        check(catboost.to_regressor(model), predict, "trees")


def test_a_plain_catboost_at_the_end_of_a_pipeline_gives_probabilities():
    last = catboost.CatBoost({**SMALL, "loss_function": "Logloss"})
    model = make_pipeline(StandardScaler(), last).fit(X, WORDS)
    check(model, lambda rows: expit(last.predict(model[0].transform(rows))), "trees")


def test_a_probability_threshold_decides_with_an_offset_too():
    model = catboost.CatBoostClassifier(**SMALL).fit(X, WORDS)
    model.set_probability_threshold(0.85)
    np.testing.assert_array_equal(decisions(model), model.predict(X))
    shifted = model.predict(catboost.Pool(X, baseline=OFFSET))
    np.testing.assert_array_equal(decisions(model, offset=OFFSET), shifted)
    assert "“yes” from a probability of 0.85" in described(model)


def test_a_model_that_records_no_loss_is_refused_until_output_is_given():
    model = train("RMSE", AMOUNTS)
    del model.get_metadata()["params"]
    with pytest.raises(pw.InputError, match="output='values'"):
        pw.PartialDependence(model, X)
    check(model, model.predict, "trees", output="values")
