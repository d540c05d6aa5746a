"""Every kind of category column gives what the same column of strings does."""

import contextlib
import io

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import pdlime_widgets as pw

_rng = np.random.default_rng(0)
PRICES = {"north": 1.0, "east": 4.0, "west": 9.0, "south": 16.0}
ALL = pd.DataFrame({"zone": np.resize(list(PRICES), 160), "size": _rng.uniform(1, 2, 160)})
X = ALL[ALL.zone.isin(["north", "west"])].reset_index(drop=True)
NEW = ALL[ALL.zone == "south"][:3].reset_index(drop=True)
BACKGROUND = ALL[ALL.zone.isin(["east", "west"])][:8].reset_index(drop=True)


def price(table):
    zones = pa.table(table)["zone"].to_pylist()
    return np.array([PRICES.get(zone, -5) for zone in zones]) * np.asarray(table["size"], float)


def category(table):
    return table.astype({"zone": "category"})


def parquet(table):
    file = io.BytesIO()
    category(table).to_parquet(file)
    return pd.read_parquet(file, dtype_backend="pyarrow")


def enum(table):
    return pl.from_pandas(table).cast({"zone": pl.Enum(sorted(table.zone.dropna().unique()))})


KINDS = {
    "category": category,
    "ordered": lambda table: table.astype({"zone": pd.CategoricalDtype(ordered=True)}),
    "parquet": parquet,
    "enum": enum,
    "arrow": lambda table: pa.table(category(table)),
}


def shapley_values(model, row, background):
    """The closed form for two features."""
    own, drawn = model(row).item(), model(background).mean()
    zone, size = (model(background.assign(**{n: row[n].iloc[0]})).mean() for n in ("zone", "size"))
    return [(zone - drawn + own - size) / 2, (size - drawn + own - zone) / 2]


@pytest.mark.parametrize("kind", KINDS)
def test_levels_that_only_the_background_or_a_new_row_has_reach_the_model_as_a_category(kind):
    convert, types = KINDS[kind], set()

    def model(table):
        types.add(pa.types.is_dictionary(pa.table(table)["zone"].type))
        return price(table)

    engine = pw.TabularLime(model, convert(X), kernel="shapley", background=convert(BACKGROUND))
    expected = [shapley_values(price, NEW[i : i + 1], BACKGROUND) for i in range(len(NEW))]
    for rows in (convert(NEW), NEW.to_dict("records")):
        np.testing.assert_allclose(engine.summarize(rows).weights[["zone", "size"]], expected)
    row = NEW.iloc[0].to_dict()
    local, of_strings = (pw.TabularLime(model, convert(X)), pw.TabularLime(price, X))
    np.testing.assert_allclose(local.explain(row).weights, of_strings.explain(row).weights)
    found = pw.Counterfactuals(model, convert(X)).find(row, goal=(None, 2), n=1)
    assert found.changes == [{"zone": "north"}]
    assert types == {True}


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(n_estimators=5, min_child_samples=3, verbose=-1),
        HistGradientBoostingRegressor(max_iter=5),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["zone"]), remainder="passthrough"), Ridge()
        ),
    ],
    ids=["lightgbm", "histogram", "pipeline"],
)
def test_a_model_that_is_read_gives_its_own_numbers_for_levels_that_x_lacks(model):
    model.fit(category(ALL), price(ALL))
    engine = pw.TabularLime(model, category(X), kernel="shapley", background=category(BACKGROUND))
    expected = shapley_values(lambda table: model.predict(category(table)), NEW[:1], BACKGROUND)
    summary = engine.summarize(category(NEW[:1]))
    assert summary.method != "model"
    np.testing.assert_allclose(summary.weights[["zone", "size"]], [expected])
    prediction = pw.TabularLime(model, category(X)).explain(NEW.iloc[0]).prediction
    assert prediction == pytest.approx(model.predict(category(NEW[:1]))[0])


def test_a_new_level_leaves_the_codes_of_the_others_as_they_are():
    table = X.astype({"zone": pd.CategoricalDtype(["west", "north"])})
    engine = pw.TabularLime(lambda rows: rows.zone.cat.codes, table, kernel="shapley")
    rows = pd.DataFrame({"zone": pd.Categorical(["north", "west", "east"]), "size": 1.0})
    assert engine.summarize(rows).predictions.tolist() == [1, 0, 2]


def test_a_value_of_another_type_is_no_new_level():
    table = X.assign(size=pd.cut(X["size"], 3))
    with pytest.raises(pw.InputError, match=r"size has no level 1\.5"):
        pw.TabularLime(lambda rows: rows["size"].cat.codes, table).explain(["west", 1.5])


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_an_arrow_category_with_missing_values_is_a_category_in_every_engine(kind):
    strings = ALL.assign(zone=ALL.zone.where(ALL.index % 7 > 0))
    y = price(strings) + _rng.normal(size=len(strings))

    def answers(table):
        engine = pw.PartialDependence(price, table, y=y)
        with contextlib.closing(pw.explore(price, table, edits={"zone": "east"})) as explorer:
            return [
                engine.curve("zone").average,
                engine.observed("zone").observed,
                engine.surface("zone", "size").average,
                engine.interactions().h2,
                engine.curves_by("size", "zone").curves["east"].average,
                pw.TabularLime(price, table, sampling="bins").explain(7).weights,
                explorer.explanation.weights,
            ]

    for found, expected in zip(answers(KINDS[kind](strings)), answers(strings), strict=True):
        np.testing.assert_allclose(found, expected)


def test_an_arrow_category_keeps_its_order_and_serves_as_labels():
    order = pd.CategoricalDtype(list(PRICES), ordered=True)
    table = parquet(ALL.astype({"zone": order}))
    engine = pw.PartialDependence(price, table)
    assert engine.curve("zone").grid.tolist() == list(PRICES)
    assert list(engine.curves_by("size", table.zone).curves) == list(PRICES)
