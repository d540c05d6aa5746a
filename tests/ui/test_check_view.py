"""The Check view: findings with their evidence, the threshold, outcomes and importance."""

import json
import re
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC

import pdlime_widgets as pw
from pdlime_widgets.ui.blocks import Plot
from pdlime_widgets.ui.explorer.views.check.blocks import BarTable
from tests.analyses.dependence.planted import people, response
from tests.widgets import screens
from tests.widgets.screens import press, send, settle, shown, typed_block

PEOPLE = people(600)
RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=500), "b": RNG.normal(size=500)})
Y = np.where(2 * X.a + RNG.logistic(size=500) > 0.5, "yes", "no")
MODEL = LogisticRegression().fit(X, Y)
YES = MODEL.predict_proba(X)[:, 1]
SEX = pd.Series(np.where(np.arange(500) % 3, "f", "m"), name="sex")
WEIGHTS = RNG.integers(0, 4, 500)


def opened(widget, check=None, **settings):
    widget.settings = {"view": "check", "check": check, **settings}
    widget.findings()
    widget.link.run(widget.link.view.complete)
    assert screens.errors(widget) == []
    return widget


def sections(widget):
    return {section["heading"]: section for section in shown(widget, "checklist")[0]["sections"]}


def sentence(widget):
    return shown(widget, "sentence", "body")[0]["text"]


def sentences_of_list(widget):
    """Open each finding and weak spot in turn, and return their sentences."""
    _, *lists = sections(widget).values()
    entries = [entry["opens"] for section in lists for entry in section["items"]]
    texts = [send(widget, "check", position) or sentence(widget) for position in entries]
    send(widget, "check", 0)
    return texts


def control(widget, name):
    return next(control for control in screens.controls(widget) if control["name"] == name)


def counts(matrix):
    return [[screens.number(count) for count in row] for row in matrix["counts"]]


def test_each_finding_shows_its_evidence_and_leads_to_its_curve_or_its_rows():
    y = response(PEOPLE) + RNG.normal(size=600) + 8 * (PEOPLE.visits == 3)
    table = PEOPLE.assign(dose_mg=PEOPLE.dose * 1000, bill=y * 3)
    explorer = pw.explore(response, table, y, feature="weight", derived={})
    settle(explorer)
    assert "Check (4)" in control(explorer, "view")["options"]
    findings, charts, states = explorer.findings(), {}, {}
    for k, (kind, text) in enumerate(zip(findings.kind, findings.sentence, strict=True)):
        send(explorer, "check", sections(opened(explorer))["Findings"]["items"][k]["opens"])
        assert sentence(explorer) == text
        charts[kind] = typed_block(explorer, "body", Plot).chart
        press(explorer, control(explorer, "evidence"))
        states[kind] = explorer.feature, explorer.settings
        if kind == "weak spot":
            assert explorer.selection == np.flatnonzero(PEOPLE.visits == 3).tolist()
    assert states["leak"] == ("bill", {"observed": True, "check": 0})
    assert states["split"][1]["regions"]
    assert (states["twins"][0], states["twins"][1]["second_feature"]) == ("dose", "dose_mg")

    errors, inside = (y - response(PEOPLE)).abs(), PEOPLE.visits == 3
    tops = charts["weak spot"].marks[-1].y1
    np.testing.assert_allclose(tops, [errors[inside].mean(), errors[~inside].mean()])
    (dots,) = charts["twins"].marks
    np.testing.assert_allclose(dots.y, 1000 * dots.x, atol=1)
    assert len([mark for mark in charts["split"].marks if re.search("[<>]", mark.label)]) == 2


def test_without_y_it_says_what_y_would_add_and_the_threshold_still_moves():
    explorer = opened(pw.explore(MODEL, X, threshold=0.3))
    assert "Pass the true outcomes as y" in sections(explorer)["Checks"]["note"]
    (block,) = shown(explorer, "decisions")
    assert block["tally"]["matrix"] is None
    assert block["tally"]["rates"] == [[f"{np.mean(YES >= 0.3):.0%}"]]


