"""From a declined row to its reasons and a way to acceptance, with the mouse."""

from playwright.sync_api import expect

from tests.browser.cells import PRODUCT
from tests.browser.reading import LIGHT_CHURN, button, choose, expect_no_overflow, pane, type_in

CREDIT = """import pdlime_widgets as pw
from sklearn.linear_model import LogisticRegression
from tests.fitted import pipeline
loans, said = pw.datasets.make_credit(200)
scorer = pipeline(LogisticRegression(), impute=True).fit(loans, said)
at = int((scorer.predict(loans) == "declined").argmax())
w = pw.explore(scorer, loans, instance=at, response="raw"); w"""


def test_reasons_answers_locks_and_the_beeswarm_share_one_screen(notebook):
    tab = notebook(CREDIT)
    page, root = tab.page, tab.page.locator(".pdlime")
    for name in ("Shapley", "What would change this?"):
        button(page, name).click()
    choose(page, "Chart", "Beeswarm")
    best = page.locator("button.pdlime-change").first
    best.click()
    expect(best).to_have_attribute("aria-pressed", "true")
    expect(pane(page, "side").locator(".pdlime-sentence")).to_contain_text("to “accepted”")
    changed = tab.value("next(iter(w.edits))")
    page.get_by_role("checkbox", name=f"Lock {changed}").click()
    expect(page.locator("button.pdlime-change").filter(has_text=changed)).to_have_count(0)
    assert tab.value("w.edits") == {}

    plot = pane(page, "main").locator(".pdlime-plot")
    expect(plot).to_be_visible()
    root.evaluate("(e) => e.scrollIntoView()")
    for part in (plot, best, page.locator(".pdlime-weights .pdlime-number").nth(3)):
        expect(part).to_be_in_viewport(ratio=0.98)
    assert root.bounding_box()["height"] <= 680
    expect_no_overflow(page)

    # The dot furthest to the right is at the end of the axis, but for its padding.
    tab.run("every = pw.TabularLime(scorer, loans, kernel='shapley', response='raw').summarize()")
    tab.run("top = every.weights[every.importance().feature[:8]].to_numpy()")
    row, rank = tab.value("divmod(int(top.argmax()), 8)")
    box = plot.bounding_box()
    plot.click(position={"x": box["width"] * 1.03 / 1.06, "y": box["height"] * (rank + 0.5) / 8})
    tab.until(f"w.instance == {row}")


def test_an_edited_field_and_the_selected_row_stay_in_view(notebook):
    tab = notebook(LIGHT_CHURN, "w = pw.explore(model, X, y, instance=30); w")
    page, root = tab.page, tab.page.locator(".pdlime")
    root.evaluate("(e) => e.scrollIntoView()")
    selected, edited = page.locator("tr[aria-selected=true]"), page.locator(".pdlime-edited")
    expect(selected).to_be_in_viewport()
    button(page, "What would change this?").click()
    expect(page.locator("button.pdlime-change").first).to_be_visible()
    expect(selected.locator("td").first).to_be_in_viewport(ratio=0.9)
    tab.run("w.edits = {'account_length': 100}")
    expect(edited).to_be_in_viewport(ratio=0.9)


def test_a_regression_asks_for_a_range_under_its_whole_heading(notebook):
    tab = notebook(PRODUCT)
    page = tab.page
    button(page, "What would change this?").click()
    type_in(page, "At least", "0.6")
    page.locator("button.pdlime-change").first.click()
    tab.until("w.explanation.prediction >= 0.6")
    heading = page.get_by_role("heading", name="What would change this?")
    assert heading.evaluate("(e) => e.scrollWidth <= e.clientWidth")
    expect_no_overflow(page)
