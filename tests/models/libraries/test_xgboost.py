"""Every objective of XGBoost is read as XGBoost defines it, also behind wrappers."""

import numpy as np
import pytest
import sklearn
import xgboost
from scipy.special import expit, softmax
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.models.libraries.checks import (
    AMOUNTS,
    BINARY,
    OFFSET,
    THREE,
    X,
    check,
    decisions,
    described,
)

SMALL = {"max_depth": 2, "n_jobs": 1}


@pytest.mark.parametrize(
    ("objective", "y", "task"),
    [
        *(
            (f"reg:{name}", AMOUNTS, "Regressor")
            for name in ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror")
        ),
        *((name, AMOUNTS, "Regressor") for name in ("count:poisson", "reg:gamma", "reg:tweedie")),
        ("reg:quantileerror", AMOUNTS, "Regressor: quantile 0.3"),
        ("reg:logistic", BINARY, "Regressor"),
        *((f"binary:{name}", BINARY, "Classifier") for name in ("logistic", "logitraw", "hinge")),
        *((f"rank:{name}", BINARY, "Ranker") for name in ("map", "ndcg", "pairwise")),
        *((f"survival:{name}", AMOUNTS, "Survival model") for name in ("aft", "cox")),
    ],
)
def test_a_boosters_prediction_with_an_offset_is_its_own(objective, y, task):
    data = xgboost.DMatrix(X, y, label_lower_bound=y, label_upper_bound=y)
    options = {"objective": objective, "quantile_alpha": 0.3, "verbosity": 0, **SMALL}
    model, is_hinge = xgboost.train(options, data, 3), objective == "binary:hinge"

    def predict(rows):
        return model.predict(xgboost.DMatrix(rows, base_margin=OFFSET), output_margin=is_hinge)

    check(model, predict, None if is_hinge else "trees", offset=OFFSET)
    assert described(model).startswith(task)


@pytest.mark.parametrize("objective", ["multi:softmax", "multi:softprob"])
@pytest.mark.parametrize("kind", [xgboost.XGBClassifier, xgboost.XGBRegressor])
def test_class_codes_are_never_averaged(kind, objective):
    model = kind(n_estimators=3, objective=objective, num_class=3, **SMALL).fit(X, THREE)

    def predict(rows):
        return softmax(model.predict(rows, output_margin=True), axis=1)[:, 2]

    for taken in (model, model.get_booster()):
        check(taken, predict, "trees", target=2)


def test_margins_of_several_labels_are_not_rival_classes():
    data = xgboost.DMatrix(X, (X > 0).to_numpy(int))
    model = xgboost.train({"objective": "binary:logitraw", **SMALL}, data, 2)
    assert described(model).startswith("Multi-label classifier with 3 outputs: raw score")


def test_output_says_that_a_custom_objective_gives_logits():
    def log_loss(margin, data):
        return expit(margin) - data.get_label(), expit(margin) * expit(-margin)

    model = xgboost.train(SMALL, xgboost.DMatrix(X, BINARY), 3, obj=log_loss)
    check(model, lambda rows: expit(model.predict(xgboost.DMatrix(rows))), "auto", output="logits")


@pytest.mark.parametrize("routing", [False, True])
def test_an_offset_and_a_margin_reach_a_booster_inside_searches_and_pipelines(routing):
    booster = xgboost.XGBRegressor(n_estimators=3, objective="count:poisson", **SMALL)
    search = GridSearchCV(booster, {"max_depth": [2]}, cv=2)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), search)
    best, scaled = pipeline.fit(X, AMOUNTS)[-1].best_estimator_, pipeline[0].transform
    with sklearn.config_context(enable_metadata_routing=routing):
        for model in (search, FrozenEstimator(search)):
            check(
                model, lambda rows: best.predict(rows, base_margin=OFFSET), "trees", offset=OFFSET
            )
        check(
            pipeline,
            lambda rows: best.predict(scaled(rows), base_margin=OFFSET),
            "trees",
            offset=OFFSET,
        )
        check(
            pipeline,
            lambda rows: best.predict(scaled(rows), output_margin=True),
            "trees",
            response="raw",
        )


@pytest.mark.parametrize("response", ["auto", "raw"])
def test_a_threshold_around_a_booster_decides_with_the_offset(response):
    booster = xgboost.XGBClassifier(n_estimators=3, **SMALL)
    model = FixedThresholdClassifier(booster, threshold=0.75).fit(X, BINARY)

    def predict(rows):
        margin = model.estimator_.predict(rows, base_margin=OFFSET, output_margin=True)
        return margin if response == "raw" else expit(margin)

    check(model, predict, "trees", offset=OFFSET, response=response)
    expected = model.estimator_.predict_proba(X, base_margin=OFFSET)[:, 1] >= 0.75
    np.testing.assert_array_equal(decisions(model, offset=OFFSET, response=response), expected)


def test_a_classifier_of_margins_decides_with_the_offset_as_it_does_itself():
    model = xgboost.XGBClassifier(n_estimators=3, objective="binary:logitraw").fit(X, BINARY)
    expected = model.predict(X, base_margin=OFFSET)
    np.testing.assert_array_equal(decisions(model, offset=OFFSET), expected)