@pytest.mark.parametrize(("weights", "target"), [(None, "yes"), (WEIGHTS, "no")])
def test_the_tally_at_every_stop_is_scikit_learns(weights, target):
    explorer = pw.explore(MODEL, X, Y, target=target, sample_weight=weights, cohorts=SEX)
    (block,) = shown(opened(explorer, "decisions"), "decisions")
    assert block["cohorts"] == ["all rows", "f", "m"]
    scores, other = (YES, "no") if target == "yes" else (1 - YES, "yes")
    men, weights = SEX == "m", np.ones(500) if weights is None else weights
    for stop, tally in list(zip(block["stops"], block["tallies"], strict=True))[10:80:7]:
        decided = np.where(scores >= stop, target, other)
        expected = metrics.confusion_matrix(Y, decided, sample_weight=weights)
        np.testing.assert_array_equal(counts(tally["matrix"]), expected)
        precision, recall, *_ = metrics.precision_recall_fscore_support(
            Y[men], decided[men], pos_label=target, average="binary", sample_weight=weights[men]
        )
        rates = [float(text.rstrip("%")) / 100 for text in tally["rates"][2][1:3]]
        np.testing.assert_allclose(rates, [recall, precision], atol=0.00501)


@pytest.mark.parametrize(("action", "sent"), [("threshold", 0.337), ("typed_threshold", "33.7%")])
def test_the_trait_the_mistakes_the_code_and_a_cells_rows_follow_the_threshold(action, sent):
    explorer = opened(pw.explore(MODEL, X, Y), "decisions")
    send(explorer, action, sent)
    assert explorer.threshold == 0.337
    assert "threshold = 0.337" in explorer.to_code()
    decided = np.where(YES >= 0.337, "yes", "no")
    matrix = shown(explorer, "decisions")[0]["tally"]["matrix"]
    np.testing.assert_array_equal(counts(matrix), metrics.confusion_matrix(Y, decided))
    np.testing.assert_array_equal(screens.mistaken_rows(explorer), np.flatnonzero(decided != Y))
    send(explorer, "cell", [0, 1])
    assert explorer.selection == np.flatnonzero((Y == "no") & (decided == "yes")).tolist()
    assert set(screens.listed(explorer)) <= set(explorer.selection)


def test_a_drag_of_the_threshold_does_not_call_the_model():
    model = Mock(side_effect=MODEL.predict_proba, spec=[])
    explorer = opened(pw.explore(lambda X: model(X), X, Y, class_names=["no", "yes"]), "decisions")
    model.reset_mock()
    send(explorer, "threshold", 0.2)
    assert (explorer.threshold, model.call_count) == (0.2, 0)


def test_weak_spots_are_those_of_the_threshold_on_screen_and_stay_listed_meanwhile():
    explorer = opened(pw.explore(MODEL, X, Y), "decisions")
    for threshold in (0.02, 0.98):
        before = sections(explorer)
        send(explorer, "threshold", threshold)
        assert sections(explorer) == before
        explorer.findings()
        spots = pw.PartialDependence(MODEL, X, y=Y, threshold=threshold).weak_spots()
        assert f"({spots.rows[0]} rows)" in " ".join(sentences_of_list(explorer))


def test_what_a_drag_needs_does_not_grow_with_the_table():
    def size(copies):
        explorer = pw.explore(MODEL, pd.concat([X] * copies, ignore_index=True), np.tile(Y, copies))
        explorer.settings = {"view": "check", "check": "decisions"}
        explorer.link.view.state.instance_table.job.finish()
        send(explorer, "threshold", 0.4)
        return len(json.dumps(shown(explorer, "decisions")[0]))

    assert size(40) < 1.1 * size(1)


def test_a_tuned_model_opens_on_its_own_threshold():
    tuned = FixedThresholdClassifier(LogisticRegression(), threshold=0.2).fit(X, Y)
    (block,) = shown(opened(pw.explore(tuned, X, Y), "decisions"), "decisions")
    assert block["stops"][block["stop"]] == 0.2
    expected = metrics.confusion_matrix(Y, tuned.predict(X))
    np.testing.assert_array_equal(counts(block["tally"]["matrix"]), expected)


@pytest.mark.parametrize(
    ("model", "y"), [(LogisticRegression(), np.digitize(X.a + X.b**2, [0, 1])), (LinearSVC(), Y)]
)
def test_several_classes_or_a_margin_get_the_matrix_alone(model, y):
    explorer = opened(pw.explore(model.fit(X, y), X, y, sample_weight=WEIGHTS), "decisions")
    assert not shown(explorer, "decisions")
    expected = metrics.confusion_matrix(y, model.predict(X), sample_weight=WEIGHTS)
    np.testing.assert_array_equal(counts(shown(explorer, "matrix")[0]), expected)


def test_a_bad_action_is_refused_and_changes_nothing():
    explorer = opened(pw.explore(MODEL, X, Y), "decisions")
    for name, sent, words in [
        ("typed_threshold", "150%", "from 0% to 100%"),
        ("typed_threshold", "half", "takes a number"),
        ("threshold", "0.5", "from 0 to 1"),
        ("cell", [0, 2], "not one of its choices"),
    ]:
        send(explorer, name, sent)
        assert words in screens.errors(explorer)[0]
        assert (explorer.threshold, explorer.selection) == (None, [])


