import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import OneHotEncoder

import pdlime_widgets as pw
from tests import cases
from tests.definitions import codes, weights_of
from tests.fitted import penguins


def total(X):
    return np.asarray(X.sum(axis=1)).ravel()


@pytest.mark.parametrize("name", cases.COLUMNS)
def test_every_kind_of_column_reaches_the_model_in_its_own_dtype(name):
    model, X, _ = cases.column_case(name)
    before = copy.deepcopy(X)
    engine = pw.PartialDependence(model, X)
    curve = engine.curve("c", ice=True)
    own = {cases.cell_score(cell) for cell in X["c"].to_list()}
    found = np.round(curve.average - X["other"].mean(), 9)
    assert set(found) <= own if len(curve.grid) < 50 else len(set(found)) > 1
    assert engine.at("c", curve.grid[-1]) == pytest.approx(curve.average[-1])
    assert engine.surface("other", "c").average.shape[0] == 30
    assert np.isfinite(engine.ale("c").average).all()
    assert np.isfinite(engine.curve("other", move_with=["c"]).average).all()
    assert np.isfinite(engine.curve("c", move_with=["other"]).average).all()
    assert engine.interactions().h2[0] == 0
    for sampling in ("local", "bins", "gaussian"):
        lime = pw.TabularLime(model, X, sampling=sampling, n_samples=200)
        by_position, by_row = lime.explain(1), lime.explain(X[1:2])
        assert by_position.prediction == pytest.approx(model(X)[1])
        assert by_row.as_list() == by_position.as_list()
    assert X.equals(before)


@pytest.mark.parametrize("name", [n for n in cases.COLUMNS if "with" in n and "dates" not in n])
def test_missing_is_a_categorys_last_level(name):
    curve = pw.PartialDependence(*cases.column_case(name)[:2]).curve("c")
    assert curve.grid.tolist() == ["a", "c", None]
    assert curve.missing is None


@pytest.mark.parametrize("missing", [None, np.nan])
def test_an_encoder_gets_the_kind_of_missing_value_that_it_was_fitted_on(missing):
    X = pd.DataFrame({"c": pd.Series(["a", missing, "b"], dtype=object)})
    encoder = OneHotEncoder(sparse_output=False).fit(X)
    curve = pw.PartialDependence(lambda X: encoder.transform(X) @ [1, 2, 3], X).curve("c")
    assert curve.average.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "name", ["missing", "nullable integers", "polars integers", "missing dates"]
)
def test_a_missing_number_is_kept_beside_the_grid(name):
    model, X, _ = cases.column_case(name)
    engine = pw.PartialDependence(model, X)
    curve = engine.curve("c")
    assert not pd.isna(curve.grid).any()
    assert curve.missing == pytest.approx(X["other"].mean()) == engine.at("c", None)


@pytest.mark.parametrize("name", ["constant", "all missing", "all None"])
def test_a_column_that_never_varies_has_one_point_and_no_weight(name):
    model, X, _ = cases.column_case(name)
    assert len(pw.PartialDependence(model, X).curve("c").grid) == 1
    for sampling in ("local", "bins", "gaussian"):
        assert weights_of(pw.TabularLime(model, X, sampling=sampling).explain(0))["c"] == 0


def test_a_fraction_in_an_integer_column_is_never_truncated():
    for X in (pd.DataFrame({"n": [1, 2]}), pl.DataFrame({"n": [1, 2]}), np.array([[1], [2]])):
        engine = pw.PartialDependence(lambda X: np.asarray(X)[:, 0] * 2, X, feature_names=["n"])
        assert engine.at("n", 1.25) == 2.5
    assert pw.PartialDependence(total, np.ones((2, 1), dtype=np.int8)).at(0, 300) == 300


def test_polars_and_pandas_give_the_same_answers_through_a_pipeline():
    model, X, _ = penguins()
    X = X.dropna()

    def through_pandas(batch):
        return model.predict_proba(batch.to_pandas())

    ours, theirs = (through_pandas, pl.from_pandas(X)), (model.predict_proba, X)
    for feature in ("island", "body_mass_g"):
        a, b = (pw.PartialDependence(*pair).curve(feature).average for pair in (ours, theirs))
        np.testing.assert_allclose(a, b)
    a, b = (pw.TabularLime(*pair).explain(3).weights for pair in (ours, theirs))
    np.testing.assert_allclose(a, b)


