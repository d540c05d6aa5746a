"""A small synthetic table, and checks of what we make of a model against its library's answers."""

import numpy as np
import pandas as pd

import pdlime_widgets as pw
from pdlime_widgets.models.instance_set import describe_model
from pdlime_widgets.models.model_data import ModelData
from tests.definitions import ice_by_loop

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 3)), columns=["a", "b", "c"])
MARGIN = (2 * X.a - X.b + RNG.logistic(size=len(X)) / 2).to_numpy()
BINARY = (MARGIN > 0).astype(int)
WORDS = np.array(["no", "yes"])[BINARY]
THREE = np.digitize(MARGIN, [-1, 1])
AMOUNTS = np.exp(1 + MARGIN / 3)
COUNTS = RNG.negative_binomial(2, 2 / (2 + np.exp(X.a / 2))) * (RNG.random(len(X)) < 0.8)
OFFSET = RNG.normal(size=len(X)) / 2
GRID = [-1.0, 1.5]


def check(model, predict, fast=None, table=X, **options):
    """Compare the ICE lines with `predict`, by calling the model and by the method `fast`."""
    feature = "a" if isinstance(table, pd.DataFrame) else 0
    expected = ice_by_loop(lambda rows: np.asarray(predict(rows)), table, feature, GRID)
    for method in ["model", *([fast] if fast else [])]:
        engine = pw.PartialDependence(model, table, method=method, **options)
        curve = engine.curve(feature, grid=GRID, ice=True)
        np.testing.assert_allclose(curve.ice, expected, rtol=1e-4, atol=1e-5)
    return curve


def last_column(numbers):
    return np.reshape(numbers, (len(numbers), -1))[:, -1]


def read(model, y=None, table=X, **options):
    data = ModelData(model, table, **options)
    data.check(y)
    data.refresh()
    return data


def described(model, table=X, **options):
    """Return the header's line on what the model is."""
    data = read(model, None, table, **options)
    return describe_model(data.model, data)


def decisions(model, table=X, **options):
    data = read(model, None, table, **options)
    positions = data.decide(data.table, None, data.predict(data.table))
    return np.array(data.model.outputs.labels)[positions]
