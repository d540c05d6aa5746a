"""Every objective of LightGBM is read from the model's text, under any of its aliases."""

import lightgbm
import numpy as np
import pytest
from scipy.special import expit, logit

import pdlime_widgets as pw
from tests.models.libraries.checks import (
    AMOUNTS,
    BINARY,
    OFFSET,
    THREE,
    X,
    check,
    decisions,
    described,
    read,
)

FOREST = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}
IDENTITY = np.asarray, np.asarray
LOG, LOGIT = (np.log, np.exp), (logit, expit)


def train(y, table=X, categorical="auto", **params):
    """Return a Booster as LightGBM 4.5 loads it from text: with no params."""
    data = lightgbm.Dataset(table, y, group=[len(X)], categorical_feature=categorical)
    trained = lightgbm.train({"verbose": -1, "num_leaves": 3, "num_threads": 1, **params}, data, 4)
    model = lightgbm.Booster(model_str=trained.model_to_string())
    model.params = {}
    return model


@pytest.mark.parametrize(
    ("params", "y", "link"),
    [
        *(
            ({"objective": name}, AMOUNTS, IDENTITY)
            for name in ("l2_root", "mean_absolute_error", "huber", "fair", "quantile", "mape")
        ),
        *(({"objective": name}, THREE, IDENTITY) for name in ("lambdarank", "xendcg")),
        *(({"application": name}, AMOUNTS, LOG) for name in ("poisson", "gamma", "tweedie")),
        *(({"objective": name}, BINARY, LOGIT) for name in ("binary", "xentropy")),
        (
            {"objective": "binary", "sigmoid": 2},
            BINARY,
            (lambda p: logit(p) / 2, lambda m: expit(2 * m)),
        ),
        (
            {"objective": "xentlambda"},
            BINARY,
            (lambda p: np.log(np.expm1(p)), lambda m: np.log1p(np.exp(m))),
        ),
        ({"reg_sqrt": True}, AMOUNTS + 4, (np.sqrt, np.square)),
        ({"objective": "binary", **FOREST}, BINARY, LOGIT),
        ({"objective": "poisson", **FOREST}, AMOUNTS, LOG),
        ({"objective": "poisson", "boosting": "dart"}, AMOUNTS, LOG),
    ],
)
def test_an_offset_moves_the_prediction_on_the_scale_of_the_link(params, y, link):
    model, (forward, inverse) = train(y, **params), link
    check(model, model.predict, "trees")
    check(
        model, lambda rows: inverse(forward(model.predict(rows)) + OFFSET), "trees", offset=OFFSET
    )


def test_a_random_forest_classifier_with_an_offset_of_zero_is_unchanged():
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, **FOREST).fit(X, BINARY)
    check(model, lambda rows: model.predict_proba(rows)[:, 1], "trees", offset=0)


@pytest.mark.parametrize("objective", ["softmax", "ovr"])
def test_several_scores_are_classes_even_in_a_regressor(objective):
    options = {"objective": objective, "num_class": 3}
    wrapper = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1, **options).fit(X, THREE)
    for model in (train(THREE, **options), wrapper):
        check(model, lambda rows, model=model: model.predict(rows)[:, 2], "trees", target=2)
        np.testing.assert_array_equal(decisions(model), model.predict(X).argmax(axis=1))
        assert described(model).startswith("Classifier of “0”, “1” and “2”: probability")


def test_the_task_the_loss_and_the_categories_come_from_the_text():
    assert described(train(BINARY, objective="binary")).startswith("Classifier")
    assert described(train(THREE, objective="xendcg")).startswith("Ranker")
    assert "quantile 0.2" in described(train(AMOUNTS, objective="quantile", alpha=0.2))
    tweedie = train(AMOUNTS, objective="tweedie", tweedie_variance_power=1.2)
    assert read(tweedie).model.adapter.tweedie_power == 1.2
    shops = X.assign(shop=THREE * 7)
    assert "shop as categories" in described(train(AMOUNTS, shops, ["shop"]), shops)


def test_a_booster_with_a_custom_objective_is_refused_until_output_is_given():
    def log_loss(margin, data):
        return expit(margin) - data.get_label(), expit(margin) * expit(-margin)

    model = train(BINARY, objective=log_loss)
    with pytest.raises(pw.InputError, match=r"output='logits'.*output='values'"):
        pw.PartialDependence(model, X)
    check(model, lambda rows: expit(model.predict(rows)), "auto", output="logits")
    check(model, lambda rows: expit(model.predict(rows) + 1), "auto", output="logits", offset=1)
    check(model, model.predict, "trees", output="values")
    check(model, model.predict, "trees", response="raw")
