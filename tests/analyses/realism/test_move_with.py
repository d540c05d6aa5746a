"""``move_with`` makes only rows that could be, and says when it has not helped."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdlime_widgets as pw
from pdlime_widgets.analyses.dependence.point import PointEvaluator
from pdlime_widgets.analyses.realism.fitted_relations import trend
from tests import cases
from tests.definitions import codes
from tests.fitted import churn
from tests.possible_rows import (
    BICYCLE_PAIRS,
    assert_loans_are_possible,
    assert_pairs_are_real,
    loans,
)


def synthetic_rows(X, feature, move_with, **options):
    """Return the curve, and the rows that the model was asked about for it."""
    batches = []

    def model(rows):
        batches.append(rows)
        return np.zeros(len(rows))

    engine = pw.PartialDependence(model, X, **options)
    batches.clear()
    return engine.curve(feature, move_with=move_with), pd.concat(batches)


def check_calendar(rows, X, date, year, month):
    assert rows[date].between(X[date].min(), X[date].max()).all()
    np.testing.assert_array_equal(rows[month], rows[date].dt.month)
    np.testing.assert_array_equal(rows[year] - X[year].min(), rows[date].dt.year - 2011)


@pytest.mark.parametrize("feature", ["year", "month", "day"])
def test_a_calendar_stays_a_calendar(feature):
    days = pd.date_range("2011-01-01", "2012-12-31")
    X = pd.DataFrame({"day": days, "year": days.year, "month": days.month})
    others = [name for name in X if name != feature]
    check_calendar(synthetic_rows(X, feature, others)[1], X, "day", "year", "month")


def test_a_town_stays_in_its_country():
    rng = np.random.default_rng(0)
    town = rng.integers(6, size=300)
    places = {"town": np.array(list("fbdace"))[town], "country": np.array(list("XYZ"))[town // 2]}
    X = pd.DataFrame({"rent": town + rng.normal(size=300), **places})
    rows = synthetic_rows(X, "rent", ["town", "country"])[1]
    assert set(rows.town + rows.country) == set(X.town + X.country)


def test_the_year_of_the_bicycle_rentals_moves_to_real_days(data_dir):
    X = pd.read_csv(data_dir / "bike_day.csv", parse_dates=["dteday"]).drop(columns="cnt")
    curve, rows = synthetic_rows(X, "yr", "auto")
    check_calendar(rows, X, "dteday", "yr", "mnth")
    np.testing.assert_array_equal(rows.weekday, (rows.dteday.dt.day_of_week + 1) % 7)
    assert ((rows >= X.min()) & (rows <= X.max())).all(axis=None)
    assert "correlated" not in codes(curve)


@given(st.integers(0, 99), st.sampled_from([0, 1, 3]))
def test_followers_stay_within_their_observed_values(seed, decimals):
    rng = np.random.default_rng(seed)
    a = rng.exponential(size=100)
    X = pd.DataFrame({"a": a, "b": (3 * a + rng.normal(size=100)).round(decimals)})
    moved = synthetic_rows(X, "a", ["b"])[1].b
    assert moved.between(X.b.min(), X.b.max()).all()
    assert decimals or moved.isin(X.b).all()


def test_the_notice_stays_if_moving_has_not_helped():
    rng = np.random.default_rng(0)
    a = rng.random(1_000)
    # The spread of b grows with a, so a row's residual does not suit another a.
    X = pd.DataFrame({"a": a, "b": a + rng.choice([-1, 1], 1_000) * a / 3, "twin": 2 * a})
    (notice,) = synthetic_rows(X[["a", "b"]], "a", "auto")[0].notices
    assert (notice.code, "still a guess" in notice.message) == ("correlated", True)
    assert codes(synthetic_rows(X[["a", "twin"]], "a", "auto")[0]) == []


@pytest.mark.parametrize("feature", ["Price", "Amount", "Age", "Seniority"])
def test_followers_keep_the_orders_of_real_rows(feature):
    assert_loans_are_possible(synthetic_rows(loans(), feature, "auto")[1])


def test_a_listed_follower_keeps_its_order_with_a_column_that_stays():
    X = loans().assign(Income=lambda X: X.Amount + X.Income)
    assert_loans_are_possible(synthetic_rows(X, "Income", ["Amount"])[1])


@pytest.mark.parametrize("feature", ["Price", "Age"])
def test_no_loan_of_the_credit_data_becomes_impossible(data_dir, feature):
    X = pd.read_csv(data_dir / "credit.csv")[:1_500]
    assert_loans_are_possible(synthetic_rows(X, feature, "auto")[1])


@pytest.mark.parametrize("feature", ["workingday", "temp", "holiday"])
@pytest.mark.parametrize("first", ["season", "dteday"])
def test_the_bicycle_rentals_keep_their_pairings(data_dir, first, feature):
    X = pd.read_csv(data_dir / "bike_day.csv", parse_dates=["dteday"]).loc[:, first:"windspeed"]
    rows = synthetic_rows(X, feature, "auto", derived="auto")[1]
    for pair in BICYCLE_PAIRS:
        assert_pairs_are_real(rows, X, pair)


def readout(X, feature, move_with):
    engine = pw.PartialDependence(lambda X: X.Amount, X)
    context, curve = engine.context, engine.curve(feature, ice=True, move_with=move_with)
    features = [context.table.feature(feature)]
    return curve, PointEvaluator(context, features, context.movers(features[0], move_with), curve)


def test_every_row_that_breaks_an_order_counts_as_unlike_real_rows():
    X = loans()
    for price in (700, 1_500):
        broken = (X.Amount > price).mean()
        assert readout(X, "Price", None)[1].read([price]).unlike >= broken > 0.1
    assert readout(X, "Price", "auto")[1].read([700]).unlike < 0.1


def test_the_line_of_an_edited_row_keeps_the_orders_too():
    X = loans()
    curve, evaluator = readout(X, "Price", "auto")
    table = pw.PartialDependence(lambda X: X.Amount, X).context.table
    (line,) = evaluator.lines([table.edited(0, {2: 3_000.0, 3: 3_000.0})])
    assert (line <= curve.grid).all()
    assert np.median(curve.grid - line) < 20


def test_the_notice_names_the_range_in_which_the_readout_calls_many_rows_unrealistic(data_dir):
    curve, evaluator = readout(pd.read_csv(data_dir / "credit.csv"), "Price", "auto")
    shares = np.array([estimate.unlike for estimate in evaluator.read_grid()])
    many = np.flatnonzero(shares > 0.5)
    (message,) = (notice.message for notice in curve.notices if notice.code == "correlated")
    start, stop = map(float, re.search(r"Where Price is (\d+) to (\d+),", message).groups())
    assert 2_000 < start <= curve.grid[many[0]] < curve.grid[many[-1]] <= stop
    assert f"too, {shares[curve.grid >= start].min():.0%} to" in message


@pytest.mark.parametrize("n", [3, 256, 257, 20_000])
def test_a_straight_trend_is_the_least_squares_line_however_many_rows(n):
    rng = np.random.default_rng(n)
    x = rng.normal(50, 9, n)
    y, values = 2 * x + rng.normal(size=n), np.array([0.0, 50, 90])
    np.testing.assert_allclose(trend(x, y)(values), np.polyval(np.polyfit(x, y, 1), values))


def test_a_follower_moves_along_its_regression_line_and_keeps_its_residual():
    X = cases.rng().multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 4000)
    curve = pw.PartialDependence(lambda X: X[:, 1], X).curve(
        0, grid=[-2, 2], ice=True, move_with=[1]
    )
    slope = np.polyfit(X[:, 0], X[:, 1], 1)[0]
    shifted = X[:, [1]] + slope * ([-2, 2] - X[:, [0]])
    np.testing.assert_allclose(curve.ice, shifted.clip(X[:, 1].min(), X[:, 1].max()), atol=1e-9)


def test_a_follower_follows_a_bent_relation():
    x = cases.rng().uniform(-2, 2, 2000)
    curve = pw.PartialDependence(lambda X: X[:, 1], np.column_stack([x, x**2])).curve(
        0, move_with="auto"
    )
    np.testing.assert_allclose(curve.average, curve.grid**2, atol=0.06)


def test_a_number_and_a_category_move_each_other():
    X = churn()[1]
    plans = pw.PartialDependence(lambda X: X.voice_mail_plan == "yes", X)
    assert plans.curve(
        "number_vmail_messages", grid=[0, 30], move_with="auto"
    ).average == pytest.approx([0, 1], abs=0.01)
    messages = pw.PartialDependence(lambda X: X.number_vmail_messages, X)
    curve = messages.curve("voice_mail_plan", move_with="auto")
    np.testing.assert_allclose(
        curve.average, X.groupby("voice_mail_plan").number_vmail_messages.mean(), atol=0.5
    )
