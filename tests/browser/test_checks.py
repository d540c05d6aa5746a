"""From a finding to its evidence, and from two models to a row that they differ on."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.reading import button, drawn_lines, eventually, expect_no_overflow, pane, type_in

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
    page.get_by_role("button", name="Findings").click()
    page.locator(".pdlime-findings > button", has_text="dose acts differently").click()
    expect(page.locator(".pdlime-x-title").first).to_have_text("dose")
    expect_slopes(page, {-1, 0, 1})
    pane(page, "main").get_by_role("button", name="ill = True").click()
    tab.until("list(w.selection) == list(range(0, 400, 2))")
    assert page.locator(".pdlime").bounding_box()["height"] <= 680
    expect_no_overflow(page)


def test_two_models_share_an_axis_and_an_edit_goes_to_both(notebook):
    tab = notebook(PLANTED, "w = pw.compare({'old': rising, 'new': turning}, table); w")
    page = tab.page
    pane(page, "list").get_by_role("button", name="dose").click()
    expect(page.locator(".pdlime-x-title").first).to_have_text("dose")
    expect_slopes(page, {0, 1})
    assert tab.value("int(table.dose.where(~table.ill).argmax()) == w.instance")
    type_in(page, "What if dose =", "0.25")
    said = pane(page, "side").locator(".pdlime-sentence").first
    expect(said).to_contain_text("0.250 for old")
    expect(said).to_contain_text("0.250 for new")
    button(page, "Edited: remove").click()
    tab.until("not w.edits")
    assert page.locator(".pdlime").bounding_box()["height"] <= 680
    expect_no_overflow(page)


def test_outcomes_are_drawn_without_complaint_beside_missing_values(notebook):
    gaps = "table.loc[::9, 'age'] = np.nan"
    tab = notebook(PLANTED, gaps, "w = pw.explore(rising, table, table.dose, feature='age'); w")
    tab.page.wait_for_selector("[data-drawn]")
    tab.page.get_by_role("checkbox", name="Observed").click()
    expect(pane(tab.page, "main").locator(".bqplot .object_grp").nth(8)).to_be_attached()
    tab.expect_no_complaint()
