"""A report is a document: a summary, and then sections that each have a heading and a chart."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.charts import matplotlib as renderer
from pdlime_widgets.charts.description import Area, Axis, Bars, Chart, Line
from pdlime_widgets.ui.blocks import Details, Plot, Sentence
from pdlime_widgets.ui.explorer.views import VIEWS
from pdlime_widgets.ui.explorer.views.base import SinglePaneView
from tests.widgets.screens import first_view, of_kind

_rng = np.random.default_rng(0)
X = pd.DataFrame({"weak": _rng.normal(size=80), "strong": np.tile([0, 1], 40), "idle": 1.0})
Y = np.where(X.strong, "yes", "no")
CLASSES = {"class_names": ["no", "yes"], "n_samples": 64}


def risk(X):
    return 0.2 + 0.6 * X.strong + 0.01 * X.weak


@pytest.fixture(autouse=True)
def painted(monkeypatch):
    """The charts that reach Matplotlib, which is slow and has its own tests."""
    charts = []
    monkeypatch.setattr(renderer, "data_uri", lambda some: charts.extend(some) or "data:,")
    return charts


def read(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser").main


def summary(path):
    page = read(path)
    return {lead.text: text.text for lead, text in zip(page("dt"), page("dd"), strict=True)}


def test_the_summary_says_what_drives_the_model_how_good_it_is_and_what_to_watch(opened, tmp_path):
    y = np.where(np.arange(80) < 8, "no", Y)  # The model is wrong about four of these eight.
    path = opened(pw.explore(risk, X, y, feature="weak", **CLASSES)).save_html(tmp_path / "r.html")
    drivers, score, *cautions = summary(path).values()
    assert "far more on strong" in drivers
    assert re.findall(r"\d+%", drivers) == ["80%", "20%"]
    assert re.findall(r"\d+%", score) == ["95%", "55%", "100%", "90%"]  # 36 of its 40 “yes”
    assert cautions
    assert not re.search(r"ICE|LIME|AUC|surrogate|partial dep", " ".join(summary(path).values()))
    (bars,) = of_kind("ranking", first_view(path)["drivers"])
    assert [item["name"] for item in bars["items"]] == ["strong", "weak", "idle"]
    spreads = [100 * 0.6 * X.strong.std(ddof=0), 100 * 0.01 * X.weak.std(ddof=0), 0]
    assert [float(item["numbers"][0]) for item in bars["items"]] == pytest.approx(spreads, abs=0.1)


def test_an_identifier_has_no_curve_but_is_named_if_it_drives_the_model(opened, tmp_path):
    table = X.assign(key=[f"k{i}" for i in range(80)])
    widget = opened(pw.PDWidget(lambda X: X.key.str[1:].astype(float) + X.weak, table))
    lines = summary(widget.save_html(tmp_path / "r.html"))
    assert lines["What drives the model?"].endswith("far more on key than on any other feature.")
    assert "unknown" in lines["How good is it?"]


def test_a_comparison_opens_with_where_the_models_differ_and_each_ones_score(opened, tmp_path):
    models = {"old": lambda X: 0.4 + 0 * X.weak, "new": risk}
    path = opened(pw.compare(models, X, Y, **CLASSES)).save_html(tmp_path / "r.html")
    differences, drivers, scores, *_ = summary(path).values()
    assert re.search("disagree on 40 of 80 rows.* use strong", differences)
    assert re.fullmatch(r"old: No feature .*\nnew: .* far more on strong .*", drivers)
    assert re.search(r"old: .*50%.*\nnew: .*100%", scores)


def test_a_texts_report_opens_with_its_prediction_and_its_reason(opened, tmp_path):
    widget = opened(pw.TextLimeWidget(lambda texts: [7 * ("good" in t) for t in texts], ["a good"]))
    first, *_ = summary(widget.save_html(tmp_path / "r.html")).values()
    assert re.search("is 7.* “good” raises it most", first)


class ToyView(SinglePaneView):
    name, title = "toy", "A toy question"

    def jobs(self):
        def steps():
            yield 0.5
            return self.state.table.n_rows

        return [self.job("Counting", [], steps)]

    def draw(self):
        axes = Axis.numbers("x", 0, 1), Axis.numbers("y", 0, 1)
        chart = Chart(*axes, [Line([0, 1], [0, 1])], summary="A toy chart")
        return [Details(["By counting."]), Sentence(f"{self.jobs()[0].value} rows."), Plot(chart)]


def test_a_new_view_gets_a_section_though_it_was_never_opened(opened, tmp_path):
    VIEWS.append(ToyView)
    try:
        path = opened(pw.explore(risk, X, **CLASSES)).save_html(tmp_path / "r.html")
    finally:
        VIEWS.pop()
    parts = read(path).find("h2", string="A toy question").find_next_siblings()[:3]
    assert [part.get("alt") or part.text for part in parts] == [
        "80 rows.",
        "A toy chart",
        "By counting.",
    ]
    assert parts[-1]["class"] == ["pdlime-footnote"]


def test_results_get_a_summary_unless_the_user_opens_with_their_own(tmp_path):
    curve = pw.PartialDependence(risk, X, class_names=["no", "yes"]).curve("strong")
    gap = pw.Cohorts(risk, X, "strong", class_names=["no", "yes"]).gap(1, 0)
    path = pw.save_report(tmp_path / "r.html", [curve, gap])
    (question, answer), (_, of_gap) = summary(path).items()
    assert ("strong" in question, re.findall(r"\d+%", answer)) == (True, ["80%", "20%"])
    assert of_gap == gap.summary
    assert curve.summary in read(path).select_one(".pdlime-footnote").text
    assert summary(pw.save_report(path, ["Mine.", curve, gap])) == {}


def bars_of(chart):
    (bars,) = (mark for mark in chart.marks if isinstance(mark, Bars))
    return dict(zip((name for _, name in chart.y.ticks), bars.x1, strict=True))


def test_cohort_metrics_get_a_chart_and_percentages_and_name_no_tiny_cohort(painted, tmp_path):
    labels = np.where(np.arange(80) < 2, "secret", np.where(X.strong, "new", "old"))
    cohorts = pw.Cohorts(risk, X, labels, y=Y, class_names=["no", "yes"])
    parts = [cohorts.metrics(), cohorts.gap("secret", "old")]
    page = read(pw.save_report(tmp_path / "r.html", parts))
    assert "secret" not in str(page)
    (chart,) = painted
    assert bars_of(chart) == pytest.approx(risk(X).groupby(labels).mean()[["new", "old"]].to_dict())
    row = {tr.td.text: tr("td")[1].text for tr in page.tbody("tr")}
    assert (page("th")[1].text, row["rows"]) == ("new", "39")
    assert row["share selected"] == "100% (91% to 100%)"  # Wilson's lower end is 39 / (39 + 1.96²).
    assert "leaves out 1 cohort" in page.text


def test_no_table_of_cohorts_names_a_tiny_one_however_it_is_cut(tmp_path):
    labels = np.where(np.arange(80) < 2, "secret", np.where(X.strong, "new", "old"))
    cohorts = pw.Cohorts(risk, X, labels, y=Y, class_names=["no", "yes"])
    metrics = cohorts.metrics()
    parts = [cohorts.thresholds([0.5]), metrics[["rows", "recall"]], metrics.T, metrics.recall]
    page = read(pw.save_report(tmp_path / "r.html", parts))
    assert "secret" not in str(page)
    assert all("new" in table.text for table in page.select(".pdlime-frame"))
    assert page.text.count("leaves out any cohort of fewer than 5 rows") == 4


def test_a_confusion_matrix_says_which_way_is_true_and_which_decided(tmp_path):
    matrix = pw.Cohorts(risk, X, y=Y, class_names=["no", "yes"]).confusion()
    assert read(pw.save_report(tmp_path / "r.html", [matrix])).th.text == "true ↓ decided →"


def test_loss_importance_gets_a_chart_and_names_only_what_helps(painted, tmp_path):
    frame = pw.PartialDependence(risk, X, y=Y, class_names=["no", "yes"]).importance(kind="loss")
    page = read(pw.save_report(tmp_path / "r.html", [frame]))
    assert bars_of(painted[0]) == dict(zip(frame.feature, frame.importance, strict=True))
    assert page.p.text.endswith("relies most on strong.")
    assert page.select_one(".pdlime-footnote").text == frame.attrs["note"]


def test_a_band_of_fold_models_is_pooled_with_its_curve(painted, tmp_path):
    codes = np.r_[np.arange(8), np.repeat([8, 9], 16)]
    table = pd.DataFrame({"code": codes})
    models = [
        DecisionTreeRegressor().fit(table, codes**2),
        LinearRegression().fit(table, codes),
    ]
    curve = pw.PartialDependence(models, table, categorical=["code"]).curve("code")
    pw.save_report(tmp_path / "r.html", [curve])
    (chart,) = painted
    assert [name for _, name in chart.x.ticks] == ["8", "9", "(rare levels)"]
    drawn = [np.ravel(m.y if isinstance(m, Area | Line) else []) for m in chart.marks]
    drawn += [np.ravel(m.corners[1::2]) for m in chart.marks if isinstance(m, Bars)]
    for end in (np.arange(8).mean(), (np.arange(8) ** 2).mean()):
        assert np.isclose(np.concatenate(drawn), end).any()
