"""Every kind of tree model and of column-wise step, and synthetic data to fit them to."""

from functools import partial

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn import ensemble, tree
from sklearn import preprocessing as prep
from sklearn.base import clone
from sklearn.compose import make_column_transformer as by_column
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

GB = partial(ensemble.GradientBoostingClassifier, n_estimators=5)
GBR = partial(ensemble.GradientBoostingRegressor, n_estimators=5)
HGB = partial(ensemble.HistGradientBoostingClassifier, max_iter=5, min_samples_leaf=3)
HGBR = partial(ensemble.HistGradientBoostingRegressor, max_iter=5, min_samples_leaf=3)
XGB = partial(xgb.XGBClassifier, n_estimators=5, n_jobs=1)
XGBR = partial(xgb.XGBRegressor, n_estimators=5, n_jobs=1)
QUIET = {"min_child_samples": 3, "min_data_per_group": 3, "verbose": -1, "n_jobs": 1}
LGB = partial(lgb.LGBMClassifier, n_estimators=5, **QUIET)
LGBR = partial(lgb.LGBMRegressor, n_estimators=5, **QUIET)
BAGGED = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}

MODELS = {
    "tree": (tree.DecisionTreeRegressor(), "number"),
    "tree, 3 classes": (tree.DecisionTreeClassifier(), "three"),
    "extra tree": (tree.ExtraTreeClassifier(), "two"),
    "forest": (ensemble.RandomForestClassifier(4), "two"),
    "forest, 3 classes": (ensemble.RandomForestClassifier(4), "three"),
    "forest, 2 outputs": (ensemble.RandomForestRegressor(4), "numbers"),
    "forest, 2 labels": (ensemble.RandomForestClassifier(4), "labels"),
    "extra trees": (ensemble.ExtraTreesRegressor(4), "number"),
    "extra trees, 3 classes": (ensemble.ExtraTreesClassifier(4), "three"),
    "gb": (GB(), "two"),
    "gb exponential": (GB(loss="exponential"), "two"),
    "gb, 3 classes": (GB(), "three"),
    "gb huber": (GBR(loss="huber"), "number"),
    "gb from zero": (GBR(init="zero"), "number"),
    "hgb": (HGB(), "two"),
    "hgb, 3 classes": (HGB(), "three"),
    **{
        f"hgb {loss}": (HGBR(loss=loss), "number") for loss in ("squared_error", "poisson", "gamma")
    },
    "xgb": (XGB(), "two"),
    "xgb logitraw": (XGB(objective="binary:logitraw"), "two"),
    "xgb, 3 classes": (XGB(), "three"),
    "xgb softmax": (XGB(objective="multi:softmax"), "three"),
    "xgb, 2 labels": (XGB(), "labels"),
    "xgb, 2 outputs": (XGBR(), "numbers"),
    "xgb vector leaves": (XGB(multi_strategy="multi_output_tree"), "three"),
    "xgb forest": (xgb.XGBRFClassifier(n_estimators=3, n_jobs=1), "three"),
    "xgb pruned": (XGBR(tree_method="exact", gamma=3), "number"),
    "xgb missing=0": (XGBR(missing=0), "number"),
    "xgb quantile": (XGBR(objective="reg:quantileerror", quantile_alpha=0.3), "number"),
    "xgb reg:logistic": (XGBR(objective="reg:logistic"), "two"),
    **{
        f"xgb {name}": (XGBR(objective=name), "number")
        for name in (
            "reg:squarederror",
            "reg:absoluteerror",
            "reg:squaredlogerror",
            "count:poisson",
            "reg:gamma",
            "reg:tweedie",
            "survival:cox",
        )
    },
    "lgb": (LGB(sigmoid=0.7), "two"),
    "lgb, 3 classes": (LGB(), "three"),
    "lgb one-vs-all": (LGB(objective="multiclassova"), "three"),
    "lgb forest": (LGB(**BAGGED), "three"),
    "lgb dart": (LGBR(boosting_type="dart", drop_rate=0.5, skip_drop=0), "number"),
    "lgb sqrt": (LGBR(reg_sqrt=True), "number"),
    "lgb zero as missing": (LGBR(zero_as_missing=True), "number"),
    "lgb nothing missing": (LGBR(use_missing=False), "number"),
    **{f"lgb {name}": (LGBR(objective=name), "two") for name in ("xentropy", "xentlambda")},
    **{
        f"lgb {name}": (LGBR(objective=name), "number")
        for name in ("regression", "l1", "quantile", "poisson", "gamma", "tweedie")
    },
}


