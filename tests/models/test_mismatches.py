import contextlib
import pickle

import category_encoders
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

import pdlime_widgets as pw
from tests.widgets.screens import of_kind

N = 120
_rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "income": _rng.uniform(20, 80, N).round(),
        "job": np.resize(["fixed", "free", "part"], N),
        "age": _rng.integers(20, 70, N),
    }
)
Y = X.income + 30 * (X.job == "fixed") + 0.1 * X.age
PADDED = X.assign(job=X.job.replace("fixed", " fixed"))
ROW = X.iloc[0].to_dict()


def encoding(encoder=None, columns=("job",)):
    encoder = OneHotEncoder(handle_unknown="ignore") if encoder is None else encoder
    parts = make_column_transformer((encoder, list(columns)), remainder=SimpleImputer())
    return make_pipeline(parts, Ridge())


MODEL = encoding().fit(X, Y)


def said(result, code):
    return [notice.message for notice in result.notices if notice.code == code]


def results_for_rows(model, table, row):
    lime, shapley = (pw.TabularLime(model, table, kernel=k) for k in ("exponential", "shapley"))
    search = pw.Counterfactuals(model, table)
    return [
        lime.explain(row),
        shapley.explain(row),
        shapley.summarize([row]),
        search.find(row, goal=(None, 40), n=1, max_changes=1),
        search.find_many([row], goal=(None, 40), n=1, max_changes=1),
    ]


def every_result(model, table):
    engine = pw.PartialDependence(model, table, y=Y)
    return [
        *engine.curves().values(),
        engine.ale("age"),
        engine.surface("age", "job"),
        engine.observed("age"),
        engine.curves_by("age", "job"),
        *results_for_rows(model, table, 0),
    ]


@pytest.mark.parametrize(
    ("table", "kind", "words"),
    [
        (X.assign(income=np.nan), "empty column", "income is missing in every row"),
        (PADDED, "unseen level", "In 33% of the rows, job has a level that the model never saw"),
    ],
)
def test_a_fault_of_x_is_named_once_on_every_result_and_is_the_first_finding(table, kind, words):
    for result in every_result(MODEL, table):
        (message,) = said(result, kind.replace(" ", "_"))
        assert words in message
    first = pw.PartialDependence(MODEL, table).findings().iloc[0]
    assert (first.kind, first.features) == (kind, ("income" if "income" in words else "job",))
    assert words in first.sentence


def test_data_that_suits_the_model_gets_none_of_these_notices():
    results = [*every_result(MODEL, X), *results_for_rows(MODEL, X, ROW | {"age": 75})]
    codes = {notice.code for result in results for notice in result.notices}
    assert codes.isdisjoint({"empty_column", "unseen_level", "out_of_range"})


def with_categories(table):
    return table.astype({"job": "category"})


