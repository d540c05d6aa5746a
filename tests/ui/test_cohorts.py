"""The Cohorts view says what the engine does, for a column, for labels and for a selection."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

import pdlime_widgets as pw
from pdlime_widgets.charts.description import Bars
from pdlime_widgets.ui.blocks import Plot
from tests.fitted import pipeline
from tests.widgets.screens import controls, errors, send, settle, shown, typed_block


@cache
def loans():
    """Return a model, X, y and labels. Women have more debt, and the town of Zed has three rows."""
    rng = np.random.default_rng(0)
    sex = pd.Series(rng.choice(["men", "women"], 300), name="sex")
    town = np.append(rng.choice(["Ash", "Elm"], 297), ["Zed"] * 3)
    debt = rng.normal(size=300) + (sex == "women") + 5 * (town == "Zed")
    X = pd.DataFrame({"age": rng.integers(20, 70, 300), "debt": debt, "town": town})
    y = np.where(rng.random(300) < expit(2 * debt - 1 + 2 * (town == "Elm")), "bad", "alright")
    return pipeline(LogisticRegression()).fit(X, y), X, y, sex


@pytest.fixture
def explore(opened):
    def open_on_cohorts(model=None, y=None, **options):
        fitted, X, labels, _ = loans()
        options = {"n_samples": 64, "renderer": "svg", **options}
        explorer = opened(pw.explore(model or fitted, X, labels if y is None else y, **options))
        explorer.settings = {"view": "cohorts"}
        settle(explorer)
        return explorer

    return open_on_cohorts


def column(explorer, header):
    """Return each cohort's number under a header of the table."""
    (table,) = shown(explorer, "cohorts")
    k = [title for title, _ in table["headers"]].index(header)
    return {row["name"]: row["cells"][k][0] for row in table["rows"]}


def sentences(explorer):
    return [block["text"] for block in shown(explorer, "sentence", "body")]


def choose_cohorts(explorer, option):
    menu = next(control for control in controls(explorer) if control["name"] == "cohorts")
    send(explorer, "cohorts", menu["options"].index(option))
    settle(explorer)


def test_the_table_and_the_waterfall_have_the_engines_numbers_and_follow_the_threshold(explore):
    model, X, y, sex = loans()
    explorer, risk = explore(cohorts=sex), pd.Series(model.predict_proba(X)[:, 1])
    for threshold in (None, 0.8):
        explorer.threshold = threshold
        shares = (risk >= (threshold or 0.5)).groupby(sex).mean()
        assert column(explorer, "Says “bad”") == {
            f"sex = {k}": f"{v:.0%}" for k, v in shares.items()
        }
        assert (
            f"{shares.women:.0%} of the time for sex = women, but {shares.men:.0%} for"
            in sentences(explorer)[0]
        )
    gap = pw.Cohorts(model, X, sex, y=y).gap("women", "men")
    first, largest, *_, last = shown(explorer, "gap")[0]["rows"]
    assert (first["name"], first["number"]) == ("sex = men", f"{gap.means[1]:.0%}")
    assert (last["name"], last["number"]) == ("sex = women", f"{gap.means[0]:.0%}")
    assert (largest["name"], largest["number"]) == ("debt", f"{100 * gap.weights.debt:+.0f}")
    assert largest["selected"]
    cells = [cell for row in shown(explorer, "cohorts")[0]["rows"] for cell in row["cells"]]
    for share, interval in (cell for cell in cells if "%" in cell[1]):
        numbers = [share, *interval.split("–")]
        assert len({len(number.rstrip("%").partition(".")[2]) for number in numbers}) == 1


def test_a_click_on_a_feature_draws_its_distribution_in_both_cohorts_under_its_curve(explore):
    _, X, _, sex = loans()
    explorer = explore(cohorts=sex)
    row = next(row for row in shown(explorer, "gap")[0]["rows"] if row["name"] == "town")
    send(explorer, "gap_feature", row["opens"])
    chart = typed_block(explorer, "body", Plot).chart
    heights = np.array([m.y1 - m.y0 for m in chart.marks if isinstance(m, Bars)])
    shares = pd.crosstab(sex, X.town, normalize="index").loc[["women", "men"]].to_numpy()
    np.testing.assert_allclose(heights / heights.max(), shares / shares.max())
    assert [key.label for key in chart.more_keys] == ["sex = women", "sex = men"]
    assert chart.x.title == "town"
    in_report = explorer.link.view.report_topics()[1][-1]
    assert in_report.heading == "How do the cohorts differ in town?"
    assert in_report.blocks[0].text == sentences(explorer)[-1]


