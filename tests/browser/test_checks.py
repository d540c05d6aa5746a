"""A finding's evidence, the threshold, and a row that two models differ on."""

import re

import numpy as np
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix, recall_score

from tests.browser.hosts import KERNEL
from tests.browser.reading import (
    button,
    drag,
    drawn_lines,
    eventually,
    expect_no_overflow,
    pane,
    type_in,
)

PLANTED = """import numpy as np, pandas as pd, pdlime_widgets as pw
table = pd.DataFrame(np.random.default_rng(0).uniform(size=(400, 2)), columns=["dose", "age"])
table["ill"] = np.arange(400) % 2 == 0
def turning(rows): return rows.dose * np.where(rows.ill, 1, -1)
def rising(rows): return rows.dose"""


def expect_slopes(page, slopes):
    def check():
        long = [line for line in drawn_lines(page) if len(line) > 2]
        assert {round(np.polyfit(*line.T, 1)[0], 1) for line in long} == slopes

    eventually(check)


def test_a_click_on_a_finding_draws_its_curves_and_a_click_on_a_rule_selects_its_rows(notebook):
    tab = notebook(PLANTED, "w = pw.explore(turning, table, feature='age'); w")
    page = tab.page
    button(page, "Check (1)").click()
    expect(pane(page, "body")).to_contain_text("dose raises the prediction by")
    expect_slopes(page, {-1, 0, 1})
    button(page, "Open in Explain").click()
    expect(pane(page, "main")).to_contain_text("dose")
    pane(page, "main").get_by_role("button", name="ill = True").click()
    tab.until("list(w.selection) == list(range(0, 400, 2))")
    assert page.locator(".pdlime").bounding_box()["height"] <= 680
    expect_no_overflow(page)


CLASSIFIER = """from sklearn.linear_model import LogisticRegression
y = np.random.default_rng(1).random(400) < table.dose
model = LogisticRegression().fit(table, y)
w = pw.explore(model, table, y, cohorts="ill")
w.settings = {"view": "check", "check": "decisions"}; w"""

# The kernel is stuck in this loop until the test makes the file.
BUSY = "import os, time\nwhile not os.path.exists({path!r}): time.sleep(0.05)"
START = f"(code) => void {KERNEL}.requestExecute({{code}})"

PRESS_AND_READ = """async (slider) => {
  slider.value = 71;
  slider.dispatchEvent(new Event("input"));
  await new Promise(requestAnimationFrame);
  return slider.closest(".pdlime-decisions").querySelector("p").textContent;
}"""


def test_a_drag_of_the_threshold_updates_the_page_while_the_kernel_is_busy(notebook, tmp_path):
    tab = notebook(PLANTED, CLASSIFIER)
    page, scores = tab.page, np.array(tab.value("model.predict_proba(table)[:, 1].tolist()"))
    y, is_ill = np.array(tab.value("y.tolist()")), np.arange(400) % 2 == 0
    slider, cells = (
        page.get_by_role("slider", name="Threshold"),
        page.locator(".pdlime-matrix tbody td"),
    )
    expect(slider).to_have_value("50")
    page.evaluate(START, BUSY.format(path=str(tmp_path / "go")))
    try:
        assert slider.evaluate(PRESS_AND_READ).startswith("At a threshold of 71%")
        drag(page.locator(".pdlime-plot"), (0.7, 0.9), (0.3, 0.9))
        slider.press("ArrowRight")
        decided = scores >= 0.31
        expect(cells).to_have_text([str(n) for n in confusion_matrix(y, decided).ravel()])
        recall = page.locator(".pdlime-rates tr", has_text="True").locator("td").nth(1)
        expected = 100 * recall_score(y[is_ill], decided[is_ill])
        assert abs(float(recall.inner_text().rstrip("%")) - expected) <= 0.5
        rows = page.locator(".pdlime-examples button")
        said = [decided[int(row.get_attribute("data-position"))] for row in rows.all()]
        expect(rows).to_contain_text([f"says “{decision}”" for decision in said])
        assert len(set(said)) == 2
    finally:
        (tmp_path / "go").touch()
    tab.until("w.threshold == 0.31")
    assert page.locator(".pdlime").bounding_box()["height"] <= 680
    expect_no_overflow(page)
    cells.nth(1).get_by_role("button").press("Enter")
    tab.until(f"list(w.selection) == {np.flatnonzero(~y & decided).tolist()}")


def test_two_models_share_an_axis_and_an_edit_goes_to_both(notebook):
    tab = notebook(PLANTED, "w = pw.compare({'old': rising, 'new': turning}, table); w")
    page = tab.page
    pane(page, "list").get_by_role("button", name="dose").click()
    expect(page.locator(".pdlime-x-title").first).to_have_text("dose")
    expect_slopes(page, {0, 1})
    assert tab.value("int(table.dose.where(~table.ill).argmax()) == w.instance")
    type_in(page, "What if dose were", "0.25")
    said = pane(page, "side").locator(".pdlime-sentence").first
    expect(said).to_contain_text(re.compile("0.250? for old"))
    expect(said).to_contain_text(re.compile("0.250? for new"))
    button(page, "Edited: reset").click()
    tab.until("not w.edits")
    assert page.locator(".pdlime").bounding_box()["height"] <= 680
    expect_no_overflow(page)


def test_outcomes_are_drawn_without_complaint_beside_missing_values(notebook):
    gaps = "table.loc[::9, 'age'] = np.nan"
    tab = notebook(PLANTED, gaps, "w = pw.explore(rising, table, table.dose, feature='age'); w")
    tab.page.wait_for_selector("[data-drawn]")
    pane(tab.page, "main").get_by_role("button", name="Options").click()
    tab.page.get_by_role("checkbox", name="Observed").click()
    expect(pane(tab.page, "main").locator(".bqplot .object_grp").nth(8)).to_be_attached()
    tab.expect_no_complaint()
