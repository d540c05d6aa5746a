import pytest
from playwright.sync_api import expect

from tests.browser.reading import (
    CHURN,
    button,
    click,
    drag,
    expect_line,
    pane,
    readout,
    slider,
    type_in,
    weight_names,
    weight_numbers,
)

BY_DEFINITION = "model.predict_proba(with_value(X, w.feature, w.value))[:, 1].mean()"


def expect_dependence(tab):
    expect(readout(tab.page)).to_have_text(f"{tab.value(BY_DEFINITION):.3f}")


def expect_weights(tab, position):
    tab.run(f"e = pw.TabularLime(model, X).explain({position})")
    expect(tab.page.get_by_role("heading", name=f"(position {position})?")).to_be_visible()
    expect(weight_names(tab.page)).to_have_text(tab.value("e.features"))
    assert weight_numbers(tab.page) == pytest.approx(tab.value("e.weights.tolist()"), abs=5.1e-4)


def test_the_slider_and_the_picker_work_from_the_page_and_from_python(notebook):
    tab = notebook(
        CHURN,
        "w = pw.PDWidget(model, X, feature='total_day_minutes'); w",
        "l = pw.LimeWidget(model, X, y); l",
    )
    page, handle = tab.page, slider(tab.page)
    plot = page.locator(".pdlime-plot")
    expect_line(page, *tab.value("[w.result.grid.tolist(), w.result.average.tolist()]"), width=3.5)
    start = tab.value("list(w.result.grid).index(w.value)")
    for _ in range(15):
        handle.press("ArrowRight")
    tab.until(f"w.value == w.result.grid[{start + 15}]")
    expect_dependence(tab)
    page.locator(".pdlime-instance").nth(4).click()
    expect_weights(tab, 4)
    page.keyboard.press("ArrowDown")
    expect_weights(tab, 5)

    tab.run("w.value = w.result.grid[3]; l.instance = 100")
    expect(handle).to_have_value("3")
    expect_dependence(tab)
    expect_weights(tab, 100)
    expect(page.locator(".pdlime-instance[aria-selected=true]")).to_contain_text("3433")

    click(plot, 0.95)
    tab.until("w.value > 290")
    expect_dependence(tab)
    type_in(page, "Value", "lots")
    expect(page.locator(".pdlime-error")).to_contain_text("takes a number")
    type_in(page, "Value", "271.5")
    tab.until("w.value == 271.5")
    expect_dependence(tab)
    expect(page.locator(".pdlime-error")).to_have_count(0)

    page.get_by_role("combobox", name="Second feature").select_option(label="international_plan")
    expect(handle).to_have_count(2)
    ticks = page.locator(".pdlime-y-ticks span")
    tab.run("w.second_feature = 'area_code'")
    expect(ticks).to_have_text(tab.value("list(w.result.grids[1])[::-1]"))
    tab.run("w.second_feature = 'international_plan'")
    expect(ticks).to_have_text(["yes", "no"])
    handle.nth(1).press("ArrowRight")
    tab.until("w.second_value == 'yes'")
    click(plot, 0.1, 0.3)
    tab.until("w.second_value == 'no' and w.value < 100")
    expect(readout(page)).to_have_text(f"{tab.value('w.dependence'):.3f}")

    # A second view of the same widget follows the first.
    page.locator(".pdlime-instance").nth(1).click()
    tab.command("notebook:create-output-view")
    expect(page.locator(".pdlime-weights")).to_have_count(2)
    page.locator(".pdlime-instance").nth(0).click()
    expect(page.get_by_role("heading", name="(position 80)?")).to_have_count(2)
    tab.run("w.close(); l.close()")
    expect(page.locator(".pdlime")).to_have_count(0)


def test_from_the_overview_to_a_mistake_to_a_what_if_that_flips_it(notebook):
    tab = notebook(CHURN, "w = pw.explore(model, X, y); w")
    page = tab.page
    expect(page.locator(".pdlime-thumbnail")).to_have_count(19)
    page.locator(".pdlime-thumbnail", has_text="total_day_charge").click()
    expect(page.locator(".pdlime-notice[data-code=correlated]").first).to_contain_text(
        "total_day_minutes"
    )
    button(page, "Move together").click()
    tab.until("np.ptp(w.curve.average) > 0.4")

    page.get_by_role("checkbox", name="Mistakes only").check()
    page.get_by_role("searchbox", name="Search", exact=True).fill(
        "number_customer_service_calls < 3"
    )
    missed = "np.flatnonzero((model.predict(X) != y) & (X.number_customer_service_calls < 3))"
    expect(
        page.locator(".pdlime").get_by_text(f"{tab.value(f'len({missed})')} rows")
    ).to_be_visible()
    mistake = tab.value(f"int(next(i for i in {missed} if y.iloc[i] == 'yes'))")
    page.locator(f".pdlime-mistake[data-position='{mistake}']").press("Enter")
    expect_weights(tab, mistake)
    weight_names(page).nth(1).get_by_role("button").click()
    tab.until("w.feature == e.features[1]")

    for feature, value in (("total_day_minutes", "330"), ("total_eve_minutes", "300")):
        type_in(page, feature, value)
    page.get_by_role("combobox", name="voice_mail_plan").select_option(label="no")
    expect(
        page.locator(".pdlime").get_by_text("the prediction flips from “no” to “yes”")
    ).to_be_visible()
    tab.until("w.edits.get('total_eve_minutes') == 300")
    flipped = tab.value(f"model.predict_proba(X.iloc[[{mistake}]].assign(**w.edits))[0, 1]")
    expect(page.locator(".pdlime-figures b").first).to_have_text(f"{flipped:.3f}")
    button(page, "Edited: reset").click()
    tab.until("w.edits == {} and w.prediction < 0.5")

    tab.run("w.feature = 'total_day_minutes'")
    button(page, "Map").click()
    curve, scatter = (pane(page, name).locator(".pdlime-plot") for name in ("main", "foot"))
    expect(page.locator(".pdlime-x-title").last).to_have_text("total_day_minutes")
    scatter.scroll_into_view_if_needed()
    dot = scatter.locator(".object_grp .dot").first.bounding_box()
    page.mouse.click(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
    tab.until(f"w.instance != {mistake}")
    drag(scatter, (0.75, 0.99), (0.95, 0.6))
    tab.until("w.selection and (model.predict(X.iloc[w.selection]) == 'yes').all()")
    assert tab.value("X.total_day_minutes.iloc[w.selection].min()") > 220
    expect(page.locator(".pdlime").get_by_text("What sets them apart")).to_be_visible()
    drag(curve, (0.1, 0.99), (0.2, 0.7))
    tab.until("X.number_customer_service_calls.iloc[w.selection].mean() > 2.5")

    button(page, "Pairs").click()
    page.locator(".pdlime-ranking button").first.click()
    expect(page.locator(".pdlime-pd-slider")).to_have_count(2)
