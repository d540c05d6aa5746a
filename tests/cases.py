"""Synthetic inputs that break the usual tools, shared by the engines' and the widgets' tests."""

import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse as sp
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.svm import LinearSVC

N = 80
AWKWARD_NAMES = [
    '<b>x</b> & "y"',
    "</script>",
    "$5 to $10",
    "w" * 30 + "_" + "n" * 29,
    "一日の通話時間",
]


class Case(NamedTuple):
    model: Any
    X: Any
    y: Any = None


def rng():
    return np.random.default_rng(0)


def _cycle(*values):
    return [values[i % len(values)] for i in range(N)]


_DAYS = pd.date_range("2021-03-01", periods=N, freq="3D")

COLUMNS = {
    "strings": pd.Series(_cycle("a", "b", "c")),
    "objects with None": pd.Series(_cycle("a", None, "c"), dtype=object),
    "objects with NaN": pd.Series(_cycle("a", np.nan, "c"), dtype=object),
    "strings with NA": pd.Series(_cycle("a", pd.NA, "c"), dtype="string"),
    "mixed objects": pd.Series(_cycle("a", 1, 2.5), dtype=object),
    "category": pd.Series(pd.Categorical(_cycle("a", None, "c"), ["z", "c", "a"])),
    "ordered": pd.Series(pd.Categorical(_cycle("low", "high"), ["low", "high"], ordered=True)),
    "intervals": pd.Series(pd.cut(np.arange(N), 3)),
    "boolean": pd.Series(_cycle(True, False)),
    "nullable boolean": pd.Series(_cycle(True, False, None), dtype="boolean"),
    "integers": pd.Series(np.arange(N) * 3, dtype="int16"),
    "huge integers": pd.Series(np.array(_cycle(1, 2, 3)) + 2**60),
    "nullable integers": pd.Series([None, *range(N - 1)], dtype="Int64"),
    "arrow integers": pd.Series([None, *range(N - 1)], dtype="int64[pyarrow]"),
    "arrow strings": pd.Series(_cycle("a", None, "c"), dtype=pd.ArrowDtype(pa.string())),
    "arrow floats": pd.Series(_cycle(0.5, None, 2.5), dtype="double[pyarrow]"),
    "float32": pd.Series(rng().normal(size=N), dtype="float32"),
    "missing": pd.Series(np.where(np.arange(N) % 7 == 1, np.nan, rng().normal(size=N))),
    "infinities": pd.Series([1.5, np.inf, *rng().normal(size=N - 2)]),
    "decimals": pd.Series(_cycle(Decimal("1.5"), Decimal("2.25"))),
    "dates": pd.Series(_DAYS),
    "missing dates": pd.Series(_DAYS).where(np.arange(N) % 9 != 1),
    "zoned dates": pd.Series(_DAYS.tz_localize("Europe/Paris")),
    "few zoned dates": pd.Series(_cycle(*_DAYS[:3].tz_localize("Asia/Tokyo"), None)),
    "python dates": pd.Series(_DAYS.date),
    "durations": pd.Series(pd.to_timedelta(np.arange(N), unit="h")),
    "mostly zeros": pd.Series([0.0] * (N - 2) + [5.5, 70.0]),
    "tiny": pd.Series(rng().uniform(1e-10, 2e-10, N)),
    "outlier": pd.Series([*_cycle(0, 1, 2)[1:], 10_000]),
    "constant": pd.Series([7.0] * N),
    "all missing": pd.Series([np.nan] * N),
    "all None": pd.Series([None] * N),
    "polars strings": pl.Series(_cycle("a", None, "c")),
    "polars categorical": pl.Series(_cycle("a", None, "c"), dtype=pl.Categorical),
    "polars enum": pl.Series(_cycle("low", "high"), dtype=pl.Enum(["low", "high"])),
    "polars boolean": pl.Series(_cycle(True, False, None)),
    "polars integers": pl.Series([None, *range(N - 1)], dtype=pl.Int32),
    "polars floats": pl.Series(_cycle(0.5, None, 2.5), dtype=pl.Float32),
    "polars dates": pl.Series(
        [datetime.date(2020, 1, 1) + datetime.timedelta(i) for i in range(N)]
    ),
    "polars zoned": pl.Series(_DAYS.to_numpy()).dt.replace_time_zone("Asia/Tokyo"),
}


def cell_score(cell):
    """A number that differs between cells, and is 0 for a missing value."""
    return 0.0 if pd.isna(cell) else 1 + sum(str(cell).encode()) % 11


