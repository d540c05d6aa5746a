import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

import pdlime_widgets as pw
from tests.definitions import codes, ice_by_loop, weights_of
from tests.models.headers import header
from tests.widgets.screens import words

RNG = np.random.default_rng(0)
RAW = pd.DataFrame(
    {
        "size": RNG.normal(size=120),
        "shop": pd.Categorical(RNG.choice(["east", "north", "west"], 120)),
        "pay_by": pd.Categorical(RNG.choice(["card", "cash", "gift_card"], 120)),
    }
)
Y = RAW["size"] * (RAW.pay_by == "cash") + 10 * RAW.shop.cat.codes
DUMMIES = pd.get_dummies(RAW)
FOREST = RandomForestRegressor(5, random_state=0).fit(DUMMIES, Y)


@given(st.booleans(), st.sampled_from([bool, int, float]), st.sampled_from(["model", "trees"]))
def test_dummies_act_as_the_category_that_they_encode(drop_first, dtype, method):
    def encode(rows):
        return pd.get_dummies(rows, drop_first=drop_first, dtype=dtype)

    def on_raw(rows):
        return model.predict(encode(rows))

    model = RandomForestRegressor(2, random_state=0).fit(encode(RAW), Y)
    engine = pw.PartialDependence(model, encode(RAW), one_hot="auto", method=method)
    curve, levels = engine.curve("shop", ice=True), ["east", "north", "west"]
    assert list(curve.grid) == (["(other)", *levels[1:]] if drop_first else levels)
    np.testing.assert_allclose(curve.ice, ice_by_loop(on_raw, RAW, "shop", levels))
    assert set(engine.importance().feature) == set(RAW)


@pytest.mark.parametrize("method", ["model", "trees"])
@pytest.mark.parametrize("sampling", ["local", "bins"])
def test_lime_gives_a_set_one_weight(method, sampling):
    options = {"sampling": sampling, "n_samples": 8_000}
    lime = pw.TabularLime(FOREST, DUMMIES, one_hot="auto", method=method, **options)
    raw = pw.TabularLime(lambda rows: FOREST.predict(pd.get_dummies(rows)), RAW, **options)
    assert weights_of(lime.explain(4)) == pytest.approx(weights_of(raw.explain(4)), abs=0.4)
    assert weights_of(lime.explain(DUMMIES.iloc[4])) == pytest.approx(weights_of(lime.explain(4)))


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_matrix, pl.from_pandas])
def test_every_container_gets_rows_in_one_level(convert):
    def model(rows):
        rows = rows.toarray() if sp.issparse(rows) else np.asarray(rows)
        assert (rows[:, 1:4].sum(axis=1) == 1).all()
        return rows[:, 1:4] @ [1, 2, 4]

    options = {"one_hot": "auto", "feature_names": list(DUMMIES)}
    table = convert(DUMMIES.astype(float))
    assert list(pw.PartialDependence(model, table, **options).curve("shop").average) == [1, 2, 4]
    assert pw.TabularLime(model, table, **options).explain(0).features[0] == "shop"


@pytest.mark.parametrize("separator", ["_", "__", "=", "."])
def test_the_usual_separators_mark_a_prefix(separator):
    table = pd.get_dummies(RAW, prefix_sep=separator)
    engine = pw.PartialDependence(lambda rows: rows["size"], table, one_hot="auto")
    assert list(engine.curve("pay_by").grid) == ["card", "cash", "gift_card"]


def test_engines_say_when_they_split_a_set():
    engine = pw.PartialDependence(FOREST, DUMMIES)
    assert "one_hot" in codes(engine.curve("shop_west"))
    assert "one_hot" not in codes(engine.curve("size"))
    assert "one_hot" in codes(pw.TabularLime(FOREST, DUMMIES).explain(0))


def test_a_set_can_be_named_and_flags_that_can_meet_are_no_set():
    table = DUMMIES.assign(has_car=RNG.random(120) < 0.5, has_dog=RNG.random(120) < 0.5)

    def features(one_hot):
        engine = pw.PartialDependence(lambda rows: rows["size"], table, one_hot=one_hot)
        return set(engine.curves())

    assert features("auto") == {*RAW, "has_car", "has_dog"}
    assert features({"where": ["shop_east", "shop_west"]}) == {*table, "where"} - {
        "shop_east",
        "shop_west",
    }
    for one_hot, message in [
        ({"has": ["has_car", "has_dog"]}, "has both"),
        ({"odd": ["size", "has_dog"]}, "other than 0 and 1"),
        ({"size": ["shop_east"]}, "Rename"),
        (True, "one_hot must be"),
    ]:
        with pytest.raises(pw.InputError, match=message):
            features(one_hot)


def test_widgets_merge_sets_and_still_take_a_dummys_name():
    explorer = pw.explore(
        FOREST, DUMMIES, instance=0, feature="shop_west", edits={"pay_by_cash": True}
    )
    assert (explorer.feature, explorer.value, explorer.edits) == (
        "shop",
        "west",
        {"pay_by": "cash"},
    )
    explorer.edits = {"shop": "north"}
    edited = RAW.assign(shop=pd.Categorical(["north"] * 120, RAW.shop.cat.categories))
    assert explorer.prediction == pytest.approx(FOREST.predict(pd.get_dummies(edited))[0])
    assert not any("shop_" in said for said in words(explorer))
    explorer.close()
    assert header(FOREST, DUMMIES)[0].endswith("7 columns; shop and pay_by one-hot")


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([20, 20, 20], "not b or c"),
        ([20, 20, 20, 20, 20, 20], "not b, c or 3 others"),
        ([20, 2, 20], "not c or 1 other"),
        ([20, 2, 2], "none of the named levels"),
    ],
)
def test_a_dropped_level_reads_as_what_it_is_not_and_names_no_rare_level(counts, expected):
    shops = pd.DataFrame({"shop": np.repeat(list("abcdef")[: len(counts)], counts)})
    X, options = pd.get_dummies(shops, drop_first=True), {"one_hot": "auto"}
    curve = pw.PartialDependence(lambda X: 1.0 * X.shop_b, X, **options).curve("shop")
    assert pickle.loads(pickle.dumps(curve.axis)).labels[0] == expected
    lime = pw.TabularLime(lambda X: 1.0 * X.shop_b, X, **options)
    assert lime.explain(0).labels == (f"shop = {expected}",)
