"""The default grid for each kind of column."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import pdlime_widgets as pw
from tests import cases


def curve_of(values):
    return pw.PartialDependence(lambda X: np.zeros(len(X)), pd.DataFrame({"c": values})).curve("c")


def test_up_to_fifty_distinct_values_are_all_on_the_grid():
    assert curve_of([0, 1, 2] * 99 + [10_000]).grid.tolist() == [0, 1, 2, 10_000]


def test_one_outlier_does_not_crush_the_other_points_on_the_axis():
    axis = curve_of([0, 1, 2] * 99 + [10_000]).axis
    assert axis.x.tolist() == [0, 1, 2, 3]
    assert "not to scale" in axis.title


def test_many_values_get_fifty_points_over_the_middle_99_percent():
    values = cases.rng().normal(size=5001)
    expected = np.linspace(*np.percentile(values, [0.5, 99.5]), 50)
    np.testing.assert_allclose(curve_of(values).grid, expected, atol=0.01)


def test_integers_stay_integers_even_when_missing_values_have_made_them_floats():
    counts = cases.rng().integers(0, 500, 900)
    assert curve_of(counts).grid.dtype.kind == "i"
    assert not (curve_of(np.append(counts, np.nan)).grid % 1).any()


@pytest.mark.parametrize("zeros", [970, 9990 * 3])
def test_a_column_of_mostly_zeros_spreads_its_grid_over_the_rest(zeros):
    grid = curve_of(np.append(np.zeros(zeros * 3), cases.rng().lognormal(3, 1, 90))).grid
    assert grid[0] == 0
    assert len(grid) >= 30


def test_tiny_values_get_labels_that_differ():
    labels = curve_of(cases.rng().uniform(1e-10, 1.001e-10, 500)).axis.labels
    assert len(set(labels)) == 50


@pytest.mark.parametrize("name", ["dates", "zoned dates", "python dates"])
def test_dates_stay_whole_days_on_a_calendar_axis(name):
    curve = curve_of(cases.COLUMNS[name])
    days = pd.DatetimeIndex(curve.grid)
    assert (days == days.normalize()).all()
    assert (days.tz is not None) == (name == "zoned dates")


def test_ordered_levels_keep_their_order_and_unused_ones_are_left_out():
    assert curve_of(cases.COLUMNS["ordered"]).grid.tolist() == ["low", "high"]
    assert curve_of(cases.COLUMNS["category"]).grid.tolist() == ["c", "a", None]


def test_of_two_thousand_levels_the_commonest_are_shown_and_the_rest_summarised():
    curve = pw.PartialDependence(*cases.case("many levels")[:2]).curve("c")
    assert len(curve.grid) == 50
    assert {f"L{i}" for i in range(40)} <= set(curve.grid)
    assert any("other 1,950 levels hold 70% of the rows" in n.message for n in curve.notices)


def test_bike_rentals_rise_from_the_first_winter_to_the_second_summer(data_dir):
    days = pd.read_csv(data_dir / "bike_day.csv", parse_dates=["dteday"])
    X = days[["dteday", "hum"]]

    def numbers(X):
        return np.column_stack([(X.dteday - days.dteday[0]).dt.days, X.hum])

    forest = RandomForestRegressor(10, random_state=0).fit(numbers(X), days.cnt)
    engine = pw.PartialDependence(lambda X: forest.predict(numbers(X)), X)
    assert engine.at("dteday", "2012-08-01") > 3 * engine.at("dteday", "2011-01-20")