@pytest.mark.parametrize("make", [sp.csr_matrix, sp.csc_array, sp.coo_matrix])
def test_a_sparse_matrix_stays_sparse_and_a_zero_still_gets_its_weight(make):
    dense = cases.case("sparse").X.toarray()

    def model(batch):
        assert type(batch) is make
        return 3 * batch.tocsc()[:, [4]].toarray().ravel()

    curve = pw.PartialDependence(model, make(dense)).curve(4)
    np.testing.assert_allclose(curve.average, 3 * curve.grid)
    lime = pw.TabularLime(model, make(dense))
    found = lime.explain(0)
    assert found.features[0] == 4
    assert found.weights[0] == pytest.approx(-3 * dense[:, 4].mean(), rel=0.1)
    assert lime.explain(make(dense[:1])).as_list() == found.as_list()


@pytest.mark.parametrize("name", ["string index", "repeated index", "shuffled index"])
def test_an_integer_instance_is_a_position_whatever_the_index(name):
    model, X, _ = cases.case(name)
    assert pw.TabularLime(model, X).explain(3).prediction == pytest.approx(
        model.predict_proba(X)[3, 1]
    )


@pytest.mark.parametrize("name", cases.MODELS)
def test_engines_and_results_work_and_pickle_on_every_model(name):
    model, X, y = cases.case(name)
    engine, lime = pw.PartialDependence(model, X, y=y), pw.TabularLime(model, X, y=y)
    curve, explanation = next(iter(engine.curves().values())), lime.explain(0)
    assert np.isfinite([*curve.average, *explanation.weights, explanation.score]).all()
    assert pickle.loads(pickle.dumps(curve)).to_frame().equals(curve.to_frame())
    if hasattr(model, "fit"):
        assert pickle.loads(pickle.dumps(lime)).explain(0).as_list() == explanation.as_list()
        again = pickle.loads(pickle.dumps(engine)).curve(curve.feature)
        np.testing.assert_array_equal(again.average, curve.average)


def test_a_model_that_scribbles_on_its_input_cannot_change_x():
    X = np.arange(6.0).reshape(3, 2)

    def model(batch):
        batch *= 0
        return batch[:, 0]

    pw.PartialDependence(model, X).curves()
    pw.TabularLime(model, X).explain(0)
    np.testing.assert_array_equal(X, np.arange(6.0).reshape(3, 2))


def test_numbers_can_be_declared_categories_and_arrays_can_be_named():
    X = np.column_stack([np.arange(300) % 100, np.arange(300)])
    engine = pw.PartialDependence(total, X, feature_names=["code", "n"], categorical=["code"])
    assert "sparse" in codes(engine.curve("code"))
    assert engine.curve(1).feature == "n"
    with pytest.raises(pw.InputError, match=r"no level 0\.5"):
        engine.at("code", 0.5)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.arange(3), "reshape"),
        (np.empty((0, 2)), "at least one"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is called 'a'"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        ("data.csv", "not a table"),
        ([[1, 2], [3]], "differ in length"),
    ],
)
def test_what_is_no_table_is_refused_with_the_remedy(X, message):
    with pytest.raises(pw.InputError, match=message):
        pw.PartialDependence(total, X)


def test_a_new_row_may_be_a_dict_a_series_or_a_frame_in_any_column_order():
    model, X, _ = penguins()
    lime = pw.TabularLime(model, X, n_samples=100)
    expected = lime.explain(3).as_list()
    for row in (X.iloc[3], X.iloc[3].to_dict(), X.iloc[[3], ::-1], X.iloc[3].tolist()):
        assert lime.explain(row).as_list() == expected


@pytest.mark.parametrize(
    ("instance", "message"),
    [
        (344, "0 to 343"),
        ("id3", "not an instance"),
        ({"sex": "male"}, "has no 'island'"),
        ([1], "1 values"),
        (True, "not an instance"),
    ],
)
def test_a_bad_instance_is_named(instance, message):
    with pytest.raises(pw.InputError, match=message):
        pw.TabularLime(*penguins()[:2]).explain(instance)
