"""Splits, outcomes and reversals, on the curve."""

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from tests.analyses.dependence.planted import lines_by_loop, people, response
from tests.widgets import screens
from tests.widgets.screens import drawn, modes, press, send, shown

X = people(600)
Y = response(X) + np.random.default_rng(0).normal(size=len(X)) + 8 * (X.visits == 3)
SEX = pd.Series(np.where(np.arange(len(X)) % 3, "f", "m"), name="sex")


def mode_actions(widget):
    items = (item for block in shown(widget, "modes") for item in block["items"])
    return {item["action"]["label"]: item for item in items if item.get("action")}


def choose(widget, name, option):
    (menu,) = (control for control in screens.controls(widget) if control["name"] == name)
    send(widget, name, menu["options"].index(option))


@pytest.fixture
def explorer():
    return pw.explore(response, X, Y, feature="dose")


def test_a_good_split_is_offered_and_a_click_on_a_rule_selects_all_its_rows():
    explorer = pw.explore(response, X, feature="dose", max_rows=300)
    offer = mode_actions(explorer)["Show for whom it differs"]
    assert "where age is over 70" in offer["text"]
    press(explorer, offer["action"])
    young, old = shown(explorer, "dependence")[0]["groups"]
    assert young["label"] == f"age <= 70 ({(X.age <= 70).sum()} rows)"
    press(explorer, old)
    assert explorer.selection == np.flatnonzero(X.age > 70).tolist()
    press(explorer, modes(explorer)["Split"]["end"])
    explorer.feature = "weight"
    assert not mode_actions(explorer)


def test_labels_from_outside_x_are_drawn_and_stay_in_the_menu(explorer):
    explorer.split_by = SEX
    choose(explorer, "split", "clinic")
    assert explorer.split_by == "clinic"
    choose(explorer, "split", "sex")
    expected = lines_by_loop(response, X[SEX == "m"], "dose", explorer.curve.grid).mean(axis=0)
    np.testing.assert_allclose(drawn(explorer, f"sex = m ({(SEX == 'm').sum()} rows)").y, expected)
    with pytest.raises(pw.InputError, match="one label for each row"):
        explorer.split_by = SEX[:10]
    assert drawn(explorer, "sex = m (200 rows)") is not None


def test_the_outcomes_are_drawn_on_the_curves_axis_and_need_y(explorer):
    explorer.feature = "visits"
    send(explorer, "observed", True)
    np.testing.assert_allclose(drawn(explorer, "observed ± 95%").y, Y.groupby(X.visits).mean())
    np.testing.assert_allclose(drawn(explorer, "average").y, explorer.curve.average)
    without = pw.explore(response, X)
    with pytest.raises(pw.InputError, match="Pass them as y"):
        without.settings = {"observed": True}


def test_a_click_opens_the_row_whose_line_goes_furthest_the_wrong_way():
    explorer = pw.explore(lambda X: X.dose * (90 - X.age), X, feature="dose")
    choose(explorer, "direction", "only rise")
    assert explorer.monotone == {"dose": "up"}
    share = (X.age > 90).mean()
    assert f"falls somewhere for {share:.0%} of the rows" in modes(explorer)["Should rise"]["text"]
    press(explorer, mode_actions(explorer)["Worst row"]["action"])
    assert X.age[explorer.instance] == X.age.max()


@pytest.mark.parametrize(
    "state",
    [
        {"split_by": SEX, "monotone": {"dose": "down"}},
        {"split_by": "weight", "settings": {"centred": True}},
        {"settings": {"regions": True}},
        {"split_by": "clinic", "settings": {"observed": True}},
    ],
)
def test_to_code_restores_every_check(explorer, state):
    other = pw.explore(response, X, Y, split_by="visits", monotone={"age": "up"})
    for name, value in state.items():
        setattr(explorer, name, value)
    exec(explorer.to_code(), {"view": other})
    assert other.to_code() == explorer.to_code()
    assert screens.words(other)[:40] == screens.words(explorer)[:40]
    assert (
        shown(other, "dependence")[0]["chart"]["marks"]
        == shown(explorer, "dependence")[0]["chart"]["marks"]
    )


def test_a_report_and_a_plot_hold_the_split_and_the_findings_but_no_single_rows(explorer, tmp_path):
    explorer.split_by = SEX.where(SEX.index > 0, "lone")
    legend = explorer.plot().axes[0].get_legend()
    women = f"sex = f ({(SEX[1:] == 'f').sum()} rows)"
    assert {women, "sex = lone (few rows)"} <= {text.get_text() for text in legend.get_texts()}
    page = screens.first_view(explorer.save_html(tmp_path / "report.html", instances=[5]))
    (chart,) = (block["chart"] for block in screens.of_kind("dependence", page["main"]))
    assert [label for _, _, label in chart["keys"] if "sex" in label] == [
        women,
        "sex = m (199 rows)",
    ]
    lines = [mark for mark in chart["marks"] if mark["kind"] == "line"]
    assert len(lines) == 4  # Two groups, their average, and the row that was asked for.
    assert not any(None in mark["y"] for mark in lines)
    text = (tmp_path / "report.html").read_text("utf-8")
    assert all(sentence in text for sentence in explorer.findings().sentence)


def test_of_outcomes_and_lines_from_zero_the_last_asked_for_is_shown(explorer):
    for name in ("observed", "centred", "observed"):
        send(explorer, name, True)
        assert explorer.settings == {name: True}