def test_the_menu_offers_the_features_the_selection_and_labels_that_were_given_before(explore):
    _, X, _, sex = loans()
    explorer = explore(cohorts=sex)
    choose_cohorts(explorer, "town")
    assert explorer.cohorts == "town"
    assert [row["remark"] for row in shown(explorer, "cohorts")[0]["rows"]] == ["", "", "few rows"]
    assert shown(explorer, "gap")[0]["rows"][-1]["name"] == "town = Elm"
    explorer.selection = np.flatnonzero(X.debt < 0)
    n = len(explorer.selection)
    choose_cohorts(explorer, f"{n} rows selected")
    assert column(explorer, "Rows") == {"the selected rows": f"{n}", "the other rows": f"{300 - n}"}
    assert shown(explorer, "gap")[0]["rows"][1]["name"] == "debt"
    choose_cohorts(explorer, "sex")
    assert explorer.cohorts.equals(sex)


def test_with_no_cohorts_it_shows_all_rows_and_suggests_a_feature_of_few_values(explore):
    explorer = explore()
    assert column(explorer, "Rows") == {"all rows": "300"}
    (suggestion,) = (each for each in controls(explorer) if each["name"] == "suggested_cohorts")
    send(explorer, suggestion["name"], [suggestion["key"], None])
    assert (suggestion["label"], explorer.cohorts) == ("town", "town")


def test_choosing_the_other_sides_cohort_swaps_the_two_and_the_code_restores_that(explore):
    explorer = explore(cohorts=loans()[3])
    send(explorer, "gap_cohort", [0, 0])
    send(explorer, "gap_feature", 0)
    settle(explorer)
    assert explorer.settings["gap_cohorts"] == ("men", "women")
    other = explore()
    exec(explorer.to_code("other"), {"other": other})
    settle(other)
    assert shown(other, "gap") == shown(explorer, "gap")
    assert sentences(other) == sentences(explorer)


def test_two_random_halves_give_no_finding_for_a_regressor_either(explore):
    _, X, _, _ = loans()
    halves, y = np.random.default_rng(1).permutation(300) % 2, X.debt + X.age / 10
    regressor = pipeline(LinearRegression()).fit(X[:10], y[:10] + np.arange(10))
    for explorer in (explore(cohorts=halves), explore(regressor, y, cohorts=halves)):
        assert [text.endswith("within chance.") for text in sentences(explorer)[:2]] == [True] * 2
    assert list(column(explorer, "Squared error")) == ["group = 0", "group = 1"]


def test_bad_cohorts_are_refused_and_the_screen_stays(explore):
    explorer = explore(cohorts="town")
    before = shown(explorer, "gap")
    for trait, value, message in [
        ("cohorts", ["same"] * 300, "only one cohort"),
        ("cohorts", ["a", None] * 150, "cohorts has a missing label"),
        ("settings", {"gap_cohorts": ("Ash", "Oak")}, "No row is in a cohort 'Oak'"),
        ("settings", {"gap_cohorts": "Ash"}, "labels of two cohorts"),
        ("settings", {"gap_feature": "height"}, "no feature 'height'"),
    ]:
        with pytest.raises(pw.InputError, match=message):
            setattr(explorer, trait, value)
    assert (explorer.cohorts, shown(explorer, "gap"), errors(explorer)) == ("town", before, [])


def test_a_report_has_the_cohorts_but_names_none_of_a_few_rows(explore, tmp_path):
    explorer = explore(cohorts="town")
    explorer.settings = {"gap_cohorts": ("Zed", "Ash"), "gap_feature": "debt"}
    page = explorer.save_html(tmp_path / "report.html", instances=[]).read_text("utf-8")
    model, X, _, _ = loans()
    assert pw.Cohorts(model, X, "town").gap("Elm", "Ash").summary in page
    assert "How do the cohorts differ in debt?" in page
    assert "leaves out 1 cohort of fewer than 5 rows" in page
    assert "Zed" not in page
