"""Each mode is named, explained and removable, and every part of the screen agrees in it."""

import re

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.results import sentences
from pdlime_widgets.ui.blocks import Thumbnails
from pdlime_widgets.ui.serialization import to_json
from tests import cases
from tests.widgets.screens import (
    bars,
    charts,
    controls,
    drawn,
    modes,
    number,
    picture,
    press,
    send,
    sentence,
    shown,
    typed_block,
    unjoined,
)

_a, _noise, _c = cases.rng().normal(size=(3, 150))
X = pd.DataFrame({"a": _a, "b": _a + _noise / 10, "c": _c}, [f"id{i}" for i in range(150)])
BOTH = pytest.mark.parametrize("kind", [pw.PDWidget, pw.Explorer])


def model(batch):
    return np.column_stack([batch.a + 2 * batch.b + batch.c, batch.a * batch.b])


ENGINE = pw.PartialDependence(model, X)


@pytest.fixture
def explorer(opened):
    return opened(pw.explore(model, X, feature="a", instance=0, n_samples=256))


def thumbnail(explorer, name):
    explorer.link.run(explorer.link.view.complete)
    block = typed_block(explorer, "list", Thumbnails)
    return next(item.chart.marks[-1].y for item in block.items if item.name == name)


def check_curve(widget, curve):
    """The line, the sentence, the readout and each of the slider's stops are this curve's."""
    send(widget, "point", [7])
    (block,) = shown(widget, "dependence")
    line = drawn(widget, "average")
    np.testing.assert_allclose([line.x, line.y], [curve.grid, curve.average])
    np.testing.assert_allclose(charts(widget)[0][0].cursor, [curve.grid[7], curve.average[7]])
    assert sentence(widget, "main") == sentences.curve_sentence(curve, named=False)
    assert [number(one[0]) for one in block["readings"]] == pytest.approx(curve.average, abs=0.051)
    assert block["reading"] == block["readings"][7]
    if isinstance(widget, pw.Explorer):
        np.testing.assert_allclose(thumbnail(widget, curve.feature), curve.average)


@pytest.mark.parametrize(
    ("kind", "action", "name", "explanation"),
    [
        *(
            (kind, *mode)
            for kind in (pw.PDWidget, pw.Explorer)
            for mode in [
                (("move", True), "Moving together", "b follows a"),
                (("ale", True), "ALE", "each row moves only a little"),
                (("centred", True), "From zero", "Each line shows its change"),
                (("second", 3), "Pair", "Two features are fixed"),
            ]
        ),
        (pw.LimeWidget, ("grouped", True), "Grouped", "share a weight"),
        (pw.Explorer, ("grouped", True), "Grouped", "share a weight"),
        (pw.Explorer, ("type", [2, "9"]), "Edited", "c = 9"),
    ],
)
def test_a_mode_is_named_and_explained_and_its_button_restores_the_screen(
    kind, action, name, explanation, opened
):
    widget = opened(kind(model, X, **{} if kind is pw.LimeWidget else {"feature": "a"}))
    before = to_json(widget.link.view.screen)
    assert modes(widget) == {}
    send(widget, *action)
    assert list(modes(widget)) == [name]
    assert explanation in modes(widget)[name]["text"]
    assert explanation in picture(widget)
    press(widget, modes(widget)[name]["end"])
    assert to_json(widget.link.view.screen) == before


@BOTH
def test_moving_together_by_its_button_changes_every_part_and_ends_with_the_feature(kind, opened):
    widget = opened(kind(model, X, feature="a"))
    check_curve(widget, ENGINE.curve("a"))
    press(widget, next(one for one in controls(widget) if one["label"] == "Move together"))
    check_curve(widget, ENGINE.curve("a", move_with="auto"))
    send(widget, "feature", 1)
    assert modes(widget) == {}
    check_curve(widget, ENGINE.curve("b"))
    if kind is pw.Explorer:
        np.testing.assert_allclose(thumbnail(widget, "a"), ENGINE.curve("a").average)


@BOTH
def test_move_with_from_python_lasts_and_the_thumbnails_follow_it(kind, opened):
    widget = opened(kind(model, X, feature="a", move_with="auto"))
    send(widget, "feature", 1)
    assert list(modes(widget)) == ["Moving together"]
    check_curve(widget, ENGINE.curve("b", move_with="auto"))
    if kind is pw.Explorer:
        np.testing.assert_allclose(
            thumbnail(widget, "a"), ENGINE.curve("a", move_with="auto").average
        )
        press(widget, modes(widget)["Moving together"]["end"])
        np.testing.assert_allclose(thumbnail(widget, "a"), ENGINE.curve("a").average)


