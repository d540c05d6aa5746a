"""What derived="auto" claims, and what it does not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdlime_widgets as pw
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.derived.search import find_derived
from pdlime_widgets.data.table import Table

CHARGES = {f"total_{t}_charge": {f"total_{t}_minutes"} for t in ("day", "eve", "night", "intl")}
REGIONS = dict(zip("abcdefgh", "xxyyzzzx", strict=True))
FUNCTIONS = {
    "square": ({"age"}, lambda t: t.age**2),
    "decade": ({"age"}, lambda t: t.age // 10),
    "sine": ({"hour"}, lambda t: np.sin(2 * np.pi * t.hour / 24)),
    "rounded cosine": ({"hour"}, lambda t: np.cos(2 * np.pi * t.hour / 24).round(3)),
    "rush hour": ({"hour"}, lambda t: t.hour.isin([7, 8, 17, 18])),
    "logarithm": ({"income"}, lambda t: np.log(t.income)),
    "power": ({"income"}, lambda t: t.income**0.3),
    "parabola": ({"z"}, lambda t: t.z**2),
    "exponential": ({"z"}, lambda t: np.exp(t.z / 2)),
    "smooth": ({"w"}, lambda t: np.tanh(t.w)),
    "hinge": ({"w"}, lambda t: np.maximum(t.w, 0)),
    "tariff": ({"kwh"}, lambda t: np.maximum(0.1 * t.kwh, 0.25 * t.kwh - 45).round(2)),
    "bins": ({"kwh"}, lambda t: pd.cut(t.kwh, [-1, 200, 500, 1000], labels=["s", "m", "l"])),
    "lookup": ({"state"}, lambda t: t.state.map(REGIONS)),
    "month": ({"day"}, lambda t: t.day.dt.month),
    "weekend": ({"day"}, lambda t: t.day.dt.day_of_week >= 5),
    "is missing": ({"score"}, lambda t: t.score.isna()),
    "ratio": ({"debt", "income"}, lambda t: t.debt / t.income),
    "percentage": ({"debt", "income"}, lambda t: (100 * t.debt / t.income).round(1)),
    "body mass": ({"height", "weight"}, lambda t: (t.weight / t.height**2).round(1)),
    "product": ({"z", "w"}, lambda t: t.z * t.w),
    "switched": ({"z", "flag"}, lambda t: t.z * t.flag),
    "difference": ({"debt", "income"}, lambda t: t.income - t.debt),
    "sum with gaps": ({"z", "w", "score"}, lambda t: t.z + t.w + t.score),
}


def synthetic(n, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "hour": rng.integers(0, 24, n),
            "income": rng.lognormal(10, 0.6, n),
            "debt": rng.lognormal(9, 0.8, n),
            "z": rng.normal(size=n),
            "w": rng.normal(size=n),
            "kwh": rng.uniform(0, 900, n).round(1),
            "flag": rng.integers(0, 2, n),
            "state": rng.choice(list(REGIONS), n),
            "height": rng.normal(1.7, 0.1, n).round(2),
            "weight": rng.normal(70, 10, n).round(1),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "score": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
        }
    )


def claims(X):
    table = Table(X)
    derivations = find_derived(table).derivations
    return {table.keys[d.column]: {table.keys[j] for j in d.sources} for d in derivations}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_found_and_holds_on_values_that_x_lacks(name):
    sources, function = FUNCTIONS[name]
    X = synthetic(1_000).assign(new=function)
    assert claims(X) == {"new": sources}

    table, fresh = Table(X), synthetic(300, seed=1)
    table = table.with_derived(find_derived(table))
    fills = {table.position(key): Fill(fresh[key].to_numpy()) for key in sources}
    rows = table.batch(np.arange(300), fills)
    if rows.new.dtype.kind != "f":
        # A value may fall between the nearest ones on either side of a cut.
        assert np.mean(rows.new == function(rows)) > 0.99
    else:
        allowed = {"tariff": 0.0101, "smooth": 2e-3, "power": 1e-5}.get(name, 1e-8)
        np.testing.assert_allclose(rows.new, function(rows), rtol=1e-8, atol=allowed)


def test_many_functions_are_found_side_by_side():
    names = [name for name in FUNCTIONS if name not in ("percentage", "exponential")]
    X = synthetic(1_000).assign(**{f"c{k}": FUNCTIONS[name][1] for k, name in enumerate(names)})
    table = Table(X)
    roots = find_derived(table).roots
    assert {table.keys[j]: {table.keys[i] for i in roots[j]} for j in roots} == {
        f"c{k}": FUNCTIONS[name][0] for k, name in enumerate(names)
    }


@pytest.mark.parametrize("rows", [slice(None), slice(3333), slice(3333, None), slice(100)])
def test_each_charge_follows_its_minutes_in_any_order_of_the_columns(rows):
    X = pw.datasets.load_churn()[0][rows]
    assert claims(X) == claims(X.iloc[:, ::-1]) == CHARGES


def test_two_totals_are_each_found_in_their_own_parts():
    X = pw.datasets.load_churn()[0]
    X = X.assign(bill=X[list(CHARGES)].sum(axis=1), talk=X.filter(like="minutes").sum(axis=1))
    assert claims(X) == CHARGES | {"bill": set(CHARGES), "talk": set().union(*CHARGES.values())}


def test_a_name_tells_which_way_an_invertible_function_goes():
    X = synthetic(300)[["income", "z"]]
    X.insert(0, "log_income", np.log(X.income))
    assert claims(X) == {"log_income": {"income"}}


def test_relations_are_found_among_a_thousand_columns():
    X = np.random.default_rng(0).lognormal(size=(500, 1_000))
    X[:, 500], X[:, 700], X[:, 900] = X[:, 3] ** 2, X[:, 4] / X[:, 9], X[:, 10:13].sum(axis=1)
    assert claims(X) == {500: {3}, 700: {4, 9}, 900: {10, 11, 12}}


def test_nothing_is_claimed_on_200_tables_of_independent_or_correlated_columns():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        n, d = rng.choice([40, 100, 300, 1_000]), rng.integers(3, 15)
        shared = rng.choice([0, 0.5, 0.9, 0.99])
        z = shared**0.5 * rng.normal(size=(n, 1)) + (1 - shared) ** 0.5 * rng.normal(size=(n, d))
        forms = [
            lambda v: v,
            lambda v: v.round(1),
            lambda v: np.exp(v).round(2),
            lambda v: (40 + 10 * v).round().astype(int),
            lambda v: (2 * v).round().clip(-2, 2),
            lambda v: v > 0.5,
            lambda v: np.array(list("abcd"))[np.digitize(v, [-1, 0, 1])],
            lambda v: np.where(v > 1.3, np.nan, v),
        ]
        X = pd.DataFrame({j: forms[rng.integers(len(forms))](z[:, j]) for j in range(d)})
        assert claims(X) == {}, seed


@given(st.sampled_from(sorted(FUNCTIONS)), st.integers(0, 999))
def test_one_row_that_breaks_a_function_is_enough_to_refuse_it(name, row):
    X = synthetic(1_000).assign(new=FUNCTIONS[name][1])
    row = X.new.iloc[row:].first_valid_index() or 0
    if X.new.dtype.kind in "if":
        X.loc[row, "new"] += int(X.new.std()) + 3
    else:
        X.loc[row, "new"] = next(value for value in X.new if value != X.new[row])
    assert "new" not in claims(X)


def test_identifiers_copies_and_sorted_rows_decide_nothing():
    X = synthetic(400).drop(columns="day")
    sorted_rows = X.sort_values("state").assign(number=np.arange(400))
    named = X.assign(email=[f"user{k}@example.com" for k in range(400)])
    customers = named[:150].sample(1_500, replace=True, random_state=0)
    visits = customers.assign(spent=np.random.default_rng(0).random(1_500))
    assert claims(sorted_rows) == claims(named) == claims(visits) == {}
    assert claims(pd.concat([X[:20]] * 10)) == {}


def test_parts_of_a_whole_and_groups_that_lie_apart_are_no_derivations():
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 2, 500)
    assert claims(rng.dirichlet([1, 1, 1], 500)) == {}
    assert claims(pd.DataFrame({"mass": 10 * kind + rng.random(500), "kind": kind})) == {}


def test_public_tables_have_only_their_true_derivations(data_dir):
    assert (
        claims(pd.read_csv(data_dir / "credit.csv")) == claims(pw.datasets.load_penguins()[0]) == {}
    )
    bikes = pd.read_csv(data_dir / "bike_day.csv", parse_dates=["dteday"])
    calendar = {name: {"dteday"} for name in ("instant", "season", "yr", "mnth", "weekday")}
    assert claims(bikes) == calendar | {"cnt": {"casual", "registered"}}