def synthetic(seed, task, *, missing=True, n=150):
    """Return a fraction, a count, a mostly zero column and a fraction; and labels for the task."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    X[:, 1] = rng.integers(-2, 4, n)
    X[rng.random(n) < 0.6, 2] = 0
    signal = X[:, 0] * X[:, 1] / 2 + X[:, 2] + np.sin(3 * X[:, 3]) + rng.normal(size=n) / 4
    if missing:
        X[:, :3][rng.random((n, 3)) < 0.12] = np.nan
        signal += np.isnan(X[:, 0])
    return X, {
        "number": np.exp(signal / 3),
        "numbers": np.column_stack([signal, X[:, 3]]),
        "two": (signal > 0.4).astype(int),
        "three": np.digitize(signal, [-0.5, 0.8]),
        "labels": np.column_stack([signal > 0, X[:, 3] > 0]).astype(int),
    }[task]


def fitted(name, seed):
    model, task = MODELS[name]
    X, y = synthetic(seed, task, missing=not name.startswith("gb"))
    return clone(model).set_params(random_state=seed).fit(X, y), X


NUMBERS, WORDS = ["size", "count"], ["colour", "shape"]


def mixed_frame(seed, n=150):
    rng = np.random.default_rng(seed)
    numbers, y = synthetic(seed, "number", n=n)
    colour = rng.choice(["red", "green", "blue", "teal", None], n, p=[0.4, 0.3, 0.15, 0.05, 0.1])
    shape = rng.choice(["round", "flat"], n)
    columns = {"colour": colour, "size": numbers[:, 0], "shape": shape}
    X = pd.DataFrame({**columns, "count": rng.integers(5, size=n)})
    return X, y + (colour == "red") * X["count"] + (shape == "flat") - 2 * pd.isna(colour)


def one_hot(**options):
    return prep.OneHotEncoder(handle_unknown="ignore", **options)


def filled(step):
    return make_pipeline(SimpleImputer(add_indicator=True), step)


STEPS = {
    "one-hot": by_column((one_hot(), WORDS), (prep.StandardScaler(), NUMBERS), sparse_threshold=0),
    "sparse one-hot": by_column((one_hot(), WORDS), (SimpleImputer(), NUMBERS), sparse_threshold=1),
    "dropped and rare levels": by_column(
        (prep.OneHotEncoder(drop="first", min_frequency=25), WORDS),
        remainder="passthrough",
        sparse_threshold=0,
    ),
    "ordinal": by_column((prep.OrdinalEncoder(), [2, 0]), remainder=prep.MinMaxScaler()),
    "target": by_column(
        (prep.TargetEncoder(target_type="continuous"), WORDS),
        (filled(prep.RobustScaler()), NUMBERS),
    ),
    "a column used thrice": by_column(
        (filled(prep.KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform")), ["size"]),
        (make_union(prep.PowerTransformer(), MissingIndicator()), NUMBERS),
        (prep.SplineTransformer(n_knots=3), ["count"]),
        (prep.StandardScaler(), []),
    ),
    "frames all the way": make_pipeline(
        prep.FunctionTransformer(),
        by_column(
            (SimpleImputer(strategy="most_frequent"), lambda X: WORDS),
            remainder="passthrough",
            verbose_feature_names_out=False,
        ),
        by_column((SimpleImputer(), NUMBERS), (one_hot(sparse_output=False), WORDS)),
        SelectKBest(f_regression, k=4),
        prep.QuantileTransformer(n_quantiles=20),
    ).set_output(transform="pandas"),
}
LAST = {"forest": RandomForestRegressor(3), "hgb": HGBR(), "xgb": XGBR(), "lgb": LGBR()}


def fit(steps, last, X, y):
    return make_pipeline(clone(STEPS[steps]), clone(LAST[last]).set_params(random_state=0)).fit(
        X, y
    )
