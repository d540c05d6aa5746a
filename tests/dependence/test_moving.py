"""``move_with`` makes only rows that could be, and says when it has not helped."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdlime_widgets as pw
from pdlime_widgets.dependence.conditional_shift import trend
from tests.definitions import codes


def made_up(X, feature, move_with):
    """Return the curve, and the rows that the model was asked about for it."""
    batches = []

    def model(rows):
        batches.append(rows)
        return np.zeros(len(rows))

    engine = pw.PartialDependence(model, X)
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
    check_calendar(made_up(X, feature, others)[1], X, "day", "year", "month")


def test_a_town_stays_in_its_country():
    rng = np.random.default_rng(0)
    town = rng.integers(6, size=300)
    places = {"town": np.array(list("fbdace"))[town], "country": np.array(list("XYZ"))[town // 2]}
    X = pd.DataFrame({"rent": town + rng.normal(size=300), **places})
    rows = made_up(X, "rent", ["town", "country"])[1]
    assert set(rows.town + rows.country) == set(X.town + X.country)


def test_the_year_of_the_bicycle_rentals_moves_to_real_days(data_dir):
    X = pd.read_csv(data_dir / "bike_day.csv", parse_dates=["dteday"]).drop(columns="cnt")
    curve, rows = made_up(X, "yr", "auto")
    check_calendar(rows, X, "dteday", "yr", "mnth")
    np.testing.assert_array_equal(rows.weekday, (rows.dteday.dt.day_of_week + 1) % 7)
    assert ((rows >= X.min()) & (rows <= X.max())).all(axis=None)
    assert "correlated" not in codes(curve)


@given(st.integers(0, 99), st.sampled_from([0, 1, 3]))
def test_partners_stay_within_their_observed_values(seed, decimals):
    rng = np.random.default_rng(seed)
    a = rng.exponential(size=100)
    X = pd.DataFrame({"a": a, "b": (3 * a + rng.normal(size=100)).round(decimals)})
    moved = made_up(X, "a", ["b"])[1].b
    assert moved.between(X.b.min(), X.b.max()).all()
    assert decimals or moved.isin(X.b).all()


def test_the_notice_stays_if_moving_has_not_helped():
    rng = np.random.default_rng(0)
    a = rng.random(1_000)
    # The spread of b grows with a, so a row's residual does not suit another a.
    X = pd.DataFrame({"a": a, "b": a + rng.choice([-1, 1], 1_000) * a / 3, "twin": 2 * a})
    (notice,) = made_up(X[["a", "b"]], "a", "auto")[0].notices
    assert (notice.code, "has not helped" in notice.message) == ("correlated", True)
    assert codes(made_up(X[["a", "twin"]], "a", "auto")[0]) == []


@pytest.mark.parametrize("n", [3, 256, 257, 20_000])
def test_a_straight_trend_is_the_least_squares_line_however_many_rows(n):
    rng = np.random.default_rng(n)
    x = rng.normal(50, 9, n)
    y, places = 2 * x + rng.normal(size=n), np.array([0.0, 50, 90])
    np.testing.assert_allclose(trend(x, y)(places), np.polyval(np.polyfit(x, y, 1), places))
