"""The charts of curves and surfaces, against the definitions as plain loops."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.charts.dependence import (
    InstanceLine,
    curve_chart,
    lines_through,
    surface_chart,
    thumbnail_chart,
)
from pdlime_widgets.charts.description import Axis, Chart, Dots, Line
from pdlime_widgets.charts.html import with_stand_ins
from pdlime_widgets.charts.page import UNITS, chart_json
from pdlime_widgets.charts.predictions import dot_positions, predictions_chart
from pdlime_widgets.core.units import Quantity
from tests import cases
from tests.definitions import ice_by_loop, with_value

N = 24
X = pd.DataFrame(
    {
        "x": np.arange(N) % 8 * 1.5,
        "z": cases.rng().uniform(1, 2, N),
        "gappy": np.where(np.arange(N) % 6, np.arange(N) % 4, np.nan),
        "few": list("cab") * 8,
        "many": list("lkjihgfedcba") * 2,
    }
)
CENTRED = pytest.mark.parametrize("centred", [False, True])


def model(rows):
    few, many = (rows[name].map(ord).to_numpy(float) - 96 for name in ("few", "many"))
    return (rows.z * (rows.x**2 + few**2 + many**2) + rows.gappy.fillna(-9)).to_numpy()


ENGINE = pw.PartialDependence(model, X)


def marks_by_label(chart):
    return {mark.label: mark for mark in chart.marks}


def by_loop(feature, grid, centred=False, rows=X):
    ice = ice_by_loop(model, rows, feature, grid)
    return ice - ice[:, :1] * centred


def check_line(mark, x, y):
    np.testing.assert_allclose(mark.x, x)
    np.testing.assert_allclose(mark.y, y, atol=1e-9)


def check_inside(chart):
    for mark in (mark for mark in chart.marks if isinstance(mark, Line | Dots)):
        for shares in (chart.x.share(mark.x), chart.y.share(mark.y)):
            assert 0 <= shares.min() <= shares.max() <= 1


@CENTRED
@pytest.mark.parametrize("grid", [[0, 3, 4.5, 9], [9, 0, 4.5, 3]])
def test_a_curve_is_the_mean_of_the_rows_lines_from_left_to_right(grid, centred):
    chart = curve_chart(ENGINE.curve("x", grid=grid, ice=True), centred=centred)
    marks, ice = marks_by_label(chart), by_loop("x", sorted(grid), centred)
    check_line(marks["24 rows"], sorted(grid), ice)
    check_line(marks["average"], sorted(grid), ice.mean(axis=0))
    assert chart.marks[-1] is marks["average"]
    assert (chart.x.title, chart.y.title.startswith("change in")) == ("x", centred)
    check_inside(chart)


def test_the_histogram_counts_the_real_rows_below_every_line():
    curve = ENGINE.curve("gappy", ice=True)
    x0, y0, x1, y1 = marks_by_label(curve_chart(curve))["real rows"].corners
    counts = np.array([X.gappy.between(*cell).sum() for cell in zip(x0, x1, strict=True)])
    np.testing.assert_allclose((y1 - y0) / (y1 - y0).max(), counts / counts.max())
    assert y1.max() < curve.ice.min()


def test_evenly_spread_rows_give_a_flat_histogram_on_an_uneven_grid():
    engine = pw.PartialDependence(np.ravel, np.linspace(0.005, 9.995, 1000)[:, None])
    chart = curve_chart(engine.curve(0, grid=[1, 1.5, 2, 4, 7]))
    _, bottoms, _, tops = marks_by_label(chart)["real rows"].corners
    np.testing.assert_allclose(tops - bottoms, (tops - bottoms).max(), rtol=0.03)


def test_a_date_axis_has_calendar_ticks():
    days = pd.DataFrame({"day": pd.date_range("2021-01-01", "2024-12-31", freq="5D")})
    chart = curve_chart(pw.PartialDependence(lambda X: X.day.dt.year, days).curve("day"))
    assert {"2022", "2023", "2024"} <= {label for _, label in chart.x.ticks}


def test_a_range_with_no_rows_is_shaded():
    shade = marks_by_label(curve_chart(ENGINE.curve("x", grid=np.arange(0, 30, 1.5))))["few rows"]
    assert X.x.max() < shade.x0.item() < X.x.max() + 3
    assert shade.x1.item() > 28.5


@CENTRED
def test_a_rows_own_line_and_dot_and_a_subgroups_lines_are_theirs(centred):
    curve, rows = ENGINE.curve("x", ice=True), X[5:9]
    group = pw.PartialDependence(model, rows).curve("x", grid=curve.grid, ice=True)
    own = InstanceLine("row 3", curve.ice[3], X.x[3], model(X)[3])
    chart = curve_chart(curve, centred=centred, own=own, group=group)
    ice, marks = by_loop("x", curve.grid, centred), marks_by_label(chart)
    check_line(marks["row 3"], curve.grid, ice[3])
    check_line(next(m for m in chart.marks if isinstance(m, Dots)), [4.5], [ice[3, 3]])
    check_line(marks["selection"], curve.grid, ice[5:9].mean(axis=0))
    check_line(next(m for m in chart.marks if m.tone == "group"), curve.grid, ice[5:9])
    check_inside(chart)


@CENTRED
def test_ale_rises_as_the_rows_of_each_interval_do_and_lies_about_the_curve(centred):
    curve, ale = ENGINE.curve("x"), ENGINE.ale("x")
    marks, ice = (
        marks_by_label(curve_chart(curve, ale=ale, centred=centred)),
        by_loop("x", curve.grid),
    )
    interval = np.maximum(np.arange(N) % 8, 1)
    steps = [(ice[:, k] - ice[:, k - 1])[interval == k].mean() for k in range(1, 8)]
    np.testing.assert_allclose(np.diff(marks["ALE"].y), steps)
    level = marks["ALE"].y[0] if centred else marks["ALE"].y.mean() - ice.mean()
    assert level == pytest.approx(0, abs=1e-9)
    alone = curve_chart(ale)
    check_line(marks_by_label(alone)["ALE"], ale.grid, ale.average)
    assert alone.y.title.startswith("effect on")


def test_ale_stands_at_each_levels_own_place_whatever_their_order():
    levels = [f"L{i}" for i in range(80) for _ in range(1 + i * 7 % 5)]
    engine = pw.PartialDependence(lambda X: X.c.str[1:].astype(float), pd.DataFrame({"c": levels}))
    marks = marks_by_label(curve_chart(engine.curve("c"), ale=engine.ale("c"), centred=True))
    np.testing.assert_allclose(marks["ALE"].y[:, 0], marks["average"].y, atol=1e-9)


@CENTRED
def test_a_missing_value_is_a_dot_over_its_own_tick_beside_the_curve(centred):
    curve = ENGINE.curve("gappy", ice=True)
    chart = curve_chart(curve, centred=centred)
    place, text = chart.x.ticks[-1]
    start = by_loop("gappy", [0]).mean() * centred
    check_line(chart.marks[-2], [place], [model(with_value(X, "gappy", np.nan)).mean() - start])
    assert (text, place > curve.grid.max()) == ("(missing)", True)
    check_inside(chart)


def test_no_tick_runs_into_that_of_the_missing_value():
    x_axis = curve_chart(ENGINE.curve("gappy", grid=np.linspace(0, 3, 50))).x
    assert np.diff(x_axis.share([at for at, _ in x_axis.ticks[-2:]])) > 0.12


@pytest.mark.parametrize("feature", ["few", "many"])
def test_levels_are_dots_over_their_names_and_only_a_few_are_joined(feature):
    chart = curve_chart(ENGINE.curve(feature, ice=True))
    places, names = zip(*chart.x.ticks, strict=True)
    marks, ice = marks_by_label(chart), by_loop(feature, names)
    assert sorted(names) == sorted(set(X[feature]))
    assert isinstance(marks["average"], Dots)
    check_line(marks["average"], places, ice.mean(axis=0))
    if feature == "few":
        check_line(marks["24 rows"], places, ice)
    else:
        dashes = np.add.outer(np.tile(places, N), [-0.3, 0.3])
        check_line(marks["24 rows"], dashes, np.column_stack([ice.ravel()] * 2))


@CENTRED
def test_a_band_can_stand_in_for_the_rows_lines(centred):
    curve = ENGINE.curve("x", ice=True)
    spread = np.quantile(curve.ice, [0.1, 0.9], axis=0)
    band = marks_by_label(curve_chart(curve, spread=spread, centred=centred))["24 rows"].stand_in()
    low, high = np.quantile(curve.ice - curve.ice[:, :1] * centred, [0.1, 0.9], axis=0)
    check_line(band, [*curve.grid, *curve.grid[::-1]], [*low, *high[::-1]])
    assert band.label == "eight rows in ten"


def test_a_thumbnail_is_the_average_on_the_axis_that_it_is_given():
    charts = [thumbnail_chart(ENGINE.curve(name), (0, 400)) for name in ("x", "gappy")]
    grid = np.unique(X.x)
    check_line(charts[0].marks[-1], grid, by_loop("x", grid).mean(axis=0))
    assert charts[0].y == charts[1].y
    assert charts[0].y.start < 0 < 400 < charts[0].y.end


def test_each_cell_of_a_surface_holds_the_mean_at_its_place_and_empty_ones_get_a_dot():
    chart = surface_chart(ENGINE.surface("x", "few", grids={"x": [40, 3, 50, 0, 30, 20]}))
    (cells, dots), grid = chart.marks, [0, 3, 20, 30, 40, 50]
    for j, (place, level) in enumerate(chart.y.ticks):
        assert cells.y[j] < place < cells.y[j + 1]
        means = by_loop("x", grid, rows=X.assign(few=level)).mean(axis=0)
        np.testing.assert_allclose(cells.values[:, j], means)
    assert ((cells.x[:-1] < grid) & (grid < cells.x[1:])).all()
    assert cells.extent == (cells.values.min(), cells.values.max())
    assert {40, 50} <= set(dots.x) <= {20, 30, 40, 50}


def test_a_box_selects_the_lines_that_cross_it_even_between_grid_points():
    X = np.array([[0.0, 1], [10, -1], [0, 0]])
    curve = pw.PartialDependence(lambda X: X[:, 0] * X[:, 1], X).curve(0, ice=True)
    assert lines_through(curve, False, (4, 5), (3, 4.5)).tolist() == [True, False, False]
    assert not lines_through(curve, False, (11, 12), (-99, 99)).any()


def test_on_the_map_a_row_lies_by_its_value_or_over_the_missing_tick_in_its_own_colour():
    curve, rows, y = ENGINE.curve("gappy"), np.arange(N), model(X)
    x, wrong = dot_positions(curve, rows, X.gappy.to_numpy()), rows % 5 == 0
    chart = predictions_chart(
        curve, x, y, wrong=wrong, wrong_label="mistakes", selected=None, own=(x[1], y[1], "row 1")
    )
    np.testing.assert_allclose(x, X.gappy.fillna(chart.x.ticks[-1][0]), atol=0.3)
    marks = marks_by_label(chart)
    for label, where in [("24 rows", ~wrong), ("mistakes", wrong), ("row 1", [1])]:
        check_line(marks[label], x[where], y[where])
    check_inside(chart)


@pytest.mark.parametrize(
    ("heights", "sides"),
    [
        ((0.2, 0.6), ["above", "above"]),
        ((0.5, 0.53), ["above", "below"]),
        ((0.5, 0.53, 0.56), []),
    ],
)
def test_lines_are_named_where_they_end_unless_a_name_would_be_ambiguous(heights, sides):
    lines = [Line([0, 1], [y, y], label=str(y), named_at_end=True) for y in heights]
    page = chart_json(Chart(Axis.numbers("", 0, 1), Axis.numbers("", 0, 1), lines))
    assert [side for *_, side, _ in page["labels"]] == sides
    assert len(page["keys"]) == len(heights) - len(sides)
    for x, y, text, *_ in page["labels"]:
        assert (x, y) == (UNITS, round(UNITS * (1 - float(text))))


def test_probabilities_are_percentages_and_their_changes_are_points():
    curve = ENGINE.curve("x")
    quantity = Quantity("probability", is_share=True)
    curve = replace(curve, average=np.linspace(0, 1, 8), quantity=quantity, scale=1)
    assert all(text == f"{at:.0%}" for at, text in curve_chart(curve).y.ticks)
    centred = curve_chart(curve, centred=True).y
    assert centred.title == "change in probability (points)"
    assert [text for _, text in centred.ticks] == ["0", "20", "40", "60", "80", "100"]


def test_in_a_report_a_selection_is_a_labelled_band_of_its_middle_half():
    curve = ENGINE.curve("x", ice=True)
    chart = with_stand_ins(curve_chart(curve, group=curve))
    low, high = np.quantile(curve.ice, [0.25, 0.75], axis=0)
    np.testing.assert_allclose(
        marks_by_label(chart)["half of the selection"].y, [*low, *high[::-1]]
    )
