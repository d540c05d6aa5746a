"""What tripped new users up, each tried as they would in one Explorer."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.reading import (
    LIGHT_CHURN,
    button,
    choose,
    drag,
    drawn_lines,
    eventually,
    expect_bqplot,
    expect_line,
    expect_no_overflow,
    move_to,
    open_options,
    pane,
    readout,
    slider,
    type_in,
    what_if_slider,
)

RESET = """w.settings = {}
w.feature, w.instance, w.edits, w.selection = "total_day_charge", 0, {}, []"""


@pytest.fixture(scope="module")
def opened(shared):
    """Without ``derived``, each charge is merely related to its minutes, and has the notices."""
    shared.run_instead(LIGHT_CHURN, "w = pw.explore(model, X, y, instance=0, derived={}); w")
    expect(shared.page.locator(".pdlime-thumbnail")).to_have_count(19)
    expect_bqplot(shared.page)
    shared.page.locator(".pdlime").evaluate("(e) => e.scrollIntoView()")
    return shared


@pytest.fixture
def tab(opened):
    opened.run(RESET)
    expect(opened.page.locator(".pdlime-x-title")).to_have_text("total_day_charge")
    yield opened
    opened.expect_no_complaint()


def thumbnail(page, name):
    return page.locator(".pdlime-thumbnail", has_text=name)


def expect_thumbnail_like_curve(page, name):
    def check():
        path = thumbnail(page, name).locator("[data-mark=line] path").get_attribute("d")
        downwards = [int(y) for y in re.findall(r" (-?\d+)", path)]
        (line,) = drawn_lines(page, width=3.5)
        assert len(line) == len(downwards)
        assert np.corrcoef(downwards, line[:, 1])[0, 1] < -0.999

    eventually(check)


def test_move_together_is_named_explained_and_removable_and_ends_with_its_feature(tab):
    page, main = tab.page, pane(tab.page, "main")
    alone = readout(page).inner_text()
    button(page, "Move together").click()
    mode = main.locator(".pdlime-mode", has_text="Moving together")
    expect(mode).to_have_attribute(
        "title", re.compile("total_day_minutes follows total_day_charge")
    )
    main.get_by_role("button", name="Details").click()
    expect(main.locator(".pdlime-popup")).to_contain_text("total_day_minutes follows")
    expect_thumbnail_like_curve(page, "total_day_charge")
    button(page, "Moving together: remove").click()
    expect(readout(page)).to_have_text(alone)

    button(page, "Move together").click()
    thumbnail(page, "total_eve_minutes").click()
    expect(main.locator(".pdlime-x-title")).to_have_text("total_eve_minutes")
    expect(mode).to_have_count(0)
    expect_thumbnail_like_curve(page, "total_eve_minutes")


def test_grouping_is_named_explained_and_removable(tab):
    page, side = tab.page, pane(tab.page, "side")
    open_options(page, "side")
    page.get_by_role("checkbox", name="Group related features").click()
    expect(page.locator(".pdlime-popup")).to_have_count(0)  # It would hide the result.
    expect(side.locator(".pdlime-mode")).to_have_attribute("title", re.compile("replaced as one"))
    expect(side.locator("th").first).to_contain_text(" + ")
    expect(side.get_by_role("textbox", name="total_day_minutes", exact=True)).to_be_visible()
    button(page, "Grouped: remove").click()
    expect(side.locator("th").first).not_to_contain_text(" + ")


@pytest.mark.parametrize("end", ["chip", "feature", "pair"])
def test_no_ale_line_outlives_its_mode(tab, end):
    page = tab.page

    def expect_dashed(count):
        def check():
            assert len(drawn_lines(page, dashed=True)) == count

        eventually(check)

    open_options(page, "main")
    page.get_by_role("checkbox", name="Show ALE").click()
    expect_dashed(1)
    if end == "chip":
        button(page, "ALE: remove").click()
    elif end == "feature":
        thumbnail(page, "total_day_minutes").click()
    else:
        tab.run("w.settings = {'second_feature': 'total_eve_minutes'}")
    expect(button(page, "ALE: remove")).to_have_count(0)
    expect_dashed(0)


def test_a_drag_needs_no_switch_and_leaves_no_box_or_line_behind(tab):
    page, plot = tab.page, tab.page.locator(".pdlime-plot")
    move_to(plot, 0.1, 0.99)
    expect(page.get_by_text("drag a box to select")).to_be_visible()
    page.mouse.down()
    move_to(plot, 0.3, 0.7, steps=3)
    expect(plot.locator(".pdlime-box")).to_be_visible()
    page.mouse.up()
    tab.until("w.selection and w.curve.ice[w.selection].max(axis=1).min() > 0.5")
    expect(plot.locator(".pdlime-box")).to_be_hidden()
    grid, average = tab.value("[w.curve.grid.tolist(), w.curve.ice[w.selection].mean(0).tolist()]")
    expect_line(page, grid, average, width=3)
    page.get_by_role("button", name="rows selected: remove").click()
    tab.until("w.selection == []")

    def check():
        assert drawn_lines(page, width=3) == []

    eventually(check)


def test_a_what_if_slider_is_live_keeps_still_and_loses_no_step(tab):
    page = tab.page
    expect(pane(page, "side").get_by_role("slider")).to_have_count(0)
    minutes = what_if_slider(page, "total_day_minutes")
    minutes.scroll_into_view_if_needed()
    place = minutes.bounding_box()
    move_to(minutes, 0.3, 0.5)
    page.mouse.down()
    move_to(minutes, 0.99, 0.5, steps=5)
    tab.until("w.edits.get('total_day_minutes', 0) > 300")
    expect(pane(page, "side").locator(".pdlime-sentence")).to_contain_text("goes from")
    assert minutes.bounding_box() == pytest.approx(place, abs=1.5)
    page.mouse.up()

    page.get_by_role("textbox", name="total_day_minutes", exact=True).press("Tab")
    expect(minutes).to_be_focused()
    page.keyboard.press("Home")
    for _ in range(25):
        page.keyboard.press("ArrowRight")
    grid = "pw.PartialDependence(model, X).curve('total_day_minutes').grid"
    tab.until(f"w.edits == {{'total_day_minutes': {tab.value(f'{grid}[25]')}}}")
    expect(minutes).to_have_value("25")


def test_after_a_pair_a_click_on_a_feature_opens_its_curve(tab):
    page = tab.page
    for open_feature in (
        lambda: thumbnail(page, "account_length").click(),
        lambda: open_options(page, "main") or choose(page, "Feature", "state"),
        lambda: page.locator(".pdlime-weights th button").first.click(),
    ):
        choose(page, "List", "Pairs")
        page.locator(".pdlime-ranking button").first.click()
        expect(slider(page)).to_have_count(2)
        choose(page, "List", "Features")
        open_feature()
        expect(slider(page)).to_have_count(1)


def test_selected_mistakes_look_selected(tab):
    page = tab.page
    choose(page, "Chart", "Map")
    expect(slider(page)).to_have_count(0)
    drag(pane(page, "main").locator(".pdlime-plot"), (0, 1), (0.5, 0))
    tab.until("w.selection")
    script = """(all) => all.map((dot) => {
      const { x, width } = dot.getBoundingClientRect(), { fill, opacity } = getComputedStyle(dot);
      return { x: Math.round(x + width / 2), width, green: fill === "rgb(18, 160, 135)", opacity };
    })"""

    def check():
        dots = pane(page, "main").locator(".object_grp .dot").evaluate_all(script)
        rings = {dot["x"] for dot in dots if dot["green"] and dot["width"] > 9}
        wrong = {dot["x"] for dot in dots if not dot["green"] and dot["opacity"] == "1"}
        assert len(rings) > 2
        assert rings <= wrong

    eventually(check)


def test_the_arrow_keys_walk_on_into_the_next_page_and_back(tab):
    page = tab.page
    page.locator(".pdlime-instance[data-position='36']").click()
    for key, presses, position in (("ArrowDown", 7, 43), ("ArrowUp", 5, 38), ("End", 1, 599)):
        for _ in range(presses):
            page.keyboard.press(key)
        tab.until(f"w.instance == {position}")
        row = page.locator(f".pdlime-instance[data-position='{position}']")
        expect(row).to_be_focused()
        expect(row.locator("td").first).to_be_in_viewport(ratio=0.9)


def test_the_focus_stays_in_the_widget_after_any_button(tab):
    page = tab.page
    for name, heir in (
        ("Move together", "Moving together: remove"),
        ("Next page", "Next page"),
    ):
        button(page, name).press("Enter")
        tab.run("pass")  # It queues behind the press.
        expect(button(page, heir)).to_be_focused()
    button(page, "Options").press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("combobox", name="Feature", exact=True)).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Options")).to_be_focused()
    type_in(page, "total_eve_minutes", "300")
    button(page, "Edited: reset").press("Enter")
    expect(pane(page, "side")).to_be_focused()


def test_messages_name_controls_and_not_arguments(tab):
    page, side = tab.page, pane(tab.page, "side")
    side.get_by_role("button", name="Options").click()
    for control, typed in (("Weights (K)", "0"), ("Kernel width (σ)", "-1")):
        type_in(page, control, typed)
        expect(page.locator(".pdlime-error")).to_contain_text(f"{control} takes")
    type_in(page, "Kernel width (σ)", "0.01")
    expect(page.locator(".pdlime-error")).to_have_count(0)
    said = " ".join(page.locator(".pdlime-notice").all_inner_texts())
    assert "goes with" in said
    assert not re.search("move_with|groups=|kernel_width|n_samples|n_features", said)
    page.keyboard.press("Escape")


def test_a_reload_keeps_the_widget_live_and_a_restart_keeps_its_layout(opened):
    page = opened.page
    opened.run(RESET)
    opened.command("docmanager:save")
    page.locator(".pdlime-instance").nth(2).click()
    opened.until("w.instance == 2")
    page.reload()
    expect(page.get_by_role("heading", name="Why row 3335?")).to_be_visible()
    page.locator(".pdlime-instance").nth(1).click()
    opened.until("w.instance == 1")
    grid, average = opened.value("[w.curve.grid.tolist(), w.curve.average.tolist()]")
    expect_bqplot(page)
    page.locator(".pdlime").evaluate("(e) => e.scrollIntoView()")
    sizes = "(all) => all.map((e) => [e.offsetWidth, e.offsetHeight])"
    before = page.locator(".pdlime, .pdlime-pane").evaluate_all(sizes)

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(page.locator(".pdlime-ended")).to_contain_text("Run the cell again")
    expect(page.locator(".pdlime-ended")).to_be_in_viewport(ratio=1)
    assert page.locator(".pdlime, .pdlime-pane").evaluate_all(sizes) == before
    expect_line(page, grid, average, width=3.5)
    expect_no_overflow(page)
