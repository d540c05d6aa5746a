"""The orders and pairings that are learnt are the planted ones, and no others."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from pdlime_widgets.data.rules import learned as rules_module
from pdlime_widgets.data.rules.learned import Rules, breaks, held_inside
from pdlime_widgets.data.rules.orders import Order
from pdlime_widgets.data.rules.pairings import Pairing
from pdlime_widgets.data.table import Table, sample_rows


def rules_for(X):
    table = Table(X)
    return table, Rules(table, table.take(sample_rows(table.n_rows, 2_000, 0)))


def learnt(X):
    """Return each rule by the names of its columns: an order's gap, or a pairing's own pairs."""
    table, rules = rules_for(X)
    found = {}
    for rule in rules.touching(range(table.n_columns)):
        a, b = map(table.column, rule.columns)
        assert not rule.is_broken(a.encoded, b.encoded).any()
        found[a.name, b.name] = rule.gap if isinstance(rule, Order) else "pairing"
    return found


def test_the_credit_data_have_their_two_orders_and_nothing_else(data_dir):
    X = pd.read_csv(data_dir / "credit.csv")
    assert learnt(X) == {("Seniority", "Age"): 14, ("Amount", "Price"): 0}
    assert learnt(X[:1_000]).items() >= learnt(X).items()


def test_a_month_is_allowed_exactly_the_seasons_in_which_it_occurs(data_dir):
    X = pd.read_csv(data_dir / "bike_day.csv").drop(columns=["casual", "registered", "cnt"])
    pairs = [("season", "mnth"), ("holiday", "workingday"), ("weekday", "workingday")]
    assert learnt(X) == dict.fromkeys(pairs, "pairing")
    table, rules = rules_for(X)
    (rule,) = rules.of(table.position("season"))
    broken = rule.is_broken(np.arange(1.0, 5)[:, None], np.arange(1.0, 13))
    np.testing.assert_array_equal(broken, pd.crosstab(X.season, X.mnth) == 0)


ABOVE = {
    "an exponential wait": (lambda a, rng: a + rng.exponential(8, len(a)), 0),
    "a wait that is seldom short": (lambda a, rng: a + rng.lognormal(1.5, 0.7, len(a)), 0),
    "a whole of which a is a part": (lambda a, rng: a / rng.uniform(0.4, 0.9, len(a)), 0),
    "an offset": (lambda a, rng: a + 14 + rng.geometric(0.1, len(a)) - 1, 14),
    "a negative offset": (lambda a, rng: a - 5 + rng.geometric(0.1, len(a)) - 1, -5),
}


@pytest.mark.parametrize("name", ABOVE)
@pytest.mark.parametrize("n_rows", [600, 30_000])
def test_a_planted_order_is_found_with_its_offset_among_missing_values(name, n_rows):
    rng, (above, gap) = np.random.default_rng(0), ABOVE[name]
    a = rng.gamma(3, 8, n_rows).round(0 if gap else 3)
    X = pd.DataFrame({"b": above(a, rng), "noise": rng.gamma(3, 8, n_rows), "a": a})
    assert learnt(X.mask(rng.random(X.shape) < 0.03)) == {("a", "b"): gap}


def test_an_end_date_is_never_before_its_start():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(700, size=400), "D")
    end = start + pd.to_timedelta(rng.normal(200, 40, 400).round(), "D")
    assert learnt(pd.DataFrame({"start": start, "end": end})) == {("start", "end"): 0}


def test_one_row_outside_the_sample_is_enough_to_end_a_rule():
    rng = np.random.default_rng(0)
    price = rng.gamma(3, 500, 10_000).round()
    X = pd.DataFrame({"amount": (price * rng.random(10_000)).round(), "price": price})
    assert learnt(X) == {("amount", "price"): 0}
    X.loc[np.setdiff1d(X.index, sample_rows(len(X), 2_000, 0))[0]] = 5_000, 100
    assert learnt(X) == {}


def test_towns_pair_with_countries_and_no_plan_with_no_messages():
    rng = np.random.default_rng(0)
    town, plan = rng.integers(60, size=900), rng.random(900) < 0.3
    X = pd.DataFrame({"town": town.astype(str), "country": (town % 4).astype(str), "plan": plan})
    X = X.assign(messages=plan * rng.gamma(5, 6, 900), name=np.arange(900).astype(str))
    assert learnt(X) == {("town", "country"): "pairing", ("plan", "messages"): "pairing"}


SHAPES = [
    lambda z, rng: z,
    lambda z, rng: z * rng.uniform(0.5, 3) + rng.uniform(-5, 5),
    lambda z, rng: np.exp(0.8 * z + rng.uniform(0, 1.5)),
    lambda z, rng: ndtr(z),
    lambda z, rng: (z * rng.choice([2, 5, 20])).round(),
    lambda z, rng: rng.poisson(np.exp(0.6 * z + 1)),
    lambda z, rng: np.digitize(z, [-1.2, -0.4, 0.4, 1.2]),
    lambda z, rng: rng.permutation(list("abcd"))[np.digitize(z, [-0.7, 0, 0.7])],
    lambda z, rng: z > 0,
    lambda z, rng: np.maximum(z + 0.5, 0),
    lambda z, rng: np.where(rng.random(len(z)) < 0.9, np.arange(len(z)) % 8, (z * 99).round() % 8),
]


@pytest.mark.parametrize("correlation", [0, 0.5, 0.8, 0.9])
def test_no_rule_is_claimed_of_independent_or_merely_correlated_columns(correlation):
    for seed in range(50):
        rng, n_rows = np.random.default_rng(seed), [60, 200, 500, 1_500][seed % 4]
        shared, own = rng.normal(size=n_rows), rng.normal(size=(5, n_rows))
        normals = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
        shapes = rng.choice(SHAPES, 5) if seed % 3 == 2 else [SHAPES[seed % len(SHAPES)]] * 5
        X = pd.DataFrame({k: shapes[k](z, rng) for k, z in enumerate(normals)})
        assert learnt(X) == {}, seed


def test_of_a_thousand_columns_only_the_likely_pairs_of_the_one_asked_for_are_tested(monkeypatch):
    rng, tested, find_order = np.random.default_rng(0), [], rules_module.find_order
    X = rng.normal(size=(600, 1_000)) + rng.normal(size=(600, 1))
    X[:, 900] = X[:, 7] + rng.exponential(size=600)
    monkeypatch.setattr(rules_module, "find_order", lambda *a: tested.append(a) or find_order(*a))
    assert rules_for(X)[1].of(7) == [Order(7, 900, 0.0)]
    assert len(tested) < 50


@given(st.lists(st.integers(0, 20), min_size=3, max_size=3))
def test_a_chain_of_orders_is_kept_by_the_least_moves(row):
    a, b, c = row
    moved = {2: np.array([float(c)]), 1: np.array([float(b)])}
    chain = [Order(1, 2, 2.0), Order(0, 1, 0.0)]
    held = held_inside(chain, moved, lambda _: float(a), lambda _: np.arange(30.0))
    assert (held[1][0], held[2][0]) == (max(a, b), max(c, max(a, b) + 2))


def test_a_rule_that_admits_a_row_admits_nothing_worse():
    order = Order(0, 1, 14.0).admitting(20.0, 27.0)
    assert breaks(order, [np.array([20.0, 21, 5]), 27.0].__getitem__).tolist() == [0, 1, 0]
    X = pd.DataFrame({"month": np.tile(np.arange(12), 30)}).eval("quarter = month // 3")
    (pairing,) = rules_for(X)[1].of(0)
    assert isinstance(pairing, Pairing)
    assert pairing.admitting(0, 3).is_broken(np.array([0, 1, 11]), np.array(3)).tolist() == [
        0,
        1,
        0,
    ]
