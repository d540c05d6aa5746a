import pytest
from playwright.sync_api import expect

from tests.browser.reading import CHURN, button, readout, weight_names, weight_numbers

BY_DEFINITION = "model.predict_proba(with_value(X, w.feature, w.value))[:, 1].mean()"


def expect_dependence(tab):
    expect(readout(tab.page)).to_have_text(f"{tab.value(BY_DEFINITION):.3f}")


def expect_weights(tab, position):
    tab.run(f"e = pw.TabularLime(model, X).explain({position})")
    expect(tab.page.get_by_role("heading", name=f"(position {position})?")).to_be_visible()
    expect(weight_names(tab.page)).to_have_text(tab.value("e.features"))
    assert weight_numbers(tab.page) == pytest.approx(tab.value("e.weights.tolist()"), abs=5.1e-4)


def click_chart(page, across, up=0.5):
    area = page.locator(".pdlime .bqplot").first
    size = area.bounding_box()
    area.click(position={"x": size["width"] * across, "y": size["height"] * (1 - up)})


def test_the_slider_and_the_picker_work_from_the_page_and_from_python(notebook):
    tab = notebook(
        CHURN,
        "w = pw.PDWidget(model, X, feature='total_day_minutes'); w",
        "l = pw.LimeWidget(model, X, y); l",
    )
    page, handle = tab.page, tab.page.locator(".pdlime-pd-slider .noUi-handle")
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
    expect(handle).to_have_attribute("aria-valuenow", "3.0")
    expect_dependence(tab)
    expect_weights(tab, 100)
    expect(page.locator(".pdlime-instance[aria-selected=true]")).to_contain_text("3433")

    click_chart(page, 0.95)
    tab.until("w.value > 290")
    expect_dependence(tab)
    field = page.get_by_role("textbox", name="Value", exact=True)
    field.fill("lots")
    field.press("Enter")
    expect(page.locator(".pdlime-error")).to_contain_text("takes a number")
    field.fill("271.5")
    field.press("Enter")
    tab.until("w.value == 271.5")
    expect_dependence(tab)
    expect(page.locator(".pdlime-error")).to_have_count(0)

    page.get_by_role("combobox", name="Second feature").select_option(label="international_plan")
    expect(handle).to_have_count(2)
    ticks = page.locator(".pdlime .bqplot .axis").nth(1).locator(".tick")
    tab.run("w.second_feature = 'area_code'")
    expect(ticks).to_have_text(tab.value("list(w.result.grids[1])"))
    tab.run("w.second_feature = 'international_plan'")
    expect(ticks).to_have_text(["no", "yes"])
    handle.nth(1).press("ArrowRight")
    tab.until("w.second_value == 'yes'")
    click_chart(page, 0.1, 0.3)
    tab.until("w.second_value == 'no' and w.value < 100")
    expect(readout(page)).to_have_text(f"{tab.value('w.dependence'):.3f}")

    # A second view of the same widget follows the first.
    page.locator(".pdlime-instance").nth(1).click()
    tab.command("notebook:create-output-view")
    expect(page.locator(".pdlime-weights")).to_have_count(2)
    page.locator(".pdlime-instance").nth(0).click()
    expect(page.get_by_role("heading", name="(position 96)?")).to_have_count(2)
    tab.run("w.close(); l.close()")
    expect(page.locator(".pdlime")).to_have_count(0)


def drag(page, area, start, end):
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    for (x, y), act in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        act()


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
        page.locator(".pdlime").get_by_text(f"of {tab.value(f'len({missed})')} rows")
    ).to_be_visible()
    mistake = tab.value(f"int(next(i for i in {missed} if y.iloc[i] == 'yes'))")
    page.locator(f".pdlime-mistake[data-position='{mistake}']").press("Enter")
    expect_weights(tab, mistake)
    weight_names(page).nth(1).get_by_role("button").click()
    tab.until("w.feature == e.features[1]")

    for feature, value in (("total_day_minutes", "330"), ("total_eve_minutes", "300")):
        field = page.get_by_role("textbox", name=feature, exact=True)
        field.fill(value)
        field.press("Enter")
    page.get_by_role("combobox", name="voice_mail_plan").select_option(label="no")
    expect(
        page.locator(".pdlime").get_by_text("the prediction flips from “no” to “yes”")
    ).to_be_visible()
    tab.until("w.edits.get('total_eve_minutes') == 300")
    flipped = tab.value(f"model.predict_proba(X.iloc[[{mistake}]].assign(**w.edits))[0, 1]")
    expect(page.locator(".pdlime-figures b").first).to_have_text(f"{flipped:.3f}")
    button(page, "Reset").click()
    tab.until("w.edits == {} and w.prediction < 0.5")

    tab.run("w.feature = 'total_day_minutes'")
    curve, scatter = (page.locator(".pdlime .bqplot").nth(i) for i in (0, 1))
    expect(page.locator(".pdlime-axis").last).to_have_text("total_day_minutes")
    scatter.locator(".object_grp .dot").last.click(force=True)
    tab.until(f"w.instance != {mistake}")
    button(page, "Drag selects many").click()
    expect(scatter.locator(".brushintsel")).to_be_attached()
    drag(page, scatter, (0.75, 0.05), (0.95, 0.4))
    tab.until("w.selection and (model.predict(X.iloc[w.selection]) == 'yes').all()")
    assert tab.value("X.total_day_minutes.iloc[w.selection].min()") > 220
    expect(page.locator(".pdlime").get_by_text("What sets them apart")).to_be_visible()
    drag(page, curve, (0.15, 0.04), (0.25, 0.3))
    tab.until("X.number_customer_service_calls.iloc[w.selection].mean() > 2.5")

    button(page, "Pairs").click()
    page.locator(".pdlime-ranking button").first.click()
    expect(page.locator(".pdlime-pd-slider")).to_have_count(2)