def test_a_check_that_does_not_apply_is_refused_with_those_that_do():
    with pytest.raises(pw.InputError, match="'importance', or the position"):
        pw.explore(response, PEOPLE).settings = {"check": "decisions"}


def test_overconfidence_is_named_and_a_calibrated_model_is_not_blamed():
    def overconfident(X):
        return expit(np.outer(8 * X.a - 2, [-1, 1]))

    explorer = opened(pw.explore(overconfident, X, Y, class_names=["no", "yes"]), "outcomes")
    assert re.search("it is too (high|low)", sentence(explorer))
    opened(explorer, "outcomes", outcomes_along="a")
    assert sentence(explorer).startswith("Where a ")
    explorer = opened(pw.explore(MODEL, X, Y), "outcomes")
    assert "match the outcomes" in sentence(explorer)
    dots = typed_block(explorer, "body", Plot).chart.marks[-1]
    n_lowest = np.abs(np.cumsum(np.sort(YES)) / np.arange(1, 501) - dots.x[0]).argmin() + 1
    assert dots.y[0] == pytest.approx(np.mean(Y[np.argsort(YES)[:n_lowest]] == "yes"))


def test_importance_for_the_loss_stands_beside_the_effect_with_its_interval():
    def model(X):
        return X.a + X.b

    y = X.a + RNG.normal(size=500)
    explorer = opened(pw.explore(model, X, y), "importance")
    assert "b moves the predictions but does not help" in sentence(explorer)
    assert any("fitted on these rows" in text for text in screens.words(explorer))
    table, engine = typed_block(explorer, "body", BarTable), pw.PartialDependence(model, X, y=y)
    names, (effects, losses) = [entry.name for entry in table.items], table.charts
    expected = engine.importance().set_index("feature").loc[names]
    np.testing.assert_allclose(effects.marks[1].x1, expected.importance)
    expected = engine.importance(kind="loss").set_index("feature").loc[names]
    expected /= metrics.mean_squared_error(y, model(X))
    np.testing.assert_allclose(losses.marks[1].x1, expected.importance)
    np.testing.assert_allclose(np.ptp(losses.marks[2].x, axis=1), 3.92 * expected.stderr, 1e-3)
    send(explorer, "curve_of", table.items[names.index("b")].opens)
    assert (explorer.feature, explorer.settings) == ("b", {"check": "importance"})


def test_an_importance_within_chance_gets_no_number_and_is_never_said_to_help_most():
    # Shuffling spike costs much on average, but all of that comes from one row.
    table = X.assign(spike=np.where(X.index == 0, 100.0, 0))
    explorer = opened(
        pw.explore(lambda X: X.a + X.spike, table, table.a + table.spike), "importance"
    )
    numbers = {item.name: item.numbers[1] for item in typed_block(explorer, "body", BarTable).items}
    assert (numbers["spike"], numbers["a"][0]) == ("within chance", "+")
    assert sentence(explorer).startswith("a helps most")


def test_a_report_has_the_checks_at_the_threshold_but_no_small_cohort_and_no_other_row(tmp_path):
    table = X.set_axis([f"person{i}" for i in X.index])
    cohorts = SEX.where(SEX.index > 2, "nonesuch").to_numpy()
    explorer = pw.explore(MODEL, table, Y, cohorts=cohorts, instance=7)
    opened(explorer, "decisions").threshold = 0.3
    assert "nonesuch" in str(shown(explorer, "decisions")[0]["cohorts"])
    text = explorer.save_html(tmp_path / "report.html", instances=[7]).read_text("utf-8")
    assert text.count("nonesuch") == 0
    assert set(re.findall(r"person\d+", text)) == {"person7"}
    true_positives = np.sum((YES >= 0.3) & (Y == "yes"))
    assert re.search(rf"truly “yes”</td><td>\d+</td><td>{true_positives}</td>", text)
    assert "a helps most" in text


def test_a_report_counts_a_weak_spots_rare_levels_instead_of_naming_them(tmp_path):
    towns = np.where(X.index < 48, [f"hamlet{i // 4}" for i in X.index], "city")
    y = RNG.normal(size=500) + 9 * (X.index < 16)
    explorer = opened(pw.explore(lambda X: X.a / 9, X.assign(town=towns), y, instance=99))
    assert "hamlet" in sentence(explorer)
    text = explorer.save_html(tmp_path / "report.html", instances=[99]).read_text("utf-8")
    assert text.count("hamlet") == 0
    assert "rare levels" in text
