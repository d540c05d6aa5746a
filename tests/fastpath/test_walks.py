"""A widget starts in NumPy and moves on to the compiled walks, and its numbers must not change."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor

import pdlime_widgets as pw
from pdlime_widgets.fastpath.trees.compiler import Compiler

CATBOOST = {"iterations": 8, "depth": 4, "verbose": 0, "allow_writing_files": False}


def fitted(kind):
    """Return a model and its synthetic X, which has missing values and a category."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    X["level"] = rng.integers(6, size=len(X))
    y = X.a * X.b + np.sin(3 * X.a) + X.c * (X.level % 3) + X.level % 2
    X.loc[::9, "a"] = np.nan
    model = {
        "forest": RandomForestRegressor(4, random_state=0),
        "category splits": LGBMRegressor(n_estimators=8, min_data_per_group=3, verbose=-1),
        "symmetric": CatBoostRegressor(**CATBOOST),
        "combined columns": CatBoostRegressor(**CATBOOST, cat_features=["level"]),
    }[kind]
    if kind == "category splits":
        X["level"] = X.level.astype("category")
    return model.fit(X, y), X


def answers(model, X, *, lime):
    engine = pw.PartialDependence(model, X, method="trees")
    yield engine.curve("a", grid=70, ice=True).ice
    yield engine.curve("level", ice=True).ice
    yield engine.curve("a", move_with=["b"], ice=True).ice
    yield engine.surface("a", "b", grids=[9, 9]).average
    for sampling in ("local", "bins") if lime else ():
        yield pw.TabularLime(model, X, method="trees", sampling=sampling).explain(1).weights


@pytest.mark.parametrize("kind", ["forest", "category splits", "symmetric", "combined columns"])
def test_numpy_gives_the_same_bits_as_the_compiled_walks(kind, monkeypatch):
    model, X = fitted(kind)
    lime = kind != "combined columns"
    compiled = list(answers(model, X, lime=lime))
    monkeypatch.setattr(Compiler, "kernels", lambda *_: None)
    for in_numpy, expected in zip(answers(model, X, lime=lime), compiled, strict=True):
        np.testing.assert_array_equal(in_numpy, expected)
