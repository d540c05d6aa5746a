import contextlib

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost

import pdlime_widgets as pw

_rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "log_years": np.log(_rng.uniform(0.2, 3, 150)),
        "a": _rng.normal(size=150),
        "b": _rng.normal(size=150),
    }
)
FEATURES = X[["a", "b"]]
CLAIMS = _rng.poisson(np.exp(X.log_years + 0.5 * X.a))
GLM = smf.glm("y ~ a + b", X.assign(y=CLAIMS), offset=X.log_years, family=sm.families.Poisson())
GLM = GLM.fit()


def booster(table):
    model = xgboost.XGBRegressor(objective="count:poisson", n_estimators=4, max_depth=2)
    return model.fit(table, CLAIMS, base_margin=X.log_years)


def formula(rows):
    return np.exp(GLM.params @ [1, rows["a"], rows["b"]] + rows["log_years"])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
@pytest.mark.parametrize("columns", [["a", "b"], list(X)])
def test_a_named_offset_gives_the_librarys_own_mean_prediction(convert, columns):
    model = booster(convert(X[columns]))
    engine = pw.PartialDependence(model, convert(X), offset="log_years", feature_names=list(X))
    own = model.predict(convert(X[columns].assign(a=1.0)), base_margin=X.log_years)
    assert engine.at("a", 1.0) == pytest.approx(own.mean(), rel=1e-5)
    assert set(engine.importance().feature) == set(columns)


NEW = X[:1].assign(log_years=2.0, a=0.3)


@pytest.mark.parametrize("row", [NEW, NEW.iloc[0], NEW.iloc[0].to_dict(), NEW.iloc[0].tolist()])
def test_a_new_row_brings_its_own_offset(row):
    explanation = pw.TabularLime(GLM, X, offset="log_years").explain(row)
    assert explanation.prediction == pytest.approx(formula(NEW.iloc[0]))
    assert set(explanation.features) == {"a", "b"}


def test_each_row_of_a_new_table_brings_its_own_offset():
    new = X[:3].assign(log_years=[0.0, 1.0, 2.0])
    engine = pw.TabularLime(GLM, X, offset="log_years", kernel="shapley", background=X[:9])
    expected = [formula(row) for _, row in new.iterrows()]
    np.testing.assert_allclose(engine.summarize(new).predictions, expected)
    np.testing.assert_allclose([one.prediction for one in engine.explain_many(new)], expected)
    with pytest.raises(pw.InputError, match="Give it a value for 'log_years'"):
        engine.explain(FEATURES[:1])


def test_beside_its_exposure_a_named_offset_gives_rates_for_new_rows_too():
    engine = pw.TabularLime(GLM, X, offset="log_years", exposure=np.exp(X.log_years))
    rate = formula(NEW.iloc[0].to_dict() | {"log_years": 0})
    assert engine.explain(NEW).prediction == pytest.approx(rate)


def test_widgets_comparisons_and_counterfactuals_take_a_named_offset():
    light = lightgbm.LGBMRegressor(objective="poisson", n_estimators=3, verbose=-1)
    models = {"glm": GLM, "trees": light.fit(FEATURES, CLAIMS, init_score=X.log_years)}
    named = pw.Comparison(models, X, offset="log_years").curve("a")
    given = pw.Comparison(models, FEATURES, offset=X.log_years).curve("a")
    own = {name: {"model": model, "offset": "log_years"} for name, model in models.items()}
    for result in (named, pw.Comparison(own, X).curve("a")):
        pd.testing.assert_frame_equal(result.to_frame(), given.to_frame())
    found = pw.Counterfactuals(GLM, X, offset="log_years").find(NEW, goal=(None, 5), n=1)
    assert found.predictions[0] == pytest.approx(formula(NEW.iloc[0].to_dict() | found.changes[0]))
    with contextlib.closing(pw.explore(GLM, X, CLAIMS, offset="log_years", instance=4)) as explorer:
        assert explorer.prediction == pytest.approx(formula(X.iloc[4]))
    with contextlib.closing(pw.compare(models, X, offset="log_years", feature="a")) as widget:
        assert widget.feature == "a"


def test_a_misspelled_offset_is_offered_the_right_name():
    with pytest.raises(pw.InputError, match="Did you mean 'log_years'"):
        pw.PartialDependence(GLM, X, offset="log_year")