_IGNORING = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
_IMPUTING = make_pipeline(
    SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
)
ENCODINGS = {
    "ordinal": (encoding(_IGNORING), pd.DataFrame),
    "after an imputer": (encoding(_IMPUTING), pd.DataFrame),
    "array": (encoding(_IMPUTING, [1]), pd.DataFrame.to_numpy),
    "polars": (encoding(), pl.from_pandas),
    "search": (GridSearchCV(encoding(), {"ridge__alpha": [1]}, cv=2), pd.DataFrame),
    "vote": (VotingRegressor([("a", encoding())]), pd.DataFrame),
    "target transform": (TransformedTargetRegressor(encoding()), pd.DataFrame),
    "category_encoders": (make_pipeline(category_encoders.TargetEncoder(), Ridge()), pd.DataFrame),
    "histogram": (HistGradientBoostingRegressor(max_iter=3), with_categories),
    "lightgbm": (lightgbm.LGBMRegressor(n_estimators=2, verbose=-1), with_categories),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_each_encoder_tells_its_unseen_levels_and_the_known_spelling(name):
    model, convert = ENCODINGS[name]
    model.fit(convert(X), Y)
    clean, padded = (
        pw.PartialDependence(model, convert(table), feature_names=list(X)).curve(2)
        for table in (X, PADDED)
    )
    assert not said(clean, "unseen_level")
    (message,) = said(padded, "unseen_level")
    assert all(words in message for words in ("job", "(“ fixed”)", "such as “fixed”"))


def test_levels_that_a_step_tidies_before_the_encoder_are_not_unseen():
    strip = FunctionTransformer(lambda table: table.assign(job=table.job.str.strip()))
    model = make_pipeline(strip, encoding()).fit(X, Y)
    assert not said(pw.PartialDependence(model, PADDED).curve("job"), "unseen_level")
    other = X.assign(job=X.job.replace("part", "none"))
    assert "“none”" in said(pw.PartialDependence(model, other).curve("job"), "unseen_level")[0]


def test_a_function_is_asked_about_padded_levels_and_is_doubted_only_if_it_lacks_them():
    for fitted_on, expected in ((X, 1), (PADDED, 0)):
        model = encoding().fit(fitted_on, Y)
        curve = pw.PartialDependence(lambda rows, m=model: m.predict(rows), PADDED).curve("age")
        assert len(said(curve, "unseen_level")) == expected


def test_a_new_rows_number_in_an_empty_column_is_no_new_level():
    explanation = pw.TabularLime(MODEL, X.assign(income=np.nan)).explain(ROW)
    assert said(explanation, "empty_column")
    assert not said(explanation, "unseen_level")


def test_a_rare_unseen_level_is_said_only_on_its_own_column_and_is_not_named():
    engine = pw.PartialDependence(MODEL, X.assign(job=["judge", *X.job[1:]]))
    (message,) = said(engine.curve("job"), "unseen_level")
    assert "judge" not in message
    assert not said(engine.curve("age"), "unseen_level")
    assert "unseen level" not in set(engine.findings().kind)


def test_fitting_again_on_the_new_levels_ends_the_notice():
    model = encoding().fit(X, Y)
    engine = pw.PartialDependence(model, PADDED)
    assert said(pickle.loads(pickle.dumps(engine.curve("job"))), "unseen_level")
    model.fit(PADDED, Y)
    assert not said(engine.curve("job"), "unseen_level")


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"income": 50_000}, "out_of_range", f"income = 50,000: it runs from {X.income.min():.0f}"),
        ({"age": -40}, "out_of_range", "age = -40"),
        ({"job": "Fixed"}, "unseen_level", "The model never saw job = “Fixed”"),
    ],
)
def test_a_fault_of_a_new_row_is_named_on_each_result_for_that_row(change, code, words):
    for result in results_for_rows(MODEL, X, ROW | change):
        (message,) = said(result, code)
        assert words in message


def test_a_level_that_x_lacks_is_doubted_only_if_no_encoder_knows_it():
    some, row = X[X.job != "free"], ROW | {"job": "free"}
    assert not said(pw.TabularLime(MODEL, some).explain(row), "unseen_level")
    unreadable = pw.TabularLime(lambda table: MODEL.predict(table), some)
    assert "No row of X has job = “free”" in said(unreadable.explain(row), "unseen_level")[0]


def test_a_summary_counts_its_rows_that_lie_far_outside_in_a_date():
    dated = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30), "a": np.arange(30.0)})
    new = dated[:4].assign(day=pd.to_datetime(["2020-01-05", "2031-01-01", None, "1999-01-01"]))
    summary = pw.TabularLime(lambda table: table.a, dated, kernel="shapley").summarize(new)
    (message,) = said(summary, "out_of_range")
    assert "day = 2031-01-01" in message
    assert "2 rows" in message


def test_the_explorer_shows_each_fault_once():
    with contextlib.closing(pw.explore(MODEL, PADDED, edits={"income": 9000})) as explorer:
        blocks = of_kind("notices", *explorer.link.view.screen.values())
    codes = [item["code"] for block in blocks for item in block["items"]]
    assert (codes.count("unseen_level"), codes.count("out_of_range")) == (1, 1)