def column_case(name):
    """A table with this column as "c", and a model that insists on its container and dtypes."""
    column, other = COLUMNS[name], rng().normal(size=N)
    X = (pl if isinstance(column, pl.Series) else pd).DataFrame({"c": column, "other": other})

    def model(batch):
        assert type(batch) is type(X)
        assert list(batch.columns) == ["c", "other"]
        assert list(batch.dtypes) == list(X.dtypes)
        return (
            np.array([cell_score(cell) for cell in batch["c"].to_list()])
            + batch["other"].to_numpy()
        )

    return Case(model, X)


def _numbers(n=N, d=3):
    return rng().normal(size=(n, d))


def _fitted(model, y, X=None):
    X = _numbers() if X is None else X
    return Case(model.fit(X, y), X, y)


def _binary():
    return (_numbers()[:, 0] > 0).astype(int)


def _three(labels):
    return np.array(labels)[np.digitize(_numbers()[:, 0], [-0.5, 0.5])]


class LabelsOnly:
    classes_ = np.array(["no", "yes"])

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0).astype(int)]


def _sparse():
    X = sp.random(N, 30, density=0.3, format="lil", random_state=0)
    X[0, 4] = 0
    return _fitted(LinearRegression(), 3 * X.toarray()[:, 4], X.tocsr())


def _native_categories():
    X = pd.DataFrame({"c": pd.Categorical(_cycle("a", "b", "c", None)), "x": _numbers()[:, 0]})
    model = HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=5)
    y = (X.c == "a") ^ (X.x > 0)
    return Case(model.fit(X, y, sample_weight=np.arange(N) % 3 + 1), X, y)


def _many_levels():
    levels = [f"L{i}" for i in range(2000)] + [f"L{i}" for i in range(40)] * 20
    X = pd.DataFrame({"c": levels, "x": rng().normal(size=len(levels))})
    return Case(lambda batch: batch.c.str.len() + batch.x, X)


def _indexed(index):
    return _fitted(LogisticRegression(), _binary(), pd.DataFrame(_numbers(), index, list("abc")))


def _awkward_names():
    X = pd.DataFrame(_numbers(d=5), columns=AWKWARD_NAMES)
    y = np.array(AWKWARD_NAMES[:3])[np.digitize(X.sum(axis=1), [-1, 1])]
    return _fitted(LogisticRegression(), y, X)


def _row_sums(X):
    return Case(lambda batch: np.asarray(batch, dtype=float).sum(axis=1), X)


MODELS = {
    "sparse": _sparse,
    "native categories": _native_categories,
    "many levels": _many_levels,
    "string index": lambda: _indexed([f"id{i}" for i in range(N)]),
    "repeated index": lambda: _indexed(_cycle(5, 3)),
    "shuffled index": lambda: _indexed(rng().permutation(N)),
    "awkward names": _awkward_names,
    "one row": lambda: _row_sums(_numbers(1)),
    "two rows": lambda: _row_sums(_numbers(2)),
    "one column": lambda: _row_sums(_numbers(d=1)),
    "object array": lambda: _row_sums(_numbers().astype(object)),
    "arrow table": lambda: Case(
        lambda t: t["a"].to_numpy(), pa.table({"a": _numbers()[:, 0], "b": _cycle("u", "v")})
    ),
    "integer labels": lambda: _fitted(RandomForestClassifier(5, random_state=0), _three([3, 7, 9])),
    "regression": lambda: _fitted(LinearRegression(), 3 * _numbers()[:, 0]),
    "multi-output": lambda: _fitted(LinearRegression(), _numbers()[:, :2] * [3, -2]),
    "multi-label": lambda: _fitted(
        MultiOutputClassifier(LogisticRegression()), (_numbers()[:, :2] > 0) * 1
    ),
    "decision function": lambda: _fitted(LinearSVC(), _binary()),
    "labels only": lambda: Case(LabelsOnly(), _numbers(), LabelsOnly().predict(_numbers())),
    "grid search": lambda: _fitted(
        GridSearchCV(LogisticRegression(), {"C": [1, 9]}, cv=2), _binary()
    ),
    "calibrated": lambda: _fitted(CalibratedClassifierCV(LinearSVC(), cv=2), _binary()),
}

EVERY_CASE = [*COLUMNS, *MODELS]


def case(name):
    return MODELS[name]() if name in MODELS else column_case(name)


class Flaky:
    """A linear model that raises while ``error`` is set."""

    error = None

    def __call__(self, X):
        if self.error is not None:
            raise self.error
        return np.asarray(X, dtype=float) @ np.arange(1, X.shape[1] + 1)