@BOTH
def test_ale_follows_the_output_and_a_refit_and_ends_with_the_feature(kind, opened):
    sign = [1]
    widget = opened(kind(lambda batch: sign[0] * model(batch), X, feature="a"))
    send(widget, "ale", True)
    for target, sign[0] in [(0, 1), (1, 1), (1, -1)]:
        widget.target = target
        ale, line = pw.PartialDependence(model, X, target=target).ale("a"), drawn(widget, "ALE")
        expected = sign[0] * np.interp(line.x, ale.grid, ale.average)
        np.testing.assert_allclose(np.diff(line.y), np.diff(expected), atol=1e-12)
    send(widget, "feature", 2)
    assert (drawn(widget, "ALE"), modes(widget)) == (None, {})
    assert "dashed" not in [getattr(mark, "line_style", "") for mark in charts(widget)[0][1].marks]


@BOTH
def test_the_live_lines_are_the_engines_rows_and_can_all_start_from_zero(kind, opened):
    widget = opened(kind(model, X[:30], feature="a", target=1))
    curve = pw.PartialDependence(model, X[:30], target=1).curve("a", ice=True)
    for centred in (False, True):
        send(widget, "centred", centred)
        ice, rows = curve.ice - curve.ice[:, :1] * centred, drawn(widget, "30 rows")
        np.testing.assert_allclose(unjoined(rows.y), ice)
        np.testing.assert_allclose(unjoined(rows.x), np.tile(curve.grid, (30, 1)))
        np.testing.assert_allclose(drawn(widget, "average").y, ice.mean(axis=0), atol=1e-12)


@BOTH
def test_the_live_heat_map_is_the_engines_surface(kind, opened):
    widget = opened(kind(model, X, feature="a"))
    send(widget, "second", 3)
    surface, cells = ENGINE.surface("a", "c"), charts(widget)[0][1].marks[0]
    np.testing.assert_allclose(cells.color, surface.average.T)
    for edges, grid in zip((cells.column, cells.row), surface.grids, strict=True):
        assert ((edges[:-1] < grid) & (grid < edges[1:])).all()


@pytest.mark.parametrize("action", ["feature", "open"])
@pytest.mark.parametrize("feature", ["a", "b", "c"])
def test_a_click_on_a_feature_after_a_pair_opens_its_curve(explorer, action, feature):
    send(explorer, "pair", [0, 2])
    assert list(modes(explorer)) == ["Pair"]
    send(explorer, action, list(X).index(feature))
    assert modes(explorer) == {}
    check_curve(explorer, ENGINE.curve(feature))


def test_an_edit_is_answered_with_the_prediction_before_and_after(explorer):
    explorer.instance = 4
    before = explorer.prediction
    explorer.edits = {"a": 1}
    assert shown(explorer, "controls", "side")[0]["title"] == "Why row id4?"
    said = re.search(r"goes from (\S+) to (\S+):", sentence(explorer, "side")).groups()
    assert list(map(number, said)) == pytest.approx([before, explorer.prediction], abs=0.051)


def test_under_move_together_an_edit_of_the_feature_stays_on_the_rows_line(explorer):
    explorer.settings = {"move_with": "auto"}
    grid, line = explorer.curve.grid, explorer.curve.ice[0]
    for at in (5, 40):
        send(explorer, "choose", [0, at])
        assert (list(explorer.edits), explorer.edits["a"]) == (["a", "b"], grid[at])
        assert explorer.prediction == pytest.approx(line[at])
    send(explorer, "type", [0, repr(float(X.a.iloc[0]))])
    assert explorer.edits == {}


@pytest.mark.parametrize(
    ("value", "outside"), [(X.c.max(), False), (X.c.min(), False), (9, True), (-9, True)]
)
def test_an_edit_beyond_the_data_gets_a_notice(explorer, value, outside):
    explorer.edits = {"c": value}
    findings = [item["finding"] for item in shown(explorer, "notices", "side")[0]["items"]]
    assert any(said.startswith("No real row has c = ") for said in findings) == outside


def test_grouping_explains_the_row_with_groups(explorer):
    send(explorer, "grouped", True)
    expected = pw.TabularLime(model, X, groups="auto", n_samples=256).explain(0)
    assert explorer.explanation.as_list() == expected.as_list()
    assert [row["label"] for row in bars(explorer)] == list(expected.labels)


def test_a_selected_mistake_keeps_its_colour_inside_the_selections_ring(opened):
    y = model(X)[:, 0] + 5 * (np.arange(150) < 15) + _noise / 100
    explorer = opened(pw.explore(lambda X: model(X)[:, 0], X, y, feature="a", selection=[0, 20]))
    send(explorer, "below", 1)
    at = {row: [] for row in (0, 1, 20)}
    for mark in charts(explorer)[0][1].marks[:-1]:
        for row in (row for row in at if np.isclose(mark.x, X.a.iloc[row]).any()):
            at[row].append((mark.colors[0], mark.opacities[0] > 0.5))
    group, danger = "var(--pdlime-group)", "var(--pdlime-danger)"
    assert at == {0: [(group, True), (danger, True)], 1: [(danger, False)], 20: [(group, True)]}
    press(explorer, modes(explorer)["2 rows selected"]["end"])
    assert explorer.selection == []
